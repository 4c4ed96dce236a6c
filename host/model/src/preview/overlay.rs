//! What a server-side apply leaves of a live object: defaults and other writers' fields stay.

use serde_json::{Map, Value};

use super::{Ownership, fields::identifier, ownership::Claims};
use crate::{json, units};

/// What the API server fills into built-in values that are replaced whole, where no manager's claim tells a
/// default from a field that was applied. Each is a member's name and its JSON.
const DEFAULTS: [(&str, &str); 12] = [
    ("apiGroup", r#""rbac.authorization.k8s.io""#),
    ("apiVersion", r#""v1""#),
    ("divisor", r#""0""#),
    ("expirationSeconds", "3600"),
    ("kind", r#""PersistentVolumeClaim""#),
    ("name", r#""""#),
    ("protocol", r#""TCP""#),
    ("resources", "{}"),
    ("scope", r#""*""#),
    ("status", r#"{"phase":"Pending"}"#),
    ("status", "{}"),
    ("volumeMode", r#""Filesystem""#),
];

/// What is known of who set a value.
enum Origin<'a> {
    Unknown,
    Claimed(Claims<'a>),
    /// It is part of a value that the apply replaces whole.
    Replaced,
}

/// `live` after an apply of `desired`. Without `ownership`, only list items are taken to be dropped.
pub(super) fn overlay(live: &Value, desired: &Value, ownership: Option<&Ownership>) -> Value {
    let origin = ownership.map_or(Origin::Unknown, |ownership| Origin::Claimed(ownership.root()));
    merge(live, desired, &origin, ["", ""])
}

impl Origin<'_> {
    fn member(&self, name: &str) -> Self {
        match self {
            Self::Unknown => Self::Unknown,
            Self::Claimed(claims) => Self::Claimed(claims.member(name)),
            Self::Replaced => Self::Replaced,
        }
    }

    fn item(&self, item: &Value) -> Self {
        match self {
            Self::Unknown => Self::Unknown,
            Self::Claimed(claims) => Self::Claimed(claims.item(item)),
            Self::Replaced => Self::Replaced,
        }
    }
}

/// `at` holds the names of the value's parent and of the value.
fn merge(live: &Value, desired: &Value, origin: &Origin<'_>, at: [&str; 2]) -> Value {
    match (live, desired, origin) {
        // An applied `{}` is claimed like an atomic map, and what it holds now are defaults.
        (Value::Object(_), Value::Object(members), Origin::Claimed(claims))
            if claims.is_ours() && !claims.is_granular() && !members.is_empty() =>
        {
            merge(live, desired, &Origin::Replaced, at)
        }
        (Value::Array(_), Value::Array(_), Origin::Claimed(claims)) if !claims.is_granular() => {
            merge(live, desired, &Origin::Replaced, at)
        }
        (Value::Object(live), Value::Object(desired), _) => {
            merge_members(live, desired, origin, at[1]).into()
        }
        (Value::Array(live), Value::Array(desired), _) => merge_items(live, desired, origin, at).into(),
        _ if is_same_quantity(live, desired, at) => live.clone(),
        _ => desired.clone(),
    }
}

fn merge_members(
    live: &Map<String, Value>,
    desired: &Map<String, Value>,
    origin: &Origin<'_>,
    parent: &str,
) -> Map<String, Value> {
    let omitted = live.iter().filter(|(name, _)| !desired.contains_key(*name));
    let mut merged: Map<_, _> = omitted
        .filter_map(|(name, value)| Some((name.clone(), remainder(name, value, &origin.member(name))?)))
        .collect();
    for (name, value) in desired {
        let origin = origin.member(name);
        let value = match (live.get(name), &origin) {
            (Some(live), _) => merge(live, value, &origin, [parent, name]),
            // It was applied before, and the server did not store it.
            (None, Origin::Claimed(claims)) if claims.is_ours() && is_zero(value) => continue,
            (None, _) => value.clone(),
        };
        merged.insert(name.clone(), value);
    }
    merged
}

/// What stays of a member that the apply leaves out.
fn remainder(name: &str, value: &Value, origin: &Origin<'_>) -> Option<Value> {
    match (origin, value) {
        (Origin::Replaced, _) => DEFAULTS.contains(&(name, &value.to_string())).then(|| value.clone()),
        (Origin::Claimed(claims), Value::Object(live)) if claims.is_ours() && claims.is_granular() => {
            let rest = merge_members(live, &Map::new(), origin, name);
            (!rest.is_empty() || claims.is_theirs()).then(|| rest.into())
        }
        (Origin::Claimed(claims), Value::Array(live)) if claims.is_ours() && claims.is_granular() => {
            let rest = merge_items(live, &[], origin, ["", name]);
            (!rest.is_empty()).then(|| rest.into())
        }
        (Origin::Claimed(claims), _) if claims.is_ours() && !claims.is_theirs() => None,
        _ => Some(value.clone()),
    }
}

fn merge_items(live: &[Value], desired: &[Value], origin: &Origin<'_>, at: [&str; 2]) -> Vec<Value> {
    let is_shared = matches!(at, ["metadata", "finalizers" | "ownerReferences"]);
    let keys = match origin {
        Origin::Claimed(claims) => claims.keys(),
        _ => identifier(live, desired).map(|name| vec![name.into()]),
    };
    let mut rest: Vec<_> = live.iter().map(Some).collect();
    let mut merged = Vec::new();
    for (index, item) in desired.iter().enumerate() {
        let is_it = |old: &Value| match &keys {
            // A key that is left out, such as a port's protocol, has a default.
            Some(keys) => keys.iter().all(|key| item.get(key).is_none_or(|id| json::same(id, &old[key]))),
            None => json::same(old, item),
        };
        let by_position = (keys.is_none() && item.is_object() && index < live.len()).then_some(index);
        let position = by_position.or_else(|| rest.iter().position(|old| old.is_some_and(is_it)));
        merged.push(match position.and_then(|position| rest[position].take()) {
            Some(old) => merge(old, item, &origin.item(old), ["", ""]),
            None => item.clone(),
        });
    }
    for (index, old) in rest.into_iter().enumerate() {
        let stays = |old: &&Value| match origin.item(old) {
            Origin::Unknown => is_shared,
            Origin::Claimed(claims) => !claims.is_ours() || claims.is_theirs(),
            Origin::Replaced => false,
        };
        if let Some(old) = old.filter(stays) {
            merged.insert(index.min(merged.len()), old.clone());
        }
    }
    merged
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        _ => *value == false || *value == 0 || *value == "",
    }
}

/// Whether the server would store a resource's `desired` amount, such as `1000m`, as the `live` one.
fn is_same_quantity(live: &Value, desired: &Value, at: [&str; 2]) -> bool {
    let is_amount = matches!(at, ["limits" | "requests" | "hard", _] | [_, "sizeLimit"]);
    is_amount && quantity(live).zip(quantity(desired)).is_some_and(|(a, b)| (a - b).abs() <= a.abs() * 1e-15)
}

fn quantity(value: &Value) -> Option<f64> {
    value.as_str().map_or(value.as_f64(), units::quantity)
}
