//! What a namespace and its outside system hold, in a form that is the same in every correct run.
//!
//! Whatever differs between runs by design is replaced by what it stands for, not dropped. A UID or an address
//! becomes the name of the object that has it now, so a reference to an object that is gone still shows.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};
use tenon_tests::{Kind, Namespace, name, text};

/// Texts that differ between runs, and what to write in their place.
#[derive(Default)]
pub(super) struct Aliases(BTreeMap<(Reverse<usize>, String), String>);

impl Aliases {
    pub(super) fn add(&mut self, text: impl ToString, alias: impl ToString) {
        let text = text.to_string();
        if !text.is_empty() {
            self.0.insert((Reverse(text.len()), text), alias.to_string());
        }
    }

    /// Hides the suffix of a generated name.
    pub(super) fn add_name(&mut self, name: &str, generate_name: &str) {
        if !generate_name.is_empty() {
            self.add(name, format!("{generate_name}*"));
        }
    }

    /// Longer texts go first, since they can contain shorter ones.
    pub(super) fn apply(&self, text: &str) -> String {
        let replace = |text: String, ((_, from), to): (&(_, String), &String)| text.replace(from, to);
        self.0.iter().fold(text.into(), replace)
    }

    fn rewrite(&self, value: Value) -> Value {
        match value {
            Value::String(text) if is_time(&text) => "<time>".into(),
            Value::String(text) => self.apply(&text).into(),
            Value::Number(number) => {
                let text = number.to_string();
                self.0.get(&(Reverse(text.len()), text)).map_or(number.into(), |alias| alias.as_str().into())
            }
            Value::Array(items) => items.into_iter().map(|item| self.rewrite(item)).collect(),
            Value::Object(fields) => {
                fields.into_iter().map(|(key, value)| (self.apply(&key), self.rewrite(value))).collect()
            }
            other => other,
        }
    }
}

fn is_time(text: &str) -> bool {
    text.parse::<k8s_openapi::jiff::Timestamp>().is_ok()
}

/// Objects by `resource/name`, and the outside system as `outside`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct State(Map<String, Value>);

impl State {
    pub(super) async fn read(
        ns: &Namespace,
        kinds: &[Kind],
        outside: Value,
        mut aliases: Aliases,
    ) -> Result<Self> {
        let mut objects = Vec::new();
        for kind in kinds {
            let list = ns.list(*kind).await?.into_iter();
            objects.extend(list.map(|object| (format!("{}/{}", kind.plural, name(&object)), object)));
        }
        aliases.add(&ns.name, "<namespace>");
        for (_, object) in &objects {
            aliases.add_name(name(object), text(&object["metadata"]["generateName"]));
        }
        for (key, object) in &objects {
            let key = aliases.apply(key);
            aliases.add(text(&object["metadata"]["uid"]), format!("<uid of {key}>"));
            aliases.add(text(&object["status"]["podIP"]), format!("<address of {key}>"));
            aliases.add(text(&object["spec"]["clusterIP"]), format!("<address of {key}>"));
        }
        let mut state = Map::from_iter([("outside".into(), aliases.rewrite(outside))]);
        for (key, object) in objects {
            let mut key = aliases.apply(&key);
            while state.contains_key(&key) {
                key += " again";
            }
            let object = essence(&key, object);
            state.insert(key, aliases.rewrite(object));
        }
        Ok(Self(state))
    }

    /// Without the annotations that the host keeps on what it applies.
    pub(super) fn without_marks(mut self) -> Self {
        for metadata in self.0.values_mut().filter_map(|object| object.get_mut("metadata")?.as_object_mut()) {
            if let Some(Value::Object(annotations)) = metadata.get_mut("annotations") {
                annotations.retain(|name, _| !name.starts_with("tenon.dev/"));
            }
            metadata.retain(|_, value| *value != json!({}));
        }
        self
    }

    /// The objects that are not being deleted.
    pub(super) fn living(&self) -> BTreeSet<&str> {
        let living = self.0.iter().filter(|(_, object)| object["metadata"]["deletionTimestamp"].is_null());
        living.map(|(key, _)| key.as_str()).collect()
    }

    /// Fails with each field that differs.
    pub(super) fn ensure_is(&self, expected: &Self) -> Result<()> {
        let mut lines = Vec::new();
        compare_fields("", &self.0, &expected.0, &mut lines);
        ensure!(lines.is_empty(), "the state differs from the fault-free run's:\n  {}", lines.join("\n  "));
        Ok(())
    }
}

/// An object without the record of how it came to be.
fn essence(key: &str, mut object: Value) -> Value {
    let generation = object["metadata"]["generation"].clone();
    if let Some(metadata) = object["metadata"].as_object_mut() {
        metadata
            .retain(|field, _| !["managedFields", "resourceVersion", "generation"].contains(&field.as_str()));
    }
    // These cover the namespace and the owner's UID.
    for name in ["applied", "normalized"] {
        if let Some(digest) = object.pointer_mut(&format!("/metadata/annotations/tenon.dev~1{name}")) {
            *digest = "<digest>".into();
        }
    }
    // These depend on whether a claim's volume was there before Kubernetes first looked for one.
    if let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations") {
        annotations.retain(|name, _| !name.ends_with("kubernetes.io/storage-provisioner"));
    }
    // A step that has recovered from a refusal has an empty error where others have no status.
    if key.starts_with("bitflow-steps/") && object["status"].is_null() {
        object["status"] = json!({"validationError": ""});
    }
    let Some(status) = object.get_mut("status") else { return object };
    match key.split('/').next() {
        // The rest of these is Kubernetes' own work.
        Some("pods") => *status = json!({"phase": status["phase"]}),
        Some("jobs") => *status = json!({"succeeded": status["succeeded"], "failed": status["failed"]}),
        Some("deployments" | "statefulsets") => {
            *status = json!({"replicas": status["replicas"], "ready": status["readyReplicas"]})
        }
        _ => {}
    }
    let mark_current = |holder: &mut Value| {
        if let Some(observed) =
            holder.get_mut("observedGeneration").filter(|observed| **observed == generation)
        {
            *observed = "<current>".into();
        }
    };
    mark_current(status);
    if let Some(conditions) = status.get_mut("conditions").and_then(Value::as_array_mut) {
        conditions.sort_by_key(|condition| condition["type"].to_string());
        conditions.iter_mut().for_each(mark_current);
    }
    object
}

fn compare_fields(
    path: &str,
    found: &Map<String, Value>,
    expected: &Map<String, Value>,
    lines: &mut Vec<String>,
) {
    for key in found.keys().chain(expected.keys()).collect::<BTreeSet<_>>() {
        let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
        match (found.get(key), expected.get(key)) {
            (Some(Value::Object(found)), Some(Value::Object(expected))) => {
                compare_fields(&path, found, expected, lines);
            }
            (Some(found), Some(expected)) if found != expected => {
                lines.push(format!("{path} is {found}, not {expected}"));
            }
            (Some(found), None) => lines.push(format!("{path} should not exist, and is {found}")),
            (None, Some(_)) => lines.push(format!("{path} is missing")),
            _ => {}
        }
    }
}
