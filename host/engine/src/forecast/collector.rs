//! What Kubernetes does after a deletion, among the objects that the forecast sees.
//!
//! Kubernetes' own finalizers let go sooner or later, so here they hold nothing.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use serde_json::{Value, json};
use tenon_model::{
    Object, json,
    write::{ApiError, FOREGROUND, ORPHAN},
};
use tenon_preview::Reference;

use super::world::{Aspect, State, World};
use crate::queue::Job;

/// The objects that have ever named each owner, and the UIDs of the owners that are gone.
#[derive(Default)]
pub(super) struct Dependents {
    by_owner: HashMap<String, BTreeSet<Reference>>,
    by_namespace: HashMap<Arc<str>, BTreeSet<Reference>>,
    gone: HashSet<String>,
}

fn owners(object: &Object) -> Vec<Value> {
    object.field("/metadata/ownerReferences").unwrap_or_default()
}

/// Names a Deployment as its Pods can. A module that reads both need not read the ReplicaSets between them.
fn deployment(namespace: Option<&str>, name: &str) -> String {
    format!("{}/{name}", namespace.unwrap_or_default())
}

fn deployment_of(pod: &Object, owner: &Value) -> Option<String> {
    let name = owner["name"].as_str().filter(|_| owner["kind"] == "ReplicaSet")?;
    let name = name.strip_suffix(pod.label("pod-template-hash")?)?.strip_suffix('-')?;
    Some(deployment(pod.key().namespace.as_deref(), name))
}

impl Dependents {
    pub(super) fn add(&mut self, at: &Reference, object: &Object) {
        if let Some(namespace) = &at.key.namespace {
            self.by_namespace.entry(namespace.clone()).or_default().insert(at.clone());
        }
        for owner in owners(object) {
            for name in owner["uid"].as_str().map(Into::into).into_iter().chain(deployment_of(object, &owner))
            {
                self.by_owner.entry(name).or_default().insert(at.clone());
            }
        }
    }
}

fn holds(finalizer: &Value) -> bool {
    let (name, domains) = (
        finalizer.as_str().unwrap_or_default(),
        ["kubernetes.io", "batch.kubernetes.io", "service.kubernetes.io"],
    );
    name != FOREGROUND
        && name != ORPHAN
        && !name.split_once('/').is_some_and(|(domain, _)| domains.contains(&domain))
}

/// Marks an object as deleted at `now`, with the finalizer that says what happens to its dependents.
pub(super) fn mark_deleted(object: &mut Value, now: &str, finalizer: Option<&str>) {
    let metadata = &mut object["metadata"];
    if metadata["deletionTimestamp"].is_null() {
        json::merge(metadata, &json!({"deletionTimestamp": now, "deletionGracePeriodSeconds": 0}));
    }
    if let Some(finalizer) = finalizer {
        let others = metadata["finalizers"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|it| **it != ORPHAN && **it != FOREGROUND);
        metadata["finalizers"] =
            others.cloned().chain((!finalizer.is_empty()).then(|| finalizer.into())).collect();
    }
}

impl World {
    /// Stores an object. If it is being deleted, it goes as soon as nothing holds it, and its dependents with it.
    pub(super) fn store(
        &self,
        state: &mut State,
        at: &Reference,
        object: Value,
        author: &Job,
        now: &str,
    ) -> Result<Option<Arc<Object>>, ApiError> {
        let mut due = vec![(at.clone(), object)];
        while let Some((owner_at, mut object)) = due.pop() {
            if object["metadata"]["deletionTimestamp"].is_null() {
                self.put(state, &owner_at, Some(object), Some(author))?;
                continue;
            }
            let mut finalizers = object["metadata"]["finalizers"].as_array().cloned().unwrap_or_default();
            let [orphans, goes_last] = [ORPHAN, FOREGROUND].map(|name| finalizers.contains(&name.into()));
            finalizers.retain(holds);
            let is_held = !finalizers.is_empty();
            object["metadata"]["finalizers"] = finalizers.into();
            self.put(state, &owner_at, is_held.then(|| object.clone()), Some(author))?;
            if is_held && !orphans && !goes_last {
                continue;
            }
            for (dependent, after) in self.collect(state, &owner_at, &object, orphans, now) {
                let marks = &mut self.entry(state, &dependent).marks;
                let aspect = if after["metadata"]["deletionTimestamp"].is_null() {
                    Aspect::Content
                } else {
                    Aspect::Deletion
                };
                marks
                    .consequences
                    .entry(aspect)
                    .or_default()
                    .collected_with
                    .get_or_insert_with(|| at.clone());
                // Stored at once, so that another of its owners finds it as it is now.
                self.put(state, &dependent, Some(after.clone()), Some(author))?;
                due.extend(after["metadata"]["deletionTimestamp"].is_string().then_some((dependent, after)));
            }
        }
        Ok(self.entry(state, at).now.clone())
    }

