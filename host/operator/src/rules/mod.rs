//! What the operator decides, as pure functions of a policy, what its runner has observed, and the time.
//!
//! Nothing here reads a clock, makes a request or touches the engine. The [runner](crate::runner) does that.

pub(crate) mod admission;
pub(crate) mod certificates;
pub(crate) mod conditions;
pub(crate) mod deletion;
#[cfg(test)]
mod fixtures;
pub(crate) mod metrics;
pub(crate) mod modules;
pub(crate) mod rollout;
pub(crate) mod shard;
mod snapshot;
pub(crate) mod state;

pub(crate) use snapshot::Snapshot;

/// A time as status stores it: RFC 3339, in whole seconds.
fn format_time(time: jiff::Timestamp) -> String {
    format!("{time:.0}")
}
