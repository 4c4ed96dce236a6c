//! How a policy's rights, finalizers, egress rules and CRDs change.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tenon_api::{Claim, Definition, EgressRule};
use tenon_cluster::Right;
use tenon_model::{Key, Manifest, Type};
use tenon_preview::Field;

use super::{
    crds,
    error::Error,
    files::Files,
    report::{Sign, Term, Topic},
};
use crate::client::Client;

/// Items of a list that one line names.
const NAMED: usize = 8;

pub(super) fn some_of(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_at_checked(NAMED) {
        Some((named, more @ [_, ..])) => format!("{} and {} more", named.join(", "), more.len()),
        _ => items.join(", "),
    }
}

/// Such as `create, patch deployments.apps in shop`, with one entry for each resource that has the same namespaces.
pub(super) fn describe<'a>(rights: impl IntoIterator<Item = &'a Right>) -> Vec<String> {
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for right in rights {
        let resource = Right { verb: "", namespace: None, ..right.clone() }.to_string();
        places.entry((resource, right.verb)).or_default().push(right.namespace.as_deref());
    }
    let mut verbs = BTreeMap::<_, Vec<_>>::new();
    places
        .into_iter()
        .for_each(|((resource, verb), places)| verbs.entry((resource, places)).or_default().push(verb));
    let line = |((resource, places), verbs): ((String, Vec<Option<&str>>), Vec<&str>)| match places
        .contains(&None)
    {
        true => format!("{}{resource}", verbs.join(", ")),
        false => format!("{}{resource} in {}", verbs.join(", "), some_of(places.iter().flatten())),
    };
    verbs.into_iter().map(line).collect()
}

fn terms(topic: Topic, change: Sign, texts: impl IntoIterator<Item = String>) -> impl Iterator<Item = Term> {
    texts.into_iter().map(move |text| Term { topic, change, text })
}

fn changes(topic: Topic, old: &BTreeSet<String>, new: &BTreeSet<String>) -> Vec<Term> {
    let added = terms(topic, Sign::Added, new.difference(old).cloned());
    added.chain(terms(topic, Sign::Removed, old.difference(new).cloned())).collect()
}

/// `old` is `None` if what the active revision needs is not known.
pub(super) fn rights(
    old: Option<&BTreeSet<Right>>,
    new: &BTreeSet<Right>,
    missing: &BTreeSet<Right>,
) -> Vec<Term> {
    let old = old.unwrap_or(new);
    let added = new.difference(old).filter(|right| !missing.contains(right));
    let all = [
        (Sign::Missing, describe(missing)),
        (Sign::Added, describe(added)),
        (Sign::Removed, describe(old.difference(new))),
    ];
    all.into_iter().flat_map(|(change, texts)| terms(Topic::Right, change, texts)).collect()
}

pub(super) fn finalizers(old: &[Claim], new: &[Claim]) -> Vec<Term> {
    let named = |claims: &[Claim]| {
        claims.iter().map(|claim| format!("{} on {}", claim.finalizer, claim.kind)).collect()
    };
    changes(Topic::Finalizer, &named(old), &named(new))
}

pub(super) fn egress(old: &[EgressRule], new: &[EgressRule]) -> Vec<Term> {
    let describe = |rule: &EgressRule, host: &String| {
        let methods = match &rule.methods[..] {
            [] if rule.read_only => "GET,HEAD,OPTIONS,POST".into(),
            [] => "any method".into(),
            listed => listed.join(","),
        };
        let ports: Vec<_> = rule.ports.iter().map(ToString::to_string).collect();
        let ports = if ports.is_empty() { String::new() } else { format!(":{}", ports.join(",")) };
        let uses = [("Secrets", &rule.secrets), ("ConfigMaps", &rule.config_maps)].map(|(kind, names)| {
            if names.is_empty() { String::new() } else { format!(", with the {kind} {}", names.join(", ")) }
        });
        let (uses, read_only) = (uses.concat(), if rule.read_only { ", read-only" } else { "" });
        let (scheme, path) =
            (rule.scheme.as_deref().unwrap_or("http(s)"), rule.path_prefix.as_deref().unwrap_or("/"));
        format!("{methods} {scheme}://{host}{ports}{path}{read_only}{uses}")
    };
    let named = |rules: &[EgressRule]| {
        rules.iter().flat_map(|rule| rule.hosts.iter().map(move |host| describe(rule, host))).collect()
    };
    changes(Topic::Egress, &named(old), &named(new))
}

