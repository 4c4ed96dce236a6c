//! Which policy answers for which finalizers, and which objects still hold them.

use std::{fmt, ops::ControlFlow};

use futures::{StreamExt, TryStreamExt};
use serde_json::json;
use tenon_cluster::Connection;
use tenon_engine::{Cluster, Scope};
use tenon_model::{
    Grant, Key, Object, Selector, Type,
    manifest::finalizer_covers,
    write::{ApiError, Request},
};

use crate::{MANAGER, api::Claim};

/// Finalizers are stripped from this many objects at once.
const WIDTH: usize = 8;
/// Tries on an object that keeps changing.
const ATTEMPTS: usize = 5;

/// A policy's own cluster and its members.
#[derive(Clone)]
pub struct Clusters {
    /// Where the policy is.
    pub own: Connection,
    /// By name.
    pub members: Vec<(String, Connection)>,
}

/// An object that holds a claimed finalizer.
pub struct Holder {
    cluster: Option<String>,
    of: Type,
    key: Key,
    uid: String,
    finalizers: Vec<String>,
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.of.kind, self.key)?;
        self.cluster.iter().try_for_each(|name| write!(f, " in cluster {name}"))?;
        write!(f, " ({})", self.finalizers.join(", "))
    }
}

/// What a policy with this grant may put on objects. `namespaced` tells, by position, which kinds are.
pub(crate) fn of(grant: &Grant, namespaced: &[bool]) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (kind, namespaced) in grant.manifest.kinds.iter().zip(namespaced) {
        for finalizer in grant.manifest.finalizers(kind) {
            let claim = Claim {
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

impl Claim {
    fn of(&self) -> Type {
        Type::new(&self.api_version, &self.kind)
    }

    /// Every version of a kind shows the same objects.
    fn is_on(&self, of: &Type) -> bool {
        self.kind == of.kind && self.of().group() == of.group()
    }

    fn reaches(&self, namespace: &str) -> bool {
        self.namespaces.is_empty() || self.namespaces.iter().any(|name| name == namespace)
    }

    /// Whether some finalizer on some object falls under both.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.is_on(&other.of())
            && (finalizer_covers(&self.finalizer, &other.finalizer)
                || finalizer_covers(&other.finalizer, &self.finalizer))
            && (other.namespaces.is_empty() || other.namespaces.iter().any(|name| self.reaches(name)))
    }

    /// Whether everything that falls under this falls under one of `others`.
    pub(crate) fn is_within(&self, others: &[Self]) -> bool {
        others.iter().any(|other| {
            let everywhere = other.namespaces.is_empty();
            other.is_on(&self.of())
                && finalizer_covers(&other.finalizer, &self.finalizer)
                && (everywhere
                    || (!self.namespaces.is_empty()
                        && self.namespaces.iter().all(|name| other.reaches(name))))
                && self.clusters.iter().all(|name| other.clusters.contains(name))
        })
    }

    fn includes(&self, cluster: Option<&String>, of: &Type, object: &Object, finalizer: &str) -> bool {
        self.is_on(of)
            && finalizer_covers(&self.finalizer, finalizer)
            && object.key().namespace.as_ref().is_none_or(|name| self.reaches(name))
            && cluster.is_none_or(|name| self.clusters.contains(name))
    }
}

impl Clusters {
    fn named(&self, name: Option<&String>) -> Result<&Connection, ApiError> {
        let Some(name) = name else { return Ok(&self.own) };
        let member = self.members.iter().find(|(known, _)| known == name).map(|(_, connection)| connection);
        member.ok_or_else(|| ApiError::new(404, "NotFound", format!("there is no member cluster {name}")))
    }

    /// What a policy with this grant may put on objects. A kind that is not installed counts as namespaced.
    pub async fn claims(&self, grant: &Grant) -> Result<Vec<Claim>, ApiError> {
        let mut namespaced = Vec::new();
        for kind in &grant.manifest.kinds {
            let matters = grant.manifest.finalizers(kind).next().is_some();
            namespaced.push(!matters || self.own.served(&kind.of()).await?.is_none_or(|it| it.namespaced));
        }
        Ok(of(grant, &namespaced))
    }

    /// Up to `limit` objects, as they are now, with a finalizer that falls under `claims` and not under `except`.
    pub async fn holders(
        &self,
        claims: &[Claim],
        except: &[Claim],
        limit: usize,
    ) -> Result<Vec<Holder>, ApiError> {
        let (mut holders, mut visited) = (Vec::<Holder>::new(), Vec::new());
        let mut known = std::collections::HashSet::new();
        for claim in claims.iter().filter(|claim| !claim.is_within(except)) {
            let mut namespaces: Vec<_> =
                claim.namespaces.iter().map(|name| Some(name.as_str().into())).collect();
            namespaces.resize(namespaces.len().max(1), None);
            let clusters: Vec<_> = [None].into_iter().chain(claim.clusters.iter().map(Some)).collect();
            for (cluster, namespace) in clusters
                .iter()
                .flat_map(|it| namespaces.iter().map(move |name| (*it, name)))
                .collect::<Vec<_>>()
            {
                let scope =
                    Scope { of: claim.of(), namespace: namespace.clone(), selector: Selector::default() };
                if holders.len() >= limit || visited.contains(&(cluster, scope.clone())) {
                    continue;
                }
                let each = |object: Object| {
                    let under = |claims: &[Claim], name: &str| {
                        claims.iter().any(|it| it.includes(cluster, &scope.of, &object, name))
                    };
                    let names =
                        object.finalizers().iter().filter(|name| under(claims, name) && !under(except, name));
                    let (finalizers, uid): (Vec<_>, String) = (names.cloned().collect(), object.uid().into());
                    if !finalizers.is_empty() && known.insert(uid.clone()) {
                        holders.push(Holder {
                            cluster: cluster.cloned(),
                            of: scope.of.clone(),
                            key: object.key().clone(),
                            uid,
                            finalizers,
                        });
                    }
                    if holders.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
                };
                self.named(cluster)?.visit(&scope, each).await?;
                visited.push((cluster, scope));
            }
        }
        Ok(holders)
    }

    /// Takes the claimed finalizers off these objects, and leaves all others.
    pub async fn release(&self, holders: &[Holder]) -> Result<(), ApiError> {
        let each: Vec<_> = holders.iter().map(|holder| self.strip(holder)).collect();
        futures::stream::iter(each).buffer_unordered(WIDTH).try_collect().await
    }

    async fn strip(&self, holder: &Holder) -> Result<(), ApiError> {
        let cluster = self.named(holder.cluster.as_ref())?;
        for _ in 0..ATTEMPTS {
            let object = cluster.get(&holder.of, &holder.key).await?;
            let Some(object) = object.filter(|object| object.uid() == holder.uid) else { return Ok(()) };
            let rest = object.finalizers().iter().filter(|name| !holder.finalizers.contains(name));
            match cluster.write(&holder.of, &holder.key, MANAGER, &set_finalizers(&object, rest)).await {
                Err(error) if [404, 409].contains(&error.code) => {}
                other => return other.map(drop),
            }
        }
        Err(ApiError::new(409, "Conflict", format!("{holder} keeps changing")))
    }
}

/// Replaces an object's finalizers, unless it has changed.
pub(crate) fn set_finalizers<'a>(object: &Object, names: impl Iterator<Item = &'a String>) -> Request {
    let metadata =
        json!({"resourceVersion": object.version().to_string(), "finalizers": names.collect::<Vec<_>>()});
    Request::Patch { body: json!({"metadata": metadata}), subresource: None }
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
    fn a_claim_is_within_only_one_that_is_as_wide_in_every_way() {
        let (narrow, wide) = (claim("a.test/x", "v1", &["a"]), claim("a.test/*", "v1", &[]));
        let within = |inner: &Claim, outer: &Claim| inner.is_within(std::slice::from_ref(outer));
        assert!(within(&narrow, &wide) && !within(&wide, &narrow));
        assert!(!within(&claim("a.test/x", "v1", &[]), &narrow));
        assert!(!within(&Claim { clusters: vec!["m".into()], ..narrow }, &wide));
    }
}
