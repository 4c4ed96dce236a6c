//! Running a policy against the simulated cluster, with a clock that only the test moves.
#![expect(clippy::panic, reason = "a mistake in a test should fail that test on the spot")]

mod keeping;
mod passes;
mod webhooks;

use std::{
    collections::{BTreeMap, VecDeque},
    ops::Deref,
    sync::Arc,
    time::Duration,
};

use futures::executor::block_on;
use jiff::Timestamp;
use serde_json::Value;
use tenon_model::{Grant, Guest, Key, Manifest, Object, ObjectState, Query, Source, http, plan, webhook};
pub use webhooks::Verdict;

use crate::{
    Cluster, Event, Fault, Mistake, Report, Write,
    api::Id,
    mistake::or_panic,
    view::{Access, World},
};

/// 2025-01-01T00:00:00Z.
const START: Timestamp = Timestamp::constant(1_735_689_600, 0);
/// Objects that a policy may add while it settles, each with its full share of passes.
const NEW_OBJECTS: usize = 20;

/// How long to wait for a policy to come to rest.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// Passes of one object with the clock standing still.
    pub passes: usize,
    /// Timers in one move of the clock.
    pub timers: usize,
}

impl Patience {
    const NATIVE: Self = Self { passes: 2_000, timers: usize::MAX };
}

type Job = (usize, Key);

/// What the simulated host keeps for one object.
#[derive(Default)]
struct Tracked {
    state: ObjectState<Query>,
    timer: Option<Timestamp>,
    /// The Events that are sent only once, and have been.
    sent_once: Vec<plan::Event>,
}

/// A policy, a cluster and a clock. It dereferences to the policy's own [`Cluster`].
pub struct Simulation {
    guest: Box<dyn Guest>,
    access: Arc<Access>,
    cluster: Cluster,
    controllers: Vec<usize>,
    jobs: BTreeMap<Job, Tracked>,
    queue: VecDeque<Job>,
    passes: Vec<Report>,
}

impl Deref for Simulation {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

impl Simulation {
    /// An empty cluster at 2025-01-01T00:00:00Z. Panics if the manifest or the settings are invalid.
    #[track_caller]
    #[doc(hidden)]
    pub fn new(guest: Box<dyn Guest>, manifest: &str, settings: &Value) -> Self {
        let mut manifest = or_panic(Manifest::parse(manifest));
        or_panic(block_on(manifest.resolve(&[])));
        let manifest = Arc::new(manifest);
        Self::with_grant(guest, or_panic(Grant::new(&manifest.name, manifest.clone(), settings)))
    }

    /// Like [`Self::new`], for a manifest and settings that have been checked.
    #[doc(hidden)]
    pub fn with_grant(guest: Box<dyn Guest>, grant: Grant) -> Self {
        let manifest = grant.manifest.clone();
        let mut world = World::default();
        manifest.crd_objects().iter().flatten().for_each(|crd| world.api.kinds.define(crd));
        world.api.now = START;
        let world = Arc::new(parking_lot::Mutex::new(world));
        Self {
            guest,
            access: Arc::new(Access { grant: Arc::new(grant), world: world.clone() }),
            cluster: Cluster { world, name: None },
            controllers: (0..manifest.controllers.len()).collect(),
            jobs: BTreeMap::new(),
            queue: VecDeque::new(),
            passes: Vec::new(),
        }
    }

    /// What the policy runs under.
    #[doc(hidden)]
    pub fn grant(&self) -> &Grant {
        &self.access.grant
    }

    /// Runs only these controllers from now on.
    #[track_caller]
    pub fn only_controllers(&mut self, names: &[&str]) {
        self.controllers = names.iter().map(|name| self.controller(name)).collect();
        self.restart();
    }

    /// Gives the policy a member cluster, or finds the one of that name.
    pub fn member(&mut self, name: &str) -> Cluster {
        if !self.access.grant.clusters.iter().any(|known| known == name) {
            self.regrant(|grant| grant.clusters.push(name.into()));
        }
        Cluster { world: self.cluster.world.clone(), name: Some(name.into()) }
    }

    /// Changes the settings, as a swap would.
    #[track_caller]
    pub fn set_settings(&mut self, settings: &Value) {
        or_panic(self.access.grant.manifest.check_settings(settings));
        self.regrant(|grant| grant.settings = settings.to_string());
    }

