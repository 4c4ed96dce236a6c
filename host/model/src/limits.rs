//! What one pass may use.

use std::time::Duration;

use crate::Manifest;

/// The bounds on one pass. A pass that crosses one fails, and its plan is discarded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Bytes of linear memory.
    pub memory: usize,
    /// CPU time, host calls included. Waiting for HTTP uses none.
    pub cpu: Duration,
    /// Time from start to end.
    pub wall: Duration,
    /// Bytes that the host holds of what the guest hands over for its plan, queries and HTTP requests.
    pub plan_bytes: usize,
    /// Planned writes.
    pub steps: usize,
    /// Planned Events.
    pub events: usize,
    /// Bytes that the host hands to the guest.
    pub read_bytes: usize,
    /// Distinct queries, counting one for each object applied or created.
    pub subscriptions: usize,
    /// Bytes of log lines, spans, standard output and standard error.
    pub log_bytes: usize,
    /// Queries, requests and WASI resources open at once.
    pub handles: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory: 64 << 20,
            cpu: Duration::from_secs(2),
            wall: Duration::from_secs(120),
            plan_bytes: 16 << 20,
            steps: 10_000,
            events: 2_000,
            read_bytes: 256 << 20,
            subscriptions: 20_000,
            log_bytes: 256 << 10,
            handles: 1_000,
        }
    }
}

impl Limits {
    /// The defaults for a module.
    pub fn of(manifest: &Manifest) -> Self {
        let defaults = Self::default();
        Self { memory: manifest.memory_bytes().unwrap_or(defaults.memory), ..defaults }
    }

    /// Bytes that the host keeps until the pass ends: its queries, its HTTP calls with their replies, and Pod logs.
    pub fn kept_bytes(&self) -> usize {
        self.read_bytes / 4
    }
}

/// A limit that a pass crossed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("exceeded its limit of {limit} {unit}")]
pub struct Overrun {
    /// The amount allowed.
    pub limit: usize,
    /// What is counted, in the plural.
    pub unit: &'static str,
}

impl Overrun {
    /// Fails if `used` is more than `limit`.
    pub fn check(used: usize, limit: usize, unit: &'static str) -> Result<(), Self> {
        if used > limit { Err(Self { limit, unit }) } else { Ok(()) }
    }
}
