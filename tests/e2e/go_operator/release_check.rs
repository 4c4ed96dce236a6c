//! The other versions of Go and of controller-runtime that the SDK takes, whose insides it depends on too.

use std::{fs, process::Command};

use anyhow::Result;
use tenon_tests::GoOperator;

use crate::languages::ended;

#[test]
#[ignore = "fetches another Go and builds a large module: run `cargo xtask release-check`"]
fn the_cases_pass_with_go_1_27_and_controller_runtime_0_24() -> Result<()> {
    let (operator, copy) = (GoOperator::get()?, tempfile::tempdir()?);
    let sources = ["api", "cmd", "config", "example.yaml", "internal", "tenon", "tenon.yaml", "tests"];
    ended(Command::new("cp").current_dir(&operator.dir).arg("-R").args(sources).arg(copy.path()), 0)?;
    let module = "module example.com/bench\n\ngo 1.26.0\n\nrequire sigs.k8s.io/controller-runtime v0.24.1\n";
    fs::write(copy.path().join("go.mod"), module)?;
    for mut command in [operator.go(&["mod", "tidy"])?, operator.tenon(&["test"])?] {
        ended(command.current_dir(&copy).env("GOTOOLCHAIN", "go1.27.3"), 0)?;
    }
    Ok(())
}
