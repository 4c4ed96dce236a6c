//! The metrics, readiness and last passes of standalone policies.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use tenon_engine::{Observer, Policy, QueueView};
use tenon_explain::{PassRecorder, PassRecorders};
use tenon_observe::{Metrics, PolicyMetrics, Readiness};
use tokio::sync::watch;

/// Reports the process as ready while every policy runs.
pub struct Monitor {
    metrics: Arc<Metrics>,
    recorders: PassRecorders,
    observers: Vec<Arc<dyn Observer>>,
    ready: watch::Sender<Readiness>,
    policies: Mutex<BTreeMap<String, PolicyHealth>>,
}

struct PolicyHealth {
    metrics: Arc<PolicyMetrics>,
    recorder: Arc<PassRecorder>,
    probe: QueueView,
    /// Why the policy is not running.
    obstacle: Option<String>,
}

impl Monitor {
    /// `observers` are told of every policy's passes, as `metrics` are. Passes are remembered within `journal_bytes`.
    pub fn new(
        metrics: Arc<Metrics>,
        observers: Vec<Arc<dyn Observer>>,
        ready: watch::Sender<Readiness>,
        journal_bytes: usize,
    ) -> Self {
        metrics.set_leader(true);
        Self {
            metrics,
            recorders: PassRecorders::new(journal_bytes),
            observers,
            ready,
            policies: Mutex::default(),
        }
    }

    /// Who is to be told of a policy's passes. From now on, the host is ready only while that policy runs.
    pub(super) fn observers(&self, policy: &str) -> Vec<Arc<dyn Observer>> {
        let metrics: Arc<dyn Observer> = self.update(policy, |health| health.metrics.clone());
        [metrics, self.recorder(policy)].into_iter().chain(self.observers.iter().cloned()).collect()
    }

    pub(super) fn recorder(&self, policy: &str) -> Arc<PassRecorder> {
        self.update(policy, |health| health.recorder.clone())
    }

    /// A revision has to wait. That matters only if there is no earlier one to work on meanwhile.
    pub(super) fn waiting(&self, policy: &str, reason: &str) {
        self.update(policy, |health| health.obstacle = health.obstacle.is_some().then(|| reason.into()));
    }

    /// A policy has been given a revision: its first, or another.
    pub(super) fn running(&self, policy: &str, running: &Policy) {
        self.attach(policy, running);
        self.update(policy, |health| match health.obstacle.take() {
            Some(_) => health.metrics.set_probe(Some(running.probe())),
            None => health.metrics.swapped(),
        });
    }

    /// A policy has been stopped for a moment, and has a new queue.
    pub(super) fn restarted(&self, policy: &str, running: &Policy) {
        self.attach(policy, running);
        self.update(policy, |health| health.metrics.set_probe(Some(running.probe())));
    }

    fn attach(&self, policy: &str, running: &Policy) {
        self.recorder(policy).attach(running.handle());
        self.update(policy, |health| health.probe = running.probe());
    }

    /// Each policy's name and queue, and why it is not running.
    pub(super) fn probes(&self) -> Vec<(String, QueueView, Option<String>)> {
        self.policies
            .lock()
            .iter()
            .map(|(name, it)| (name.clone(), it.probe.clone(), it.obstacle.clone()))
            .collect()
    }

    pub(super) fn stopping(&self, policy: &str) {
        self.update(policy, |health| health.obstacle = Some("stopping".into()));
    }

    fn update<T>(&self, policy: &str, change: impl FnOnce(&mut PolicyHealth) -> T) -> T {
        let mut policies = self.policies.lock();
        let fresh = || PolicyHealth {
            metrics: self.metrics.policy(policy),
            recorder: self.recorders.of(policy),
            probe: QueueView::default(),
            obstacle: Some("starting".into()),
        };
        let health = policies.entry(policy.into()).or_insert_with(fresh);
        let result = change(health);
        health.metrics.set_ready(health.obstacle.is_none());
        health.metrics.set_loaded(health.obstacle.is_none());
        let obstacles: Vec<_> = policies
            .iter()
            .filter_map(|(name, health)| Some(format!("{name}: {}", health.obstacle.as_ref()?)))
            .collect();
        self.ready.send_modify(|ready| {
            *ready = if obstacles.is_empty() {
                Readiness::Ready
            } else {
                Readiness::NotReady(obstacles.join("; "))
            }
        });
        result
    }
}
