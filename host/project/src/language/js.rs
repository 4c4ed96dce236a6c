//! JavaScript and TypeScript: the SDK's `build.mjs` bundles the policy and hands it to ComponentizeJS.

use std::fs;

use anyhow::{Context, Result, bail};

use super::toolchain::{self, command};
use crate::{
    Project,
    embedded::{self, File},
    process,
};

const ENTRIES: [&str; 2] = ["policy.js", "policy.ts"];

const INSTALL: &str = "install Node.js 20.19 or later, with npm (https://nodejs.org)";

pub(super) fn sdk() -> Vec<File> {
    let parts = [("guests/sdk-js", ""), ("wit", "wit"), ("LICENSE", "LICENSE")];
    parts.into_iter().flat_map(|(from, to)| embedded::files(from, to)).collect()
}

pub(super) async fn compile(project: &Project) -> Result<Vec<u8>> {
    let found: Vec<_> = ENTRIES.into_iter().filter(|entry| project.dir().join(entry).is_file()).collect();
    let [entry] = found[..] else {
        bail!("{} must have either {}", project.dir().display(), ENTRIES.join(" or "))
    };
    toolchain::require("node", [20, 19], INSTALL).await?;
    let mut npm = command(project, "npm");
    // The toolchain needs no install script, and what one builds could not run in the sandbox.
    npm.args(["install", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"]);
    let lists = ["package.json", "package-lock.json"];
    toolchain::install_once(project, "node_modules", &lists, process::show(&mut npm, INSTALL)).await?;

    let scratch = tempfile::tempdir_in(project.state_dir()).context("cannot make a directory in .tenon")?;
    let module = scratch.path().join("module.wasm");
    let mut build = command(project, "node");
    process::show(build.arg(project.sdk_dir().join("build.mjs")).arg(entry).arg(&module), INSTALL).await?;
    fs::read(&module).context("ComponentizeJS made no module")
}
