//! NiFiKop's own samples on its own CRD, each with one more node to remove.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tenon_tests::{
    Namespace, SECRET, SharedCluster, files,
    nifi::{NIFI_CLUSTER, Rig},
};

static CLUSTER: SharedCluster =
    SharedCluster::new(|| files::documents(&files::upstream("nifi/nifi.konpyutaika.com_nificlusters.yaml")?));

fn sample(file: &str) -> Result<Value> {
    let documents = files::documents(&files::upstream(&format!("nifi/{file}.yaml"))?)?;
    documents.into_iter().find(|object| object["kind"] == "NifiCluster").context("it has no NifiCluster")
}

async fn scale_down(ns: &Namespace, mut cluster: Value) -> Result<()> {
    cluster["spec"]["nodes"].as_array_mut().context("it has no nodes")?.push(json!({"id": 7}));
    let rig = Rig::start(ns, cluster).await?;
    let secret = format!("{}-controller", rig.name);
    ns.put(SECRET, &secret, rig.authority.client_secret(&rig.authority)?).await?;
    let mut host = rig.host("standalone")?.args(["--allow-secret", &secret]).start().await?;
    rig.until_running().await?;
    rig.nifi().quirks.offload_rate = Some(0);
    rig.remove(7).await?;
    rig.until("the offload's start is stored", |cluster| {
        let action = &cluster["status"]["nodesState"]["7"]["gracefulActionState"];
        action["actionStep"] == "OFFLOADING" && action["TaskStarted"].is_string()
    })
    .await?;
    rig.nifi().quirks.offload_rate = None;
    rig.until_removed(7).await?;
    rig.until_running().await?;
    host.stop().await?;
    assert_eq!(host.log()?.lines("pass failed").next(), None);
    Ok(())
}

#[test]
#[ignore = "needs TENON_UPSTREAM"]
fn the_plain_sample_scales_down() -> Result<()> {
    CLUSTER.test("plain", async |ns| scale_down(&ns, sample("simplenificluster")?).await)
}

#[test]
#[ignore = "needs TENON_UPSTREAM"]
fn the_mutual_tls_sample_scales_down() -> Result<()> {
    CLUSTER.test("mutual-tls", async |ns| scale_down(&ns, sample("single_user_nificluster")?).await)
}

#[test]
#[ignore = "needs TENON_UPSTREAM"]
fn the_external_sample_is_left_alone() -> Result<()> {
    CLUSTER.test("external", async |ns| {
        ns.put(NIFI_CLUSTER, "external", sample("nifi_v1_nificluster_external")?).await?;
        // It has no egress rules, so nothing can reach the sample's hosts.
        let launch = ns.host(&[files::policy("nifi")?])?.settings("nifi", &json!({"mode": "standalone"}))?;
        let mut host = launch.start().await?;
        host.until_settled("nifi", &["external"]).await?;
        host.stop().await?;
        assert_eq!(ns.writes()?, []);
        Ok(())
    })
}
