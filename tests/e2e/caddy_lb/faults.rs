//! A Caddy that restarts, is away, is edited by others or refuses, and objects that are wrong.

use anyhow::{Result, ensure};
use serde_json::json;
use tenon_tests::{POD, SERVICE, eventually, text};

use super::{
    scene::{CONDITIONS, LISTEN_PORT, Scene, is_free, is_protected},
    tap::Tap,
};
use crate::support::CLUSTER;

#[test]
fn an_emptied_caddy_is_refilled_and_a_stopped_one_holds_up_a_deletion() -> Result<()> {
    CLUSTER.test("caddy-outage", async |ns| {
        let mut scene = Scene::new(ns.clone()).await?;
        let mut host = scene.start_host(json!({"resyncSeconds": 2})).await?;
        let backends = scene.populate().await?;
        scene.caddy.stop();
        scene.caddy.start().await?;
        scene.until_dials(&backends.each_ref()).await?;
        scene.until_active(&["web-0", "web-1"]).await?;
        assert_eq!(scene.answers().await?, ["web-0", "web-0", "web-1", "web-1"]);

        scene.caddy.stop();
        ns.delete(SERVICE, "web").await?;
        assert_eq!(ns.until_event("GetCurrentEmployeesFailed", "web").await?["type"], "Warning");
        scene.until_status(|status| status["error"].is_string()).await?;
        assert!(ns.list(POD).await?.iter().all(is_protected));
        scene.caddy.start().await?;
        ns.until_gone(SERVICE, "web").await?;
        assert!(ns.list(POD).await?.iter().all(is_free));
        assert!(scene.listener().await?.is_null());
        host.stop().await
    })
}

#[test]
fn an_edit_between_the_read_and_the_write_changes_no_finalizer_and_a_later_pass_converges() -> Result<()> {
    CLUSTER.test("caddy-stale", async |ns| {
        let scene = Scene::new(ns.clone()).await?;
        let tap = Tap::start(scene.caddy.url()).await?;
        let mut host = scene.launch(&tap.url, json!({}))?.start().await?;
        let [zero, one] = scene.populate().await?;

        tap.set(|notes| notes.meddle = true);
        ns.delete(POD, "web-0").await?;
        let two = scene.add_pod("web-2").await?;
        // Passes do not overlap, so by the second refusal the plan that followed the first has been written.
        eventually("Caddy has twice refused to add web-2", async || {
            let calls = tap.writes();
            let refused = calls.iter().filter(|call| call.status == 412 && call.body.contains("web-2"));
            ensure!(refused.count() >= 2, "the writes are {calls:?}");
            Ok(())
        })
        .await?;
        scene.dials(&[&zero, &one]).await?;
        assert!(is_protected(&ns.get(POD, "web-0").await?));
        assert!(!is_protected(&ns.get(POD, "web-2").await?));
        assert!(ns.events("SyncEmployeesFailed").await?.is_empty());

        tap.set(|notes| notes.meddle = false);
        ns.until_gone(POD, "web-0").await?;
        scene.until_active(&["web-1", "web-2"]).await?;
        scene.dials(&[&one, &two]).await?;
        eventually("the edit is undone", async || {
            let listener = scene.listener().await?;
            ensure!(listener["read_timeout"].is_null(), "the listener is {listener}");
            Ok(())
        })
        .await?;
        host.stop().await
    })
}

#[test]
fn a_bad_port_a_taken_port_and_a_malformed_pod_are_reported_and_the_rest_keeps_serving() -> Result<()> {
    CLUSTER.test("caddy-bad-input", async |ns| {
        let scene = Scene::new(ns.clone()).await?;
        let mut host = scene.start_host(json!({})).await?;
        let _backends = scene.populate().await?;

        ns.put(POD, "api-0", scene.pod("api")).await?;
        let _api = scene.serve(&ns, "api-0", "api-0").await?;
        ns.put(SERVICE, "api", scene.service("api")).await?;
        let event = ns.until_event("SyncEmployerFailed", "api").await?;
        assert!(text(&event["message"]).contains(&scene.listen.address()), "{event}");

        let mut service = scene.service("none");
        service["metadata"]["annotations"][LISTEN_PORT] = "65536".into();
        ns.put(SERVICE, "wide", service).await?;
        let event = ns.until_event("GetExpectedEmployerFailed", "wide").await?;
        assert!([LISTEN_PORT, "65536"].iter().all(|part| text(&event["message"]).contains(part)), "{event}");
        assert!(ns.get(POD, "api-0").await?["metadata"]["finalizers"].is_null());

        // Neither has a listener, and that must not keep them from going.
        for name in ["api", "wide"] {
            ns.delete(SERVICE, name).await?;
            ns.until_gone(SERVICE, name).await?;
        }
        assert_eq!(scene.answers().await?, ["web-0", "web-0", "web-1", "web-1"]);

        ns.patch(POD, "web-0", json!({"metadata": {"annotations": {CONDITIONS: "{"}}})).await?;
        let event = ns.until_event("EnsureExpectedFinalizerFailed", "web").await?;
        assert!(text(&event["message"]).contains("web-0"), "{event}");
        ns.delete(POD, "web-1").await?;
        ns.until_gone(POD, "web-1").await?;
        assert_eq!(scene.answers().await?, ["web-0"; 4]);
        assert_eq!(ns.get(POD, "web-0").await?["metadata"]["annotations"][CONDITIONS], "{");
        host.stop().await
    })
}
