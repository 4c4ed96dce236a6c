//! Taking the spec's revision from loading, through its trial, to promotion or rejection.
//!
//! Each stage of a trial is in status before it begins, so any leader can resume it.

use std::sync::Arc;

use jiff::Timestamp;
use tenon_api::{self as api, Phase, State};
use tenon_engine::{Converter, Trial};
use tenon_model::write::ApiError;

use super::{
    active::ActiveRevision,
    candidate::{LoadedCandidate, enter},
    client::PolicyClient,
    engine::Engine,
};
use crate::{
    load::{LoadContext, LoadedRevision, Loader, UpgradePhase},
    rules::{
        admission::{is_candidate_withdrawn, to_load},
        conditions::Observations,
        modules::resolved_refs,
        rollout::{self, RolloutDecision, Start},
    },
};

#[derive(Default)]
pub(super) struct Upgrade {
    /// The generation whose revision has been promoted or rejected in this term.
    settled: Option<i64>,
    loader: Loader,
    candidate: Option<LoadedCandidate>,
    /// The latest trial and its revision. A canary acts on while an edit has its candidate loaded again.
    last_trial: Option<(api::Revision, Arc<Trial>)>,
}

impl Upgrade {
    pub(super) fn phase(&self) -> UpgradePhase {
        if self.loader.is_loading() || self.candidate.as_ref().is_some_and(LoadedCandidate::is_rehearsing) {
            UpgradePhase::Loading
        } else if self.loader.is_idle() && self.candidate.is_none() {
            UpgradePhase::Idle
        } else {
            UpgradePhase::Pending
        }
    }

    /// The spec's module, once it can answer conversions, and its record.
    pub(super) fn compiled(&self) -> Option<(Converter, api::Revision)> {
        let candidate =
            self.candidate.as_ref().map(|it| (it.loaded.converter.clone(), it.loaded.record.clone()));
        candidate.or_else(|| self.loader.compiled())
    }

    /// The stage that the engine is to run.
    pub(super) fn trial(&self) -> Option<&Arc<Trial>> {
        self.candidate.as_ref()?.trial.as_ref()
    }

    /// Its part of what the conditions are made from.
    pub(super) fn observations(&self) -> Observations {
        let candidate = self.candidate.as_ref();
        Observations {
            upgrade_problem: self.loader.problem().or_else(|| Some(candidate?.refusal.clone()?.0)),
            candidate_obstacle: candidate.and_then(|it| it.loaded.revision.obstacle()),
            is_replacing: self.phase() == UpgradePhase::Loading,
            hold: candidate.and_then(|it| it.hold),
            ..Observations::default()
        }
    }

    pub(super) fn cancel(&mut self) {
        (self.loader, self.candidate) = Default::default();
    }

    /// Does what is due. Returns the spec's revision in the turn in which status comes to name it as active.
    pub(super) async fn advance(
        &mut self,
        context: &LoadContext,
        policy: &mut PolicyClient,
        engine: &mut Engine,
        active: &mut ActiveRevision,
    ) -> Result<Option<LoadedRevision>, ApiError> {
        self.record_rejection(policy).await?;
        self.load(context, policy).await?;
        let refs = resolved_refs(policy, self.candidate.as_ref().map(|it| &it.loaded.record));
        policy.edit_status(|status| status.resolved_refs = refs).await?;
        let (Some(candidate), Ok(spec)) = (&mut self.candidate, &policy.spec) else { return Ok(None) };
        let (rollout, record) = (spec.rollout.clone(), &candidate.loaded.record);
        let is_suspended = engine.was_suspended || policy.state() != State::Active;
        let mut start = rollout::start(&rollout, &policy.status, record, is_suspended, Timestamp::now());
        if let Start::Begin(stage) = &mut start {
            // Otherwise a trial that has not begun would look like one that has met every object.
            stage.counts.pending = candidate.loaded.revision.subjects().len().try_into().unwrap_or(i64::MAX);
        }
        let decision = match start {
            Start::Promote => RolloutDecision::Promote,
            Start::Rejected(stage) => {
                policy.edit_status(|status| status.candidate = Some(stage)).await?;
                RolloutDecision::Reject
            }
            ref start @ (Start::Begin(ref stage) | Start::Resume(ref stage)) => {
                if matches!(start, Start::Begin(_)) {
                    enter(policy, stage).await?;
                }
                if active.is_lost() && rollout::may_rehearse_alone(&rollout, stage) || stage.rehearsal {
                    candidate.rehearse(context, policy, engine, active, &rollout, stage).await?
                } else {
                    let trial = candidate.trial_at(stage, &rollout, policy);
                    self.last_trial = Some((stage.record.clone(), trial.clone()));
                    candidate.step(policy, engine, active, &rollout, stage, &trial).await?
                }
            }
        };
        let is_promoted =
            decision == RolloutDecision::Promote && candidate.try_admit(policy, engine, active).await?;
        candidate.refusal.take_if(|_| decision != RolloutDecision::Promote);
        if !is_promoted && decision != RolloutDecision::Reject {
            return Ok(None);
        }
        self.settled = Some(policy.generation());
        Ok(self.candidate.take().map(|candidate| candidate.loaded).filter(|_| is_promoted))
    }

    /// Puts a rejection in status even if its candidate has been unloaded, by an edit or a loss of rights.
    /// Otherwise the canary would resume.
    async fn record_rejection(&mut self, policy: &mut PolicyClient) -> Result<(), ApiError> {
        let stage = policy.status.candidate.as_ref().filter(|stage| stage.phase != Phase::Rejected);
        self.last_trial.take_if(|(record, _)| stage.is_none_or(|stage| stage.record != *record));
        match stage.zip(self.last_trial.as_ref()) {
            Some((stage, (_, trial))) if trial.is_rejected() => {
                let stage = rollout::rejected(stage.clone(), &trial.tally());
                enter(policy, &stage).await
            }
            _ => Ok(()),
        }
    }

    /// Keeps the spec's revision loaded and authorised, unless it is settled.
    async fn load(&mut self, context: &LoadContext, policy: &mut PolicyClient) -> Result<(), ApiError> {
        let generation = policy.generation();
        self.candidate.take_if(|candidate| candidate.loaded.record.generation != generation);
        if let Some(candidate) = &mut self.candidate
            && !candidate.loaded.is_still_allowed(&context.host).await
        {
            self.candidate = None;
        }
        let Some(request) = to_load(policy).filter(|_| self.settled != Some(generation)) else {
            self.cancel();
            return Ok(());
        };
        if self.candidate.is_none() {
            let loaded = self.loader.poll(context, Some(request));
            self.candidate = loaded.map(LoadedCandidate::new);
        }
        if self.loader.problem().is_some() && is_candidate_withdrawn(policy) {
            policy.edit_status(|status| status.candidate = None).await?;
        }
        Ok(())
    }
}
