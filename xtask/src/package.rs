//! `cargo xtask package`.

use std::process::Command;

use anyhow::Result;

use crate::{
    build::{self, Profile},
    cargo, generate,
    workspace::Workspace,
};

/// Builds everything and fills `dist/package`.
pub(crate) fn run(workspace: &Workspace, profile: Profile) -> Result<()> {
    build::run(workspace, profile)?;
    generate::check(workspace)?;
    pack(workspace, profile)
}

/// Packs what is in `dist`.
pub(crate) fn pack(workspace: &Workspace, profile: Profile) -> Result<()> {
    let mut packer = Command::new(build::binary("tenon-package", profile)?);
    packer.arg(&workspace.root).args(matches!(profile, Profile::Dev).then_some("--debug"));
    cargo::run(packer.args(workspace.policies().map(|policy| &policy.destination)))
}
