//! One pass from start to end: read, decide, check, write, report.

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use tenon_model::{
    Object, Retries, Verdict,
    pass::{Input, Pass, Telemetry},
    plan::{Event, Plan},
    printable,
    write::{Failure, Outcomes, execute},
};
use tracing::{debug, info, warn};

use crate::{
    Cache, Decision, Report, Revision, Wakeup,
    access::{Doubt, Reader, SpentPatches, Writer},
    allowance::{Allowance, HELD_BACK},
    cache::{Subscription, Wake},
    damper::Damper,
    decision::{SHOWN_BYTES, forward_logs, input},
    events::{self, EventLog},
    queue::{Job, Next},
    trial::Casting,
};

/// What the host keeps about one object between passes. Losing it costs nothing but a pass.
#[derive(Default)]
pub(crate) struct Memory {
    uid: Box<str>,
    /// What the last pass with a plan read.
    subscriptions: Vec<Subscription>,
    /// What the last pass read, if it failed before it had a plan.
    attempted: Vec<Subscription>,
    wake_at: Option<u64>,
    retries: Retries,
    failures: Vec<Failure>,
    spared: BTreeSet<String>,
    doubts: Vec<Doubt>,
    spent_patches: SpentPatches,
    damper: Damper,
    events: EventLog,
    /// The kind and text of the failure of the pass that just ended.
    pub(crate) failure: Option<(&'static str, String)>,
}

pub(crate) struct Run<'a> {
    pub(crate) cache: &'a Cache,
    pub(crate) allowance: &'a Allowance,
    /// The revision that acts.
    pub(crate) revision: &'a Arc<Revision>,
    /// The other one, during a trial.
    pub(crate) casting: Option<&'a Casting<'a>>,
    pub(crate) woken_by: &'a [Wakeup],
    pub(crate) job: &'a Job,
    pub(crate) waker: Arc<dyn Wake>,
}

#[derive(Default)]
struct Aftermath {
    events: Vec<Event>,
    /// Whether a failure needs an Event of the host's. One that the policy asked for or reports does not.
    announce: bool,
    hold: Option<Duration>,
    cause: Option<&'static str>,
    decided: Option<Instant>,
    pass: Option<Pass>,
    telemetry: Telemetry,
    written: Option<(Plan, Outcomes)>,
}

