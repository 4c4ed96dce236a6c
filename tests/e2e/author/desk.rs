//! An empty folder, and a shell in it that has `tenon` and `kubectl`.

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tenon_tests::{eventually, files};
use tenon_tools::Tool;

/// Stands for the user's own kubeconfig. Nothing can connect with it.
const KUBECONFIG: &str = "this is no kubeconfig";

/// A program that runs Cargo, without what `cargo test` says about this package. Some build scripts watch
/// those variables, and their crates would be compiled again.
pub(super) fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_", "GIT_"].iter().any(|it| name.to_string_lossy().starts_with(it)) {
            command.env_remove(name);
        }
    }
    command.stdin(Stdio::null());
    command
}

/// Runs a command to a successful end, and returns both its outputs.
pub(super) fn succeed(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_owned();
    let output = command.output().with_context(|| format!("cannot run {program:?}"))?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "{program:?} ended with {}:\n{said}", output.status);
    Ok(said)
}

pub(super) struct Desk {
    root: TempDir,
    tenon: PathBuf,
}

impl Desk {
    pub(super) fn new(tenon: PathBuf) -> Result<Self> {
        let desk = Self { root: TempDir::new()?, tenon };
        fs::create_dir(desk.path("work"))?;
        fs::create_dir(desk.path("tmp"))?;
        fs::write(desk.path("kubeconfig"), KUBECONFIG)?;
        fs::write(desk.path("state"), "")?;
        Ok(desk)
    }

    /// Commands start in `work`.
    pub(super) fn path(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    /// Builds reuse the dependencies that the repository's own guests were compiled with.
    fn shell(&self, script: &str) -> Result<Command> {
        let programs = [self.tenon.clone(), tenon_tools::find(Tool::KUBECTL)?];
        let dirs = programs.iter().filter_map(|program| program.parent().map(Path::to_owned));
        let path = env::join_paths(dirs.chain(env::split_paths(&env::var_os("PATH").unwrap_or_default())))?;
        let mut shell = command("bash");
        shell.args(["-e", "-c", &format!(". \"$0\"\n{script}")]).arg(self.path("state"));
        shell.current_dir(self.path("work")).env("PATH", path).env("TMPDIR", self.path("tmp"));
        shell.env("KUBECONFIG", self.path("kubeconfig")).env("KUBECACHEDIR", self.path("kubectl"));
        shell.env("CARGO_TARGET_DIR", files::target("")?).env("CARGO_NET_OFFLINE", "true");
        shell.env("CARGO_TERM_COLOR", "never").env_remove("RUST_LOG");
        shell.env("TENON_CACHE_DIR", files::target("tenon-cache")?);
        Ok(shell)
    }

    /// Runs lines that must succeed. Their `cd` and `export` hold for later ones.
    pub(super) fn run(&self, script: &str) -> Result<String> {
        let save = r#"{ export -p; printf 'cd %q\n' "$PWD"; } > "$0""#;
        succeed(&mut self.shell(&format!("{script}\n{save}"))?).with_context(|| script.to_owned())
    }

    /// Runs lines that must end with `tenon`'s status for an error, and say each of `parts`.
    pub(super) fn refused(&self, script: &str, parts: &[&str]) -> Result<()> {
        let output = self.shell(script)?.output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        let is_refusal = output.status.code() == Some(2) && parts.iter().all(|part| said.contains(part));
        ensure!(is_refusal, "{script} ended with {}, and should say {parts:?}:\n{said}", output.status);
        Ok(())
    }

    /// Starts a command in another terminal.
    pub(super) fn spawn(&self, line: &str) -> Result<Terminal> {
        let log = self.path("terminal");
        let file = File::create(&log)?;
        let child = self.shell(&format!("exec {line}"))?.stdout(file.try_clone()?).stderr(file).spawn()?;
        Ok(Terminal { child, log, read: 0 })
    }

    /// Checks that no process works here, no temporary file is left, and the user's kubeconfig is as it was.
    pub(super) async fn until_tidy(&self) -> Result<()> {
        assert_eq!(fs::read_to_string(self.path("kubeconfig"))?, KUBECONFIG);
        let root = self.root.path().canonicalize()?;
        eventually("nothing is left", async || {
            for process in fs::read_dir("/proc")?.flatten() {
                let is_here =
                    fs::read_link(process.path().join("cwd")).is_ok_and(|dir| dir.starts_with(&root));
                ensure!(!is_here, "{} still runs", process.path().display());
            }
            let left: Vec<_> = fs::read_dir(self.path("tmp"))?.collect();
            ensure!(left.is_empty(), "{left:?}");
            Ok(())
        })
        .await
    }
}

/// A command that runs until it is interrupted. Dropping it kills it and prints what it said.
pub(super) struct Terminal {
    child: Child,
    log: PathBuf,
    read: usize,
}

impl Terminal {
    /// Waits for `text` to appear after the one that was last waited for.
    pub(super) async fn until(&mut self, text: &str) -> Result<()> {
        let what = format!("the terminal shows {text:?}");
        let found = eventually(&what, async || {
            let (ended, log) = (self.child.try_wait()?, fs::read_to_string(&self.log)?);
            match (log[self.read..].find(text), ended) {
                (Some(start), _) => Ok(Ok(self.read + start + text.len())),
                (None, ended) => ended.map(Err).context("it does not"),
            }
        });
        self.read = found.await?.or_else(|status| anyhow::bail!("it ended ({status}) before {text:?}"))?;
        Ok(())
    }

    /// Waits until a page of the console whose address it printed has `text`.
    pub(super) async fn until_console_shows(&self, page: &str, text: &str) -> Result<()> {
        eventually(&format!("the console shows {text:?}"), async || {
            let url = tenon_tests::Console::url_in(&fs::read_to_string(&self.log)?)? + page;
            let shown = tenon_tests::http_client()?.get(url).send().await?.text().await?;
            ensure!(shown.contains(text), "{shown}");
            Ok(())
        })
        .await
    }

    /// Ctrl-C.
    pub(super) async fn interrupt(mut self) -> Result<()> {
        kill_process(Pid::from_child(&self.child), Signal::INT)?;
        let status = eventually("it ends", async || self.child.try_wait()?.context("it runs")).await?;
        ensure!(status.success(), "it ended with {status}");
        Ok(())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        eprintln!("--- the other terminal ---\n{}", fs::read_to_string(&self.log).unwrap_or_default());
    }
}
