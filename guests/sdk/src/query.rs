//! Typed reads from the host's cache.

use anyhow::Result;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Key, Kind, Pass, json,
    sys::{cache, logs},
};

/// Why a read has no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The manifest or the policy's namespaces do not allow it.
    #[error("read denied: {0}")]
    Denied(String),
    /// The kind is not installed, or its watch is not in sync. Never the same as "empty".
    #[error("{0}")]
    Unavailable(String),
    /// A malformed selector or field path.
    #[error("invalid query: {0}")]
    Invalid(String),
    /// An object does not fit the type that it was read as.
    #[error("{0}")]
    Decode(String),
    /// Anything else.
    #[error("{0}")]
    Other(String),
}

impl From<cache::ReadError> for ReadError {
    fn from(error: cache::ReadError) -> Self {
        match error {
            cache::ReadError::Denied(cause) => Self::Denied(cause),
            cache::ReadError::Unavailable(cause) => Self::Unavailable(cause),
            cache::ReadError::Invalid(cause) => Self::Invalid(cause),
            cache::ReadError::Other(cause) => Self::Other(cause),
        }
    }
}

/// Just enough of an object to name it.
#[derive(serde::Deserialize)]
pub(crate) struct Named {
    pub(crate) metadata: Key,
}

pub(crate) fn decode<T: DeserializeOwned>(kind: Kind<T>, text: &str) -> Result<T, ReadError> {
    serde_json::from_str(text).map_err(|error| explain(kind.name(), text, &error))
}

fn explain(kind: &str, text: &str, error: &serde_json::Error) -> ReadError {
    let key = serde_json::from_str::<Named>(text).map(|named| named.metadata.to_string()).unwrap_or_default();
    // The parser's message quotes the value, and ends with a position in text that nobody sees.
    let cause =
        if matches!(kind, "Secret" | "secrets") { "unexpected value".into() } else { error.to_string() };
    let cause = cause.rsplit_once(" at line ").map_or(cause.as_str(), |(cause, _)| cause);
    ReadError::Decode(format!("{kind} {key}: {}: {cause}", crate::path::of_error(text, error)))
}

/// A read that is being narrowed. It starts in the reconciled object's namespace.
#[must_use]
pub struct Query<T> {
    kind: Kind<T>,
    inner: cache::Query,
    invalid: Option<ReadError>,
}

impl Pass {
    /// The object of this name in the reconciled object's namespace.
    pub fn get<T: DeserializeOwned>(&self, kind: Kind<T>, name: &str) -> Result<Option<T>, ReadError> {
        self.query(kind).get(name)
    }

    /// Starts a read. The reconciled object runs again whenever the answer changes.
    pub fn query<T>(&self, kind: Kind<T>) -> Query<T> {
        Query { kind, inner: cache::Query::new(kind.alias), invalid: None }
    }

    /// Starts a read of the objects that the reconciled object controls.
    pub fn children<T>(&self, kind: Kind<T>) -> Query<T> {
        self.query(kind).controlled_by(&self.uid().unwrap_or_default())
    }

    /// The name of a declared kind, which for a [`Kind::resource`] only the host knows.
    pub fn kind_name<T>(&self, kind: Kind<T>) -> Option<String> {
        cache::kind_name(kind.alias)
    }

    /// Whether objects of a declared kind live in namespaces. `None` while it is not installed.
    pub fn is_namespaced<T>(&self, kind: Kind<T>) -> Option<bool> {
        cache::is_namespaced(kind.alias)
    }

    /// Whether a declared kind has the `status` subresource, where that is known.
    pub fn has_status<T>(&self, kind: Kind<T>) -> Option<bool> {
        cache::has_status(kind.alias)
    }

    /// Whether [`Self::apply`] of `desired` would change nothing.
    pub fn is_applied<T>(&self, kind: Kind<T>, desired: &impl Serialize) -> Result<bool> {
        Ok(cache::is_applied(kind.alias, &json::to_string(desired)?).map_err(ReadError::from)?)
    }

    /// The first `limit` bytes (at most 1 MiB) logged in a Pod that the reconciled object controls.
    pub fn pod_log<T>(
        &self,
        kind: Kind<T>,
        pod: &str,
        container: &str,
        limit: u32,
    ) -> Result<Vec<u8>, ReadError> {
        Ok(logs::read(kind.alias, pod, container, limit)?)
    }
}

impl<T> Query<T> {
    fn with(self, change: impl FnOnce(&cache::Query)) -> Self {
        change(&self.inner);
        self
    }

    /// Looks in another namespace.
    pub fn in_namespace(self, namespace: &str) -> Self {
        self.with(|query| query.in_namespace(namespace))
    }

    /// Looks in all of the policy's namespaces.
    pub fn all_namespaces(self) -> Self {
        self.with(cache::Query::all_namespaces)
    }

    /// Only objects with this label. Unlike [`Self::selector`], safe for text that users chose.
    pub fn label(mut self, key: &str, value: &str) -> Self {
        let is_plain =
            |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte));
        if !is_plain(key) || !is_plain(value) {
            self.invalid = Some(ReadError::Invalid(format!("{key:?}={value:?} is not a valid label")));
        }
        self.selector(&format!("{key}={value}"))
    }

    /// Only objects that match a label selector, such as `app=web,tier in (a,b)`. Calls add up.
    pub fn selector(self, selector: &str) -> Self {
        self.with(|query| query.labels(selector))
    }

    /// Only objects whose controlling owner has this UID.
    pub fn controlled_by(self, uid: &str) -> Self {
        self.with(|query| query.controlled_by(uid))
    }

    /// Only objects with this string at this JSON pointer.
    pub fn where_equals(self, pointer: &str, value: &str) -> Self {
        self.with(|query| query.where_equals(pointer, value))
    }

    /// Returns only these JSON pointers and the object's name, namespace and UID, and wakes only when they
    /// change. A `*` segment stands for every element of a list.
    pub fn fields(self, pointers: &[&str]) -> Self {
        self.with(|query| query.fields(&pointers.iter().map(|pointer| (*pointer).into()).collect::<Vec<_>>()))
    }

    /// Looks in a member cluster.
    pub fn cluster(self, name: &str) -> Self {
        self.with(|query| query.cluster(name))
    }

    fn checked(&self) -> Result<&cache::Query, ReadError> {
        self.invalid.clone().map_or(Ok(&self.inner), Err)
    }
}

impl<T: DeserializeOwned> Query<T> {
    /// The matching object of this name.
    pub fn get(&self, name: &str) -> Result<Option<T>, ReadError> {
        self.checked()?.get(name)?.map(|text| decode(self.kind, &text)).transpose()
    }

    /// Every match, sorted by namespace and name. One object that does not fit `T` fails the read.
    pub fn list(&self) -> Result<Vec<T>, ReadError> {
        self.each()?.collect()
    }

    /// Like [`Self::list`], but each object fits or fails by itself.
    pub fn each(&self) -> Result<impl Iterator<Item = Result<T, ReadError>> + use<T>, ReadError> {
        let kind = self.kind;
        Ok(self.checked()?.list()?.into_iter().map(move |text| decode(kind, &text)))
    }
}