impl Run<'_> {
    /// Runs the pass. `None` means that the object is no longer the policy's concern.
    pub(crate) async fn run(&self, memory: &mut Memory) -> Option<Next> {
        crate::Trace::around(&self.revision.spec.observers, self.run_traced(memory)).await
    }

    async fn run_traced(&self, memory: &mut Memory) -> Option<Next> {
        let (spec, Job { controller, key }) = (&self.revision.spec, self.job);
        let (policy, controller) = (&*spec.grant.policy, &**controller);
        let settled = self.settle_doubts(memory).await;
        // The dispatcher waits until the cache is trusted again.
        let Some(epoch) = self.revision.epoch() else { return Some(Next::after(Duration::ZERO)) };
        let subject = self.revision.subject(self.job);
        let Some(subject) =
            subject.filter(|it| self.casting.is_none_or(|casting| casting.is_for_lead(it, &memory.uid)))
        else {
            self.casting?.without_lead().await;
            return None;
        };
        let (source, object) =
            (spec.grant.manifest.primary_source(subject.controller), subject.object.clone());
        if let Some(object) = object.as_ref().filter(|object| *memory.uid != *object.uid()) {
            let doubts = std::mem::take(&mut memory.doubts);
            *memory = Memory { uid: object.uid().into(), doubts, ..Memory::default() };
        }
        if object.as_deref().is_some_and(Object::is_paused) {
            debug!(policy, controller, object = %key, "paused");
            self.casting.inspect(|casting| casting.forget());
            return Some(Next::default());
        }

        debug!(policy, controller, object = %key, "pass");
        let (started, mut after) = (Instant::now(), Aftermath::default());
        let verdict = match settled.and_then(|()| input(Some(subject))) {
            Ok(input) => self.reconcile(input, epoch, memory, &mut after).await,
            Err(cause) => Verdict::Failed(cause),
        };
        if let Verdict::Failed(cause) = &verdict {
            let cause = printable(cause, SHOWN_BYTES);
            warn!(policy, controller, object = %key, cause, "pass failed");
            after.events.extend(after.announce.then(|| self.warning("ReconcileFailed", "failed", &cause)));
            memory.failure = Some((after.cause.unwrap_or("host"), cause));
        }
        let next =
            (object.is_some() || verdict != Verdict::Done).then(|| self.next(memory, &verdict, &after));
        let report = Report {
            grant: &spec.grant,
            digest: spec.module.digest(),
            woken_by: self.woken_by,
            pass: after.pass.as_ref(),
            next_in: next.and_then(|next| next.after),
            controller,
            key,
            started,
            decided: after.decided.unwrap_or(started),
            ended: Instant::now(),
            telemetry: &after.telemetry,
            written: after.written.as_ref().map(|(plan, outcomes)| (plan, outcomes)),
            dry_run: spec.dry_run,
            verdict: &verdict,
            cause: memory.failure.as_ref().map(|(cause, _)| *cause),
        };
        spec.observers.iter().for_each(|observer| observer.passed(&report));
        if let (Some(object), false) = (&object, spec.dry_run || after.events.is_empty()) {
            let about: (_, &Object) = (&spec.grant.kind(&source).of(), object);
            memory.events.send(&*spec.cluster, policy, about, after.events).await;
        }
        debug!(policy, controller, object = %key, "pass ended");
        next
    }

    fn next(&self, memory: &mut Memory, verdict: &Verdict, after: &Aftermath) -> Next {
        let wake_in = memory.wake_at.map(|time| Duration::from_nanos(time.saturating_sub(events::now())));
        let mut retry = memory.retries.next(verdict, wake_in);
        if after.cause == Some("held") {
            retry = wake_in.into_iter().chain([self.allowance.next_in()]).min();
        }
        match after.hold {
            // A wake-up that the policy timed is kept; one that it wants at once is part of the loop.
            Some(hold) => Next {
                after: Some(wake_in.filter(|wake| !wake.is_zero()).map_or(hold, |wake| wake.min(hold))),
                held: true,
                is_retry: false,
            },
            // A wake-up that the policy timed is no retry, even after a failure.
            None => Next {
                after: retry,
                held: false,
                is_retry: matches!(verdict, Verdict::Failed(_)) && retry != wake_in,
            },
        }
    }

    async fn settle_doubts(&self, memory: &mut Memory) -> Result<(), String> {
        while let Some(doubt) = memory.doubts.last() {
            match doubt.settle(self.cache).await {
                Err(error) if error.is_uncertain() && doubt.could_mislead(self.cache) => {
                    return Err(format!("cannot confirm an earlier write: {error}"));
                }
                _ => drop(memory.doubts.pop()),
            }
        }
        Ok(())
    }

    async fn reconcile(
        &self,
        mut input: Input,
        epoch: u64,
        memory: &mut Memory,
        after: &mut Aftermath,
    ) -> Verdict {
        let (spec, Job { controller, key }) = (&self.revision.spec, self.job);
        let (policy, controller) = (&*spec.grant.policy, &**controller);
        // A wake-up that has come is used up. A later one outlives passes that fail without a plan.
        memory.wake_at = memory.wake_at.filter(|time| *time > input.now);
        input.last_failures = memory.failures.clone();
        input.spared = memory.spared.clone();
        let reader = Reader::new(self.revision, key.namespace.clone(), Some(self.waker.clone()));
        let reader = Arc::new(reader.with_veto(self.casting.and_then(Casting::veto)));
        let mut decision = Decision::make(self.revision, self.job, input, reader.clone()).await;
        forward_logs(&mut decision.pass, policy, key);
        let comparison = match self.casting {
            Some(casting) => match casting.compare(&decision).await {
                // The candidate was about to act and may not: it is rejected, or a watch is down.
                None => return Verdict::Conflict,
                comparison => comparison,
            },
            None => None,
        };
        let Decision { mut pass, plan } = decision;
        (after.decided, after.telemetry) = (Some(Instant::now()), std::mem::take(pass.telemetry()));
        let pass = after.pass.insert(pass);
        memory.attempted = std::mem::take(&mut reader.subscriptions.lock());
        let plan = match plan {
            Ok(plan) => plan,
            Err((cause, message)) => {
                (after.announce, after.cause) = (true, Some(cause));
                return Verdict::Failed(message);
            }
        };
        memory.subscriptions = std::mem::take(&mut memory.attempted);
        memory.wake_at = plan.wake_at;

        let outcomes = self.write(&plan, epoch, memory).await;
        memory.failures = outcomes.failures(&spec.grant, &plan);
        if outcomes.spare(&plan, &mut memory.spared) {
            memory.wake_at = Some(0);
        }
        after.events.extend(outcomes.events(&plan).cloned());
        after.announce = outcomes.has_unreported_failure(&plan);
        let slowed = if spec.dry_run {
            None
        } else {
            memory.damper.observe(&spec.grant, &self.cache.authorship, pass, &plan, &outcomes)
        };
        if let Some((casting, comparison)) = self.casting.zip(comparison) {
            casting.review(
                &comparison,
                pass,
                (&plan, &outcomes),
                slowed.as_ref().map(|(_, cause)| cause.as_str()),
            );
        }
        if let Some((hold, cause)) = slowed {
            let cause = printable(&cause, SHOWN_BYTES);
            warn!(policy, controller, object = %key, cause, "slowed down");
            after.events.push(self.warning("SlowedDown", "is slowed down", &cause));
            after.hold = Some(hold);
        }
        after.cause = Some(match &memory.failures[..] {
            [] => "retry",
            failures if failures.iter().any(|failure| failure.reason == HELD_BACK) => "held",
            _ => "write",
        });
        let verdict = outcomes.verdict(&spec.grant, &plan);
        after.written = Some((plan, outcomes));
        verdict
    }

    async fn write(&self, plan: &Plan, epoch: u64, memory: &mut Memory) -> Outcomes {
        let (spec, Job { controller, key }) = (&self.revision.spec, self.job);
        let (policy, controller) = (&*spec.grant.policy, &**controller);
        let outcomes = if spec.dry_run {
            self.revision.predict(plan)
        } else {
            let manager = spec.grant.field_manager(controller);
            let Self { revision, cache, allowance, .. } = *self;
            let mut writer = Writer::new(revision, cache, allowance, manager, epoch);
            writer.spent_patches.0 = std::mem::take(&mut memory.spent_patches);
            let outcomes = execute(&spec.grant, plan, &writer).await;
            memory.doubts = writer.doubts.into_inner();
            memory.spent_patches = writer.spent_patches.1.into_inner();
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
