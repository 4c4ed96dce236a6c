//! A Kubernetes object as JSON text, with the little metadata that the host needs at hand.

use std::{collections::BTreeMap, fmt, sync::Arc};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, DeserializeOwned, IgnoredAny},
};
use serde_json::Value;
use tenon_conventions::builtin;

use crate::{
    json::{self, Members, Text, push_name},
    marks,
    projection::{Projected, Projection},
    spans::{Span, Spanned, Spanner},
};

/// An `apiVersion` and a `kind`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Type {
    /// `v1` or `group/version`.
    pub api_version: String,
    /// `ConfigMap`, say.
    pub kind: String,
}

impl Type {
    /// The type with these two names.
    pub fn new(api_version: &str, kind: &str) -> Self {
        Self { api_version: api_version.into(), kind: kind.into() }
    }

    /// Its API group, empty for the core one.
    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    /// Whether it is one of Kubernetes' own kinds, which no CRD defines.
    pub fn is_built_in(&self) -> bool {
        builtin::resource(self.group(), &self.kind).is_some()
    }

    /// Whether this is the given kind of the core API group.
    pub fn is_core(&self, kind: &str) -> bool {
        self.api_version == "v1" && self.kind == kind
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.kind, self.api_version)
    }
}

/// Names an object within its kind. Keys sort by namespace, then name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key {
    /// `None` for a cluster-scoped object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<Arc<str>>,
    /// The object's name.
    pub name: Arc<str>,
}

impl Key {
    /// The key with this namespace and name.
    pub fn new(namespace: Option<&str>, name: &str) -> Self {
        Self { namespace: namespace.map(Into::into), name: name.into() }
    }
}

impl From<&str> for Key {
    /// Reads `namespace/name` or `name`.
    fn from(text: &str) -> Self {
        text.split_once('/')
            .map_or(Self::new(None, text), |(namespace, name)| Self::new(Some(namespace), name))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{namespace}/{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// Why some JSON is not an object that the host can cache.
#[derive(Debug, thiserror::Error)]
pub enum ObjectError {
    /// It has no `metadata`.
    #[error("the object has no metadata")]
    NoMetadata,
    /// It is not a JSON object, or its `metadata` is malformed.
    #[error("malformed object: {0}")]
    Malformed(#[from] serde_json::Error),
    /// The host orders versions as numbers, as every API server backed by etcd allows.
    #[error("resourceVersion {0:?} is not a number")]
    Version(String),
}

/// One version of an object. Text takes about a sixth of the memory of a parsed tree.
#[derive(Debug, PartialEq, Eq)]
pub struct Object {
    text: Spanned,
    /// The text with the controller reference that the object lost by being kept, if it lost one.
    reattached: Option<Box<str>>,
    key: Key,
    uid: Span,
    version: u64,
    generation: i64,
    /// Each name and value, in the order of the names.
    labels: Box<[[Span; 2]]>,
    controller: Option<Span>,
    finalizers: Box<[String]>,
    deleting: bool,
    paused: bool,
    kept: bool,
    grace_period: Option<i64>,
    pub(crate) projected: Projected,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata<'a> {
    #[serde(borrow)]
    name: Text<'a>,
    namespace: Option<Text<'a>>,
    uid: Option<Text<'a>>,
    resource_version: Option<Text<'a>>,
    generation: Option<i64>,
    labels: Option<BTreeMap<Text<'a>, Text<'a>>>,
    annotations: Option<Marks>,
    owner_references: Option<Vec<Owner<'a>>>,
    finalizers: Option<Box<[String]>>,
    deletion_timestamp: Option<IgnoredAny>,
    deletion_grace_period_seconds: Option<i64>,
}

/// The annotations of [`marks`] that the host needs at hand.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Marks {
    #[serde(rename = "tenon.dev/paused")]
    paused: Value,
    #[serde(rename = "tenon.dev/keep")]
    keep: Value,
    #[serde(rename = "helm.sh/resource-policy")]
    helm_policy: Value,
    #[serde(rename = "tenon.dev/owner")]
    owner: Value,
}

/// The UID in a controller reference that was moved to an annotation, and `text` with that reference back.
fn reattach(text: &str, reference: &str) -> Option<(Box<str>, Box<str>)> {
    let uid =
        serde_json::from_str::<Owner<'_>>(reference).ok().filter(|it| it.controller == Some(true))?.uid.0;
    let mut object: Value = serde_json::from_str(text).ok()?;
    marks::remove(&mut object, &[marks::OWNER]);
    let owners = &mut object["metadata"]["ownerReferences"];
    let others = owners.as_array().into_iter().flatten().filter(|other| other["uid"] != *uid).cloned();
    *owners = others.chain(serde_json::from_str(reference).ok()).collect();
    Some((uid.into(), object.to_string().into()))
}

#[derive(Deserialize)]
struct Owner<'a> {
    #[serde(borrow)]
    uid: Text<'a>,
    controller: Option<bool>,
}

/// An object's members, found in one scan: most of what the API server sends is `managedFields`.
struct Parts<'a> {
    metadata: Option<Members<'a>>,
    /// Without its type.
    rest: Members<'a>,
}

impl<'de> Deserialize<'de> for Parts<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Parts { metadata: None, rest: Members(Vec::new()) })
    }
}

