//! What a module says about itself: its controllers, and everything that it may touch.

mod crd;
mod effort;
mod fields;
mod resources;
mod roles;
mod settings;
mod validate;
mod webhooks;

use std::collections::BTreeSet;

pub use crd::{Column, Crd};
pub use fields::Fields;
pub use resources::{Resources, Unresolved};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use settings::SettingsError;
pub use webhooks::{Operation, Webhook, WebhookRole, api_versions};

use crate::{Object, Selector, Source, Type, printable};

/// The manifest of a Tenon policy module.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Manifest {
    /// Always 1.
    #[schemars(range(min = 1, max = 1))]
    pub manifest_version: u32,
    /// The module's name, a DNS label.
    pub name: String,
    /// The module's version, for people.
    pub version: String,
    /// What the module reconciles.
    pub controllers: Vec<Controller>,
    /// Every kind that the module reads or writes.
    pub kinds: Vec<Kind>,
    /// The admission and conversion webhooks that its `server` export answers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub webhooks: Vec<Webhook>,
    /// Run one pass at a time across the whole module, writes included.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub one_at_a_time: bool,
    /// The memory that one pass gets unless the policy's limits say otherwise, from 1Mi to 512Mi. The default is 64Mi.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory: Option<String>,
    /// A JSON Schema for the policy's settings, with only local pointers in `$ref`. Without one the module takes none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settings: Option<Value>,
    /// CustomResourceDefinitions, each entry a YAML or JSON text. The host prints them and never installs them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub crds: Vec<String>,
}

/// One reconcile function and the objects that it is called for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Controller {
    /// A DNS label, unique in the module.
    pub name: String,
    /// The alias of the primary kind.
    pub kind: String,
    /// Reconcile only objects with matching labels, and those that still have one of `finalizers`.
    #[serde(default, skip_serializing_if = "Selector::is_empty")]
    #[schemars(with = "String")]
    pub selector: Selector,
    /// The same for annotations. An object must match both selectors.
    #[serde(default, skip_serializing_if = "Selector::is_empty")]
    #[schemars(with = "String")]
    pub annotation_selector: Selector,
    /// JSON pointers to the only fields of its object that it is given. It is then not called again for its own writes, unless they change what it read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Vec<String>>")]
    pub fields: Option<Fields>,
    /// The finalizers, as `domain/name` or `domain`, that it may add to and remove from objects of its primary kind.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub finalizers: Vec<String>,
}

/// A kind, and what the module may do with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Kind {
    /// The name by which the module's calls refer to this entry.
    pub alias: String,
    /// `v1` or `group/version`.
    pub api_version: String,
    /// `ConfigMap`, say. If it is left out, the host looks it up from `plural`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub kind: String,
    /// Its resource. Beside `kind`, `tenon rbac` needs it where that is not the English plural and the module ships no CRD for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plural: Option<String>,
    /// What the module may do with these objects.
    #[serde(default)]
    pub verbs: BTreeSet<Verb>,
    /// Subresources that it may patch (`status`, `scale`) or read (`log`).
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub subresources: BTreeSet<String>,
    /// Run even while this kind is not installed; reads of it are then `unavailable`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
    /// Watch only objects with matching labels. Reads then mean "among matching objects".
    #[serde(default, skip_serializing_if = "Selector::is_empty")]
    #[schemars(with = "String")]
    pub selector: Selector,
    /// JSON pointers to the only fields that are cached, and that the module can read or patch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Vec<String>>")]
    pub fields: Option<Fields>,
    /// Finalizers that any controller may add to and remove from these objects. A final `*` matches any ending.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub finalizers: Vec<String>,
    /// Use this kind in the policy's member clusters too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub members: bool,
    /// For a kind of binding: the roles, as `Role/NAME` or `ClusterRole/NAME`, that it binds without holding their rights.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub bind: BTreeSet<String>,
    /// For a kind of role: the names of those that it gives rights which it does not hold.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub escalate: BTreeSet<String>,
    /// Ship a CRD for it. Entries for several versions of one kind make one CRD.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crd: Option<Crd>,
}

/// Something that a module may do with a kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Verb {
    /// Get and list from the cache. The kind is watched from load.
    Read,
    /// Server-side apply. Includes `read`.
    Apply,
    /// Create if absent.
    Create,
    /// JSON merge patch.
    Patch,
    /// Delete.
    Delete,
    /// Evict a Pod.
    Evict,
    /// Change the owners of existing objects: adopt, release or keep them. It only adds to what `tenon rbac` prints.
    Adopt,
}

/// Why a manifest was refused.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid manifest: {place}: {problem}")]
pub struct ManifestError {
    place: String,
    problem: String,
}

/// The memory that a manifest may take as a tree.
const MAX_TREE_BYTES: usize = 32 << 20;

impl ManifestError {
    fn new(place: impl ToString, problem: impl ToString) -> Self {
        Self { place: printable(&place.to_string(), 200), problem: printable(&problem.to_string(), 500) }
    }
}

impl Manifest {
    /// Parses and validates what `describe` or `configure` returned.
    pub fn parse(text: &str) -> Result<Self, ManifestError> {
        let manifest = Self::parse_unconfigured(text)?;
        let has_work = !manifest.controllers.is_empty() || !manifest.webhooks.is_empty();
        validate::require(has_work, "controllers", "needs 1 entry or more")?;
        Ok(manifest)
    }

