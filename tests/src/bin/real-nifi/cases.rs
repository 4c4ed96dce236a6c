//! The cases. Each loads every node with numbered FlowFiles, and ends by reading them all back.

use std::{fmt, time::Instant};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::json;
use tenon_tests::{CLAIM, POD, SECRET, nifi::position};

use crate::{
    checks::{self, Subject},
    network,
    nifi::{LOAD, Nifi, Tally},
    relay::{self, Relay},
    stage::{Stage, pod},
};

/// In an order that starts few nodes.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Case {
    /// A node is put back in the spec while it offloads
    Revert,
    /// One node of three leaves
    Plain,

    /// NiFi never reports that an offload has finished
    Unreported,
    /// An offload is slow enough to be asked for again, and data goes on arriving at every node
    Arriving,
    /// The host is killed after each call that changes NiFi, before it has the reply
    HostKilled,
    /// A node dies while it offloads, and restarts
    Death,
    /// A node dies while it offloads, and its Pod is deleted
    PodLost,
    /// NiFi passes the checks that the double is held to
    Checks,
    /// The coordinator leaves
    Coordinator,
    /// Two nodes leave at once, one of them the coordinator
    Two,
    /// A node leaves a cluster that the host calls with a client certificate
    MutualTls,
    /// A node leaves a cluster that the host logs in to
    Login,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

impl Case {
    pub(crate) fn is_secure(self) -> bool {
        matches!(self, Self::MutualTls | Self::Login)
    }

    /// Returns a summary.
    pub(crate) async fn run(self, stage: &mut Stage) -> Result<String> {
        let nodes = match self {
            Self::Plain | Self::Coordinator | Self::Checks | Self::Two | Self::MutualTls => 3,
            _ => 2,
        };
        stage.grow_to(nodes).await?;
        if self == Self::Checks {
            return run_checks(stage).await;
        }
        stage.nifi.fill(&stage.wanted, LOAD).await?;
        let (id, began) = (stage.follower().await?, Instant::now());
        match self {
            Self::Plain | Self::MutualTls | Self::Checks => scale_down(stage, &[id]).await?,
            Self::Revert => revert(stage, id).await?,
            Self::Coordinator => {
                let coordinator = stage.nifi.coordinator(id).await?;
                scale_down(stage, &[coordinator]).await?;
            }
            Self::Unreported => unreported(stage, id).await?,
            Self::Arriving => arriving(stage, id).await?,
            Self::HostKilled => host_killed(stage, id).await?,
            Self::Death => death(stage, id).await?,
            Self::PodLost => pod_lost(stage, id).await?,
            Self::Two => {
                let coordinator = stage.nifi.coordinator(id).await?;
                scale_down(stage, &[id, coordinator]).await?;
            }
            Self::Login => login(stage, id).await?,
        }
        let seconds = began.elapsed().as_secs();
        let tally @ Tally { duplicates, .. } = stage.nifi.read_back().await?;
        ensure!(duplicates == 0 || matches!(self, Self::Death | Self::PodLost), "{tally}");
        Ok(format!("settled in {seconds} s; {tally}"))
    }
}

async fn run_checks(stage: &mut Stage) -> Result<String> {
    let ids = stage.wanted.as_slice().try_into().context("the checks need exactly three nodes")?;
    stage.host = None;
    let passed = checks::run(&mut stage.nifi, ids).await?;
    stage.nifi.drain().await?;
    Ok(format!("{passed} checks"))
}

async fn scale_down(stage: &mut Stage, ids: &[i32]) -> Result<()> {
    stage.remove(ids).await?;
    until_removed(stage, ids).await
}

/// Waits until these nodes are gone, and their claims with them.
async fn until_removed(stage: &mut Stage, ids: &[i32]) -> Result<()> {
    stage.until_settled().await?;
    for &id in ids {
        ensure!(!stage.has_disk(id).await?, "node {id} still has its claim");
        stage.ns.until_gone(CLAIM, &pod(id)).await?;
    }
    Ok(())
}

/// Takes a node out of the spec, and waits until some of its data has moved and some has not.
async fn offload_partly(stage: &mut Stage, id: i32) -> Result<()> {
    network::set_slow(id, true)?;
    stage.remove(&[id]).await?;
    stage.until_step(id, "OFFLOADING").await?;
    let left = stage.nifi.until("some data has moved", async |nifi| {
        Some(nifi.queued(id).await?).filter(|left| *left < LOAD).context("none has")
    });
    ensure!(left.await? > 0, "the offload was too quick to interrupt");
    Ok(())
}

