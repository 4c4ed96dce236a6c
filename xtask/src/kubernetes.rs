//! `cargo xtask kubernetes`.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use tenon_tools::Tool;

use crate::{cargo, test, workspace::Workspace};

/// Runs the end-to-end tests that match any of `filters`, or all, on the oldest and the newest Kubernetes.
pub(crate) fn run(workspace: &Workspace, filters: &[&str]) -> Result<()> {
    let servers = [Tool::OLDEST_KUBE_APISERVER, Tool::KUBE_APISERVER].map(tenon_tools::pinned);
    let servers = servers.into_iter().collect::<Result<Vec<_>, _>>()?;
    test::prepare(workspace)?;
    let mut failed = Vec::new();
    for server in servers {
        let version = String::from_utf8(cargo::output(Command::new(&server).arg("--version"))?)?;
        let version = version.trim().to_owned();
        eprintln!("testing on {version}");
        let mut command = cargo::command(&["test", "--workspace", "--test", "e2e", "--"]);
        // The controller manager of the same release is in that directory too.
        command
            .args(filters)
            .env("KUBEBUILDER_ASSETS", server.parent().context("a server is in no directory")?);
        if let Err(error) = cargo::run(&mut command) {
            eprintln!("{error:#}");
            failed.push(version);
        }
    }
    ensure!(failed.is_empty(), "tests failed on {}", failed.join(" and "));
    Ok(())
}
