//! One pass of a forecast, and what is kept of an object's passes.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tenon_model::{
    Decision, Key, Object, ObjectState, PassResult, ReadError,
    json::digest,
    pass::{Input, Pass},
    plan::Target,
    secrets::Secrets,
    write::{Outcome, Outcomes},
};
use tenon_preview::{Conclusion, FailedStep, Preview, Reference, Wait};

use super::{DryRuns, ForecastError, server::Server, workloads, world::World};
use crate::{Revision, Trial, Wakeup, cache::Subscription, queue::Job, reader::Reader, wakeup::Wake};

/// How many passes in a row may meet a conflict, before the object counts as inconclusive.
const ATTEMPTS: usize = 8;

/// What all passes share.
pub(super) struct Context {
    pub(super) world: World,
    pub(super) revision: Arc<Revision>,
    pub(super) dry_runs: Arc<dyn DryRuns>,
    pub(super) seed: [u8; 32],
    pub(super) due: Arc<Mutex<BTreeSet<Job>>>,
}

struct Waker(Job, Arc<Mutex<BTreeSet<Job>>>);

impl Wake for Waker {
    fn wake(&self, _: Wakeup) {
        self.1.lock().insert(self.0.clone());
    }
}

/// What the passes over one object have come to.
#[derive(Default)]
pub(super) struct Record {
    state: ObjectState<Subscription>,
    passes: usize,
    conflicts: usize,
    /// Whether the totals have it.
    pub(super) is_counted: bool,
    pub(super) is_paused: bool,
    pub(super) has_timer: bool,
    pub(super) waits_for: Vec<Wait>,
    /// `None` while every pass has been unchanged.
    pub(super) activity: Option<Box<Activity>>,
}

pub(super) struct Activity {
    /// The last pass, with the refusals, calls and Events of the earlier ones.
    pub(super) preview: Preview,
    pub(super) secrets: KnownSecrets,
}

/// The Secrets that some passes read or wrote.
#[derive(Default)]
pub(super) struct KnownSecrets {
    /// By UID and version.
    read: HashMap<(String, u64), Arc<Object>>,
    written: Vec<Value>,
    may_have_copied: bool,
}

impl KnownSecrets {
    pub(super) fn to_hide(&self) -> Secrets<'_> {
        let mut secrets =
            Secrets::among(self.read.values().map(|it| &**it).collect(), self.written.iter().collect());
        secrets.may_have_copied = self.may_have_copied;
        secrets
    }
}

impl Record {
    pub(super) fn has_had_pass(&self) -> bool {
        self.passes > 0
    }

    fn note(&mut self, decision: &Decision, outcomes: &Outcomes, rejection: Option<String>) {
        let mut preview = Preview::of(decision, outcomes);
        preview.outlook.rejection = rejection;
        if preview.result == Conclusion::Unchanged && self.activity.is_none() {
            return;
        }
        let mut secrets = KnownSecrets::default();
        if let Some(earlier) = self.activity.take() {
            let mut before = earlier.preview;
            before.failed_steps.retain(FailedStep::is_refusal);
            preview.failed_steps = union(before.failed_steps, preview.failed_steps);
            preview.events = union(before.events, preview.events);
            preview.withheld_calls = union(before.withheld_calls, preview.withheld_calls);
            preview.failed_calls = union(before.failed_calls, preview.failed_calls);
            preview.outlook.rejection = before.outlook.rejection.or(preview.outlook.rejection);
            secrets = earlier.secrets;
        }
        if let Ok(plan) = &decision.plan {
            let known = decision.pass.known_secrets(plan);
            secrets.may_have_copied |= known.may_have_copied;
            secrets
                .read
                .extend(decision.pass.secrets().map(|it| ((it.uid().into(), it.version()), it.clone())));
            secrets.written = union(secrets.written, known.written().iter().copied().cloned());
        }
        self.activity = Some(Box::new(Activity { preview, secrets }));
    }
}

fn union<T: PartialEq>(mut earlier: Vec<T>, later: impl IntoIterator<Item = T>) -> Vec<T> {
    let new: Vec<_> = later.into_iter().filter(|item| !earlier.contains(item)).collect();
    earlier.extend(new);
    earlier
}

pub(super) fn timestamp(now: u64) -> String {
    Timestamp::from_second((now / 1_000_000_000) as i64).unwrap_or_default().to_string()
}

