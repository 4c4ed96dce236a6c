//! A revision that is ready to run, and the reviews that keep it so.

use std::{sync::Arc, time::Duration};

use tenon_api::{self as api, Claim, Reason, State};
use tenon_engine::{Converter, Revision};
use tenon_model::Manifest;
use tokio::time::Instant;

use super::{
    access::{Access, review},
    request::LoadRequest,
};
use crate::host::Host;

/// The longest wait before a failed review or admission is repeated, and between reviews while requests are refused.
pub(crate) const LONGEST_RETRY: Duration = Duration::from_secs(10);
/// An open watch outlives its right, and a shared one never meets a refusal.
const REVIEW_INTERVAL: Duration = Duration::from_secs(300);

/// A revision whose rights have been reviewed and whose watches are in sync.
pub(crate) struct LoadedRevision {
    /// What was asked for.
    pub(crate) request: LoadRequest,
    pub(crate) record: api::Revision,
    pub(crate) revision: Arc<Revision>,
    pub(crate) converter: Converter,
    pub(crate) claims: Vec<Claim>,
    pub(crate) access: Access,
    review_at: Instant,
    /// Refusals before this cause no review.
    quiet_until: Instant,
}

impl LoadedRevision {
    pub(super) fn new(
        request: LoadRequest,
        record: api::Revision,
        revision: Revision,
        access: Access,
    ) -> Self {
        let (claims, now) = (Claim::all(&revision.spec().grant, &access.namespaced), Instant::now());
        Self {
            request,
            record,
            converter: Converter::of(revision.spec()),
            revision: revision.into(),
            claims,
            access,
            review_at: now + REVIEW_INTERVAL,
            quiet_until: now,
        }
    }

    pub(crate) fn manifest(&self) -> &Manifest {
        &self.revision.spec().grant.manifest
    }

    /// What the engine is to run. It writes only if the policy is active.
    pub(crate) fn for_state(&self, state: State) -> Arc<Revision> {
        if state == State::Active { self.revision.clone() } else { self.revision.as_dry_run().into() }
    }

    /// Reviews its access if that is due. Returns whether it may go on.
    pub(crate) async fn is_still_allowed(&mut self, host: &Host) -> bool {
        let now = Instant::now();
        if now < self.review_at && !(now >= self.quiet_until && self.access.clusters.own.take_refusal()) {
            return true;
        }
        self.quiet_until = now + LONGEST_RETRY;
        match review(host, &self.record.definition, &self.revision.spec().grant).await {
            Ok(access) => {
                self.review_at = now + REVIEW_INTERVAL;
                access.is_compatible_with(&self.access)
            }
            Err(problem) => {
                self.review_at = self.quiet_until;
                problem.reason == Reason::ApiError
            }
        }
    }
}
