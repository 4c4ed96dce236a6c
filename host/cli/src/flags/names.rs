//! Parsers for the Kubernetes names in arguments.

use tenon_conventions::names::{is_dns_label, is_dns_subdomain};

/// The name of a policy, a shard or a namespace.
pub(crate) fn label(text: &str) -> Result<String, &'static str> {
    is_dns_label(text)
        .then(|| text.into())
        .ok_or("expected at most 63 lower-case letters, digits and hyphens")
}

/// The name of an account or a Secret.
pub(crate) fn object_name(text: &str) -> Result<String, &'static str> {
    is_dns_subdomain(text)
        .then(|| text.into())
        .ok_or("expected at most 253 lower-case letters, digits, hyphens and dots")
}

/// A Secret or ConfigMap that calls may use. Its name may hold `*`, and its namespace may not.
pub(crate) fn granted(text: &str) -> Result<String, &'static str> {
    let name = match text.split_once('/') {
        Some((namespace, name)) => label(namespace).map(|_| name)?,
        None => text,
    };
    object_name(&name.replace('*', "x")).map(|_| text.into())
}
