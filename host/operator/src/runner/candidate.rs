//! The spec's revision, loaded but not active: its trial or rehearsal, and its admission.

use std::{sync::Arc, time::Duration};

use futures::FutureExt;
use jiff::Timestamp;
use tenon_api::{self as api, Phase, Problem, Reason, Rollout, State};
use tenon_engine::{Tally, Trial, TrialRecord};
use tenon_model::write::ApiError;
use tokio::{sync::oneshot, time::Instant};
use tokio_util::task::AbortOnDropHandle;
use tracing::{info, warn};

use super::{
    active::ActiveRevision,
    admission::{AdmissionError, admit},
    client::PolicyClient,
    engine::Engine,
};
use crate::{
    load::{LONGEST_RETRY, LoadContext, LoadedRevision},
    rules::{
        conditions::{Readiness, describe},
        rollout::{self, CanaryMode, Evidence, Hold, RolloutDecision},
    },
};

/// How often a rehearsal is repeated that did not let the candidate through.
const REHEARSAL_INTERVAL: Duration = Duration::from_secs(30);

pub(super) struct LoadedCandidate {
    pub(super) loaded: LoadedRevision,
    /// Its current stage, if it is on trial.
    pub(super) trial: Option<Arc<Trial>>,
    rehearsal: Option<Rehearsal>,
    /// Why it stays at its stage.
    pub(super) hold: Option<Hold>,
    /// Why it was last refused admission, and when.
    pub(super) refusal: Option<(Problem, Instant)>,
}

/// Dry runs of the candidate, in the background.
struct Rehearsal {
    /// Whether there is no active revision to compare it with.
    is_alone: bool,
    /// What the last finished one found, and when.
    result: Option<(Tally, Instant)>,
    running: Option<(oneshot::Receiver<Tally>, AbortOnDropHandle<()>)>,
}

impl LoadedCandidate {
    pub(super) fn new(loaded: LoadedRevision) -> Self {
        Self { loaded, trial: None, rehearsal: None, hold: None, refusal: None }
    }

    /// Whether it is to be rehearsed, and the first result is not in yet.
    pub(super) fn is_rehearsing(&self) -> bool {
        self.rehearsal.as_ref().is_some_and(|rehearsal| rehearsal.result.is_none())
    }

    /// Its trial, which is begun or moved to `stage` if it is not there.
    pub(super) fn trial_at(
        &mut self,
        stage: &api::Candidate,
        rollout: &Rollout,
        policy: &PolicyClient,
    ) -> Arc<Trial> {
        let percent = stage.percent.try_into().unwrap_or_default();
        self.rehearsal = None;
        let trial = self.trial.get_or_insert_with(|| {
            let rules = rollout.trial_rules(&policy.status, &stage.record.revision);
            Trial::new(self.loaded.for_state(policy.state()), percent, rules, rollout::resumed(stage))
        });
        if trial.percent() != percent || trial.needs_repeating() {
            *trial = trial.next_stage(percent);
        }
        trial.clone()
    }

    /// Decides on its trial's stage, puts the result in status, and only then moves the trial on.
    pub(super) async fn step(
        &mut self,
        policy: &mut PolicyClient,
        engine: &Engine,
        active: &ActiveRevision,
        rollout: &Rollout,
        stage: &api::Candidate,
        trial: &Arc<Trial>,
    ) -> Result<RolloutDecision, ApiError> {
        trial.check_health();
        let (next, active) =
            (&self.loaded, active.recorded(&policy.status).filter(|_| trial.candidate().is_synced()));
        let mode = active
            .map(|it| CanaryMode::between((it.manifest(), &it.claims), (next.manifest(), &next.claims)));
        let evidence = Evidence { tally: trial.tally(), is_running: engine.runs(Some(trial)), mode };
        let decision = rollout::decide(rollout, policy.state(), stage, &evidence, Timestamp::now());
        self.store(policy, stage.clone(), decision, &evidence).await?;
        if evidence.is_running {
            trial.mark_stored(&evidence.tally.record);
        }
        if let RolloutDecision::Step(percent) = decision {
            self.trial = Some(trial.next_stage(percent));
        }
        // A pass may have rejected it while status was being written. The next turn records that.
        let is_overtaken = decision == RolloutDecision::Promote && trial.is_rejected();
        Ok(if is_overtaken { RolloutDecision::Hold(Hold::PendingObjects) } else { decision })
    }

