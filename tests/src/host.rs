//! The `tenon` binary as a child process.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, File},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
};

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use crate::{Log, Namespace, Reader, eventually, files};

/// Enough of a log to explain a failed test.
const TAIL_LINES: usize = 80;
/// A guest can log very long lines.
const TAIL_COLUMNS: usize = 500;

/// A host that has not started yet. It has its own directory, kubeconfig and copies of its modules.
#[must_use]
pub struct Launch {
    command: Command,
    modules: usize,
    quiet: bool,
    dir: TempDir,
}

impl Launch {
    /// A subcommand that runs until it is stopped, with a copy of `kubeconfig`.
    pub(crate) fn of(namespace: &Namespace, subcommand: &str, kubeconfig: &Path) -> Result<Self> {
        let dir = tempfile::Builder::new().prefix("host-").tempdir_in(namespace.cluster.dir())?;
        let copy = dir.path().join("kubeconfig");
        fs::copy(kubeconfig, &copy).context("cannot copy the kubeconfig")?;
        let mut command = Host::command(&copy)?;
        command.args([subcommand, "--log-format", "json", "-n", &namespace.name]);
        command.env("RUST_LOG", "info,tenon_engine=debug").current_dir(&dir);
        command.process_group(namespace.cluster.process_group());
        Ok(Self { command, modules: 0, quiet: false, dir })
    }

    pub(crate) fn new(namespace: &Namespace, modules: &[PathBuf]) -> Result<Self> {
        let Self { mut command, dir, .. } = Self::of(namespace, "run", namespace.cluster.kubeconfig())?;
        for module in modules {
            let copy = dir.path().join(module.file_name().context("a module must be a file")?);
            fs::copy(module, &copy).with_context(|| format!("cannot copy {}", module.display()))?;
            command.arg(copy);
        }
        Ok(Self { command, modules: modules.len(), quiet: false, dir })
    }

    /// A command that becomes a host with a JSON log, and has all its arguments and environment already.
    pub fn wrapped(namespace: &Namespace, mut command: Command) -> Result<Self> {
        let dir = tempfile::Builder::new().prefix("host-").tempdir_in(namespace.cluster.dir())?;
        command.stdin(Stdio::null()).process_group(namespace.cluster.process_group());
        Ok(Self { command, modules: 0, quiet: false, dir })
    }

    /// Adds arguments.
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Gives settings to the policy of this name.
    pub fn settings(self, policy: &str, settings: &Value) -> Result<Self> {
        let file = format!("{policy}.json");
        fs::write(self.dir.path().join(&file), settings.to_string()).context("cannot write the settings")?;
        let argument = if self.modules == 1 { file } else { format!("{policy}={file}") };
        Ok(self.args(["--settings", &argument]))
    }

    /// Keeps the host from printing the end of its log when it is dropped.
    pub fn quiet(self) -> Self {
        Self { quiet: true, ..self }
    }

    /// Starts the host and returns at once.
    pub fn spawn(mut self) -> Result<Host> {
        let log = File::create(self.dir.path().join("log"))?;
        let child = self.command.stdout(log.try_clone()?).stderr(log).spawn().context("cannot run tenon")?;
        let args = self.command.get_args().map(Into::into).collect();
        Ok(Host { child, args, log: Mutex::default(), quiet: self.quiet, dir: self.dir })
    }

    /// Starts the host and waits until every policy is running.
    pub async fn start(self) -> Result<Host> {
        let modules = self.modules;
        let mut host = self.spawn()?;
        host.until_logged("policy running", modules).await?;
        Ok(host)
    }
}

/// A running host. Dropping it kills it and prints the end of its log, which shows if the test failed.
pub struct Host {
    child: Child,
    args: Vec<OsString>,
    log: Mutex<Log>,
    quiet: bool,
    dir: TempDir,
}

impl Host {
    /// `tenon` with no arguments, no environment of the user's, and the tests' cache of compiled modules.
    pub fn command(kubeconfig: &Path) -> Result<Command> {
        let mut command = Command::new(files::tenon()?);
        command.env_clear().env("KUBECONFIG", kubeconfig).stdin(Stdio::null());
        command.env("TENON_CACHE_DIR", files::target("tenon-cache")?);
        Ok(command)
    }

    /// The file that the host watches for the module that was copied from `<name>.wasm`.
    pub fn module(&self, name: &str) -> PathBuf {
        self.dir.path().join(format!("{name}.wasm"))
    }

    /// Replaces a module's file in one step, and waits for the swap. Returns its log line.
    pub async fn swap(&mut self, name: &str, replacement: &Path) -> Result<Value> {
        let swaps = self.log()?.lines("policy swapped").count();
        let staged = self.dir.path().join("staged");
        fs::copy(replacement, &staged).with_context(|| format!("cannot copy {}", replacement.display()))?;
        fs::rename(staged, self.module(name))?;
        self.until_logged("policy swapped", swaps + 1).await
    }

    /// The log so far.
    pub fn log(&self) -> Result<Log> {
        let mut log = self.log.lock();
        log.catch_up(&self.dir.path().join("log"))?;
        Ok(log.clone())
    }

    /// Waits until `find` finds something in the log. Fails at once if the host ends first.
    pub async fn until<T>(&mut self, what: &str, find: impl Fn(&Log) -> Option<T>) -> Result<T> {
        let outcome = eventually(what, async || match (self.child.try_wait()?, find(&self.log()?)) {
            (_, Some(found)) => Ok(Ok(found)),
            (Some(status), None) => Ok(Err(status)),
            (None, None) => bail!("the log does not show it"),
        });
        outcome.await?.or_else(|status| bail!("tenon ended ({status}) before {what}:\n{}", self.tail()))
    }

