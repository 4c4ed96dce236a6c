//! Stripping a policy's finalizers from objects, with no host. The cleanup that they stand for is not done.

use std::{sync::Arc, time::Duration};

use serde_json::Value;
use tenon_api::{Claim, Clusters, FINALIZER, FinalizedObject, HostNamespace, Problem, State};
use tenon_model::{Grant, Manifest, manifest::Unresolved};
use tokio::time::{Instant, sleep};

use crate::{
    client::Client,
    edit::SpecEdit,
    error,
    lease::{Leader, ShardLease},
    policy::Policy,
    wait::POLL_INTERVAL,
};

/// A host lets passes in flight finish before it reports a pause.
const STOP_TIMEOUT: Duration = Duration::from_secs(120);

/// Why finalizers are not stripped.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error("there is no policy {0}")]
    NoPolicy(String),
    #[error("the policy {0} exists and lists its own finalizers")]
    PolicyExists(String),
    #[error("{0}")]
    WrongNamespace(ShardLease),
    #[error(
        "the policy {policy} is Active, so its finalizers would come straight back ({lease}); delete it first, or set its state to Paused"
    )]
    Active { policy: String, lease: ShardLease },
    #[error("no host has confirmed that {policy} has stopped ({lease}); nothing was stripped")]
    StillRunning { policy: String, lease: ShardLease },
    #[error(transparent)]
    MemberCluster(#[from] Problem),
    #[error(transparent)]
    Resource(#[from] Unresolved),
    #[error(transparent)]
    Client(#[from] error::Error),
}

/// A step of a release.
#[derive(Debug)]
pub enum Event {
    /// The policy was paused, because a host was still running it.
    Paused,
    /// The host has not yet confirmed that it has stopped the policy.
    WaitingForHost(ShardLease),
    /// Finalizers were stripped from this many objects.
    Released(usize),
    /// The deleted policy is gone.
    PolicyRemoved,
    /// The deleted policy still has these finalizers of others.
    PolicyHeld(Vec<String>),
}

/// What a release would do. Nothing is written until it is [applied](Self::apply).
pub struct Plan {
    /// The objects that hold the policy's finalizers.
    pub objects: Vec<FinalizedObject>,
    /// Other policies that claim some of the same finalizers. What they claim is left alone.
    pub spared: Vec<String>,
    /// Why applying it would fail now, if it would.
    pub refusal: Option<Error>,
    policy: Option<Policy>,
    search: Search,
}

/// Which finalizers to strip, and where.
struct Search {
    clusters: Clusters,
    claims: Vec<Claim>,
    except: Vec<Claim>,
}

impl Search {
    async fn of(client: &Client, policy: &Policy) -> Result<Self, Error> {
        let claims = policy.status.claims.clone();
        let mut members = match &policy.status.active {
            Some(active) => active.definition.clusters.clone(),
            None => policy.spec()?.definition.clusters,
        };
        members.retain(|member| claims.iter().any(|claim| claim.clusters.contains(&member.name)));
        let host = HostNamespace { connection: &client.connection, namespace: &client.namespace };
        Ok(Self {
            clusters: host.clusters(client.connection.clone(), &members).await?,
            claims,
            except: Vec::new(),
        })
    }

    async fn run(&self) -> Result<Vec<FinalizedObject>, error::Error> {
        let objects = self.clusters.finalized_objects(&self.claims, &self.except, usize::MAX).await;
        objects.map_err(error::Error::api("list the objects that may hold its finalizers"))
    }
}

impl Plan {
    /// For a policy that exists, going by the claims in its status.
    pub async fn for_policy(client: &Client, name: &str) -> Result<Self, Error> {
        client.check_installed().await?;
        let policy = client.find(name).await?.ok_or_else(|| Error::NoPolicy(name.into()))?;
        let refusal = check(&policy, &lease_of(client, &policy).await).err();
        let search = match Search::of(client, &policy).await {
            Ok(search) => search,
            // In the wrong namespace, the members' Secrets are missing too.
            Err(error) => return Err(refusal.unwrap_or(error)),
        };
        Ok(Self { objects: search.run().await?, spared: Vec::new(), refusal, policy: Some(policy), search })
    }

    /// For a policy that is gone, going by its module's manifest. No `namespaces` means all. This needs no CRD.
    pub async fn for_module(
        client: &Client,
        name: &str,
        mut manifest: Arc<Manifest>,
        namespaces: Vec<String>,
    ) -> Result<Self, Error> {
        let mut others = client.list().await?;
        if others.iter().any(|other| other.name() == name) {
            return Err(Error::PolicyExists(name.into()));
        }
        Arc::make_mut(&mut manifest).resolve(&[&client.connection]).await?;
        let grant = Grant {
            policy: name.into(),
            manifest,
            settings: String::new(),
            namespaces,
            clusters: Vec::new(),
        };
        let clusters = Clusters { own: client.connection.clone(), members: Vec::new() };
        let claims =
            clusters.claims(&grant).await.map_err(error::Error::api("look up the module's kinds"))?;
        let except = others.iter().flat_map(|other| other.status.claims.clone()).collect();
        others.retain(|other| {
            other.status.claims.iter().any(|theirs| claims.iter().any(|ours| ours.overlaps(theirs)))
        });
        let spared = others.iter().map(|other| other.name().into()).collect();
        let search = Search { clusters, claims, except };
        Ok(Self { objects: search.run().await?, spared, refusal: None, policy: None, search })
    }

    /// Whether the policy is being deleted, so that its own finalizer is removed too.
    pub fn removes_policy(&self) -> bool {
        self.policy.as_ref().is_some_and(|policy| policy.object.is_deleting())
    }

    /// Waits until no host runs the policy, and strips its finalizers from the objects that hold them by then.
    pub async fn apply(mut self, client: &Client, mut report: impl FnMut(Event)) -> Result<(), Error> {
        let (removes_policy, mut stopped) = (self.removes_policy(), None);
        if let Some(policy) = &self.policy {
            stopped = stop(client, policy, &mut report).await?;
            self.objects = self.search.run().await?;
        }
        self.search
            .clusters
            .release(&self.objects)
            .await
            .map_err(error::Error::api("strip the finalizers"))?;
        report(Event::Released(self.objects.len()));
        let Some(policy) = stopped.filter(|_| removes_policy) else { return Ok(()) };
        let remove_finalizer = |object: &mut Value| {
            if let Some(Value::Array(finalizers)) = object.pointer_mut("/metadata/finalizers") {
                finalizers.retain(|name| name != FINALIZER);
            }
        };
        report(match client.update(&policy, remove_finalizer).await {
            Ok(held) => Event::PolicyHeld(held.object.finalizers().to_vec()),
            Err(error::Error::Deleted(_)) => Event::PolicyRemoved,
            Err(error) => return Err(error.into()),
        });
        Ok(())
    }
}

/// A policy that is moving between shards may still run on the old one.
async fn lease_of(client: &Client, policy: &Policy) -> ShardLease {
    if let Some(old) = policy.status.shard.as_deref().filter(|shard| *shard != policy.shard()) {
        let lease = client.lease(old).await;
        if !lease.is_down() {
            return lease;
        }
    }
    client.lease(policy.shard()).await
}

fn is_active(policy: &Policy) -> bool {
    policy.object.field("/spec/state") == Some(State::Active)
}

/// Fails if a host may put the finalizers back.
fn check(policy: &Policy, lease: &ShardLease) -> Result<(), Error> {
    if matches!(lease.leader, Leader::Elsewhere(_)) {
        Err(Error::WrongNamespace(lease.clone()))
    } else if is_active(policy) && !policy.object.is_deleting() && !lease.is_down() {
        Err(Error::Active { policy: policy.name().into(), lease: lease.clone() })
    } else {
        Ok(())
    }
}

/// Waits until no host runs the policy, and returns it unless it is gone. One whose deletion is blocked would
/// run on, so it is paused.
async fn stop(
    client: &Client,
    planned: &Policy,
    report: &mut impl FnMut(Event),
) -> Result<Option<Policy>, Error> {
    let (deadline, mut is_reported) = (Instant::now() + STOP_TIMEOUT, false);
    while let Some(policy) = client.refresh(planned).await? {
        let lease = lease_of(client, &policy).await;
        check(&policy, &lease)?;
        if lease.is_down() || (!is_active(&policy) && policy.is_observed()) {
            return Ok(Some(policy));
        }
        if is_active(&policy) {
            match SpecEdit::set_state(&policy, State::Paused).apply(client).await {
                Ok(_) => report(Event::Paused),
                Err(error::Error::Deleted(_)) => break,
                Err(error) => return Err(error.into()),
            }
        }
        if Instant::now() >= deadline {
            return Err(Error::StillRunning { policy: policy.name().into(), lease });
        }
        if !std::mem::replace(&mut is_reported, true) {
            report(Event::WaitingForHost(lease));
        }
        sleep(POLL_INTERVAL).await;
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tenon_model::write::{ApiError, Reason};

    use super::*;
    use crate::fixtures::{elsewhere, lease, live, policy};

    #[test]
    fn finalizers_are_stripped_only_if_no_host_can_put_them_back() {
        let checked = |patch: &Value, leader| check(&policy(patch.clone()), &lease(leader));
        let (active, paused) = (json!({}), json!({"spec": {"state": "Paused"}}));
        let deleted = json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}});
        for (patch, leader) in
            [(&paused, live()), (&deleted, live()), (&active, Leader::Down), (&active, Leader::NoLease)]
        {
            assert!(checked(patch, leader).is_ok(), "{patch}");
        }
        for leader in [live(), Leader::Unknown(ApiError::new(404, Reason::NotInstalled, "").into())] {
            assert!(matches!(checked(&active, leader), Err(Error::Active { .. })));
        }
        assert!(matches!(checked(&paused, elsewhere()), Err(Error::WrongNamespace(_))));
    }
}