    /// Like [`Self::set_settings`], for settings that have been checked and may have changed the manifest.
    #[doc(hidden)]
    pub fn swap(&mut self, next: Grant) {
        self.controllers = (0..next.manifest.controllers.len()).collect();
        self.regrant(|grant| *grant = next);
    }

    fn regrant(&mut self, change: impl FnOnce(&mut Grant)) {
        let mut grant = Grant::clone(&self.access.grant);
        change(&mut grant);
        self.access = Arc::new(Access { grant: Arc::new(grant), world: self.cluster.world.clone() });
        self.restart();
    }

    /// Forgets timers, backoff and subscriptions, lists everything afresh and queues every object.
    pub fn restart(&mut self) {
        self.jobs.clear();
        self.queue.clear();
        let objects = {
            let mut world = self.cluster.world.lock();
            world.api.changes.clear();
            world.cache = world.api.objects.clone();
            world.cache.clone()
        };
        objects.iter().for_each(|(id, object)| self.changed(id, None, Some(object)));
        self.tend_kept_children();
    }

    /// Makes some of the policy's requests fail.
    pub fn fail(&mut self, fault: Fault) {
        self.cluster.world.lock().faults.push(fault);
    }

    /// Hides changes to a kind from the policy, or delivers them. The host always shows a policy its own
    /// writes; this hides those too, as a change of leader might.
    pub fn set_lagging(&mut self, kind: &str, lagging: bool) {
        let kinds = &mut self.cluster.world.lock().lagging;
        let _ = if lagging { kinds.insert(kind.into()) } else { kinds.remove(kind) };
    }

    /// Answers the policy's HTTP calls. No egress rules apply.
    pub fn on_http(
        &mut self,
        handler: impl FnMut(&http::Request) -> Result<http::Response, http::SendError> + Send + 'static,
    ) {
        self.cluster.world.lock().http = Some(Box::new(handler));
    }

    /// Sends a request to the policy's HTTP handler.
    pub fn request(&mut self, request: http::Incoming) -> http::Response {
        self.deliver();
        let (_, response) = block_on(webhook::handle(&*self.guest, self.pass(self.input(None)), request));
        response.unwrap_or_else(|error| http::Response {
            status: 500,
            headers: Vec::new(),
            body: error.message.into(),
        })
    }

    /// The time.
    pub fn now(&self) -> Timestamp {
        self.cluster.world.lock().api.now
    }

    /// Sets the clock, running nothing.
    pub fn set_time(&mut self, now: Timestamp) {
        self.cluster.world.lock().api.now = now;
    }

    /// Runs passes until none is due, with the clock standing still. Panics if that never happens.
    #[track_caller]
    pub fn settle(&mut self) {
        or_panic(self.try_settle(Patience::NATIVE));
    }

    /// Like [`Self::settle`], without panicking.
    #[doc(hidden)]
    pub fn try_settle(&mut self, patience: Patience) -> Result<(), Mistake> {
        let mut counts = BTreeMap::<Job, usize>::new();
        let objects = self.cluster.world.lock().api.objects.len();
        let (first, most) = (self.passes.len(), patience.passes.saturating_mul(objects + NEW_OBJECTS));
        loop {
            self.deliver();
            let now = self.now();
            let due =
                || self.jobs.iter().find(|(_, tracked)| tracked.timer.is_some_and(|timer| timer <= now));
            let Some(job) = self.queue.front().cloned().or_else(|| due().map(|(job, _)| job.clone())) else {
                return Ok(());
            };
            let count = counts.entry(job.clone()).or_default();
            *count += 1;
            let (count, all) = (*count, self.passes.len() - first);
            let last = self.run(&job);
            if count >= patience.passes || all >= most {
                let writes: Vec<_> = last.writes.iter().take(5).map(Write::to_string).collect();
                let writes = if writes.is_empty() { "nothing".into() } else { writes.join(", ") };
                return Err(Mistake(format!(
                    "the policy never settles: after {} passes with the clock standing still, controller {} is \
                     still at work on {}; its last pass sent {writes}",
                    all + 1,
                    last.controller,
                    last.key
                )));
            }
        }
    }

    /// Moves the clock forward, settling at each timer on the way.
    #[track_caller]
    pub fn advance(&mut self, by: Duration) {
        or_panic(self.try_advance(by, Patience::NATIVE));
    }

