//! `cargo xtask faults`.

use anyhow::Result;
use tenon_tools::Tool;

use crate::{
    build::{self, Profile},
    cargo, program,
    workspace::Workspace,
};

/// The matrix is an ignored end-to-end test, so that its scenarios share the other tests' helpers.
const TEST: &str = "faults::no_fault_of_the_whole_matrix_changes_an_outcome";

/// Fills `dist`, and runs the cases that match any of `patterns`, or all.
pub(crate) fn run(workspace: &Workspace, patterns: &[&str]) -> Result<()> {
    program::require_control_plane(&[Tool::CADDY])?;
    build::run(workspace, Profile::Dev)?;
    let mut command = cargo::command(&["test", "--workspace", "--test", "e2e", "--"]);
    command.args(["--ignored", "--nocapture", "--exact", TEST]);
    cargo::run(command.env("TENON_FAULTS", patterns.join(" ")))
}
