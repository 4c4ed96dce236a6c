//! Starting a project from a template.

use std::{fs, io::ErrorKind, path::Path};

use anyhow::{Context, Result, ensure};

use crate::{
    Language, Project,
    embedded::{self, File},
    project::{MARKER, check_name},
};

/// Stands for the project's name in a template's files. It is a valid name, so that templates can be linted.
const PLACEHOLDER: &str = "my-policy";

/// Dropped from a file's name. It hides a manifest from tools that search the repository, as Cargo does.
const DISGUISE: &str = ".in";

/// The same in every language.
const SHARED: [&str; 3] = ["crds.yaml", "example.yaml", "tests"];

impl Project {
    /// Writes a working policy into `dir`, which must be empty or absent. It is named after `dir` by default.
    pub fn create(dir: &Path, name: Option<&str>, language: Language) -> Result<Self> {
        let shown = dir.display();
        match fs::read_dir(dir) {
            Ok(entries) => {
                // A repository that was just made or cloned empty is a usual place to start.
                let mut others =
                    entries.filter(|entry| !entry.as_ref().is_ok_and(|it| it.file_name() == ".git"));
                ensure!(others.next().is_none(), "{shown} is not empty");
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error).with_context(|| format!("cannot use {shown}")),
        }
        let named = if dir.file_name().is_some() { Ok(dir.to_owned()) } else { dir.canonicalize() };
        let named = named.with_context(|| format!("cannot use {shown}"))?;
        let default = named.file_name().unwrap_or_default().to_string_lossy();
        let name = name.unwrap_or(&default);
        check_name(name)?;

        let mut template = embedded::files(&format!("templates/{language}"), "");
        if !matches!(language, Language::Rust) {
            // The CRD, the example and the cases are kept once, where the Rust sources include them.
            template.extend(
                SHARED.iter().flat_map(|path| embedded::files(&format!("templates/rust/{path}"), path)),
            );
        }
        let marker = File::new(MARKER, format!("name: \"{name}\"\nlanguage: {language}\n").into_bytes());
        for file in template.iter().map(|file| fill(file, name)).chain(language.extras()).chain([marker]) {
            file.write(dir)?;
        }
        let project = Self::find(dir)?;
        project.unpack_sdk()?;
        Ok(project)
    }
}

fn fill(file: &File, name: &str) -> File {
    let text = String::from_utf8_lossy(&file.bytes).replace(PLACEHOLDER, name);
    File::new(file.path.strip_suffix(DISGUISE).unwrap_or(&file.path), text.into_bytes())
}