    /// What becomes of the objects that depend on a deleted one.
    fn collect(
        &self,
        state: &mut State,
        at: &Reference,
        owner: &Value,
        orphans: bool,
        now: &str,
    ) -> Vec<(Reference, Value)> {
        let State { dependents, entries, .. } = state;
        let dependents = dependents.get_or_insert_with(|| {
            let mut dependents = Dependents::default();
            let written = entries.iter().filter_map(|(at, entry)| Some((at.clone(), entry.now.clone()?)));
            self.stores.all().chain(written).for_each(|(at, object)| dependents.add(&at, &object));
            dependents
        });
        let current =
            |at: &Reference| entries.get(at).map_or_else(|| self.stores.peek(at), |entry| entry.now.clone());
        let uid = owner["metadata"]["uid"].as_str().unwrap_or_default();
        let is_deployment = at.of.group() == "apps" && at.of.kind == "Deployment" && !orphans;
        let by_name = is_deployment.then(|| deployment(at.key.namespace.as_deref(), &at.key.name));
        dependents.gone.extend((!orphans).then(|| uid.into()));

        let mut changed = Vec::new();
        let names = [Some(uid), by_name.as_deref()].into_iter().flatten();
        let named = names.filter_map(|name| dependents.by_owner.get(name)).flatten();
        for (at, object) in
            named.filter(|it| it.cluster == at.cluster).filter_map(|at| Some((at, current(at)?)))
        {
            let is_it =
                |it: &Value| it["uid"] == uid || (by_name.is_some() && deployment_of(&object, it) == by_name);
            let (lost, left): (Vec<_>, Vec<_>) = owners(&object).into_iter().partition(is_it);
            let is_alive = |it: &Value| !dependents.gone.contains(it["uid"].as_str().unwrap_or_default());
            let mut after = object.value();
            match (lost.is_empty() || object.is_deleting(), orphans || left.iter().any(is_alive)) {
                (true, _) => continue,
                (false, true) => json::merge(
                    &mut after,
                    &json!({"metadata": {"ownerReferences": (!left.is_empty()).then_some(left)}}),
                ),
                (false, false) => mark_deleted(&mut after, now, None),
            }
            changed.push((at.clone(), after));
        }

        let inside: Vec<_> = match &*at.of.kind {
            "Namespace" => dependents.by_namespace.get(&at.key.name).into_iter().flatten().cloned().collect(),
            "CustomResourceDefinition" => {
                let is_its = |it: &Reference| {
                    owner["spec"]["group"] == it.of.group() && owner["spec"]["names"]["kind"] == *it.of.kind
                };
                self.stores.all().map(|(at, _)| at).filter(is_its).collect()
            }
            _ => Vec::new(),
        };
        for at in inside.into_iter().filter(|it| it.cluster == at.cluster && at.of.is_built_in()) {
            let Some(mut after) = current(&at).filter(|it| !it.is_deleting()).map(|it| it.value()) else {
                continue;
            };
            mark_deleted(&mut after, now, None);
            changed.push((at, after));
        }
        changed
    }
}
