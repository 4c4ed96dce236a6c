//! Linting the Python and JavaScript sources, with tools that are installed under the target directory.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::{cargo::run, peers::KOPF_REQUIREMENTS, workspace::Workspace};

const PYTHON_TOOLS: [&str; 2] = ["ruff==0.17.8", "mypy==2.5.0"];
const JS_TOOLS: [&str; 3] = ["@biomejs/biome@2.6.11", "typescript@7.0.2", "@types/node@20.19.43"];

const COMPANION: &str = "guests/metacontroller/companion";
const SURFACE: &str = "tests/e2e/languages/surface";

pub(crate) fn lint_python(Workspace { root, target, .. }: &Workspace) -> Result<()> {
    python(root, &target.join("lint/python")).context("linting Python, which takes python3 with venv")
}

pub(crate) fn lint_js(Workspace { root, target, .. }: &Workspace) -> Result<()> {
    js(root, &target.join("lint/js")).context("linting JavaScript, which takes node and npm")
}

fn command(program: impl AsRef<Path>, dir: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(program.as_ref());
    command.current_dir(dir).args(args);
    command
}

/// Has pip install into a virtual environment, which is made if need be.
pub(crate) fn install_python(root: &Path, venv: &Path, packages: &[&str]) -> Result<()> {
    if !venv.join("bin/pip").exists() {
        run(command("python3", root, &["-m", "venv"]).arg(venv))?;
    }
    let install = ["-m", "pip", "install", "-q", "--disable-pip-version-check"];
    run(command(venv.join("bin/python"), root, &install).args(packages))
}

fn python(root: &Path, venv: &Path) -> Result<()> {
    let tool = |name: &str, args: &[&str]| command(venv.join("bin").join(name), root, args);
    let requirements = ["-r", "templates/python/requirements.txt", "-r", KOPF_REQUIREMENTS];
    install_python(root, venv, &[&requirements[..], &PYTHON_TOOLS].concat())?;
    run(&mut tool("ruff", &["format", "--no-cache", "--check"]))?;
    run(&mut tool("ruff", &["check", "--no-cache"]))?;

    let generated = venv.join("generated");
    remove(&generated)?;
    run(tool("componentize-py", &["-q", "-d", "wit", "-w", "serving-policy", "bindings"]).arg(&generated))?;
    let path = std::env::join_paths([root.join("guests/sdk-python"), generated])?;
    // Each policy is a module of the same name, so they are checked apart.
    for sources in [["guests/sdk-python/tenon", "templates/python"], ["guests/sdk-python/tenon", SURFACE]] {
        let mut mypy = tool("mypy", &["--config-file", "templates/python/pyproject.toml"]);
        run(mypy.args(sources).env("MYPYPATH", &path).env("MYPY_CACHE_DIR", venv.join("cache")))?;
    }
    run(tool("mypy", &["--strict", "tests/peers/kopf", COMPANION, "guests/metacontroller/examples"])
        .env("MYPYPATH", root.join("guests/sdk-python"))
        .env("MYPY_CACHE_DIR", venv.join("cache")))
}

fn js(root: &Path, dir: &Path) -> Result<()> {
    // Imports resolve upwards from a file, so `tsc` checks copies, at the same paths below the packages.
    let sources = ["guests/sdk-js", "templates/js", SURFACE];
    for source in sources {
        remove(&dir.join(source))?;
        copy(&root.join(source), &dir.join(source))?;
    }
    // A project has these in one directory with the SDK.
    copy(&root.join(COMPANION), &dir.join("guests/sdk-js"))?;
    fs::copy(root.join("templates/js/package.json.in"), dir.join("package.json"))?;
    let install = ["install", "--no-save", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"];
    run(command("npm", dir, &install).arg("--prefer-offline").args(JS_TOOLS))?;
    let bin = dir.join("node_modules/.bin");
    run(&mut command(bin.join("biome"), root, &["ci", "--error-on-warnings"]))?;

    let generate = r#"import { writeTypes } from "./guests/sdk-js/types.mjs";
        await writeTypes(process.argv[1], "guests/sdk-js/generated");"#;
    run(command("node", dir, &["--input-type=module", "--eval", generate]).arg(root.join("wit")))?;
    let mut config: Value = serde_json::from_slice(&fs::read(root.join("templates/js/tsconfig.json.in"))?)?;
    config["compilerOptions"]["paths"]["tenon"] = json!(["./guests/sdk-js/src/index.ts"]);
    config["compilerOptions"]["types"] = json!(["node"]);
    config["include"] = json!(sources);
    fs::write(dir.join("tsconfig.json"), config.to_string())?;
    run(&mut command(bin.join("tsc"), dir, &[]))?;

    let for_browsers = ["--ignoreConfig", "--noEmit", "--checkJs", "--strict", "--moduleDetection", "force"];
    run(command(bin.join("tsc"), dir, &for_browsers).arg(root.join("host/console/assets/console.js")))
}

pub(crate) fn remove(dir: &Path) -> Result<()> {
    if dir.exists() {
        fs::remove_dir_all(dir).with_context(|| format!("cannot remove {}", dir.display()))?;
    }
    Ok(())
}

pub(crate) fn copy(from: &Path, to: &Path) -> Result<()> {
    if !from.is_dir() {
        return fs::copy(from, to).map(drop).with_context(|| format!("cannot copy {}", from.display()));
    }
    fs::create_dir_all(to)?;
    fs::read_dir(from)?.try_for_each(|entry| {
        let name = entry?.file_name();
        copy(&from.join(&name), &to.join(&name))
    })
}
