//! From a cold start to a status on every Widget, then the same for an edit of each, and then for single edits.

use anyhow::Result;

use crate::{
    Terms,
    chart::Chart,
    contender::{Contender, turns},
    edits::{self, percentile},
    report::{Runs, target},
    widgets::{edit_all, populate, stage, verify},
    work::{self, CPU, WRITES},
};

const P99: usize = 1;

pub(crate) async fn run(terms: &Terms) -> Result<Chart> {
    let (mut sizes, mut updates, mut latency) = (Vec::<(usize, Runs<5>)>::new(), Runs::new(), Runs::new());
    for &count in &terms.widgets {
        let mut runs = Runs::new();
        for round in 0..terms.rounds {
            eprintln!("converge: {count} Widgets, round {}", round + 1);
            for contender in turns(&terms.contenders, round) {
                let ns = stage().await?;
                let (mut reports, launch) = (populate(&ns, count, &[]).await?, contender.for_all(&ns).await?);
                let (host, figures) =
                    work::measure(&ns, launch, count, async |it| reports.until(count, it).await).await?;
                runs.add(contender, figures);
                if sizes.is_empty() {
                    drop((host, reports));
                    let (mut reports, launch) = (edit_all(&ns, count).await?, contender.for_all(&ns).await?);
                    let (_host, figures) =
                        work::measure(&ns, launch, count, async |it| reports.until(count, it).await).await?;
                    updates.add(contender, figures);
                    let edits = edits::run(&ns, &mut reports, count, |sent| sent < terms.edits).await?;
                    latency.add(contender, [0.5, 0.99].map(|share| percentile(&edits, share)));
                }
                verify(&ns).await?;
            }
        }
        work::report(&format!("Converging {count} Widgets"), &runs);
        target("writes each", runs.of(Contender::Tenon, WRITES), 2.0);
        if let Some((fewer, earlier)) = sizes.last() {
            let each = |runs: &Runs<5>, count: usize| Some(runs.of(Contender::Tenon, CPU)? / count as f64);
            let growth = each(&runs, count).zip(each(earlier, *fewer)).map(|(now, then)| now / then);
            target(&format!("CPU for each Widget over that among {fewer}"), growth, 1.1);
        } else {
            work::report(&format!("Updating {count} Widgets"), &updates);
            let columns = [("Median (ms)", 1), ("p99 (ms)", 1)];
            latency.print("From an edit to its status, at 50 edits a second", columns);
            target("p99 over the fastest peer's", latency.ratio(P99, None), 1.1);
        }
        sizes.push((count, runs));
    }
    let (count, bars) = sizes.last().map(|(count, runs)| (*count, runs.medians(CPU))).unwrap_or_default();
    Ok(Chart { name: "converge", title: format!("CPU seconds to converge {count} Widgets"), bars })
}
