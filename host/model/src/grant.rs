//! A manifest together with what the person running it chose.

use std::sync::Arc;

use serde_json::Value;
use tenon_conventions::names::is_dns_label;

use crate::{
    Manifest, Refusal, Source,
    manifest::{Kind, SettingsError, Unresolved},
    printable,
};

/// Everything that bounds what a policy's passes may see and do.
#[derive(Clone, Debug)]
pub struct Grant {
    /// The policy's name, which marks the objects that it applies.
    pub policy: String,
    /// The module's manifest.
    pub manifest: Arc<Manifest>,
    /// The checked settings, as JSON.
    pub settings: String,
    /// The namespaces that it works in. Empty for all.
    pub namespaces: Vec<String>,
    /// Its member clusters.
    pub clusters: Vec<String>,
}

/// Why a policy cannot run as asked.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum GrantError {
    /// The settings do not fit the module.
    #[error(transparent)]
    Settings(#[from] SettingsError),
    /// The kind of a resource is not known.
    #[error(transparent)]
    Resource(#[from] Unresolved),
    /// A namespace is misspelt.
    #[error("{0:?} is not a valid namespace name")]
    Namespace(String),
    /// A controller is misspelt.
    #[error("the module has no controller {name:?}; it has {known}")]
    Controller {
        /// As given.
        name: String,
        /// Those that it has.
        known: String,
    },
}

impl Grant {
    /// A grant for all namespaces and no member cluster.
    pub fn new(policy: &str, manifest: Arc<Manifest>, settings: &Value) -> Result<Self, GrantError> {
        manifest.check_settings(settings)?;
        let settings = settings.to_string();
        Ok(Self { policy: policy.into(), manifest, settings, namespaces: Vec::new(), clusters: Vec::new() })
    }

    /// Confines the policy to these namespaces. None means all.
    pub fn in_namespaces(mut self, namespaces: &[String]) -> Result<Self, GrantError> {
        if let Some(name) = namespaces.iter().find(|name| !is_dns_label(name)) {
            return Err(GrantError::Namespace(name.clone()));
        }
        self.namespaces = namespaces.to_vec();
        self.namespaces.sort();
        self.namespaces.dedup();
        Ok(self)
    }

    /// Runs only these of the module's controllers. None means all.
    pub fn with_controllers(mut self, names: &[String]) -> Result<Self, GrantError> {
        let known: Vec<_> = self.manifest.controllers.iter().map(|it| it.name.as_str()).collect();
        if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
            return Err(GrantError::Controller { name: name.clone(), known: known.join(", ") });
        }
        if !names.is_empty() {
            Arc::make_mut(&mut self.manifest).controllers.retain(|it| names.contains(&it.name));
        }
        Ok(self)
    }

    /// The field manager of a controller's writes. Objects store it, so it must never change.
    pub fn field_manager(&self, controller: &str) -> String {
        format!("tenon/{}/{controller}", self.policy)
    }

    /// The manifest's entry for a source.
    pub fn kind(&self, source: &Source) -> &Kind {
        &self.manifest.kinds[source.kind]
    }

    /// Looks up the names that a guest gave.
    pub(crate) fn source(&self, alias: &str, cluster: Option<&str>) -> Result<Source, Refusal> {
        let kind = self.manifest.kind(alias);
        let kind =
            kind.ok_or_else(|| format!("the manifest declares no kind \"{}\"", printable(alias, 100)))?;
        if let Some(cluster) = cluster {
            if !self.clusters.iter().any(|name| name == cluster) {
                return Err(
                    format!("the policy has no member cluster \"{}\"", printable(cluster, 100)).into()
                );
            }
            if !self.manifest.kinds[kind].members {
                return Err(format!("the manifest does not declare {alias} for member clusters").into());
            }
        }
        Ok(Source { cluster: cluster.map(Into::into), kind })
    }

    pub(crate) fn check_namespace(&self, namespace: &str) -> Result<(), Refusal> {
        if self.namespaces.is_empty() || self.namespaces.iter().any(|name| name == namespace) {
            return Ok(());
        }
        Err(format!("namespace \"{}\" is not one of the policy's", printable(namespace, 100)).into())
    }
}
