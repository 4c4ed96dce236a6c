//! Trying a candidate while no revision runs: one pass over each object, and nothing is written.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use futures::{StreamExt, stream};
use tenon_model::{
    Decision,
    write::{Outcome, Outcomes},
};

use super::{
    FOLLOWERS, Tally, Trial,
    differences::name_call,
    effects::{Effects, steps, unknown_field},
    loss,
    review::is_refusal,
    stage::{Finding, ObjectResult},
};
use crate::{Revision, queue::Job};

impl Trial {
    /// Compares the candidate with an `active` revision that is suspended. Without one, looks only for what the
    /// candidate would destroy, and rejects it if it fails on every object.
    pub async fn rehearse(self: Arc<Self>, active: Option<Arc<Revision>>) -> Tally {
        let subjects = active.iter().chain([&self.candidate]).flat_map(|revision| revision.subjects());
        let jobs: BTreeSet<_> =
            subjects.map(|(controller, key)| Job { controller: controller.into(), key }).collect();
        jobs.iter().for_each(|job| self.expect(job));
        let (trial, active, deletions) = (&self, &active, &AtomicUsize::new(0));
        let passes = stream::iter(jobs).map(|job| async move {
            match active {
                Some(active) => trial.rehearse_beside(active, &job).await,
                None => trial.rehearse_alone(&job, deletions).await,
            }
        });
        let failures: Vec<_> =
            passes.buffer_unordered(FOLLOWERS).filter_map(std::future::ready).collect().await;
        if let Some(first) =
            failures.iter().min().filter(|_| failures.len() == self.stage.lock().results.len())
        {
            self.reject(format!("it fails on every object, such as {first}"));
        }
        let (tally, has_gaps) = (self.tally(), self.stage.lock().has_gaps);
        Tally { pending: tally.pending.max(has_gaps.into()), ..tally }
    }

    pub(crate) async fn rehearse_beside(&self, active: &Arc<Revision>, job: &Job) -> Option<String> {
        let pass = self.pass(active, job)?;
        match active.dry_run(&job.controller, &job.key).await.ok()? {
            Some(decision) => pass.conclude(&pass.compare(&decision).await.filter(|it| it.is_judged)?),
            None => pass.without_lead().await,
        }
        None
    }

    /// Why a canary would be rejected for these outcomes of its plan, unless the active revision is refused the same.
    pub(crate) async fn objection(
        active: &Arc<Revision>,
        job: &Job,
        candidate: &Decision,
        outcomes: &Outcomes,
    ) -> Option<String> {
        let refusal = steps(candidate).zip(&outcomes.steps).find_map(|((place, _), outcome)| match outcome {
            Outcome::Failed(error) if is_refusal(error) && !error.is_namespace_terminating() => {
                Some(format!("its write to {place} would be refused: {error}"))
            }
            _ => None,
        });
        if refusal.is_some() || unknown_field(None, candidate, outcomes).is_none() {
            return refusal;
        }
        unknown_field(active.dry_run(&job.controller, &job.key).await.ok()?.as_ref(), candidate, outcomes)
    }

    /// Returns the candidate's error, if it has one that no outage explains.
    async fn rehearse_alone(&self, job: &Job, deletions: &AtomicUsize) -> Option<String> {
        let decision = self.candidate.dry_run(&job.controller, &job.key).await.ok()?;
        let ([nothing, candidate], rules) =
            (Effects::of_both([None, decision.as_ref()]), &self.rollout.rules);
        // Any revision would clean up after an object that is being deleted.
        if candidate.primary().is_some_and(|object| !object.is_deleting()) {
            let deleted = loss::deletions(&nothing, &candidate, rules.replaced_at);
            let count = deletions.fetch_add(deleted.len(), Ordering::Relaxed) + deleted.len();
            let deleted = deleted.first().filter(|_| count > rules.allowed_deletions);
            let call = candidate.calls.iter().find(|call| call.method == "DELETE" && !rules.allows_new_calls);
            let harm = deleted.map(|place| format!("it would delete {place}"));
            let harm = harm.or_else(|| loss::secret_value(None, &candidate));
            let harm =
                harm.or(call.map(|call| format!("it would call {}", name_call(call, &nothing, &candidate))));
            harm.into_iter().for_each(|harm| self.ask_approval(harm));
        }
        let result = ObjectResult { finding: Finding::Inconclusive, is_led: false, is_sample: false };
        self.stage.lock().finish(job, 0, decision.as_ref().map(|_| result));
        let error =
            candidate.error.as_ref().filter(|_| !candidate.is_cut_short && !candidate.met_outage())?;
        Some(format!("{}: {error}", job.key))
    }
}
