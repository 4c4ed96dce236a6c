//! The Kubernetes permissions that a manifest needs.

use std::collections::BTreeSet;

use tenon_cluster::{Right, Served};
use tenon_model::{
    Manifest, Type,
    manifest::{Kind, Verb},
};

/// What a policy in these namespaces, or in all, needs for one of its kinds, Events about it included.
pub fn required_rights(
    manifest: &Manifest,
    kind: &Kind,
    served: &Served,
    namespaces: &[String],
) -> BTreeSet<Right> {
    let is_primary = manifest.controllers.iter().any(|controller| controller.kind == kind.alias);
    let mut needs: Vec<(Option<&str>, &'static str)> = Vec::new();
    if kind.is_readable() {
        // After a conflict or a lost reply the host gets the object.
        needs.extend(["get", "list", "watch"].map(|verb| (None, verb)));
    }
    for verb in &kind.verbs {
        needs.extend_from_slice(match verb {
            Verb::Read | Verb::Adopt => &[],
            Verb::Apply => &[(None, "create"), (None, "patch")],
            Verb::Create => &[(None, "create")],
            Verb::Patch => &[(None, "patch")],
            Verb::Delete => &[(None, "delete")],
            Verb::Evict => &[(Some("eviction"), "create")],
        });
    }
    needs.extend(manifest.finalizers(kind).next().map(|_| (None, "patch")));
    needs.extend(kind.subresources.iter().map(|name| match name.as_str() {
        "log" => (Some("log"), "get"),
        "status" if !served.has_status => (None, "patch"),
        name => (Some(name), "patch"),
    }));
    // Children block their owner's deletion, which some clusters allow only with this.
    let makes = |kind: &Kind| kind.verbs.contains(&Verb::Apply) || kind.verbs.contains(&Verb::Create);
    needs.extend((is_primary && manifest.kinds.iter().any(makes)).then_some((Some("finalizers"), "update")));

    let mut rights = BTreeSet::new();
    for place in &places(served, namespaces) {
        let of = kind.of();
        rights.extend(needs.iter().map(|(sub, verb)| right(&of, &served.plural, *sub, verb, *place)));
        if is_primary {
            let (event, place) =
                (Type::new("v1", "Event"), if served.namespaced { *place } else { Some("default") });
            rights.extend(["create", "patch"].map(|verb| right(&event, "events", None, verb, place)));
        }
    }
    rights
}

/// What `tenon rbac` prints beyond [`required_rights`]. A policy runs without these, so a new host may add to them.
pub(super) fn optional_rights(
    manifest: &Manifest,
    kind: &Kind,
    served: &Served,
    namespaces: &[String],
) -> BTreeSet<Right> {
    let can = |kind: &Kind, verb| kind.verbs.contains(&verb);
    let is_primary = manifest.controllers.iter().any(|controller| controller.kind == kind.alias);
    let changes_owners = |it: &Kind| can(it, Verb::Adopt) || (it.is_keepable() && can(it, Verb::Delete));
    let needs = [
        // The host reads the keep mark before an eviction, and takes the owner reference from a kept child.
        (None, "get", can(kind, Verb::Evict)),
        (None, "patch", kind.is_keepable()),
        // Replacing a status costs the API server less than patching it.
        (
            Some("status"),
            "update",
            served.has_status && kind.subresources.contains("status") && !kind.of().is_built_in(),
        ),
        // OwnerReferencesPermissionEnforcement asks for these, on the child and on its new owner.
        (None, "delete", can(kind, Verb::Adopt)),
        (Some("finalizers"), "update", is_primary && manifest.kinds.iter().any(changes_owners)),
    ];
    let mut rights = BTreeSet::new();
    for (sub, verb, _) in needs.into_iter().filter(|(.., is_needed)| *is_needed) {
        let at = |place| right(&kind.of(), &served.plural, sub, verb, place);
        rights.extend(places(served, namespaces).into_iter().map(at));
    }
    rights
}

/// The rights `bind` and `escalate`, each with the name of its role. A policy runs without them, since an
/// account that holds all that it hands out needs neither.
pub(super) fn rights_to_roles<'a>(
    kind: &'a Kind,
    served: &Served,
    namespaces: &[String],
) -> Vec<(Right, &'a str)> {
    let mut rights = Vec::new();
    // Binding even a ClusterRole is authorised in the namespace of the binding.
    for place in places(served, namespaces) {
        let at = |(verb, resource, name)| (right(&kind.of(), resource, None, verb, place), name);
        rights.extend(kind.named_roles().map(at));
    }
    rights
}

