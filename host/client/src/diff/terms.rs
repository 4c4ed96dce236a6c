//! How a policy's rights, finalizers, egress rules and CRDs change.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tenon_api::{
    Claim, Definition, EgressRule,
    rbac::{describe, some_of},
};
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
    let added = new.difference(old).filter(|right| !missing.contains(right)).cloned().collect();
    let all = [
        (Sign::Missing, describe(missing)),
        (Sign::Added, describe(&added)),
        (Sign::Removed, describe(&(old - new))),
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
    let named = |rules: &[EgressRule]| rules.iter().flat_map(EgressRule::describe).collect();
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
