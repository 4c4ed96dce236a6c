//! The `nifi` policy against the NiFi double.

mod credentials;
mod upstream;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tenon_tests::{
    Namespace, POD, SECRET, eventually, name,
    nifi::{CLAIM, NIFI_CLUSTER, Rig, example, position},
    text,
};

use crate::support::CLUSTER;

/// Writes the status that NiFiKop leaves once node 3 has been taken out of the example.
async fn leave_as_nifikop_would(ns: &Namespace, rig: &Rig) -> Result<()> {
    let entry = |state| {
        json!({
            "configurationState": "ConfigInSync",
            "initClusterNode": true,
            "podIsReady": true,
            "gracefulActionState": {"actionState": state, "errorMessage": ""},
        })
    };
    let (up, down) = (entry("GracefulUpscaleSucceeded"), entry("GracefulDownscaleRequired"));
    rig.remove(3).await?;
    let entries = json!({"1": up, "2": up, "3": down});
    let status = json!({"state": "ClusterRunning", "rootProcessGroupId": "root", "nodesState": entries});
    ns.patch_status(NIFI_CLUSTER, &rig.name, status).await.map(drop)
}

async fn until_warned(ns: &Namespace, reason: &str, part: &str) -> Result<()> {
    eventually(&format!("a {reason} Event says {part:?}"), async || {
        let events = ns.events(reason).await?;
        let messages: Vec<_> = events.iter().map(|event| text(&event["message"])).collect();
        ensure!(messages.iter().any(|message| message.contains(part)), "they say {messages:?}");
        Ok(())
    })
    .await
}

fn is_at(step: &'static str) -> impl Fn(&Value) -> bool {
    move |cluster| position(cluster, 3) == format!("GracefulDownscaleRunning/{step}")
}

#[test]
fn a_standalone_scale_down_keeps_the_data_across_a_crash_of_the_host() -> Result<()> {
    CLUSTER.test("nifi-standalone", async |ns| {
        let rig = Rig::start(&ns, example()?).await?;
        let mut host = rig.host("standalone")?.start().await?;
        rig.until_running().await?;
        rig.nifi().quirks.offload_rate = Some(0);
        rig.remove(3).await?;
        rig.until("node 3 is offloading", is_at("OFFLOADING")).await?;
        host.kill().await?;
        assert!(ns.writes()?.iter().all(|write| write.verb != "delete"));

        let mut host = rig.host("standalone")?.start().await?;
        rig.nifi().quirks.offload_rate = None;
        rig.until_removed(3).await?;
        rig.until_running().await?;
        host.until_settled("nifi", &["demo"]).await?;
        host.stop().await?;
        host.assert_no_diff(&ns, "nifi").await?;
        // If the restart took long, the offload was asked for again.
        let (changes, drain) = (rig.nifi().changes(), ["DISCONNECTING u3", "OFFLOADING u3"]);
        let is_expected = |times| changes == [drain.repeat(times), vec!["DELETE u3"]].concat();
        assert!(is_expected(1) || is_expected(2), "{changes:?}");
        assert!(rig.nifi().requests().iter().all(|request| !request.host.starts_with("demo-3-")));
        for (kind, expected) in
            [(CLAIM, ["demo-1-node", "demo-2-node"]), (SECRET, ["demo-config-1", "demo-config-2"])]
        {
            let all = ns.list(kind).await?;
            let live = all.iter().filter(|object| object["metadata"]["deletionTimestamp"].is_null());
            assert_eq!(live.map(name).collect::<Vec<_>>(), expected);
        }
        assert_eq!(host.log()?.lines("pass failed").next(), None);
        Ok(())
    })
}

#[test]
fn beside_mode_drains_a_node_and_leaves_the_deletes_to_nifikop() -> Result<()> {
    CLUSTER.test("nifi-beside", async |ns| {
        let rig = Rig::start(&ns, example()?).await?;
        leave_as_nifikop_would(&ns, &rig).await?;
        let mut host = rig.host("beside")?.start().await?;
        rig.until("node 3 is offloaded", is_at("OFFLOADED")).await?;

        let removing = json!({"nodesState": {"3": {"gracefulActionState": {"actionStep": "POD_REMOVING"}}}});
        ns.patch_status(NIFI_CLUSTER, "demo", removing).await?;
        ns.delete(POD, &rig.node(3)).await?;
        rig.until_removed(3).await?;
        host.stop().await?;
        assert!(
            ns.writes()?.iter().all(|write| ["nificlusters/status", "events"].contains(&&*write.resource))
        );
        assert_eq!(ns.get(NIFI_CLUSTER, "demo").await?["status"]["rootProcessGroupId"], "root");
        Ok(())
    })
}

#[test]
fn a_dry_run_only_reads_from_nifi() -> Result<()> {
    CLUSTER.test("nifi-dry-run", async |ns| {
        let rig = Rig::start(&ns, example()?).await?;
        leave_as_nifikop_would(&ns, &rig).await?;
        let before = ns.get(NIFI_CLUSTER, "demo").await?;
        let mut host = rig.host("beside")?.args(["--dry-run"]).start().await?;
        let line = host.until_logged("would call", 1).await?;
        assert!(text(&line["call"]).starts_with("PUT ") && text(&line["call"]).ends_with("/u3"), "{line}");
        host.until_logged("would write", 1).await?;
        host.stop().await?;
        let requests = rig.nifi().requests().to_vec();
        assert!(!requests.is_empty() && requests.iter().all(|request| request.method == "GET"));
        assert_eq!(ns.get(NIFI_CLUSTER, "demo").await?, before);
        Ok(())
    })
}
