//! Bitflow: one-to-one steps, each with one output, share out a number of sources.

use std::ops::Range;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use tenon_devcluster::ControlPlane;
use tenon_tests::{Cluster, Kind, Namespace, POD, files};

use crate::meter::{Cost, Meter};

const SOURCE: Kind = Kind::new("bitflow.com/v1", "BitflowSource", "bitflow-sources");
const STEP: Kind = Kind::new("bitflow.com/v1", "BitflowStep", "bitflow-steps");
/// CPU time may grow this much faster than the number of sources.
const ALLOWANCE: f64 = 1.2;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How many steps
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = positive())]
    steps: u32,
    /// How many sources, for each run
    #[arg(long, value_name = "N,..", default_value = "100,1000", value_delimiter = ',', value_parser = positive())]
    sources: Vec<u32>,
    /// How many sources to add afterwards, one at a time
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = positive())]
    more: u32,
    /// Create the steps before the sources, so that they see each one arrive
    #[arg(long)]
    steps_first: bool,
}

fn positive() -> clap::builder::RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(1..=100_000)
}

struct Run {
    sources: u32,
    converge: Cost,
    more: Cost,
}

pub(crate) async fn run(options: &Options) -> Result<()> {
    let mut runs = Vec::new();
    for &sources in &options.sources {
        eprintln!("bitflow: {} steps over {sources} sources", options.steps);
        runs.push(measure(options, sources).await?);
    }
    report(options, &runs);
    Ok(())
}

async fn measure(options: &Options, sources: u32) -> Result<Run> {
    let crds = files::repository_documents(&["guests/bitflow/crds.yaml"])?;
    let cluster = Cluster::start(ControlPlane::builder().crds(crds).nodes(2)).await?;
    let ns = cluster.namespace("bench").await?;
    let mut host =
        ns.host(&[files::policy("bitflow")?])?.args(["--explain-memory", "0"]).quiet().start().await?;
    let mut meter = Meter::start(&ns, &mut host, "bitflow").await?;

    if options.steps_first {
        put_steps(&ns, options.steps).await?;
    }
    put_sources(&ns, 0..sources, options.steps).await?;
    if !options.steps_first {
        put_steps(&ns, options.steps).await?;
    }
    meter.until(async || has_converged(&ns, sources).await).await?;
    let converge = meter.lap()?;

    for number in sources..sources + options.more {
        put_sources(&ns, number..number + 1, options.steps).await?;
        meter.until(async || has_converged(&ns, number + 1).await).await?;
    }
    let more = meter.lap()?;
    host.stop().await?;
    Ok(Run { sources, converge, more })
}

async fn put_steps(ns: &Namespace, steps: u32) -> Result<()> {
    for number in 0..steps {
        let spec = json!({
            "type": "one-to-one",
            "ingest": [{"key": "share", "value": number.to_string(), "check": "exact"}],
            "outputs": [{"name": "out", "url": "tcp://:9000", "labels": {"stage": "done"}}],
            "template": {"spec": {"containers": [{"name": "step", "image": "example.com/step:1"}]}},
        });
        ns.put(STEP, &format!("step-{number}"), json!({"spec": spec})).await?;
    }
    Ok(())
}

async fn put_sources(ns: &Namespace, numbers: Range<u32>, steps: u32) -> Result<()> {
    let puts = stream::iter(numbers).map(async |number| {
        let labels = json!({"share": (number % steps).to_string()});
        let url = format!("tcp://source-{number}.invalid:9000");
        let source = json!({"metadata": {"labels": labels}, "spec": {"url": url}});
        ns.put(SOURCE, &format!("source-{number}"), source).await.map(drop)
    });
    puts.buffer_unordered(8).try_collect().await
}

/// Whether each source has a Pod with an address, and each Pod an output.
async fn has_converged(ns: &Namespace, sources: u32) -> Result<bool> {
    let is_up =
        |pod: &Value| pod["status"]["podIP"].is_string() && pod["metadata"]["deletionTimestamp"].is_null();
    let (pods, sources) = (ns.list(POD).await?, sources as usize);
    Ok(pods.len() == sources && pods.iter().all(is_up) && ns.list(SOURCE).await?.len() == 2 * sources)
}

fn report(options: &Options, runs: &[Run]) {
    println!(
        "\nBitflow, {} one-to-one steps. One more source is the mean of {}.\n",
        options.steps, options.more
    );
    println!("| Sources | To              |   Passes |   Writes |   CPU (ms) |");
    println!("|--------:|-----------------|---------:|---------:|-----------:|");
    for Run { sources, converge, more } in runs {
        for (what, cost, count) in [("converge", converge, 1), ("one more source", more, options.more)] {
            let [passes, writes, cpu] =
                [cost.passes as f64, cost.writes as f64, cost.cpu.as_secs_f64() * 1e3]
                    .map(|total| total / f64::from(count));
            println!("| {sources:>7} | {what:<15} | {passes:>8.1} | {writes:>8.1} | {cpu:>10.0} |");
        }
    }
    for (small, large) in runs.iter().zip(runs.iter().skip(1)) {
        let growth = f64::from(large.sources) / f64::from(small.sources);
        println!(
            "\n{growth:.1} times the sources: {:.1} times the CPU to converge (target: at most about {:.1}), \
             and {:.1} times for one more.",
            large.converge.cpu.div_duration_f64(small.converge.cpu),
            growth * ALLOWANCE,
            large.more.cpu.div_duration_f64(small.more.cpu),
        );
    }
}