async fn revert(stage: &mut Stage, id: i32) -> Result<()> {
    let all = stage.wanted.clone();
    offload_partly(stage, id).await?;
    stage.want(all).await?;
    stage.until("it is to connect", async |_, cluster| Ok(position(cluster, id).contains("Upscale"))).await?;
    network::set_slow(id, false)?;
    stage.until_settled().await?;
    ensure!(stage.has_disk(id).await?, "node {id} has lost its claim");
    stage.nifi.fill(&[id], 100).await.context("it does not work again")
}

async fn unreported(stage: &mut Stage, id: i32) -> Result<()> {
    let coordinator = stage.nifi.coordinator(id).await?;
    stage.nifi.offload_unreported(coordinator, id).await?;
    scale_down(stage, &[id]).await
}

async fn arriving(stage: &mut Stage, id: i32) -> Result<()> {
    let (all, mut orders, mut was_asked_again) = (stage.wanted.clone(), Vec::new(), false);
    network::set_slow(id, true)?;
    // The leaving node is at work when it is asked to stop.
    for _ in 0..200 {
        stage.nifi.order(id, 10)?;
    }
    stage.remove(&[id]).await?;
    let settled = stage.until("the node is gone", async |stage, cluster| {
        for &node in &all {
            orders.push(stage.nifi.order(node, 10)?);
        }
        let action = &cluster["status"]["nodesState"][id.to_string()]["gracefulActionState"];
        was_asked_again |= action["errorMessage"].to_string().contains("asked for it again");
        Ok(stage.is_settled(cluster))
    });
    settled.await?;
    network::set_slow(id, false)?;
    ensure!(was_asked_again, "the offload was too quick to be asked for again");
    ensure!(orders.iter().any(|order| order.exists()), "no data arrived during the drain");
    until_removed(stage, &[id]).await
}

async fn host_killed(stage: &mut Stage, id: i32) -> Result<()> {
    let (mut relay, mut changes) = (Relay::start(stage.nifi.client()).await?, Vec::new());
    stage.host = None;
    stage.remove(&[id]).await?;
    let settled = stage.until("the node is gone", async |stage, cluster| {
        if let Ok(change) = relay.changes.try_recv() {
            changes.push(change);
            stage.host = None;
        }
        if stage.host.is_none() {
            stage.host = Some(stage.launch(|_| relay::ADDRESS.into())?.start().await?);
        }
        Ok(stage.is_settled(cluster))
    });
    settled.await?;
    // An offload that lasts is asked for again.
    let drains = ["DISCONNECTING", "OFFLOADING"].repeat((changes.len() / 2).max(1));
    ensure!(changes == [drains, vec!["DELETE"]].concat(), "NiFi was asked for {changes:?}");
    until_removed(stage, &[id]).await
}

/// Kills a node in the middle of its offload, and checks that the policy leaves its Pod and claim alone.
async fn die_while_offloading(stage: &mut Stage, id: i32) -> Result<()> {
    offload_partly(stage, id).await?;
    stage.nifi.kill(id);
    network::set_slow(id, false)?;
    stage.nifi.heartbeats(6).await;
    let step = position(&stage.tend().await?, id);
    ensure!(step.ends_with("/OFFLOADING") && stage.has_disk(id).await?, "the dead node is at {step:?}");
    Ok(())
}

async fn death(stage: &mut Stage, id: i32) -> Result<()> {
    die_while_offloading(stage, id).await?;
    // On a busy machine, the start alone can outlast the usual five minutes.
    stage.patch_spec(json!({"nifiClusterTaskSpec": {"retryDurationMinutes": 20}})).await?;
    stage.nifi.start(id)?;
    let answers = async |nifi: &mut Nifi| nifi.queued(id).await;
    stage.nifi.until("it has started", answers).await?;
    until_removed(stage, &[id]).await?;
    stage.patch_spec(json!({"nifiClusterTaskSpec": null})).await
}

async fn pod_lost(stage: &mut Stage, id: i32) -> Result<()> {
    die_while_offloading(stage, id).await?;
    stage.ns.delete(POD, &pod(id)).await?;
    stage.until_settled().await?;
    ensure!(stage.has_disk(id).await?, "node {id} has lost its claim, which held data");
    // The coordinator goes on trying to tell the dead node to disconnect, and a new one would obey.
    stage.nifi.heartbeats(12).await;
    // The rest of the data is read from that claim.
    stage.add(vec![id]).await
}

async fn login(stage: &mut Stage, id: i32) -> Result<()> {
    stage.patch_spec(json!({"clientType": "basic", "secretRef": {"name": "account"}})).await?;
    let certificate = stage.ns.get(SECRET, "demo-controller").await?;
    stage.ns.delete(SECRET, "demo-controller").await?;
    scale_down(stage, &[id]).await?;
    stage.ns.put(SECRET, "demo-controller", json!({"data": certificate["data"]})).await?;
    stage.patch_spec(json!({"clientType": "tls"})).await
}
