//! Which policy is responsible for which finalizers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_model::{Grant, Object, Type, manifest::finalizer_covers};

use crate::{Problem, Reason};

/// A finalizer, and the objects that may hold it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Claim {
    /// The finalizer. A final * matches any ending.
    pub finalizer: String,
    /// The objects' apiVersion.
    pub api_version: String,
    /// The objects' kind.
    pub kind: String,
    /// The objects' namespaces. Empty for all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub namespaces: Vec<String>,
    /// The member clusters that such objects may be in too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clusters: Vec<String>,
}

impl Claim {
    /// What a policy with this grant may put on objects. `namespaced` tells, by position, which kinds are.
    pub fn all(grant: &Grant, namespaced: &[bool]) -> Vec<Self> {
        let mut claims = Vec::new();
        for (kind, namespaced) in grant.manifest.kinds.iter().zip(namespaced) {
            for finalizer in grant.manifest.finalizers(kind) {
                let claim = Self {
                    finalizer: finalizer.clone(),
                    api_version: kind.api_version.clone(),
                    kind: kind.kind.clone(),
                    namespaces: if *namespaced { grant.namespaces.clone() } else { Vec::new() },
                    clusters: if kind.members { grant.clusters.clone() } else { Vec::new() },
                };
                if !claims.contains(&claim) {
                    claims.push(claim);
                }
            }
        }
        claims
    }

    pub(crate) fn object_type(&self) -> Type {
        Type::new(&self.api_version, &self.kind)
    }

    /// Every version of a kind shows the same objects.
    fn is_on(&self, of: &Type) -> bool {
        self.kind == of.kind && self.object_type().group() == of.group()
    }

    fn reaches(&self, namespace: &str) -> bool {
        self.namespaces.is_empty() || self.namespaces.iter().any(|name| name == namespace)
    }

    /// Whether some finalizer on some object falls under both.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.is_on(&other.object_type())
            && (finalizer_covers(&self.finalizer, &other.finalizer)
                || finalizer_covers(&other.finalizer, &self.finalizer))
            && (other.namespaces.is_empty() || other.namespaces.iter().any(|name| self.reaches(name)))
    }

    /// Why the policy of this name cannot have `claims` beside `other`. Claims that are still being checked count too.
    pub fn conflict(policy: &str, claims: &[Self], other: &Object) -> Option<Problem> {
        let lists = ["/status/claims", "/status/pendingClaims"].map(|at| other.field::<Vec<Self>>(at));
        let mut theirs = lists.into_iter().flatten().flatten().filter(|_| *other.key().name != *policy);
        let Self { finalizer, kind, .. } =
            theirs.find(|theirs| claims.iter().any(|ours| ours.overlaps(theirs)))?;
        let message = format!(
            "the policy {} already claims the finalizer {finalizer} on the same {kind} objects",
            other.key()
        );
        Some(Problem::new(Reason::FinalizerConflict, message))
    }

    /// Whether everything that falls under this falls under one of `others`.
    pub fn is_within(&self, others: &[Self]) -> bool {
        others.iter().any(|other| {
            let everywhere = other.namespaces.is_empty();
            other.is_on(&self.object_type())
                && finalizer_covers(&other.finalizer, &self.finalizer)
                && (everywhere
                    || (!self.namespaces.is_empty()
                        && self.namespaces.iter().all(|name| other.reaches(name))))
                && self.clusters.iter().all(|name| other.clusters.contains(name))
        })
    }

    /// Whether this finalizer, on this object in this cluster, falls under the claim.
    pub(crate) fn includes(
        &self,
        cluster: Option<&String>,
        of: &Type,
        object: &Object,
        finalizer: &str,
    ) -> bool {
        self.is_on(of)
            && finalizer_covers(&self.finalizer, finalizer)
            && object.key().namespace.as_ref().is_none_or(|name| self.reaches(name))
            && cluster.is_none_or(|name| self.clusters.contains(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claim(finalizer: &str, api_version: &str, namespaces: &[&str]) -> Claim {
        let namespaces = namespaces.iter().map(|name| (*name).into()).collect();
        Claim {
            finalizer: finalizer.into(),
            api_version: api_version.into(),
            kind: "K".into(),
            namespaces,
            clusters: Vec::new(),
        }
    }

    #[test]
    fn claims_overlap_when_finalizer_kind_and_a_namespace_can_all_coincide() {
        let ours = claim("a.test/x", "g/v1", &["a", "b"]);
        for (other, overlaps) in [
            (claim("a.test/x", "g/v2", &[]), true),
            (claim("a.test/*", "g/v1", &["b", "c"]), true),
            (claim("a.test/x", "g/v1", &["c"]), false),
            (claim("a.test/xy", "g/v1", &[]), false),
            (claim("a.test/x", "h/v1", &[]), false),
        ] {
            assert_eq!((ours.overlaps(&other), other.overlaps(&ours)), (overlaps, overlaps), "{other:?}");
        }
    }

    #[test]
    fn a_claim_conflicts_with_another_policys_held_or_pending_one() {
        let message = "the policy q already claims the finalizer a.test/* on the same K objects";
        for (name, list, finalizer, conflicts) in [
            ("q", "claims", "a.test/*", true),
            ("q", "pendingClaims", "a.test/*", true),
            ("q", "claims", "b.test/*", false),
            ("p", "pendingClaims", "a.test/*", false),
        ] {
            let other = serde_json::json!({"metadata": {"name": name}, "status": {list: [claim(finalizer, "v1", &[])]}});
            let other = Object::parse(&other.to_string(), &crate::policy_type()).unwrap();
            let expected = conflicts.then(|| Problem::new(Reason::FinalizerConflict, message));
            assert_eq!(
                Claim::conflict("p", &[claim("a.test/x", "v1", &[])], &other),
                expected,
                "{name} {list}"
            );
        }
    }

    #[test]
    fn a_claim_is_within_only_one_that_is_as_wide_in_every_way() {
        let (narrow, wide) = (claim("a.test/x", "v1", &["a"]), claim("a.test/*", "v1", &[]));
        let within = |inner: &Claim, outer: &Claim| inner.is_within(std::slice::from_ref(outer));
        assert!(within(&narrow, &wide) && !within(&wide, &narrow));
        assert!(!within(&claim("a.test/x", "v1", &[]), &narrow));
        assert!(!within(&Claim { clusters: vec!["m".into()], ..narrow }, &wide));
    }
}
