//! Benchmarks of the `tenon` binary on a local control plane, one module per workload.
//!
//! `docs/performance.md` has the method and the current figures.

mod bare;
mod bitflow;
mod ceiling;
mod changes;
mod chart;
mod console;
mod contender;
mod converge;
mod diff;
mod edits;
mod go;
mod meter;
mod metrics;
mod pass;
mod pods;
mod policies;
mod report;
mod rollout;
mod subscriptions;
mod swap;
mod webapp;
mod widgets;
mod work;

use std::{path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum, builder::RangedU64ValueParser};

use crate::contender::Contender;

/// The host's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Measures what the host spends on a workload, beside its peers. Needs Linux, and an otherwise idle machine.
#[derive(Parser)]
#[command(name = "cargo xtask bench")]
struct Args {
    /// The workloads to run [default: all]
    workloads: Vec<Workload>,
    #[command(flatten)]
    terms: Terms,
    /// Draw a chart of each comparison into this directory
    #[arg(long, value_name = "DIR")]
    charts: Option<PathBuf>,
    /// Give up on a workload after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 3600)]
    timeout: u64,
    #[command(flatten, next_help_heading = "Bitflow")]
    bitflow: bitflow::Options,
}

/// What the Widget workloads share.
#[derive(clap::Args)]
struct Terms {
    /// How often to repeat each measurement
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = positive())]
    rounds: usize,
    /// Who takes part
    #[arg(
        long,
        value_name = "NAME,..",
        value_delimiter = ',',
        default_value = "tenon,controller-runtime,kube-rs,kopf"
    )]
    contenders: Vec<Contender>,
    /// How many Widgets to converge, for each run. The other workloads use the first number
    #[arg(long, value_name = "N,..", default_value = "2000,20000", value_delimiter = ',', value_parser = positive())]
    widgets: Vec<usize>,
    /// How many edits to time, at 50 a second
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = positive())]
    edits: usize,
    /// How many Pods to cache
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = positive())]
    pods: usize,
    /// How many WebApps to converge
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = positive())]
    apps: usize,
    /// How many Pods make the ceiling
    #[arg(long, value_name = "N", default_value_t = 150_000, value_parser = positive())]
    ceiling: usize,
    /// How many distinct policies
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = RangedU64ValueParser::<usize>::new().range(1..=1000))]
    policies: usize,
}

fn positive() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=150_000)
}

#[derive(Clone, Copy, ValueEnum)]
enum Workload {
    /// Time, CPU and writes to converge many Widgets, and to update them, and then the time from an edit to its status
    Converge,
    /// The same for an operator with three children
    Webapp,
    /// One host with as many Pods as a cluster may have. With GOGC=50, the control plane needs about 8 GB
    Ceiling,
    /// The memory that cached Pods add
    Pods,
    /// The memory of many policies in one host, and of as many processes
    Policies,
    /// The cost of a pass with nothing to write
    Pass,
    /// How much longer an edit waits during a swap
    Swap,
    /// How much time the default strategy adds to a harmless upgrade
    Rollout,
    /// The time and memory of `tenon diff`
    Diff,
    /// How quickly `tenon ui` answers among many policies and objects
    Console,
    /// The cost of one event among many subscriptions
    Subscriptions,
    /// An operator in Go, natively and as a module
    Go,
    /// One-to-one steps over a growing number of sources
    Bitflow,
}

#[tokio::main]
async fn main() -> ExitCode {
    let outcome = if std::env::args_os().nth(1).is_some_and(|argument| argument == subscriptions::COMPILE) {
        tenon_sandbox::compile_stdio().map_err(Into::into)
    } else {
        run(&Args::parse()).await
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

async fn run(args @ Args { terms, .. }: &Args) -> Result<()> {
    let workloads = if args.workloads.is_empty() { Workload::value_variants() } else { &args.workloads };
    for workload in workloads {
        let run = async {
            match workload {
                Workload::Converge => converge::run(terms).await.map(Some),
                Workload::Webapp => webapp::run(terms).await.map(|()| None),
                Workload::Ceiling => ceiling::run(terms).await.map(|()| None),
                Workload::Pods => pods::run(terms).await.map(Some),
                Workload::Policies => policies::run(terms).await.map(Some),
                Workload::Pass => pass::run(terms).await.map(|()| None),
                Workload::Swap => swap::run(terms).await.map(|()| None),
                Workload::Rollout => rollout::run(terms).await.map(|()| None),
                Workload::Diff => diff::run(terms).await.map(|()| None),
                Workload::Console => console::run(terms).await.map(|()| None),
                Workload::Subscriptions => subscriptions::run().await.map(|()| None),
                Workload::Go => go::run(terms).await.map(|()| None),
                Workload::Bitflow => bitflow::run(&args.bitflow).await.map(|()| None),
            }
        };
        let outcome = tokio::time::timeout(Duration::from_secs(args.timeout), run).await;
        let chart =
            outcome.with_context(|| format!("not finished after {} s; see --timeout", args.timeout))??;
        if let Some((chart, dir)) = chart.zip(args.charts.as_ref()) {
            chart.save(dir)?;
        }
    }
    Ok(())
}
