//! Loading the module that a user names.

use std::{
    fmt,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    str::FromStr,
};

use serde_json::Value;
use tenon_registry::{Credentials, Reference, Registry};
use tenon_sandbox::{MAX_MODULE_BYTES, Module, Sandbox};

/// Why a module cannot be loaded.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error("cannot read {}: {error}", path.display())]
    Read { path: PathBuf, error: io::Error },
    #[error("{}: a file has no signature for --cosign-key to check", .0.display())]
    Unsigned(PathBuf),
    #[error(transparent)]
    Pull(#[from] tenon_registry::Error),
    #[error("{module}: {error}")]
    Compile { module: String, error: Box<tenon_sandbox::Error> },
}

/// Where a module is.
#[derive(Clone, Debug)]
pub enum Source {
    /// In a local file.
    File(PathBuf),
    /// In a registry. It is written `oci://REFERENCE`.
    Oci(Reference),
}

impl Source {
    /// Its path, if it is a file.
    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            Self::Oci(_) => None,
        }
    }
}

impl FromStr for Source {
    type Err = tenon_registry::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.starts_with("oci://") { text.parse().map(Self::Oci) } else { Ok(Self::File(text.into())) }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Oci(reference) => write!(f, "oci://{reference}"),
        }
    }
}

/// Settings for a module, in place of its policy's.
#[derive(Clone, Debug)]
pub struct Settings {
    /// A JSON object.
    pub values: Value,
    /// What errors call them, such as their file's name.
    pub origin: String,
}

/// Fetches and compiles modules.
pub struct Loader {
    /// Compiles them.
    pub sandbox: Sandbox,
    /// Pulls them, and says whether they must be signed.
    pub registry: Registry,
}

impl Loader {
    /// Fetches and compiles a module.
    pub async fn load(&self, source: &Source) -> Result<Module, Error> {
        self.compile(source, self.fetch(source).await?).await
    }

    /// Reads a file, or pulls with the credentials of `docker login`. The bytes are not checked yet.
    pub async fn fetch(&self, source: &Source) -> Result<Vec<u8>, Error> {
        match source {
            Source::File(path) if self.registry.requires_signatures() => Err(Error::Unsigned(path.clone())),
            Source::File(path) => read(path, MAX_MODULE_BYTES),
            Source::Oci(reference) => {
                self.registry.check_allowed(reference)?;
                Ok(self.registry.pull(reference, &Credentials::of_user(reference).await?).await?.bytes)
            }
        }
    }

    /// Compiles a file that has been read elsewhere.
    pub async fn take(&self, file: PathBuf, bytes: Vec<u8>) -> Result<Module, Error> {
        if self.registry.requires_signatures() {
            return Err(Error::Unsigned(file));
        }
        self.compile(&Source::File(file), bytes).await
    }

    /// Compiles the bytes that came from `source`.
    pub async fn compile(&self, source: &Source, bytes: Vec<u8>) -> Result<Module, Error> {
        let module = self.sandbox.load(bytes).await;
        module.map_err(|error| Error::Compile { module: source.to_string(), error: error.into() })
    }
}

/// Reads a file up to one byte past `limit`, which is enough for its parser to refuse it as too large.
pub fn read(path: &Path, limit: usize) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|error| Error::Read { path: path.into(), error })
}
