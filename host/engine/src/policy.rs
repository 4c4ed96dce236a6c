//! A running policy: its queue, and whichever revision is current.

use std::{collections::HashMap, sync::Arc};

use futures::FutureExt;
use parking_lot::Mutex;
use tenon_model::Object;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;
use tracing::{debug, error, warn};

use crate::{
    Cache, Probe, Revision,
    allowance::Allowance,
    cache::{Subscription, Wake},
    pass::{Memory, Run},
    queue::{Job, Lane, Next, Queue},
};

/// Runs a revision's passes until stopped.
///
/// The queue belongs to the policy, not the revision, so an object is never in two passes at once, even
/// while an old revision finishes beside a new one.
pub struct Policy {
    shared: Arc<Shared>,
    listeners: Vec<Subscription>,
    dispatcher: Option<AbortOnDropHandle<()>>,
}

struct Shared {
    cache: Arc<Cache>,
    queue: Arc<Queue>,
    probe: Probe,
    allowance: Allowance,
    revision: watch::Sender<Arc<Revision>>,
    load: watch::Sender<Load>,
    memories: Mutex<HashMap<Job, Memory>>,
}

/// The passes in flight.
#[derive(Clone, Copy, Default)]
struct Load {
    passes: usize,
    /// Whether the one in flight must run alone.
    exclusive: bool,
}

struct Waker {
    queue: Arc<Queue>,
    job: Job,
}

impl Wake for Waker {
    fn wake(&self) {
        self.queue.push(&self.job, Lane::Fresh);
    }
}

impl Policy {
    /// Queues every object of the revision's controllers and starts on them.
    pub fn start(cache: Arc<Cache>, revision: Arc<Revision>) -> Self {
        let (probe, allowance, load, memories): (Probe, _, _, _) = Default::default();
        let (queue, revision) = (probe.queue.clone(), watch::Sender::new(revision));
        let shared = Arc::new(Shared { cache, queue, probe, allowance, revision, load, memories });
        let listeners = shared.listen();
        if shared.queue.is_idle() {
            debug!(policy = shared.current().spec.grant.policy, "idle");
        }
        Self {
            dispatcher: Some(AbortOnDropHandle::new(tokio::spawn(shared.clone().dispatch()))),
            shared,
            listeners,
        }
    }

    /// The revision that new passes use.
    pub fn revision(&self) -> Arc<Revision> {
        self.shared.current()
    }

    /// A view of its queue and failures.
    pub fn probe(&self) -> Probe {
        self.shared.probe.clone()
    }

    /// Runs `revision` from now on, and requeues every object behind any fresh changes.
    pub fn swap(&mut self, revision: Arc<Revision>) {
        self.shared.revision.send_replace(revision);
        self.listeners = self.shared.listen();
        // Objects that the new revision does not claim get a turn too, in which they are forgotten.
        let remembered: Vec<_> = self.shared.memories.lock().keys().cloned().collect();
        remembered.iter().for_each(|job| self.shared.queue.push(job, Lane::Backlog));
    }

    /// Starts no more passes, and waits for those in flight. If this is cancelled, it can be called again.
    pub async fn stop(&mut self) {
        if let Some(dispatcher) = &mut self.dispatcher {
            dispatcher.abort();
            let _cancelled = dispatcher.await;
            self.dispatcher = None;
        }
        let _sender_is_held = self.shared.load.subscribe().wait_for(|load| load.passes == 0).await.map(drop);
    }
}

impl Shared {
    fn current(&self) -> Arc<Revision> {
        self.revision.borrow().clone()
    }

    fn listen(&self) -> Vec<Subscription> {
        let revision = self.current();
        let manifest = &revision.spec.grant.manifest;
        let mut listeners = Vec::new();
        for (index, controller) in manifest.controllers.iter().enumerate() {
            for store in revision.stores(&manifest.primary_source(index), None) {
                let (queue, claimant, name) =
                    (self.queue.clone(), controller.clone(), Arc::from(&*controller.name));
                let offer = move |object: &Object, lane| {
                    if claimant.claims(object) {
                        queue.push(&Job { controller: Arc::clone(&name), key: object.key().clone() }, lane);
                    }
                };
                let existing = offer.clone();
                listeners.push(store.listen(
                    |object| existing(object, Lane::Backlog),
                    Box::new(move |old, new| {
                        old.into_iter().chain(new).for_each(|object| offer(object, Lane::Fresh))
                    }),
                ));
            }
        }
        listeners
    }

    async fn dispatch(self: Arc<Self>) {
        let (mut revisions, mut load) = (self.revision.subscribe(), self.load.subscribe());
        let mut job = None;
        loop {
            let revision = revisions.borrow_and_update().clone();
            let spec = &revision.spec;
            let exclusive = spec.grant.manifest.one_at_a_time;
            let limit = if exclusive { 1 } else { spec.concurrency.clamp(1, tenon_sandbox::SLOTS / 2) };
            let ready = async {
                let _sender_is_held =
                    load.wait_for(|load| load.passes < limit && !load.exclusive).await.map(drop);
                if job.is_none() {
                    job = Some(self.queue.next().await);
                }
                revision.until_synced(|reason| warn!(policy = spec.grant.policy, reason, "waiting")).await;
            };
            tokio::select! {
                biased;
                _ = revisions.changed() => continue,
                () = ready => {}
            }
            // A swap publishes its revision before it queues, so this catches a job meant for the new one.
            if !revisions.has_changed().unwrap_or_default()
                && let Some(job) = job.take()
            {
                self.load.send_modify(|load| *load = Load { passes: load.passes + 1, exclusive });
                tokio::spawn(self.clone().run(revision, job));
            }
        }
    }

    async fn run(self: Arc<Self>, revision: Arc<Revision>, job: Job) {
        let policy = &revision.spec.grant.policy;
        let mut memory = self.memories.lock().remove(&job).unwrap_or_default();
        let waker = Arc::new(Waker { queue: self.queue.clone(), job: job.clone() });
        let run =
            Run { cache: &self.cache, allowance: &self.allowance, revision: &revision, job: &job, waker };
        let next =
            std::panic::AssertUnwindSafe(run.run(&mut memory)).catch_unwind().await.unwrap_or_else(|_| {
                error!(policy, object = %job.key, "the host panicked in a pass; this is a bug in Tenon");
                Some(Next { after: Some(std::time::Duration::from_secs(30)), held: true })
            });
        self.probe.note(&job, memory.failure.take().filter(|_| next.is_some()));
        match next {
            Some(_) => drop(self.memories.lock().insert(job.clone(), memory)),
            None => drop(memory),
        }
        // A swap during the pass could not see its memory, which may hold on to the old revision's stores.
        if next.is_some() && !Arc::ptr_eq(&revision, &self.current()) {
            self.queue.push(&job, Lane::Backlog);
        }
        if self.queue.finish(&job, next.unwrap_or_default()) {
            debug!(policy, "idle");
        }
        self.load.send_modify(|load| *load = Load { passes: load.passes - 1, exclusive: false });
    }
}
