//! What a module, or a change in Git, would do to a live cluster. It needs only the right to read, and stores nothing.
//!
//! [`run`] finds the policies that a [`Request`] concerns. For each, it has the engine make a forecast of the new
//! revision, and sets that against the active one, the account's rights and the rules of the rollout.

mod access;
mod anyway;
mod compare;
mod crds;
mod dry_runs;
mod edits;
mod egress;
mod error;
mod files;
mod pending;
mod report;
mod request;
mod roles;
mod rollout;
mod run;
mod sources;
mod subject;
mod terms;

pub use egress::Blocked;
pub use error::Error;
pub use report::{Diff, Edit, LeftOut, Review, Rollout, RolloutOutcome, Sign, Term, Topic, Version};
pub use request::Request;
pub use run::run;
pub use tenon_engine::Progress;
