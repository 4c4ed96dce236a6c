//! What a user does with Tenon's policies: the operations behind the `tenon` command.
//!
//! Every operation runs with the user's own rights, returns data, and prints nothing.
//!
//! - A change takes two steps. The first only reads, and returns what would change: a [`deploy::Plan`], a
//!   [`release::Plan`] or an [`edit::SpecEdit`]. The caller can show it and ask for confirmation. The second step
//!   applies it, and never overwrites a spec that has changed since the first.
//! - [`status`], [`watch`], [`diff`] and [`explain`] show what policies do, or would do.
//! - Progress goes to a callback. Events and errors print as one complete line, which may hold text from the
//!   cluster that the caller must escape.

mod client;
pub mod deploy;
pub mod diff;
pub mod edit;
mod error;
pub mod explain;
#[cfg(test)]
mod fixtures;
pub mod hosts;
mod lease;
pub mod module;
pub mod objects;
mod policy;
pub mod release;
pub mod rollback;
#[cfg(test)]
mod send;
pub mod status;
pub mod wait;
pub mod watch;

pub use client::Client;
pub use error::Error;
pub use lease::{Leader, ShardLease};
pub use policy::Policy;
