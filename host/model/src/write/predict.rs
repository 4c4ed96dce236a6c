//! What the API server would make of a request, for rehearsals.

use serde_json::{Value, json};

use super::{Request, footprint, ownership::Claims};
use crate::json;

/// The object after `request`, or `None` if it would be gone.
///
/// This knows nothing of defaults, validation or admission, nor of who else claims a field that an apply
/// drops. Guards are not checked. `now` becomes the `deletionTimestamp` of an object that finalizers hold.
pub fn predict(before: Option<Value>, request: &Request, now: &str) -> Option<Value> {
    let mut object = match (request, before) {
        (Request::Create(body), _) | (Request::Apply(body), None) => body.clone(),
        (Request::Apply(body), Some(mut object)) => {
            let live = object.clone();
            let shared =
                ["finalizers", "ownerReferences"].map(|list| (list, object["metadata"][list].clone()));
            json::merge(&mut object, body);
            for (list, old) in shared {
                let (Value::Array(old), Some(Value::Array(new))) = (old, object["metadata"].get_mut(list))
                else {
                    continue;
                };
                let id = |item: &Value| item.get("uid").unwrap_or(item).clone();
                let kept = old.into_iter().filter(|item| !new.iter().any(|other| id(other) == id(item)));
                *new = kept.chain(new.iter().cloned()).collect();
            }
            footprint::sweep(&mut object, &live, body, &Claims::default());
            object
        }
        (Request::Patch { body, subresource }, Some(mut object)) => {
            match subresource.as_deref() {
                Some("status") => {
                    json::merge(&mut object, &json!({"status": body.get("status").unwrap_or(&json!({}))}))
                }
                _ => json::merge(&mut object, body),
            }
            object
        }
        (Request::Delete { .. } | Request::Evict { .. }, Some(mut object)) => {
            if object["metadata"]["deletionTimestamp"].is_null() {
                json::merge(
                    &mut object,
                    &json!({"metadata": {"deletionTimestamp": now, "deletionGracePeriodSeconds": 0}}),
                );
            }
            object
        }
        (_, None) => return None,
    };
    let metadata = &mut object["metadata"];
    let is_held = metadata["finalizers"].as_array().is_some_and(|names| !names.is_empty());
    (metadata["deletionTimestamp"].is_null() || is_held).then_some(object)
}
