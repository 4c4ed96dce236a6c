//! `cargo xtask build`.

use std::path::PathBuf;

use anyhow::Result;

use crate::{
    cargo::{self, Artifacts},
    guests,
    publish::publish,
    workspace::Workspace,
};

/// How the host is compiled. Guests are always optimised.
#[derive(Clone, Copy)]
pub(crate) enum Profile {
    Dev,
    Release,
}

/// Fills `dist`.
pub(crate) fn run(workspace: &Workspace, profile: Profile) -> Result<()> {
    guests::build(&workspace.policies().collect::<Vec<_>>())?;
    host(workspace, profile)
}

/// Builds `dist/tenon`.
pub(crate) fn host(workspace: &Workspace, profile: Profile) -> Result<()> {
    publish(&binary("tenon", profile)?, &workspace.root.join("dist/tenon"))
}

/// Builds one binary. Selecting the whole workspace gives every dependency the features that it has under
/// `cargo test --workspace`, so that Wasmtime is compiled once for all tasks.
pub(crate) fn binary(name: &str, profile: Profile) -> Result<PathBuf> {
    binary_with(name, profile, &[])
}

/// [`binary`], with more arguments for Cargo.
pub(crate) fn binary_with(name: &str, profile: Profile, args: &[&str]) -> Result<PathBuf> {
    let profile = match profile {
        Profile::Dev => "dev",
        Profile::Release => "release",
    };
    let mut command = cargo::command(&["build", "--workspace", "--bin", name, "--profile", profile]);
    Artifacts::build(command.args(args))?.executable(name)
}
