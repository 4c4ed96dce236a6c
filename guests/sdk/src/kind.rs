//! Kinds of object, their keys, and what a policy may do with them.

use std::{fmt, marker::PhantomData};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Fields;

/// A kind of object, read as `T`. Declare each as a constant.
pub struct Kind<T = Value> {
    pub(crate) alias: &'static str,
    api_version: &'static str,
    kind: &'static str,
    plural: Option<&'static str>,
    read_as: PhantomData<fn() -> T>,
}

impl<T> Clone for Kind<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Kind<T> {}

impl<T> fmt::Debug for Kind<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.alias)
    }
}

impl<T: k8s_openapi::Resource> Kind<T> {
    /// The kind of a `k8s-openapi` type.
    pub const fn builtin() -> Self {
        Self::new(T::API_VERSION, T::KIND)
    }
}

impl<T> Kind<T> {
    /// Any kind. `T` needs only the fields that the policy uses.
    pub const fn new(api_version: &'static str, kind: &'static str) -> Self {
        Self { alias: kind, api_version, kind, plural: None, read_as: PhantomData }
    }

    /// The kind that is served as a resource, such as `configmaps`. The host looks it up, and
    /// [`crate::Pass::kind_name`] says what it found.
    pub const fn resource(api_version: &'static str, plural: &'static str) -> Self {
        Self { alias: plural, api_version, kind: "", plural: Some(plural), read_as: PhantomData }
    }

    /// Names it apart, for two kinds of one name or one kind watched with two selectors.
    pub const fn alias(self, alias: &'static str) -> Self {
        Self { alias, ..self }
    }

    /// Names its resource for `tenon rbac`, where that is not the English plural and the policy ships no CRD for it.
    pub const fn plural(self, plural: &'static str) -> Self {
        Self { plural: Some(plural), ..self }
    }

    /// The same kind, read as another type.
    pub const fn cast<U>(self) -> Kind<U> {
        let Self { alias, api_version, kind, plural, .. } = self;
        Kind { alias, api_version, kind, plural, read_as: PhantomData }
    }

    /// Its `apiVersion`.
    pub const fn api_version(self) -> &'static str {
        self.api_version
    }

    /// Its `kind`, or its resource if it was declared by that.
    pub const fn name(self) -> &'static str {
        match self.plural {
            Some(plural) if self.kind.is_empty() => plural,
            _ => self.kind,
        }
    }

    /// What the policy may do with it, for [`crate::Policy::uses`].
    pub fn can(self, rights: impl IntoIterator<Item = Can>) -> Access {
        let rights = rights.into_iter().collect();
        Access {
            kind: self.cast(),
            rights,
            optional: false,
            members: false,
            selector: None,
            fields: None,
            finalizers: Vec::new(),
            bind: Vec::new(),
            escalate: Vec::new(),
            crd: None,
        }
    }
}

/// Something that a policy may do with a kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Can {
    /// Get and list. A controller's primary kind has this already.
    Read,
    /// [`crate::Pass::apply`]. Includes `Read`.
    Apply,
    /// [`crate::Pass::create`].
    Create,
    /// [`crate::Pass::patch`].
    Patch,
    /// [`crate::Pass::delete`] and [`crate::Pass::prune`].
    Delete,
    /// [`crate::Pass::evict`].
    Evict,
    /// [`crate::Pass::set_status`], and patches of the `status` subresource.
    Status,
    /// Patches of the `scale` subresource.
    Scale,
    /// [`crate::Pass::pod_log`].
    Log,
    /// Change the owners of existing objects, by [`crate::Step::adopt`], [`crate::Step::unowned`] or a keep mark.
    /// `tenon rbac` then prints what some clusters demand for that.
    Adopt,
}

/// One entry of the manifest's `kinds`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Access {
    pub(crate) kind: Kind,
    pub(crate) rights: Vec<Can>,
    optional: bool,
    members: bool,
    selector: Option<&'static str>,
    fields: Option<Fields>,
    finalizers: Vec<&'static str>,
    bind: Vec<&'static str>,
    escalate: Vec<&'static str>,
    pub(crate) crd: Option<crate::Crd>,
}

impl Access {
    /// Run even while this kind is not installed. Reads of it are then [`crate::ReadError::Unavailable`].
    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    /// Use it in the policy's member clusters too.
    pub fn in_members(self) -> Self {
        Self { members: true, ..self }
    }

