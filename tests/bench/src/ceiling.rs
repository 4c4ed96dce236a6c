//! One host at Kubernetes' published limit of Pods, with a third as many objects to reconcile.

use std::time::{Duration, Instant};

use anyhow::Result;
use tenon_tests::{Host, Usage, files};

use crate::{
    Terms,
    contender::{share, with_caddy_lb},
    edits::{self, percentile},
    metrics::{self, Metrics},
    pods::create_pods,
    report::{MEGABYTE, table, target},
    widgets::{populate, stage},
};

const POLL: Duration = Duration::from_secs(1);

/// `caddy-lb` caches the Pods, and `widget-share` their labels, of which each Widget's pass reads one.
pub(crate) async fn run(terms: &Terms) -> Result<()> {
    let (pods, widgets, ns) = (terms.ceiling, terms.ceiling.div_ceil(3), stage().await?);
    eprintln!("ceiling: creating {pods} Pods and {widgets} Widgets");
    create_pods(&ns, 0..pods).await?;
    let mut reports = populate(&ns, widgets, &[share(0)]).await?;
    let launch = async || {
        anyhow::Ok(with_caddy_lb(&ns, &[files::fixture("widget-share")?]).await?.args(metrics::FLAGS))
    };

    eprintln!("ceiling: converging");
    let (first, started) = ([launch().await?.spawn()?], Instant::now());
    let converged = (reports.until(widgets, &first).await? - started, Usage::of(first[0].id())?);
    drop(first);

    eprintln!("ceiling: restarting");
    let (mut host, started) = (launch().await?.spawn()?, Instant::now());
    while !has_started(&mut host, pods, widgets).await? {
        tokio::time::sleep(POLL).await;
    }
    let restarted = (started.elapsed(), Usage::of(host.id())?);
    let edits = edits::run(&ns, &mut reports, widgets, |sent| sent < terms.edits).await?;
    let peak = Usage::of(host.id())?.peak.max(converged.1.peak) as f64 / MEGABYTE;

    let row = |what: &str, (wall, usage): &(Duration, Usage)| {
        let figures = [wall.as_secs_f64(), usage.cpu.as_secs_f64(), usage.peak as f64 / MEGABYTE];
        [what.to_owned()].into_iter().chain(figures.map(|it| format!("{it:.1}"))).collect()
    };
    let rows = [row("a first start", &converged), row("a restart", &restarted)];
    table(
        &format!("{pods} Pods and {widgets} Widgets"),
        &["", "Wall (s)", "CPU (s)", "Peak memory (MB)"],
        rows,
    );
    println!("- an edit's median: {:.1} ms", percentile(&edits, 0.5));
    target("an edit's p99 (ms)", Some(percentile(&edits, 0.99)), 200.0);
    target("peak memory (MB)", Some(peak), 1000.0);
    target("CPU seconds to start", Some(restarted.1.cpu.as_secs_f64()), 60.0);
    Ok(())
}

async fn has_started(host: &mut Host, pods: usize, widgets: usize) -> Result<bool> {
    let metrics = Metrics::of_host(host).await?;
    Ok(metrics.sum("tenon_passes_total", &[]) >= widgets as f64
        && metrics.sum("tenon_cache_objects", &[("kind", "Pod")]) >= 2.0 * pods as f64)
}
