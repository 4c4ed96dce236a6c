//! The host's CPU time for a pass with nothing to write, beside a bare call of the same module.

use anyhow::{Result, ensure};
use tenon_tests::{WIDGET, eventually, files};

use crate::{
    Terms,
    bare::Bare,
    contender::{tenon, widget_twin},
    metrics::{self, Metrics},
    report::{median, spread, table, target},
    widgets::{at_rest, populate, stage, widget_name},
};

/// Each one makes a pass over every Widget. It takes several to dwarf the tick in which CPU time is counted.
const SWAPS: usize = 10;

pub(crate) async fn run(terms: &Terms) -> Result<()> {
    let (count, ns) = (terms.widgets[0], stage().await?);
    let mut reports = populate(&ns, count, &[]).await?;
    let modules = [widget_twin(&ns)?, files::policy("widget")?];
    let mut hosts = [tenon(&ns, &modules[1..]).await?.args(metrics::FLAGS).spawn()?];
    reports.until(count, &hosts).await?;
    let [host] = &mut hosts;
    at_rest(host).await?;
    let first_passes = Metrics::of_host(host).await?.sum("tenon_passes_total", &[]);
    for module in &modules {
        host.swap("widget", module).await?;
    }

    let mut widget = ns.get(WIDGET, &widget_name(0)).await?;
    widget["metadata"].as_object_mut().map(|metadata| metadata.remove("managedFields"));
    let bare = Bare::new(&std::fs::read(&modules[1])?, widget.to_string())?;
    let writes = Metrics::of_api_server(&ns).await?.writes();
    let (mut passes, mut calls) = (Vec::new(), Vec::new());
    for _ in 0..terms.rounds {
        let (cpu, before) = (at_rest(host).await?.cpu, Metrics::of_host(host).await?);
        let made = |now: &Metrics, name| now.sum(name, &[]) - before.sum(name, &[]);
        for (done, module) in modules.iter().cycle().take(SWAPS).enumerate() {
            host.swap("widget", module).await?;
            let requeued = eventually("every Widget has had its pass", async || {
                let made = made(&Metrics::of_host(host).await?, "tenon_passes_total");
                ensure!(made >= (count * (done + 1)) as f64, "there were {made} passes");
                Ok(())
            });
            requeued.await?;
        }
        let (spent, after) = (at_rest(host).await?.cpu - cpu, Metrics::of_host(host).await?);
        ensure!(Metrics::of_api_server(&ns).await?.writes() == writes, "the passes wrote");
        passes.push(spent.as_secs_f64() * 1e6 / made(&after, "tenon_passes_total"));
        calls.push(bare.time(count * SWAPS)?.as_secs_f64() * 1e6);
    }
    let row = |what: &str, times: &[f64]| vec![what.to_owned(), spread(times, 0)];
    let rows = [row("a pass with nothing to write", &passes), row("a bare instantiate-and-call", &calls)];
    table("One pass of `widget`", &["", "CPU (µs)"], rows);
    target("passes to converge each Widget", Some(first_passes / count as f64), 1.0);
    target("the pass over the bare call", Some(median(passes) / median(calls)), 2.0);
    Ok(())
}
