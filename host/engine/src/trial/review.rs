//! Looking at what came of the lead's writes.

use tenon_model::{
    Decision, Object,
    plan::{Change, Known, Step},
    write::{ApiError, Outcome, Outcomes, Reason},
};
use tokio::time::Instant;

use super::{
    Comparison, TrialPass,
    effects::{Place, steps, unknown_field},
    stage::{Finding, ObjectResult},
    suspicion::{Conclusion, Suspicion},
};

impl TrialPass<'_> {
    /// `looping` is why the lead is being slowed down, if it is.
    pub(crate) fn review(
        &self,
        comparison: &mut Comparison,
        lead: &Decision,
        outcomes: &Outcomes,
        looping: Option<&str>,
    ) {
        let primary = lead.pass.input().subject.as_ref().and_then(|subject| subject.object.as_deref());
        let generation = primary.map_or(0, Object::generation);
        if !comparison.is_judged {
            return;
        }
        let is_over = match self.candidate_leads {
            true => self.review_canary(comparison, lead, outcomes, looping, generation),
            false => self.review_active(lead, outcomes, looping.is_some(), generation),
        };
        if is_over {
            self.conclude(comparison);
        }
    }

    /// Counts the object, unless it needs another pass.
    pub(super) fn conclude(&self, comparison: &Comparison) {
        self.finish(comparison.result);
        if let Some(why) = &comparison.waits_for {
            let mut stage = self.trial.stage.lock();
            stage.stuck.insert(self.job.clone(), why.clone());
            stage.expect(self.job);
        }
    }

    /// Weighs any suspicion against the candidate. Returns whether the object's turn is over.
    fn review_active(&self, lead: &Decision, outcomes: &Outcomes, is_looping: bool, generation: i64) -> bool {
        let mut stage = self.trial.stage.lock();
        let looping =
            |holds: bool| self.trial.rollout.findings.lock().looping.extend(holds.then(|| self.job.clone()));
        let Some(Some(suspicion)) = stage.taken_back.get_mut(self.job) else {
            looping(is_looping);
            return true;
        };
        let has_written = lead.plan.as_ref().is_ok_and(|plan| outcomes.changes(plan).next().is_some());
        match suspicion.weigh(&lead.result(outcomes), has_written, generation) {
            Conclusion::Open => return false,
            Conclusion::Shared => {
                looping(matches!(suspicion, Suspicion::Loop { .. }));
                stage.taken_back.insert(self.job.clone(), None);
            }
            Conclusion::TryAgain => {
                stage.taken_back.remove(self.job);
                return false;
            }
            Conclusion::Reject(why) => self.trial.reject(why),
        }
        true
    }

    /// Returns whether the object's turn is over.
    fn review_canary(
        &self,
        comparison: &mut Comparison,
        lead: &Decision,
        outcomes: &Outcomes,
        looping: Option<&str>,
        generation: i64,
    ) -> bool {
        let own: Vec<_> = steps(lead)
            .zip(&outcomes.steps)
            .filter(|((place, _), _)| comparison.disagreements.contains(place))
            .collect();
        let (mut rejection, mut suspicion) =
            (unknown_field(comparison.follower.as_ref(), lead, outcomes), None);
        for ((place, step), outcome) in &own {
            self.watch_health(place, step, outcome, lead);
            let is_undone = matches!(outcome, Outcome::Failed(error) if !error.is_uncertain())
                || matches!(outcome, Outcome::Conflict | Outcome::Skipped);
            if is_undone
                && matches!(step.change, Change::Delete(_) | Change::Evict)
                && comparison.deletions.contains(place)
            {
                self.trial.rollout.findings.lock().deletions.refund(&place.id());
            }
            let Outcome::Failed(error) = outcome else { continue };
            if error.is_namespace_terminating() {
                continue;
            }
            let refusal = is_refusal(error).then(|| format!("its write to {place} was refused: {error}"));
            if comparison.active_writes.as_ref().is_none_or(|writes| writes.contains(place)) {
                suspicion = Some(Suspicion::Write { generation, rejection: refusal });
            } else if refusal.is_some() {
                rejection = refusal;
            } else {
                comparison.waits_for = Some(self.outage(error));
            }
        }
        let has_changes = own.iter().any(|(_, outcome)| {
            matches!(
                outcome,
                Outcome::Changed(_) | Outcome::Replaced(_) | Outcome::Conflict | Outcome::Deferred
            )
        });
        let is_loop_shared = self.trial.rollout.findings.lock().looping.contains(self.job);
        if has_changes && !is_loop_shared {
            self.trial.stage.lock().has_changes = true;
            match looping.map(|cause| format!("it does not settle on {}: {cause}", self.job.key)) {
                Some(why) if comparison.active_writes.as_ref().is_some_and(|it| it.is_empty()) => {
                    rejection = Some(why)
                }
                Some(rejection) => {
                    suspicion = Some(Suspicion::Loop { passes: 0, last_write: Instant::now(), rejection })
                }
                None => {}
            }
        }
        let has_errors = outcomes.steps.iter().any(|outcome| matches!(outcome, Outcome::Failed(_)));
        if let Some(result) = comparison.result.as_mut().filter(|_| has_errors || rejection.is_some()) {
            let finding = if rejection.is_some() { Finding::Failed } else { Finding::Inconclusive };
            *result = ObjectResult { finding, is_sample: false, ..*result };
        }
        match (rejection, suspicion) {
            (Some(why), _) => self.trial.reject(why),
            (None, None) => {}
            (None, suspicion) => {
                self.trial.stage.lock().take_back(self.job, suspicion);
                return false;
            }
        }
        true
    }

    fn watch_health(&self, place: &Place, step: &Step, outcome: &Outcome, lead: &Decision) {
        let health = &mut self.trial.rollout.findings.lock().health;
        let child = match (outcome, &step.known) {
            (Outcome::Changed(written), _) => {
                health.excuse_if_unhealthy(place, [written.before.as_deref(), written.after.as_deref()]);
                written.after.as_deref()
            }
            (Outcome::Unchanged, Known::Present(live)) => Some(&**live),
            _ => None,
        };
        let primary = lead.pass.input().subject.as_ref().and_then(|subject| subject.object.as_deref());
        if let Some(child) =
            child.filter(|it| !it.is_deleting() && primary.is_none_or(|primary| primary.uid() != it.uid()))
        {
            health.await_if_unhealthy(place, &step.target, child);
        }
    }
}

/// Whether the API server objected to the request itself, and not to its timing or the caller's token.
pub(super) fn is_refusal(error: &ApiError) -> bool {
    matches!(error.code, 400 | 402..=407 | 411..=423)
        || matches!(error.reason, Reason::NotOurs | Reason::AlreadyExists)
}
