//! What differs between languages. Each has a source file here and a directory in `templates`.

pub(crate) mod go;
pub(crate) mod js;
pub(crate) mod python;
mod rust;
mod toolchain;

use std::{fmt, str::FromStr};

use anyhow::Result;

use crate::{Project, embedded::File};

/// What a policy is written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    /// Built by Cargo, against `tenon-sdk`.
    #[default]
    Rust,
    /// Built by componentize-py.
    Python,
    /// JavaScript or TypeScript, built by esbuild and ComponentizeJS.
    JavaScript,
    /// Controllers written with controller-runtime, built by Go.
    Go,
}

impl Language {
    /// Every language.
    pub const ALL: &[Self] = &[Self::Rust, Self::Python, Self::JavaScript, Self::Go];

    /// The word for it in `--lang` and `tenon.yaml`, and its directory in `templates`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::JavaScript => "js",
            Self::Go => "go",
        }
    }

    /// What a new project has beyond its template.
    pub(crate) fn extras(self, name: &str) -> Vec<File> {
        match self {
            Self::Rust => rust::extras(),
            Self::Go => go::extras(name),
            Self::Python | Self::JavaScript => Vec::new(),
        }
    }

    /// What belongs in [`Project::sdk_dir`]. It is there, and current, before each compilation.
    pub(crate) fn sdk(self) -> Vec<File> {
        match self {
            Self::Rust => rust::sdk(),
            Self::Python => python::sdk(),
            Self::JavaScript => js::sdk(),
            Self::Go => go::sdk(),
        }
    }

    /// Makes a component, which the caller checks and stores. Compilers write to standard error.
    pub(crate) async fn compile(self, project: &Project) -> Result<Vec<u8>> {
        match self {
            Self::Rust => rust::compile(project).await,
            Self::Python => python::compile(project).await,
            Self::JavaScript => js::compile(project).await,
            Self::Go => go::compile(project).await,
        }
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Language {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|language| language.name() == text).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|language| language.name()).collect();
            anyhow::anyhow!("{text:?} is not one of the languages: {}", names.join(", "))
        })
    }
}
