//! `cargo xtask test`.

use std::{
    env,
    path::{self, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};

use crate::{
    build::{self, Profile},
    cargo, go,
    stages::Stages,
    suite,
    workspace::Workspace,
};

/// Names a folder with other projects' own CRDs and examples, and switches on the tests that read it.
const UPSTREAM: &str = "TENON_UPSTREAM";
/// Selects those tests.
const UPSTREAM_TESTS: [&str; 4] = ["--tests", "--", "--ignored", "upstream"];

/// Runs every test and the demo. With `args`, runs only `cargo test ARGS`.
pub(crate) fn run(workspace: &Workspace, args: &[&str]) -> Result<()> {
    let upstream = upstream()?;
    let run = |command: &mut Command| cargo::run(command.envs(upstream.iter().map(|dir| (UPSTREAM, dir))));
    Stages::run(|stages| {
        suite::prepare(stages, workspace)?;
        if !args.is_empty() {
            return stages.require("selected tests", || run(&mut suite::cargo_test(args)));
        }
        stages.check("unit tests", || run(&mut suite::unit(workspace)));
        stages.check("Go unit tests", || go::test(workspace));
        stages.check("documentation tests", || run(&mut suite::cargo_test(&["--doc"])));
        stages.check("cluster tests", || run(&mut suite::cluster()));
        stages.check("toolchain tests", || run(&mut suite::toolchains()));
        stages.check("demo", || {
            cargo::run(Command::new(build::binary("demo", Profile::Dev)?).current_dir(&workspace.root))
        });
        match upstream {
            Some(_) => stages.check("upstream tests", || run(&mut suite::cargo_test(&UPSTREAM_TESTS))),
            None => stages.check("upstream tests (left out)", name_upstream_tests),
        }
        Ok(())
    })
}

fn upstream() -> Result<Option<PathBuf>> {
    let Some(dir) = env::var_os(UPSTREAM).filter(|dir| !dir.is_empty()) else { return Ok(None) };
    // Each test runs in its own package's directory, where a relative path would mean something else.
    let dir = path::absolute(dir)?;
    ensure!(dir.is_dir(), "{UPSTREAM} names {}, which is not a directory", dir.display());
    Ok(Some(dir))
}

fn name_upstream_tests() -> Result<()> {
    let list = cargo::output(suite::cargo_test(&["--quiet"]).args(UPSTREAM_TESTS).arg("--list"))?;
    let list = String::from_utf8(list)?;
    let names: Vec<_> = list.lines().filter_map(|line| line.strip_suffix(": test")).collect();
    eprintln!("{UPSTREAM} is not set, so these {} tests did not run:\n  {}", names.len(), names.join("\n  "));
    Ok(())
}
