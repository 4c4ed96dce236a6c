//! The permissions that a module needs, and the RBAC objects that grant those and no more.

mod describe;
mod offline;
mod rights;
mod roles;

pub use describe::{describe, some_of};
pub use offline::OfflineDiscovery;
pub use rights::required_rights;
pub use roles::{Account, declared_escalations, escalations, objects};
