//! Tenon's Kubernetes API: what the operator and its clients must agree on.
//!
//! - The custom resources: [`ReconcilePolicy`], [`Explanation`], [`PassRecording`] and [`ModulePart`]. The doc
//!   comments on their fields are the descriptions in the [`crds`].
//! - The objects that go with a policy: its account's [`rbac`], its [`ModuleConfigMaps`], its [`webhooks`] and its shard's [`lease`].
//! - The finalizers that a policy [claims](Claim), and how to find and strip them in its [`Clusters`].

mod claims;
mod condition;
mod crd;
mod definition;
mod finalizers;
pub mod lease;
mod module_config_map;
mod module_part;
mod namespace;
pub mod packed;
mod policy;
mod problem;
pub mod rbac;
mod reach;
mod request;
mod resolve;
mod schema;
mod status;
#[cfg(test)]
mod tests;
pub mod webhooks;

pub use claims::Claim;
pub use condition::{Condition, ConditionType, Reason};
pub use crd::crds;
pub use definition::*;
pub use finalizers::{Clusters, FinalizedObject, set_finalizers};
pub use module_config_map::ModuleConfigMaps;
pub use module_part::{ModulePart, ModulePartSpec, module_part_type};
pub use namespace::{HostNamespace, decoded};
pub use policy::*;
pub use problem::Problem;
pub use reach::{Reach, Reconciled};
pub use request::*;
pub use status::*;

/// The field manager of the host's own writes.
pub const HOST_MANAGER: &str = "tenon";
