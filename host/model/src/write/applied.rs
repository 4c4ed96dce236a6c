//! Telling, from the cache alone, whether an apply would change anything.
//!
//! An applied object carries [`APPLIED`]: the policy's name and a digest of what was applied. That shows
//! whether the policy now wants something else. Comparing each wanted field with the live object shows
//! whether someone else edited it.
//!
//! The API server may store a field in another form than it was sent in (`1000m` as `1`, `false` as
//! nothing). That would look like an edit for ever, so when the reply to an apply differs from the request,
//! a digest of those differences is stored in [`NORMALIZED`]. Both annotations live on the object, so a
//! restarted host comes to the same conclusion without writing.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::verbatim;
use crate::{Object, json};

pub(crate) const APPLIED: &str = "tenon.dev/applied";
pub(crate) const NORMALIZED: &str = "tenon.dev/normalized";

/// Adds [`APPLIED`] to an object whose metadata has been checked.
pub(crate) fn stamp(object: &mut Value, policy: &str) {
    // A copy of another applied object brings that one's marks along.
    if let Some(Value::Object(annotations)) = object["metadata"].get_mut("annotations") {
        annotations.retain(|key, _| key != APPLIED && key != NORMALIZED);
    }
    let mark = format!("{policy}:{}", json::digest_in_place(object));
    object["metadata"]["annotations"][APPLIED] = mark.into();
}

fn mark(object: &Value) -> Option<&str> {
    object["metadata"]["annotations"][APPLIED].as_str()
}

/// The policy that last applied `object`.
pub(crate) fn policy(object: &Value) -> Option<&str> {
    mark(object)?.rsplit_once(':').map(|(policy, _)| policy)
}

/// The UID of the controller that `object` names.
pub(crate) fn controller(object: &Value) -> Option<&str> {
    let owners = object["metadata"]["ownerReferences"].as_array()?;
    owners.iter().find(|owner| owner["controller"] == true)?["uid"].as_str()
}

/// Whether `live` is what applying the stamped object `desired` gives.
pub(crate) fn is_applied(desired: &Value, live: &Object) -> bool {
    if verbatim::holds(live.text(), desired) {
        return true;
    }
    let live = live.value();
    mark(desired) == mark(&live) && normalization(desired, &live).is_none()
}

/// The patch that accepts the ways in which `live` differs from `desired`, if it is not accepted yet.
pub(crate) fn normalization(desired: &Value, live: &Value) -> Option<Value> {
    let mut differences = Vec::new();
    compare(desired, live, &mut Vec::new(), &mut differences);
    if differences.is_empty() {
        return None;
    }
    differences.sort_by(|a, b| a.0.cmp(&b.0));
    let digest = json::digest(json!([mark(desired), differences]));
    (live["metadata"]["annotations"][NORMALIZED] != digest)
        .then(|| json!({"metadata": {"annotations": {NORMALIZED: digest}}}))
}

/// Collects the live value at each path where it lacks what is desired. Fields that only `live` has are
/// defaults or other writers', and do not count.
fn compare<'a>(
    desired: &'a Value,
    live: &'a Value,
    path: &mut Vec<&'a str>,
    out: &mut Vec<(String, &'a Value)>,
) {
    let is_shared_list = matches!(path[..], ["metadata", "ownerReferences" | "finalizers"]);
    match (desired, live) {
        (Value::Object(members), Value::Object(_) | Value::Null) => {
            for (name, value) in members {
                path.push(name);
                compare(value, &live[name], path, out);
                path.pop();
            }
        }
        (Value::Array(items), Value::Null) if items.is_empty() => {}
        (Value::Array(items), Value::Array(all))
            if is_shared_list && items.iter().all(|item| all.contains(item)) => {}
        (Value::Array(items), Value::Array(all)) if items.len() == all.len() => {
            for (index, (item, live)) in items.iter().zip(all).enumerate() {
                let mut inner = Vec::new();
                compare(item, live, &mut Vec::new(), &mut inner);
                out.extend(
                    inner
                        .into_iter()
                        .map(|(rest, live)| (format!("{}/{index}/{rest}", path.join("/")), live)),
                );
            }
        }
        _ if json::same(desired, live) => {}
        _ => out.push((path.join("/"), live)),
    }
}

/// Moves a Secret's `stringData` into `data`, where the API server would put it.
pub(crate) fn fold_string_data(secret: &mut Value) -> Result<(), String> {
    let Some(strings) = secret.as_object_mut().and_then(|secret| secret.remove("stringData")) else {
        return Ok(());
    };
    let (Value::Object(strings), Value::Object(_) | Value::Null) = (strings, &secret["data"]) else {
        return Err("data and stringData must be objects".into());
    };
    for (key, value) in strings {
        let text = value.as_str().ok_or("stringData must hold strings")?;
        secret["data"][key] = BASE64_STANDARD.encode(text).into();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Type;

    fn stamped(spec: Value) -> Value {
        let mut object = json!({"metadata": {"name": "a"}, "spec": spec});
        stamp(&mut object, "p");
        object
    }

    fn holds(desired: &Value, live: &Value) -> bool {
        is_applied(desired, &Object::parse(&live.to_string(), &Type::new("v1", "Pod")).unwrap())
    }

    #[test]
    fn defaults_are_not_edits_but_changed_and_dropped_fields_are() {
        let desired = stamped(json!({"ports": [{"port": 80}], "empty": [], "mode": "a"}));
        let mut live = desired.clone();
        live["spec"] = json!({"ports": [{"port": 80, "protocol": "TCP"}], "mode": "a", "added": 1});
        assert!(holds(&desired, &live));
        assert!(!holds(&stamped(json!({"ports": [{"port": 80}]})), &live));
        live["spec"]["ports"][0]["port"] = 81.into();
        assert!(!holds(&desired, &live));
    }

    #[test]
    fn a_verbatim_match_is_never_one_that_the_full_comparison_denies() {
        let scalars =
            [json!(null), json!(1), json!(1.0), json!(true), json!("1"), json!("\"é"), json!({}), json!([])];
        let wrap = |it: &Value| {
            [it.clone(), json!([it]), json!([it, 1]), json!({"a": it}), json!({"a": it, "b": 1})]
        };
        let values: Vec<_> = scalars.iter().flat_map(wrap).flat_map(|it| wrap(&it)).collect();
        for desired in &values {
            assert!(verbatim::holds(&desired.to_string(), desired), "{desired}");
            for live in values.iter().filter(|live| verbatim::holds(&live.to_string(), desired)) {
                let mut differences = Vec::new();
                compare(desired, live, &mut Vec::new(), &mut differences);
                assert_eq!(differences, [], "{desired} in {live}");
            }
        }
        assert!(verbatim::holds(r#"{"a": [{"b": 1, "c": 2}], "d": 3}"#, &json!({"a": [{"c": 2}]})));
    }

    #[test]
    fn a_normalised_field_is_accepted_once_and_still_guarded() {
        let desired = stamped(json!({"cpu": "1000m", "readOnly": false}));
        let mut live = desired.clone();
        live["spec"] = json!({"cpu": "1"});
        let acceptance = normalization(&desired, &live).unwrap();
        json::merge(&mut live, &acceptance);
        assert!(holds(&desired, &live));
        live["spec"]["cpu"] = "2".into();
        assert!(!holds(&desired, &live));
    }
}
