//! Benchmarks of the `tenon` binary on a local control plane, one module per workload.

mod bitflow;
mod meter;

use std::{process::ExitCode, time::Duration};

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};

/// Measures what the host spends on a workload. Needs Linux.
#[derive(Parser)]
#[command(name = "cargo xtask bench")]
struct Args {
    /// The workloads to run [default: all]
    workloads: Vec<Workload>,
    /// Give up on a workload after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 900)]
    timeout: u64,
    #[command(flatten, next_help_heading = "Bitflow")]
    bitflow: bitflow::Options,
}

#[derive(Clone, Copy, ValueEnum)]
enum Workload {
    /// One-to-one steps over a growing number of sources
    Bitflow,
}

#[tokio::main]
async fn main() -> ExitCode {
    match run(&Args::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(args: &Args) -> Result<()> {
    let workloads = if args.workloads.is_empty() { Workload::value_variants() } else { &args.workloads };
    for workload in workloads {
        let run = async {
            match workload {
                Workload::Bitflow => bitflow::run(&args.bitflow).await,
            }
        };
        let outcome = tokio::time::timeout(Duration::from_secs(args.timeout), run).await;
        outcome.with_context(|| format!("not finished after {} s; see --timeout", args.timeout))??;
    }
    Ok(())
}
