//! One `ReconcilePolicy`, from its creation to its deletion.
//!
//! Status is the record: a revision runs only once status names it, so any replica can carry on from there.
//! Each turn looks at the object afresh and does what is missing. Slow work happens in
//! [loaders](crate::load::Loader), so a registry that hangs delays neither a pause nor a review.
//!
//! [`Runner`] only orders its parts. Each of those keeps its own state, and asks the [rules](crate::rules) what
//! to do.

mod active;
mod admission;
mod candidate;
mod client;
mod converters;
mod deletion;
mod engine;
mod handover;
mod listener;
mod upgrade;
mod webhooks;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures::future::OptionFuture;
use tenon_api::{State, shard_of};
use tenon_engine::Observer;
use tenon_model::{Object, write::ApiError};
use tokio_util::sync::CancellationToken;
use tracing::warn;

use self::{
    active::ActiveRevision, admission::AdmissionError, client::PolicyClient, deletion::Deletion,
    engine::Engine, handover::Handover, upgrade::Upgrade, webhooks::Webhooks,
};
use crate::{
    fence::Term,
    host::Host,
    load::{LoadContext, LoadedRevision, UpgradePhase, Upkeep},
    rules::{
        conditions::{self, Observations},
        state,
    },
};

/// How often a turn is taken when nothing calls for one. It also paces reports of failing objects.
const TICK: Duration = Duration::from_secs(1);

pub(crate) struct Runner {
    context: LoadContext,
    policy: PolicyClient,
    active: ActiveRevision,
    // The rest is a leader's, and starts afresh in each term.
    engine: Engine,
    handover: Handover,
    upgrade: Upgrade,
    deletion: Deletion,
    upkeep: Upkeep,
    webhooks: Webhooks,
}

impl Runner {
    pub(crate) fn new(host: Arc<Host>, object: Arc<Object>) -> Self {
        let name = &object.key().name;
        let (metrics, recorder) = (host.config.metrics.policy(name), host.recorders.of(object.uid()));
        let own: [Arc<dyn Observer>; 2] = [metrics.clone(), recorder.clone()];
        let observers = host.config.observers.iter().cloned().chain(own).collect();
        let context = LoadContext::new(host.clone(), &object, observers);
        Self {
            engine: Engine::new(name, host.config.cache.clone(), metrics.clone(), recorder),
            policy: PolicyClient::new(host, context.fence.clone(), metrics, object),
            active: ActiveRevision::new(context.clone()),
            context,
            handover: Handover::default(),
            upgrade: Upgrade::default(),
            deletion: Deletion::default(),
            upkeep: Upkeep::default(),
            webhooks: Webhooks::default(),
        }
    }

    /// Runs until the policy is no longer this shard's concern, or `stop`. Sets `warm` after its first try to load.
    pub(crate) async fn run(mut self, warm: Arc<AtomicBool>, stop: CancellationToken) {
        let host = self.context.host.clone();
        let (mut changes, mut terms) = (host.policies.changes(), host.term.subscribe());
        let mut last_error = None;
        let turns = async {
            while self.policy.refresh() {
                self.context.observe(&self.policy.object);
                match self.turn().await {
                    Ok(()) => last_error = None,
                    // A conflict means that a newer version is on its way.
                    Err(error) if error.code == 409 || last_error.as_ref() == Some(&error) => {}
                    Err(error) => {
                        warn!(policy = self.policy.name(), %error, "cannot update the policy");
                        last_error = Some(error);
                    }
                }
                warm.fetch_or(!self.active.is_loading(), Ordering::Relaxed);
                let edited = async { while changes.changed().await.is_ok() && self.policy.is_current() {} };
                let (trial, probe) = (self.upgrade.trial(), self.engine.probe());
                tokio::select! {
                    Some(()) = OptionFuture::from(trial.map(|trial| trial.news())) => {}
                    Some(()) = OptionFuture::from(probe.as_ref().map(|probe| probe.health_changed())) => {}
                    () = edited => {}
                    _ = terms.changed() => {}
                    () = self.context.progress.notified() => {}
                    () = tokio::time::sleep(TICK) => {}
                }
            }
        };
        stop.run_until_cancelled(turns).await;
        self.upkeep = Upkeep::default();
        self.engine.stop().await;
        self.active.listener.close().await;
    }

