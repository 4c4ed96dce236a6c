//! A NiFi cluster loses a node and none of its data.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use tenon_tests::{
    Cluster, Namespace, eventually, name,
    nifi::{QUEUED, Rig, example},
    text,
};

use crate::narrator::Narrator;

pub(crate) const CRDS: &[&str] = &[tenon_tests::nifi::CRDS];

const LEAVING: i32 = 3;

pub(crate) async fn show(cluster: &Cluster) -> Result<()> {
    let narrator = &Narrator::chapter("Scaling NiFi down without losing data");
    let ns = &cluster.namespace("nifi").await?;
    let rig = &Rig::start(ns, example()?).await?;
    narrator.say("NiFi itself does not run here; a double on loopback answers its API and holds its queues");
    narrator.say("tenon run nifi.wasm --settings … --allow 'http://*.demo-headless.nifi.svc.cluster.local:…/nifi-api/'");
    let mut host = rig.host("standalone")?.quiet().start().await?;

    let chapter = async {
        rig.until_running().await?;
        narrator.say(format!("nifi      {}", queues(rig)));
        rig.nifi().quirks.offload_rate = Some(QUEUED / 4);
        rig.remove(LEAVING).await?;
        narrator.say(format!("you       take node {LEAVING} out of spec.nodes"));
        follow(ns, rig, narrator).await?;
        rig.until_removed(LEAVING).await
    };
    chapter.await.with_context(|| format!("the host's log ends:\n{}\nthe chapter failed", host.tail()))?;
    host.stop().await?;

    let deletes = ns.writes()?.into_iter().filter(|write| write.verb == "delete" && write.code < 300);
    let deletes: Vec<_> = deletes.map(|write| format!("{}/{}", write.resource, write.name)).collect();
    narrator.say(format!("host      deleted {}", deletes.join(", ")));
    narrator.say(format!("host      asked NiFi for {}", rig.nifi().changes().join(", ")));
    narrator.say(format!("nifi      {}; nothing was lost", queues(rig)));
    Ok(())
}

/// Reports each step, and the data as it moves, until NiFi has forgotten the node.
async fn follow(ns: &Namespace, rig: &Rig, narrator: &Narrator) -> Result<()> {
    let (mut said, mut queued) = (HashSet::new(), QUEUED);
    eventually("the node is removed", async || {
        let events = ns.events("NodeStepChanged").await?;
        for event in events.iter().filter(|event| text(&event["message"]).contains("Downscale")) {
            if said.insert(name(event).to_owned()) {
                narrator.say(format!("policy    {}", text(&event["message"])));
            }
        }
        rig.beat().await?;
        let left = rig.nifi().node(LEAVING).queued;
        if std::mem::replace(&mut queued, left) != left {
            narrator.say(format!("nifi      {}", queues(rig)));
        }
        ensure!(events.iter().any(|event| text(&event["message"]).ends_with("/REMOVED")), "it is not");
        Ok(())
    })
    .await
}

fn queues(rig: &Rig) -> String {
    let nifi = rig.nifi();
    let listed = nifi.nodes().filter(|(_, node)| node.status.is_some());
    let each: Vec<_> = listed.map(|(id, node)| format!("{} on node {id}", node.queued)).collect();
    format!("flow files: {}", each.join(", "))
}
