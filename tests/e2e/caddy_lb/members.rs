//! A Service in the host's cluster, with its Pods in two member clusters that have API servers of their own.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_devcluster::ControlPlane;
use tenon_tests::{Cluster, Namespace, POD, SERVICE, text};

use super::scene::{Scene, is_free, is_protected, keys, set_ready, until_more_passes, written};
use crate::support::CLUSTER;

async fn member(namespace: &str) -> Result<Namespace> {
    Cluster::start(ControlPlane::builder().controller_manager(false).nodes(1))
        .await?
        .namespace(namespace)
        .await
}

#[test]
fn namesake_pods_in_two_members_are_kept_apart_and_a_stopped_member_loses_no_upstream() -> Result<()> {
    CLUSTER.test("caddy-members", async |ns| {
        let (east, west) = tokio::try_join!(member(&ns.name), member(&ns.name))?;
        let scene = Scene::new(ns.clone()).await?;
        for cluster in [&ns, &east, &west] {
            cluster.put(POD, "web-0", scene.pod("web")).await?;
        }
        let backends =
            [scene.serve(&east, "web-0", "east").await?, scene.serve(&west, "web-0", "west").await?];
        let mut launch = scene.launch(&scene.caddy.url(), json!({"resyncSeconds": 1}))?;
        for (name, member) in [("east", &east), ("west", &west)] {
            launch = launch.args(["--cluster", &format!("{name}={}", member.cluster.kubeconfig().display())]);
        }
        let mut host = launch.start().await?;
        scene.put_service().await?;
        let all_is_well = |status: &Value| {
            status["active"] == json!(["web-0#east", "web-0#west"]) && status["error"].is_null()
        };
        scene.until_status(all_is_well).await?;
        for member in [&east, &west] {
            member.until(POD, "web-0", |pod| is_protected(pod) && keys(pod) == scene.key()).await?;
        }
        assert_eq!(scene.answers().await?, ["east", "east", "west", "west"]);

        set_ready(&east, "web-0", false).await?;
        east.until(POD, "web-0", |pod| !is_protected(pod)).await?;
        assert!(is_protected(&west.get(POD, "web-0").await?));
        assert_eq!(scene.answers().await?, ["west"; 4]);
        set_ready(&east, "web-0", true).await?;
        east.until(POD, "web-0", is_protected).await?;

        west.cluster.stop_api_server().await;
        scene.until_status(|status| text(&status["error"]).contains("west")).await?;
        until_more_passes(&mut host, 2).await?;
        scene.dials(&backends.each_ref()).await?;
        assert_eq!(scene.answers().await?, ["east", "east", "west", "west"]);
        west.cluster.start_api_server().await?;
        scene.until_status(all_is_well).await?;

        ns.delete(SERVICE, "web").await?;
        ns.until_gone(SERVICE, "web").await?;
        for member in [&east, &west] {
            assert!(is_free(&member.get(POD, "web-0").await?));
        }
        host.stop().await?;
        assert!(written(&ns)?.iter().all(|resource| resource == "services"), "{:?}", ns.writes()?);
        Ok(())
    })
}
