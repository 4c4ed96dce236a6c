//! Python: componentize-py imports the policy into CPython, and keeps the interpreter's memory.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use tokio::process::Command;

use super::toolchain::{self, command};
use crate::{
    Project,
    embedded::{self, File},
    process, replace_file,
};

const ENTRY: &str = "policy.py";
const REQUIREMENTS: &str = "requirements.txt";
const VENV: &str = ".venv";

/// What builds and tools write. A new SDK takes the kept module with it.
const NOT_INPUTS: [&str; 6] = [".git", ".mypy_cache", ".ruff_cache", ".tenon", "__pycache__", "dist"];

const INSTALL: &str =
    "install Python 3.10 or later, with its venv module (python3-venv on Debian and Ubuntu)";
const REINSTALL: &str = "list componentize-py in requirements.txt, or delete .venv to have it made again";

pub(super) fn sdk() -> Vec<File> {
    let parts = [("guests/sdk-python", ""), ("wit", "wit"), ("LICENSE", "LICENSE")];
    parts.into_iter().flat_map(|(from, to)| embedded::files(from, to)).collect()
}

pub(super) async fn compile(project: &Project) -> Result<Vec<u8>> {
    let entry = project.dir().join(ENTRY);
    let source = fs::read(&entry).with_context(|| format!("cannot read {}", entry.display()))?;
    // The SDK refuses a `serve` or a webhook that this misses.
    let serves = String::from_utf8_lossy(&source).lines().any(|line| line.starts_with("def serve("))
        || project.sources().paths().any(declares_webhook);
    let venv = Venv { project, dir: VENV };
    venv.install(&[REQUIREMENTS]).await?;
    // For editors and type checkers.
    let generated = project.sdk_dir().join("generated");
    if !generated.exists() {
        process::show(venv.componentize("serving-policy").arg("bindings").arg(generated), REINSTALL).await?;
    }
    venv.build(if serves { "serving-policy" } else { "policy" }, "tenon._exports").await
}

/// Makes a companion of a hook. The folder is not ours, so the packages go where the rest of the build's files do.
pub(crate) async fn compile_hook(project: &Project) -> Result<Vec<u8>> {
    const TOOLCHAIN: &str = ".tenon/requirements.txt";
    let template = embedded::text("templates/python/requirements.txt");
    let tools: String =
        template.split_inclusive('\n').filter(|line| line.starts_with("componentize-py")).collect();
    replace_file(&project.dir().join(TOOLCHAIN), tools.as_bytes())?;
    let lists = [TOOLCHAIN, REQUIREMENTS].into_iter().filter(|list| project.dir().join(list).is_file());
    let venv = Venv { project, dir: ".tenon/venv" };
    venv.install(&lists.collect::<Vec<_>>()).await?;
    venv.build("companion-code", "tenon_companion").await
}

/// A project's virtual environment.
struct Venv<'a> {
    project: &'a Project,
    dir: &'a str,
}

impl Venv<'_> {
    fn path(&self) -> PathBuf {
        self.project.dir().join(self.dir)
    }

    async fn install(&self, lists: &[&str]) -> Result<()> {
        let Self { project, dir } = *self;
        let install = async {
            // Where the venv module lacks pip, it fails after making the rest.
            if !self.path().join("bin/pip").exists() {
                toolchain::require("python3", [3, 10], INSTALL).await?;
                let made =
                    process::show(command(project, "python3").args(["-m", "venv", dir]), INSTALL).await;
                made.with_context(|| format!("cannot make {dir}: {INSTALL}"))?;
            }
            let mut pip = command(project, self.path().join("bin/python"));
            pip.args(["-m", "pip", "install", "--disable-pip-version-check"]);
            process::show(pip.args(lists.iter().flat_map(|list| ["--requirement", list])), REINSTALL).await
        };
        toolchain::install_once(project, dir, lists, install).await
    }

    fn componentize(&self, world: &str) -> Command {
        let mut command = command(self.project, self.path().join("bin/componentize-py"));
        command.env("VIRTUAL_ENV", self.path()).args(["--quiet", "--world", world, "--wit-path"]);
        command.arg(self.project.sdk_dir().join("wit"));
        command
    }

    /// `exports` names the SDK's module that has them.
    async fn build(&self, world: &str, exports: &str) -> Result<Vec<u8>> {
        let (project, sdk) = (self.project, self.project.sdk_dir());
        // No two builds are alike, and the host takes long over a module that is new to it.
        let (built, mut inputs) = (sdk.join("built"), Sha256::new());
        digest(project.dir(), &mut inputs).context("cannot read the project")?;
        let kept = built.join(format!("{}.wasm", hex::encode(inputs.finalize())));
        if let Ok(module) = fs::read(&kept) {
            return Ok(module);
        }

        let scratch =
            tempfile::tempdir_in(project.state_dir()).context("cannot make a directory in .tenon")?;
        let module = scratch.path().join("module.wasm");
        let mut build = self.componentize(world);
        // Its own stack would bury the traceback of a policy that fails to import.
        build.env("RUST_BACKTRACE", "0");
        // The SDK counts on the project being first.
        build.args(["componentize", exports, "--python-path", ".", "--python-path"]).arg(&sdk);
        process::show(build.arg("--output").arg(&module), REINSTALL).await?;
        let bytes = fs::read(&module).context("componentize-py made no module")?;
        let _absent_at_first = fs::remove_dir_all(built);
        replace_file(&kept, &bytes)?;
        Ok(bytes)
    }
}

fn declares_webhook(path: &Path) -> bool {
    let has_call =
        |text: String| [".validating(", ".mutating(", ".conversion("].iter().any(|it| text.contains(it));
    path.extension().is_some_and(|it| it == "py") && fs::read_to_string(path).is_ok_and(has_call)
}

/// Covers what the policy's top level could read: the project and its packages, but not the cases.
fn digest(dir: &Path, inputs: &mut Sha256) -> io::Result<()> {
    let mut entries = fs::read_dir(dir)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let (name, path) = (entry.file_name(), entry.path());
        let is_case = dir.ends_with("tests") && path.extension().is_some_and(|it| it == "yaml");
        if is_case || NOT_INPUTS.iter().any(|it| name == *it) {
            continue;
        }
        if entry.file_type()?.is_dir() {
            digest(&path, inputs)?;
        } else if let Ok(file) = path.metadata() {
            if file.is_dir() && name != "lib64" {
                // A linked directory may lead in a circle, so it is not entered, and always counts as changed.
                inputs.update(format!("{:?}", SystemTime::now()));
            }
            inputs.update(format!("{path:?} {} {:?}\n", file.len(), file.modified()?));
        }
    }
    Ok(())
}
