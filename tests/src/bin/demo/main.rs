//! A tour of Tenon on a local control plane. Each chapter checks what it shows, and fails if it did not happen.
//!
//! Ctrl-C needs no handler: the hosts and the servers end with this process, however it ends.

mod bitflow;
mod children;
mod go;
mod narrator;
mod nifi;
mod swap;
mod upgrade;
mod workflow;

use std::process::ExitCode;

use anyhow::Result;
use tenon_devcluster::ControlPlane;
use tenon_tests::{Cluster, Installation, files};

use crate::narrator::Narrator;

#[tokio::main]
async fn main() -> ExitCode {
    match tour().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn tour() -> Result<()> {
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
    upgrade::show(&cluster).await?;
    go::show(&cluster).await?;

    drop(cluster);
    println!("\nThat is all. The control plane has been stopped and its files removed.");
    Ok(())
}
