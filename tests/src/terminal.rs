//! Running a command as a person does.

use std::{
    ffi::OsStr,
    fs::File,
    io::Read,
    os::unix::{ffi::OsStrExt, fs::OpenOptionsExt},
    process::Command,
};

use anyhow::{Context, Result};
use rustix::{
    fs::OFlags,
    pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt},
};

use crate::wait::PATIENCE;

/// Runs a command with both of its outputs on one pseudo-terminal, and returns all that was sent there.
pub async fn in_terminal(mut command: Command) -> Result<String> {
    let screen = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    grantpt(&screen)?;
    unlockpt(&screen)?;
    let (name, flags) = (ptsname(&screen, Vec::new())?, OFlags::NOCTTY.bits().cast_signed());
    let line = File::options().write(true).custom_flags(flags).open(OsStr::from_bytes(name.as_bytes()))?;
    command.env("TERM", "xterm").stdout(line.try_clone()?).stderr(line);
    let _child = tokio::process::Command::from(command).kill_on_drop(true).spawn()?;
    let shown = tokio::task::spawn_blocking(|| {
        let mut bytes = Vec::new();
        // Linux reports the end of a terminal as an error.
        File::from(screen).read_to_end(&mut bytes).ok();
        bytes
    });
    Ok(String::from_utf8(tokio::time::timeout(PATIENCE, shown).await.context("the command ran on")??)?)
}
