//! Putting built files where they are used.

use std::{fs, io, path::Path, process};

use anyhow::{Context, Result};

/// Copies `from` to `to` if they differ. The copy arrives by rename, so a running `tenon` never sees half
/// of it, and does not swap a policy that has not changed.
pub(crate) fn publish(from: &Path, to: &Path) -> Result<()> {
    replace(from, to).with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
}

fn replace(from: &Path, to: &Path) -> io::Result<()> {
    let new = fs::read(from)?;
    if fs::read(to).is_ok_and(|old| old == new) {
        return Ok(());
    }
    if let Some(dir) = to.parent() {
        fs::create_dir_all(dir)?;
    }
    let partial = to.with_extension(format!("{}.partial", process::id()));
    fs::copy(from, &partial).and_then(|_| fs::rename(&partial, to)).inspect_err(|_| {
        let _ = fs::remove_file(&partial);
    })?;
    eprintln!("{:>12} {}", "Wrote", to.display());
    Ok(())
}
