//! `cargo xtask nifi`.

use anyhow::Result;

use crate::{
    build::{self, Profile},
    guests, program,
    workspace::Workspace,
};

/// Builds the host and the policy, and becomes the program that installs NiFi and runs the cases.
pub(crate) fn run(workspace: &Workspace, args: &[&str]) -> Result<()> {
    program::require_control_plane(&[])?;
    guests::run(workspace, &["nifi"])?;
    build::host(workspace, Profile::Dev)?;
    program::exec(&build::binary("real-nifi", Profile::Dev)?, args, &workspace.root)
}
