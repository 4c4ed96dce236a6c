//! The operator in `tests/go-operator`, natively and as a module.

use std::{fs, time::Instant};

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use tenon_tests::{CONFIG_MAP, GoOperator, Host, Kind, Namespace, Usage, WIDGET};

use crate::{
    Terms,
    contender::{Contender, compile, tenon, turns},
    metrics::{self, Metrics},
    pods::create_pods,
    report::{MEGABYTE, Runs, median, spread, table, target},
    widgets::{at_rest, populate, stage_with, verify, widget_name},
};

const STUNT: Kind = Kind::new("test.example.com/v1", "Stunt", "stunts");
const PODS: usize = 5000;

const CPU: usize = 1;
const WRITES: usize = 2;

pub(crate) async fn run(terms: &Terms) -> Result<()> {
    let (operator, count) = (tokio::task::block_in_place(GoOperator::get)?, terms.widgets[0]);
    let (mut runs, mut idle, mut busy) = (Runs::new(), Vec::new(), Vec::new());
    for round in 0..terms.rounds {
        for contender in turns(&[Contender::Tenon, Contender::ControllerRuntime], round) {
            let ns = stage_with(GoOperator::crds()?).await?;
            let mut reports = populate(&ns, count, &[]).await?;
            let launch = match contender {
                Contender::Tenon => tenon(&ns, &[operator.module()]).await?.args(metrics::FLAGS),
                _ => operator.native(&ns)?.quiet(),
            };
            let (before, started) = (Metrics::of_api_server(&ns).await?, Instant::now());
            let mut hosts = [launch.spawn()?];
            let wall = reports.until(count, &hosts).await? - started;
            let usage = at_rest(&hosts[0]).await?;
            let writes = (Metrics::of_api_server(&ns).await?.writes() - before.writes()) / count as f64;
            runs.add(
                contender,
                [wall.as_secs_f64(), usage.cpu.as_secs_f64(), writes, usage.peak as f64 / MEGABYTE],
            );
            verify(&ns).await?;
            if contender == Contender::Tenon {
                let (spent, passes) =
                    edit_all(&ns, &mut hosts[0], count, json!({"metadata": {"labels": {"a": "b"}}})).await?;
                let each = spent / passes;
                let (spent, passes) =
                    edit_all(&ns, &mut hosts[0], count, json!({"spec": {"value": "new"}})).await?;
                idle.push(each);
                busy.push((spent - each * (passes - count as f64)) / count as f64);
            }
        }
    }
    let columns = [("Wall (s)", 1), ("CPU (s)", 2), ("Writes each", 3), ("Peak memory (MB)", 0)];
    runs.print(&format!("Converging {count} Widgets with the same Go source"), columns);
    target("CPU over the native program's", runs.ratio(CPU, None), 2.5);
    target("writes over the native program's", runs.ratio(WRITES, None), 1.0);

    let (size, compiling, listing) =
        (fs::metadata(operator.module())?.len(), compiling(operator).await?, listing(operator).await?);
    let rows = [
        ("a pass with nothing to write (CPU ms)", idle, 2.0),
        ("a pass with two writes (CPU ms)", busy, 4.0),
        ("the module (MiB)", vec![size as f64 / f64::from(1 << 20)], 40.0),
        ("compiling it in the host (CPU s)", vec![compiling], 60.0),
        ("a pass that lists 5,000 Pods (CPU s)", vec![listing], 2.0),
    ];
    table("The module", &["", ""], rows.iter().map(|(what, runs, _)| vec![(*what).into(), spread(runs, 2)]));
    rows.into_iter().for_each(|(what, runs, most)| target(what, Some(median(runs)), most));
    Ok(())
}

/// Patches every Widget, and returns the host's CPU milliseconds and its passes.
async fn edit_all(ns: &Namespace, host: &mut Host, count: usize, patch: Value) -> Result<(f64, f64)> {
    let passes =
        async |host: &mut Host| anyhow::Ok(Metrics::of_host(host).await?.sum("tenon_passes_total", &[]));
    let (made, cpu) = (passes(host).await?, at_rest(host).await?.cpu);
    let edits = stream::iter(0..count)
        .map(async |number| ns.patch(WIDGET, &widget_name(number), patch.clone()).await.map(drop));
    edits.buffer_unordered(8).try_collect::<()>().await?;
    let (spent, made) = (at_rest(host).await?.cpu - cpu, passes(host).await? - made);
    ensure!(made >= count as f64, "there were only {made} passes");
    Ok((spent.as_secs_f64() * 1e3, made))
}

async fn compiling(operator: &GoOperator) -> Result<f64> {
    let (empty, before) = (tempfile::tempdir()?, Usage::of_children()?);
    let mut command = Host::command(&empty.path().join("no-kubeconfig"))?;
    command.env("TENON_CACHE_DIR", empty.path());
    compile(command, &operator.module()).await?;
    Ok((Usage::of_children()? - before).as_secs_f64())
}

/// Under the default limits, so this fails if the pass crosses one.
async fn listing(operator: &GoOperator) -> Result<f64> {
    let ns = stage_with(GoOperator::crds()?).await?;
    create_pods(&ns, 0..PODS).await?;
    let host = tenon(&ns, &[operator.module()]).await?.start().await?;
    let cpu = at_rest(&host).await?.cpu;
    ns.put(STUNT, "pods", json!({"spec": {"act": "pods"}})).await?;
    let counted =
        ns.until(CONFIG_MAP, "pods", |it| it["data"]["result"].as_str() == Some(&PODS.to_string())).await;
    counted.map_err(|error| error.context(host.tail()))?;
    Ok((at_rest(&host).await?.cpu - cpu).as_secs_f64())
}
