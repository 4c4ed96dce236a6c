//! A project made by `tenon new`, outside the repository.

use std::{
    env, fs,
    path::PathBuf,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use tenon_tests::files;

/// A template's API group is `<name>.example.com`, and this makes it that of `widget`.
const NAME: &str = "bench";

pub(crate) struct Project(TempDir);

impl Project {
    pub(crate) fn empty() -> Result<Self> {
        Ok(Self(tempfile::Builder::new().prefix("my policy ").tempdir()?))
    }

    pub(crate) fn new(language: &str) -> Result<Self> {
        let project = Self::empty()?;
        project.run(&["new", ".", "--name", NAME, "--lang", language])?;
        Ok(project)
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub(crate) fn module(&self) -> PathBuf {
        self.path(&format!("dist/{NAME}.wasm"))
    }

    /// It keeps the user's environment, which says where packages come from.
    pub(crate) fn tenon(&self, args: &[&str]) -> Result<Command> {
        let mut command = Command::new(files::tenon()?);
        // Some build scripts watch these, and their crates would be compiled again.
        for (name, _) in env::vars_os() {
            if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|it| name.to_string_lossy().starts_with(it)) {
                command.env_remove(name);
            }
        }
        command.args(args).current_dir(&self.0).stdin(Stdio::null());
        command.env("KUBECONFIG", self.path("no-kubeconfig")).env("CARGO_TARGET_DIR", files::target("")?);
        command.env("TENON_CACHE_DIR", files::target("tenon-cache")?);
        Ok(command)
    }

    /// Runs `tenon` to a successful end, and returns all that it said.
    pub(crate) fn run(&self, args: &[&str]) -> Result<String> {
        ended(&mut self.tenon(args)?, 0)
    }

    /// Runs the cases at a path in the repository against the built module.
    pub(crate) fn passes(&self, cases: &str) -> Result<()> {
        ended(self.tenon(&["test"])?.arg(self.module()).arg(files::repository(cases)), 0).map(drop)
    }

    /// The number of the first line that has `text`.
    pub(crate) fn line_of(&self, file: &str, text: &str) -> Result<usize> {
        let index = fs::read_to_string(self.path(file))?.lines().position(|line| line.contains(text));
        Ok(index.with_context(|| format!("{file} has no {text}"))? + 1)
    }
}

/// Runs a command that must end with `code`, and returns all that it said.
pub(crate) fn ended(command: &mut Command, code: i32) -> Result<String> {
    let output = command.output().context("cannot run tenon")?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let args: Vec<_> = command.get_args().collect();
    ensure!(output.status.code() == Some(code), "tenon {args:?} ended with {}:\n{said}", output.status);
    Ok(said)
}
