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

use super::{comparison, footprint, verbatim};
use crate::{
    Definition, Object, Refusal, json,
    marks::{self, APPLIED, BOOKKEEPING, NORMALIZED},
};

/// The Deployment controller's count of rollouts, which any copy of a Deployment carries.
const REVISION: &str = "deployment.kubernetes.io/revision";

/// Adds [`APPLIED`] to an object whose metadata has been checked.
pub(crate) fn stamp(object: &mut Value, policy: &str, definition: Option<&Definition>) {
    // A copy of another applied object brings that one's marks along.
    marks::remove(object, &BOOKKEEPING);
    let digest = match carries_status(object, definition) {
        true => json::digest(writable(object, definition)),
        false => json::digest_in_place(object),
    };
    marks::set(object, APPLIED, format!("{policy}:{digest}"));
}

/// The digest of a stamped object that counts its status too, if that is another. Stored marks may have either.
fn digest_with_status(desired: &Value, definition: Option<&Definition>) -> Option<String> {
    let mut object = carries_status(desired, definition).then(|| desired.clone())?;
    marks::remove(&mut object, &BOOKKEEPING);
    if comparison::is_zero(&object["metadata"]["annotations"]) {
        json::remove(&mut object, "/metadata/annotations");
    }
    Some(json::digest(object))
}

fn carries_status(object: &Value, definition: Option<&Definition>) -> bool {
    definition.is_some_and(|it| it.has_status)
        && (object.get("status").is_some()
            || (object["kind"] == "Deployment" && marks::get(object, REVISION).is_some()))
}

/// `object` without what its own controller reports, which no apply can hold in place.
pub(super) fn writable(object: &Value, definition: Option<&Definition>) -> Value {
    let mut writable = object.clone();
    if carries_status(object, definition) {
        json::remove(&mut writable, "/status");
        marks::remove(&mut writable, &[REVISION]);
    }
    writable
}

/// What a policy has to say about an object: not its identity, its controller or the host's marks.
pub(super) fn content(object: &Value) -> Value {
    let mut content = object.clone();
    marks::remove(&mut content, &BOOKKEEPING);
    marks::remove(&mut content, &[REVISION]);
    if let Some(Value::Array(owners)) = content.pointer_mut("/metadata/ownerReferences") {
        owners.retain(|owner| owner["controller"] != true);
    }
    if let Some(Value::Object(metadata)) = content.get_mut("metadata") {
        metadata.retain(|name, value| {
            matches!(&**name, "labels" | "annotations" | "finalizers" | "ownerReferences")
                && (name == "labels" || !comparison::is_zero(value))
        });
    }
    if let Value::Object(members) = &mut content {
        members.retain(|name, value| {
            name != "apiVersion" && name != "kind" && (name != "metadata" || !comparison::is_zero(value))
        });
    }
    content
}

fn mark(object: &Value) -> Option<&str> {
    marks::get(object, APPLIED)
}

/// The policy that last applied `object`.
pub fn policy(object: &Value) -> Option<&str> {
    mark(object)?.rsplit_once(':').map(|(policy, _)| policy)
}

/// The UID of the controller that `object` names.
pub(crate) fn controller(object: &Value) -> Option<&str> {
    let owners = object["metadata"]["ownerReferences"].as_array()?;
    owners.iter().find(|owner| owner["controller"] == true)?["uid"].as_str()
}

/// Whether `live` is what applying the stamped object `desired` gives.
pub(crate) fn is_applied(desired: &Value, live: &Object, definition: Option<&Definition>) -> bool {
    verbatim::holds(live.shown(), desired) || {
        let live = shown(live);
        mark(desired) == mark(&live) && unaccepted(&storable(desired, definition), &live).is_none()
    }
}

