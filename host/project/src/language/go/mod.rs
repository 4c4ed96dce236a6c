//! Go: the SDK's own tool compiles the project's controllers, and their memory is kept once they are set up.

mod adapter;
mod crds;
mod snapshot;

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use tokio::process::Command;

use crate::{
    Project,
    embedded::{self, File},
    process, replace_file,
};

const SDK: &str = "guests/sdk-go";
const SDK_MODULE: &str = "tenon.dev/sdk";
const MAIN_DIR: &str = "tenon";

const INSTALL: &str = "install Go 1.26 or 1.27 (https://go.dev/dl)";

/// The versions that the SDK is tested with.
pub(super) fn extras(name: &str) -> Vec<File> {
    let mut files = embedded::files(&format!("{SDK}/go.sum"), "go.sum");
    for file in embedded::files(&format!("{SDK}/go.mod"), "go.mod") {
        let text = String::from_utf8_lossy(&file.bytes).replace(SDK_MODULE, &format!("example.com/{name}"));
        files.push(File::new(&file.path, text.into_bytes()));
    }
    files
}

/// The SDK requires nothing, so that it is built with the project's own versions of controller-runtime and client-go.
pub(super) fn sdk() -> Vec<File> {
    let sources = embedded::files(SDK, "").into_iter();
    let sources = sources.filter(|file| file.path.ends_with(".go") && !file.path.ends_with("_test.go"));
    let module = File::new("go.mod", format!("module {SDK_MODULE}\n\ngo 1.26.0\n").into_bytes());
    sources.chain(embedded::files("LICENSE", "LICENSE")).chain([module]).collect()
}

/// Writes the module's main package from the project's own, unless the author has written one.
pub(crate) async fn add_main(project: &Project) -> Result<()> {
    if project.dir().join(MAIN_DIR).exists() { Ok(()) } else { tool(project, "init", &[]).await }
}

pub(super) async fn compile(project: &Project) -> Result<Vec<u8>> {
    ensure!(
        project.dir().join(MAIN_DIR).join("go.mod").is_file(),
        "{} has no {MAIN_DIR}/go.mod, which makes the module's main package a Go module of its own",
        project.dir().display()
    );
    let scratch = project.state_dir().join("go");
    let facts = scratch.join("facts.json");
    replace_file(&facts, crds::facts(project)?.to_string().as_bytes())?;
    tool(project, "build", &[&facts]).await?;
    let core = fs::read(scratch.join("core.wasm")).context("Go made no module")?;

    // Setting up needs the module compiled, which takes long. A new SDK takes the kept module with it.
    let built = project.sdk_dir().join("built");
    let kept = built.join(format!("{}.wasm", hex::encode(Sha256::digest(&core))));
    if let Ok(module) = fs::read(&kept) {
        return Ok(module);
    }
    // On a thread that nothing waits for, so that an interrupted build ends at once.
    let (sender, receiver) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || sender.send(snapshot::take(&core).and_then(adapter::componentize)));
    let module = receiver.await??;
    let _absent_at_first = fs::remove_dir_all(built);
    replace_file(&kept, &module)?;
    Ok(module)
}

async fn tool(project: &Project, step: &str, arguments: &[&Path]) -> Result<()> {
    // The project's own .gitignore may never have heard of Tenon.
    File::new(".gitignore", b"*\n").write(&project.state_dir())?;
    let program = project.state_dir().join("go/tenon-go");
    let mut build = Command::new("go");
    build.current_dir(project.sdk_dir()).args(["build", "-trimpath", "-buildvcs=false", "-o"]).arg(&program);
    build.arg("./cmd/tenon-go").envs([
        ("GOWORK", "off"),
        ("GOFLAGS", "-mod=readonly"),
        ("GOOS", ""),
        ("GOARCH", ""),
    ]);
    process::show(&mut build, INSTALL).await?;
    process::show(Command::new(&program).arg(step).arg(project.dir()).args(arguments), INSTALL).await
}
