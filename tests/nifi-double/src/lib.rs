//! An imitation of a NiFi cluster: its membership, the REST calls that change it, and the data queued on each
//! node, so that a test can see a loss. `cargo xtask nifi` holds it and real NiFi to the same checks.
//!
//! It has no clock and does no I/O. [`Nifi::tick`] is one heartbeat, and [`Nifi::handle`] answers one request.

mod cluster;
mod node;
mod rest;

pub use cluster::{Nifi, Quirks};
pub use node::{Node, Status};
pub use rest::{Reply, Request};

#[cfg(test)]
mod tests;
