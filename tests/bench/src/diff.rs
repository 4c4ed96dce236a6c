//! The time and memory that `tenon diff` takes over many settled Widgets.

use std::{
    path::Path,
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use tenon_tests::{Host, Namespace, Usage, files};

use crate::{
    Terms,
    contender::{compile, tenon},
    report::{MEGABYTE, median, spread, table, target},
    widgets::{populate, stage},
};

const WIDGETS: usize = 10_000;
/// How often to read the peak of its memory, which is gone once it has ended.
const SAMPLING: Duration = Duration::from_millis(5);

pub(crate) async fn run(terms: &Terms) -> Result<()> {
    let (ns, [widget, next]) = (stage().await?, [files::policy("widget")?, files::fixture("widget-next")?]);
    let mut reports = populate(&ns, WIDGETS, &[]).await?;
    let hosts = [tenon(&ns, std::slice::from_ref(&widget)).await?.spawn()?];
    reports.until(WIDGETS, &hosts).await?;
    drop((hosts, reports));
    compile(Host::command(ns.cluster.kubeconfig())?, &next).await?;

    let (mut rows, mut medians) = (Vec::new(), Vec::new());
    for (what, module, status) in
        [("changes nothing", &widget, 0), ("changes every ConfigMap, with dry runs", &next, 1)]
    {
        let (mut seconds, mut megabytes) = (Vec::new(), Vec::new());
        for _ in 0..terms.rounds {
            let (time, peak) = diff(&ns, module, status).await?;
            seconds.push(time.as_secs_f64());
            megabytes.push(peak as f64 / MEGABYTE);
        }
        rows.push(vec![what.into(), spread(&seconds, 1), spread(&megabytes, 0)]);
        medians.push([median(seconds), median(megabytes)]);
    }
    table(&format!("A diff of {WIDGETS} Widgets"), &["The module", "Wall (s)", "Peak memory (MB)"], rows);
    target("seconds with no change", Some(medians[0][0]), 10.0);
    target("megabytes with no change", Some(medians[0][1]), 200.0);
    Ok(())
}

async fn diff(ns: &Namespace, module: &Path, status: i32) -> Result<(Duration, u64)> {
    let mut command = tokio::process::Command::from(Host::command(ns.cluster.kubeconfig())?);
    command.args(["diff", "-n", &ns.name]).arg(module).stdout(Stdio::null()).kill_on_drop(true);
    let (start, mut child, mut peak) = (Instant::now(), command.spawn()?, 0);
    let id = child.id().context("tenon ended at once")?;
    loop {
        peak = Usage::of(id).map_or(peak, |usage| usage.peak);
        if let Ok(ended) = tokio::time::timeout(SAMPLING, child.wait()).await {
            ensure!(ended?.code() == Some(status), "tenon diff did not end with the status {status}");
            return Ok((start.elapsed(), peak));
        }
    }
}