    /// Like [`Self::advance`], without panicking.
    #[doc(hidden)]
    pub fn try_advance(&mut self, by: Duration, patience: Patience) -> Result<(), Mistake> {
        let end = self.now().checked_add(by).ok().filter(|end| u64::try_from(end.as_nanosecond()).is_ok());
        let end = end.ok_or_else(|| Mistake("the clock cannot go that far".into()))?;
        self.try_settle(patience)?;
        for _ in 0..patience.timers {
            if self.now() >= end {
                return Ok(());
            }
            let next = self.jobs.values().filter_map(|tracked| tracked.timer).fold(end, Timestamp::min);
            self.set_time(next);
            self.try_settle(patience)?;
        }
        Err(Mistake(format!("the policy sets more than {} timers in that time", patience.timers)))
    }

    /// Runs exactly one pass, due or not.
    #[track_caller]
    pub fn reconcile(&mut self, controller: &str, key: &str) -> Report {
        self.deliver();
        self.run(&(self.controller(controller), key.into())).clone()
    }

    /// Every pass so far.
    pub fn passes(&self) -> &[Report] {
        &self.passes
    }

    /// Every request so far, failed ones included.
    pub fn writes(&self) -> Vec<Write> {
        self.passes.iter().flat_map(|pass| pass.writes.clone()).collect()
    }

    /// Every Event so far with this reason, or with any for `*`.
    pub fn events(&self, reason: &str) -> Vec<Event> {
        let all = self.passes.iter().flat_map(|pass| &pass.events);
        all.filter(|event| reason == "*" || event.reason == reason).cloned().collect()
    }

    /// Forgets the passes, requests and Events so far.
    pub fn clear_history(&mut self) {
        self.passes.clear();
    }

    #[track_caller]
    fn controller(&self, name: &str) -> usize {
        match self.access.grant.manifest.controllers.iter().position(|controller| controller.name == name) {
            Some(index) => index,
            None => panic!("the policy has no controller {name:?}"),
        }
    }

    fn wake(&mut self, wakes: impl Fn(&Access, &Query) -> bool) {
        for (job, tracked) in &self.jobs {
            if tracked.state.subscriptions().any(|query| wakes(&self.access, query))
                && !self.queue.contains(job)
            {
                self.queue.push_back(job.clone());
            }
        }
    }

    /// Brings the cache up to date, and queues what that wakes.
    fn deliver(&mut self) {
        let shared = self.cluster.world.clone();
        for (cluster, kind) in std::mem::take(&mut shared.lock().availability_changed) {
            self.wake(|access, query| {
                query.source.cluster == cluster && access.grant.kind(&query.source).kind == kind
            });
        }
        let mut world = shared.lock();
        world.api.collect_garbage();
        let changes = std::mem::take(&mut world.api.changes).into_iter();
        let (held, delivered): (_, Vec<_>) = changes.partition(|(id, _)| world.lagging.contains(&id.of.kind));
        world.api.changes = held;
        for (id, new) in &delivered {
            let old = match new {
                Some(new) => world.cache.insert(id.clone(), new.clone()),
                None => world.cache.remove(id),
            };
            self.changed(id, old.as_deref(), new.as_deref());
        }
        drop(world);
        if !delivered.is_empty() {
            self.tend_kept_children();
        }
        // The collector takes one step for each pass, so that a policy sees a deletion under way.
        if !delivered.is_empty() && self.queue.is_empty() {
            self.deliver();
        }
    }

    fn changed(&mut self, id: &Id, old: Option<&Object>, new: Option<&Object>) {
        let watched = |access: &Access, source: &Source| {
            [old, new].map(|object| object.filter(|object| access.watches(source, id, object)))
        };
        for index in self.controllers.clone() {
            let controller = &self.access.grant.manifest.controllers[index];
            let job = (index, id.key.clone());
            let versions = watched(&self.access, &self.access.grant.manifest.primary_source(index));
            if versions.into_iter().flatten().any(|object| controller.claims(object))
                && !self.queue.contains(&job)
            {
                self.queue.push_back(job);
            }
        }
        self.wake(|access, query| {
            let [old, new] = watched(access, &query.source);
            query.filter.notices(old, new)
        });
    }
}
