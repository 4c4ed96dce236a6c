//! The `nifi` policy against real NiFi, with every FlowFile numbered and read back.
//!
//! ```text
//! cases ─▶ stage ─▶ nifi      a cluster's processes, and its flow
//!   └────▶ checks             what real NiFi and the double must both do
//! ```

mod cases;
mod checks;
mod network;
mod nifi;
mod program;
mod relay;
mod release;
mod stage;

use std::{env, process::ExitCode, time::Instant};

use anyhow::{Result, bail, ensure};
use clap::{Parser, ValueEnum};
use tenon_devcluster::ControlPlane;
use tenon_tests::{Cluster, files};
use tokio::signal::unix::{SignalKind, signal};

use self::{cases::Case, release::Release, stage::Stage};

/// Scales real NiFi clusters down, and checks that no FlowFile is lost. Needs iproute2, and root or user namespaces.
#[derive(Parser)]
#[command(name = "cargo xtask nifi")]
struct Args {
    /// The cases to run, in this order [default: all]
    cases: Vec<Case>,
    /// The release of NiFi [default: both]
    #[arg(long)]
    release: Option<Release>,
    /// This process has a network of its own.
    #[arg(long, hide = true, requires = "release")]
    isolated: bool,
}

#[tokio::main]
async fn main() -> ExitCode {
    let args = Args::parse();
    let cases = if args.cases.is_empty() { Case::value_variants() } else { &args.cases };
    let outcome = match args.release {
        Some(release) if args.isolated => until_interrupted(run(release, cases)).await,
        Some(release) => isolate(&[release], cases),
        None => isolate(Release::value_variants(), cases),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Installs each release, and runs this program again for it where nothing else can be reached.
fn isolate(releases: &[Release], cases: &[Case]) -> Result<()> {
    releases.iter().try_for_each(|release| release.install())?;
    let mut failed = Vec::new();
    for release in releases {
        let mut command = network::isolated(&env::current_exe()?);
        command.args(["--isolated", "--release", release.version()]).args(cases.iter().map(Case::to_string));
        if !program::status(&mut command)?.success() {
            failed.push(release.version());
        }
    }
    ensure!(failed.is_empty(), "not every case passed on NiFi {}", failed.join(" and "));
    Ok(())
}

/// The first process of a PID namespace gets only the signals that it handles.
async fn until_interrupted(work: impl Future<Output = Result<()>>) -> Result<()> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    tokio::select! {
        outcome = work => outcome,
        _ = interrupt.recv() => bail!("interrupted"),
        _ = terminate.recv() => bail!("terminated"),
    }
}

/// Cases take over the cluster that the last one left, if it passed and was as secure.
async fn run(release: Release, cases: &[Case]) -> Result<()> {
    network::create()?;
    let crds = files::repository_documents(&[tenon_tests::nifi::CRDS])?;
    let cluster = Cluster::unaudited(ControlPlane::builder().crds(crds).nodes(1)).await?;
    let (mut left, mut failures) = (None::<Stage>, 0);
    for (number, &case) in cases.iter().enumerate() {
        let began = Instant::now();
        let mut stage = match left.take().filter(|stage| stage.nifi.is_secure() == case.is_secure()) {
            Some(stage) => stage,
            None => {
                Stage::new(cluster.namespace(&format!("data-{number}")).await?, release, case.is_secure())?
            }
        };
        let outcome = case.run(&mut stage).await;
        let heading = format!("NiFi {:<6}  {case:<12} {:>4} s", release.version(), began.elapsed().as_secs());
        match outcome {
            Ok(summary) => {
                println!("{heading}  ok: {summary}");
                left = Some(stage);
            }
            Err(error) => {
                println!("{heading}  FAILED: {error:#}\n{}", stage.keep_logs());
                failures += 1;
            }
        }
    }
    ensure!(failures == 0, "{failures} of {} cases failed", cases.len());
    Ok(())
}
