//! The parts of its objects that a kind keeps, or that a controller is given.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Controller, Kind, Manifest, ManifestError, Verb, validate::require};
use crate::{Object, Projection, json, marks, projection::escape};

/// Every change to an object is matched against them.
const MAX_POINTERS: usize = 500;

/// What selectors, guards and the garbage collector go by.
const NEEDED_METADATA: [&str; 7] = [
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generation",
    "labels",
    "ownerReferences",
    "resourceVersion",
];
const NEEDED_MARKS: [&str; 4] = [marks::HELM_POLICY, marks::KEEP, marks::OWNER, marks::PAUSED];

/// A list of JSON pointers, as a query's `fields` takes them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Fields {
    pointers: Vec<String>,
    /// What a guest is shown.
    pub(crate) shown: Arc<Projection>,
    /// That, and what the host needs.
    pub kept: Arc<Projection>,
}

impl TryFrom<Vec<String>> for Fields {
    type Error = String;

    fn try_from(pointers: Vec<String>) -> Result<Self, String> {
        if pointers.len() > MAX_POINTERS {
            return Err(format!("has more than {MAX_POINTERS} entries"));
        }
        let metadata = NEEDED_METADATA.map(|name| format!("/metadata/{name}"));
        let marks = NEEDED_MARKS.map(|name| format!("/metadata/annotations/{}", escape(name)));
        let with = |more: &[String]| {
            let all = pointers.iter().chain(more).map(String::as_str);
            Projection::new(all).map(Arc::new).map_err(|error| error.to_string())
        };
        Ok(Self { shown: with(&[])?, kept: with(&[&metadata[..], &marks].concat())?, pointers })
    }
}

impl From<Fields> for Vec<String> {
    fn from(fields: Fields) -> Self {
        fields.pointers
    }
}

impl Kind {
    /// Whether the cache has all that is at `pointer`.
    pub(crate) fn keeps(&self, pointer: &str) -> bool {
        self.fields.as_ref().is_none_or(|fields| fields.kept.covers(pointer))
    }

    /// An object as the cache has it.
    pub fn trim(&self, object: Arc<Object>) -> Arc<Object> {
        self.fields.as_ref().and_then(|fields| object.trimmed(&fields.kept)).map_or(object, Arc::new)
    }

    /// A write is left out if the cache shows it to be in effect, so what is written must be kept.
    pub(super) fn validate_fields(&self, place: &str) -> Result<(), ManifestError> {
        let applies = self.verbs.contains(&Verb::Apply);
        require(
            self.fields.is_none() || !applies,
            place,
            "cannot go with the verb apply, which compares whole objects",
        )?;
        for (name, pointer) in [("status", "/status"), ("scale", "/spec/replicas")] {
            let is_sound = self.keeps(pointer) || !self.subresources.contains(name);
            require(is_sound, place, format!("must have {pointer}, for the subresource {name}"))?;
        }
        Ok(())
    }
}

impl Controller {
    pub(super) fn validate_fields(
        &self,
        kind: &Kind,
        place: impl Fn(&str) -> String,
    ) -> Result<(), ManifestError> {
        let lacks =
            |pointer: &str| format!("needs {pointer}, which the fields of {:?} leave out", kind.alias);
        for pointer in self.fields.iter().flat_map(|fields| &fields.pointers) {
            require(kind.keeps(pointer), place("fields"), lacks(pointer))?;
        }
        let annotations = "/metadata/annotations";
        let is_sound = self.annotation_selector.is_empty() || kind.keeps(annotations);
        require(is_sound, place("annotationSelector"), lacks(annotations))
    }

    /// Whether a pass is told the same of these two versions of its object, by its `fields` and by the helpers.
    pub fn is_told_the_same(&self, one: &Object, other: &Object) -> bool {
        let state = |it: &Object| (it.generation(), it.is_deleting(), self.selects(it));
        self.fields.as_ref().is_some_and(|fields| {
            let [was, is] = [one, other].map(|it| fields.shown.of(it.shown()));
            state(one) == state(other)
                && one.finalizers() == other.finalizers()
                && json::same_but_for_version(&was, &is, None)
        })
    }
}

impl Manifest {
    /// What the controller at this position is shown of its objects. `None` for everything.
    pub(crate) fn shown_to(&self, controller: usize) -> Option<&Projection> {
        let kind = &self.kinds[self.primary_source(controller).kind];
        self.controllers[controller].fields.as_ref().or(kind.fields.as_ref()).map(|fields| &*fields.shown)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn fields_must_hold_all_that_the_module_writes_or_selects_by() {
        for (of_kind, of_controller, expected) in [
            (json!({"fields": ["/spec"]}), json!({"fields": ["/spec/a", "/metadata/labels/b"]}), ""),
            (json!({"fields": ["spec"]}), json!({}), "kinds[0].fields: \"spec\" is not a JSON pointer"),
            (json!({"fields": vec!["/a"; 501]}), json!({}), "has more than 500 entries"),
            (json!({"fields": [], "verbs": ["apply"]}), json!({}), "cannot go with the verb apply"),
            (json!({"fields": [], "verbs": ["delete"]}), json!({}), "fields: needs the verb read"),
            (json!({"fields": ["/status/a"], "subresources": ["status"]}), json!({}), "must have /status"),
            (
                json!({"fields": ["/spec/a"]}),
                json!({"fields": ["/spec"]}),
                "controllers[0].fields: needs /spec,",
            ),
            (json!({"fields": []}), json!({"annotationSelector": "a"}), "needs /metadata/annotations"),
        ] {
            let mut kind = json!({"alias": "it", "apiVersion": "v1", "kind": "Pod", "verbs": ["read"]});
            let mut controller = json!({"name": "c", "kind": "it"});
            crate::json::merge(&mut kind, &of_kind);
            crate::json::merge(&mut controller, &of_controller);
            let manifest = json!({"manifestVersion": 1, "name": "m", "version": "1", "controllers": [controller], "kinds": [kind]});
            let said =
                Manifest::parse(&manifest.to_string()).err().map(|it| it.to_string()).unwrap_or_default();
            assert!(said.contains(expected) && said.is_empty() == expected.is_empty(), "{manifest}: {said}");
        }
    }
}
