//! Checking a revision against the cluster and other policies, and naming it in status as the active one.

use std::ops::ControlFlow;

use jiff::Timestamp;
use tenon_api::{Claim, Clusters, FinalizedObject, Problem, Reason, policy_scope};
use tenon_model::{Object, write::ApiError};
use tracing::info;

use super::{client::PolicyClient, engine::Engine, listener::Listener};
use crate::{
    load::{LoadedRevision, connect},
    rules::admission::{beyond, claims_to_hold, promote, replaced_by},
};

#[derive(Debug, thiserror::Error)]
pub(super) enum AdmissionError {
    /// Something stands in the way, which the conditions are to report.
    #[error(transparent)]
    Refused(#[from] Problem),
    /// The policy's status could not be written, so the turn must start over.
    #[error(transparent)]
    Status(#[from] ApiError),
}

/// Succeeds once status names `next` as active.
pub(super) async fn admit(
    policy: &mut PolicyClient,
    engine: &mut Engine,
    listener: &mut Listener,
    next: &LoadedRevision,
) -> Result<(), AdmissionError> {
    let record = &next.record;
    if policy.status.active.as_ref() == Some(record) {
        return Ok(policy.edit_status(|status| status.candidate = None).await?);
    }
    let (earlier, claims) = (policy.status.claims.clone(), claims_to_hold(policy, &next.claims));
    if !beyond(&earlier, claims).is_empty() {
        check_stranded(policy, next).await?;
        engine.stop().await;
        // A last pass may have added a finalizer.
        check_stranded(policy, next).await?;
    }
    claim(policy, claims).await?;
    if let Err(problem) = listener.listen(&policy.host, policy.name(), record.definition.serve.as_ref()).await
    {
        policy.edit_status(|status| status.claims = earlier).await?;
        return Err(problem.into());
    }

    let replaced = replaced_by(&policy.status, record).cloned();
    policy.edit_status(|status| promote(status, record, claims, Timestamp::now())).await?;
    if let Some(replaced) = replaced {
        let (revision, version) = (&record.revision, &record.version);
        info!(policy = policy.name(), revision, version, digest = record.digest, "policy swapped");
        policy.metrics.swapped();
        let message = format!(
            "revision {revision} (version {version}) replaced {} (version {})",
            replaced.revision, replaced.version
        );
        policy.normal_event(Reason::Swapped, message).await;
    }
    Ok(())
}

/// Adds to the claims in status, unless another policy has an overlapping one.
pub(super) async fn claim(policy: &mut PolicyClient, claims: &[Claim]) -> Result<(), AdmissionError> {
    let new = beyond(claims, &policy.status.claims);
    if new.is_empty() {
        return Ok(policy.edit_status(|status| status.pending_claims.clear()).await?);
    }
    let host = policy.host.clone();
    let _one_at_a_time = host.claiming.lock().await;
    let mut problem =
        host.policies.list().iter().find_map(|other| Claim::conflict(policy.name(), &new, other));
    if problem.is_none() {
        // Of two shards that claim at once, at least one then sees the other.
        policy.edit_status(|status| status.pending_claims = new.clone()).await?;
        let each = |other: Object| {
            problem = Claim::conflict(policy.name(), &new, &other);
            if problem.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let listed = host.connection.visit(&policy_scope(), each).await;
        problem = problem.or(listed.map_err(Problem::api("list policies")).err());
    }
    policy
        .edit_status(|status| {
            status.pending_claims.clear();
            status.claims.extend(new.into_iter().filter(|_| problem.is_none()));
        })
        .await?;
    problem.map_or(Ok(()), |problem| Err(problem.into()))
}

/// Fails if an object holds a finalizer that `next` would never remove.
async fn check_stranded(policy: &PolicyClient, next: &LoadedRevision) -> Result<(), Problem> {
    let found = match finalized_objects(policy, &next.claims, 1, "look for finalizers in use").await {
        Ok(found) => found,
        // The former account may have gone with the same change.
        Err(problem) => next
            .access
            .clusters
            .finalized_objects(&policy.status.claims, &next.claims, 1)
            .await
            .map_err(|_| problem)?,
    };
    found.first().map_or(Ok(()), |object| {
        Err(Problem::new(Reason::FinalizerInUse, format!("the new spec would strand {object}")))
    })
}

/// Up to `limit` objects with a finalizer that status claims and `except` does not. A failure names the `purpose`.
pub(super) async fn finalized_objects(
    policy: &PolicyClient,
    except: &[Claim],
    limit: usize,
    purpose: &str,
) -> Result<Vec<FinalizedObject>, Problem> {
    let claims = &policy.status.claims;
    if claims.is_empty() {
        return Ok(Vec::new());
    }
    claimed_clusters(policy)
        .await?
        .finalized_objects(claims, except, limit)
        .await
        .map_err(Problem::api(purpose))
}

/// Connects as the revision that made the claims in status.
pub(super) async fn claimed_clusters(policy: &PolicyClient) -> Result<Clusters, Problem> {
    match (&policy.status.active, &policy.spec) {
        (Some(active), _) => connect(&policy.host, &active.definition).await,
        (None, spec) => connect(&policy.host, &spec.clone()?.definition).await,
    }
}