    /// Decides by a dry run, for want of an active revision that runs.
    pub(super) async fn rehearse(
        &mut self,
        context: &LoadContext,
        policy: &mut PolicyClient,
        engine: &Engine,
        active: &ActiveRevision,
        rollout: &Rollout,
        stage: &api::Candidate,
    ) -> Result<RolloutDecision, ApiError> {
        let is_alone = active.is_lost() && rollout::may_rehearse_alone(rollout, stage);
        let active = active.recorded(&policy.status).map(|it| it.for_state(State::DryRun));
        let (can_run, candidate) =
            (policy.state() == State::Active && active.is_some(), &self.loaded.revision);
        self.trial = None;
        self.rehearsal.take_if(|rehearsal| rehearsal.is_alone != is_alone);
        let rehearsal = self.rehearsal.get_or_insert(Rehearsal { is_alone, result: None, running: None });
        if let Some(tally) = rehearsal.running.as_mut().and_then(|(result, _)| result.try_recv().ok()) {
            (rehearsal.result, rehearsal.running) = (Some((tally, Instant::now())), None);
        }
        let is_due = rehearsal.result.as_ref().is_none_or(|(_, at)| at.elapsed() >= REHEARSAL_INTERVAL);
        if is_due && rehearsal.running.is_none() && (is_alone || active.is_some()) && candidate.is_synced() {
            let rules = rollout.trial_rules(&policy.status, &stage.record.revision);
            let trial = Trial::new(self.loaded.for_state(State::DryRun), 0, rules, TrialRecord::default());
            let ((done, result), progress) = (oneshot::channel(), context.progress.clone());
            let task = tokio::spawn(trial.rehearse(active).map(move |tally| {
                let _no_longer_wanted = done.send(tally);
                progress.notify_one();
            }));
            rehearsal.running = Some((result, AbortOnDropHandle::new(task)));
        }
        let tally = rehearsal.result.as_ref().map(|(tally, _)| tally.clone());
        let decision = match &tally {
            // The active revision is back at work, so the candidate gets a real trial.
            _ if can_run && engine.is_running() && !engine.was_suspended => RolloutDecision::Step(0),
            Some(tally) => rollout::decide_rehearsed(tally, can_run),
            None => RolloutDecision::Hold(Hold::PendingObjects),
        };
        let evidence = Evidence { is_running: tally.is_some(), tally: tally.unwrap_or_default(), mode: None };
        self.store(policy, api::Candidate { rehearsal: true, ..stage.clone() }, decision, &evidence).await?;
        if decision == RolloutDecision::Step(0) {
            self.rehearsal = None;
            context.progress.notify_one();
        }
        Ok(decision)
    }

    async fn store(
        &mut self,
        policy: &mut PolicyClient,
        stage: api::Candidate,
        decision: RolloutDecision,
        evidence: &Evidence,
    ) -> Result<(), ApiError> {
        let stage = rollout::record(stage, decision, evidence, Timestamp::now());
        self.hold = if let RolloutDecision::Hold(hold) = decision { Some(hold) } else { None };
        match decision {
            RolloutDecision::Step(_) | RolloutDecision::Reject => enter(policy, &stage).await,
            RolloutDecision::Hold(_) | RolloutDecision::Promote => {
                policy.edit_status(|status| status.candidate = Some(stage)).await
            }
        }
    }

    /// Returns whether status now names it as active. Admission lists objects, so a refusal stands for a while.
    pub(super) async fn try_admit(
        &mut self,
        policy: &mut PolicyClient,
        engine: &mut Engine,
        active: &mut ActiveRevision,
    ) -> Result<bool, ApiError> {
        if self.refusal.as_ref().is_none_or(|(_, at)| at.elapsed() >= LONGEST_RETRY) {
            self.refusal = match admit(policy, engine, &mut active.listener, &self.loaded).await {
                Ok(()) => None,
                Err(AdmissionError::Refused(problem)) => Some((problem, Instant::now())),
                Err(AdmissionError::Status(error)) => return Err(error),
            };
        }
        if self.refusal.is_none() && self.rehearsal.as_ref().is_some_and(|rehearsal| rehearsal.is_alone) {
            let revision = &self.loaded.record.revision;
            warn!(policy = policy.name(), revision, "started without a comparison");
            let message = format!(
                "revision {revision} was not compared with the revision before it, which could not be loaded; in a dry run it would destroy nothing"
            );
            policy.warning_event(Reason::NotCompared, message).await;
        }
        Ok(self.refusal.is_none())
    }
}

/// Puts a new stage in status, and says so. The Event for a rejection goes with the Ready condition.
pub(super) async fn enter(policy: &mut PolicyClient, stage: &api::Candidate) -> Result<(), ApiError> {
    policy.edit_status(|status| status.candidate = Some(stage.clone())).await?;
    let revision = &stage.record.revision;
    if stage.phase == Phase::Rejected {
        warn!(policy = policy.name(), revision, reason = stage.rejection, "candidate rejected");
    } else {
        info!(policy = policy.name(), revision, percent = stage.percent, "rollout stage");
        let Readiness { reason, message, .. } = describe(stage);
        policy.normal_event(reason, message).await;
    }
    Ok(())
}
