//! The policy's settings, and reads of one namespace under them.

use std::cell::Cell;

use serde::{Deserialize, de::DeserializeOwned};
use tenon_sdk::{Query, prelude::*};

use crate::api::{Head, Labels, Meta};

/// One pass creates at most this many pods, and deletes at most this many objects. Those changes bring the next
/// pass. A plan beyond the host's limits would be discarded whole, on every try.
pub(crate) const BATCH: usize = 500;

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
    /// How many deletions are planned of objects that will go, and of objects that are kept.
    deletions: Cell<usize>,
    kept: Cell<usize>,
}

impl<'a> Scope<'a> {
    /// The reconciled object's namespace.
    pub(crate) fn of(pass: &'a Pass) -> Result<Self> {
        Self::new(pass, pass.key().namespace.as_deref().context("the object has no namespace")?)
    }

    pub(crate) fn new(pass: &'a Pass, namespace: &'a str) -> Result<Self> {
        Ok(Self { pass, settings: pass.settings()?, namespace, deletions: Cell::new(0), kept: Cell::new(0) })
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

    /// Deletes an object that was read with [`Meta::FATE`], unless the batch is full.
    ///
    /// One that stays would hold up the rest for good, so those that are kept have a batch of their own, which the
    /// host only reports.
    pub(crate) fn delete<T>(&self, kind: Kind<T>, object: &Meta) {
        let planned = if object.is_kept() { &self.kept } else { &self.deletions };
        if planned.get() < BATCH && !object.is_terminating() {
            planned.update(|count| count + 1);
            self.pass.delete(kind, &object.name);
        }
    }

    /// Deletes a batch of the managed objects of a kind that match a selector.
    pub(crate) fn delete_all<T>(&self, kind: Kind<T>, selector: &str) -> Result<()> {
        let objects = self.managed(kind.cast::<Head>()).selector(selector).fields(Meta::FATE).each()?;
        for object in objects.take_while(|_| self.deletions.get() < BATCH) {
            self.delete(kind, &object?.metadata);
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
