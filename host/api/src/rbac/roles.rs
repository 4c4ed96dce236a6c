//! The ServiceAccount, roles and bindings that give a module what it needs and no more.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tenon_cluster::{Right, Served};
use tenon_model::{Manifest, manifest::Kind};

use super::rights::{optional_rights, required_rights, rights_to_roles};

const GROUP: &str = "rbac.authorization.k8s.io";

/// The account that a policy runs as, and the terms of that policy which bear on its rights.
#[derive(Clone, Copy, Debug)]
pub struct Account<'a> {
    /// The host's namespace.
    pub namespace: &'a str,
    /// The ServiceAccount's name.
    pub name: &'a str,
    /// The namespaces that the policy works in. Empty for all.
    pub works_in: &'a [String],
    /// The Secrets that its egress rules name. RBAC has no patterns, so a `*` in one opens all.
    pub secrets: &'a [String],
    /// The ConfigMaps that they name.
    pub config_maps: &'a [String],
}

/// The account, and then each role with its binding: the ClusterRole first, and Roles by namespace.
pub fn objects(manifest: &Manifest, account: &Account<'_>, served: impl Fn(&Kind) -> Served) -> Vec<Value> {
    let rights = manifest.kinds.iter().flat_map(|kind| {
        let served = served(kind);
        let required = required_rights(manifest, kind, &served, account.works_in);
        required.into_iter().chain(optional_rights(manifest, kind, &served, account.works_in))
    });
    let mut roles = rules_by_place(&rights.collect());
    let mut named = BTreeMap::<_, BTreeSet<_>>::new();
    for (right, name) in
        manifest.kinds.iter().flat_map(|it| rights_to_roles(it, &served(it), account.works_in))
    {
        named.entry(right).or_default().insert(name);
    }
    for (Right { group, resource, verb, namespace, .. }, names) in named {
        let rule =
            json!({"apiGroups": [group], "resources": [resource], "resourceNames": names, "verbs": [verb]});
        roles.entry(namespace).or_default().push(rule);
    }
    for (resource, names) in [("secrets", account.secrets), ("configmaps", account.config_maps)] {
        for (place, names) in names_by_place(names, account.works_in) {
            let mut rule = json!({"apiGroups": [""], "resources": [resource], "verbs": ["get"]});
            if !names.iter().any(|name| name.contains('*')) {
                rule["resourceNames"] = json!(names);
            }
            roles.entry(place.map(Into::into)).or_default().push(rule);
        }
    }

    // No part can hold a colon, so hosts, accounts and modules never share a name.
    let name = format!("tenon:{}:{}:{}", account.namespace, account.name, manifest.name);
    let api_version = format!("{GROUP}/v1");
    let metadata = json!({"name": account.name, "namespace": account.namespace});
    let mut objects = vec![
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata, "automountServiceAccountToken": false}),
    ];
    for (place, rules) in roles {
        let (kind, metadata) = match place {
            Some(namespace) => ("Role", json!({"name": name, "namespace": namespace})),
            None => ("ClusterRole", json!({"name": name})),
        };
        objects.push(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "rules": rules}));
        objects.push(json!({
            "apiVersion": api_version,
            "kind": format!("{kind}Binding"),
            "metadata": metadata,
            "roleRef": {"apiGroup": GROUP, "kind": kind, "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": account.name, "namespace": account.namespace}],
        }));
    }
    objects
}

/// The rules of a role with which its holder can hand out more than it holds.
pub fn escalations(role: &Value) -> impl Iterator<Item = &Value> {
    let rules = role["rules"].as_array().into_iter().flatten();
    rules.filter(|rule| rule["verbs"] == json!(["bind"]) || rule["verbs"] == json!(["escalate"]))
}

/// What a module declares of those, such as `bind ClusterRole/view, escalate Role/reader`.
pub fn declared_escalations(manifest: &Manifest) -> String {
    let each = manifest.kinds.iter().flat_map(|kind| {
        let bound = kind.bind.iter().map(|role| format!("bind {role}"));
        bound.chain(kind.escalate.iter().map(|name| format!("escalate {}/{name}", kind.kind)))
    });
    Vec::from_iter(each.collect::<BTreeSet<_>>()).join(", ")
}

