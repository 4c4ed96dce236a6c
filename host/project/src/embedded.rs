//! The repository's files that this program carries. `build.rs` chooses them.

use std::{borrow::Cow, fs, path::Path};

use anyhow::{Context, Result};

static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/embedded.rs"));

/// A file to be written, with a relative path.
pub(crate) struct File {
    pub(crate) path: String,
    pub(crate) bytes: Cow<'static, [u8]>,
}

impl File {
    pub(crate) fn new(path: &str, bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        Self { path: path.into(), bytes: bytes.into() }
    }

    pub(crate) fn write(&self, dir: &Path) -> Result<()> {
        let path = dir.join(&self.path);
        fs::create_dir_all(path.parent().unwrap_or(dir))
            .and_then(|()| fs::write(&path, &self.bytes))
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

/// The repository's file or directory `from`, moved to `to`. An empty `to` is the top.
pub(crate) fn files(from: &str, to: &str) -> Vec<File> {
    let moved = FILES.iter().filter_map(|(path, bytes)| {
        let rest = path.strip_prefix(from).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
        Some(File::new(format!("{to}{rest}").trim_start_matches('/'), *bytes))
    });
    moved.collect()
}

/// One of the repository's text files.
pub(crate) fn text(path: &str) -> String {
    files(path, "").iter().map(|file| String::from_utf8_lossy(&file.bytes)).collect()
}
