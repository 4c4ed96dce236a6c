//! One pass from start to end: read, decide, check, write, report.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tenon_model::{
    Decision, FailureCause, Object, ObjectState, PassError, PassResult, pass::Subject, plan::Event,
    printable, write::Outcomes,
};
use tracing::{debug, info, warn};

use crate::{
    Cache, Follower, Report, Revision, Wakeup,
    cache::Subscription,
    decision::{SHOWN_BYTES, forward_logs, fresh_input},
    delete_limit::DeleteRateLimit,
    events::{self, EventLog},
    loops::LoopDetector,
    metrics::{Gauges, Metrics},
    queue::{Job, Next},
    reader::Reader,
    rest::{Alarm, Rest},
    revision_health::LastPass,
    trial::TrialPass,
    wakeup::Wake,
    writer::{ObjectRef, SpentPatches, Writer},
};

/// What the engine keeps for one object between passes.
#[derive(Default)]
pub(crate) struct Tracked {
    state: ObjectState<Subscription>,
    /// The objects that the last pass may or may not have changed.
    unconfirmed: Vec<ObjectRef>,
    spent_patches: SpentPatches,
    loop_detector: LoopDetector,
    events: EventLog,
    gauges: Gauges,
    rest: Option<Rest>,
}

pub(crate) struct Run<'a> {
    pub(crate) cache: &'a Cache,
    pub(crate) delete_limit: &'a DeleteRateLimit,
    pub(crate) metrics: &'a Metrics,
    /// The revision that acts.
    pub(crate) revision: &'a Arc<Revision>,
    /// The comparison with the other one, during a trial.
    pub(crate) trial: Option<&'a TrialPass<'a>>,
    pub(crate) woken_by: &'a [Wakeup],
    pub(crate) job: &'a Job,
    pub(crate) waker: Arc<dyn Wake>,
}

/// What follows a pass over an object that is still the policy's concern.
#[derive(Default)]
pub(crate) struct Requeue {
    pub(crate) next: Next,
    pub(crate) error: Option<PassError>,
    /// The object's UID, if it got no pass because it is paused.
    pub(crate) paused: Option<String>,
    /// `None` if the object is paused.
    pub(crate) last_pass: Option<LastPass>,
}

/// A decision, and what came of it.
struct Completed {
    decision: Decision,
    decided: Instant,
    /// What the other revision decided, during a trial.
    follower: Option<Decision>,
    outcomes: Outcomes,
    /// How long the object must wait because it loops, and the evidence for that.
    slowed: Option<(Duration, String)>,
}