    /// The same for a module whose settings will add to it, so that it may have no controller yet.
    pub fn parse_unconfigured(text: &str) -> Result<Self, ManifestError> {
        if tenon_documents::Shape::of(text).bytes() > MAX_TREE_BYTES {
            let problem =
                format!("would take more than the limit of {} MiB once parsed", MAX_TREE_BYTES >> 20);
            return Err(ManifestError::new("the manifest", problem));
        }
        let value: Value =
            serde_json::from_str(text).map_err(|error| ManifestError::new("not JSON", error))?;
        // The version comes first: a newer format may well have keys that this host does not know.
        if let Some(version) = value.get("manifestVersion").filter(|version| **version != 1) {
            return Err(ManifestError::new(
                "manifestVersion",
                format!("is {version}, and this host reads 1"),
            ));
        }
        let mut manifest: Self = serde_path_to_error::deserialize(value)
            .map_err(|error| ManifestError::new(error.path(), error.inner()))?;
        manifest.resolve_built_in();
        manifest.validate()?;
        Ok(manifest)
    }

    /// The JSON Schema of manifests.
    pub fn schema() -> Value {
        schemars::schema_for!(Self).into()
    }

    /// `memory` in bytes, if it is given and within what a module may ask for.
    pub(crate) fn memory_bytes(&self) -> Option<usize> {
        let bytes = crate::units::quantity(self.memory.as_ref()?)? as usize;
        (1 << 20..=512 << 20).contains(&bytes).then_some(bytes)
    }

    /// The position in `kinds` of the entry with this alias.
    pub fn kind(&self, alias: &str) -> Option<usize> {
        self.kinds.iter().position(|kind| kind.alias == alias)
    }

    /// Where the objects of the controller at this position come from.
    pub fn primary_source(&self, controller: usize) -> Source {
        Source { cluster: None, kind: self.kind(&self.controllers[controller].kind).unwrap_or_default() }
    }

    /// Whether the module may add this finalizer to objects of `kind`, and remove it.
    pub(crate) fn declares_finalizer(&self, kind: &Kind, name: &str) -> bool {
        self.finalizers(kind).any(|own| finalizer_covers(own, name))
    }

    /// The finalizers that the module declares for objects of `kind`. A final `*` matches any ending.
    pub fn finalizers<'a>(&'a self, kind: &'a Kind) -> impl Iterator<Item = &'a String> {
        let controllers = self.controllers.iter().filter(|controller| controller.kind == kind.alias);
        controllers.flat_map(|controller| &controller.finalizers).chain(&kind.finalizers)
    }

    /// The CRDs that the module ships.
    pub fn crd_objects(&self) -> Result<Vec<Value>, ManifestError> {
        let (mut crds, mut spent) = (self.typed_crds()?, tenon_documents::Spent::default());
        for (index, text) in self.crds.iter().enumerate() {
            let refuse = |problem: String| ManifestError::new(format!("crds[{index}]"), problem);
            let parsed = tenon_documents::parse_after(text.as_bytes(), &mut spent);
            for crd in parsed.map_err(|error| refuse(error.to_string()))? {
                if crd["kind"] != "CustomResourceDefinition" {
                    return Err(refuse(format!("holds a {}, not a CustomResourceDefinition", crd["kind"])));
                }
                crds.push(crd);
            }
        }
        Ok(crds)
    }
}

/// Whether a declared finalizer, which may end in `*`, includes `name`.
pub fn finalizer_covers(declared: &str, name: &str) -> bool {
    declared.strip_suffix('*').map_or(declared == name, |start| name.starts_with(start))
}

impl Controller {
    /// Whether `object` gets passes now: it is [claimed](Self::claims), and not paused.
    pub fn reconciles(&self, object: &Object) -> bool {
        self.claims(object) && !object.is_paused()
    }

    /// Whether `object`, which is of its primary kind, matches its selectors or has one of its finalizers.
    pub fn claims(&self, object: &Object) -> bool {
        self.selects(object) || object.finalizers().iter().any(|name| self.finalizers.contains(name))
    }

    /// Whether `object` matches both of its selectors.
    pub fn selects(&self, object: &Object) -> bool {
        self.selector.matches(object) && self.annotation_selector.matches_annotations(object)
    }

    /// What its selectors ask for, for people, such as `the labels app=web`.
    pub fn selection(&self) -> Vec<String> {
        let both = [("labels", &self.selector), ("annotations", &self.annotation_selector)];
        both.iter().filter(|(_, it)| !it.is_empty()).map(|(what, it)| format!("the {what} {it}")).collect()
    }
}

impl Kind {
    /// Its `apiVersion` and `kind`.
    pub fn of(&self) -> Type {
        Type::new(&self.api_version, &self.kind)
    }

    /// Whether the host acts on keep marks on these objects: it sees them, and the policy manages them.
    pub fn is_keepable(&self) -> bool {
        self.is_readable() && self.verbs.iter().any(|verb| *verb != Verb::Read)
    }

    /// Whether it is watched.
    pub fn is_readable(&self) -> bool {
        self.verbs.contains(&Verb::Read) || self.verbs.contains(&Verb::Apply)
    }
}
