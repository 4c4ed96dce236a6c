//! How a candidate goes through shadow and canary.
//!
//! [`start`] finds the stage that it is at, [`decide`] says what happens to it there, and [`record`] gives the
//! stage to put in status. Whatever may delay a rollout is a [`Hold`].

mod record;
#[cfg(test)]
mod tests;

use std::time::Duration;

use jiff::Timestamp;
pub(crate) use record::{record, rejected, resumed};
use serde_json::json;
use tenon_api::{Candidate, Claim, Counts, Findings, Phase, Revision, Rollout, State, Status, Strategy};
use tenon_engine::Tally;
use tenon_model::{Manifest, json::digest, units::duration};

use super::format_time;

const CANARY_PAUSE: Duration = Duration::from_secs(60);

/// Where a loaded revision's rollout starts from.
#[derive(Debug, PartialEq)]
pub(crate) enum Start {
    /// It needs no trial.
    Promote,
    /// It was rejected on the same terms, and stays so.
    Rejected(Candidate),
    /// It begins a trial, at this stage.
    Begin(Candidate),
    /// It carries on at the stage that status has for it.
    Resume(Candidate),
}

/// How a candidate can be given objects to act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CanaryMode {
    /// In growing shares.
    Steps,
    /// All at once, because its passes depend on each other.
    AllAtOnce,
    /// Not before its promotion, because a rollback would strand finalizers.
    ShadowOnly,
}

/// What is known of a trial.
pub(crate) struct Evidence {
    pub(crate) tally: Tally,
    /// Whether the engine runs this very stage. Until it does, the tally's counts of objects mean nothing.
    pub(crate) is_running: bool,
    /// `None` while the active revision is not loaded, or the candidate's watches are out of sync.
    pub(crate) mode: Option<CanaryMode>,
}

/// What happens to a candidate on trial.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RolloutDecision {
    Hold(Hold),
    /// It goes on to act on this percentage of the objects. With 0 it goes from a rehearsal into shadow.
    Step(u8),
    Promote,
    Reject,
}

/// Why a candidate stays at its stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hold {
    /// The trial is not running, or the policy is paused or a dry run.
    Suspended,
    /// Only an approval moves it on.
    Approval,
    /// Some objects have not been compared yet.
    PendingObjects,
    /// Some children that it changed are not healthy again yet.
    Health,
    /// No object has shown how it behaves.
    NoSamples,
    /// The stage's pause is not over.
    Pause,
}

impl CanaryMode {
    /// The mode for two revisions, each given as its manifest and its claims.
    pub(crate) fn between(active: (&Manifest, &[Claim]), next: (&Manifest, &[Claim])) -> Self {
        let within = |inner: &[Claim], outer| inner.iter().all(|claim| claim.is_within(outer));
        let is_independent = |manifest: &Manifest| manifest.controllers.len() == 1 && !manifest.one_at_a_time;
        if !within(active.1, next.1) || !within(next.1, active.1) {
            Self::ShadowOnly
        } else if is_independent(active.0)
            && is_independent(next.0)
            && active.0.controllers[0].name == next.0.controllers[0].name
        {
            Self::Steps
        } else {
            Self::AllAtOnce
        }
    }
}

/// `was_suspended` says that the policy has been paused or a dry run, and has not written since.
pub(crate) fn start(
    rollout: &Rollout,
    status: &Status,
    next: &Revision,
    was_suspended: bool,
    now: Timestamp,
) -> Start {
    let is_upgrade = status.active.as_ref().is_some_and(|active| active.revision != next.revision);
    let is_approved = rollout.approved.as_ref() == Some(&next.revision);
    if !is_upgrade || is_approved || rollout.strategy == Strategy::Immediate {
        return Start::Promote;
    }
    let is_same =
        |it: &&Candidate| it.record.digest == next.digest && it.record.definition == next.definition;
    let rollout_hash = Some(digest(json!(rollout))[..12].to_owned());
    let has_same_terms = |it: &Candidate| it.rollout_hash.is_none() || it.rollout_hash == rollout_hash;
    let can_resume =
        |phase| phase == Phase::Shadow || (phase == Phase::Canary && rollout.strategy != Strategy::Manual);
    let earlier = status.candidate.as_ref().filter(|it| it.record.revision == next.revision);
    match earlier.filter(is_same) {
        Some(stage) if stage.phase == Phase::Rejected && has_same_terms(stage) => {
            Start::Rejected(Candidate { record: next.clone(), rollout_hash, ..stage.clone() })
        }
        Some(stage) if can_resume(stage.phase) => {
            // The time for which the policy was suspended does not count towards the pause.
            let is_resumed = was_suspended && stage.record.generation != next.generation;
            let since = if is_resumed { format_time(now) } else { stage.since.clone() };
            let rehearsal = stage.rehearsal && has_same_terms(stage);
            let mut findings = stage.findings.clone();
            findings.needs_approval.take_if(|_| !has_same_terms(stage));
            Start::Resume(Candidate {
                record: next.clone(),
                since,
                findings,
                rollout_hash,
                rehearsal,
                ..stage.clone()
            })
        }
        // What the revision has already deleted stays deleted.
        _ => Start::Begin(Candidate {
            record: next.clone(),
            phase: Phase::Shadow,
            percent: 0,
            since: format_time(now),
            rejection: None,
            counts: Counts { deleted: earlier.map_or(0, |it| it.counts.deleted), ..Counts::default() },
            findings: Findings::default(),
            waiting_for: None,
            acting_since: earlier.and_then(|it| it.acting_since.clone()),
            rollout_hash,
            // A dry run cannot show what made a revision fail as a canary.
            rehearsal: was_suspended
                && rollout.strategy == Strategy::Guarded
                && earlier.is_none_or(|it| it.acting_since.is_none() && it.percent == 0),
            was_rejected: earlier.is_some_and(|it| it.was_rejected || it.phase == Phase::Rejected),
        }),
    }
}

