//! Linting and testing the Go sources.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result, ensure};
use tenon_tools::Tool;

use crate::{
    cargo::run,
    peers::GO_PEER,
    scripts::{copy, remove},
    workspace::Workspace,
};

const SDK: &str = "guests/sdk-go";
const TEMPLATE: &str = "templates/go";
const OPERATOR: &str = "tests/go-operator";

/// With `-trimpath`, what is compiled for one directory serves for all.
const VET: [&str; 3] = ["vet", "-trimpath", "./..."];

pub(crate) fn command(dir: &Path, args: &[&str]) -> Result<Command> {
    let mut go = Command::new(tenon_tools::find(Tool::GO)?);
    go.current_dir(dir).args(args).env("CGO_ENABLED", "0");
    Ok(go)
}

pub(crate) fn lint(Workspace { root, target, .. }: &Workspace) -> Result<()> {
    let gofmt = tenon_tools::find(Tool::GO)?.canonicalize()?.with_file_name("gofmt");
    let output =
        Command::new(&gofmt).current_dir(root).args(["-d", SDK, TEMPLATE, OPERATOR, GO_PEER]).output();
    let output = output.with_context(|| format!("cannot run {}", gofmt.display()))?;
    let said = [output.stdout, output.stderr].concat();
    ensure!(said.is_empty(), "gofmt objects:\n{}", String::from_utf8_lossy(&said));

    // The others have no go.mod of their own, so all are put into one workspace. Most of the SDK is only for Wasm.
    let dir = target.join("lint/go");
    remove(&dir)?;
    for (source, module) in [(TEMPLATE, "example.com/my-policy"), (OPERATOR, "example.com/bench")] {
        let to = dir.join(module);
        copy(&root.join(source), &to)?;
        fs::write(to.join("go.mod"), format!("module {module}\n\ngo 1.26.0\n"))?;
    }
    for shared in ["api/v1", "internal/controller"] {
        let text = fs::read_to_string(root.join(TEMPLATE).join(shared).join("widget.go"))?;
        let to = dir.join("example.com/bench").join(shared);
        fs::create_dir_all(&to)?;
        fs::write(to.join("widget.go"), text.replace("my-policy", "bench"))?;
    }
    let modules = [
        dir.join("example.com/my-policy"),
        dir.join("example.com/bench"),
        root.join(SDK),
        root.join(GO_PEER),
    ];
    let work = dir.join("go.work");
    run(command(&dir, &["work", "init"])?.args(&modules).env("GOWORK", &work))?;
    modules.iter().try_for_each(|module| {
        run(command(module, &VET)?.env("GOWORK", &work).envs([("GOOS", "wasip1"), ("GOARCH", "wasm")]))
    })
}

/// Runs the tests of the SDK's packages that need no host.
pub(crate) fn test(workspace: &Workspace) -> Result<()> {
    run(&mut command(&workspace.root.join(SDK), &["test", "-trimpath", "./..."])?)
}
