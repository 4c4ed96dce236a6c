//! Files in memory, and their archive. Nothing of the machine goes into it: no time, owner, umask or order.

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use flate2::{Compression, write::GzEncoder};
use sha2::{Digest, Sha256};
use tar::{EntryType, Header};

/// 2000-01-01. GNU tar warns of a zero.
const MODIFIED: u64 = 946_684_800;

struct Entry {
    mode: u32,
    /// `None` for a directory.
    content: Option<Vec<u8>>,
}

/// A leading `/` in a path is dropped.
#[derive(Default)]
pub(crate) struct Tree(BTreeMap<PathBuf, Entry>);

impl Tree {
    fn insert(&mut self, path: &str, entry: Entry) {
        let path = Path::new(path.trim_start_matches('/'));
        for parent in path.ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty()) {
            self.0.entry(parent.into()).or_insert(Entry { mode: 0o755, content: None });
        }
        self.0.insert(path.into(), entry);
    }

    pub(crate) fn directory(&mut self, path: &str, mode: u32) {
        self.insert(path, Entry { mode, content: None });
    }

    pub(crate) fn file(&mut self, path: &str, content: impl Into<Vec<u8>>) {
        self.insert(path, Entry { mode: 0o644, content: Some(content.into()) });
    }

    pub(crate) fn copy_program(&mut self, path: &str, from: &Path) -> Result<()> {
        self.insert(path, Entry { mode: 0o755, content: Some(read(from)?) });
        Ok(())
    }

    /// Copies files and whole directories under their own names.
    pub(crate) fn copy_into(&mut self, dir: &str, sources: &[PathBuf]) -> Result<()> {
        for from in sources {
            let name = from.file_name().and_then(|name| name.to_str());
            let path = format!("{dir}/{}", name.with_context(|| format!("{from:?} has no UTF-8 name"))?);
            if from.is_dir() {
                let children = fs::read_dir(from).and_then(|all| all.map(|it| Ok(it?.path())).collect());
                let children: Vec<_> = children.with_context(|| format!("cannot list {}", from.display()))?;
                self.copy_into(&path, &children)?;
            } else {
                self.file(&path, read(from)?);
            }
        }
        Ok(())
    }

    pub(crate) fn tar(self) -> Result<Vec<u8>> {
        let mut archive = tar::Builder::new(Vec::new());
        for (path, Entry { mode, content }) in self.0 {
            let mut header = Header::new_gnu();
            header.set_entry_type(if content.is_some() { EntryType::Regular } else { EntryType::Directory });
            let content = content.unwrap_or_default();
            header.set_size(content.len() as u64);
            header.set_mode(mode);
            header.set_uid(0);
            header.set_gid(0);
            header.set_mtime(MODIFIED);
            archive.append_data(&mut header, path, content.as_slice())?;
        }
        Ok(archive.into_inner()?)
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

pub(crate) fn gzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
