//! A kind that keeps only some of its fields.

use anyhow::{Context, Result};
use serde_json::json;
use tenon_tests::{CONFIG_MAP, POD, WIDGET, files, http_client, text};

use crate::{faults::Meter, support::CLUSTER};

#[test]
fn a_watch_of_labels_follows_them_holds_nothing_else_and_is_sent_only_metadata() -> Result<()> {
    CLUSTER.test("kept-fields", async |ns| {
        let (padding, argument) = ("x".repeat(20_000), "x".repeat(200_000));
        let pod = json!({
            "metadata": {"labels": {"note": "listed"}, "annotations": {"padding": padding}},
            "spec": {"containers": [{"name": "app", "image": "app:1", "args": [argument]}]},
        });
        ns.put(POD, "w", pod).await?;
        let meter = Meter::start(&ns).await?;
        let launch = meter.route(ns.host(&[files::fixture("widget-share")?])?);
        let mut host = launch.args(["--metrics-address", "127.0.0.1:0"]).start().await?;
        ns.put(WIDGET, "w", json!({"metadata": {"labels": {"share": "share-000"}}, "spec": {"value": "a"}}))
            .await?;
        ns.until(CONFIG_MAP, "w", |child| child["data"]["note"] == "listed").await?;
        ns.patch(POD, "w", json!({"metadata": {"labels": {"note": "watched"}}})).await?;
        ns.until(CONFIG_MAP, "w", |child| child["data"]["note"] == "watched").await?;

        let url =
            format!("http://{}/metrics", text(&host.until_logged("serving metrics", 1).await?["address"]));
        let metrics = http_client()?.get(url).send().await?.text().await?;
        let line =
            metrics.lines().find(|line| line.starts_with("tenon_cache_bytes") && line.contains("\"Pod\""));
        let bytes: f64 =
            line.and_then(|line| line.rsplit(' ').next()).context("no Pods are cached")?.parse()?;
        assert!((100.0..500.0).contains(&bytes), "{bytes}");

        ns.delete(POD, "w").await?;
        ns.until(CONFIG_MAP, "w", |child| child["data"] == json!({"value": "a"})).await?;
        let sent = meter.bytes_of(POD);
        assert!((2 * padding.len()..argument.len()).contains(&sent), "{sent}");
        host.stop().await
    })
}