/// Whether a stage gives way to a rehearsal when the active revision cannot be loaded. One that has acted, or that
/// a comparison has already stopped, does not.
pub(crate) fn may_rehearse_alone(rollout: &Rollout, stage: &Candidate) -> bool {
    let is_stopped = stage.was_rejected || (stage.findings.needs_approval.is_some() && !stage.rehearsal);
    stage.phase == Phase::Shadow && rollout.strategy != Strategy::Manual && !is_stopped
}

/// What follows a rehearsal. `can_run` says that a real trial could be had instead.
pub(crate) fn decide_rehearsed(tally: &Tally, can_run: bool) -> RolloutDecision {
    let needs_approval = tally.record.needs_approval.is_some();
    match tally.rejection {
        Some(_) => RolloutDecision::Reject,
        None if !needs_approval && tally.pending == 0 => RolloutDecision::Promote,
        None if can_run => RolloutDecision::Step(0),
        None if needs_approval => RolloutDecision::Hold(Hold::Approval),
        None => RolloutDecision::Hold(Hold::PendingObjects),
    }
}

pub(crate) fn decide(
    rollout: &Rollout,
    state: State,
    stage: &Candidate,
    evidence: &Evidence,
    now: Timestamp,
) -> RolloutDecision {
    if evidence.tally.rejection.is_some() {
        return RolloutDecision::Reject;
    }
    let Some(mode) = evidence.mode.filter(|_| evidence.is_running && state == State::Active) else {
        return RolloutDecision::Hold(Hold::Suspended);
    };
    if let Some(hold) = hold(rollout, stage, &evidence.tally, now) {
        return RolloutDecision::Hold(hold);
    }
    let steps = rollout.steps().iter().filter(|step| **step > stage.percent);
    match mode {
        _ if stage.percent >= 100 => RolloutDecision::Promote,
        _ if rollout.strategy == Strategy::Guarded
            && stage.percent == 0
            && evidence.tally.record.differences.is_empty() =>
        {
            RolloutDecision::Promote
        }
        CanaryMode::ShadowOnly => RolloutDecision::Promote,
        CanaryMode::AllAtOnce => RolloutDecision::Step(100),
        CanaryMode::Steps => {
            RolloutDecision::Step(steps.flat_map(|step| u8::try_from(*step)).fold(100, u8::min))
        }
    }
}

/// The least time that a stage takes.
pub(crate) fn pause(rollout: &Rollout) -> Duration {
    let default = if rollout.strategy == Strategy::Canary { CANARY_PAUSE } else { Duration::ZERO };
    rollout.pause.as_deref().and_then(duration).unwrap_or(default)
}

/// The first thing that keeps a running stage from ending.
fn hold(rollout: &Rollout, stage: &Candidate, tally: &Tally, now: Timestamp) -> Option<Hold> {
    let is_canary = rollout.strategy == Strategy::Canary;
    let elapsed = now.duration_since(stage.since.parse().unwrap_or_default());
    // A share that holds no object is passed over. Shadow and the last share hold them all.
    let is_empty_share = stage.percent > 0 && tally.led == 0;
    let holds = [
        (Hold::Approval, rollout.strategy == Strategy::Manual || tally.record.needs_approval.is_some()),
        (Hold::PendingObjects, tally.pending > 0),
        (Hold::Health, tally.unhealthy > 0),
        (Hold::NoSamples, is_canary && tally.samples == 0 && [0, 100].contains(&stage.percent)),
        (Hold::Pause, !is_empty_share && Duration::try_from(elapsed).unwrap_or_default() < pause(rollout)),
    ];
    holds.into_iter().find_map(|(hold, applies)| applies.then_some(hold))
}
