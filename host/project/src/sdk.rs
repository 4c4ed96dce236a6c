//! Keeping a project's copy of the SDK the same as this program's.

use std::{
    fs,
    io::{self, Write},
};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use crate::{
    Project,
    embedded::{self, File},
};

/// Says which SDK the directory holds. Builds of one version can differ, so it has a digest too.
const STAMP: &str = "VERSION";

impl Project {
    /// Unpacks the SDK unless all of it is there, and says so when that replaces another version.
    pub(crate) fn unpack_sdk(&self) -> Result<()> {
        let (dir, mut files) = (self.sdk_dir(), self.language().sdk());
        files.extend(self.hooks.iter().flat_map(|_| embedded::files("guests/metacontroller/companion", "")));
        let (wanted, found) = (stamp(&files), fs::read_to_string(dir.join(STAMP)).ok());
        match found.as_deref().map(str::trim) {
            Some(found) if found == wanted => {
                return files
                    .iter()
                    .filter(|file| !dir.join(&file.path).exists())
                    .try_for_each(|file| file.write(&dir));
            }
            Some(found) => {
                let (dir, found) = (dir.display(), tenon_model::printable(found, 64));
                let _ = writeln!(io::stderr(), "replacing the SDK {found} in {dir} with {wanted}");
            }
            None => {}
        }
        if dir.exists() {
            fs::remove_dir_all(&dir).with_context(|| format!("cannot remove {}", dir.display()))?;
        }
        // The stamp is last, so that an interrupted unpacking is done again.
        let stamp = File::new(STAMP, format!("{wanted}\n").into_bytes());
        files.iter().chain([&stamp]).try_for_each(|file| file.write(&dir))
    }
}

fn stamp(files: &[File]) -> String {
    let mut digest = Sha256::new();
    for file in files {
        digest.update(format!("{} {}\n", file.path, file.bytes.len()));
        digest.update(&file.bytes);
    }
    format!("{}+{}", env!("CARGO_PKG_VERSION"), hex::encode(&digest.finalize()[..6]))
}
