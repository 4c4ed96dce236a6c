//! The policy's settings, and reads of one namespace under them.

use serde::{Deserialize, de::DeserializeOwned};
use tenon_sdk::{Query, prelude::*};

use crate::api::{Head, Labels, Meta};

/// Settings of the bitflow policy.
#[derive(Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Settings {
    /// The labels that mark a pod or source as the policy's own. Default: `controller: bitflow`.
    #[schemars(extend("minProperties" = 1))]
    pub(crate) id_labels: Labels,
    /// The host name or address at which pods reach the HTTP API. Default: `bitflow-controller`.
    #[schemars(length(min = 1))]
    pub(crate) api_host: String,
    /// The port at which pods reach the HTTP API. Default: 8888.
    #[schemars(range(min = 1))]
    pub(crate) api_port: u16,
    /// The ConfigMap, beside the steps, that tunes sizing and scheduling. Default: `bitflow-config`.
    #[schemars(length(min = 1))]
    pub(crate) config_map: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            id_labels: [("controller".into(), "bitflow".into())].into(),
            api_host: "bitflow-controller".into(),
            api_port: 8888,
            config_map: "bitflow-config".into(),
        }
    }
}

/// A pass, with the settings and the namespace that it works in.
pub(crate) struct Scope<'a> {
    pub(crate) pass: &'a Pass,
    pub(crate) settings: Settings,
    namespace: &'a str,
}

impl<'a> Scope<'a> {
    /// The reconciled object's namespace.
    pub(crate) fn of(pass: &'a Pass) -> Result<Self> {
        Self::new(pass, pass.key().namespace.as_deref().context("the object has no namespace")?)
    }

    pub(crate) fn new(pass: &'a Pass, namespace: &'a str) -> Result<Self> {
        Ok(Self { pass, settings: pass.settings()?, namespace })
    }

    pub(crate) fn query<T>(&self, kind: Kind<T>) -> Query<T> {
        self.pass.query(kind).in_namespace(self.namespace)
    }

    /// Starts a read of the objects that have every ID label.
    pub(crate) fn managed<T: DeserializeOwned>(&self, kind: Kind<T>) -> Query<T> {
        self.settings.narrow(self.query(kind))
    }

    pub(crate) fn manages(&self, object: &Meta) -> bool {
        self.settings.id_labels.iter().all(|(key, value)| object.labels.get(key) == Some(value))
    }

    /// Deletes every managed object of a kind that matches a selector.
    pub(crate) fn delete_all<T>(&self, kind: Kind<T>, selector: &str) -> Result<()> {
        for object in self.managed(kind.cast::<Head>()).selector(selector).fields(&[]).list()? {
            self.pass.delete(kind, &object.metadata.name);
        }
        Ok(())
    }
}

impl Settings {
    /// Narrows a read to the objects that have every ID label.
    pub(crate) fn narrow<T>(&self, query: Query<T>) -> Query<T> {
        self.id_labels.iter().fold(query, |query, (key, value)| query.label(key, value))
    }
}
