//! Noticing that the author has saved something.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use crate::Project;

/// Only these count, or a log that is kept in the project would start a build with each of its lines.
const EXTENSIONS: &[&str] = &["go", "js", "json", "mjs", "py", "rs", "toml", "ts", "yaml", "yml"];

/// These count too, whatever their extension.
const NAMES: &[&str] = &["go.mod", "requirements.txt"];

/// What builds write. Hidden files and directories are passed over too.
const GENERATED: &[&str] = &["__pycache__", "dist", "node_modules", "package-lock.json", "target", "venv"];

/// The state of a project's source files at one time. Two differ if a file was written, added or removed.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Sources(BTreeMap<PathBuf, (u64, u64, i64, i64)>);

impl Project {
    /// Looks at the source files, without reading them.
    pub fn sources(&self) -> Sources {
        let mut sources = Sources::default();
        sources.add(self.dir());
        sources
    }
}

impl Sources {
    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(PathBuf::as_path)
    }

    /// Files come and go while an editor saves, so one that cannot be seen counts as absent.
    fn add(&mut self, dir: &Path) {
        for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
            let (name, path) = (entry.file_name(), entry.path());
            if name.as_encoded_bytes().starts_with(b".") || GENERATED.iter().any(|it| name == *it) {
                continue;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                // Cargo marks its target directory so, whatever that is called.
                if !path.join("CACHEDIR.TAG").exists() {
                    self.add(&path);
                }
            } else if is_source(&path)
                && let Ok(file) = path.metadata()
            {
                self.0.insert(path, (file.ino(), file.size(), file.ctime(), file.ctime_nsec()));
            }
        }
    }
}

fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|it| extension == *it))
        || NAMES.iter().any(|name| path.ends_with(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_requirements_is_a_source_and_other_text_is_not() {
        let dir = tempfile::tempdir().unwrap();
        for name in ["log.txt", "policy.py", "requirements.txt"] {
            fs::write(dir.path().join(name), "").unwrap();
        }
        let mut sources = Sources::default();
        sources.add(dir.path());
        let found: Vec<_> = sources.0.into_keys().collect();
        assert_eq!(found, ["policy.py", "requirements.txt"].map(|name| dir.path().join(name)));
    }
}
