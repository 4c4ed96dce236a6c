//! Starting, swapping and stopping one policy's passes.

use std::sync::Arc;

use tenon_api::State;
use tenon_engine::{Cache, Policy, QueueView, RevisionHealth, Revisions, Trial};
use tenon_explain::PassRecorder;
use tenon_observe::PolicyMetrics;
use tracing::info;

use crate::{
    load::LoadedRevision,
    rules::{conditions::Failures, state::may_keep_running},
    samples,
};

pub(super) struct Engine {
    policy: String,
    cache: Arc<Cache>,
    metrics: Arc<PolicyMetrics>,
    recorder: Arc<PassRecorder>,
    running: Option<Policy>,
    /// Whether its watches are known to show all that an earlier leader wrote.
    pub(super) is_caught_up: bool,
    /// Whether the policy has been paused or a dry run, and has not written since.
    pub(super) was_suspended: bool,
}

impl Engine {
    pub(super) fn new(
        policy: &str,
        cache: Arc<Cache>,
        metrics: Arc<PolicyMetrics>,
        recorder: Arc<PassRecorder>,
    ) -> Self {
        Self {
            policy: policy.into(),
            cache,
            metrics,
            recorder,
            running: None,
            is_caught_up: false,
            was_suspended: false,
        }
    }

    pub(super) fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// Whether it runs with this very stage of a trial, or with none.
    pub(super) fn runs(&self, trial: Option<&Arc<Trial>>) -> bool {
        self.running.as_ref().is_some_and(|it| it.trial().as_ref().map(Arc::as_ptr) == trial.map(Arc::as_ptr))
    }

    pub(super) fn probe(&self) -> Option<QueueView> {
        self.running.as_ref().map(Policy::probe)
    }

    pub(super) fn revision_health(&self) -> RevisionHealth {
        self.probe().map(|probe| probe.revision_health()).unwrap_or_default()
    }

    pub(super) fn failures(&self) -> Failures {
        self.probe().as_ref().map(samples::failures).unwrap_or_default()
    }

    /// How many objects are paused, and the first few.
    pub(super) fn paused(&self) -> (usize, Vec<String>) {
        self.probe().as_ref().map(samples::paused).unwrap_or_default()
    }

    pub(super) async fn start(&mut self, active: &LoadedRevision, state: State, trial: Option<Arc<Trial>>) {
        let (revision, record) = (active.for_state(state), &active.record);
        if !self.is_caught_up {
            let candidate = trial.as_ref().map(|trial| trial.candidate());
            futures::future::join_all(candidate.into_iter().chain([&revision]).map(|it| it.catch_up())).await;
            self.is_caught_up = true;
        }
        let (policy, dry_run) = (&self.policy, revision.spec().dry_run);
        self.was_suspended = dry_run;
        info!(
            policy,
            revision = record.revision,
            version = record.version,
            digest = record.digest,
            dry_run,
            "policy running"
        );
        let running =
            self.running.insert(Policy::start(self.cache.clone(), Revisions { active: revision, trial }));
        self.metrics.set_probe(Some(running.probe()));
        self.recorder.attach(running.handle());
    }

    /// If it is running, goes on with this revision and no trial.
    pub(super) fn swap_active(&mut self, active: &LoadedRevision, state: State) {
        if let Some(running) = &mut self.running {
            running.swap(Revisions { active: active.for_state(state), trial: None });
        }
    }

    /// If it is running, goes on with this stage of a trial, or with none.
    pub(super) fn swap_trial(&mut self, trial: Option<Arc<Trial>>) {
        if !self.runs(trial.as_ref())
            && let Some(running) = &mut self.running
        {
            running.swap(Revisions { active: running.revision(), trial });
        }
    }

    /// Stops unless it runs as `state` asks.
    pub(super) async fn stop_unless_in(&mut self, state: State) {
        if !self.running.as_ref().is_some_and(|it| may_keep_running(state, it.revision().spec().dry_run)) {
            self.stop().await;
        }
    }

    /// Stops, and waits for the passes in flight.
    pub(super) async fn stop(&mut self) {
        if let Some(running) = &mut self.running {
            running.stop().await;
            info!(policy = self.policy, "policy stopped");
            self.running = None;
            self.metrics.set_probe(None);
            self.metrics.set_ready(false);
        }
    }

    /// Stops, and forgets what it knew in this term.
    pub(super) async fn reset(&mut self) {
        self.stop().await;
        self.metrics.set_ready(false);
        (self.is_caught_up, self.was_suspended) = (false, false);
    }
}
