//! Counting one policy's passes.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use prometheus_client::metrics::histogram::Histogram;
use tenon_engine::{Observer, OwnMetric, QueueView, Report};

use crate::summary::{self, Write};

/// In seconds: from a pass that writes nothing to one that runs out of time.
const BUCKETS: [f64; 12] = [0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0, 60.0];

// These series start at zero, since `rate` cannot see the increment that creates one.
pub(super) const RESULTS: &[&str] = &["done", "conflict", "failed"];
pub(super) const CAUSES: &[&str] = &[
    "error", "panic", "trap", "cpu", "memory", "stack", "timeout", "limit", "refused", "write", "held",
    "retry", "host",
];
pub(super) const VERBS: &[&str] = &["apply", "create", "patch", "status", "delete", "evict"];
pub(super) const SKIPS: &[&str] = &["unchanged", "blocked", "dry_run"];
pub(super) const FAILURES: &[&str] = &["conflict", "error"];

/// The metrics of one policy. Its series disappear when it is dropped.
pub struct PolicyMetrics {
    counts: Mutex<Counts>,
    probe: Mutex<Option<QueueView>>,
}

#[derive(Clone)]
pub(super) struct Counts {
    pub(super) policy: String,
    pub(super) controllers: BTreeMap<String, Controller>,
    pub(super) errors: Tally,
    pub(super) made: Tally,
    pub(super) skipped: Tally,
    pub(super) failed: Tally,
    pub(super) swaps: u64,
    pub(super) ready: bool,
    pub(super) loaded: bool,
}

#[derive(Clone)]
pub(super) struct Controller {
    pub(super) passes: Tally,
    pub(super) duration: Histogram,
}

/// Counts by one of a few fixed words.
#[derive(Clone)]
pub(super) struct Tally(pub(super) BTreeMap<&'static str, u64>);

/// A policy at the time of a scrape.
pub(super) struct Reading {
    pub(super) counts: Counts,
    pub(super) waiting: usize,
    pub(super) failing: usize,
    pub(super) paused: usize,
    pub(super) is_reconciling: bool,
    pub(super) own: Vec<OwnMetric>,
    pub(super) dropped_samples: u64,
}

impl Tally {
    fn of(words: &[&'static str]) -> Self {
        Self(words.iter().map(|word| (*word, 0)).collect())
    }

    fn add(&mut self, word: &'static str) {
        *self.0.entry(word).or_default() += 1;
    }
}

impl PolicyMetrics {
    pub(super) fn new(name: &str) -> Self {
        let counts = Counts {
            policy: name.into(),
            controllers: BTreeMap::new(),
            errors: Tally::of(CAUSES),
            made: Tally::of(VERBS),
            skipped: Tally::of(SKIPS),
            failed: Tally::of(FAILURES),
            swaps: 0,
            ready: false,
            loaded: false,
        };
        Self { counts: Mutex::new(counts), probe: Mutex::default() }
    }

    /// Says where to read what a running policy is doing. Without a probe, those gauges are zero.
    pub fn set_probe(&self, probe: Option<QueueView>) {
        *self.probe.lock() = probe;
    }

    /// Says whether the policy is ready. At first it is not.
    pub fn set_ready(&self, ready: bool) {
        self.counts.lock().ready = ready;
    }

    /// Says whether this host has the active revision ready to run. At first it has not.
    pub fn set_loaded(&self, loaded: bool) {
        self.counts.lock().loaded = loaded;
    }

    /// Counts a swap of one running revision for another.
    pub fn swapped(&self) {
        self.counts.lock().swaps += 1;
    }

    /// A host that has lost its Lease writes nothing, even while its last passes are still ending.
    pub(super) fn read(&self, is_leader: bool) -> Reading {
        let probe = self.probe.lock().clone().unwrap_or_default();
        let (own, dropped_samples) = probe.own_metrics();
        Reading {
            own,
            dropped_samples,
            counts: self.counts.lock().clone(),
            waiting: probe.waiting(),
            failing: probe.failing(0).0,
            paused: probe.paused(0).0,
            is_reconciling: is_leader && probe.is_reconciling(),
        }
    }
}

impl Observer for PolicyMetrics {
    fn passed(&self, report: &Report<'_>) {
        let counts = &mut *self.counts.lock();
        if !counts.controllers.contains_key(report.controller) {
            // Following the manifest keeps swaps from piling up the series of controllers that are gone.
            let mut old = std::mem::take(&mut counts.controllers);
            let fresh = || Controller { passes: Tally::of(RESULTS), duration: Histogram::new(BUCKETS) };
            let names = report.grant.manifest.controllers.iter().map(|controller| &controller.name);
            counts.controllers =
                names.map(|name| (name.clone(), old.remove(name).unwrap_or_else(fresh))).collect();
        }
        if let Some(controller) = counts.controllers.get_mut(report.controller) {
            controller.passes.add(report.result.as_str());
            controller.duration.observe(report.ended.duration_since(report.started).as_secs_f64());
        }
        if let Some(error) = report.result.error() {
            counts.errors.add(error.cause.as_str());
        }
        for write in summary::writes(report) {
            match write {
                Write::Made(verb) => counts.made.add(verb),
                Write::Skipped(reason) => counts.skipped.add(reason),
                Write::Failed(reason) => counts.failed.add(reason),
            }
        }
    }
}
