//! `cargo xtask demo`.

use std::{os::unix::process::CommandExt, process::Command};

use anyhow::{Context, Result};
use tenon_tools::Tool;

use crate::{
    build::{self, Profile},
    guests,
    workspace::Workspace,
};

/// Builds everything and becomes the demo, which then has the terminal and its signals to itself.
pub(crate) fn run(workspace: &Workspace, args: &[&str]) -> Result<()> {
    // A tool that cannot be had should stop the task before the long build, not after it.
    for tool in Tool::CONTROL_PLANE {
        tenon_tools::find(tool)?;
    }
    build::run(workspace, Profile::Dev)?;
    guests::run(workspace, &["widget-faulty", "widget-next"])?;
    let demo = build::binary("demo", Profile::Dev)?;
    let error = Command::new(&demo).args(args).current_dir(&workspace.root).exec();
    Err(error).with_context(|| format!("cannot run {}", demo.display()))
}
