//! Declarative test cases. `docs/reference/test-cases.md` has their format.

mod compare;
mod emit;
mod format;
mod plan;
mod replies;
mod request;
mod run;
mod update;

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tenon_sandbox::Module;

use self::format::Case;
use crate::files::File;

/// The cases of one file.
pub struct Suite {
    file: File,
    cases: Vec<Case>,
}

/// How one case came out.
pub struct Outcome {
    /// The case's name, or its line if it has none.
    pub name: String,
    /// In a word.
    pub verdict: Verdict,
    /// What was not as expected, line by line. The lines of a diff start with `-`, `+` or a space.
    pub details: Vec<String>,
}

/// Whether a case's expectations held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// All did.
    Passed,
    /// Some did not, and have been rewritten.
    Updated,
    /// Some did not.
    Failed,
}

impl Suite {
    /// Reads and checks a file of cases, or each file in a folder.
    pub fn read(path: &Path) -> Result<Vec<Self>> {
        let suites = File::read_all(path)?.into_iter().map(|file| {
            let folder = file.path.parent().unwrap_or(Path::new(""));
            let cases = file.roots().map(|root| Case::read(&root, folder)).collect::<Result<_>>()?;
            Ok(Self { file, cases })
        });
        suites.collect()
    }

    /// The file's name.
    pub fn name(&self) -> &str {
        &self.file.name
    }

    /// Whether the file has no case.
    pub fn is_empty(&self) -> bool {
        self.cases.is_empty()
    }

    /// Gives these settings, from the file `origin`, to the cases that start with none.
    pub fn default_settings(&mut self, origin: &str, settings: &Value) {
        for case in self.cases.iter_mut().filter(|case| case.settings.1 == json!({})) {
            case.settings = (origin.into(), settings.clone());
        }
    }

    /// Runs every case. With `update`, rewrites the expectations of those that have nothing else wrong.
    pub fn run(&self, module: &Module, update: bool) -> Result<Vec<Outcome>> {
        let (mut outcomes, mut edits) = (Vec::new(), Vec::new());
        for (index, case) in self.cases.iter().enumerate() {
            let findings = tokio::task::block_in_place(|| run::case(module, case))?;
            let verdict = if findings.details.is_empty() {
                Verdict::Passed
            } else if update && !findings.is_broken {
                edits.extend(findings.actual.into_iter().map(|(pointer, value)| update::Edit {
                    index,
                    pointer,
                    value,
                }));
                Verdict::Updated
            } else {
                Verdict::Failed
            };
            outcomes.push(Outcome { name: case.name.clone(), verdict, details: findings.details });
        }
        if !edits.is_empty() {
            update::file(&self.file, &edits).with_context(|| format!("cannot update {}", self.name()))?;
        }
        Ok(outcomes)
    }
}
