//! Starting and ending. These tests need a parent that can be killed, or has its own environment, so each
//! runs itself again in a child process that plays that part.

use std::{
    env,
    io::{self, BufRead, BufReader},
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, Stdio},
    thread,
};

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;
use tenon_devcluster::{
    ControlPlane,
    tools::{self, Tool},
};

use crate::support::eventually;

const PLAY_PARENT: &str = "TENON_TEST_PLAY_PARENT";
const STARTED: &str = "the control plane has started";

/// In the child process: starts a control plane, and panics while holding it when standard input ends.
async fn play_parent_if_asked() {
    if env::var_os(PLAY_PARENT).is_some() {
        let _cluster = ControlPlane::builder().start().await.unwrap_or_else(|error| panic!("{error}"));
        eprintln!("{STARTED}");
        io::read_to_string(io::stdin()).unwrap();
        panic!("standard input has ended");
    }
}

struct Parent {
    process: Child,
    /// Its temporary directory.
    tmp: TempDir,
    /// Its standard error, up to the start of the control plane or its own end.
    output: String,
}

impl Parent {
    /// Runs the current test as a parent, whose `etcd` is a script if one is given.
    fn spawn(etcd_script: Option<&str>) -> Self {
        let (tmp, assets) = (TempDir::new().unwrap(), TempDir::new().unwrap());
        let link = |tool: Tool, name| {
            std::os::unix::fs::symlink(tools::find(tool).unwrap(), assets.path().join(name)).unwrap();
        };
        link(Tool::ETCD, "real-etcd");
        link(Tool::KUBE_APISERVER, "kube-apiserver");
        link(Tool::KUBE_CONTROLLER_MANAGER, "kube-controller-manager");
        // A shell writes the file: one that this process had open could be busy in another test's fork.
        let script = format!("#!/bin/sh\n{}\nexec \"${{0%/*}}/real-etcd\" \"$@\"", etcd_script.unwrap_or(""));
        let write = ["-c", r#"printf %s "$0" > etcd && chmod +x etcd"#, &script];
        assert!(Command::new("sh").args(write).current_dir(&assets).status().unwrap().success());

        let mut process = Command::new(env::current_exe().unwrap())
            .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
            .env(PLAY_PARENT, "1")
            .env("TMPDIR", tmp.path())
            .env("KUBEBUILDER_ASSETS", assets.path())
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut output = String::new();
        let mut stderr = BufReader::new(process.stderr.as_mut().unwrap());
        while !output.contains(STARTED) && stderr.read_line(&mut output).unwrap() > 0 {}
        Self { process, tmp, output }
    }

    fn assert_started(&self) {
        assert!(self.output.contains(STARTED), "{}", self.output);
        let running = processes_using(self.tmp.path()).join("\n");
        for server in ["etcd --name", "kube-apiserver --", "kube-controller-manager --"] {
            assert!(running.contains(server), "{running}");
        }
    }

    /// Signals the parent's whole process group, as a terminal does.
    fn signal(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.process), signal).unwrap();
    }

    async fn assert_leaves_nothing(mut self) {
        assert!(!self.process.wait().unwrap().success());
        let tmp = self.tmp.path();
        eventually("no process is left", async || processes_using(tmp).is_empty().then_some(())).await;
        assert_eq!(tmp.read_dir().unwrap().count(), 0);
    }
}

/// The command lines of the live processes that have a path under `dir` as an argument.
pub(crate) fn processes_using(dir: &Path) -> Vec<String> {
    let ps = Command::new("ps").args(["-A", "-ww", "-o", "args="]).output().expect("this test needs ps");
    let dir = dir.to_str().unwrap();
    String::from_utf8_lossy(&ps.stdout).lines().filter(|line| line.contains(dir)).map(String::from).collect()
}

#[tokio::test]
async fn nothing_outlives_a_killed_parent() {
    play_parent_if_asked().await;
    let parent = Parent::spawn(None);
    parent.assert_started();
    parent.signal(Signal::KILL);
    parent.assert_leaves_nothing().await;
}

#[tokio::test]
async fn a_taken_port_is_tried_again_and_a_panic_leaves_nothing() {
    play_parent_if_asked().await;
    let fail_once = r#"if mkdir "$0.tried"; then echo 'bind: address already in use'; exit 1; fi"#;
    let parent = Parent::spawn(Some(fail_once));
    parent.assert_started();
    parent.assert_leaves_nothing().await;
}

#[tokio::test]
async fn nothing_outlives_ctrl_c() {
    play_parent_if_asked().await;
    let parent = Parent::spawn(None);
    parent.assert_started();
    parent.signal(Signal::INT);
    parent.assert_leaves_nothing().await;
}

#[tokio::test]
async fn a_failed_start_shows_the_end_of_the_log() {
    play_parent_if_asked().await;
    let parent = Parent::spawn(Some("echo first words; seq 100; echo last words >&2; exit 3"));
    let output = &parent.output;
    assert!(
        output.contains("etcd stopped (exit status: 3)") && output.contains("100\nlast words"),
        "{output}"
    );
    assert!(!output.contains("first words"), "{output}");
    parent.assert_leaves_nothing().await;
}
