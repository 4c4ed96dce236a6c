//! The inputs of a pass. Its reads are in `query`, and its writes in `plan`.

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, de::DeserializeOwned};

use crate::{Key, Kind, ReadError, query::decode, sys::context};

/// One call of a controller or an HTTP handler: its inputs, its reads and its plan.
pub struct Pass {
    key: Key,
    object: Option<String>,
}

/// A write that failed in this object's previous pass.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// `apply`, `create`, `patch`, `delete`, `evict`, `add-finalizer`, `remove-finalizer` or `set-status`.
    pub verb: String,
    /// The kind's alias.
    pub kind: String,
    /// The target's namespace.
    pub namespace: Option<String>,
    /// The target's name.
    pub name: String,
    /// The member cluster, if any.
    pub cluster: Option<String>,
    /// The HTTP status, or 0 if there was no reply.
    pub code: u16,
    /// Kubernetes' word for it, or `NotOurs` for an apply over someone else's object.
    pub reason: String,
    /// For people.
    pub message: String,
}

impl Pass {
    pub(crate) fn new(key: Key, object: Option<String>) -> Self {
        Self { key, object }
    }

    pub(crate) fn object_text(&self) -> Option<&str> {
        self.object.as_deref()
    }

    /// The reconciled object's key. Its name is empty in an HTTP handler.
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// The reconciled object's name.
    pub fn name(&self) -> &str {
        &self.key.name
    }

    /// The reconciled object again, as any type. `None` once it has been deleted.
    pub fn object<T: DeserializeOwned>(&self, kind: Kind<T>) -> Result<Option<T>, ReadError> {
        self.object_text().map(|text| decode(kind, text)).transpose()
    }

    /// The reconciled object's UID. `None` once it has been deleted.
    pub fn uid(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Head {
            metadata: Uid,
        }
        #[derive(Deserialize)]
        struct Uid {
            uid: String,
        }
        serde_json::from_str::<Head>(self.object_text()?).ok().map(|head| head.metadata.uid)
    }

    /// False when the object has left the controller's selector and only a finalizer keeps it here.
    pub fn selected(&self) -> bool {
        context::selected()
    }

    /// The policy's settings.
    pub fn settings<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&context::settings()).context("reading the settings")
    }

    /// The time, constant for the whole pass.
    pub fn now(&self) -> Timestamp {
        Timestamp::from_nanosecond(context::now().into()).unwrap_or_default()
    }

    /// Secure random bytes.
    pub fn random<const N: usize>(&self) -> [u8; N] {
        let mut bytes = [0; N];
        for chunk in bytes.chunks_mut(1 << 16) {
            chunk.copy_from_slice(&context::random(chunk.len() as u32));
        }
        bytes
    }

    /// The writes that failed in this object's previous pass. A hint only: a restart forgets them.
    pub fn last_failures(&self) -> Vec<Failure> {
        serde_json::from_str(&context::last_failures()).unwrap_or_default()
    }

    /// The names of the policy's member clusters.
    pub fn clusters(&self) -> Vec<String> {
        context::clusters()
    }
}
