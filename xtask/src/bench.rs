//! `cargo xtask bench`.

use std::{os::unix::process::CommandExt, process::Command};

use anyhow::{Context, Result};
use tenon_tools::Tool;

use crate::{
    build::{self, Profile},
    workspace::Workspace,
};

/// Fills `dist` and becomes the benchmark. Only the host is measured, so only it needs optimising.
pub(crate) fn run(workspace: &Workspace, args: &[&str]) -> Result<()> {
    for tool in Tool::CONTROL_PLANE {
        tenon_tools::find(tool)?;
    }
    build::run(workspace, if args.contains(&"--debug") { Profile::Dev } else { Profile::Release })?;
    let bench = build::binary("tenon-bench", Profile::Dev)?;
    let args = args.iter().filter(|arg| !["--debug", "--"].contains(arg));
    let error = Command::new(&bench).args(args).current_dir(&workspace.root).exec();
    Err(error).with_context(|| format!("cannot run {}", bench.display()))
}
