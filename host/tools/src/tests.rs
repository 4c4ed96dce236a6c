//! Shell scripts stand in for the installers, so that installations can be counted and made to fail.

use std::{fs, path::PathBuf, process::Command, thread};

use tempfile::TempDir;

use crate::{Error, Tool, finder::Finder, wasm};

const INSTALLER: &str = r#"
echo "$*" >> "$root/calls"
mkdir "$7" "$7/bin" || exit 9
for program in caddy etcd rustc; do touch "$7/bin/$program"; chmod +x "$7/bin/$program"; done
echo solving; echo "no such package" >&2
test ! -e "$root/fail"
"#;

struct Machine {
    root: TempDir,
    finder: Finder,
}

impl Machine {
    fn new() -> Self {
        let root = TempDir::new().unwrap();
        let [assets, bin, cache] = ["assets", "bin", "cache"].map(|dir| root.path().join(dir));
        Self { root, finder: Finder { assets: Some(assets), path: vec![bin], cache: Some(cache) } }
    }

    /// A shell writes the file: one that this process had open could be busy in another test's fork.
    fn script(&self, name: &str, body: &str) -> PathBuf {
        let file = self.root.path().join(name);
        let text = format!("#!/bin/sh\nroot=$(dirname \"$0\")/..\n{body}");
        let write = r#"mkdir -p "$(dirname "$0")" && printf %s "$1" > "$0" && chmod +x "$0""#;
        assert!(Command::new("sh").args(["-c", write]).arg(&file).arg(text).status().unwrap().success());
        file
    }

    fn calls(&self) -> Vec<String> {
        let calls = fs::read_to_string(self.root.path().join("calls")).unwrap_or_default();
        calls.lines().map(String::from).collect()
    }
}

#[test]
fn assets_come_before_path_and_path_before_installing() {
    let machine = Machine::new();
    machine.script("bin/micromamba", INSTALLER);
    let on_path = machine.script("bin/etcd", "");
    assert_eq!(machine.finder.find(Tool::ETCD).unwrap(), on_path);
    let asset = machine.script("assets/etcd", "");
    assert_eq!(machine.finder.find(Tool::ETCD).unwrap(), asset);
    assert!(machine.calls().is_empty());
}

#[test]
fn a_program_that_is_too_old_or_tells_no_version_is_passed_over() {
    let machine = Machine::new();
    machine.script("bin/micromamba", INSTALLER);
    for (version, is_used) in [("2.6.2", false), ("unknown", false), ("v2.11.2 h1:x", true), ("v3.0.0", true)]
    {
        let on_path = machine.script("bin/caddy", &format!("echo {version}"));
        assert_eq!(machine.finder.find(Tool::CADDY).unwrap() == on_path, is_used, "{version}");
    }
}

#[test]
fn without_an_installer_the_error_says_what_to_install() {
    let message = Machine::new().finder.find(Tool::KUBE_APISERVER).unwrap_err().to_string();
    for part in ["kube-apiserver", "KUBEBUILDER_ASSETS", "micromamba", "kubernetes-server=1.34.3"] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn concurrent_callers_install_once_and_only_from_conda_forge() {
    let machine = Machine::new();
    machine.script("bin/conda", INSTALLER);
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert!(machine.finder.find(Tool::ETCD).unwrap().is_file()));
        }
    });
    let calls = machine.calls();
    assert_eq!(calls.len(), 1);
    assert!(calls[0].contains("--override-channels --channel conda-forge"), "{calls:?}");
}

#[test]
fn a_failed_installation_shows_its_output_and_is_done_again() {
    let machine = Machine::new();
    machine.script("bin/mamba", INSTALLER);
    let fail = machine.script("fail", "");
    let message = machine.finder.find(Tool::ETCD).unwrap_err().to_string();
    assert!(message.ends_with("it printed:\nsolving\nno such package"), "{message}");
    fs::remove_file(fail).unwrap();
    assert!(machine.finder.find(Tool::ETCD).unwrap().is_file());
    assert_eq!(machine.calls().len(), 2);
}

#[test]
fn the_users_compiler_is_kept_when_rustup_can_add_the_target() {
    let machine = Machine::new();
    machine.script("bin/micromamba", INSTALLER);
    let own = machine.script("bin/rustc", r#"echo "$root/wasm-lib""#);
    machine.script("bin/rustup", r#"mkdir "$root/wasm-lib""#);
    assert_eq!(wasm::choose(&machine.finder, own.clone()).unwrap(), own);
    assert!(machine.calls().is_empty());
}

#[test]
fn a_compiler_is_installed_when_rustup_cannot_add_the_target() {
    let machine = Machine::new();
    let own = machine.script("bin/rustc", r#"echo "$root/wasm-lib""#);
    machine.script("bin/rustup", "exit 1");
    assert!(matches!(wasm::choose(&machine.finder, own.clone()), Err(Error::NoWasmTarget)));
    machine.script("bin/micromamba", INSTALLER);
    assert!(wasm::choose(&machine.finder, own).unwrap().starts_with(machine.root.path().join("cache")));
}

#[test]
fn a_debian_package_is_unpacked_with_private_lists_if_the_system_has_none() {
    let machine = Machine::new();
    let message = machine.finder.find(Tool::REGISTRY).unwrap_err().to_string();
    assert!(message.contains("Debian's docker-registry package"), "{message}");

    let apt = r#"echo "$*" >> "$root/calls"
        case "$*" in *Lists=*update) touch lists/fresh;; *Lists=*) mv lists/fresh one.deb;; *) exit 100;; esac"#;
    machine.script("bin/apt-get", apt);
    machine.script("bin/dpkg-deb", r#"install -D "$2" "$3/usr/bin/docker-registry""#);
    for _ in 0..2 {
        assert!(machine.finder.find(Tool::REGISTRY).unwrap().is_file());
        assert_eq!(machine.calls().len(), 3);
    }
}