impl Run<'_> {
    /// Runs the pass. `None` means that the object is no longer the policy's concern.
    pub(crate) async fn run(&self, tracked: &mut Tracked) -> Option<Requeue> {
        let (spec, Job { controller, key }) = (&self.revision.spec, self.job);
        let (policy, controller) = (&*spec.grant.policy, &**controller);
        let (rest, confirmed) = (tracked.rest.take(), self.confirm_writes(tracked).await);
        // The dispatcher waits until the cache is trusted again.
        let Some(epoch) = self.revision.epoch() else {
            let (next, last_pass) = (Next::after(Duration::ZERO), Some(LastPass::Untried));
            return Some(Requeue { next, last_pass, ..Requeue::default() });
        };
        let is_for_lead = |it: &Subject| {
            self.trial.is_none_or(|trial| trial.is_for_lead(it, tracked.state.has_seen_object()))
        };
        let Some(subject) = self.revision.subject(self.job).filter(is_for_lead) else {
            tracked.gauges = Gauges::default();
            self.trial?.without_lead().await;
            return Some(Requeue { next: Next::after(self.trial?.retry_in()?), ..Requeue::default() });
        };
        let (source, object) =
            (spec.grant.manifest.primary_source(subject.controller), subject.object.clone());
        if tracked.state.reset_if_replaced(object.as_deref()) {
            (tracked.spent_patches, tracked.loop_detector, tracked.events, tracked.gauges) =
                Default::default();
        }
        if object.is_none() {
            tracked.gauges = Gauges::default();
        }
        for why in self.woken_by {
            match why {
                Wakeup::Start | Wakeup::Asked => tracked.state.make_new(),
                // A trial sets timers of its own, to compare the revisions again.
                Wakeup::Timer if self.trial.is_some() => tracked.state.make_due(),
                Wakeup::Timer | Wakeup::Changed(..) | Wakeup::Watch(_) => {}
            }
        }
        if let Some(object) = object.as_deref().filter(|object| object.is_paused()) {
            tracked.state.make_new();
            debug!(policy, controller, object = %key, "paused");
            self.trial.inspect(|trial| trial.forget());
            return Some(Requeue { paused: Some(object.uid().into()), ..Requeue::default() });
        }

        if let Some(mut rest) = rest
            && self.trial.is_none()
            && rest.holds(self.revision, &subject, self.woken_by)
        {
            tracked.rest = Some(rest);
            let next = Next { after: tracked.state.wake_in(events::now()), ..Next::default() };
            return Some(Requeue { next, last_pass: Some(LastPass::Worked), ..Requeue::default() });
        }

        debug!(policy, controller, object = %key, "pass");
        let started = Instant::now();
        let (result, completed) = match async {
            confirmed?;
            self.reconcile(subject, epoch, tracked).await
        }
        .await
        {
            Ok(Some(completed)) => (completed.decision.result(&completed.outcomes), Some(completed)),
            Ok(None) => (PassResult::Conflict, None),
            Err(error) => (PassResult::Failed(error), None),
        };
        let error = result.error().map(|error| error.cause.with(printable(&error.message, SHOWN_BYTES)));
        if let Some(error) = &error {
            warn!(policy, controller, object = %key, cause = error.message, "pass failed");
        }
        let hold = completed.as_ref().and_then(|it| Some(it.slowed.as_ref()?.0));
        let is_wanted =
            tracked.state.is_awaited() || self.trial.is_some_and(|trial| trial.retry_in().is_some());
        let next = (object.is_some() || result != PassResult::Done || is_wanted)
            .then(|| self.next(tracked, &result, hold));
        let none = Outcomes::default();
        let report = Report {
            grant: &spec.grant,
            digest: spec.module.digest(),
            woken_by: self.woken_by,
            decision: completed.as_ref().map(|it| &it.decision),
            outcomes: completed.as_ref().map_or(&none, |it| &it.outcomes),
            follower: self.trial.and_then(|it| {
                let (digest, is_candidate) = (it.follower.spec.module.digest(), !it.candidate_leads);
                Some(Follower { digest, is_candidate, decision: completed.as_ref()?.follower.as_ref()? })
            }),
            next_in: next.and_then(|next| next.after),
            controller,
            key,
            started,
            decided: completed.as_ref().map_or(started, |it| it.decided),
            ended: Instant::now(),
            dry_run: spec.dry_run,
            result: &result,
        };
        spec.observers.iter().for_each(|observer| observer.passed(&report));
        let events = completed.map(|it| self.events(&it, error.as_ref())).unwrap_or_default();
        if let (Some(object), false) = (&object, spec.dry_run || events.is_empty()) {
            let about: (_, &Object) = (&spec.grant.kind(&source).of(), object);
            tracked.events.send(&*spec.cluster, policy, about, events).await;
        }
        debug!(policy, controller, object = %key, "pass ended");
        let last_pass = match &result {
            PassResult::Conflict => LastPass::Untried,
            PassResult::Failed(error) if error.cause != FailureCause::Held => LastPass::Failed,
            PassResult::Failed(_) | PassResult::Done => LastPass::Worked,
        };
        Some(Requeue { next: next?, error, paused: None, last_pass: Some(last_pass) })
    }

    /// The plan's Events and the host's. A failure that the policy asked for, or reports itself, gets none.
    fn events(
        &self,
        Completed { decision, outcomes, slowed, .. }: &Completed,
        error: Option<&PassError>,
    ) -> Vec<Event> {
        let plan = decision.plan.as_ref().ok();
        let slowed = slowed.as_ref().map(|(_, cause)| self.warning("SlowedDown", "is slowed down", cause));
        let error = error.filter(|_| plan.is_none_or(|plan| outcomes.has_unreported_failure(plan)));
        let failed = error.map(|error| self.warning("ReconcileFailed", "failed", &error.message));
        plan.into_iter().flat_map(|plan| outcomes.events(plan)).cloned().chain(slowed).chain(failed).collect()
    }

    fn next(&self, tracked: &mut Tracked, result: &PassResult, hold: Option<Duration>) -> Next {
        let (now, cause) = (events::now(), result.error().map(|error| error.cause));
        let (wake_in, mut retry) = (tracked.state.wake_in(now), tracked.state.requeue_after(result, now));
        if cause == Some(FailureCause::Held) {
            retry = wake_in.into_iter().chain([self.delete_limit.next_in()]).min();
        }
        retry = retry.into_iter().chain(self.trial.and_then(TrialPass::retry_in)).min();
        match hold {
            // A wake-up that the policy timed is kept; one that it wants at once is part of the loop.
            Some(hold) => Next {
                after: Some(wake_in.filter(|wake| !wake.is_zero()).map_or(hold, |wake| wake.min(hold))),
                held: true,
                is_retry: false,
            },
            // A wake-up that the policy timed is no retry, even after a failure.
            None => Next { after: retry, held: false, is_retry: cause.is_some() && retry != wake_in },
        }
    }

    /// Gets each object whose last write had no clear answer, so that the pass does not read it as it was.
    async fn confirm_writes(&self, tracked: &mut Tracked) -> Result<(), PassError> {
        while let Some(object) = tracked.unconfirmed.last() {
            match object.refresh(self.cache).await {
                Err(error) if error.is_uncertain() && object.could_mislead(self.cache) => {
                    return Err(
                        FailureCause::Host.with(format_args!("cannot confirm an earlier write: {error}"))
                    );
                }
                _ => drop(tracked.unconfirmed.pop()),
            }
        }
        Ok(())
    }

    /// `None` if a candidate was about to act and may not, or not yet.
    async fn reconcile(
        &self,
        subject: Subject,
        epoch: u64,
        tracked: &mut Tracked,
    ) -> Result<Option<Completed>, PassError> {
        let (spec, Job { controller, key }) = (&self.revision.spec, self.job);
        let alarm = Alarm::new(self.waker.clone());
        let reader = Arc::new(Reader::with_alarm(self.revision, key.namespace.clone(), &alarm));
        let input = tracked.state.input(subject, fresh_input()?);
        let view = self.trial.map_or_else(|| reader.clone() as _, |trial| trial.view(reader.clone(), &input));
        let decision = self.revision.decide(input, view).await;
        forward_logs(&decision.pass, key);
        let mut comparison = match self.trial {
            Some(trial) => match trial.compare(&decision).await {
                None => return Ok(None),
                comparison => comparison,
            },
            None => None,
        };
        let (decided, mut slowed) = (Instant::now(), None);
        let outcomes = self.write(&decision, epoch, tracked).await;
        tracked.state.record(&decision, &outcomes, std::mem::take(&mut reader.subscriptions.lock()));
        if !spec.dry_run {
            self.metrics.record(&decision, &outcomes, &mut tracked.gauges);
        }
        if let (Ok(plan), false) = (&decision.plan, spec.dry_run) {
            let observed = tracked.loop_detector.observe(
                &spec.grant,
                &self.cache.authorship,
                &decision.pass,
                plan,
                &outcomes,
            );
            slowed = observed.map(|(hold, cause)| {
                (hold, printable(&decision.pass.known_secrets(plan).name(&cause), SHOWN_BYTES))
            });
        }
        let looping = slowed.as_ref().map(|(_, cause)| cause.as_str());
        if let Some((trial, comparison)) = self.trial.zip(comparison.as_mut()) {
            trial.review(comparison, &decision, &outcomes, looping);
        }
        if let Some(cause) = looping {
            warn!(policy = spec.grant.policy, controller = &**controller, object = %key, cause, "slowed down");
        }
        let is_alone = self.trial.is_none() && !spec.dry_run;
        if is_alone && slowed.is_none() && decision.result(&outcomes) == PassResult::Done {
            tracked.rest = Rest::after(&decision, &outcomes, alarm);
        }
        Ok(Some(Completed {
            decision,
            decided,
            outcomes,
            slowed,
            follower: comparison.and_then(|it| it.follower),
        }))
    }

    async fn write(&self, decision: &Decision, epoch: u64, tracked: &mut Tracked) -> Outcomes {
        let (spec, Job { controller, key }) = (&self.revision.spec, self.job);
        let (policy, controller) = (&*spec.grant.policy, &**controller);
        let Ok(plan) = &decision.plan else { return Outcomes::default() };
        let outcomes = if spec.dry_run {
            decision.predict()
        } else {
            let manager = spec.grant.field_manager(controller);
            let mut writer = Writer::new(self.revision, self.cache, self.delete_limit, manager, epoch);
            writer.spent_patches.0 = std::mem::take(&mut tracked.spent_patches);
            let outcomes = decision.execute(&writer).await;
            tracked.unconfirmed = writer.unconfirmed.into_inner();
            tracked.spent_patches = writer.spent_patches.1.into_inner();
            outcomes
        };
        for (step, written) in outcomes.changes(plan) {
            let (source, target) = (&step.target.source, &step.target.key);
            let (verb, kind, cluster) =
                (written.request.verb(), &spec.grant.kind(source).kind, source.cluster.as_deref());
            let message = if spec.dry_run { "would write" } else { "wrote" };
            info!(policy, controller, object = %key, verb, kind, to = %target, cluster, "{message}");
        }
        outcomes
    }

    fn warning(&self, reason: &str, what: &str, cause: &str) -> Event {
        let message =
            format!("policy {} {what} on {}: {cause}", self.revision.spec.grant.policy, self.job.key);
        Event { reason: reason.into(), message, warning: true, ..Event::default() }
    }
}
