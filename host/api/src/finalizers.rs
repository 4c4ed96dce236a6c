//! Finding the objects that hold a policy's finalizers, and stripping those.

use std::{fmt, ops::ControlFlow};

use futures::{StreamExt, TryStreamExt};
use serde_json::json;
use tenon_cluster::Connection;
use tenon_engine::{Cluster, Scope};
use tenon_model::{
    Grant, Key, Object, Selector, Type,
    write::{ApiError, Reason, Request},
};

use crate::{Claim, HOST_MANAGER};

/// Finalizers are stripped from this many objects at once.
const CONCURRENCY: usize = 8;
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
#[derive(Debug)]
pub struct FinalizedObject {
    cluster: Option<String>,
    of: Type,
    key: Key,
    uid: String,
    finalizers: Vec<String>,
}

impl fmt::Display for FinalizedObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.of.kind, self.key)?;
        self.cluster.iter().try_for_each(|name| write!(f, " in cluster {name}"))?;
        write!(f, " ({})", self.finalizers.join(", "))
    }
}

impl Clusters {
    fn named(&self, name: Option<&String>) -> Result<&Connection, ApiError> {
        let Some(name) = name else { return Ok(&self.own) };
        let member = self.members.iter().find(|(known, _)| known == name).map(|(_, connection)| connection);
        member
            .ok_or_else(|| ApiError::new(404, Reason::NotFound, format!("there is no member cluster {name}")))
    }

    /// What a policy with this grant may put on objects. A kind that is not installed counts as namespaced.
    pub async fn claims(&self, grant: &Grant) -> Result<Vec<Claim>, ApiError> {
        let mut namespaced = Vec::new();
        for kind in &grant.manifest.kinds {
            let matters = grant.manifest.finalizers(kind).next().is_some();
            namespaced.push(!matters || self.own.served(&kind.of()).await?.is_none_or(|it| it.namespaced));
        }
        Ok(Claim::all(grant, &namespaced))
    }

    /// Up to `limit` objects, as they are now, with a finalizer that falls under `claims` and not under `except`.
    pub async fn finalized_objects(
        &self,
        claims: &[Claim],
        except: &[Claim],
        limit: usize,
    ) -> Result<Vec<FinalizedObject>, ApiError> {
        let (mut found, mut visited) = (Vec::<FinalizedObject>::new(), Vec::new());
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
                let scope = Scope::new(claim.object_type(), namespace.clone(), Selector::default());
                if found.len() >= limit || visited.contains(&(cluster, scope.clone())) {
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
                        found.push(FinalizedObject {
                            cluster: cluster.cloned(),
                            of: scope.of.clone(),
                            key: object.key().clone(),
                            uid,
                            finalizers,
                        });
                    }
                    if found.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
                };
                self.named(cluster)?.visit(&scope, each).await?;
                visited.push((cluster, scope));
            }
        }
        Ok(found)
    }

    /// Takes the claimed finalizers off these objects, and leaves all others.
    pub async fn release(&self, found: &[FinalizedObject]) -> Result<(), ApiError> {
        let each: Vec<_> = found.iter().map(|finalized| self.strip(finalized)).collect();
        futures::stream::iter(each).buffer_unordered(CONCURRENCY).try_collect().await
    }

    async fn strip(&self, finalized: &FinalizedObject) -> Result<(), ApiError> {
        let cluster = self.named(finalized.cluster.as_ref())?;
        for _ in 0..ATTEMPTS {
            let object = cluster.get(&finalized.of, &finalized.key).await?;
            let Some(object) = object.filter(|object| object.uid() == finalized.uid) else { return Ok(()) };
            let rest = object.finalizers().iter().filter(|name| !finalized.finalizers.contains(name));
            match cluster
                .write(&finalized.of, &finalized.key, HOST_MANAGER, &set_finalizers(&object, rest))
                .await
            {
                Err(error) if [404, 409].contains(&error.code) => {}
                other => return other.map(drop),
            }
        }
        Err(ApiError::new(409, Reason::Conflict, format!("{finalized} keeps changing")))
    }
}

/// Replaces an object's finalizers, unless it has changed.
pub fn set_finalizers<'a>(object: &Object, names: impl Iterator<Item = &'a String>) -> Request {
    let metadata =
        json!({"resourceVersion": object.version().to_string(), "finalizers": names.collect::<Vec<_>>()});
    Request::Patch { body: json!({"metadata": metadata}), subresource: None }
}
