//! The groups that the tests run in, and what has to be built for them.

use std::{env, process::Command, thread};

use anyhow::Result;
use tenon_tools::Tool;

use crate::{
    build::Profile,
    cargo::{self, Artifacts},
    generate, guests, package, program,
    publish::publish,
    stages::Stages,
    workspace::Workspace,
};

/// The test targets that start control planes.
const CLUSTER_TARGETS: [&str; 2] = ["devcluster", "e2e"];

/// The end-to-end tests that run compilers. They run apart, because they would starve tests that hold Leases.
const TOOLCHAIN_TESTS: [&str; 3] = ["author::", "go_operator::", "languages::"];

/// A test on a cluster spends about two thirds of its time waiting.
const THREADS_PER_CORE: usize = 3;
/// Most tests share one API server, whatever the number of cores.
const MAX_THREADS: usize = 16;

/// Installs and builds all that the tests and the demo need.
pub(crate) fn prepare(stages: &mut Stages, workspace: &Workspace) -> Result<()> {
    let tools =
        [Tool::KUBECTL, Tool::CADDY, Tool::COSIGN, Tool::HELM, Tool::LUA, Tool::REGISTRY, Tool::PROMTOOL];
    stages.require("install tools", || program::require_control_plane(&tools))?;
    stages.require("build guests", || guests::run(workspace, &[]))?;
    stages.require("build host and tests", || {
        // In one call, so that no core is idle while the host's last crates are compiled one after another.
        let mut build = cargo::command(&["build", "--workspace", "--bin=tenon", "--bin=tenon-package"]);
        let tenon = Artifacts::build(build.arg("--tests"))?.executable("tenon")?;
        publish(&tenon, &workspace.root.join("dist/tenon"))
    })?;
    // Otherwise all the tests that start together would compile the same module.
    stages.require("compile modules", || {
        let mut modules = workspace.guests.iter().map(|guest| guest.destination.as_path());
        modules.try_for_each(|module| generate::tenon(workspace, "inspect", Some(module)).map(drop))
    })?;
    stages.check("generated files", || generate::check(workspace));
    stages.require("package", || package::pack(workspace, Profile::Dev))
}

/// The tests that need no cluster, except those in documentation. Further arguments go to Cargo.
pub(crate) fn unit(workspace: &Workspace) -> Command {
    let targets = workspace.test_targets.iter().filter(|name| !CLUSTER_TARGETS.contains(&name.as_str()));
    let mut command = cargo_test(&["--lib", "--bins"]);
    command.args(targets.map(|name| format!("--test={name}")));
    command
}

/// The tests that start control planes and run no compiler. Further arguments go to the test binaries.
pub(crate) fn cluster() -> Command {
    let mut command = cargo_test(&[]);
    command.args(CLUSTER_TARGETS.map(|name| format!("--test={name}")));
    command.arg("--").args(TOOLCHAIN_TESTS.map(|module| format!("--skip={module}")));
    command
}

/// The end-to-end tests that [`cluster`] leaves out.
pub(crate) fn toolchains() -> Command {
    end_to_end(&TOOLCHAIN_TESTS)
}

/// The end-to-end tests, with arguments for their binary.
pub(crate) fn end_to_end(args: &[&str]) -> Command {
    let mut command = cargo_test(&["--test=e2e", "--"]);
    command.args(args);
    command
}

/// `cargo test ARGS` on the whole workspace, with more threads than cores.
pub(crate) fn cargo_test(args: &[&str]) -> Command {
    const THREADS: &str = "RUST_TEST_THREADS";
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let default = (cores * THREADS_PER_CORE).min(MAX_THREADS).to_string();
    let mut command = cargo::command(&["test", "--workspace", "--no-fail-fast"]);
    command.args(args).env(THREADS, env::var_os(THREADS).unwrap_or(default.into()));
    // The Kubernetes servers then collect garbage less often, which trades memory for processor time.
    command.env("GOGC", "300");
    command
}
