//! Following the paths that a diff prints, with none of the host's code.

use serde_json::Value;

/// The JSON pointer for a path such as `spec.containers[name=web].args[0]` or `data["a.b"]`, if the object has it.
pub(super) fn pointer(object: &Value, mut path: &str) -> Option<String> {
    let mut pointer = String::new();
    while !path.is_empty() {
        let (name, rest) = match path.strip_prefix('[') {
            Some(quoted) if quoted.starts_with('"') => {
                quoted[1..].split_once("\"]").map(|(name, rest)| (name.into(), rest))?
            }
            Some(inner) => {
                let (item, rest) = inner.split_once(']')?;
                let Some((key, id)) = item.split_once('=') else {
                    (pointer, path) = (format!("{pointer}/{item}"), rest);
                    continue;
                };
                let is_it = |item: &Value| {
                    item[key] == id || serde_json::from_str(id).is_ok_and(|id: Value| id == item[key])
                };
                (object.pointer(&pointer)?.as_array()?.iter().position(is_it)?.to_string(), rest)
            }
            None => {
                let rest = path.trim_start_matches('.');
                let (name, rest) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
                (name.into(), rest)
            }
        };
        (pointer, path) = (format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1")), rest);
    }
    object.pointer(&pointer).is_some().then_some(pointer)
}

/// Whether a value is what the diff showed. Whatever it hid or could not know matches anything.
pub(super) fn is_as_shown(shown: &Value, real: &Value) -> bool {
    match (shown, real) {
        (Value::String(text), _) if text.contains("(redacted)") || text == "(assigned by the API server)" => {
            !real.is_null()
        }
        (Value::Array(shown), Value::Array(real)) => {
            shown.len() == real.len() && shown.iter().zip(real).all(|(a, b)| is_as_shown(a, b))
        }
        (Value::Object(shown), Value::Object(real)) => {
            shown.len() == real.len()
                && shown.iter().all(|(name, it)| real.get(name).is_some_and(|real| is_as_shown(it, real)))
        }
        _ => shown == real,
    }
}

/// The value without nulls, and without the maps and lists that hold nothing else.
pub(super) fn without_gaps(value: Value) -> Option<Value> {
    match value {
        Value::Null => None,
        Value::Array(items) => Some(items.into_iter().filter_map(without_gaps).collect::<Vec<_>>())
            .filter(|it| !it.is_empty())
            .map(Value::Array),
        Value::Object(members) => {
            let members = members.into_iter().filter_map(|(name, value)| Some((name, without_gaps(value)?)));
            Some(members.collect::<serde_json::Map<_, _>>()).filter(|it| !it.is_empty()).map(Value::Object)
        }
        plain => Some(plain),
    }
}
