//! Building and linting the controllers that the benchmarks compare Tenon with.

use anyhow::Result;

use crate::{
    build::{self, Profile},
    cargo::{self, run},
    go,
    publish::publish,
    scripts,
    workspace::Workspace,
};

const RUST_PEER: &str = "peer-kube-rs";
const RUST_FEATURES: [&str; 2] = ["--features", "peer-kube-rs/runtime"];
pub(crate) const GO_PEER: &str = "tests/peers/controller-runtime";
pub(crate) const KOPF_REQUIREMENTS: &str = "tests/peers/kopf/requirements.txt";

/// Fills `target/peers`.
pub(crate) fn build(workspace: &Workspace, profile: Profile) -> Result<()> {
    let dir = workspace.target.join("peers");
    publish(&build::binary_with(RUST_PEER, profile, &RUST_FEATURES)?, &dir.join("kube-rs"))?;
    run(go::command(&workspace.root.join(GO_PEER), &["build", "-trimpath", "-o"])?
        .arg(dir.join("controller-runtime")))?;
    scripts::install_python(&workspace.root, &dir.join("kopf"), &["-r", KOPF_REQUIREMENTS])
}

/// Lints the Rust peer, which compiles its dependencies. The others are linted with the rest of their languages.
pub(crate) fn lint() -> Result<()> {
    let mut clippy = cargo::command(&["clippy", "--workspace", "--bin", RUST_PEER]);
    run(clippy.args(RUST_FEATURES).args(["--", "-D", "warnings"]))
}
