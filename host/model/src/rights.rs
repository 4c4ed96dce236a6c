//! The Kubernetes permissions that a manifest needs.

use std::collections::BTreeSet;

use crate::{
    Manifest, Type,
    manifest::{Kind, Verb},
};

/// One RBAC verb on one resource or subresource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Right {
    /// The API group, empty for the core one.
    pub group: String,
    /// Such as `pods`.
    pub resource: String,
    /// Such as `status`.
    pub subresource: Option<String>,
    /// Such as `patch`.
    pub verb: &'static str,
    /// `None` for everywhere.
    pub namespace: Option<String>,
}

/// How the API server serves a kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Served {
    /// The resource's name, such as `pods`.
    pub plural: String,
    /// Whether its objects live in namespaces.
    pub namespaced: bool,
    /// Whether it has the `status` subresource. If not, status is patched on the object itself.
    pub has_status: bool,
}

impl Manifest {
    /// What a policy in these namespaces, or in all, needs for one of its kinds, Events about it included.
    pub fn rights(&self, kind: &Kind, served: &Served, namespaces: &[String]) -> BTreeSet<Right> {
        let is_primary = self.controllers.iter().any(|controller| controller.kind == kind.alias);
        let mut needs: Vec<(Option<&str>, &'static str)> = Vec::new();
        if kind.is_readable() {
            // After a conflict or a lost reply the host gets the object.
            needs.extend(["get", "list", "watch"].map(|verb| (None, verb)));
        }
        for verb in &kind.verbs {
            needs.extend_from_slice(match verb {
                Verb::Read => &[],
                Verb::Apply => &[(None, "create"), (None, "patch")],
                Verb::Create => &[(None, "create")],
                Verb::Patch => &[(None, "patch")],
                Verb::Delete => &[(None, "delete")],
                Verb::Evict => &[(Some("eviction"), "create")],
            });
        }
        needs.extend(self.finalizers(kind).next().map(|_| (None, "patch")));
        needs.extend(kind.subresources.iter().map(|name| match name.as_str() {
            "log" => (Some("log"), "get"),
            "status" if !served.has_status => (None, "patch"),
            name => (Some(name), "patch"),
        }));
        // Children block their owner's deletion, which some clusters allow only with this.
        let makes = |kind: &Kind| kind.verbs.contains(&Verb::Apply) || kind.verbs.contains(&Verb::Create);
        needs.extend((is_primary && self.kinds.iter().any(makes)).then_some((Some("finalizers"), "update")));

        let mut rights = BTreeSet::new();
        for place in &served.places(namespaces) {
            let of = kind.of();
            rights
                .extend(needs.iter().map(|(sub, verb)| Right::new(&of, &served.plural, *sub, verb, *place)));
            if is_primary {
                let (event, place) =
                    (Type::new("v1", "Event"), if served.namespaced { *place } else { Some("default") });
                rights
                    .extend(["create", "patch"].map(|verb| Right::new(&event, "events", None, verb, place)));
            }
        }
        rights
    }
}

impl Kind {
    /// What the host needs beyond [`Manifest::rights`] to honour keep marks on this kind. A policy runs without.
    pub fn rights_to_keep(&self, served: &Served, namespaces: &[String]) -> BTreeSet<Right> {
        let can = |verb| self.verbs.contains(&verb);
        // It reads the mark before an eviction, and takes the owner reference from a child that it watches.
        let needs = [("get", can(Verb::Evict)), ("patch", self.is_keepable())];
        let verbs = needs.into_iter().filter_map(|(verb, is_needed)| is_needed.then_some(verb));
        let right = |verb| {
            served
                .places(namespaces)
                .into_iter()
                .map(move |place| Right::new(&self.of(), &served.plural, None, verb, place))
        };
        verbs.flat_map(right).collect()
    }
}

impl Served {
    /// Where a policy in these namespaces, or in all, needs its rights. `None` stands for everywhere.
    fn places<'a>(&self, namespaces: &'a [String]) -> Vec<Option<&'a str>> {
        let chosen = namespaces.iter().map(|name| Some(name.as_str()));
        if namespaces.is_empty() || !self.namespaced { vec![None] } else { chosen.collect() }
    }
}

impl Right {
    fn new(of: &Type, plural: &str, sub: Option<&str>, verb: &'static str, place: Option<&str>) -> Self {
        let (subresource, namespace) = (sub.map(Into::into), place.map(Into::into));
        Self { group: of.group().into(), resource: plural.into(), subresource, verb, namespace }
    }
}

impl std::fmt::Display for Right {
    /// As `kubectl auth can-i` would be asked: `patch widgets.example.com/status in data`.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.verb, self.resource)?;
        if !self.group.is_empty() {
            write!(f, ".{}", self.group)?;
        }
        self.subresource.iter().try_for_each(|name| write!(f, "/{name}"))?;
        self.namespace.iter().try_for_each(|name| write!(f, " in {name}"))
    }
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
        manifest.rights(&manifest.kinds[kind], &served, namespaces).iter().map(Right::to_string).collect()
    }

    #[test]
    fn a_kind_that_is_only_written_needs_no_reading() {
        assert_eq!(rights(1, ("pods", true, true), &["x".into()]), ["create pods/eviction in x"]);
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
