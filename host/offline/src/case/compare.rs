//! Comparing what a case expects with what happened.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use similar::{ChangeTag, TextDiff};
use tenon_sim::Cluster;

use super::emit;

/// What names an object, or differs from one cluster to the next.
const INCIDENTAL: [&str; 6] =
    ["name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp"];

/// A cluster's objects, by the names that cases give them.
pub(super) type Snapshot = BTreeMap<String, Value>;

pub(super) fn snapshot(cluster: &Cluster) -> Snapshot {
    let named = cluster.objects().into_iter().map(|object| {
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str);
        let key =
            tenon_model::Key::new(text("/metadata/namespace"), text("/metadata/name").unwrap_or_default());
        (format!("{} {key}", text("/kind").unwrap_or_default()), object)
    });
    named.collect()
}

/// An object or a patch without its identity, its guards and the host's annotations.
pub(super) fn essentials(mut object: Value) -> Value {
    if let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations") {
        annotations.retain(|key, _| !tenon_model::BOOKKEEPING.contains(&key.as_str()));
    }
    let is_empty = |value: &Value| value.as_object().is_some_and(Map::is_empty);
    if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
        metadata.retain(|key, value| {
            !INCIDENTAL.contains(&key.as_str())
                && !is_empty(value)
                && !value.as_array().is_some_and(Vec::is_empty)
        });
    }
    if let Value::Object(members) = &mut object {
        members.retain(|key, value| {
            key != "apiVersion" && key != "kind" && !(key == "metadata" && is_empty(value))
        });
    }
    object
}

/// The state, as far as `expected` speaks of it. They are equal if the expectation holds.
pub(super) fn settled(expected: &Map<String, Value>, state: &Snapshot) -> Value {
    let objects = expected.iter().map(|(name, fields)| {
        let actual = match state.get(name) {
            Some(object) if fields.is_null() => brief(object),
            Some(object) => narrow(object, fields),
            None => Value::Null,
        };
        (name.clone(), actual)
    });
    objects.collect()
}

/// A converted object, as far as `expected` speaks of it, or all of it for a first expectation.
pub(super) fn converted(expected: &Value, object: &Value) -> Value {
    if expected.is_null() { brief(object) } else { narrow(object, expected) }
}

/// A first expectation: the objects that changed, or all if none did.
pub(super) fn changed(before: &Snapshot, after: &Snapshot) -> Value {
    let names = before.keys().chain(after.keys());
    let changed = names.filter(|name| before == after || before.get(*name) != after.get(*name));
    changed.map(|name| (name.clone(), after.get(name).map_or(Value::Null, brief))).collect()
}

/// Without UIDs, which would change whenever the case gained an object.
fn brief(object: &Value) -> Value {
    let mut object = essentials(object.clone());
    let owners = object.pointer_mut("/metadata/ownerReferences").and_then(Value::as_array_mut);
    for owner in owners.into_iter().flatten().filter_map(Value::as_object_mut) {
        owner.retain(|key, _| key == "kind" || key == "name");
    }
    object
}

fn narrow(actual: &Value, expected: &Value) -> Value {
    match (actual, expected) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().map(|(key, field)| (key.clone(), narrow(&actual[key], field))).collect()
        }
        (Value::Null, _) if is_absence(expected) => expected.clone(),
        (Value::Array(items), Value::Array(_)) => {
            items.iter().enumerate().map(|(index, item)| narrow(item, &expected[index])).collect()
        }
        _ => actual.clone(),
    }
}

/// Whether all that this asks for is that fields be absent.
fn is_absence(expected: &Value) -> bool {
    expected
        .as_object()
        .map_or(expected.is_null(), |fields| !fields.is_empty() && fields.values().all(is_absence))
}

/// A policy's `1.0` is a case's `1`.
pub(super) fn as_read(value: &Value) -> Value {
    let read = tenon_documents::parse(value.to_string().as_bytes());
    read.ok().and_then(|mut documents| documents.pop()).unwrap_or_else(|| value.clone())
}

/// The lines that differ, with the unindented lines and a few others around them.
pub(super) fn diff(expected: &Value, actual: &Value) -> Vec<String> {
    const CONTEXT: usize = 4;
    let text =
        |value: &Value| if value.is_null() { String::new() } else { emit::block(value).join("\n") + "\n" };
    let (expected, actual) = (text(expected), text(actual));
    let diff = TextDiff::from_lines(&expected, &actual);
    let all: Vec<_> = diff.iter_all_changes().collect();
    let mut lines = Vec::new();
    for (index, change) in all.iter().enumerate() {
        let mut near = all.iter().skip(index.saturating_sub(CONTEXT)).take(index.min(CONTEXT) + CONTEXT + 1);
        if !change.value().starts_with(' ') || near.any(|change| change.tag() != ChangeTag::Equal) {
            lines.push(format!("{} {}", change.tag(), change.value().trim_end()));
        } else if lines.last().is_none_or(|last| last != "    …") {
            lines.push("    …".into());
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_named_fields_count_and_null_means_absent() {
        let actual = json!({"a": {"b": 1, "c": 2}, "list": [{"x": 1, "y": 2}]});
        let holds = |expected: Value| narrow(&actual, &expected) == expected;
        assert!(holds(json!({"a": {"b": 1, "d": null}, "list": [{"x": 1}], "status": {"ready": null}})));
        for wrong in [
            json!({"a": {"b": "1"}}),
            json!({"a": null}),
            json!({"list": []}),
            json!({"list": [{}, {}]}),
            json!({"status": {}}),
        ] {
            assert!(!holds(wrong.clone()), "{wrong}");
        }
    }
}
