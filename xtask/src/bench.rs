//! `cargo xtask bench`.

use anyhow::Result;

use crate::{
    build::{self, Profile},
    guests, peers, program,
    workspace::Workspace,
};

/// Builds the host, its modules and its peers, and becomes the benchmark.
pub(crate) fn run(workspace: &Workspace, args: &[&str]) -> Result<()> {
    program::require_control_plane(&[])?;
    let profile = if args.contains(&"--debug") { Profile::Dev } else { Profile::Release };
    guests::run(workspace, &[])?;
    build::host(workspace, profile)?;
    peers::build(workspace, profile)?;
    let bench = build::binary("tenon-bench", profile)?;
    let args: Vec<_> = args.iter().copied().filter(|arg| !["--debug", "--"].contains(arg)).collect();
    program::exec(&bench, &args, &workspace.root)
}
