//! Making passes in the simulated cluster.

use std::sync::Arc;

use futures::executor::block_on;
use jiff::Timestamp;
use tenon_model::{
    Decision, Key, Limits, Object, PassResult, json,
    pass::{Input, Pass, Subject},
    plan,
    write::Outcomes,
};

use super::{Job, Simulation, Tracked};
use crate::{Event, Report, api::Id};

impl Simulation {
    /// Has the policy decide on each object that it reconciles, by controller and then key, and writes nothing.
    /// Each pass goes through `prepare` first.
    #[doc(hidden)]
    pub fn decide_all(&mut self, prepare: impl Fn(Pass) -> Pass) -> Vec<Decision> {
        self.deliver();
        let mut keys: Vec<_> = self.cluster.world.lock().cache.keys().map(|id| id.key.clone()).collect();
        keys.sort();
        keys.dedup();
        let jobs = self.controllers.iter().flat_map(|index| keys.iter().map(|key| (*index, key.clone())));
        let decisions = jobs.filter_map(|job| {
            let object =
                self.primary(&job).filter(|it| self.grant().manifest.controllers[job.0].reconciles(it))?;
            let pass = self.pass_for(&job, Some(object), self.jobs.get(&job).unwrap_or(&Tracked::default()));
            Some(block_on(Decision::make(&*self.guest, prepare(pass))))
        });
        decisions.collect()
    }

    /// What would come of a decision's plan. A write that breaks the schema of its kind is refused.
    #[doc(hidden)]
    pub fn predict(&self, decision: &Decision) -> Outcomes {
        let access = &*self.access;
        let hidden = |target: &plan::Target| {
            let object = access.world.lock().api.objects.get(&access.id(target)).cloned();
            object.filter(|object| !access.grant.kind(&target.source).selector.matches(object))
        };
        decision.predict_with(
            &|target, request, before, after| {
                let (id, world, mut after) = (access.id(target), access.world.lock(), after.clone());
                let admission = world.api.admission(&id, before);
                admission.protect_status(&mut after, request);
                admission.admit(&mut after).map(drop)
            },
            &hidden,
        )
    }

    /// The clock, and randomness that is the same each time the test runs.
    pub(super) fn input(&self, job: Option<&Job>) -> Input {
        let now = u64::try_from(self.now().as_nanosecond()).unwrap_or_default();
        let mut seed = [0; 32];
        seed[..8].copy_from_slice(&now.to_le_bytes());
        seed[8..16].copy_from_slice(&(self.passes.len() as u64).to_le_bytes());
        if let Some(job) = job {
            let name = json::digest(serde_json::json!(job));
            seed[16..].iter_mut().zip(name.bytes()).for_each(|(seed, byte)| *seed = byte);
        }
        Input { now, seed, ..Input::default() }
    }

    pub(super) fn pass(&self, input: Input) -> Pass {
        Pass::new(
            self.access.grant.clone(),
            Limits::of(&self.access.grant.manifest),
            input,
            self.access.clone(),
        )
    }

    fn primary(&self, (index, key): &Job) -> Option<Arc<Object>> {
        let source = self.grant().manifest.primary_source(*index);
        let id = Id { cluster: None, of: self.grant().kind(&source).of(), key: key.clone() };
        self.access.world.lock().cache.get(&id).filter(|it| self.access.watches(&source, &id, it)).cloned()
    }

    fn pass_for(&self, job: &Job, object: Option<Arc<Object>>, tracked: &Tracked) -> Pass {
        let subject = Subject { controller: job.0, key: job.1.clone(), object };
        self.pass(tracked.state.input(subject, self.input(Some(job))))
    }

    /// Makes one pass and carries out its plan, unless the object is paused or no longer the controller's.
    pub(super) fn run(&mut self, job: &Job) -> &Report {
        let (access, object) = (self.access.clone(), self.primary(job));
        let controller = &access.grant.manifest.controllers[job.0];
        self.queue.retain(|queued| queued != job);
        let mut tracked = self.jobs.remove(job).unwrap_or_default();
        if tracked.state.reset_if_replaced(object.as_deref()) {
            tracked.sent_once.clear();
        }
        tracked.timer = None;
        let mut report =
            Report { controller: controller.name.clone(), key: job.1.to_string(), ..Report::default() };
        let is_tracked = match &object {
            Some(object) if !controller.reconciles(object) => controller.claims(object),
            _ => {
                self.carry_out(job, object.clone(), &mut tracked, &mut report) != PassResult::Done
                    || object.is_some()
                    || tracked.state.is_awaited()
            }
        };
        self.jobs.extend(is_tracked.then(|| (job.clone(), tracked)));
        self.passes.push(report);
        &self.passes[self.passes.len() - 1]
    }

    fn carry_out(
        &self,
        job: &Job,
        object: Option<Arc<Object>>,
        tracked: &mut Tracked,
        report: &mut Report,
    ) -> PassResult {
        let now = self.now();
        let decision = block_on(Decision::make(&*self.guest, self.pass_for(job, object, tracked)));
        let outcomes = block_on(decision.execute(&*self.access));
        let (Decision { pass, plan }, result) = (&decision, decision.result(&outcomes));
        tracked.state.record(&decision, &outcomes, pass.answers().map(|(query, _)| query.clone()).collect());
        let delay = tracked.state.requeue_after(&result, pass.input().now);
        tracked.timer = delay.and_then(|delay| now.checked_add(delay).ok());

        if let Ok(plan) = plan {
            let events: Vec<_> = outcomes.events(plan).filter(|it| !tracked.sent_once.contains(it)).collect();
            report.events = events.iter().map(|event| record(event, &job.1, now)).collect();
            tracked.sent_once.extend(events.into_iter().filter(|event| event.once).cloned());
            report.wake_at = plan.wake_at.and_then(|time| Timestamp::from_nanosecond(time.into()).ok());
        }
        report.error = result.error().map(ToString::to_string);
        report.writes = std::mem::take(&mut self.access.world.lock().writes);
        report.metrics = pass.samples().counted(&outcomes).cloned().collect();
        (report.logs, report.spans) = (pass.telemetry.logs.clone(), pass.telemetry.spans.clone());
        result
    }
}

fn record(event: &plan::Event, key: &Key, at: Timestamp) -> Event {
    let plan::Event { reason, message, warning, annotations, component, .. } = event.clone();
    Event { object: key.to_string(), reason, message, warning, annotations, component, at }
}
