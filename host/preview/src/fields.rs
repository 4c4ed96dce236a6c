//! The fields in which two versions of an object differ.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use crate::Field;
use tenon_model::{json, pass::SERVER_FIELDS};

/// The fields in which two values differ. Maps are followed down to their leaves. A list or list item that comes or goes is one field.
pub fn between(old: &Value, new: &Value) -> Vec<Field> {
    let mut fields = Vec::new();
    compare("", Some(old), Some(new), &mut fields);
    fields
}

/// The paths at which two versions of an object differ, but for the host's marks and the guards of requests.
pub fn changed_paths(old: &Value, new: &Value) -> Vec<String> {
    let is_guard =
        |path: &str| path.strip_prefix("metadata.").is_some_and(|name| SERVER_FIELDS.contains(&name));
    let fields =
        between(old, new).into_iter().filter(|field| !field.is_bookkeeping() && !is_guard(&field.path));
    fields.map(|field| field.path).collect()
}

fn compare(path: &str, old: Option<&Value>, new: Option<&Value>, out: &mut Vec<Field>) {
    // A null in a patch of an unread object removes a field whose value is unknown.
    let is_blind_removal = old.is_none() && new == Some(&Value::Null) && !path.is_empty();
    let (old, new) = (old.filter(|it| !it.is_null()), new.filter(|it| !it.is_null()));
    let members = [old, new].into_iter().flatten().filter_map(Value::as_object);
    let names: BTreeSet<_> = members.flat_map(|members| members.keys()).collect();
    match (old, new) {
        (None, None) if !is_blind_removal => {}
        (None | Some(Value::Object(_)), None | Some(Value::Object(_)))
            if !names.is_empty() || path.is_empty() =>
        {
            for name in names {
                let [old, new] = [old, new].map(|side| side?.get(name));
                compare(&member(path, name), old, new, out);
            }
        }
        (Some(old), Some(new)) if json::same(old, new) => {}
        (Some(Value::Array(old)), Some(Value::Array(new))) if items(path, old, new, out) => {}
        _ => out.push(whole(path.into(), old, new)),
    }
}

fn whole(path: String, old: Option<&Value>, new: Option<&Value>) -> Field {
    Field { path, old: old.cloned(), new: new.cloned(), redacted: false, anyway: false }
}

/// Compares two lists item by item, if their items can be paired.
fn items(path: &str, old: &[Value], new: &[Value], out: &mut Vec<Field>) -> bool {
    let Some(name) = json::identifier(old, new) else {
        let is_paired = old.len() == new.len() && old.iter().chain(new).all(Value::is_object);
        for (index, (old, new)) in old.iter().zip(new).enumerate().filter(|_| is_paired) {
            compare(&format!("{path}[{index}]"), Some(old), Some(new), out);
        }
        return is_paired;
    };
    let [olds, news] =
        [old, new].map(|list| list.iter().map(|it| (&it[name], it)).collect::<HashMap<_, _>>());
    let kept = old.iter().map(|item| &item[name]).filter(|id| news.contains_key(id));
    if !kept.eq(new.iter().map(|item| &item[name]).filter(|id| olds.contains_key(id))) {
        return false;
    }
    let path = |item: &Value| match &item[name] {
        Value::String(id) if id.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c)) => {
            format!("{path}[{name}={id}]")
        }
        id => format!("{path}[{name}={id}]"),
    };
    let removed = old.iter().filter(|item| !news.contains_key(&item[name]));
    out.extend(removed.map(|item| whole(path(item), Some(item), None)));
    for item in new {
        match olds.get(&item[name]) {
            Some(old) => compare(&path(item), Some(old), Some(item), out),
            None => out.push(whole(path(item), None, Some(item))),
        }
    }
    true
}

fn member(path: &str, name: &str) -> String {
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_') {
        format!("{path}[{}]", Value::from(name))
    } else if path.is_empty() {
        name.into()
    } else {
        format!("{path}.{name}")
    }
}
