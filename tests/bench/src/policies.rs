//! Many distinct policies in one host, beside as many processes of a peer.

use anyhow::Result;
use tenon_tests::{Launch, Usage};

use crate::{
    Terms,
    chart::Chart,
    contender::{Contender, share, turns},
    metrics::Metrics,
    report::{MEGABYTE, Runs, target},
    widgets::{at_rest, populate, stage, verify},
};

const WIDGETS_EACH: usize = 10;
const KINDS: [&str; 3] = ["widgets", "configmaps", "pods"];

const PROPORTIONAL: usize = 0;
const WATCHES: usize = 2;

pub(crate) async fn run(terms: &Terms) -> Result<Chart> {
    let shares: Vec<_> = (0..terms.policies).map(share).collect();
    let (count, mut runs) = (shares.len() * WIDGETS_EACH, Runs::new());
    for round in 0..terms.rounds {
        eprintln!("policies: round {}", round + 1);
        for contender in turns(&terms.contenders, round).filter(|who| *who != Contender::Kopf) {
            let ns = stage().await?;
            let mut reports = populate(&ns, count, &shares).await?;
            let (launches, before) =
                (contender.for_shares(&ns, &shares).await?, Metrics::of_api_server(&ns).await?);
            let hosts = launches.into_iter().map(Launch::spawn).collect::<Result<Vec<_>>>()?;
            reports.until(count, &hosts).await?;
            futures::future::try_join_all(hosts.iter().map(at_rest)).await?;
            let usages = hosts.iter().map(|host| Usage::of(host.id())).collect::<Result<Vec<_>>>()?;
            let total = |size: fn(&Usage) -> u64| usages.iter().map(size).sum::<u64>() as f64 / MEGABYTE;
            let after = Metrics::of_api_server(&ns).await?;
            let watches =
                KINDS.iter().map(|kind| after.watches(kind) - before.watches(kind)).fold(0.0, f64::max);
            runs.add(contender, [total(|usage| usage.proportional), total(|usage| usage.resident), watches]);
            verify(&ns).await?;
        }
    }
    let title = format!("{} controllers, each with {WIDGETS_EACH} Widgets and three kinds", shares.len());
    runs.print(&title, [("Proportional (MB)", 0), ("Resident (MB)", 0), ("Watches of one kind", 0)]);
    target(
        "memory over controller-runtime's",
        runs.ratio(PROPORTIONAL, Some(Contender::ControllerRuntime)),
        0.08,
    );
    target("watches of each kind", runs.of(Contender::Tenon, WATCHES), 1.0);
    let title = format!("MB for {} controllers, with shared pages counted once", shares.len());
    Ok(Chart { name: "policies", title, bars: runs.medians(PROPORTIONAL) })
}
