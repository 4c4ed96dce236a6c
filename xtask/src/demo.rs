//! `cargo xtask demo`.

use anyhow::Result;

use crate::{
    build::{self, Profile},
    guests, program,
    workspace::Workspace,
};

/// Builds everything and becomes the demo.
pub(crate) fn run(workspace: &Workspace, args: &[&str]) -> Result<()> {
    program::require_control_plane(&[])?;
    build::run(workspace, Profile::Dev)?;
    guests::run(workspace, &["widget-faulty", "widget-next"])?;
    let demo = build::binary("demo", Profile::Dev)?;
    program::exec(&demo, args, &workspace.root)
}
