//! The names that the driver shares with KusionStack's controllers. None of them may change.

use md5::{Digest, Md5};

pub(super) const OPTED_IN: &str = "kusionstack.io/control=true";
pub(super) const CLEAN_FINALIZER: &str = "resource-consist.kusionstack.io/clean-finalizer";
pub(super) const ANY_CLEAN_FINALIZER: &str = "resource-consist.kusionstack.io/clean-*";
pub(super) const ANY_LIFECYCLE_FINALIZER: &str = "prot.podopslifecycle.kusionstack.io/*";
pub(super) const EXPECTED_RECORD: &str = "resource-consist.kusionstack.io/employees-expected-finalizer-added";
pub(super) const LIFECYCLE_RECORD: &str =
    "resource-consist.kusionstack.io/employees-lifecycle-finalizer-recorded";
pub(super) const EXPECTATIONS: &str = "pod.kusionstack.io/available-conditions";
pub(super) const EXPECTATIONS_POINTER: &str =
    "/metadata/annotations/pod.kusionstack.io~1available-conditions";
pub(super) const SERVICE_READY: &str = "pod.kusionstack.io/service-ready";

/// The finalizer on Pods that an employer's backend may be using.
///
/// It depends on the name alone, so employers of two kinds with one name share it.
///
/// ```
/// let finalizer = tenon_sdk::consist::lifecycle_finalizer("checkout-api");
/// assert_eq!(finalizer, "prot.podopslifecycle.kusionstack.io/1fdcbc4ae5615f75");
/// ```
pub fn lifecycle_finalizer(employer: &str) -> String {
    let middle: String = Md5::digest(employer)[4..12].iter().map(|byte| format!("{byte:02x}")).collect();
    ANY_LIFECYCLE_FINALIZER.replace('*', &middle)
}

/// What older controllers put on an employer in place of [`CLEAN_FINALIZER`].
pub(super) fn legacy_finalizer(employer: &str) -> String {
    ANY_CLEAN_FINALIZER.replace('*', employer)
}

/// An employer's entry in a Pod's [`EXPECTATIONS`].
pub(super) fn key(kind: &str, namespace: &str, employer: &str) -> String {
    format!("{kind}/{namespace}/{employer}")
}
