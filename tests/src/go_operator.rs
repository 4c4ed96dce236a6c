//! The operator in `tests/go-operator`, built natively and as a module.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::LazyLock,
};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;
use tenon_tools::Tool;

use crate::{Kind, Launch, Namespace, files};

const SOURCES: &str = "tests/go-operator";

/// Its main kind.
pub const SITE: Kind = Kind::new("shop.example.com/v1", "Site", "sites");

/// The project, which stays in the target directory, so that only a change to it or to the SDK costs a build.
pub struct GoOperator {
    /// The project's root.
    pub dir: PathBuf,
    /// What `tenon build` printed.
    pub said: String,
}

impl GoOperator {
    /// The name of the policy.
    pub const NAME: &str = "go";

    /// Builds it, once in a process.
    pub fn get() -> Result<&'static Self> {
        static BUILT: LazyLock<Result<GoOperator>> = LazyLock::new(GoOperator::build);
        BUILT.as_ref().map_err(|error| anyhow!("cannot build the Go operator: {error:#}"))
    }

    /// Those of all the kinds that it reconciles.
    pub fn crds() -> Result<Vec<Value>> {
        let sites = format!("{SOURCES}/config/crd/sites.yaml");
        files::repository_documents(&[
            &sites,
            "guests/examples/widget/crds.yaml",
            "tests/guests/unruly/crds.yaml",
        ])
    }

    fn build() -> Result<Self> {
        let (dir, fresh) = (files::target("go-operator")?, tempfile::tempdir()?);
        let mut project = Self { dir, said: String::new() };
        fs::create_dir_all(&project.dir)?;
        for entry in fs::read_dir(&project.dir)? {
            let path = entry?.path();
            if ![".tenon", "dist"].iter().any(|kept| path.ends_with(kept)) {
                if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }?;
            }
        }
        run(project.tenon(&["new", "--lang=go", "--name=bench"])?.arg(fresh.path()))?;
        // What is left is an operator that has never heard of Tenon.
        fs::remove_file(fresh.path().join("tenon.yaml"))?;
        ["tenon", ".tenon"].iter().try_for_each(|it| fs::remove_dir_all(fresh.path().join(it)))?;
        for from in [fresh.path(), &files::repository(SOURCES)] {
            run(Command::new("cp").arg("-R").arg(from.join(".")).arg(&project.dir))?;
        }
        fs::copy(
            files::repository("tests/guests/pools/crds.yaml"),
            project.dir.join("config/crd/pools.yaml"),
        )?;
        run(&mut project.tenon(&["init", "--name", Self::NAME])?)?;
        project.said = run(&mut project.tenon(&["build"])?)?;
        run(&mut project.go(&["build", "-trimpath", "-o", "dist/native", "./cmd"])?)?;
        Ok(project)
    }

    /// It keeps the user's environment, which says where packages come from.
    fn command(&self, program: &Path, args: &[&str]) -> Result<Command> {
        let go = tenon_tools::find(Tool::GO)?;
        let path = env::var_os("PATH").unwrap_or_default();
        let path = go.parent().map(Path::to_owned).into_iter().chain(env::split_paths(&path));
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.dir).stdin(Stdio::null()).env("PATH", env::join_paths(path)?);
        command.env("KUBECONFIG", self.dir.join("no-kubeconfig")).env("CGO_ENABLED", "0");
        command.env("TENON_CACHE_DIR", files::target("tenon-cache")?);
        Ok(command)
    }

    /// `tenon` in the project, with Go on its path.
    pub fn tenon(&self, args: &[&str]) -> Result<Command> {
        self.command(&files::tenon()?, args)
    }

    /// `go` in the project.
    pub fn go(&self, args: &[&str]) -> Result<Command> {
        self.command("go".as_ref(), args)
    }

    /// The module.
    pub fn module(&self) -> PathBuf {
        self.dir.join(format!("dist/{}.wasm", Self::NAME))
    }

    /// Prepares the native program for one namespace.
    pub fn native(&self, ns: &Namespace) -> Result<Launch> {
        let mut command = Command::new(self.dir.join("dist/native"));
        command.env_clear().env("KUBECONFIG", ns.cluster.kubeconfig()).env("WATCH_NAMESPACE", &ns.name);
        command.env("ENABLE_WEBHOOKS", "false");
        Launch::wrapped(ns, command)
    }
}

fn run(command: &mut Command) -> Result<String> {
    let output =
        command.output().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "{:?} ended with {}:\n{said}", command.get_args(), output.status);
    Ok(said)
}
