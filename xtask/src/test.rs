//! `cargo xtask test`.

use std::{env, path};

use anyhow::{Result, ensure};
use tenon_tools::Tool;

use crate::{
    build::{self, Profile},
    cargo, generate, guests, package, program,
    workspace::Workspace,
};

/// Names a folder with other projects' own CRDs and examples, and switches on the tests that read it.
const UPSTREAM: &str = "TENON_UPSTREAM";

/// Prepares all that the tests need and runs them. `args` go to `cargo test`.
pub(crate) fn run(workspace: &Workspace, args: &[&str]) -> Result<()> {
    // Each test runs in its own package's directory, where a relative path would mean something else.
    let upstream = env::var_os(UPSTREAM).filter(|dir| !dir.is_empty()).map(path::absolute).transpose()?;
    if let Some(dir) = &upstream {
        ensure!(dir.is_dir(), "{UPSTREAM} names {}, which is not a directory", dir.display());
    }
    prepare(workspace)?;

    let cargo_test = |args: &[&str]| {
        let mut command = cargo::command(&["test", "--workspace"]);
        cargo::run(command.args(args).envs(upstream.iter().map(|dir| (UPSTREAM, dir))))
    };
    cargo_test(args)?;
    if upstream.is_some() {
        cargo_test(&["--tests", "--", "--ignored", "upstream"])?;
    }
    Ok(())
}

/// Installs and builds all that the tests need.
pub(crate) fn prepare(workspace: &Workspace) -> Result<()> {
    program::require_control_plane(&[Tool::KUBECTL, Tool::CADDY, Tool::COSIGN, Tool::HELM, Tool::REGISTRY])?;
    guests::run(workspace, &[])?;
    build::host(workspace, Profile::Dev)?;
    generate::check(workspace)?;
    package::pack(workspace, Profile::Dev)
}
