//! A running policy: its queue, and whichever revisions are current.

mod handle;

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::FutureExt;
use parking_lot::Mutex;
use tenon_model::Object;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;
use tracing::{debug, error, warn};

pub use self::handle::{Handle, ObjectStatus};
use crate::{
    Cache, QueueView, Revision, Trace, Trial, Wakeup,
    cache::Subscription,
    delete_limit::DeleteRateLimit,
    keep::KeepTask,
    pass::{Requeue, Run, Tracked},
    queue::{Job, Next, Queue},
    revision_health::LastPass,
    wakeup::Wake,
};

/// Runs a revision's passes until stopped.
///
/// The queue belongs to the policy, not the revision, so an object is never in two passes at once, even
/// while an old revision finishes beside a new one.
pub struct Policy {
    shared: Arc<Shared>,
    listeners: Vec<Subscription>,
    keep_tasks: Vec<KeepTask>,
    dispatcher: Option<AbortOnDropHandle<()>>,
}

/// What a policy runs.
#[derive(Clone)]
pub struct Revisions {
    /// The revision that acts, except where a trial gives the candidate its turn.
    pub active: Arc<Revision>,
    /// A candidate that is compared with it in every pass.
    pub trial: Option<Arc<Trial>>,
}

impl From<Revision> for Revisions {
    fn from(revision: Revision) -> Self {
        Self { active: revision.into(), trial: None }
    }
}

struct Shared {
    cache: Arc<Cache>,
    queue: Arc<Queue>,
    probe: QueueView,
    delete_limit: DeleteRateLimit,
    revisions: watch::Sender<Arc<Revisions>>,
    load: watch::Sender<Load>,
    tracked: Mutex<HashMap<Job, Tracked>>,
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
    fn wake(&self, why: Wakeup) {
        self.queue.push(&self.job, why);
    }
}

impl Revisions {
    fn all(&self) -> impl Iterator<Item = &Arc<Revision>> {
        [&self.active].into_iter().chain(self.trial.as_ref().map(|trial| trial.candidate()))
    }

    /// Those that may write.
    fn acting(&self) -> impl Iterator<Item = &Arc<Revision>> {
        self.all().take(if self.trial.as_ref().is_some_and(|trial| trial.percent() > 0) { 2 } else { 1 })
    }
}

impl Policy {
    /// Queues every object of the revisions' controllers and starts on them.
    pub fn start(cache: Arc<Cache>, revisions: Revisions) -> Self {
        let (probe, delete_limit, load, tracked): (QueueView, _, _, _) = Default::default();
        let (queue, revisions) = (probe.queue.clone(), watch::Sender::new(Arc::new(revisions)));
        let shared = Arc::new(Shared { cache, queue, probe, delete_limit, revisions, load, tracked });
        let listeners = shared.listen();
        if shared.queue.is_idle() {
            debug!(policy = shared.current().active.spec.grant.policy, "idle");
        }
        let dispatcher = Some(AbortOnDropHandle::new(tokio::spawn(shared.clone().dispatch())));
        Self { keep_tasks: shared.keep_tasks(), shared, listeners, dispatcher }
    }

    /// The active revision.
    pub fn revision(&self) -> Arc<Revision> {
        self.shared.current().active.clone()
    }

    /// The trial under way.
    pub fn trial(&self) -> Option<Arc<Trial>> {
        self.shared.current().trial.clone()
    }

    /// A view of its queue and failures.
    pub fn probe(&self) -> QueueView {
        self.shared.probe.of(self.handle())
    }

    /// Runs `revisions` from now on, and requeues every object behind any fresh changes.
    pub fn swap(&mut self, revisions: Revisions) {
        self.shared.revisions.send_replace(Arc::new(revisions));
        self.shared.queue.note_swap();
        self.shared.probe.start_over();
        self.shared.probe.metrics.note_swap();
        self.listeners = self.shared.listen();
        self.keep_tasks = if self.dispatcher.is_some() { self.shared.keep_tasks() } else { Vec::new() };
        // Objects that the new revision does not claim get a turn too, in which they are forgotten.
        let remembered: Vec<_> = self.shared.tracked.lock().keys().cloned().collect();
        remembered.iter().for_each(|job| self.shared.queue.push(job, Wakeup::Start));
    }

    /// Starts no more passes, and waits for those in flight. If this is cancelled, it can be called again.
    pub async fn stop(&mut self) {
        self.keep_tasks.clear();
        if let Some(dispatcher) = &mut self.dispatcher {
            dispatcher.abort();
            let _cancelled = dispatcher.await;
            self.dispatcher = None;
        }
        let _sender_is_held = self.shared.load.subscribe().wait_for(|load| load.passes == 0).await.map(drop);
    }
}

impl Shared {
    fn current(&self) -> Arc<Revisions> {
        self.revisions.borrow().clone()
    }

    fn keep_tasks(&self) -> Vec<KeepTask> {
        let revisions = self.current();
        revisions
            .acting()
            .filter(|it| !it.spec.dry_run)
            .map(|revision| KeepTask::start(&self.cache, revision))
            .collect()
    }

