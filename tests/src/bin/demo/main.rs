//! A tour of Tenon on a local control plane. Each chapter checks what it shows, and fails if it did not happen.
//!
//! Ctrl-C needs no handler: the hosts and the servers end with this process, however it ends.

mod bitflow;
mod children;
mod go;
mod narrator;
mod nifi;
mod review;
mod swap;
mod upgrade;
mod workflow;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use tenon_devcluster::ControlPlane;
use tenon_tests::{Cluster, Installation, files};

use crate::narrator::Narrator;

/// Shows Tenon at work on a local control plane.
#[derive(Parser)]
#[command(name = "cargo xtask demo")]
struct Args {
    /// Stay up at the end, with a rollout that waits for review in the console, until Ctrl-C
    #[arg(long)]
    keep: bool,
}

#[tokio::main]
async fn main() -> ExitCode {
    match tour(Args::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn tour(args: Args) -> Result<()> {
    let narrator = Narrator::chapter("A local control plane");
    narrator.say("starting etcd, kube-apiserver and kube-controller-manager on loopback");
    let crds =
        files::repository_documents(&[workflow::CRDS, swap::CRDS, bitflow::CRDS, nifi::CRDS].concat())?;
    let cluster =
        Cluster::start(ControlPlane::builder().crds(crds).crds(Installation::crds()?).nodes(2)).await?;
    narrator.say(format!("ready; to look around: export KUBECONFIG={}", cluster.kubeconfig().display()));

    workflow::show(&cluster).await?;
    bitflow::show(&cluster).await?;
    nifi::show(&cluster).await?;
    children::show(&cluster).await?;
    go::show(&cluster).await?;
    let (tenon, mut host) = upgrade::show(&cluster).await?;
    let console = review::show(&tenon).await?;
    if args.keep {
        println!("\nconsole: {}\nCtrl-C stops everything.", console.url);
        std::future::pending::<()>().await;
    }
    host.stop().await?;

    drop((console, host, tenon, cluster));
    println!("\nThat is all. The control plane has been stopped and its files removed.");
    println!("To look at that rollout in the console yourself, run: cargo xtask demo --keep");
    Ok(())
}
