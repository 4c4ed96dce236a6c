//! An operator that was written for controller-runtime is previewed and then taken over, with its source unchanged.

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;
use tenon_tests::{CONFIG_MAP, Cluster, Diff, GoOperator, Host, WIDGET};

use crate::narrator::Narrator;

pub(crate) async fn show(cluster: &Cluster) -> Result<()> {
    let narrator = Narrator::chapter("A controller that already exists");
    if !Command::new("go").arg("version").output().is_ok_and(|it| it.status.success()) {
        narrator.say("left out, because Go is not installed");
        return Ok(());
    }
    narrator.say("tenon init && tenon build, in tests/go-operator; the first time takes some minutes");
    let operator = tokio::task::block_in_place(GoOperator::get)?;
    for crd in GoOperator::crds()? {
        cluster.apply(&crd).await?;
    }
    let ns = cluster.namespace("go").await?;
    let mut native = operator.native(&ns)?.quiet().spawn()?;
    let set = async |value: &str| {
        ns.put(WIDGET, "greeting", json!({"spec": {"value": value}})).await?;
        ns.until(WIDGET, "greeting", |widget| widget["status"]["observed"] == value).await?;
        ns.get(CONFIG_MAP, "greeting").await
    };
    narrator.say(format!("native    made ConfigMap greeting: {}", set("hello").await?["data"]));

    let mut diff = Host::command(cluster.kubeconfig())?;
    diff.args(["diff", "-n", &ns.name]).arg(operator.module());
    Diff::of(diff).await?.says(0, &["No changes."])?;
    narrator.say("diff      No changes.");

    native.stop().await?;
    let mut host = ns.host(&[operator.module()])?.quiet().start().await?;
    host.until_settled(GoOperator::NAME, &["greeting"]).await?;
    ensure!(ns.writes()?.is_empty(), "taking over wrote {:?}", ns.writes()?);
    narrator.say("policy    took over from the native operator, with no write");
    narrator.say(format!("policy    changed ConfigMap greeting: {}", set("hello again").await?["data"]));
    host.stop().await
}
