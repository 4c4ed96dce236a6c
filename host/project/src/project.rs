//! Finding a project, and where its parts are.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use tenon_model::is_dns_label;

use crate::{Language, hooks::Hooks};

/// The file that marks a project's root.
pub(crate) const MARKER: &str = "tenon.yaml";

/// A directory with the sources of one policy.
#[derive(Clone, Debug)]
pub struct Project {
    dir: PathBuf,
    name: String,
    language: Language,
    pub(crate) hooks: Option<Hooks>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a mapping with name and language")]
struct Marker {
    name: String,
    language: String,
    hooks: Option<Hooks>,
}

impl Project {
    /// The project that `dir` is, or lies in.
    pub fn find(dir: &Path) -> Result<Self> {
        let start = dir.canonicalize().with_context(|| format!("cannot open {}", dir.display()))?;
        let root = start.ancestors().find(|dir| dir.join(MARKER).is_file()).with_context(|| {
            format!("there is no {MARKER} in or above {}; `tenon new DIR` starts a project", start.display())
        })?;
        Self::read(root).with_context(|| root.join(MARKER).display().to_string())
    }

    fn read(dir: &Path) -> Result<Self> {
        let Marker { name, language, hooks } = match &documents(&dir.join(MARKER))?[..] {
            [document] => Marker::deserialize(document)?,
            _ => bail!("expected one document, with name and language"),
        };
        check_name(&name)?;
        Ok(Self { dir: dir.to_owned(), name, language: language.parse()?, hooks })
    }

    /// The root, as an absolute path without links.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The name in `tenon.yaml`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The language in `tenon.yaml`.
    pub(crate) fn language(&self) -> Language {
        self.language
    }

    /// Whether its code is Metacontroller's hooks.
    pub fn has_hooks(&self) -> bool {
        self.hooks.is_some()
    }

    /// `dist/<name>.wasm`, which [`build`](Self::build) writes.
    pub fn module_path(&self) -> PathBuf {
        self.dir.join("dist").join(format!("{}.wasm", self.name))
    }

    /// `.tenon`, for files that can be made again. It may not exist yet.
    pub fn state_dir(&self) -> PathBuf {
        self.dir.join(".tenon")
    }

    pub(crate) fn sdk_dir(&self) -> PathBuf {
        self.state_dir().join("sdk")
    }
}

/// The documents of a YAML or JSON file.
pub(crate) fn documents(path: &Path) -> Result<Vec<serde_json::Value>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(tenon_documents::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(tenon_documents::parse(&bytes)?)
}

/// The name becomes that of a policy, a package, a file and an API group.
pub(crate) fn check_name(name: &str) -> Result<()> {
    ensure!(
        is_dns_label(name) && name.starts_with(|c: char| c.is_ascii_lowercase()),
        "{name:?} cannot name a policy: use at most 63 lower-case letters, digits and hyphens, starting with \
         a letter and not ending with a hyphen"
    );
    ensure!(
        !["tenon-conventions", "tenon-documents", "tenon-model", "tenon-sdk", "tenon-sim"].contains(&name),
        "{name} is the name of a part of the SDK"
    );
    Ok(())
}
