//! Whether the host would take a new spec, and how its rollout would end.

use tenon_api::{
    Claim, Clusters, Spec, State, Strategy,
    rbac::{describe, some_of},
};
use tenon_engine::Tally;
use tenon_preview::Preview;

use super::{
    access::Access,
    report::{Rollout, RolloutOutcome},
    subject::Subject,
};
use crate::client::Client;

/// What the verdict rests on.
pub(super) struct Evidence<'a> {
    pub(super) subject: &'a Subject<'a>,
    pub(super) spec: &'a Spec,
    /// The new revision's name.
    pub(super) revision: &'a str,
    pub(super) claims: &'a [Claim],
    /// What a trial would find in shadow, and in the end. `None` if the active revision could not be run.
    pub(super) trial: Option<&'a [Tally; 2]>,
    pub(super) previews: &'a [Preview],
}

fn verdict(outcome: RolloutOutcome, reason: impl Into<String>) -> Rollout {
    Rollout { outcome, reason: reason.into() }
}

impl Evidence<'_> {
    /// Why the host would not take the spec. What could not be looked at goes to `unchecked`.
    pub(super) async fn obstacle(
        &self,
        client: &Client,
        clusters: &Clusters,
        access: &Access,
        unchecked: &mut Vec<String>,
    ) -> Option<Rollout> {
        let blocked = |reason| Some(verdict(RolloutOutcome::Blocked, reason));
        if access.is_absent {
            return blocked(format!("the ServiceAccount {} does not exist", access.account));
        }
        if !access.missing.is_empty() {
            return blocked(format!(
                "the ServiceAccount {} may not {}",
                access.account,
                describe(&access.missing).join("; ")
            ));
        }
        let held = self.subject.live.as_ref().map_or(&[][..], |live| &live.status.claims);
        match clusters.finalized_objects(held, self.claims, 1).await {
            Ok(found) if found.is_empty() => {}
            Ok(found) => return blocked(format!("the new spec would strand {}", some_of(found))),
            Err(error) => unchecked.push(format!("whether a dropped finalizer is in use: {error}")),
        }
        let new: Vec<_> = self.claims.iter().filter(|claim| !claim.is_within(held)).cloned().collect();
        if new.is_empty() || (self.spec.state == State::DryRun && held.is_empty()) {
            return None;
        }
        match client.list().await {
            Ok(others) => blocked(
                others.iter().find_map(|it| Claim::conflict(&self.subject.name, &new, &it.object))?.message,
            ),
            Err(error) => {
                unchecked.push(format!("whether another policy claims its finalizers: {error}"));
                None
            }
        }
    }

    /// How the rollout ends if nothing keeps it from starting.
    pub(super) fn verdict(&self) -> Rollout {
        let (rollout, Some(live), Some(active)) =
            (&self.spec.rollout, &self.subject.live, self.subject.active())
        else {
            return verdict(
                RolloutOutcome::Proceeds,
                "a policy's first revision starts at once, with no checks",
            );
        };
        let [shadow, all] = match self.trial {
            _ if active.revision == self.revision => {
                return verdict(RolloutOutcome::None, "the module and its settings stay the same");
            }
            _ if rollout.approved.as_deref() == Some(self.revision) => {
                return verdict(
                    RolloutOutcome::Proceeds,
                    "the spec approves this revision, so it takes over with no checks",
                );
            }
            _ if rollout.strategy == Strategy::Immediate => {
                return verdict(
                    RolloutOutcome::Proceeds,
                    "the strategy is Immediate, so it takes over with no checks",
                );
            }
            _ if let Some(why) = self.standing_rejection() => return verdict(RolloutOutcome::Rejected, why),
            None => return verdict(RolloutOutcome::Unknown, "the active revision could not be run here"),
            Some(tallies) => tallies,
        };
        let within = |inner: &[Claim], outer| inner.iter().all(|claim| claim.is_within(outer));
        let was_suspended = live.object.field("/spec/state").is_some_and(|it: State| it != State::Active)
            || self.spec.state != State::Active;
        let only_shadow = if rollout.strategy == Strategy::Manual {
            Some("")
        } else if !within(self.claims, &live.status.claims) || !within(&live.status.claims, self.claims) {
            Some("; its finalizers differ, so it is promoted before it has written anything")
        } else {
            (was_suspended && rollout.strategy == Strategy::Guarded)
                .then_some("; the policy is not Active, so it is promoted after a rehearsal")
        };
        let tally = if only_shadow.is_some() { shadow } else { all };
        let rejection =
            tally.rejection.clone().or_else(|| self.failure_as_canary().filter(|_| only_shadow.is_none()));
        let manual = (rollout.strategy == Strategy::Manual).then(|| "the strategy is Manual".into());
        match (rejection, tally.record.needs_approval.clone().or(manual)) {
            (Some(why), _) => verdict(RolloutOutcome::Rejected, why),
            (None, Some(why)) => verdict(RolloutOutcome::AwaitsApproval, why),
            (None, None) if let Some(why) = self.doubt().filter(|_| only_shadow.is_none()) => {
                verdict(RolloutOutcome::Unknown, why)
            }
            (None, None) => verdict(
                RolloutOutcome::Proceeds,
                format!("nothing that this diff can see stops it{}", only_shadow.unwrap_or_default()),
            ),
        }
    }

    /// The host tries no revision again on the terms on which it rejected it.
    fn standing_rejection(&self) -> Option<String> {
        let live = self.subject.live.as_ref()?;
        let (candidate, spec) =
            (live.candidate().filter(|it| it.record.revision == self.revision)?, live.spec().ok()?);
        let why = candidate
            .rejection
            .as_ref()
            .filter(|_| (&spec.definition, &spec.rollout) == (&self.spec.definition, &self.spec.rollout))?;
        Some(format!("the host has already rejected it: {why}"))
    }

    fn doubt(&self) -> Option<String> {
        let mut changes =
            self.previews.iter().filter(|it| !it.outlook.when_resumed).flat_map(|it| &it.changes);
        let doubted = changes.find(|it| it.forecast.doubt.is_some() && !it.forecast.anyway)?;
        Some(format!("the API server may refuse its write to {}", doubted.object))
    }

    /// What shows only once the revision acts.
    fn failure_as_canary(&self) -> Option<String> {
        let mut own = self.previews.iter().filter(|it| !it.outlook.fails_anyway && !it.outlook.when_resumed);
        own.find_map(|preview| {
            preview.outlook.rejection.clone().or_else(|| {
                preview.outlook.never_settles.then(|| format!("it does not settle on {}", preview.object.key))
            })
        })
    }
}
