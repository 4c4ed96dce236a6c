//! WebSockets that are open while Caddy's configuration changes.

use anyhow::{Result, ensure};
use reqwest::Upgraded;
use serde_json::json;
use tenon_tests::{POD, SERVICE, eventually, http_client};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{
    Port, Scene,
    scene::{LISTEN_PORT, STATUS, annotation, is_protected, until_more_passes},
};
use crate::support::CLUSTER;

async fn open(scene: &Scene) -> Result<Upgraded> {
    let request = http_client()?.get(scene.url("/echo"));
    Ok(request.header("connection", "upgrade").header("upgrade", "websocket").send().await?.upgrade().await?)
}

async fn echoes(stream: &mut Upgraded) -> Result<()> {
    let mut reply = [0; 4];
    stream.write_all(b"ping").await?;
    stream.read_exact(&mut reply).await?;
    ensure!(reply == *b"ping", "the stream sent {reply:?}");
    Ok(())
}

#[test]
fn a_websocket_outlives_other_changes_and_holds_its_own_pod_while_that_drains() -> Result<()> {
    CLUSTER.test("caddy-streams", async |ns| {
        let scene = Scene::new(ns.clone()).await?;
        let mut host = scene.start_host(json!({"drainTimeoutSeconds": 600})).await?;
        let _first = scene.add_pod("web-0").await?;
        scene.put_service().await?;
        scene.until_active(&["web-0"]).await?;
        let mut stream = eventually("a WebSocket opens", async || open(&scene).await).await?;
        echoes(&mut stream).await?;

        let _second = scene.add_pod("web-1").await?;
        scene.until_active(&["web-0", "web-1"]).await?;
        echoes(&mut stream).await?;

        let (mut other, port) = (scene.service("api"), Port::reserve()?);
        other["metadata"]["annotations"][LISTEN_PORT] = port.number.to_string().into();
        ns.put(SERVICE, "api", other).await?;
        ns.put(POD, "api-0", scene.pod("api")).await?;
        ns.until(SERVICE, "api", |it| annotation(it, STATUS)["active"] == json!(["api-0"])).await?;
        ns.delete(POD, "web-1").await?;
        ns.until_gone(POD, "web-1").await?;
        echoes(&mut stream).await?;

        ns.delete(POD, "web-0").await?;
        scene.until_status(|status| status["draining"]["web-0"].is_string()).await?;
        until_more_passes(&mut host, 2).await?;
        echoes(&mut stream).await?;
        assert!(is_protected(&ns.get(POD, "web-0").await?));
        drop(stream);
        ns.until_gone(POD, "web-0").await?;
        host.stop().await
    })
}
