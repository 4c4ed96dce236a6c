//! What the interpreted languages share: finding a runtime, and installing packages only when needed.

use std::{
    ffi::OsStr,
    fs,
    io::{self, Write},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use tenon_model::printable;
use tokio::process::Command;

use crate::{Project, process, replace_file};

/// Kept among the installed packages, so that deleting those deletes it.
const STAMP: &str = ".tenon-installed";

/// Checks that `program` is on `PATH`, in at least this major and minor version.
pub(super) async fn require(program: &str, least: [u32; 2], install: &str) -> Result<()> {
    let printed = process::output(Command::new(program).arg("--version"), install).await?;
    let printed = String::from_utf8_lossy(&printed);
    let shown = printable(printed.trim(), 64);
    let found =
        version(&printed).with_context(|| format!("{program} says {shown:?}, not its version: {install}"))?;
    ensure!(found >= least, "{program} is too old ({shown}): {install}");
    Ok(())
}

fn version(text: &str) -> Option<[u32; 2]> {
    let mut parts = text.trim_start_matches(|c: char| !c.is_ascii_digit()).split('.');
    Some([parts.next()?.parse().ok()?, parts.next()?.parse().ok()?])
}

/// Runs `install`, unless it last succeeded for the project's `packages` directory with the same `lists`.
pub(super) async fn install_once(
    project: &Project,
    packages: &str,
    lists: &[&str],
    install: impl Future<Output = Result<()>>,
) -> Result<()> {
    let stamp = project.dir().join(packages).join(STAMP);
    if fs::read_to_string(&stamp).is_ok_and(|found| found == digest(project.dir(), lists)) {
        return Ok(());
    }
    let list = lists.first().copied().unwrap_or_default();
    ensure!(
        project.dir().join(list).is_file(),
        "{} has no {list} to name its toolchain",
        project.dir().display()
    );
    let _ = writeln!(io::stderr(), "installing {list} into {packages}");
    install.await?;
    // The installer may have written a lock file.
    replace_file(&stamp, digest(project.dir(), lists).as_bytes())
}

fn digest(dir: &Path, lists: &[&str]) -> String {
    let mut digest = Sha256::new();
    for list in lists {
        digest.update(fs::read(dir.join(list)).unwrap_or_default());
    }
    hex::encode(digest.finalize())
}

/// A command that runs in the project's directory.
pub(super) fn command(project: &Project, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(project.dir());
    command
}

#[cfg(test)]
mod tests {
    use super::version;

    #[test]
    fn versions_compare_as_numbers() {
        assert!(version("Python 3.9.18\n") < version("Python 3.10.0rc1\n"));
        assert_eq!(version("v20.20.2\n"), Some([20, 20]));
        assert_eq!(version("no such version"), None);
    }
}
