//! The stored form of reads. They name kinds, not places in a manifest, so another module can use them.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;

use tenon_model::{Definition, Facet, Grant, Object, Query, ReadError, Selector, Type};

/// An object, byte for byte as the guest was shown it.
#[derive(Debug)]
pub(super) struct Stored(pub(super) Arc<Object>);

impl Serialize for Stored {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<&RawValue>(self.0.text()).map_err(ser::Error::custom)?.serialize(to)
    }
}

impl<'de> Deserialize<'de> for Stored {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(from)?;
        let of: Type = serde_json::from_str(raw.get()).map_err(de::Error::custom)?;
        Object::parse(raw.get(), &of).map(|object| Self(object.into())).map_err(de::Error::custom)
    }
}

/// One of the recorded manifest's kinds.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Served {
    #[serde(flatten)]
    pub(super) of: Type,
    /// Its resource, if the manifest named that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) plural: Option<String>,
    /// `None` if it was not installed.
    pub(super) namespaced: Option<bool>,
    /// Only for a kind that the module may apply: nothing else in a pass depends on it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) definition: Option<Arc<Definition>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Read {
    pub(super) query: Asked,
    pub(super) objects: Vec<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<Refused>,
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Asked {
    #[serde(flatten)]
    pub(super) of: Type,
    /// Only tells apart two reads that are otherwise the same.
    alias: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) cluster: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    namespace: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    name: Option<Arc<str>>,
    /// The query's selector and its kind's, together.
    #[serde(default, skip_serializing_if = "Selector::is_empty")]
    pub(super) labels: Selector,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    equals: Vec<Equality>,
    /// The objects are stored whole all the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    fields: Option<Vec<String>>,
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Equality {
    Controller(String),
    Label(String, String),
    Field(String, String),
}

impl Asked {
    pub(super) fn of(grant: &Grant, Query { source, filter }: &Query) -> Self {
        let (kind, mut labels) = (grant.kind(source), filter.labels.clone());
        labels.and(kind.selector.clone());
        let equals = filter.equals.iter().cloned().map(|(facet, value)| match facet {
            Facet::Controller => Equality::Controller(value),
            Facet::Label(key) => Equality::Label(key, value),
            Facet::Field(pointer) => Equality::Field(pointer, value),
        });
        Self {
            of: kind.of(),
            alias: kind.alias.clone(),
            cluster: source.cluster.clone(),
            namespace: filter.namespace.clone(),
            name: filter.name.clone(),
            labels,
            equals: equals.collect(),
            fields: filter.fields.as_ref().map(|fields| fields.pointers()),
        }
    }

    /// Whether every object that `narrow` matches is in the answer to this.
    pub(super) fn covers(&self, narrow: &Self) -> bool {
        let implies_labels = || {
            let mut both = narrow.labels.clone();
            both.and(self.labels.clone());
            both == narrow.labels
        };
        (&self.of, &self.cluster) == (&narrow.of, &narrow.cluster)
            && (self.namespace.is_none() || self.namespace == narrow.namespace)
            && (self.name.is_none() || self.name == narrow.name)
            && self.equals.iter().all(|test| narrow.equals.contains(test))
            && implies_labels()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Refused {
    Denied(String),
    Unavailable(String),
    Invalid(String),
    Other(String),
}

impl From<&ReadError> for Refused {
    fn from(error: &ReadError) -> Self {
        match error.clone() {
            ReadError::Denied(text) => Self::Denied(text),
            ReadError::Unavailable(text) => Self::Unavailable(text),
            ReadError::Invalid(text) => Self::Invalid(text),
            ReadError::Other(text) => Self::Other(text),
        }
    }
}

impl From<&Refused> for ReadError {
    fn from(error: &Refused) -> Self {
        match error.clone() {
            Refused::Denied(text) => Self::Denied(text),
            Refused::Unavailable(text) => Self::Unavailable(text),
            Refused::Invalid(text) => Self::Invalid(text),
            Refused::Other(text) => Self::Other(text),
        }
    }
}
