//! Python: componentize-py imports the policy into CPython, and keeps the interpreter's memory.

use std::fs;

use anyhow::{Context, Result};

use super::toolchain::{self, command};
use crate::{
    Project,
    embedded::{self, File},
    process,
};

const ENTRY: &str = "policy.py";
const REQUIREMENTS: &str = "requirements.txt";
const VENV: &str = ".venv";

const INSTALL: &str =
    "install Python 3.10 or later, with its venv module (python3-venv on Debian and Ubuntu)";
const REINSTALL: &str = "list componentize-py in requirements.txt, or delete .venv to have it made again";

pub(super) fn sdk() -> Vec<File> {
    let parts = [("guests/sdk-python/tenon", "tenon"), ("wit", "wit"), ("LICENSE", "LICENSE")];
    parts.into_iter().flat_map(|(from, to)| embedded::files(from, to)).collect()
}

pub(super) async fn compile(project: &Project) -> Result<Vec<u8>> {
    let entry = project.dir().join(ENTRY);
    let source = fs::read(&entry).with_context(|| format!("cannot read {}", entry.display()))?;
    // The SDK refuses a `serve` that this misses.
    let serves = String::from_utf8_lossy(&source).lines().any(|line| line.starts_with("def serve("));
    toolchain::install_once(project, VENV, &[REQUIREMENTS], install(project)).await?;

    let (sdk, venv) = (project.sdk_dir(), project.dir().join(VENV));
    let componentize = |world| {
        let mut command = command(project, venv.join("bin/componentize-py"));
        command
            .env("VIRTUAL_ENV", &venv)
            .args(["--quiet", "--world", world, "--wit-path"])
            .arg(sdk.join("wit"));
        command
    };
    // For editors and type checkers.
    let generated = sdk.join("generated");
    if !generated.exists() {
        process::show(componentize("serving-policy").arg("bindings").arg(generated), REINSTALL).await?;
    }
    let scratch = tempfile::tempdir_in(project.state_dir()).context("cannot make a directory in .tenon")?;
    let module = scratch.path().join("module.wasm");
    let mut build = componentize(if serves { "serving-policy" } else { "policy" });
    // The SDK counts on the project being first.
    build.args(["componentize", "tenon._exports", "--python-path", ".", "--python-path"]).arg(&sdk);
    process::show(build.arg("--output").arg(&module), REINSTALL).await?;
    fs::read(&module).context("componentize-py made no module")
}

async fn install(project: &Project) -> Result<()> {
    let venv = project.dir().join(VENV);
    // Where the venv module lacks pip, it fails after making the rest.
    if !venv.join("bin/pip").exists() {
        toolchain::require("python3", [3, 10], INSTALL).await?;
        let made = process::show(command(project, "python3").args(["-m", "venv", VENV]), INSTALL).await;
        made.with_context(|| format!("cannot make {VENV}: {INSTALL}"))?;
    }
    let mut pip = command(project, venv.join("bin/python"));
    pip.args(["-m", "pip", "install", "--disable-pip-version-check", "--requirement", REQUIREMENTS]);
    process::show(&mut pip, REINSTALL).await
}