    /// Watch only objects with matching labels. The rest read as absent.
    pub fn selector(self, selector: &'static str) -> Self {
        Self { selector: Some(selector), ..self }
    }

    /// Cache only these JSON pointers, or the fields of a kind's type. Nothing else can then be read or patched.
    pub fn fields(self, fields: impl Into<Fields>) -> Self {
        Self { fields: Some(self.fields.unwrap_or_default().and(fields.into())), ..self }
    }

    /// Allow adding and removing this finalizer. A final `*` matches any ending.
    pub fn finalizer(mut self, name: &'static str) -> Self {
        self.finalizers.push(name);
        self
    }

    /// For a kind of binding: bind `Role/NAME` or `ClusterRole/NAME` without holding its rights.
    pub fn bind(mut self, role: &'static str) -> Self {
        self.bind.push(role);
        self
    }

    /// For a kind of role: apply or patch the one of this name with rights that the policy does not hold.
    pub fn escalate(mut self, name: &'static str) -> Self {
        self.escalate.push(name);
        self
    }

    /// Takes on what another declaration of the same kind allows.
    pub(crate) fn absorb(&mut self, other: Self) {
        self.rights.extend(other.rights);
        self.finalizers.extend(other.finalizers);
        self.bind.extend(other.bind);
        self.escalate.extend(other.escalate);
        self.kind.plural = other.kind.plural.or(self.kind.plural);
        self.crd = other.crd.or(self.crd.take());
        self.optional |= other.optional;
        self.members |= other.members;
        self.selector = other.selector.or(self.selector);
        self.fields = self.fields.take().into_iter().chain(other.fields).reduce(Fields::and);
    }

    pub(crate) fn describe(&self) -> Value {
        let named = |table: &[(Can, &'static str)]| -> Vec<_> {
            table.iter().filter(|(right, _)| self.rights.contains(right)).map(|(_, name)| *name).collect()
        };
        let mut entry = json!({
            "alias": self.kind.alias,
            "apiVersion": self.kind.api_version,
            "kind": self.kind.kind,
            "verbs": named(&[
                (Can::Read, "read"),
                (Can::Apply, "apply"),
                (Can::Create, "create"),
                (Can::Patch, "patch"),
                (Can::Delete, "delete"),
                (Can::Evict, "evict"),
                (Can::Adopt, "adopt"),
            ]),
            "subresources": named(&[(Can::Status, "status"), (Can::Scale, "scale"), (Can::Log, "log")]),
            "optional": self.optional,
            "members": self.members,
            "selector": self.selector.unwrap_or_default(),
            "finalizers": self.finalizers,
        });
        if let Some(plural) = self.kind.plural {
            entry["plural"] = plural.into();
        }
        if let Some(fields) = &self.fields {
            entry["fields"] = fields.describe();
        }
        if let Some(crd) = &self.crd {
            entry["crd"] = crd.describe();
        }
        for (field, roles) in [("bind", &self.bind), ("escalate", &self.escalate)] {
            if !roles.is_empty() {
                entry[field] = json!(roles);
            }
        }
        entry
    }
}

/// Names an object. It converts from a name, or from an object's metadata.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
pub struct Key {
    /// In a plan, `None` means the reconciled object's namespace. Cluster-scoped kinds ignore it.
    pub namespace: Option<String>,
    /// The object's name.
    pub name: String,
}

impl Key {
    /// An object in a namespace.
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: Some(namespace.into()), name: name.into() }
    }
}

impl From<&str> for Key {
    fn from(name: &str) -> Self {
        Self { namespace: None, name: name.into() }
    }
}

impl From<&String> for Key {
    fn from(name: &String) -> Self {
        name.as_str().into()
    }
}

impl From<&Key> for Key {
    fn from(key: &Key) -> Self {
        key.clone()
    }
}

impl From<&ObjectMeta> for Key {
    fn from(metadata: &ObjectMeta) -> Self {
        Self { namespace: metadata.namespace.clone(), name: metadata.name.clone().unwrap_or_default() }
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

/// The usual shape of a custom resource.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Object<Spec, Status = Value> {
    /// Its metadata.
    pub metadata: ObjectMeta,
    /// What its author wants.
    pub spec: Spec,
    /// What its controller last reported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
}
