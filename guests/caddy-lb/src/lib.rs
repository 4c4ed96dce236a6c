//! Keeps a Caddy load balancer in step with Services and their Pods, on the SDK's consist driver.
//!
//! A Service is one of Caddy's servers, called a listener here, and each of its ready Pods is an upstream.

mod adapter;
mod admin;
mod config;
#[cfg(test)]
mod tests;

use std::net::{IpAddr, Ipv4Addr};

use schemars::JsonSchema;
use serde::Deserialize;
use tenon_sdk::{
    consist::{self, Options},
    prelude::*,
};

use crate::adapter::Caddy;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Settings {
    /// Where Caddy's admin API is.
    #[schemars(regex(pattern = r"^https?://[^/?#\s]+(/[^?#\s]*)?$"))]
    admin_url: String,
    /// The IP address that listeners bind to.
    #[serde(default = "loopback")]
    bind_address: IpAddr,
    /// How long a removed Pod is held for its running requests.
    #[serde(default = "seconds::<30>")]
    drain_timeout_seconds: u32,
    /// How often Caddy is checked when nothing changes in the cluster.
    #[serde(default = "seconds::<60>")]
    #[schemars(range(min = 1))]
    resync_seconds: u32,
}

fn loopback() -> IpAddr {
    Ipv4Addr::LOCALHOST.into()
}

fn seconds<const N: u32>() -> u32 {
    N
}

fn policy() -> Policy {
    Policy::new("caddy-lb", env!("CARGO_PKG_VERSION"))
        .consist::<Caddy>(Options::default().in_members().fields(&[]))
        .serve(consist::webhook::<Caddy>)
        .settings::<Settings>()
}

tenon_sdk::export!(policy, server);
