//! `cargo xtask fuzz`.

use std::fs;

use anyhow::{Context, Result};

use crate::{
    cargo::{self, Artifacts},
    program,
    workspace::Workspace,
};

/// Builds the fuzzer, and becomes it in `target/fuzz`.
///
/// Only the workspace's own crates are instrumented. So coverage is that of our code, and the dependencies
/// that other tasks have compiled are used as they are.
pub(crate) fn run(workspace: &Workspace, args: &[&str]) -> Result<()> {
    let mut build =
        cargo::command(&["build", "--workspace", "--bin", "fuzz", "--features", "tenon-fuzz/libfuzzer"]);
    build.env("RUSTC_WORKSPACE_WRAPPER", workspace.root.join("tests/fuzz/instrument"));
    let fuzz = Artifacts::build(&mut build)?.executable("fuzz")?;
    let dir = workspace.target.join("fuzz");
    fs::create_dir_all(&dir).with_context(|| format!("cannot create {}", dir.display()))?;
    program::exec(&fuzz, args, &dir)
}
