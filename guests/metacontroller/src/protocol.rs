//! What a sync or finalize hook is sent, and what it answers.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Map;
use tenon_sdk::prelude::*;

use crate::{
    api::Version,
    config::{Config, Resource, Style},
    hook::Hook,
    object::{self, Observed},
    related,
};

/// Objects by their resource. A resource that has none is still listed.
pub(crate) type Groups = Vec<(Resource, Vec<Value>)>;

/// Changes to labels or annotations. `None` removes one.
type Edits = Option<BTreeMap<String, Option<String>>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Reply {
    pub(crate) status: Option<Map<String, Value>>,
    #[serde(alias = "attachments")]
    pub(crate) children: Option<Vec<Option<Map<String, Value>>>>,
    pub(crate) labels: Edits,
    pub(crate) annotations: Edits,
    pub(crate) resync_after_seconds: Option<f64>,
    pub(crate) finalized: Option<bool>,
}

/// What stays the same when a hook is asked about several versions of one parent.
pub(crate) struct Question<'a> {
    pub(crate) pass: &'a Pass,
    pub(crate) config: &'a Config,
    pub(crate) hook: &'a Hook,
    pub(crate) is_finalizing: bool,
    pub(crate) observed: &'a Observed,
}

impl Question<'_> {
    pub(crate) fn ask(&self, parent: &Value) -> Result<Reply> {
        let Self { pass, config, hook, is_finalizing, observed } = *self;
        let mut children: Groups = config.children.iter().map(|rule| (rule.resource, Vec::new())).collect();
        observed.iter().for_each(|((rule, _), child)| children[*rule].1.push(child.clone()));
        let (parent_field, children_field, more): (_, _, &[_]) = match config.style {
            Style::Composite => ("parent", "children", &[]),
            Style::Decorator => ("object", "attachments", &["labels", "annotations"]),
        };
        let mut request = json!({"controller": config.manifest, "finalizing": is_finalizing});
        request[parent_field] = parent.clone();
        request[children_field] = self.index(children);
        request["related"] = self.index(related::find(pass, config, parent)?);
        hook.call(
            pass,
            &request,
            &[&["status", children_field, "resyncAfterSeconds", "finalized"], more].concat(),
        )
    }

    /// By `Kind.apiVersion`, and then by name. Version 1 shows a namespaced parent nothing but its own namespace.
    fn index(&self, groups: Groups) -> Value {
        let home = self.pass.key().namespace.as_ref().filter(|_| self.hook.version == Version::V1);
        let mut all = BTreeMap::<_, Map<_, _>>::new();
        for (resource, objects) in groups {
            let group = all
                .entry(format!("{}.{}", resource.kind_name(self.pass), resource.kind.api_version()))
                .or_default();
            group.extend(objects.into_iter().filter_map(|it| match (object::key(&it), home) {
                (key, None) => Some((key.to_string(), it)),
                (key, home) => (key.namespace.as_ref() == home).then_some((key.name, it)),
            }));
        }
        all.into_iter().collect()
    }
}