    async fn turn(&mut self) -> Result<(), ApiError> {
        let term = self.context.host.term.borrow().clone().filter(Term::is_live);
        let is_leader = term.is_some();
        if self.context.fence.term() != term {
            self.step_down().await;
            self.context.fence.set(term);
            // The object may have been read before this term's catching up.
            if !self.policy.refresh() {
                return Ok(());
            }
        }
        if shard_of(&self.policy.object) != self.context.host.config.shard {
            self.step_down().await;
            return if is_leader { handover::let_go(&mut self.policy).await } else { Ok(()) };
        }
        self.restore(is_leader).await;
        if !is_leader || !self.handover.take_over(&mut self.policy, &mut self.engine).await? {
            return Ok(());
        }
        if self.policy.object.is_deleting() {
            self.upgrade.cancel();
            if self.deletion.try_finish(&mut self.policy, &mut self.engine).await? {
                return Ok(());
            }
        } else {
            self.policy.add_finalizer().await?;
            // A pause must not wait for whatever else the same edit asks for.
            self.engine.stop_unless_in(self.policy.state()).await;
            let promoted = self
                .upgrade
                .advance(&self.context, &mut self.policy, &mut self.engine, &mut self.active)
                .await?;
            if let Some(promoted) = promoted.filter(|_| self.active.recorded(&self.policy.status).is_none()) {
                self.install(promoted);
            }
        }
        let is_loaded = self.active.recorded(&self.policy.status).is_some();
        self.upkeep.poll(&self.context, &self.policy.status, is_loaded, self.upgrade.phase());
        self.run_engine().await?;
        self.tend_webhooks().await?;
        self.report().await
    }

    /// Has every replica convert what the spec's revision needs, and keeps the API server trusting them.
    async fn tend_webhooks(&mut self) -> Result<(), ApiError> {
        let converter = self.active.converters.to_record(&self.policy.status, self.upgrade.compiled());
        self.policy.edit_status(|status| status.converter = converter).await?;
        let status = &self.policy.status;
        let settled = self
            .active
            .recorded(status)
            .filter(|_| self.upgrade.phase() == UpgradePhase::Idle && status.candidate.is_none());
        let settled = settled.map(|active| &active.revision.spec().grant);
        self.webhooks.tend(&self.policy, &self.active.converters.all(), settled).await;
        Ok(())
    }

    /// Stops making passes, and forgets what it did as the leader.
    async fn step_down(&mut self) {
        self.engine.reset().await;
        (self.handover, self.upgrade, self.deletion, self.upkeep, self.webhooks) = Default::default();
    }

    /// Keeps the revision that status names loaded, authorised and serving. This is all that a standby does.
    async fn restore(&mut self, is_leader: bool) {
        if self.active.unload_if_access_changed().await {
            self.engine.stop().await;
        }
        if let Some(loaded) = self.active.poll(&self.policy.status, is_leader) {
            self.install(loaded);
        }
        let status = &self.policy.status;
        self.active.listen(status, is_leader).await;
        self.policy
            .metrics
            .set_loaded(self.active.recorded(status).is_some() && self.active.problem(status).is_none());
    }

    fn install(&mut self, loaded: LoadedRevision) {
        self.engine.swap_active(&loaded, self.policy.state());
        self.active.install(loaded);
    }

    /// Starts or stops the engine and its trial, as the spec's state and the rollout ask.
    async fn run_engine(&mut self) -> Result<(), ApiError> {
        let (state, trial) = (self.policy.state(), self.upgrade.trial().cloned());
        self.engine.stop_unless_in(state).await;
        self.engine.was_suspended |= state != State::Active;
        if self.upgrade.phase() == UpgradePhase::Loading
            && state::waits_for_spec(&self.policy, self.engine.was_suspended)
        {
            return Ok(());
        }
        if self.engine.is_running() {
            self.engine.swap_trial(trial);
        } else if let Some(active) =
            self.active.recorded(&self.policy.status).filter(|_| state != State::Paused)
        {
            let claimed = if state == State::Active {
                admission::claim(&mut self.policy, &active.claims).await
            } else {
                Ok(())
            };
            match claimed {
                Ok(()) => self.engine.start(active, state, trial).await,
                Err(AdmissionError::Refused(problem)) => self.active.obstacle = Some(problem),
                Err(AdmissionError::Status(error)) => return Err(error),
            }
        }
        Ok(())
    }

    async fn report(&mut self) -> Result<(), ApiError> {
        let status = &self.policy.status;
        let upgrade = self.upgrade.observations();
        let seen = Observations {
            // Without its webhooks, a revision may be unable to load.
            upgrade_problem: self.webhooks.problem().or(upgrade.upgrade_problem.clone()),
            deletion_problem: self.deletion.problem(),
            active_problem: self.active.problem(status),
            is_active_loaded: self.active.recorded(status).is_some(),
            is_running: self.engine.is_running(),
            revision_health: self.engine.revision_health(),
            host_image: self.context.host.config.image.clone(),
            ..upgrade
        };
        let reach = self.active.recorded(status).map(|active| &active.access.reach);
        let readiness = conditions::readiness(&self.policy, seen);
        self.policy.report(readiness, self.engine.failures(), self.engine.paused(), reach).await
    }
}