impl<'de> de::Visitor<'de> for Parts<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(Text(name)) = map.next_key()? {
            match &*name {
                "metadata" if self.metadata.is_none() => self.metadata = Some(map.next_value()?),
                "apiVersion" | "kind" | "metadata" => map.next_value().map(|IgnoredAny| ())?,
                _ => self.rest.0.push((name, map.next_value()?)),
            }
        }
        Ok(self)
    }
}

impl Object {
    /// Reads an object, dropping `managedFields` and adding the type that list items lack.
    pub fn parse(raw: &str, of: &Type) -> Result<Self, ObjectError> {
        let Parts { metadata, rest } = serde_json::from_str(raw)?;
        let mut text = String::with_capacity(raw.len() + 64);
        text.push_str(r#"{"apiVersion":"#);
        json::push_string(&mut text, &of.api_version);
        text.push_str(r#","kind":"#);
        json::push_string(&mut text, &of.kind);
        text.push_str(r#","metadata":"#);
        let start = text.len();
        text.push('{');
        for (name, value) in metadata.ok_or(ObjectError::NoMetadata)?.0 {
            if name != "managedFields" {
                push_name(&mut text, &name);
                text.push_str(value.get());
            }
        }
        text.push('}');
        let end = text.len();
        for (name, value) in rest.0 {
            push_name(&mut text, &name);
            text.push_str(value.get());
        }
        text.push('}');
        Self::of_text(&text, &text[start..end])
    }

    /// `metadata` is that part of `text`.
    fn of_text(text: &str, metadata: &str) -> Result<Self, ObjectError> {
        let metadata: Metadata<'_> = serde_json::from_str(metadata)?;
        let version = match metadata.resource_version {
            Some(Text(version)) => version.parse().map_err(|_| ObjectError::Version(version.into()))?,
            None => 0,
        };
        let mut owners = metadata.owner_references.into_iter().flatten();
        let controller = owners.find(|owner| owner.controller == Some(true)).map(|owner| owner.uid);
        let annotations = metadata.annotations.unwrap_or_default();
        let detached = annotations.owner.as_str().filter(|_| controller.is_none());
        let (remembered, reattached) = detached.and_then(|reference| reattach(text, reference)).unzip();
        let (mut spanner, labels) = (Spanner::new(text), metadata.labels.unwrap_or_default());
        Ok(Self {
            uid: metadata.uid.map(|uid| spanner.span(&uid.0)).unwrap_or_default(),
            labels: labels.iter().map(|(name, value)| [name, value].map(|it| spanner.span(&it.0))).collect(),
            controller: controller
                .as_ref()
                .map(|it| &*it.0)
                .or(remembered.as_deref())
                .map(|it| spanner.span(it)),
            text: spanner.finish(),
            reattached,
            key: Key::new(metadata.namespace.as_ref().map(|it| &*it.0), &metadata.name.0),
            version,
            generation: metadata.generation.unwrap_or_default(),
            finalizers: metadata.finalizers.unwrap_or_default(),
            deleting: metadata.deletion_timestamp.is_some(),
            paused: annotations.paused == "true",
            kept: marks::mean_keep(annotations.keep.as_str(), annotations.helm_policy.as_str()),
            grace_period: metadata.deletion_grace_period_seconds,
            projected: Projected::default(),
        })
    }

    /// The same version with only these fields. `None` if they leave out its name.
    pub fn trimmed(&self, kept: &Projection) -> Option<Self> {
        let text = kept.of(self.text());
        Self::of_text(&text, json::lookup(&text, "/metadata")?).ok()
    }

    /// Its text once a merge patch has been applied to its status.
    pub fn with_status_patched(&self, patch: &Value) -> Result<String, serde_json::Error> {
        let (members, mut text) = (Members::parse(self.text())?, String::from("{"));
        let mut status = serde_json::from_str(members.get("status").unwrap_or("null"))?;
        json::merge(&mut status, patch);
        let status = (!status.is_null()).then(|| status.to_string());
        let others =
            members.0.iter().filter(|(name, _)| name != "status").map(|(name, it)| (&**name, it.get()));
        for (name, value) in others.chain(status.as_deref().map(|status| ("status", status))) {
            push_name(&mut text, name);
            text.push_str(value);
        }
        Ok(text + "}")
    }

    /// The object as JSON.
    pub fn text(&self) -> &str {
        self.text.text()
    }

    /// The object as policies see it: a kept child still names its controller.
    pub fn shown(&self) -> &str {
        self.reattached.as_deref().unwrap_or(self.text())
    }

    /// The object as a tree, parsed on each call. Null if it nests deeper than 128 levels.
    pub fn value(&self) -> Value {
        serde_json::from_str(self.text()).unwrap_or_default()
    }

    /// The value at a JSON pointer, if there is one of this type.
    pub fn field<T: DeserializeOwned>(&self, pointer: &str) -> Option<T> {
        serde_json::from_str(json::lookup(self.text(), pointer)?).ok()
    }

    /// Its namespace and name.
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// `metadata.uid`.
    pub fn uid(&self) -> &str {
        self.text.at(self.uid)
    }

    /// `metadata.resourceVersion`.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// `metadata.generation`, or 0 for kinds that have none.
    pub fn generation(&self) -> i64 {
        self.generation
    }

    /// The value of one label.
    pub fn label(&self, key: &str) -> Option<&str> {
        let index = self.labels.binary_search_by(|[name, _]| self.text.at(*name).cmp(key)).ok()?;
        Some(self.text.at(self.labels[index][1]))
    }

    /// The UID of the owner that controls it, or would if the object were not kept.
    pub fn controller(&self) -> Option<&str> {
        self.controller.map(|uid| self.text.at(uid))
    }

    /// `metadata.finalizers`.
    pub fn finalizers(&self) -> &[String] {
        &self.finalizers
    }

    /// Whether its deletion has been asked for.
    pub fn is_deleting(&self) -> bool {
        self.deleting
    }

    /// Whether its annotation [`PAUSED`](crate::PAUSED) is `true`.
    pub fn is_paused(&self) -> bool {
        self.paused
    }

    /// Whether someone has marked it with [`KEEP`](crate::KEEP), or with Helm's annotation for the same.
    pub fn is_kept(&self) -> bool {
        self.kept
    }

    /// Whether its controller reference is in an annotation, where the garbage collector does not look.
    pub fn is_detached(&self) -> bool {
        self.reattached.is_some()
    }

    /// The seconds that it was given to stop in.
    pub fn grace_period(&self) -> Option<i64> {
        self.grace_period
    }

    /// Whether nothing holds this deleted object any more. The API server returns such a last image,
    /// under its old version, from the write that removed it.
    pub fn is_released(&self) -> bool {
        self.deleting
            && self.finalizers.is_empty()
            && self.grace_period == Some(0)
            && !self.text().starts_with(r#"{"apiVersion":"v1","kind":"Namespace","#)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_item_gains_its_type_and_loses_managed_fields() {
        let raw = json!({
            "metadata": {"name": "a", "resourceVersion": "7", "managedFields": [{}], "labels": {"x": "1"}},
            "da\"ta": {"k": "v"},
        });
        let object = Object::parse(&raw.to_string(), &Type::new("v1", "ConfigMap")).unwrap();
        let expected = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "a", "resourceVersion": "7", "labels": {"x": "1"}},
            "da\"ta": {"k": "v"},
        });
        assert_eq!(object.value(), expected);
        assert_eq!((object.version(), object.label("x")), (7, Some("1")));
    }

    #[test]
    fn labels_and_uids_are_found_whether_or_not_they_have_escapes() {
        let pairs = [("a", ""), ("ab", "c"), ("b", "é"), ("b\"", "\n")];
        let owners = json!([{"uid": "other"}, {"uid": "o\\", "controller": true}]);
        let metadata =
            json!({"name": "a", "uid": "u", "labels": BTreeMap::from(pairs), "ownerReferences": owners});
        let raw = json!({"metadata": metadata, "data": {}}).to_string();
        let whole = Object::parse(&raw, &Type::new("v1", "ConfigMap")).unwrap();
        let trimmed = whole.trimmed(&Projection::new(["/metadata"]).unwrap()).unwrap();
        for object in [&whole, &trimmed] {
            assert_eq!(pairs.map(|(name, _)| object.label(name)), pairs.map(|(_, value)| Some(value)));
            assert_eq!(["", "abc", "c"].map(|name| object.label(name)), [None; 3]);
            assert_eq!((object.uid(), object.controller()), ("u", Some("o\\")));
            assert_eq!(object.value()["metadata"], metadata);
        }
    }

    #[test]
    fn only_the_annotation_with_the_value_true_pauses() {
        for (map, value, is_paused) in
            [("annotations", "true", true), ("annotations", "false", false), ("labels", "true", false)]
        {
            let raw = json!({"metadata": {"name": "a", map: {marks::PAUSED: value}}});
            let object = Object::parse(&raw.to_string(), &Type::new("v1", "ConfigMap")).unwrap();
            assert_eq!(object.is_paused(), is_paused, "{raw}");
        }
    }

    #[test]
    fn a_type_that_needs_escapes_still_gives_json() {
        let object = Object::parse(r#"{"metadata":{"name":"a"}}"#, &Type::new("v\\", "a\"")).unwrap();
        assert_eq!(object.value(), json!({"apiVersion": "v\\", "kind": "a\"", "metadata": {"name": "a"}}));
    }
}
