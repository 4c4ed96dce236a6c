//! Making a preview from a finished pass.

use crate::{Call, Conclusion, Event, FailedStep, Outlook, Preview, Reference, changes};
use tenon_model::secrets::Secrets;
use tenon_model::{
    Decision, Grant, Key, PassResult,
    http::SendError,
    plan::{Plan, Target},
    write::{Outcome, Outcomes},
};

impl Preview {
    /// Describes a reconcile pass with these outcomes of its plan.
    ///
    /// Nothing here says who claims which field, so other writers' list items may show as removed.
    pub fn of(decision: &Decision, outcomes: &Outcomes) -> Self {
        let (pass, grant, no_plan) = (&decision.pass, decision.pass.grant(), Plan::default());
        let plan = decision.plan.as_ref().unwrap_or(&no_plan);
        let secrets = pass.known_secrets(plan);
        let (controller, key) =
            pass.input().subject.as_ref().map_or((0, Key::from("")), |it| (it.controller, it.key.clone()));
        let unanswered = pass.calls().iter().filter_map(|(request, reply)| {
            let error = reply.as_ref().err()?;
            Some(Call::of(request, (*error != SendError::Withheld).then_some(error), &secrets))
        });
        let (withheld_calls, failed_calls) = unanswered.partition(|call| call.error.is_none());
        let events = outcomes.events(plan).map(|event| Event {
            r#type: if event.warning { "Warning" } else { "Normal" }.into(),
            reason: secrets.name(&event.reason),
            message: secrets.text(&event.message),
        });
        let mut preview = Self {
            controller: grant.manifest.controllers[controller].name.clone(),
            object: Reference::to(grant, &Target { source: grant.manifest.primary_source(controller), key }),
            result: Conclusion::Unchanged,
            changes: changes(grant, plan, outcomes, &secrets),
            failed_steps: failed_steps(grant, plan, outcomes, &secrets),
            events: events.collect(),
            withheld_calls,
            failed_calls,
            wake_after_seconds: plan
                .wake_at
                .map(|time| (time.saturating_sub(pass.input().now) / 1_000_000) as f64 / 1e3),
            retry: plan.retry.clone(),
            error: decision.plan.as_ref().err().cloned(),
            outlook: Outlook::default(),
        };
        preview.result = match decision.result(outcomes) {
            _ if decision.is_cut_short() => Conclusion::Inconclusive,
            PassResult::Failed(_) => Conclusion::Failed,
            // A plan that is too large for one pass ends as a conflict does, but is not in doubt.
            _ if outcomes.steps.iter().any(|it| matches!(it, Outcome::Conflict)) => Conclusion::Inconclusive,
            _ if !preview.failed_calls.is_empty() => Conclusion::Inconclusive,
            _ if preview.changes.is_empty() => Conclusion::Unchanged,
            _ => Conclusion::Changed,
        };
        preview
    }
}

fn failed_steps(grant: &Grant, plan: &Plan, outcomes: &Outcomes, secrets: &Secrets<'_>) -> Vec<FailedStep> {
    let failed = plan.steps.iter().zip(&outcomes.steps).filter_map(|(step, outcome)| {
        let (reason, message) = match outcome {
            Outcome::Unchanged | Outcome::Changed(_) | Outcome::Replaced(_) | Outcome::Kept(_) => {
                return None;
            }
            Outcome::Held => ("Held", "its owner is being deleted".into()),
            Outcome::Deferred => ("Deferred", "the plan is large, so a later pass writes it".into()),
            Outcome::Skipped => ("Skipped", "a step before it did not succeed".into()),
            Outcome::Conflict => ("Conflict", "it changed after the pass read it".into()),
            Outcome::Failed(error) => (&*error.reason.to_string(), secrets.text(&error.message)),
        };
        let object = Reference::to(grant, &step.target);
        Some(FailedStep { verb: step.verb().into(), object, reason: reason.into(), message })
    });
    failed.collect()
}
