//! How much longer an edit waits while a swap has every Widget requeued.

use std::{
    cell::Cell,
    ops::Range,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use tenon_tests::{Host, Namespace, eventually, files, text};

use crate::{
    Terms,
    contender::{compile, tenon, widget_twin},
    edits::{self, Edit, percentile},
    metrics::{self, Metrics},
    report::{spread, table, target},
    widgets::{populate, stage, verify},
};

/// The edits between two swaps are the baseline.
const CALM: Duration = Duration::from_secs(2);
const PHASES: [&str; 3] = ["no swap", "a swap that rewrites nothing", "a swap that rewrites every ConfigMap"];

pub(crate) async fn run(terms: &Terms) -> Result<()> {
    let (count, ns) = (terms.widgets[0], stage().await?);
    let mut reports = populate(&ns, count, &[]).await?;
    let [widget, twin, next] = [files::policy("widget")?, widget_twin(&ns)?, files::fixture("widget-next")?];
    let mut compiling = Vec::new();
    for _ in 0..terms.rounds {
        compiling.push(compile_time(&ns, &next).await?.as_secs_f64());
    }
    for module in [&twin, &next] {
        compile(Host::command(ns.cluster.kubeconfig())?, module).await?;
    }
    let mut hosts = [tenon(&ns, std::slice::from_ref(&widget)).await?.args(metrics::FLAGS).spawn()?];
    reports.until(count, &hosts).await?;
    let [host] = &mut hosts;

    // A swap that rewrites nothing is over so soon that it takes many to meet enough edits.
    let quiet = [(&twin, 1), (&widget, 1)].repeat(4);
    let round = [&quiet[..], &[(&next, 2), (&widget, 2)]].concat();
    let is_done = Cell::new(false);
    let swaps = async {
        let mut spans: [Vec<Range<Instant>>; 3] = Default::default();
        for (module, phase) in round.repeat(terms.rounds) {
            let calm = Instant::now();
            tokio::time::sleep(CALM).await;
            let replaced = Instant::now();
            let line = host.swap("widget", module).await?;
            let ago = jiff::Timestamp::now().duration_since(text(&line["timestamp"]).parse()?);
            let started = Instant::now() - ago.unsigned_abs();
            let drained = eventually("the requeue is over", async || {
                let waiting = Metrics::of_host(host).await?.sum("tenon_queue_depth", &[]);
                ensure!(waiting == 0.0, "{waiting} Widgets wait");
                Ok(())
            });
            drained.await?;
            spans[0].push(calm + CALM / 4..replaced);
            spans[phase].push(started..Instant::now());
        }
        is_done.set(true);
        Ok(spans)
    };
    let (spans, edits) = tokio::try_join!(swaps, edits::run(&ns, &mut reports, count, |_| !is_done.get()))?;
    verify(&ns).await?;

    let during = spans.each_ref().map(|spans| {
        edits.iter().filter(|edit| spans.iter().any(|span| span.contains(&edit.sent))).collect::<Vec<&Edit>>()
    });
    let took = |phase: usize, share| percentile(during[phase].iter().copied(), share);
    let rows = PHASES.iter().enumerate().map(|(phase, name)| {
        let lengths: Vec<_> = spans[phase].iter().map(|span| (span.end - span.start).as_secs_f64()).collect();
        let times = [0.5, 0.99].map(|share| format!("{:.1}", took(phase, share)));
        [[name.to_string(), spread(&lengths, 1), during[phase].len().to_string()].as_slice(), &times].concat()
    });
    let title = format!("From an edit to its status, among {count} Widgets and 50 edits a second");
    table(&title, &["During", "Lasting (s)", "Edits", "Median (ms)", "p99 (ms)"], rows);
    println!("- all {} edits arrived; compiling the module takes {} s", edits.len(), spread(&compiling, 2));
    for (phase, name) in PHASES.iter().enumerate().skip(1) {
        target(&format!("ms added to p99 by {name}"), Some(took(phase, 0.99) - took(0, 0.99)), 50.0);
    }
    Ok(())
}

/// How long `tenon` takes to load a module that it has never seen.
async fn compile_time(ns: &Namespace, module: &PathBuf) -> Result<Duration> {
    let (mut tenon, cache) = (Host::command(ns.cluster.kubeconfig())?, tempfile::tempdir()?);
    tenon.env("TENON_CACHE_DIR", cache.path());
    let started = Instant::now();
    compile(tenon, module).await.map(|()| started.elapsed())
}
