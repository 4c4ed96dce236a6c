//! The Lease that a shard's leader holds.

use std::time::Duration;

use tenon_model::{Key, Object, Type};

/// Assumed for a Lease that states no duration.
const DEFAULT_SECONDS: u32 = 15;

/// The type of Lease objects.
pub fn lease_type() -> Type {
    Type::new("coordination.k8s.io/v1", "Lease")
}

/// The Lease of `shard`, whose hosts use `namespace`.
pub fn key(namespace: &str, shard: &str) -> Key {
    Key::new(Some(namespace), &format!("tenon-{shard}"))
}

/// The shard that a Lease is for, if it has the name for one and is held.
pub fn shard(lease: &Object) -> Option<&str> {
    holder(lease).and(lease.key().name.strip_prefix("tenon-"))
}

/// The identity of the host that holds a Lease, unless it has been released.
pub fn holder(lease: &Object) -> Option<String> {
    lease.field::<String>("/spec/holderIdentity").filter(|holder| !holder.is_empty())
}

/// How long a Lease lasts without a renewal.
pub fn duration(lease: &Object) -> Duration {
    Duration::from_secs(lease.field("/spec/leaseDurationSeconds").unwrap_or(DEFAULT_SECONDS).into())
}