    /// Waits for line number `count`, from 1, among those with this message.
    pub async fn until_logged(&mut self, message: &str, count: usize) -> Result<Value> {
        let what = format!("\"{message}\" is logged {count} time(s)");
        self.until(&what, |log| log.lines(message).nth(count.saturating_sub(1)).cloned()).await
    }

    /// Waits until the policy has made a pass over each of these objects, and then has nothing left to do.
    pub async fn until_settled(&mut self, policy: &str, names: &[impl AsRef<str>]) -> Result<()> {
        self.until(&format!("{policy} is idle"), |log| {
            let seen = |name: &str| log.about("pass", name).any(|line| line["policy"] == policy);
            (log.is_idle(policy) && names.iter().all(|name| seen(name.as_ref()))).then_some(())
        })
        .await
    }

    /// Checks that `tenon diff`, with only the right to read and this host's module and terms, makes some passes
    /// and finds nothing to do.
    pub async fn assert_no_diff(&self, namespace: &Namespace, module: &str) -> Result<()> {
        let shared = ["-n", "--settings", "--allow", "--allow-secret", "--resolve", "--cluster"];
        let terms = self.args.windows(2).filter(|pair| shared.iter().any(|flag| pair[0] == **flag)).flatten();
        let reader = Reader::new(namespace, &["*"]).await?;
        let mut command = reader.command(terms)?;
        command.arg(self.module(module)).current_dir(&self.dir);
        let diff = reader.run(command).await?;
        let is_quiet = diff.stdout.contains("\nNo changes.\n") && diff.stdout.contains(" unchanged.");
        ensure!(diff.code == Some(0) && is_quiet, "tenon diff says:\n{}{}", diff.stdout, diff.stderr);
        Ok(())
    }

    /// Its process ID.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Fails if the host has ended.
    pub fn ensure_running(&mut self) -> Result<()> {
        match self.child.try_wait()? {
            Some(status) => bail!("tenon had already ended ({status}):\n{}", self.tail()),
            None => Ok(()),
        }
    }

    /// Sends SIGTERM and checks that the host ends well. Every write that it made has been answered by then.
    pub async fn stop(&mut self) -> Result<()> {
        self.terminate()?;
        self.until_ended_well().await
    }

    /// Sends SIGTERM and returns at once.
    pub fn terminate(&mut self) -> Result<()> {
        self.signal(Signal::TERM)
    }

    /// Sends SIGSTOP, as if its machine had been suspended.
    pub fn freeze(&mut self) -> Result<()> {
        self.signal(Signal::STOP)?;
        // Its threads run on until each has taken the signal.
        let pid = rustix::process::WaitId::Pid(Pid::from_child(&self.child));
        Ok(rustix::process::waitid(pid, rustix::process::WaitIdOptions::STOPPED).map(drop)?)
    }

    /// Sends SIGCONT.
    pub fn thaw(&mut self) -> Result<()> {
        self.signal(Signal::CONT)
    }

    fn signal(&mut self, signal: Signal) -> Result<()> {
        self.ensure_running()?;
        kill_process(Pid::from_child(&self.child), signal).context("cannot signal tenon")
    }

    /// Checks that the host ends well after [`Self::terminate`].
    pub async fn until_ended_well(&mut self) -> Result<()> {
        let status = self.until_ended().await?;
        ensure!(status.success(), "tenon ended with {status} after SIGTERM:\n{}", self.tail());
        Ok(())
    }

    /// Sends SIGKILL, as a crash would.
    pub async fn kill(&mut self) -> Result<()> {
        self.child.kill().context("cannot kill tenon")?;
        self.until_ended().await.map(drop)
    }

    async fn until_ended(&mut self) -> Result<ExitStatus> {
        eventually("tenon ends", async || self.child.try_wait()?.context("it is running")).await
    }

    /// The end of the log, as text.
    pub fn tail(&self) -> String {
        let log = fs::read(self.dir.path().join("log")).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let cut = |line: &str| line.chars().take(TAIL_COLUMNS).collect();
        let mut lines: Vec<String> = log.lines().rev().take(TAIL_LINES).map(cut).collect();
        lines.reverse();
        lines.join("\n")
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if !self.quiet {
            eprintln!("--- the end of the host's log ---\n{}", self.tail());
        }
    }
}

/// What `tenon` said when it refused to run.
#[derive(Debug)]
pub struct Refusal(String);

impl Refusal {
    /// Runs a [`Host::command`], which must end with `error: …` and exit code 2.
    pub async fn of(command: Command) -> Result<Self> {
        let output = tokio::process::Command::from(command).kill_on_drop(true).output();
        let output = tokio::time::timeout(crate::wait::PATIENCE, output).await.context("tenon ran on")??;
        let stderr = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.code() == Some(2), "tenon ended with {}: {stderr}", output.status);
        let start = stderr.find("error: ").with_context(|| format!("tenon gave no error: {stderr}"))?;
        Ok(Self(stderr[start..].to_owned()))
    }

    /// Checks that the error has each of these parts.
    pub fn names(&self, parts: &[&str]) -> Result<()> {
        match parts.iter().find(|part| !self.0.contains(**part)) {
            Some(part) => bail!("{part:?} is missing from: {}", self.0),
            None => Ok(()),
        }
    }
}
