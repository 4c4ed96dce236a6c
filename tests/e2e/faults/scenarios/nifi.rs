//! A NifiCluster is taken in, loses a node and none of its data, and is deleted.

use anyhow::{Result, ensure};
use async_trait::async_trait;
use serde_json::{Value, json};
use tenon_tests::{
    Launch, Namespace, POD, SECRET,
    nifi::{CLAIM, NIFI_CLUSTER, QUEUED, Rig, example, position},
};

use super::{Aliases, Class, Scenario, Script, ensure_count};

pub(super) const SCRIPT: Script = Script {
    policy: "nifi",
    stages: &["create", "shrink", "delete"],
    primary: (NIFI_CLUSTER, "demo"),
    kinds: &[NIFI_CLUSTER, POD, CLAIM, SECRET],
    can_go_back: false,
    classes: &Class::ALL,
    prepare: |ns| Box::pin(prepare(ns)),
};

struct Shrinking {
    ns: Namespace,
    rig: Rig,
    spec: Value,
}

async fn prepare(ns: Namespace) -> Result<Box<dyn Scenario>> {
    let rig = Rig::start(&ns, example()?).await?;
    let spec = ns.get(NIFI_CLUSTER, &rig.name).await?["spec"].take();
    ns.delete(NIFI_CLUSTER, &rig.name).await?;
    ns.until(POD, &rig.node(3), |pod| pod["status"]["phase"] == "Running").await?;
    // The offload takes two heartbeats, so a Pod that went early would take data with it.
    rig.nifi().quirks.offload_rate = Some(QUEUED / 2);
    Ok(Box::new(Shrinking { ns, rig, spec }))
}

#[async_trait(?Send)]
impl Scenario for Shrinking {
    fn host(&self) -> Result<Launch> {
        self.rig.host("standalone")
    }

    async fn act(&self, stage: &str) -> Result<()> {
        match stage {
            "create" => self.ns.put(NIFI_CLUSTER, &self.rig.name, json!({"spec": self.spec})).await.map(drop),
            "shrink" => self.rig.remove(3).await,
            _ => self.ns.delete(NIFI_CLUSTER, &self.rig.name).await,
        }
    }

    async fn ensure_reached(&self, stage: &str) -> Result<()> {
        if stage != "delete" {
            let cluster = self.ns.get(NIFI_CLUSTER, &self.rig.name).await?;
            let has_third = !position(&cluster, 3).is_empty();
            ensure!(
                cluster["status"]["state"] == "ClusterRunning" && has_third == (stage == "create"),
                "{cluster}"
            );
        }
        let outside = self.outside().await?;
        ensure!(outside["flowFilesOnWorkingNodes"] == 3 * QUEUED, "NiFi has {outside}");
        let claims = self.ns.list(CLAIM).await?;
        ensure!(claims.iter().all(|claim| claim["status"]["phase"] == "Bound"), "{claims:?}");
        ensure_count(&self.ns, &[POD, CLAIM, SECRET], if stage == "create" { 3 } else { 2 }).await
    }

    async fn tick(&self) -> Result<()> {
        self.rig.beat().await
    }

    async fn outside(&self) -> Result<Value> {
        let nifi = self.rig.nifi();
        let nodes: Vec<_> =
            nifi.nodes().map(|(id, node)| json!([id, node.status.map(|it| it.name())])).collect();
        let kept: u64 = nifi.nodes().filter(|(_, node)| node.is_working()).map(|(_, node)| node.queued).sum();
        Ok(json!({"nodes": nodes, "flowFilesOnWorkingNodes": kept}))
    }

    fn aliases(&self) -> Aliases {
        let mut aliases = Aliases::default();
        aliases.add(&self.spec["listenersConfig"]["internalListeners"][0]["containerPort"], "<port>");
        aliases
    }
}
