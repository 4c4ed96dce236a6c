//! JavaScript and TypeScript: the SDK's `build.mjs` bundles the policy and hands it to ComponentizeJS.

use std::fs;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::toolchain::{self, command};
use crate::{
    Project,
    embedded::{self, File},
    process, replace_file,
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
    install(project, "").await?;
    run(project, "build.mjs", &[entry]).await
}

/// Makes a companion of some hooks. The folder is not ours, so the toolchain goes where the rest of the build's files do.
pub(crate) async fn compile_hooks(project: &Project) -> Result<Vec<u8>> {
    toolchain::require("node", [20, 19], INSTALL).await?;
    let template: Value = serde_json::from_str(&embedded::text("templates/js/package.json.in"))?;
    let tools = json!({"private": true, "devDependencies": template["devDependencies"]});
    replace_file(&project.state_dir().join("package.json"), tools.to_string().as_bytes())?;
    install(project, ".tenon/").await?;
    if project.dir().join("package.json").is_file() {
        install(project, "").await?;
    }
    run(project, "companion.mjs", &[]).await
}

/// `within` is empty, or a directory of the project with its final slash.
async fn install(project: &Project, within: &str) -> Result<()> {
    let mut npm = command(project, "npm");
    npm.current_dir(project.dir().join(within));
    // The toolchain needs no install script, and what one builds could not run in the sandbox.
    npm.args(["install", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"]);
    let [packages, list, lock] =
        ["node_modules", "package.json", "package-lock.json"].map(|name| format!("{within}{name}"));
    toolchain::install_once(project, &packages, &[&list, &lock], process::show(&mut npm, INSTALL)).await
}

/// Runs one of the SDK's scripts, which writes a component to its last argument.
async fn run(project: &Project, script: &str, args: &[&str]) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir_in(project.state_dir()).context("cannot make a directory in .tenon")?;
    let module = scratch.path().join("module.wasm");
    let mut build = command(project, "node");
    process::show(build.arg(project.sdk_dir().join(script)).args(args).arg(&module), INSTALL).await?;
    fs::read(&module).context("ComponentizeJS made no module")
}
