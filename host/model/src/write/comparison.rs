//! Comparing what a policy applies with what the API server stores.

use serde_json::Value;
use tenon_conventions::quantity;

use crate::{Type, json};

/// The members of built-in kinds that are maps, which the API server does not store when they are empty.
const MAPS: &str = "annotations binaryData capacity data hard labels limits matchLabels nodeSelector options \
    overhead parameters requests volumeAttributes";

pub(super) fn is_built_in(object: &Value) -> bool {
    object["apiVersion"].as_str().is_some_and(|version| Type::new(version, "").is_built_in())
}

/// The live value at each path where it lacks what is desired, sorted. Fields that only `live` has are defaults
/// or other writers', and do not count. Objects store a digest of this, so its form must not change.
pub(super) fn differences<'a>(desired: &'a Value, live: &'a Value) -> Vec<(String, &'a Value)> {
    let mut differences = Vec::new();
    compare(desired, live, is_built_in(desired), &mut Vec::new(), &mut differences);
    differences.sort_by(|a, b| a.0.cmp(&b.0));
    differences
}

fn compare<'a>(
    desired: &'a Value,
    live: &'a Value,
    is_built_in: bool,
    path: &mut Vec<&'a str>,
    out: &mut Vec<(String, &'a Value)>,
) {
    let is_shared_list = matches!(path[..], ["metadata", "ownerReferences" | "finalizers"]);
    // A custom resource's metadata is stored like a built-in one's.
    let is_built_in = is_built_in || path[..] == ["metadata"];
    let is_map = || MAPS.split(' ').any(|name| path.last() == Some(&name));
    match (desired, live) {
        (Value::Object(members), Value::Null) if members.is_empty() && !(is_built_in && is_map()) => {
            out.push((path.join("/"), live));
        }
        (Value::Object(members), Value::Object(_) | Value::Null) => {
            for (name, value) in members {
                path.push(name);
                compare(value, &live[name], is_built_in, path, out);
                path.pop();
            }
        }
        (Value::Array(items), Value::Null) if items.is_empty() && is_built_in => {}
        (Value::Array(items), Value::Array(all))
            if is_shared_list && items.iter().all(|item| all.contains(item)) => {}
        (Value::Array(items), Value::Array(all)) if items.len() == all.len() => {
            for (index, (item, live)) in items.iter().zip(all).enumerate() {
                let mut inner = Vec::new();
                compare(item, live, is_built_in, &mut Vec::new(), &mut inner);
                let outer = |(rest, live)| (format!("{}/{index}/{rest}", path.join("/")), live);
                out.extend(inner.into_iter().map(outer));
            }
        }
        _ if json::same(desired, live) => {}
        _ => out.push((path.join("/"), live)),
    }
}

/// Whether `live` has what `desired` says, allowing for what the API server and admission usually do to it:
/// amounts are respelt, zeros are left out, and lists gain items.
pub(super) fn resembles(desired: &Value, live: &Value) -> bool {
    resembles_at(desired, live, is_built_in(live), ["", ""])
}

fn resembles_at(desired: &Value, live: &Value, is_built_in: bool, at: [&str; 2]) -> bool {
    let is_built_in = is_built_in || at == ["", "metadata"];
    match (desired, live) {
        (Value::Object(members), Value::Object(_) | Value::Null) if !members.is_empty() => {
            members.iter().all(|(name, value)| resembles_at(value, &live[name], is_built_in, [at[1], name]))
        }
        (Value::Object(_), Value::Object(_)) => true,
        // A map stores an empty text like any other.
        (_, Value::Null) => is_built_in && is_zero(desired) && !MAPS.split(' ').any(|name| name == at[0]),
        (Value::Array(items), Value::Array(all))
            if at[1] == "finalizers" || all.iter().all(Value::is_object) =>
        {
            let mut rest = all.iter();
            items.iter().all(|item| rest.any(|other| resembles_at(item, other, is_built_in, ["", "[]"])))
        }
        _ => json::same(desired, live) || (is_built_in && is_same_quantity(live, desired, at)),
    }
}

pub(super) fn is_zero(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        _ => *value == false || *value == 0 || *value == "",
    }
}

/// Whether the server would store a resource's `desired` amount, such as `1000m`, as the `live` one. `at` holds
/// the names of the value's parent and of the value.
pub(super) fn is_same_quantity(live: &Value, desired: &Value, at: [&str; 2]) -> bool {
    let quantity = |value: &Value| value.as_str().map_or(value.as_f64(), quantity::parse);
    let is_amount = matches!(at, ["limits" | "requests" | "hard", _] | [_, "sizeLimit"]);
    is_amount && quantity(live).zip(quantity(desired)).is_some_and(|(a, b)| (a - b).abs() <= a.abs() * 1e-15)
}
