//! The policy's own counters and gauges, which the host serves as `policy_POLICY__NAME`.
//!
//! ```
//! use tenon_sdk::metrics::{Counter, Gauge};
//!
//! const BACKUPS: Counter = Counter::new("backups", "Backup Jobs that were started.");
//! const DATABASES: Gauge = Gauge::new("databases", "Databases, by phase.");
//! ```
//!
//! Labels should have few values. The host drops a sample that is malformed or past its limits, and logs why.

use crate::{Step, sys::metrics as sys, telemetry::owned};

/// A number that only grows.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    name: &'static str,
    help: &'static str,
}

impl Counter {
    /// The name is in `lower_snake_case`.
    pub const fn new(name: &'static str, help: &'static str) -> Self {
        Self { name, help }
    }

    /// Adds to it, each time that a pass gets here.
    pub fn add(self, amount: f64, labels: &[(&str, &str)]) {
        sys::count(self.name, self.help, &owned(labels), amount, None);
    }

    /// Adds to it only if `step` changes something, so that a repeated pass does not count again.
    pub fn add_if_changed(self, step: &Step, amount: f64, labels: &[(&str, &str)]) {
        sys::count(self.name, self.help, &owned(labels), amount, Some(&step.0));
    }
}

/// A sum over the reconciled objects.
#[derive(Clone, Copy, Debug)]
pub struct Gauge {
    name: &'static str,
    help: &'static str,
}

impl Gauge {
    /// The name is in `lower_snake_case`.
    pub const fn new(name: &'static str, help: &'static str) -> Self {
        Self { name, help }
    }

    /// Sets this object's part of the sum. That stands until its next pass, so set it in every one.
    pub fn set(self, value: f64, labels: &[(&str, &str)]) {
        sys::gauge(self.name, self.help, &owned(labels), value);
    }
}