/// Where a policy in these namespaces, or in all, needs its rights. `None` stands for everywhere.
fn places<'a>(served: &Served, namespaces: &'a [String]) -> Vec<Option<&'a str>> {
    let chosen = namespaces.iter().map(|name| Some(name.as_str()));
    if namespaces.is_empty() || !served.namespaced { vec![None] } else { chosen.collect() }
}

fn right(of: &Type, plural: &str, sub: Option<&str>, verb: &'static str, place: Option<&str>) -> Right {
    let (subresource, namespace) = (sub.map(Into::into), place.map(Into::into));
    Right { group: of.group().into(), resource: plural.into(), subresource, verb, namespace }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rights(kind: usize, served: (&str, bool, bool), namespaces: &[String]) -> Vec<String> {
        let manifest = json!({
            "manifestVersion": 1, "name": "m", "version": "1",
            "controllers": [{"name": "c", "kind": "thing"}],
            "kinds": [
                {"alias": "thing", "apiVersion": "a.test/v1", "kind": "Thing", "verbs": ["read"], "subresources": ["status"]},
                {"alias": "pod", "apiVersion": "v1", "kind": "Pod", "verbs": ["evict"]},
            ],
        });
        let manifest = Manifest::parse(&manifest.to_string()).unwrap();
        let served = Served { plural: served.0.into(), namespaced: served.1, has_status: served.2 };
        required_rights(&manifest, &manifest.kinds[kind], &served, namespaces)
            .iter()
            .map(Right::to_string)
            .collect()
    }

    #[test]
    fn a_kind_that_is_only_written_needs_no_reading() {
        assert_eq!(rights(1, ("pods", true, true), &["x".into()]), ["create pods/eviction in x"]);
    }

    #[test]
    fn what_changing_owners_takes_on_some_clusters_is_printed_and_never_required() {
        let both = |verbs: &[&str]| {
            let kind = |kind, verbs| json!({"alias": kind, "apiVersion": "v1", "kind": kind, "verbs": verbs});
            let manifest = json!({
                "manifestVersion": 1, "name": "m", "version": "1", "controllers": [{"name": "c", "kind": "Service"}],
                "kinds": [kind("Service", &["read"][..]), kind("Pod", verbs)],
            });
            let manifest = Manifest::parse(&manifest.to_string()).unwrap();
            let (mut required, mut optional) = (BTreeSet::new(), Vec::new());
            for (kind, plural) in manifest.kinds.iter().zip(["services", "pods"]) {
                let served = Served { plural: plural.into(), namespaced: true, has_status: true };
                required.extend(required_rights(&manifest, kind, &served, &[]));
                optional.extend(optional_rights(&manifest, kind, &served, &[]).iter().map(Right::to_string));
            }
            (required, optional)
        };
        let (plain, adopting) = (both(&["patch"]), both(&["patch", "adopt"]));
        assert_eq!((&plain.0, plain.1.len()), (&adopting.0, 0));
        assert_eq!(adopting.1, ["update services/finalizers", "delete pods"]);
        assert_eq!(both(&["read", "delete"]).1, ["update services/finalizers", "patch pods"]);
    }

    #[test]
    fn a_cluster_scoped_kind_ignores_namespaces_and_has_its_events_in_default() {
        let expected = [
            "create events in default",
            "patch events in default",
            "get things.a.test",
            "list things.a.test",
            "patch things.a.test",
            "watch things.a.test",
        ];
        assert_eq!(rights(0, ("things", false, false), &["x".into()]), expected);
        assert!(rights(0, ("things", true, true), &[]).contains(&"patch things.a.test/status".into()));
    }
}
