//! `cargo xtask soak`.

use anyhow::Result;

use crate::{
    build::{self, Profile},
    guests, program,
    workspace::Workspace,
};

/// Builds the host and the soak's policy, and becomes the soak.
pub(crate) fn run(workspace: &Workspace, args: &[&str]) -> Result<()> {
    program::require_control_plane(&[])?;
    guests::run(workspace, &["restless"])?;
    build::host(workspace, if args.contains(&"--debug") { Profile::Dev } else { Profile::Release })?;
    let soak = build::binary("soak", Profile::Dev)?;
    let args: Vec<_> = args.iter().copied().filter(|arg| !["--debug", "--"].contains(arg)).collect();
    program::exec(&soak, &args, &workspace.root)
}
