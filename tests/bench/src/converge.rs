//! From a cold start to a status on every Widget, and then from an edit to its status.

use std::time::Instant;

use anyhow::Result;

use crate::{
    Terms,
    chart::Chart,
    contender::{Contender, turns},
    edits::{self, percentile},
    metrics::Metrics,
    report::{MEGABYTE, Runs, target},
    widgets::{at_rest, populate, stage, verify},
};

const WALL: usize = 0;
const CPU: usize = 1;
const WRITES: usize = 2;
const P99: usize = 1;

pub(crate) async fn run(terms: &Terms) -> Result<Chart> {
    let (mut sizes, mut latency) = (Vec::<(usize, Runs<5>)>::new(), Runs::new());
    for &count in &terms.widgets {
        let mut runs = Runs::new();
        for round in 0..terms.rounds {
            eprintln!("converge: {count} Widgets, round {}", round + 1);
            for contender in turns(&terms.contenders, round) {
                let ns = stage().await?;
                let mut reports = populate(&ns, count, &[]).await?;
                let (launch, before) = (contender.for_all(&ns).await?, Metrics::of_api_server(&ns).await?);
                let started = Instant::now();
                let hosts = [launch.spawn()?];
                let wall = reports.until(count, &hosts).await? - started;
                let usage = at_rest(&hosts[0]).await?;
                let after = Metrics::of_api_server(&ns).await?;
                let (writes, served) =
                    ((after.writes() - before.writes()) / count as f64, after.cpu() - before.cpu());
                let memory = usage.peak as f64 / MEGABYTE;
                runs.add(contender, [wall.as_secs_f64(), usage.cpu.as_secs_f64(), writes, memory, served]);
                if sizes.is_empty() {
                    let edits = edits::run(&ns, &mut reports, count, |sent| sent < terms.edits).await?;
                    latency.add(contender, [0.5, 0.99].map(|share| percentile(&edits, share)));
                }
                verify(&ns).await?;
            }
        }
        report(count, &runs, sizes.last());
        if sizes.is_empty() {
            latency.print(
                "From an edit to its status, at 50 edits a second",
                [("Median (ms)", 1), ("p99 (ms)", 1)],
            );
            target("p99 over the fastest peer's", latency.ratio(P99, None), 1.1);
        }
        sizes.push((count, runs));
    }
    let (count, bars) = sizes.last().map(|(count, runs)| (*count, runs.medians(CPU))).unwrap_or_default();
    Ok(Chart { name: "converge", title: format!("CPU seconds to converge {count} Widgets"), bars })
}

fn report(count: usize, runs: &Runs<5>, smaller: Option<&(usize, Runs<5>)>) {
    let columns = [
        ("Wall (s)", 1),
        ("CPU (s)", 2),
        ("Writes each", 3),
        ("Peak memory (MB)", 0),
        ("API server CPU (s)", 1),
    ];
    runs.print(&format!("Converging {count} Widgets"), columns);
    target("wall time over the fastest peer's", runs.ratio(WALL, None), 1.05);
    target("CPU over kube-rs's", runs.ratio(CPU, Some(Contender::KubeRs)), 1.0);
    target("CPU over controller-runtime's", runs.ratio(CPU, Some(Contender::ControllerRuntime)), 0.5);
    target("writes each", runs.of(Contender::Tenon, WRITES), 2.0);
    if let Some((fewer, earlier)) = smaller {
        let each = |runs: &Runs<5>, count: usize| Some(runs.of(Contender::Tenon, CPU)? / count as f64);
        let growth = each(runs, count).zip(each(earlier, *fewer)).map(|(now, then)| now / then);
        target(&format!("CPU for each Widget over that among {fewer}"), growth, 1.1);
    }
}
