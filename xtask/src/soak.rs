//! `cargo xtask soak`.

use std::{os::unix::process::CommandExt, process::Command};

use anyhow::{Context, Result};
use tenon_tools::Tool;

use crate::{
    build::{self, Profile},
    guests,
    workspace::Workspace,
};

/// Builds the host and the soak's policy, and becomes the soak.
pub(crate) fn run(workspace: &Workspace, args: &[&str]) -> Result<()> {
    for tool in Tool::CONTROL_PLANE {
        tenon_tools::find(tool)?;
    }
    guests::run(workspace, &["restless"])?;
    build::host(workspace, if args.contains(&"--debug") { Profile::Dev } else { Profile::Release })?;
    let soak = build::binary("soak", Profile::Dev)?;
    let args = args.iter().filter(|arg| !["--debug", "--"].contains(arg));
    let error = Command::new(&soak).args(args).current_dir(&workspace.root).exec();
    Err(error).with_context(|| format!("cannot run {}", soak.display()))
}
