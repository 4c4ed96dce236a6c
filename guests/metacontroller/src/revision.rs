//! `ControllerRevision` objects: the versions of a parent that children are still at.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};
use tenon_sdk::{Step, prelude::*};

use crate::{
    children::Children,
    claim::{self, UID_LABEL},
    config::Parent,
    object::Id,
};

pub(crate) const KIND: Kind = Kind::new("metacontroller.k8s.io/v1alpha1", "ControllerRevision");

const GROUP_LABEL: &str = "metacontroller.k8s.io/apiGroup";
const RESOURCE_LABEL: &str = "metacontroller.k8s.io/resource";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    metadata: Key,
    parent_patch: Value,
    children: Option<Vec<Claims>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Claims {
    api_group: String,
    kind: String,
    names: Vec<String>,
}

pub(crate) struct Revision {
    pub(crate) name: String,
    /// The parent's fields that have a history.
    patch: Value,
    /// The rolling children that are at this version.
    pub(crate) children: BTreeSet<Id>,
    is_stored: bool,
}

/// A parent's revisions.
pub(crate) struct History {
    pub(crate) latest: Revision,
    pub(crate) earlier: Vec<Revision>,
}

/// Takes the revisions that a deleted parent has left to this one. Returns whether there are any.
pub(crate) fn adopt(children: &Children<'_>, rule: &Parent, parent: &Value) -> Result<bool> {
    let selector = children
        .selector
        .clone()
        .and(GROUP_LABEL, rule.resource.group())
        .and(RESOURCE_LABEL, rule.resource.plural());
    claim::adopt(children.pass, KIND, parent, &selector)
}

impl History {
    pub(crate) fn read(children: &Children<'_>, rule: &Parent, parent: &Value) -> Result<Self> {
        let pass = children.pass;
        ensure!(
            pass.key().namespace.is_some(),
            "a rolling update needs a namespaced parent, for its ControllerRevisions"
        );
        let rolling = children.config.children.iter().enumerate().filter(|(_, rule)| rule.rolls);
        let rolling: Vec<_> = rolling
            .map(|(index, rule)| (index, rule.resource.group(), rule.resource.kind_name(pass)))
            .collect();
        let ids = |Claims { api_group, kind, names }| {
            let rule = rolling
                .iter()
                .find(|(_, group, name)| *group == api_group && *name == kind)
                .map(|(index, ..)| *index);
            names
                .into_iter()
                .filter_map(move |name| Some((rule?, Key { namespace: pass.key().namespace.clone(), name })))
        };
        let stored = pass.children(KIND.cast::<Stored>()).list()?.into_iter().map(|it| Revision {
            name: it.metadata.name,
            patch: it.parent_patch,
            children: it.children.into_iter().flatten().flat_map(ids).collect(),
            is_stored: true,
        });
        let (mut earlier, mut patch) = (stored.collect::<Vec<_>>(), json!({}));
        copy(parent, &mut patch, &rule.history);
        let latest = match earlier.iter().position(|it| it.patch == patch) {
            Some(found) => earlier.remove(found),
            None => Revision {
                name: name(pass, rule, &patch),
                patch,
                children: BTreeSet::new(),
                is_stored: false,
            },
        };
        Ok(Self { latest, earlier })
    }

    /// The version that a rolling child is at.
    pub(crate) fn revision_of(&self, child: &Id) -> Option<&Revision> {
        [&self.latest].into_iter().chain(&self.earlier).find(|it| it.children.contains(child))
    }

    /// A child is added to the latest revision before it leaves another, and that one's claim comes first. So a
    /// crash between the writes loses track of none.
    pub(crate) fn store(&self, children: &Children<'_>, rule: &Parent, parent: &Value) -> Result<Vec<Step>> {
        let (pass, latest) = (children.pass, &self.latest);
        let patch = |it: &Revision| pass.patch(KIND, &it.name, &json!({"children": it.claims(children)}));
        let first = if latest.is_stored {
            patch(latest)?
        } else {
            // By these, a parent that is created again finds them.
            let mut labels = match children.config.generates_selector {
                true => json!({UID_LABEL: pass.uid()}),
                false => json!(parent["spec"]["template"]["metadata"]["labels"].as_object()),
            };
            labels[GROUP_LABEL] = rule.resource.group().into();
            labels[RESOURCE_LABEL] = rule.resource.plural().into();
            let metadata = json!({"name": latest.name, "labels": labels});
            pass.create(KIND, &json!({"metadata": metadata, "parentPatch": latest.patch, "children": latest.claims(children)}))?
        };
        let mut steps = Vec::new();
        for revision in &self.earlier {
            let step = if revision.children.is_empty() {
                pass.delete(KIND, &revision.name)
            } else {
                patch(revision)?
            };
            steps.push(step.after(&first));
        }
        steps.push(first);
        Ok(steps)
    }
}

impl Revision {
    /// `parent` as it was at this version.
    pub(crate) fn parent(&self, rule: &Parent, parent: &Value) -> Value {
        let mut then = parent.clone();
        copy(&self.patch, &mut then, &rule.history);
        then
    }

    fn claims(&self, children: &Children<'_>) -> Option<Vec<Claims>> {
        let each = children.config.children.iter().enumerate().map(|(index, rule)| Claims {
            api_group: rule.resource.group().into(),
            kind: rule.resource.kind_name(children.pass),
            names: self
                .children
                .iter()
                .filter(|(rule, _)| *rule == index)
                .map(|(_, key)| key.name.clone())
                .collect(),
        });
        Some(each.filter(|claims| !claims.names.is_empty()).collect::<Vec<_>>()).filter(|all| !all.is_empty())
    }
}

/// Gives `to` what `from` has at each dotted path, which may be nothing.
fn copy(from: &Value, to: &mut Value, paths: &[String]) {
    fn copy_at(from: Option<&Value>, to: &mut Value, path: &str) {
        let (name, rest) = path.split_once('.').map_or((path, None), |(name, rest)| (name, Some(rest)));
        let Value::Object(members) = to else { return };
        match (from.and_then(|from| from.get(name)), rest) {
            (Some(value), None) => drop(members.insert(name.into(), value.clone())),
            (None, None) => drop(members.remove(name)),
            (from, Some(rest)) => {
                let has_it =
                    rest.split('.').try_fold(from, |at, name| Some(at?.get(name))).flatten().is_some();
                if has_it || members.contains_key(name) {
                    copy_at(from, members.entry(name).or_insert(json!({})), rest);
                }
            }
        }
    }
    paths.iter().for_each(|path| copy_at(Some(from), to, path));
}

/// A revision is found by its content. The name only keeps one from being created twice.
fn name(pass: &Pass, rule: &Parent, patch: &Value) -> String {
    let digest =
        Sha1::new().chain_update(pass.uid().unwrap_or_default()).chain_update(patch.to_string()).finalize();
    let group = Some(rule.resource.group()).filter(|group| !group.is_empty()).unwrap_or("core");
    format!("{:.212}-{}", format!("{}.{group}", rule.resource.plural()), hex::encode(digest))
}
