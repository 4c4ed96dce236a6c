//! Reading the files that the user names.

use std::{
    fs::File,
    io::Read,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use etcetera::BaseStrategy;
use serde_json::{Value, json};
use tenon_model::documents;
use tenon_sandbox::{MAX_MODULE_BYTES, Module, Sandbox};

/// The hidden subcommand that compiles.
pub(crate) const COMPILE: &str = "compile-module";

/// Changes whenever a file is written or replaced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Stamp {
    inode: u64,
    size: u64,
    changed: (i64, i64),
}

impl Stamp {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        Some(Self { inode: file.ino(), size: file.size(), changed: (file.ctime(), file.ctime_nsec()) })
    }
}

pub(crate) fn sandbox() -> Result<Sandbox> {
    let default = || {
        let base =
            etcetera::choose_base_strategy().map_or_else(|_| std::env::temp_dir(), |base| base.cache_dir());
        base.join("tenon/compiled")
    };
    let cache_dir =
        std::env::var_os("TENON_CACHE_DIR").filter(|dir| !dir.is_empty()).map_or_else(default, PathBuf::from);
    // On Linux this is the running program even after its file has been replaced by another version.
    let running = PathBuf::from("/proc/self/exe");
    let program = if running.exists() { running } else { std::env::current_exe()? };
    Ok(Sandbox::new(tenon_sandbox::Config { cache_dir, compiler: vec![program.into(), COMPILE.into()] })?)
}

/// Reads just past `limit`, which is enough for the parser to refuse an oversized file.
fn read(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

pub(crate) async fn module(sandbox: &Sandbox, path: &Path) -> Result<Module> {
    let loaded = sandbox.load(read(path, MAX_MODULE_BYTES)?).await;
    loaded.map_err(|error| anyhow::anyhow!("{}: {error}", path.display()))
}

/// One mapping. An empty file means no settings.
pub(crate) fn settings(path: &Path) -> Result<Value> {
    let parsed = documents::parse(&read(path, documents::MAX_BYTES)?);
    match &mut parsed.with_context(|| path.display().to_string())?[..] {
        [] => Ok(json!({})),
        [settings @ Value::Object(_)] => Ok(settings.take()),
        [_] => bail!("{}: settings must be a mapping of names to values", path.display()),
        all => bail!("{}: settings must be one document, and this file has {}", path.display(), all.len()),
    }
}
