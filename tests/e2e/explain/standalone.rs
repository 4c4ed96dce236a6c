//! Asking `tenon run`, and replaying with other settings.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};
use tenon_tests::{Diff, Host, files};

use super::items;
use crate::support::{CLUSTER, STUNT, put_stunt};

#[test]
fn a_standalone_host_keeps_its_writes_through_idle_passes_and_records_a_pass() -> Result<()> {
    CLUSTER.test("ex-run", async |ns| {
        let (modules, dir) = ([files::fixture("unruly")?], tempfile::tempdir()?);
        let mut host = ns.host(&modules)?.start().await?;
        let run = async |words: &str| {
            let mut command = Host::command(ns.cluster.kubeconfig())?;
            command.args(words.split(' ')).current_dir(dir.path());
            Diff::of(command).await
        };
        let explain =
            async |more: &str| run(&format!("explain unruly ex-run/s --controller stunt {more}")).await;
        put_stunt(&ns, "s", "behave").await?;
        host.until_settled("unruly", &["s"]).await?;
        for _ in 0..6 {
            explain("--record idle.json")
                .await?
                .says(0, &["+ create ConfigMap ex-run/s", "Saved the pass"])?;
        }
        let told = explain("-o json").await?.json()?;
        let changes = |pass: &Value| pass["changes"]["total"].clone();
        assert_eq!(Vec::from_iter(items(&told["controllers"][0]["passes"]).iter().map(changes)), [1, 0, 0]);

        fs::write(dir.path().join("next.yaml"), "greeting: howdy")?;
        fs::write(dir.path().join("bad.yaml"), "greting: howdy")?;
        run("replay idle.json").await?.says(0, &["The plan is the same"])?;
        run("replay idle.json --settings next.yaml").await?.says(1, &["differs", r#""hello" -> "howdy""#])?;
        run("replay idle.json --settings bad.yaml").await?.says(2, &["bad.yaml", "greting"])?;

        explain("--record next.json --wait --timeout 1s").await?.says(2, &["had no pass within 1s"])?;
        run("explain unruly ex-run-elsewhere/s")
            .await?
            .says(2, &["no policy unruly", "nor does a `tenon run`"])?;
        let other = ns.host(&modules)?.args(["--dry-run"]).start().await?;
        explain("-o json").await?.says(2, &[&host.id().to_string(), "--pid"])?;
        ns.patch(STUNT, "s", json!({"spec": {"act": "rest"}})).await?;
        explain(&format!("--pid {} --record dry.json", other.id())).await?.says(0, &["Dry run at"])
    })
}
