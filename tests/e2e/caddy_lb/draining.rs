//! Requests that are running when their Pod leaves.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;
use tenon_tests::{POD, SERVICE, eventually};
use tokio::task::JoinHandle;

use super::{
    backend::Backend,
    caddy::fetch,
    scene::{Scene, is_protected, set_ready, until_more_passes},
};
use crate::support::CLUSTER;

/// Puts `web-0` in service, and sends it a request through Caddy that runs until the backend releases it.
async fn slow_request(scene: &Scene) -> Result<(Backend, JoinHandle<Result<String>>)> {
    let backend = scene.add_pod("web-0").await?;
    scene.put_service().await?;
    scene.until_active(&["web-0"]).await?;
    let url = scene.url("/slow");
    let request = tokio::spawn(async move { Ok(fetch(&url).await?.error_for_status()?.text().await?) });
    eventually("the request reaches web-0", async || {
        ensure!(backend.is_holding(), "it has not arrived");
        Ok(())
    })
    .await?;
    Ok((backend, request))
}

#[test]
fn a_slow_request_survives_its_pods_deletion_and_the_finalizer_goes_only_afterwards() -> Result<()> {
    CLUSTER.test("caddy-drain", async |ns| {
        let (scene, settings) = (Scene::new(ns.clone()).await?, json!({"drainTimeoutSeconds": 600}));
        let mut host = scene.start_host(settings.clone()).await?;
        let (leaving, request) = slow_request(&scene).await?;
        let staying = scene.add_pod("web-1").await?;
        scene.until_active(&["web-0", "web-1"]).await?;

        ns.delete(POD, "web-0").await?;
        let status = scene.until_status(|status| status["draining"]["web-0"].is_string()).await?;
        assert_eq!(status["active"], json!(["web-1"]));
        scene.dials(&[&staying]).await?;
        assert_eq!(scene.answers().await?, ["web-1"; 4]);

        // The drain is kept in the cluster and in Caddy, so a new host carries it on.
        host.kill().await?;
        let mut host = scene.start_host(settings).await?;
        until_more_passes(&mut host, 3).await?;
        assert_eq!(scene.until_status(|_| true).await?, status);
        assert!(is_protected(&ns.get(POD, "web-0").await?));
        assert!(!request.is_finished());

        leaving.release();
        assert_eq!(request.await??, "web-0");
        ns.until_gone(POD, "web-0").await?;
        scene.until_status(|status| status["draining"]["web-0"].is_null()).await?;
        assert!(ns.events("DrainTimedOut").await?.is_empty());
        host.stop().await
    })
}

#[test]
fn a_deleted_service_keeps_its_listener_until_its_requests_have_ended() -> Result<()> {
    CLUSTER.test("caddy-drain-service", async |ns| {
        let scene = Scene::new(ns.clone()).await?;
        let mut host = scene.start_host(json!({"drainTimeoutSeconds": 600})).await?;
        let (backend, request) = slow_request(&scene).await?;
        ns.delete(SERVICE, "web").await?;
        scene.until_dials(&[]).await?;
        until_more_passes(&mut host, 2).await?;
        scene.dials(&[]).await?;
        assert!(is_protected(&ns.get(POD, "web-0").await?));

        backend.release();
        assert_eq!(request.await??, "web-0");
        ns.until_gone(SERVICE, "web").await?;
        assert!(scene.listener().await?.is_null() && !is_protected(&ns.get(POD, "web-0").await?));
        host.stop().await
    })
}

#[test]
fn a_request_that_outlasts_the_drain_timeout_stops_holding_its_pod() -> Result<()> {
    CLUSTER.test("caddy-drain-timeout", async |ns| {
        let scene = Scene::new(ns.clone()).await?;
        let mut host = scene.start_host(json!({"drainTimeoutSeconds": 2})).await?;
        let (backend, request) = slow_request(&scene).await?;
        let start = Instant::now();
        set_ready(&ns, "web-0", false).await?;
        ns.until(POD, "web-0", |pod| !is_protected(pod)).await?;
        assert!(start.elapsed() >= Duration::from_secs(2), "released after {:?}", start.elapsed());
        assert_eq!(ns.until_event("DrainTimedOut", "web").await?["type"], "Warning");
        assert!(!request.is_finished());
        backend.release();
        assert_eq!(request.await??, "web-0");
        host.stop().await
    })
}
