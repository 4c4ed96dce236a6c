//! Running one of the repository's own programs as the rest of a task.

use std::{os::unix::process::CommandExt, path::Path, process::Command};

use anyhow::{Context, Result};
use tenon_tools::Tool;

/// Finds a control plane's tools and these. One that cannot be had should stop a task before its long build.
pub(crate) fn require_control_plane(others: &[Tool]) -> Result<()> {
    for tool in Tool::CONTROL_PLANE.iter().chain(others) {
        tenon_tools::find(*tool)?;
    }
    Ok(())
}

/// Becomes `program`, which then has the terminal and its signals to itself.
pub(crate) fn exec(program: &Path, args: &[&str], dir: &Path) -> Result<()> {
    let error = Command::new(program).args(args).current_dir(dir).exec();
    Err(error).with_context(|| format!("cannot run {}", program.display()))
}
