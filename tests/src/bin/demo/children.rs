//! An edit to a child is undone, and a kept or orphaned child outlives its Widget.

use anyhow::{Result, ensure};
use kube::api::DeleteParams;
use serde_json::json;
use tenon_tests::{CONFIG_MAP, Cluster, WIDGET, files, name, owners, uid};

use crate::narrator::Narrator;

const WIDGETS: [&str; 3] = ["kept", "orphaned", "plain"];

pub(crate) async fn show(cluster: &Cluster) -> Result<()> {
    let narrator = Narrator::chapter("No child is lost");
    let ns = cluster.namespace("nursery").await?;
    let mut host = ns.host(&[files::policy("widget")?])?.quiet().start().await?;
    for widget in WIDGETS {
        ns.put(WIDGET, widget, json!({"spec": {"value": "right"}})).await?;
    }
    let before = ns.until_count(CONFIG_MAP, WIDGETS.len()).await?;
    narrator.say(format!("three Widgets have a ConfigMap each: {}", WIDGETS.join(", ")));

    let edited = ns.patch(CONFIG_MAP, "plain", json!({"data": {"value": "wrong", "note": "mine"}})).await?;
    narrator.say(format!("DRIFT     someone edits plain to {}", edited["data"]));
    let repaired = ns.until(CONFIG_MAP, "plain", |child| child["data"]["value"] == "right").await?;
    ensure!(repaired["data"]["note"] == "mine", "the repair removed a key that the policy never applied");
    narrator.say(format!("DRIFT     the applied key is put right, and theirs stays: {}", repaired["data"]));

    ns.patch(CONFIG_MAP, "kept", json!({"metadata": {"annotations": {"tenon.dev/keep": "true"}}})).await?;
    ns.until(CONFIG_MAP, "kept", |child| owners(child).is_empty()).await?;
    narrator
        .say("KEEP      kept is annotated tenon.dev/keep=true, and the host takes its owner reference off");

    ns.until_collected(CONFIG_MAP, json!({})).await?;
    ns.delete(WIDGET, "kept").await?;
    ns.delete_with(WIDGET, "orphaned", &DeleteParams::orphan()).await?;
    ns.delete_with(WIDGET, "plain", &DeleteParams::foreground()).await?;
    narrator
        .say("DELETE    all three Widgets: orphaned with --cascade=orphan, plain with --cascade=foreground");
    ns.until_count(WIDGET, 0).await?;
    host.until_settled("widget", &WIDGETS).await?;
    host.stop().await?;

    let after = ns.until_count(CONFIG_MAP, 2).await?;
    for (old, new) in before.iter().zip(&after) {
        ensure!(uid(old) == uid(new) && owners(new).is_empty(), "{} did not outlive its Widget", name(old));
    }
    narrator
        .say("DELETE    plain's ConfigMap is gone; kept and orphaned are the same objects, with no owner");
    Ok(())
}
