//! Settings, for a command that needs only a module's manifest.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use serde_json::json;
use tenon_model::Manifest;
use tenon_sandbox::Module;

use crate::input;

#[derive(clap::Args)]
pub(crate) struct ManifestSettings {
    /// A YAML or JSON file of settings, for a module whose kinds depend on them
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
}

impl ManifestSettings {
    pub(crate) fn are_given(&self) -> bool {
        self.settings.is_some()
    }

    /// Only a module that follows its settings has to be given those that it requires.
    pub(crate) async fn manifest(&self, module: &Module) -> Result<Arc<Manifest>> {
        match &self.settings {
            Some(file) => {
                module.configure(&input::settings(file)?).await.with_context(|| file.display().to_string())
            }
            None if module.follows_settings() => {
                module.configure(&json!({})).await.context("without --settings")
            }
            None => Ok(module.manifest().clone()),
        }
    }
}
