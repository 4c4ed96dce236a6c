//! The fields of a NifiCluster's spec that scaling depends on.

use serde::{Deserialize, de::IgnoredAny};
use tenon_sdk::prelude::*;

pub(crate) type NifiCluster = Object<Spec>;

pub(crate) const CLUSTER: Kind<NifiCluster> = Kind::new("nifi.konpyutaika.com/v1", "NifiCluster");

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Spec {
    pub(crate) r#type: String,
    pub(crate) nodes: Vec<NodeSpec>,
    nifi_cluster_task_spec: TaskSpec,
    pub(crate) service: Service,
    pub(crate) listeners_config: Listeners,
    pub(crate) client_type: String,
    pub(crate) secret_ref: SecretRef,
    pub(crate) controller_user_identity: String,
    pub(crate) nifi_controller_template: String,
}

impl Spec {
    /// The seconds that one step may take.
    pub(crate) fn timeout(&self) -> i64 {
        let minutes = self.nifi_cluster_task_spec.retry_duration_minutes;
        if minutes > 0 { minutes.saturating_mul(60) } else { 300 }
    }
}

#[derive(Deserialize)]
pub(crate) struct NodeSpec {
    pub(crate) id: i32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TaskSpec {
    retry_duration_minutes: i64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Service {
    pub(crate) headless_enabled: bool,
    pub(crate) service_template: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Listeners {
    pub(crate) internal_listeners: Vec<Listener>,
    pub(crate) cluster_domain: String,
    #[serde(rename = "useExternalDNS")]
    pub(crate) use_external_dns: bool,
    pub(crate) ssl_secrets: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Listener {
    pub(crate) r#type: String,
    pub(crate) container_port: i64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct SecretRef {
    pub(crate) name: String,
    pub(crate) namespace: String,
}

/// A node's id, if `text` is exactly how that id is written. `03` and `+3` must not stand for node 3.
pub(crate) fn parse_id(text: &str) -> Option<i32> {
    text.parse().ok().filter(|id: &i32| id.to_string() == text)
}