/// One rule for the resources of a group that need the same verbs. A right held everywhere is not repeated.
fn rules_by_place(rights: &BTreeSet<Right>) -> BTreeMap<Option<String>, Vec<Value>> {
    let mut verbs = BTreeMap::<_, BTreeSet<_>>::new();
    for right in rights {
        if right.namespace.is_some() && rights.contains(&Right { namespace: None, ..right.clone() }) {
            continue;
        }
        let resource = match &right.subresource {
            Some(subresource) => format!("{}/{subresource}", right.resource),
            None => right.resource.clone(),
        };
        verbs.entry((&right.namespace, &right.group, resource)).or_default().insert(right.verb);
    }
    let mut resources = BTreeMap::<_, Vec<_>>::new();
    for ((place, group, resource), verbs) in verbs {
        resources.entry((place, group, verbs)).or_default().push(resource);
    }
    let mut roles = BTreeMap::<_, Vec<_>>::new();
    for ((place, group, verbs), resources) in resources {
        let rule = json!({"apiGroups": [group], "resources": resources, "verbs": verbs});
        roles.entry(place.clone()).or_default().push(rule);
    }
    roles
}

/// A name without a namespace is needed wherever the policy works.
fn names_by_place<'a>(
    names: &'a [String],
    works_in: &'a [String],
) -> BTreeMap<Option<&'a str>, BTreeSet<&'a str>> {
    let mut places = BTreeMap::<_, BTreeSet<_>>::new();
    for name in names {
        let (at, name) = match name.split_once('/') {
            Some((namespace, name)) => (vec![Some(namespace)], name),
            None if works_in.is_empty() => (vec![None], &**name),
            None => (works_in.iter().map(|namespace| Some(&**namespace)).collect(), &**name),
        };
        for place in at {
            places.entry(place).or_default().insert(name);
        }
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rbac::OfflineDiscovery;

    /// Each rule as `PLACE: VERBS RESOURCES NAMES`.
    fn rules(primary: &str, works_in: &[&str], secrets: &[&str]) -> Vec<String> {
        let kind = |kind| json!({"alias": kind, "apiVersion": "v1", "kind": kind, "verbs": ["read"]});
        let manifest = json!({
            "manifestVersion": 1, "name": "m", "version": "1",
            "controllers": [{"name": "c", "kind": primary}], "kinds": [kind("Pod"), kind("Node")],
        });
        let manifest = Manifest::parse(&manifest.to_string()).unwrap();
        let [works_in, secrets] =
            [works_in, secrets].map(|all| all.iter().map(|it| it.to_string()).collect::<Vec<_>>());
        let account = Account {
            namespace: "host",
            name: "sa",
            works_in: &works_in,
            secrets: &secrets,
            config_maps: &[],
        };
        let offline = OfflineDiscovery::new(&manifest);
        let mut lines = Vec::new();
        for role in objects(&manifest, &account, |kind| offline.served(kind)) {
            for rule in role["rules"].as_array().into_iter().flatten() {
                assert_eq!(role["metadata"]["name"], "tenon:host:sa:m");
                let place = role["metadata"]["namespace"].as_str().unwrap_or("all");
                let lists = ["verbs", "resources", "resourceNames"].map(|field| rule[field].as_array());
                let words: Vec<_> = lists.into_iter().flatten().flatten().filter_map(Value::as_str).collect();
                lines.push(format!("{place}: {}", words.join(" ")));
            }
        }
        lines
    }

    #[test]
    fn resources_with_the_same_verbs_share_a_rule() {
        assert_eq!(rules("Pod", &[], &[]), ["all: create patch events", "all: get list watch nodes pods"]);
    }

    #[test]
    fn a_confined_policy_has_only_cluster_scoped_kinds_in_its_cluster_role() {
        let expected = [
            "all: get list watch nodes",
            "a: get list watch pods",
            "a: get secrets x y",
            "b: get list watch pods",
            "b: get secrets x y",
            "default: create patch events",
        ];
        assert_eq!(rules("Node", &["b", "a", "b"], &["y", "x", "y"]), expected);
    }

    #[test]
    fn a_secret_with_a_namespace_is_granted_only_there() {
        let rules = rules("Pod", &[], &["hooks/token", "certs/*", "own"]);
        assert_eq!(rules[2..], ["all: get secrets own", "certs: get secrets", "hooks: get secrets token"]);
    }

    #[test]
    fn a_pattern_opens_every_secret() {
        assert_eq!(rules("Pod", &[], &["x", "*-controller"]).last().unwrap(), "all: get secrets");
    }
}
