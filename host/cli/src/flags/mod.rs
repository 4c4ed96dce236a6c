//! The flags and argument parsers that several commands share.

mod cluster;
mod consent;
mod edit;
mod egress;
mod endpoint;
pub(crate) mod names;
mod observe;
mod outside;
mod registry;
mod settings;
mod wait;

pub(crate) use cluster::{HostFlags, Kubeconfig};
pub(crate) use consent::Consent;
pub(crate) use edit::EditFlags;
pub(crate) use egress::{AllowFlags, DnsFlags, OfflineCallFlags};
pub(crate) use endpoint::EndpointFlags;
pub(crate) use observe::{ObserveFlags, Telemetry};
pub(crate) use outside::OutsideFlags;
pub(crate) use registry::RegistryFlags;
pub(crate) use settings::ManifestSettings;
pub(crate) use wait::WaitFlags;
