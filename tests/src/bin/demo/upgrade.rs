//! A faulty upgrade is shown and stopped, and a good one rolls out.

use std::{fs, process::Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tenon_tests::{CONFIG_MAP, Cluster, Host, Installation, POLICY, WIDGET, files, name};

use crate::narrator::Narrator;

const WIDGETS: usize = 30;

/// Runs `tenon` where the modules are, as a user would, and shows all that it prints.
async fn type_in(tenon: &Installation, line: &str, exit_code: i32) -> Result<()> {
    println!("\n$ tenon {line}");
    let mut command = tokio::process::Command::from(tenon.command()?);
    command.args(line.split(' ')).current_dir(tenon.module_dir());
    let status = command
        .stdout(Stdio::inherit())
        .stderr(Stdio::inherit())
        .status()
        .await
        .context("cannot run tenon")?;
    ensure!(status.code() == Some(exit_code), "`tenon {line}` ended with {status}");
    Ok(())
}

/// Leaves its operator running.
pub(crate) async fn show(cluster: &Cluster) -> Result<(Installation, Host)> {
    let narrator = Narrator::chapter("Upgrading without fear");
    let ns = cluster.namespace("shop").await?;
    let tenon = Installation::new(&ns).await?;
    let (first, faulty) = (files::policy("widget")?, files::fixture("widget-faulty")?);
    for (module, file) in [(&faulty, "faulty.wasm"), (&files::fixture("widget-next")?, "good.wasm")] {
        fs::copy(module, tenon.module_dir().join(file))?;
    }
    let mut host = tenon.operator_of("default")?.quiet().spawn()?;
    tenon.authorise("widget", &faulty).await?;
    let spec =
        json!({"module": tenon.stage(&first)?, "serviceAccountName": "widget", "namespaces": [ns.name]});
    ns.put(POLICY, "widget", json!({"spec": spec})).await?;
    for number in 1..=WIDGETS {
        let value = if number == 7 { "two words".into() } else { format!("v{number}") };
        ns.put(WIDGET, &format!("w{number}"), json!({"spec": {"value": value}})).await?;
    }
    let names: Vec<_> =
        ns.until_count(CONFIG_MAP, WIDGETS).await?.iter().map(|child| name(child).to_owned()).collect();
    host.until_settled("widget", &names).await?;
    let before = ns.list(CONFIG_MAP).await?;
    narrator.say(format!("an operator runs widget 0.1.0 over {WIDGETS} Widgets, with the default settings"));

    let home = &tenon.home.name;
    type_in(&tenon, "diff faulty.wasm --name widget", 1).await?;
    type_in(&tenon, &format!("deploy faulty.wasm --name widget -n {home}"), 2).await?;
    ensure!(ns.list(CONFIG_MAP).await? == before, "the faulty version changed something");
    println!();
    narrator.say(format!("all {WIDGETS} ConfigMaps are as they were"));

    type_in(&tenon, &format!("deploy good.wasm --name widget -n {home}"), 0).await?;
    let is_upgraded = |(old, new): (&Value, &Value)| {
        old["metadata"]["uid"] == new["metadata"]["uid"] && new["data"]["upper"].is_string()
    };
    let upgraded = before.iter().zip(&ns.list(CONFIG_MAP).await?).filter(|pair| is_upgraded(*pair)).count();
    ensure!(upgraded == WIDGETS, "only {upgraded} ConfigMaps were upgraded in place");
    println!();
    narrator.say(format!("all {WIDGETS} have the new field, and none was made anew"));
    Ok((tenon, host))
}
