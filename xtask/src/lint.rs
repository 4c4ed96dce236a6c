//! `cargo xtask lint`.

use std::process::Command;

use anyhow::Result;
use tenon_tools::{Tool, WASM_TARGET};

use crate::{cargo, docs, go, scripts, stages::Stages, workspace::Workspace};

const DENY_WARNINGS: [&str; 3] = ["--", "-D", "warnings"];

/// Runs every linter, even after one has failed.
pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    Stages::run(|stages| {
        rust(stages);
        stages.check("clippy for Wasm", clippy_for_wasm);
        stages.check("dependencies", dependencies);
        stages.check("manual", || docs::run(workspace));
        stages.check("Python", || scripts::lint_python(workspace));
        stages.check("JavaScript", || scripts::lint_js(workspace));
        stages.check("Go", || go::lint(workspace));
        Ok(())
    })
}

/// Checks the formatting of every member, and lints it natively.
pub(crate) fn rust(stages: &mut Stages) {
    stages.check("rustfmt", || cargo::run(&mut cargo::command(&["fmt", "--all", "--check"])));
    stages.check("clippy", || {
        cargo::run(cargo::command(&["clippy", "--workspace", "--all-targets"]).args(DENY_WARNINGS))
    });
}

/// Holds dependencies to `deny.toml`. An exception that is no longer needed fails too.
fn dependencies() -> Result<()> {
    let mut deny = Command::new(tenon_tools::pinned(Tool::CARGO_DENY)?);
    cargo::run(deny.args(["--workspace", "--locked", "check", "--deny", "warnings", "bans", "licenses"]))
}

/// The SDK's bindings are the only code that is specific to Wasm.
fn clippy_for_wasm() -> Result<()> {
    // Clippy is a compiler, so it must come from the toolchain that has the target.
    let rustc = tenon_tools::wasm_rustc()?;
    let mut clippy = Command::new(rustc.with_file_name("cargo-clippy"));
    // With the guests' profile, this and their build share the procedural macros.
    clippy.args(["clippy", "--package", "tenon-sdk", "--profile", "guest", "--target", WASM_TARGET]);
    cargo::run(clippy.args(DENY_WARNINGS).env("RUSTC", &rustc))
}
