//! A Pod, cut down to what a backend needs.

use std::net::{IpAddr, Ipv6Addr};

use serde_json::Value;

use super::names::SERVICE_READY;
use crate::Kind;

pub(super) const POD: Kind = Kind::new("v1", "Pod");

/// What [`Pod::new`] looks at. Probe times, restarts and the like wake nothing.
pub(super) const FIELDS: &[&str] = &[
    "/metadata/deletionTimestamp",
    "/spec/containers/*/ports",
    "/spec/initContainers/*/ports",
    "/spec/initContainers/*/restartPolicy",
    "/status/conditions/*/status",
    "/status/conditions/*/type",
    "/status/podIP",
    "/status/podIPs",
];

/// A Pod as an employee.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pod {
    /// Its name, followed in a member cluster by `#<cluster>`.
    pub name: String,
    /// Its main address, of either family.
    pub ip: Option<IpAddr>,
    /// Its first IPv6 address.
    pub ipv6: Option<Ipv6Addr>,
    /// It is `Ready`, is not terminating, and no `pod.kusionstack.io/service-ready` condition holds it back.
    pub lifecycle_ready: bool,
    ports: Vec<Value>,
}

impl Pod {
    pub(super) fn new(name: String, object: &Value) -> Self {
        let (spec, status) = (&object["spec"], &object["status"]);
        let is_true = |type_: &str| {
            let found = each(&status["conditions"]).find(|condition| condition["type"] == type_);
            found.map(|condition| condition["status"] == "True")
        };
        let sidecars =
            each(&spec["initContainers"]).filter(|container| container["restartPolicy"] == "Always");
        let containers = each(&spec["containers"]).chain(sidecars);
        Self {
            name,
            ip: status["podIP"].as_str().and_then(|ip| ip.parse().ok()),
            ipv6: each(&status["podIPs"]).find_map(|entry| entry["ip"].as_str()?.parse().ok()),
            lifecycle_ready: object["metadata"]["deletionTimestamp"].is_null()
                && is_true("Ready") == Some(true)
                && is_true(SERVICE_READY) != Some(false),
            ports: containers.flat_map(|container| each(&container["ports"])).cloned().collect(),
        }
    }

    /// The number of the container port with this name and protocol, such as `http` and `TCP`.
    pub fn port(&self, name: &str, protocol: &str) -> Option<u16> {
        let fits =
            |port: &&Value| port["name"] == name && port["protocol"].as_str().unwrap_or("TCP") == protocol;
        self.ports.iter().find(fits)?["containerPort"].as_u64()?.try_into().ok()
    }
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
