//! Making the passes that are due, round after round, until none is.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use futures::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tenon_model::{
    Object, PAUSED, json,
    plan::Target,
    write::{ApiError, Reason},
};
use tenon_preview::{Reference, Until};
use tokio_util::task::AbortOnDropHandle;

use super::{
    DryRuns, ForecastError, Premises, Progress,
    passes::{Context, Record, timestamp},
    server::{assign_identity, count_generation},
    workloads,
    world::{Stores, World},
};
use crate::{Revision, Tally, Trial, TrialRecord, cache::Subscription, queue::Job};

/// Rounds in a row that may write only to objects that were written before. After that, the policy goes in circles.
const IDLE_ROUNDS: usize = 32;
/// Rounds in all.
const ROUNDS: u64 = 1000;
/// How many objects may be made beyond twenty for each one that is reconciled at the start.
const SPARE_OBJECTS: usize = 20_000;
/// The time from one round to the next, in nanoseconds.
const TICK: u64 = 400_000;

pub(super) struct Rounds {
    pub(super) context: Arc<Context>,
    pub(super) records: BTreeMap<Job, Record>,
    /// Those that were still due when a limit was reached.
    pub(super) unsettled: BTreeSet<Job>,
    assume_ready: bool,
    trial: Option<(Arc<Trial>, Arc<Revision>)>,
    first_round: Option<Tally>,
    now: u64,
    passes: usize,
    most_objects: usize,
    _listeners: Vec<Subscription>,
}

impl Rounds {
    /// Copies the cluster, makes the edits, and has every object due.
    pub(super) async fn begin(
        revision: &Revision,
        premises: &Premises,
        dry_runs: Arc<dyn DryRuns>,
    ) -> Result<Self, ForecastError> {
        let active = premises.trial.as_ref().map(|(active, _)| &**active);
        let (stores, revision, active) = Stores::snapshot(revision, active);
        premises.definitions.iter().for_each(|(of, definition)| stores.define(of, definition));
        let (due, mut listeners) = (Arc::<Mutex<BTreeSet<Job>>>::default(), Vec::new());
        let manifest = &revision.spec.grant.manifest;
        for (index, controller) in manifest.controllers.iter().enumerate() {
            for store in revision.stores(&manifest.primary_source(index), None) {
                let (due, controller, name) =
                    (due.clone(), controller.clone(), Arc::<str>::from(&*controller.name));
                let listener = move |old: Option<&Object>, new: Option<&Object>| {
                    let claimed = old.into_iter().chain(new).find(|object| controller.claims(object));
                    due.lock().extend(
                        claimed.map(|object| Job { controller: name.clone(), key: object.key().clone() }),
                    );
                };
                let existing = listener.clone();
                listeners.push(store.listen(|object| existing(None, Some(object)), Box::new(listener)));
            }
        }
        let rules = premises.trial.as_ref().map(|(_, rules)| rules.clone());
        let trial =
            rules.map(|rules| Trial::new(revision.clone(), 0, rules, TrialRecord::default())).zip(active);
        let ((now, seed), most_objects) = (premises.origin, SPARE_OBJECTS + 20 * due.lock().len());
        let rounds = Self {
            context: Arc::new(Context { world: World::new(stores), revision, dry_runs, seed, due }),
            records: BTreeMap::new(),
            unsettled: BTreeSet::new(),
            assume_ready: premises.assume_ready,
            first_round: None,
            passes: 0,
            _listeners: listeners,
            trial,
            now,
            most_objects,
        };
        for (at, object) in &premises.edits {
            rounds.edit(at, |_| Some(object.clone())).await?;
        }
        rounds.context.world.rebase();
        Ok(rounds)
    }

    /// Changes an object as someone other than the policy would.
    async fn edit(
        &self,
        at: &Reference,
        change: impl FnOnce(Option<Value>) -> Option<Value>,
    ) -> Result<(), ForecastError> {
        let Context { world, revision, .. } = &*self.context;
        let failed = |error: ApiError| ForecastError::Edit { object: at.clone().into(), error: error.into() };
        world.find(&*revision.spec.cluster, at).await.map_err(failed)?;
        let (mut state, definition) = (world.lock(), world.stores.definition(at).unwrap_or_default());
        let before = world.entry(&mut state, at).now.as_deref().map(Object::value);
        let Some(mut after) = change(before.clone()) else { return Ok(()) };
        if let Some(schema) = &definition.schema {
            // A changed CRD may have no room for what the object held before.
            let held = before.clone().map(|mut before| schema.prune(&mut before)).unwrap_or_default();
            if let Some(path) = schema.coerce(&mut after).difference(&held).next() {
                return Err(failed(ApiError::new(422, Reason::Invalid, format!("it has no field {path}"))));
            }
        }
        match &before {
            Some(before) => count_generation(before, &mut after, &definition),
            None => assign_identity(&mut after, &timestamp(self.now), Value::Null),
        }
        world.put(&mut state, at, Some(after), None).map(drop).map_err(failed)
    }

