//! Looking at a running policy from outside.

use std::{
    collections::{BTreeMap, HashSet},
    mem::discriminant,
    sync::Arc,
};

use parking_lot::Mutex;
use tenon_model::{FailureCause, Key, PassError};
use tokio::sync::Notify;

use crate::{
    Handle, OwnMetric, Revision,
    metrics::Metrics,
    pass::Requeue,
    queue::{Job, Queue},
    revision_health::{LastPass, LastPasses, RevisionHealth},
};

/// A view of one policy's queue and failures, which stays valid across swaps.
#[derive(Clone, Default)]
pub struct QueueView {
    pub(crate) queue: Arc<Queue>,
    pub(crate) metrics: Metrics,
    failing: Arc<Mutex<BTreeMap<Job, Failing>>>,
    /// With their UIDs, since several controllers may pass over one object.
    paused: Arc<Mutex<BTreeMap<Job, String>>>,
    policy: Handle,
    last_passes: Arc<Mutex<LastPasses>>,
    health_changed: Arc<Notify>,
}

/// An object whose last pass failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failing {
    /// The controller's name.
    pub controller: Arc<str>,
    /// The object.
    pub key: Key,
    /// Why.
    pub error: PassError,
}

impl QueueView {
    pub(crate) fn of(&self, policy: Handle) -> Self {
        Self { policy, ..self.clone() }
    }

    /// Whether a change would get a pass. It would not while a watch is down.
    pub fn is_reconciling(&self) -> bool {
        self.policy.is_synced()
    }

    /// The active revision, for as long as the policy exists.
    pub fn revision(&self) -> Option<Arc<Revision>> {
        self.policy.revision()
    }

    /// Objects that are waiting for a pass.
    pub fn waiting(&self) -> usize {
        self.queue.waiting()
    }

    /// The policy's own metrics, and how many of its samples have been dropped.
    pub fn own_metrics(&self) -> (Vec<OwnMetric>, u64) {
        self.metrics.read()
    }

    /// How many objects are failing, and the first `limit` of them.
    pub fn failing(&self, limit: usize) -> (usize, Vec<Failing>) {
        let failing = self.failing.lock();
        (failing.len(), failing.values().take(limit).cloned().collect())
    }

    /// How many objects get no pass because they are [paused](crate::PAUSED), and the first `limit` of them.
    pub fn paused(&self, limit: usize) -> (usize, Vec<Key>) {
        let (paused, mut seen) = (self.paused.lock(), HashSet::new());
        let keys: Vec<_> =
            paused.iter().filter(|(_, uid)| seen.insert(*uid)).map(|(job, _)| &job.key).collect();
        (keys.len(), keys.into_iter().take(limit).cloned().collect())
    }

    /// Whether deletions are waiting because of the policy's limit on them.
    pub fn holds_back_deletes(&self) -> bool {
        self.failing.lock().values().any(|failing| failing.error.cause == FailureCause::Held)
    }

    /// Whether the current revision works on any object.
    pub fn revision_health(&self) -> RevisionHealth {
        self.last_passes.lock().revision_health()
    }

    /// Waits until [`Self::revision_health`] has changed.
    pub async fn health_changed(&self) {
        self.health_changed.notified().await;
    }

    /// `is_current` is asked under the lock, so that a pass from before a swap cannot outlast [`Self::start_over`].
    pub(crate) fn judge(&self, job: &Job, last_pass: Option<LastPass>, is_current: impl FnOnce() -> bool) {
        let mut last_passes = self.last_passes.lock();
        let before = last_passes.revision_health();
        if is_current() {
            last_passes.note(job, last_pass);
        }
        if discriminant(&before) != discriminant(&last_passes.revision_health()) {
            self.health_changed.notify_one();
        }
    }

    /// Forgets the passes of the revisions so far.
    pub(crate) fn start_over(&self) {
        *self.last_passes.lock() = LastPasses::default();
    }

    pub(crate) fn note(&self, job: &Job, Requeue { error, paused, .. }: Requeue) {
        match paused {
            Some(uid) => self.paused.lock().insert(job.clone(), uid),
            None => self.paused.lock().remove(job),
        };
        match error {
            Some(error) => {
                let Job { controller, key } = job.clone();
                self.failing.lock().insert(job.clone(), Failing { controller, key, error })
            }
            None => self.failing.lock().remove(job),
        };
    }
}
