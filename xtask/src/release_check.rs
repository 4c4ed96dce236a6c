//! `cargo xtask release-check`: the checks that compile too much to run on every change.

use anyhow::Result;

use crate::{cargo, peers, stages::Stages, suite, workspace::Workspace};

/// Runs the ignored end-to-end tests in modules called `release_check`, and lints the benchmarks' peers.
pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    Stages::run(|stages| {
        suite::prepare(stages, workspace)?;
        stages.check("cargo install and templates", || {
            cargo::run(&mut suite::end_to_end(&["--ignored", "release_check::"]))
        });
        stages.check("benchmark peers", peers::lint);
        Ok(())
    })
}
