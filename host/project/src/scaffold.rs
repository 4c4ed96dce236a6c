//! Starting a project from a template, or from a controller that exists.

use std::{fs, io::ErrorKind, path::Path};

use anyhow::{Context, Result, ensure};

use crate::{
    Language, Project,
    embedded::{self, File},
    hooks::Hooks,
    language,
    project::{MARKER, check_name},
};

/// Stands for the project's name in a template's files. It is a valid name, so that templates can be linted.
const PLACEHOLDER: &str = "my-policy";

/// Dropped from a file's name. It hides a manifest from tools that search the repository, as Cargo does.
const DISGUISE: &str = ".in";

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
        let name = &name_for(dir, name)?;
        let mut template = embedded::files(&format!("templates/{language}"), "");
        if !matches!(language, Language::Rust) {
            // The example and the cases are kept once, where the Rust sources include them.
            let shared = ["example.yaml", "tests"].into_iter();
            template.extend(shared.flat_map(|path| embedded::files(&format!("templates/rust/{path}"), path)));
        }
        for file in template
            .iter()
            .map(|file| fill(file, name))
            .chain(language.extras(name))
            .chain([marker(name, language)])
        {
            file.write(dir)?;
        }
        let project = Self::find(dir)?;
        project.unpack_sdk()?;
        Ok(project)
    }

    /// Makes a project of the Go module or the Metacontroller hooks in `dir`, and changes none of the files that are there.
    pub async fn adopt(dir: &Path, name: Option<&str>) -> Result<Self> {
        let shown = dir.display();
        ensure!(!dir.join(MARKER).exists(), "{shown} has a {MARKER} already");
        if let Some((hooks, language)) = Hooks::find(dir, name)? {
            let name = name.map_or_else(|| hooks.controller.replace('.', "-"), Into::into);
            check_name(&name)?;
            let mut marker = marker(&name, language);
            marker.bytes.to_mut().extend(hooks.yaml().bytes());
            marker.write(dir)?;
            return Self::find(dir);
        }
        ensure!(
            dir.join("go.mod").is_file(),
            "{shown} has no go.mod, and no CompositeController or DecoratorController: `tenon init` is for an operator \
             in Go or for Metacontroller's hooks, and `tenon new DIR` starts a project"
        );
        marker(&name_for(dir, name)?, Language::Go).write(dir)?;
        let adopted = async {
            let project = Self::find(dir)?;
            project.unpack_sdk()?;
            language::go::add_main(&project).await.map(|()| project)
        };
        // So that the command can be given again.
        adopted.await.inspect_err(|_| drop(fs::remove_file(dir.join(MARKER))))
    }
}

fn name_for(dir: &Path, name: Option<&str>) -> Result<String> {
    let named = if dir.file_name().is_some() { Ok(dir.to_owned()) } else { dir.canonicalize() };
    let named = named.with_context(|| format!("cannot use {}", dir.display()))?;
    let name = name.map_or_else(|| named.file_name().unwrap_or_default().to_string_lossy(), Into::into);
    check_name(&name).map(|()| name.into())
}

fn marker(name: &str, language: Language) -> File {
    File::new(MARKER, format!("name: \"{name}\"\nlanguage: {language}\n").into_bytes())
}

fn fill(file: &File, name: &str) -> File {
    let text = String::from_utf8_lossy(&file.bytes).replace(PLACEHOLDER, name);
    File::new(file.path.strip_suffix(DISGUISE).unwrap_or(&file.path), text.into_bytes())
}
