//! Paths into an object, such as `spec/ports/name=web`, where a part with `=` picks a list's item.

use serde_json::{Value, json};

/// Every value at a path. More than one means that a list has namesakes.
pub(crate) fn find<'a>(object: &'a Value, path: &str) -> Vec<&'a Value> {
    path.split('/').fold(vec![object], |found, part| {
        let within = |value: &'a Value| match part.split_once('=') {
            Some((key, name)) => {
                value.as_array().into_iter().flatten().filter(|it| it[key] == name).collect()
            }
            None => Vec::from_iter(value.get(part)),
        };
        found.into_iter().flat_map(within).collect()
    })
}

/// Puts a value at a path, or removes what is there. An item is given its name.
pub(crate) fn set(object: &mut Value, path: &str, value: Option<&Value>) {
    if value.is_none() && find(object, path).is_empty() {
        return;
    }
    let (parents, last) = path.rsplit_once('/').unwrap_or(("", path));
    let parent = parents.split_terminator('/').fold(object, enter);
    match (value, last.split_once('='), parent) {
        (Some(value), item, parent) => {
            let place = enter(parent, last);
            *place = value.clone();
            item.into_iter().for_each(|(key, name)| place[key] = name.into());
        }
        (None, Some((key, name)), Value::Array(items)) => items.retain(|item| item[key] != name),
        (None, None, Value::Object(members)) => drop(members.remove(last)),
        (None, ..) => {}
    }
}

fn enter<'a>(parent: &'a mut Value, part: &str) -> &'a mut Value {
    let Some((key, name)) = part.split_once('=') else { return &mut parent[part] };
    let mut items = parent.as_array().cloned().unwrap_or_default();
    let index = items.iter().position(|item| item[key] == name).unwrap_or_else(|| {
        items.push(json!({key: name}));
        items.len() - 1
    });
    *parent = items.into();
    &mut parent[index]
}

/// Whether `whole` is `part`, but for members that the API server may have added as defaults.
pub(crate) fn contains(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(_), Value::Object(members)) => {
            members.iter().all(|(name, it)| contains(&whole[name], it))
        }
        (Value::Array(all), Value::Array(items)) => {
            all.len() == items.len() && all.iter().zip(items).all(|(whole, part)| contains(whole, part))
        }
        _ => whole == part,
    }
}