    /// How many objects of the primary kinds no controller claims.
    pub(super) fn unselected(&self) -> usize {
        let (revision, mut claimed) = (&self.context.revision, BTreeMap::<_, bool>::new());
        let manifest = &revision.spec.grant.manifest;
        for (index, controller) in manifest.controllers.iter().enumerate() {
            for object in revision.stores(&manifest.primary_source(index), None).flat_map(|store| store.all())
            {
                *claimed.entry(object.uid().to_owned()).or_default() |= controller.claims(&object);
            }
        }
        claimed.values().filter(|is_claimed| !**is_claimed).count()
    }

    pub(super) async fn settle(&mut self, progress: &mut impl FnMut(Progress)) -> Result<(), ForecastError> {
        let mut idle = 0;
        for round in 0.. {
            let mut due = std::mem::take(&mut *self.context.due.lock());
            if due.is_empty() && self.assume_ready {
                self.make_ready().await?;
                (due, idle) = (std::mem::take(&mut *self.context.due.lock()), 0);
            }
            let written = self.context.world.lock().written;
            if due.is_empty() || idle == IDLE_ROUNDS || round == ROUNDS || written > self.most_objects {
                self.unsettled = due;
                break;
            }
            self.round(due, progress).await?;
            idle = if self.context.world.lock().written == written { idle + 1 } else { 0 };
        }
        Ok(())
    }

    async fn round(
        &mut self,
        due: BTreeSet<Job>,
        progress: &mut impl FnMut(Progress),
    ) -> Result<(), ForecastError> {
        let (spec, total, now) = (&self.context.revision.spec, self.passes + due.len(), self.now);
        let at_once = if spec.grant.manifest.one_at_a_time {
            1
        } else {
            spec.concurrency.min(spec.module.max_concurrency())
        };
        let jobs: Vec<_> =
            due.into_iter().map(|job| (self.records.remove(&job).unwrap_or_default(), job)).collect();
        let (context, trial) = (self.context.clone(), self.trial.clone());
        let spawn = move |(mut record, job): (Record, Job)| {
            let (context, trial) = (context.clone(), trial.clone());
            AbortOnDropHandle::new(tokio::spawn(async move {
                // This pass sees whatever has woken it since the round began.
                context.due.lock().remove(&job);
                context.pass(&job, &mut record, now, trial).await.map(|()| (job, record))
            }))
        };
        let mut passes = stream::iter(jobs).map(spawn).buffer_unordered(at_once.max(1));
        progress(Progress { done: self.passes, total });
        while let Some(ended) = passes.next().await {
            self.records.extend([ended??]);
            self.passes += 1;
            progress(Progress { done: self.passes, total });
        }
        self.now += TICK;
        if let (None, Some((trial, _))) = (&self.first_round, &self.trial) {
            self.first_round = Some(trial.tally());
        }
        Ok(())
    }

    /// Has every workload that is waited for become ready, or succeed.
    async fn make_ready(&self) -> Result<(), ForecastError> {
        let waits = self.records.values().flat_map(|record| &record.waits_for);
        let waits = waits.filter(|wait| wait.until != Until::Gone && workloads::is_workload(&wait.object.of));
        for at in waits.map(|wait| &wait.object).collect::<BTreeSet<_>>() {
            let ready = |object: Option<Value>| {
                let mut object = object.filter(|it| workloads::awaits(&at.of, it).is_some())?;
                workloads::make_ready(&at.of, &mut object, &timestamp(self.now));
                Some(object)
            };
            self.edit(at, ready).await?;
        }
        Ok(())
    }

    /// A rollout tries no paused object, so the trial ends before those get their passes.
    pub(super) fn end_trial(&mut self) -> Option<[Tally; 2]> {
        let last = self.trial.take()?.0.tally();
        Some([self.first_round.take().unwrap_or_default(), last])
    }

    /// Resumes the paused objects, and returns how many there are.
    pub(super) async fn resume(&mut self) -> Result<usize, ForecastError> {
        let paused = self.records.iter().filter(|(_, record)| record.is_paused);
        let paused: BTreeSet<_> = paused.filter_map(|(job, _)| self.reference(job)).collect();
        for at in &paused {
            let resumed = |object: Option<Value>| {
                let mut object = object?;
                json::merge(&mut object, &json!({"metadata": {"annotations": {PAUSED: null}}}));
                object["metadata"].as_object_mut()?.retain(|_, value| *value != json!({}));
                Some(object)
            };
            self.edit(at, resumed).await?;
        }
        self.context.world.rebase();
        Ok(paused.len())
    }

    pub(super) fn reference(&self, job: &Job) -> Option<Reference> {
        let grant = &self.context.revision.spec.grant;
        let index = grant.manifest.controllers.iter().position(|it| *it.name == *job.controller)?;
        Some(Reference::to(
            grant,
            &Target { source: grant.manifest.primary_source(index), key: job.key.clone() },
        ))
    }
}