    fn listen(&self) -> Vec<Subscription> {
        let (revisions, mut listeners) = (self.current(), Vec::new());
        for revision in revisions.all() {
            let manifest = &revision.spec.grant.manifest;
            for (index, controller) in manifest.controllers.iter().enumerate() {
                for store in revision.stores(&manifest.primary_source(index), None) {
                    let (claimant, name) = (controller.clone(), Arc::<str>::from(&*controller.name));
                    let job = move |object: &Object| {
                        claimant
                            .claims(object)
                            .then(|| Job { controller: name.clone(), key: object.key().clone() })
                    };
                    let (queue, kind, changed) =
                        (self.queue.clone(), Arc::<str>::from(&*store.scope().of.kind), job.clone());
                    let existing = |object: &Object| {
                        let Some(job) = job(object) else { return };
                        revisions.trial.iter().for_each(|trial| trial.expect(&job));
                        self.probe.judge(&job, Some(LastPass::Untried), || true);
                        self.queue.push(&job, Wakeup::Start);
                    };
                    let listener = move |old: Option<&Object>, new: Option<&Object>| {
                        if let Some(job) = new.into_iter().chain(old).find_map(&changed) {
                            // An object is its own successor when its kind has been redefined.
                            let why = match old.zip(new).is_some_and(|(old, new)| std::ptr::eq(old, new)) {
                                true => Wakeup::Watch(kind.clone()),
                                false => Wakeup::Changed(kind.clone(), job.key.clone()),
                            };
                            queue.push(&job, why);
                        }
                    };
                    listeners.push(store.listen(existing, Box::new(listener)));
                }
            }
        }
        revisions.trial.iter().for_each(|trial| trial.advance(None, || self.queue.due_now()));
        listeners
    }

    async fn dispatch(self: Arc<Self>) {
        let (mut updates, mut load) = (self.revisions.subscribe(), self.load.subscribe());
        let mut job = None;
        loop {
            let revisions = updates.borrow_and_update().clone();
            let spec = &revisions.active.spec;
            let exclusive = revisions.acting().any(|revision| revision.spec.grant.manifest.one_at_a_time);
            let limit = if exclusive { 1 } else { spec.concurrency.clamp(1, spec.module.max_concurrency()) };
            let ready = async {
                let _sender_is_held =
                    load.wait_for(|load| load.passes < limit && !load.exclusive).await.map(drop);
                if job.is_none() {
                    job = Some(self.queue.next(limit).await);
                }
                for revision in revisions.acting() {
                    revision
                        .until_synced(|reason| warn!(policy = spec.grant.policy, reason, "waiting"))
                        .await;
                }
            };
            tokio::select! {
                biased;
                _ = updates.changed() => continue,
                () = ready => {}
            }
            // A swap publishes its revisions before it queues, so this catches a job meant for the new one.
            if !updates.has_changed().unwrap_or_default()
                && let Some((job, woken_by)) = job.take()
            {
                self.load.send_modify(|load| *load = Load { passes: load.passes + 1, exclusive });
                // Boxed, because a task's future is copied several times and this one is large.
                tokio::spawn(Box::pin(self.clone().run(revisions, job, woken_by)));
            }
        }
    }

    async fn run(self: Arc<Self>, revisions: Arc<Revisions>, job: Job, woken_by: Vec<Wakeup>) {
        let policy = &revisions.active.spec.grant.policy;
        let mut tracked = self.tracked.lock().remove(&job).unwrap_or_default();
        let trial = revisions.trial.as_ref().and_then(|trial| trial.pass(&revisions.active, &job));
        let run = Run {
            cache: &self.cache,
            delete_limit: &self.delete_limit,
            metrics: &self.probe.metrics,
            revision: trial.as_ref().map_or(&revisions.active, |trial| trial.lead),
            trial: trial.as_ref(),
            woken_by: &woken_by,
            job: &job,
            waker: Arc::new(Waker { queue: self.queue.clone(), job: job.clone() }),
        };
        let trace = run.revision.spec.observers.iter().find_map(|observer| observer.trace());
        let traced = Trace::scope(trace, run.run(&mut tracked));
        let requeue = std::panic::AssertUnwindSafe(traced).catch_unwind().await.unwrap_or_else(|_| {
            error!(policy, object = %job.key, "the host panicked in a pass; this is a bug in Tenon");
            let next = Next { after: Some(Duration::from_secs(30)), held: true, is_retry: true };
            Some(Requeue { next, last_pass: Some(LastPass::Failed), ..Requeue::default() })
        });
        let next = requeue.as_ref().map(|requeue| requeue.next);
        let is_current = || Arc::ptr_eq(&revisions, &self.current());
        self.probe.judge(&job, requeue.as_ref().and_then(|requeue| requeue.last_pass), is_current);
        self.probe.note(&job, requeue.unwrap_or_default());
        match next {
            Some(_) => drop(self.tracked.lock().insert(job.clone(), tracked)),
            None => drop(tracked),
        }
        // A swap during the pass could not see its state, which may hold on to the old revision's stores.
        if next.is_some() && !is_current() {
            self.queue.push(&job, Wakeup::Start);
        }
        if self.queue.finish(&job, next.unwrap_or_default()) {
            debug!(policy, "idle");
        }
        // A later stage than this pass's may be waiting for it to end.
        self.current().trial.iter().for_each(|trial| trial.advance(Some(&job), || self.queue.due_now()));
        self.load.send_modify(|load| *load = Load { passes: load.passes - 1, exclusive: false });
    }
}
