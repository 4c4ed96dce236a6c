//! A NifiCluster with Pods and disks in a real API server, and the NiFi double on loopback in place of NiFi.

mod authority;
mod front;
mod nodes;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
pub use authority::Authority;
use nifi_double::Nifi;
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use self::{front::Front, nodes::Nodes};
use crate::{Kind, Launch, Namespace, POD, SECRET, eventually, files, name, text};

/// The policy's own CRD.
pub const CRDS: &str = "guests/nifi/crds.yaml";
/// NiFiKop's `NifiCluster`.
pub const NIFI_CLUSTER: Kind = Kind::new("nifi.konpyutaika.com/v1", "NifiCluster", "nificlusters");
/// `PersistentVolumeClaim`.
pub const CLAIM: Kind = Kind::new("v1", "PersistentVolumeClaim", "persistentvolumeclaims");

/// The flow files that each node starts with.
pub const QUEUED: u64 = 100;

/// The policy's example: the cluster `demo`, with nodes 1 to 3.
pub fn example() -> Result<Value> {
    files::repository_documents(&["guests/nifi/example.yaml"])?.pop().context("the example is empty")
}

/// A node's state and step, as `GracefulDownscaleRunning/OFFLOADING`. It is empty if the node has no entry.
pub fn position(cluster: &Value, id: i32) -> String {
    let action = &cluster["status"]["nodesState"][id.to_string()]["gracefulActionState"];
    format!("{}/{}", text(&action["actionState"]), text(&action["actionStep"])).trim_end_matches('/').into()
}

/// Creates a node's Pod and claim, both named `<cluster>-<id>-node`, and its Secret.
pub async fn put_node(ns: &Namespace, cluster: &str, id: i32) -> Result<()> {
    let metadata = json!({"labels": {
        "app": "nifi",
        "nifi_cr": cluster,
        "nodeId": id.to_string(),
        "nifi.konpyutaika.com/nifi-data": "true",
        "nifi.konpyutaika.com/nifi-volume-reclaim-policy": "Delete",
    }});
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let name = format!("{cluster}-{id}-node");
    let pod = json!({
        "restartPolicy": "Never",
        "containers": [{"name": "nifi", "image": "nifi"}],
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}],
    });
    ns.put(CLAIM, &name, json!({"metadata": metadata, "spec": claim})).await?;
    ns.put(POD, &name, json!({"metadata": metadata, "spec": pod})).await?;
    ns.put(SECRET, &format!("{cluster}-config-{id}"), json!({})).await.map(drop)
}

/// One cluster and its double.
pub struct Rig {
    /// The issuer of the double's certificate.
    pub authority: Authority,
    /// The cluster's name.
    pub name: String,
    ns: Namespace,
    ids: Vec<i32>,
    nodes: Arc<Nodes>,
    rule: String,
    _front: Front,
}

impl Rig {
    /// Creates a headless cluster with a connected node for each in its spec. The double is as secure as the
    /// spec says, and its port replaces the spec's.
    pub async fn start(ns: &Namespace, mut cluster: Value) -> Result<Self> {
        let (name, spec) = (name(&cluster).to_owned(), &mut cluster["spec"]);
        let listener = TcpListener::bind("127.0.0.1:0").await.context("cannot listen on loopback")?;
        let (port, authority) = (listener.local_addr()?.port(), Authority::generate()?);
        let domain = format!("{name}-headless.{}.svc.cluster.local", ns.name);
        let has_login = spec["clientType"] == "basic";
        let is_secure = has_login || spec["listenersConfig"]["sslSecrets"].is_object();
        let tls =
            is_secure.then(|| authority.server_config(&format!("*.{domain}"), !has_login)).transpose()?;
        let scheme = if is_secure { "https" } else { "http" };
        let mut listeners = spec["listenersConfig"]["internalListeners"].as_array_mut().into_iter().flatten();
        listeners.find(|it| it["type"] == scheme).context("no listener fits")?["containerPort"] = port.into();

        let ids = spec["nodes"].as_array().into_iter().flatten().map(|node| node["id"].clone());
        let nifi = Mutex::new(Nifi::new(&name, &domain, port));
        let nodes = Arc::new(Nodes { nifi, ns: ns.clone(), cluster: name.clone() });
        let rig = Self {
            authority,
            name,
            ns: ns.clone(),
            ids: serde_json::from_value(ids.collect())?,
            rule: format!("{scheme}://*.{domain}:{port}/nifi-api/"),
            _front: Front::serve(listener, tls, nodes.clone()),
            nodes,
        };
        for &id in &rig.ids {
            rig.add_node(id).await?;
        }
        ns.put(NIFI_CLUSTER, &rig.name, cluster).await?;
        Ok(rig)
    }

    async fn add_node(&self, id: i32) -> Result<()> {
        self.nifi().join(id, QUEUED);
        put_node(&self.ns, &self.name, id).await
    }

    /// The name of a node's Pod and claim.
    pub fn node(&self, id: i32) -> String {
        self.nodes.pod(id)
    }

    /// The double.
    pub fn nifi(&self) -> MutexGuard<'_, Nifi> {
        self.nodes.nifi.lock()
    }

    /// Prepares a host that may call only the double, and looks at it every second.
    pub fn host(&self, mode: &str) -> Result<Launch> {
        let settings = json!({"mode": mode, "intervals": {"running": 1, "timeout": 1, "notReady": 1}});
        let launch = self.ns.host(&[files::policy("nifi")?])?.settings("nifi", &settings)?;
        Ok(launch.args(["--allow", &self.rule, "--resolve", "*.svc.cluster.local=127.0.0.1"]))
    }

    /// Takes a node out of the spec.
    pub async fn remove(&self, id: i32) -> Result<()> {
        let mut nodes = self.ns.get(NIFI_CLUSTER, &self.name).await?["spec"]["nodes"].take();
        nodes.as_array_mut().context("the spec has no nodes")?.retain(|node| node["id"] != id);
        self.ns.patch(NIFI_CLUSTER, &self.name, json!({"spec": {"nodes": nodes}})).await.map(drop)
    }

    /// One heartbeat of the double.
    pub async fn beat(&self) -> Result<()> {
        self.nodes.current().await?.tick();
        Ok(())
    }

    /// Keeps the double's heart beating until `holds` is true of the NifiCluster.
    pub async fn until(&self, what: &str, holds: impl Fn(&Value) -> bool) -> Result<()> {
        eventually(what, async || {
            self.beat().await?;
            let cluster = self.ns.get(NIFI_CLUSTER, &self.name).await?;
            ensure!(holds(&cluster), "its status is {}", cluster["status"]);
            Ok(())
        })
        .await
    }

    /// Waits until a standalone policy has taken in every node.
    pub async fn until_running(&self) -> Result<()> {
        self.until("the cluster runs", |cluster| cluster["status"]["state"] == "ClusterRunning").await
    }

    /// Waits until a node's entry is dropped, and checks that the node is gone and that its data is not.
    pub async fn until_removed(&self, id: i32) -> Result<()> {
        self.until(&format!("node {id} has no entry"), |cluster| position(cluster, id).is_empty()).await?;
        ensure!(self.ns.find(POD, &self.node(id)).await?.is_none(), "node {id} still has a Pod");
        let mut nifi = self.nifi();
        ensure!(nifi.node(id).status.is_none(), "NiFi still lists node {id}");
        let kept: u64 = nifi.nodes().filter(|(_, node)| node.is_working()).map(|(_, node)| node.queued).sum();
        let all = QUEUED * self.ids.len() as u64;
        ensure!(kept == all, "only {kept} of {all} flow files are on working nodes");
        Ok(())
    }
}
