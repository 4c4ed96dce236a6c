//! `cargo xtask bench`.

use std::{os::unix::process::CommandExt, process::Command};

use anyhow::{Context, Result};
use tenon_tools::Tool;

use crate::{
    build::{self, Profile},
    guests, peers,
    workspace::Workspace,
};

/// Builds the host, its modules and its peers, and becomes the benchmark.
pub(crate) fn run(workspace: &Workspace, args: &[&str]) -> Result<()> {
    for tool in Tool::CONTROL_PLANE {
        tenon_tools::find(tool)?;
    }
    let profile = if args.contains(&"--debug") { Profile::Dev } else { Profile::Release };
    guests::run(workspace, &[])?;
    build::host(workspace, profile)?;
    peers::build(workspace, profile)?;
    let bench = build::binary("tenon-bench", profile)?;
    let args = args.iter().filter(|arg| !["--debug", "--"].contains(arg));
    let error = Command::new(&bench).args(args).current_dir(&workspace.root).exec();
    Err(error).with_context(|| format!("cannot run {}", bench.display()))
}
