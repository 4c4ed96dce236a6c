//! Runs `ReconcilePolicy` objects.
//!
//! ```text
//! spec ─▶ fetch ─▶ compile ─▶ review access ─▶ sync ─▶ admit ─▶ status.active ─▶ engine (leader)
//!                                                                    └─────────▶ serving (every replica)
//! ```
//!
//! Every replica of a shard keeps each of its policies loaded and in sync. The one that holds the shard's
//! Lease also makes the passes, decides on new revisions and writes status.

mod access;
pub mod api;
mod claims;
pub mod explain;
mod fence;
mod host;
mod lease;
mod loader;
mod operator;
mod pace;
mod problem;
pub mod rbac;
mod runner;
mod serving;
mod sources;
mod terms;

pub use claims::{Clusters, Holder};
pub use host::Home;
pub use operator::{Config, Operator, StartError};
pub use problem::Problem;
pub use runner::shard_of;
use tenon_engine::Scope;
use tenon_model::{Selector, Type};

/// The shard of policies without the label [`api::SHARD_LABEL`].
pub const DEFAULT_SHARD: &str = "default";

/// The field manager of the host's own writes.
const MANAGER: &str = "tenon";

/// The type of `ReconcilePolicy` objects.
pub fn policy_type() -> Type {
    Type::new("tenon.dev/v1alpha1", "ReconcilePolicy")
}

/// All of them.
pub fn policy_scope() -> Scope {
    Scope { of: policy_type(), namespace: None, selector: Selector::default() }
}