/// Whether `live` has all that `desired` says, even if it lacks the marks of having been applied so. It may
/// have been taken over or restored, or the policy renamed.
pub(crate) fn is_in_effect(desired: &Value, live: &Object, definition: Option<&Definition>) -> bool {
    if is_applied(desired, live, definition) {
        return true;
    }
    let with_status = digest_with_status(desired, definition);
    let (mut desired, live) = (storable(desired, definition), shown(live));
    let digest = |mark: Option<&str>| Some(mark?.rsplit_once(':')?.1.to_owned());
    let is_same_digest =
        [digest(mark(&desired)), with_status].contains(&digest(mark(&live))) && mark(&live).is_some();
    let is_comparable = match (controller(&live), mark(&live)) {
        (Some(uid), _) if controller(&desired) != Some(uid) => false,
        // The digest covers the owner, which a restore leaves out and an adoption replaces.
        (None, Some(_)) if controller(&desired).is_some() => {
            is_same_digest || footprint::drops(&live, &desired) == Some(false)
        }
        // A further path must count even if its value is zero, since that may well be a change.
        (Some(_), Some(_)) => is_same_digest || footprint::is_same(&live, &desired),
        (_, Some(_)) => is_same_digest,
        // Nothing ties it to the policy but its content, so there must be some.
        (None, None) if comparison::is_zero(&content(&desired)) => false,
        (_, None) => footprint::drops(&live, &desired) != Some(true),
    };
    if !is_comparable || comparison::resembles(&content(&desired), &live) {
        return is_comparable;
    }
    // Admission changed something, and that may have been accepted under the mark that the object has or had.
    let (is_unmarked, mut live) = (mark(&live).is_none(), live);
    let common = mark(&live).or(mark(&desired)).unwrap_or_default().to_owned();
    [&mut desired, &mut live].into_iter().for_each(|object| marks::set(object, APPLIED, &*common));
    (is_same_digest || is_unmarked) && unaccepted(&desired, &live).is_none()
}

/// The patch that accepts the ways in which `live` differs from `desired`, if they are not accepted yet.
pub(super) fn acceptance(desired: &Value, live: &Object, definition: Option<&Definition>) -> Option<Value> {
    if verbatim::holds(live.shown(), desired) {
        return None;
    }
    let digest = unaccepted(&storable(desired, definition), &shown(live))?;
    Some(json!({"metadata": {"annotations": {NORMALIZED: digest}}}))
}

fn shown(live: &Object) -> Value {
    serde_json::from_str(live.shown()).unwrap_or_default()
}

/// What the API server can store of `desired`. Once the kind has a further field, that differs, and is sent.
fn storable(desired: &Value, definition: Option<&Definition>) -> Value {
    let mut storable = writable(desired, definition);
    definition.and_then(|it| it.schema.as_ref()).map(|schema| schema.prune(&mut storable));
    storable
}

/// The digest of the ways in which `live` differs from `desired`, unless there are none or it has that digest.
fn unaccepted(desired: &Value, live: &Value) -> Option<String> {
    let differences = comparison::differences(desired, live);
    let digest = (!differences.is_empty()).then(|| json::digest(json!([mark(desired), differences])))?;
    (marks::get(live, NORMALIZED) != Some(&digest)).then_some(digest)
}

/// Moves a Secret's `stringData` into `data`, where the API server would put it.
pub(crate) fn fold_string_data(secret: &mut Value) -> Result<(), Refusal> {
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
        let mut object = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": spec});
        stamp(&mut object, "p", None);
        object
    }

    fn pod(live: &Value) -> Object {
        Object::parse(&live.to_string(), &Type::new("v1", "Pod")).unwrap()
    }

    fn holds(desired: &Value, live: &Value) -> bool {
        is_applied(desired, &pod(live), None)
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
                assert_eq!(comparison::differences(desired, live), [], "{desired} in {live}");
            }
        }
        assert!(verbatim::holds(r#"{"a": [{"b": 1, "c": 2}], "d": 3}"#, &json!({"a": [{"c": 2}]})));
    }

    #[test]
    fn a_normalised_field_is_accepted_once_and_still_guarded() {
        let desired = stamped(json!({"cpu": "1000m", "readOnly": false}));
        let mut live = desired.clone();
        live["spec"] = json!({"cpu": "1"});
        let acceptance = acceptance(&desired, &pod(&live), None).unwrap();
        json::merge(&mut live, &acceptance);
        assert!(holds(&desired, &live));
        live["spec"]["cpu"] = "2".into();
        assert!(!holds(&desired, &live));
    }
}
