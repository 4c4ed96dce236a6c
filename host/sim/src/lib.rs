//! An in-memory cluster and clock for running policies offline.
//!
//! A [`Simulation`] runs the host's own pass, check and writer; only the API server is imitated. It keeps
//! UIDs, versions, generations, the status subresource, finalizers and garbage collection. A custom resource whose
//! CRD is known is pruned, defaulted and validated, though not by CEL rules. Built-in kinds get no defaults or
//! validation, and no other controller runs: a Pod has the status that the test gives it.
//!
//! The SDK re-exports most of this as `tenon_sdk::testing`, so its names are stable. What only the host calls is
//! `#[doc(hidden)]`.

mod admission;
mod api;
mod apply;
mod cluster;
mod kinds;
mod mistake;
mod record;
mod simulation;
mod validation;
mod view;

pub use cluster::Cluster;
pub use mistake::Mistake;
pub use record::{Event, Fault, Report, Write};
pub use simulation::{Patience, Simulation, Verdict};