impl Context {
    /// Makes a pass at the time `now`. A `trial` first compares the revision with the active one.
    pub(super) async fn pass(
        &self,
        job: &Job,
        record: &mut Record,
        now: u64,
        trial: Option<(Arc<Trial>, Arc<Revision>)>,
    ) -> Result<(), ForecastError> {
        let Some(subject) = self.revision.subject(job) else { return Ok(()) };
        record.state.reset_if_replaced(subject.object.as_deref());
        record.is_paused = subject.object.as_ref().is_some_and(|object| object.is_paused());
        if record.is_paused {
            return Ok(());
        }
        let waker = Arc::new(Waker(job.clone(), self.due.clone()));
        let reader = Arc::new(Reader::new(&self.revision, job.key.namespace.clone(), Some(waker.clone())));
        let mut seed = [0; 32];
        let hash = digest(json!([self.seed, job.controller, job.key, record.passes]));
        seed.iter_mut().zip(hash.bytes()).for_each(|(byte, hashed)| *byte = hashed);
        let input = record.state.input(subject, Input { now, seed, ..Input::default() });
        let decision = self.revision.decide(input, reader.clone()).await;
        self.check_reads(&decision.pass).await?;
        let trial = trial.filter(|_| does_anything(&decision));
        if let Some((trial, active)) = &trial {
            trial.rehearse_beside(active, job).await;
        }

        let (revision, manager) = (&*self.revision, self.revision.spec.grant.field_manager(&job.controller));
        let server = Server {
            world: &self.world,
            revision,
            dry_runs: &*self.dry_runs,
            job,
            manager,
            now: timestamp(now),
        };
        let outcomes = decision.execute(&server).await;
        record.passes += 1;
        record.state.record(&decision, &outcomes, std::mem::take(&mut reader.subscriptions.lock()));
        let rejection = match &trial {
            Some((_, active)) => Trial::objection(active, job, &decision, &outcomes).await,
            None => None,
        };
        record.note(&decision, &outcomes, rejection);
        record.waits_for = self.waits(&decision, &outcomes);

        let is_partial = outcomes.steps.iter().any(|it| matches!(it, Outcome::Deferred));
        let has_conflict = decision.result(&outcomes) == PassResult::Conflict;
        record.conflicts = if has_conflict && !is_partial { record.conflicts + 1 } else { 0 };
        let wake_in = record.state.wake_in(now);
        record.has_timer = wake_in.is_some_and(|wait| !wait.is_zero());
        // A retry tells the policy of its failed writes. Any further retry would tell it the same.
        let has_news = decision.plan.as_ref().is_ok_and(|plan| {
            outcomes.failures(decision.pass.grant(), plan).iter().any(|failure| {
                !decision
                    .pass
                    .input()
                    .last_failures
                    .iter()
                    .any(|it| (&it.kind, &it.key, it.code) == (&failure.kind, &failure.key, failure.code))
            })
        });
        let wants_another = wake_in.is_some_and(|wait| wait.is_zero()) && !decision.is_cut_short();
        if has_news || wants_another || (has_conflict && record.conflicts < ATTEMPTS) {
            waker.wake(Wakeup::Timer);
        }
        Ok(())
    }

    /// Fails if the user could not read something that exists, since the module may have taken it to be absent.
    async fn check_reads(&self, pass: &Pass) -> Result<(), ForecastError> {
        for (query, answer) in pass.answers() {
            let Err(ReadError::Unavailable(reason)) = answer else { continue };
            let of = pass.grant().kind(&query.source).of();
            if !matches!(self.revision.cluster(&query.source).is_namespaced(&of).await, Ok(None)) {
                return Err(ForecastError::Unreadable(reason.clone()));
            }
        }
        pass.pod_logs().iter().try_for_each(|read| match &read.log {
            Err(error @ ReadError::Denied(_)) => {
                Err(ForecastError::PodLog { pod: read.pod.key.clone(), error: error.clone() })
            }
            _ => Ok(()),
        })
    }

    /// What the pass read or wrote that has yet to settle: its own workloads, and whatever the forecast has changed.
    fn waits(&self, Decision { pass, plan }: &Decision, outcomes: &Outcomes) -> Vec<Wait> {
        let (grant, subject) = (pass.grant(), pass.input().subject.as_ref());
        let parent = subject.and_then(|it| it.object.as_deref()).map(|it| it.uid());
        let read = pass.answers().flat_map(|(query, answer)| {
            answer.iter().flat_map(|objects| objects.iter()).map(|object| (&query.source, object.key()))
        });
        let written = plan
            .iter()
            .flat_map(|plan| outcomes.changes(plan))
            .map(|(step, _)| (&step.target.source, &step.target.key));
        let is_reconciled = |at: &Reference| {
            (0..grant.manifest.controllers.len())
                .any(|index| grant.kind(&grant.manifest.primary_source(index)).of() == at.of)
        };
        let wait = |(source, key): (_, &Key)| {
            let object = self.revision.peek(source, key).filter(|it| Some(it.uid()) != parent)?;
            let at = Reference::to(grant, &Target { source: source.clone(), key: key.clone() });
            let is_child =
                workloads::is_workload(&at.of) && parent.is_some() && object.controller() == parent;
            let is_changed = || {
                !is_reconciled(&at) && self.world.lock().entries.get(&at).is_some_and(|it| !it.is_as_live())
            };
            let until = (is_child || is_changed()).then(|| workloads::awaits(&at.of, &object.value()))??;
            Some(Wait { object: at, until })
        };
        read.chain(written).filter_map(wait).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

/// Whether there is anything in a decision that could stop a rollout.
fn does_anything(decision: &Decision) -> bool {
    let outcomes = decision.predict();
    decision.result(&outcomes) != PassResult::Done
        || decision.is_cut_short()
        || decision.plan.iter().any(|plan| outcomes.changes(plan).next().is_some())
}
