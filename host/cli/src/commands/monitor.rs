//! The metrics and readiness of the policies of one `tenon run`.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::Result;
use tenon_engine::{Cache, Observer, Policy};
use tenon_observe::PolicyMetrics;

use super::observe::{Observatory, ObserveFlags};

pub(crate) struct Monitor {
    pub(crate) observatory: Observatory,
    policies: Mutex<BTreeMap<String, Entry>>,
}

struct Entry {
    metrics: Arc<PolicyMetrics>,
    /// Why the policy is not running.
    obstacle: Option<String>,
}

impl Monitor {
    pub(crate) fn start(flags: &ObserveFlags, cache: Arc<Cache>) -> Result<Arc<Self>> {
        let observatory = flags.start(cache)?;
        observatory.metrics.set_leader(true);
        Ok(Arc::new(Self { observatory, policies: Mutex::default() }))
    }

    /// Who is to be told of a policy's passes. From now on, the host is ready only while that policy runs.
    pub(crate) fn observers(&self, policy: &str) -> Vec<Arc<dyn Observer>> {
        let metrics: Arc<dyn Observer> = self.update(policy, |entry| entry.metrics.clone());
        [metrics].into_iter().chain(self.observatory.observers()).collect()
    }

    /// A revision has to wait. That matters only if there is no earlier one to work on meanwhile.
    pub(crate) fn waiting(&self, policy: &str, reason: &str) {
        self.update(policy, |entry| entry.obstacle = entry.obstacle.is_some().then(|| reason.into()));
    }

    /// A policy has been given a revision: its first, or another.
    pub(crate) fn running(&self, policy: &str, running: &Policy) {
        self.update(policy, |entry| match entry.obstacle.take() {
            Some(_) => entry.metrics.set_probe(Some(running.probe())),
            None => entry.metrics.swapped(),
        });
    }

    pub(crate) fn stopping(&self, policy: &str) {
        self.update(policy, |entry| entry.obstacle = Some("stopping".into()));
    }

    fn update<T>(&self, policy: &str, change: impl FnOnce(&mut Entry) -> T) -> T {
        let mut policies = self.policies.lock().unwrap_or_else(PoisonError::into_inner);
        let fresh =
            || Entry { metrics: self.observatory.metrics.policy(policy), obstacle: Some("starting".into()) };
        let entry = policies.entry(policy.into()).or_insert_with(fresh);
        let result = change(entry);
        entry.metrics.set_ready(entry.obstacle.is_none());
        let obstacles: Vec<_> = policies
            .iter()
            .filter_map(|(name, entry)| Some(format!("{name}: {}", entry.obstacle.as_ref()?)))
            .collect();
        self.observatory.ready.send_modify(|ready| {
            *ready = if obstacles.is_empty() { Ok(()) } else { Err(obstacles.join("; ")) }
        });
        result
    }
}
