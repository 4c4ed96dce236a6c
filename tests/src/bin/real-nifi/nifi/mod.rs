//! A real NiFi cluster: ZooKeeper, and a process for each node.

mod api;
mod config;
mod flow;

use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tenon_tests::nifi::Authority;

pub(crate) use self::flow::{LOAD, Tally};
use crate::{network, release::Release};

/// The port of every node's API.
pub(crate) const PORT: u16 = 8080;
/// The account of a secure cluster.
pub(crate) const USER: &str = "operator";
pub(crate) const PASSWORD: &str = "only-for-this-test";

pub(crate) struct Nifi {
    /// The issuer of a secure cluster's certificates.
    pub(crate) authority: Option<Authority>,
    release: Release,
    /// What follows a node's name in its address.
    pub(crate) domain: String,
    client: reqwest::Client,
    /// The number of the next FlowFile.
    next: u64,
    nodes: BTreeMap<i32, Process>,
    zookeeper: Option<Process>,
    dir: TempDir,
}

/// It is killed when it is dropped.
struct Process {
    child: Child,
    is_stopping: bool,
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Nifi {
    /// A cluster with no nodes yet.
    pub(crate) fn new(release: Release, domain: String, is_secure: bool) -> Result<Self> {
        let authority = is_secure.then(Authority::generate).transpose()?;
        let mut nifi = Self {
            client: api::client(&domain, authority.as_ref())?,
            dir: tempfile::Builder::new().prefix("cluster-").tempdir_in(release.path("")?)?,
            authority,
            release,
            domain,
            next: 0,
            nodes: BTreeMap::new(),
            zookeeper: None,
        };
        nifi.configure()?;
        nifi.clear_ledger()?;
        let jars = format!("{}:{}", release.path("lib/*")?.display(), release.path("framework/*")?.display());
        let args = ["-cp", &jars, "org.apache.zookeeper.server.ZooKeeperServerMain", "zoo.cfg"];
        let java = Command::new(release.tool("java")?);
        nifi.zookeeper = Some(spawn(java, &nifi.dir.path().join("zookeeper"), &args)?);
        Ok(nifi)
    }

    pub(crate) fn is_secure(&self) -> bool {
        self.authority.is_some()
    }

    pub(crate) fn scheme(&self) -> &'static str {
        if self.is_secure() { "https" } else { "http" }
    }

    pub(crate) fn host(&self, id: i32) -> String {
        host(&self.domain, id)
    }

    fn home(&self, id: i32) -> PathBuf {
        self.dir.path().join(format!("node-{id}"))
    }

    /// The nodes that have been started, and have not been killed or seen to stop.
    pub(crate) fn running(&self) -> Vec<i32> {
        self.nodes.keys().copied().collect()
    }

    /// Starts a node on what its disk holds, and returns at once.
    pub(crate) fn start(&mut self, id: i32) -> Result<()> {
        ensure!(!self.nodes.contains_key(&id), "node {id} is running already");
        self.configure_node(id, &self.home(id))?;
        let args = [
            "-Xms256m",
            "-Xmx768m",
            "-cp",
            "conf:lib/*",
            "-Dnifi.properties.file.path=conf/nifi.properties",
            "-Dsun.net.http.allowRestrictedHeaders=true",
            "-Dtenon.ledger=../ledger",
            &format!("-Dtenon.node={id}"),
            "org.apache.nifi.NiFi",
        ];
        let process = spawn(network::command_at(id, &self.release.tool("java")?), &self.home(id), &args)?;
        self.nodes.insert(id, process);
        Ok(())
    }

    /// Ends a node as a crash would.
    pub(crate) fn kill(&mut self, id: i32) {
        self.nodes.remove(&id);
    }

    /// Asks a node to stop, unless it has been asked already. Returns whether it has stopped.
    pub(crate) fn stop(&mut self, id: i32) -> Result<bool> {
        let Some(process) = self.nodes.get_mut(&id) else { return Ok(true) };
        if !std::mem::replace(&mut process.is_stopping, true) {
            kill_process(Pid::from_child(&process.child), Signal::TERM)?;
        }
        Ok(process.child.try_wait()?.is_some() && self.nodes.remove(&id).is_some())
    }

    /// Fails if a node has ended unasked.
    pub(crate) fn ensure_running(&mut self) -> Result<()> {
        for (id, process) in self.nodes.iter_mut().filter(|(_, process)| !process.is_stopping) {
            ensure!(process.child.try_wait()?.is_none(), "node {id} has ended");
        }
        Ok(())
    }

    /// Destroys a stopped node's disk.
    pub(crate) fn wipe(&self, id: i32) -> Result<()> {
        ensure!(!self.nodes.contains_key(&id), "node {id} is using its disk");
        let disk = self.home(id).join("disk");
        if disk.exists() {
            fs::remove_dir_all(disk)?;
        }
        Ok(())
    }

    /// Leaves the cluster's files behind when it is dropped. Returns where they are.
    pub(crate) fn keep_files(&mut self) -> &Path {
        self.dir.disable_cleanup(true);
        self.dir.path()
    }
}

fn host(domain: &str, id: i32) -> String {
    format!("demo-{id}-node.{domain}")
}

/// Starts Java in a directory of the cluster's, and adds its output to the file `log` there.
fn spawn(mut java: Command, dir: &Path, args: &[&str]) -> Result<Process> {
    let log = File::options().create(true).append(true).open(dir.join("log"))?;
    // These save processor time, which mostly goes on starting.
    java.args(["-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"]);
    java.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Djava.io.tmpdir=/run"]);
    java.args(["-Djava.net.preferIPv4Stack=true", "-Djdk.net.hosts.file=../hosts"]);
    java.arg("-Dlogback.configurationFile=../logback.xml").args(args).current_dir(dir);
    let child = java.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn();
    Ok(Process { child: child.context("cannot run java")?, is_stopping: false })
}
