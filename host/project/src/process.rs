//! Running a toolchain's programs so that none outlives the build.

use std::{
    io::{self, ErrorKind},
    path::Path,
    process::Stdio,
};

use anyhow::{Context, Result, bail, ensure};
use tokio::process::Command;

/// Leads a process group, and ends it when its own input ends: when the build's future is dropped, or this
/// process ends in any way. Killing only the child would leave the compilers that it has started.
const LEADER: &str = "read -r _ || kill -s TERM 0";

/// Runs `command` and returns its standard output. Its standard error is the user's.
///
/// `install` tells the user what to do if there is no such program.
pub(crate) async fn output(command: &mut Command, install: &str) -> Result<Vec<u8>> {
    run(command.stdout(Stdio::piped()), install).await
}

/// The same for a program that reports on standard output, which goes to the user's standard error.
pub(crate) async fn show(command: &mut Command, install: &str) -> Result<()> {
    run(command.stdout(io::stderr()), install).await.map(drop)
}

async fn run(command: &mut Command, install: &str) -> Result<Vec<u8>> {
    let program = Path::new(command.as_std().get_program()).display().to_string();
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", LEADER]).process_group(0).stdout(Stdio::null()).stderr(Stdio::null());
    let (reader, mut leash) = io::pipe()?;
    let leader = shell.stdin(reader).spawn().context("cannot run /bin/sh")?;
    command.process_group(leader.id().unwrap_or_default().cast_signed());
    let child = match command.stdin(Stdio::null()).stderr(Stdio::inherit()).spawn() {
        Err(error) if error.kind() == ErrorKind::NotFound => bail!("{program} is not on PATH: {install}"),
        child => child.with_context(|| format!("cannot run {program}"))?,
    };
    let output = child.wait_with_output().await.with_context(|| format!("cannot wait for {program}"))?;
    // What a finished program leaves running, such as a compiler cache's server, is meant to stay.
    let _leader_is_gone = io::Write::write_all(&mut leash, b"\n");
    ensure!(output.status.success(), "{program} failed ({}); its output is above", output.status);
    Ok(output.stdout)
}