/// The fields of the spec that nothing else describes.
pub(super) fn spec(old: Option<Value>, new: Value) -> Vec<Field> {
    let [old, new] = [old.unwrap_or(json!({})), new].map(|mut spec| {
        tenon_model::json::merge(&mut spec, &json!({"module": null, "egress": null}));
        json!({"spec": spec})
    });
    tenon_preview::between(&old, &new)
}

/// The spec that is in effect: the live one, with the active revision's definition.
pub(super) fn in_effect(live: tenon_api::Spec, active: Option<&Definition>) -> Value {
    json!(tenon_api::Spec { definition: active.cloned().unwrap_or(live.definition), ..live })
}

/// What is known of the CRDs that go with a module.
#[derive(Default)]
pub(super) struct Crds {
    pub(super) terms: Vec<Term>,
    /// The module's kinds that the files define otherwise than the cluster does, each with its CRD.
    pub(super) redefined: Vec<(Type, Value)>,
}

impl Crds {
    /// Compares the files' CRDs for the module's kinds, and the module's own, with the cluster's. Where the user may
    /// not read those, the `active` module's stand in.
    pub(super) async fn compare(
        client: &Client,
        files: &Files,
        module: &Manifest,
        active: Option<&Manifest>,
    ) -> Result<Self, Error> {
        let name = |crd: &Value| crd["metadata"]["name"].as_str().unwrap_or_default().to_owned();
        let kinds = |crd: &Value| {
            module
                .kinds
                .iter()
                .map(|kind| kind.of())
                .filter(|of| crds::version(crd, of).is_some())
                .collect::<Vec<_>>()
        };
        let shipped = |manifest: &Manifest| {
            manifest.crd_objects().unwrap_or_default().into_iter().map(|crd| (name(&crd), crd))
        };
        let mut all: BTreeMap<_, _> = shipped(module).map(|(name, crd)| (name, (crd, false))).collect();
        all.extend(
            files.crds().filter(|crd| !kinds(crd).is_empty()).map(|crd| (name(crd), (crd.clone(), true))),
        );
        let (earlier, mut found) =
            (active.into_iter().flat_map(shipped).collect::<BTreeMap<_, _>>(), Self::default());
        for (name, (crd, is_applied)) in all {
            let live = match client
                .object(&Type::new(&format!("{}/v1", crds::GROUP), crds::KIND), &Key::new(None, &name))
                .await
            {
                Err(error) if error.is_forbidden() => earlier.get(&name).cloned().ok_or(()),
                object => object?.map(|object| object.value()).ok_or(()),
            };
            let differences = live.map(|live| crds::differences(&live, &crd));
            let is_unchanged_in_module =
                !is_applied && earlier.get(&name).is_none_or(|old| crds::differences(old, &crd).is_empty());
            let (change, text) = match differences {
                Ok(differences) if differences.is_empty() => continue,
                _ if is_unchanged_in_module => continue,
                Ok(differences) if is_applied => (Sign::Changed, format!("{name} {}", some_of(differences))),
                Ok(differences) => (
                    Sign::Missing,
                    format!("{name} of the module {}, and Tenon does not install it", some_of(differences)),
                ),
                Err(()) => (Sign::Added, name),
            };
            found.terms.push(Term { topic: Topic::Crd, change, text });
            found
                .redefined
                .extend(kinds(&crd).into_iter().filter(|_| is_applied).map(|of| (of, crd.clone())));
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verbs_and_namespaces_share_a_line_where_they_go_together() {
        let right = |verb, namespace: Option<&str>| Right {
            group: "apps".into(),
            resource: "deployments".into(),
            subresource: None,
            verb,
            namespace: namespace.map(Into::into),
        };
        let rights = [
            right("get", Some("a")),
            right("get", Some("b")),
            right("list", Some("a")),
            right("list", Some("b")),
            right("delete", None),
        ];
        assert_eq!(describe(&rights), ["delete deployments.apps", "get, list deployments.apps in a, b"]);
    }
}
