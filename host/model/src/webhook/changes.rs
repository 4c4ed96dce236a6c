//! Making a handler's changes in an object of which its type holds only some fields.

use std::collections::{HashMap, VecDeque};

use serde_json::Value;

use crate::json::{identifier, same};

/// `whole` with the changes that turned `before` into `after`. What `before` lacks stays as it is.
pub(super) fn carry_over(whole: &Value, before: &Value, after: &Value) -> Value {
    match (whole, before, after) {
        _ if same(before, after) => whole.clone(),
        (Value::Object(_) | Value::Null, Value::Object(before), Value::Object(after)) => {
            let mut members = whole.as_object().cloned().unwrap_or_default();
            for name in before.keys().filter(|name| !after.contains_key(*name)).chain(after.keys()) {
                let [old, new] = [before, after].map(|it| it.get(name).unwrap_or(&Value::Null));
                match new {
                    _ if same(old, new) => {}
                    Value::Null => drop(members.remove(name)),
                    _ => drop(members.insert(name.clone(), carry_over(&whole[name], old, new))),
                }
            }
            members.into()
        }
        (Value::Array(whole), Value::Array(before), Value::Array(after)) if whole.len() == before.len() => {
            let items = after.iter().zip(origins(before, after));
            items
                .map(|(new, at)| {
                    at.map_or_else(|| new.clone(), |at| carry_over(&whole[at], &before[at], new))
                })
                .collect()
        }
        _ => after.clone(),
    }
}

/// For each item of `after`, the one of `before` that it was: by its name, its whole value, or else its place.
fn origins(before: &[Value], after: &[Value]) -> Vec<Option<usize>> {
    let name = identifier(before, after);
    let identity = |item: &Value| name.map_or(item, |name| &item[name]).to_string();
    let mut unclaimed = HashMap::<_, VecDeque<_>>::new();
    before
        .iter()
        .enumerate()
        .for_each(|(at, item)| unclaimed.entry(identity(item)).or_default().push_back(at));
    let mut origins: Vec<_> =
        after.iter().map(|item| unclaimed.get_mut(&identity(item))?.pop_front()).collect();
    for at in unclaimed.into_values().flatten() {
        origins.get_mut(at).map(|origin| origin.get_or_insert(at));
    }
    origins
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn fields_that_the_handler_never_saw_stay_with_their_items() {
        let whole = json!([{"name": "a", "image": "1"}, {"name": "b", "image": "2"}]);
        let before = json!([{"name": "a"}, {"name": "b"}]);
        for (after, expected) in [
            (json!([{"name": "b"}]), json!([whole[1]])),
            (
                json!([{"name": "new"}, {"name": "a"}, {"name": "b"}]),
                json!([{"name": "new"}, whole[0], whole[1]]),
            ),
            (
                json!([{"name": "b", "tty": true}, {"name": "a"}]),
                json!([{"name": "b", "image": "2", "tty": true}, whole[0]]),
            ),
            (json!([{"name": "c"}, {"name": "b"}]), json!([{"name": "c", "image": "1"}, whole[1]])),
        ] {
            assert_eq!(carry_over(&whole, &before, &after), expected, "{after}");
        }
    }

    #[test]
    fn only_what_the_handler_changed_is_written() {
        let whole = json!({"unseen": 1, "dropped": 2, "number": 3});
        let before =
            json!({"dropped": 2, "number": 3.0, "default": 0, "none": null, "nested": {"a": 0, "b": 0}});
        let after =
            json!({"dropped": null, "number": 3.0, "default": 0, "none": null, "nested": {"a": 0, "b": 1}});
        assert_eq!(
            carry_over(&whole, &before, &after),
            json!({"unseen": 1, "number": 3, "nested": {"b": 1}})
        );
    }
}
