//! Simulated nodes: the scheduler, the kubelets and a storage driver, as the API server sees them.
//!
//! A Pod is bound to the Ready, uncordoned node with the fewest Pods among those that its `nodeSelector` and
//! required node affinity allow. There it gets an address of its own in 127.0.0.0/8 and is reported Running
//! and Ready, subject to its readiness gates. When it is deleted it goes at once. The annotations below steer
//! it, and may be changed at any time.
//!
//! A Job's Pod succeeds at once, unless it has [`EXIT_CODE`] or is held by [`READY`]. If it has neither
//! annotation, those of its Namespace count.
//!
//! No container's command is ever run, and volumes hold no data. Probes, taints, resources, a Pod's volumes,
//! affinity between Pods and `restartPolicy` have no effect.

mod addresses;
mod keys;
mod logs;
mod placement;
mod pods;
mod script;
mod status;
mod volumes;

use std::time::Duration;

use futures::FutureExt;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Node;
use kube::{
    Api, Client,
    api::{Patch, PatchParams},
};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

pub use self::keys::{EXIT_CODE, LOG, READY};
pub(crate) use self::volumes::default_class;
use self::{addresses::NODE_IP, keys::SIMULATED, status::time};
use crate::{Error, apply::apply};

/// The pause before listing again, which keeps a loop from spinning while the API server is away.
const RELIST_DELAY: Duration = Duration::from_millis(250);

/// The tasks that play every simulated node, stopped when this is dropped.
pub(crate) struct Simulation {
    client: Client,
    kubelet_port: u16,
    /// Starts the tasks that watch Pods and claims.
    is_needed: CancellationToken,
    _tasks: [AbortOnDropHandle<()>; 3],
}

impl Simulation {
    pub(crate) async fn start(client: Client, tls: rustls::ServerConfig) -> Result<Self, Error> {
        let listener = TcpListener::bind((NODE_IP, 0)).await.map_err(Error::io("listen for log requests"))?;
        let kubelet_port = listener.local_addr().map_err(Error::io("listen for log requests"))?.port();
        let addresses = addresses::Addresses::new(getrandom::u32().map_err(Error::credentials)?);
        let (is_needed, [for_pods, for_claims]) =
            (CancellationToken::new(), [client.clone(), client.clone()]);
        let tasks = [
            tokio::spawn(is_needed.clone().cancelled_owned().then(|()| pods::run(for_pods, addresses))),
            tokio::spawn(is_needed.clone().cancelled_owned().then(|()| volumes::run(for_claims))),
            tokio::spawn(logs::serve(listener, tls, client.clone())),
        ];
        Ok(Self { client, kubelet_port, is_needed, _tasks: tasks.map(AbortOnDropHandle::new) })
    }

    /// Until a node or the controller manager calls for it, no Pod is watched. A benchmark's would fill the memory.
    pub(crate) fn begin(&self) {
        self.is_needed.cancel();
    }

    pub(crate) async fn add(&self, name: &str, extra_labels: &[(&str, &str)]) -> Result<(), Error> {
        self.begin();
        let mut labels =
            json!({SIMULATED: "true", "kubernetes.io/hostname": name, "kubernetes.io/os": "linux"});
        for (key, value) in extra_labels {
            labels[key] = json!(value);
        }
        let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}});
        apply(&self.client, &node).await?;

        let resources = json!({"cpu": "8", "memory": "32Gi", "pods": "10000"});
        let now = time(Timestamp::now());
        let status = json!({
            "capacity": resources,
            "allocatable": resources,
            "addresses": [{"type": "InternalIP", "address": NODE_IP}, {"type": "Hostname", "address": name}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self.kubelet_port}},
            "conditions": [{
                "type": "Ready",
                "status": "True",
                "reason": "KubeletReady",
                "lastHeartbeatTime": now,
                "lastTransitionTime": now,
            }],
        });
        self.report(name, status).await
    }

    pub(crate) async fn heartbeat(&self, name: &str) -> Result<(), Error> {
        let node = self.nodes().get(name).await.map_err(Error::api(format!("read the node {name}")))?;
        let conditions = node.status.and_then(|status| status.conditions).unwrap_or_default();
        let last = conditions.into_iter().filter_map(|condition| condition.last_heartbeat_time);
        // Times are stored in whole seconds, and a heartbeat that changed nothing would reach no watcher.
        let after_last = last.filter_map(|last| last.0.checked_add(SignedDuration::from_secs(1)).ok());
        let beat = time(after_last.fold(Timestamp::now(), Timestamp::max));
        self.report(name, json!({"conditions": [{"type": "Ready", "lastHeartbeatTime": beat}]})).await
    }

    async fn report(&self, name: &str, status: Value) -> Result<(), Error> {
        self.nodes()
            .patch_status(name, &PatchParams::default(), &Patch::Strategic(json!({"status": status})))
            .await
            .map(drop)
            .map_err(Error::api(format!("update the status of the node {name}")))
    }

    fn nodes(&self) -> Api<Node> {
        Api::all(self.client.clone())
    }
}

/// Leaves only the failures that listing again can cure.
fn tolerate(object: &str, result: kube::Result<()>) -> kube::Result<()> {
    match result {
        // The object has changed or gone, and the event that says so is on its way.
        Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => Ok(()),
        // One object that cannot be written must not hold up the rest.
        Err(kube::Error::Api(status)) if matches!(status.code, 400 | 403 | 422) => {
            tracing::warn!(object, cause = status.message, "a simulated node's write was refused");
            Ok(())
        }
        other => other,
    }
}
