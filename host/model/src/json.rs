//! JSON helpers: looking into text without building a tree, merge patches, and digests.

use std::{borrow::Cow, collections::HashSet, fmt};

use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value, value::RawValue};
use sha2::{Digest, Sha256};

/// Members that tell the items of Kubernetes' lists apart, the likeliest first.
const IDENTIFIERS: [&str; 8] = ["name", "type", "mountPath", "containerPort", "port", "key", "uid", "ip"];

/// The members of one JSON object, in order, with their values left as text.
pub(crate) struct Members<'a>(pub(crate) Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'a> Members<'a> {
    pub(crate) fn parse(text: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&'a str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.get())
    }
}

/// A string that is copied only if it has escapes.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Text<'a>(#[serde(borrow)] pub(crate) Cow<'a, str>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Members<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut members = Vec::with_capacity(8);
                while let Some((Text(name), value)) = map.next_entry()? {
                    members.push((name, value));
                }
                Ok(Members(members))
            }
        }
        deserializer.deserialize_map(Visitor)
    }
}

/// Appends `"name":` to the text of an unfinished object, after a comma if one is needed.
pub(crate) fn push_name(out: &mut String, name: &str) {
    if !out.ends_with('{') {
        out.push(',');
    }
    push_string(out, name);
    out.push(':');
}

/// Appends `text` as a JSON string.
pub(crate) fn push_string(out: &mut String, text: &str) {
    if is_plain(text) {
        out.extend(["\"", text, "\""]);
    } else {
        out.push_str(&Value::from(text).to_string());
    }
}

/// Whether `text` needs no escapes. Most of a large object is long strings, so this takes 16 bytes at a time.
fn is_plain(text: &str) -> bool {
    const ONES: u128 = u128::MAX / 0xff;
    let has_below = |word: u128, limit: u128| word.wrapping_sub(ONES * limit) & !word & (ONES << 7) != 0;
    let (words, rest) = text.as_bytes().as_chunks::<16>();
    let has_escape = |bytes: &[u8; 16]| {
        let word = u128::from_ne_bytes(*bytes);
        has_below(word, 0x20) || has_below(word ^ (ONES * 0x22), 1) || has_below(word ^ (ONES * 0x5c), 1)
    };
    !words.iter().any(has_escape) && rest.iter().all(|byte| *byte >= b' ' && *byte != b'"' && *byte != b'\\')
}

/// Appends `value` as `serde_json` writes it.
fn push_value(out: &mut String, value: &Value) {
    match value {
        Value::String(text) => push_string(out, text),
        Value::Array(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.extend((index > 0).then_some(','));
                push_value(out, item);
            }
            out.push(']');
        }
        Value::Object(members) => {
            out.push('{');
            for (name, member) in members {
                push_name(out, name);
                push_value(out, member);
            }
            out.push('}');
        }
        scalar => out.push_str(&scalar.to_string()),
    }
}

/// Whether `pointer` is a JSON pointer to something inside a document.
pub(crate) fn is_pointer(pointer: &str) -> bool {
    pointer.starts_with('/')
        && pointer.matches('/').count() <= 32
        && pointer.split('~').skip(1).all(|rest| rest.starts_with(['0', '1']))
}

pub(crate) fn segments(pointer: &str) -> impl Iterator<Item = Cow<'_, str>> {
    pointer.split('/').skip(1).map(|segment| match segment.contains('~') {
        true => segment.replace("~1", "/").replace("~0", "~").into(),
        false => segment.into(),
    })
}

/// The text of the value at `pointer`.
pub(crate) fn lookup<'a>(text: &'a str, pointer: &str) -> Option<&'a str> {
    segments(pointer).try_fold(text, |text, segment| {
        if text.starts_with('[') {
            let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
            let index = segment.parse::<usize>().ok().filter(|index| index.to_string() == segment)?;
            items.get(index).map(|item| item.get())
        } else {
            Members::parse(text).ok()?.get(&segment)
        }
    })
}

/// Applies a JSON merge patch (RFC 7386).
pub fn merge(target: &mut Value, patch: &Value) {
    let Value::Object(patch) = patch else {
        *target = patch.clone();
        return;
    };
    if !target.is_object() {
        *target = Value::Object(Map::new());
    }
    for (name, value) in patch {
        match target.as_object_mut() {
            Some(members) if value.is_null() => drop(members.remove(name)),
            _ => merge(&mut target[name], value),
        }
    }
}

/// The smallest merge patch that turns `from` into `to`, or `None` if they are the same.
pub fn difference(from: &Value, to: &Value) -> Option<Value> {
    let (Value::Object(from), Value::Object(to)) = (from, to) else {
        return (!same(from, to)).then(|| to.clone());
    };
    let removed = from.iter().filter(|(name, value)| !to.contains_key(*name) && !value.is_null());
    let mut patch: Map<_, _> = removed.map(|(name, _)| (name.clone(), Value::Null)).collect();
    for (name, value) in to {
        if let Some(change) = difference(from.get(name).unwrap_or(&Value::Null), value) {
            patch.insert(name.clone(), change);
        }
    }
    (!patch.is_empty()).then_some(Value::Object(patch))
}

/// Equality as the API server sees it: it stores `1.0` as `1`.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Object(_), Value::Object(_)) => difference(a, b).is_none(),
        _ => a == b,
    }
}

/// Whether the texts of two objects are the same but for `metadata.resourceVersion`, and for one top-level member.
pub fn same_but_for_version(one: &str, other: &str, ignored: Option<&str>) -> bool {
    type Member<'a> = (Cow<'a, str>, &'a str);
    fn without<'a>(text: &'a str, ignored: Option<&str>) -> Option<Vec<Member<'a>>> {
        let members = Members::parse(text).ok()?.0.into_iter().filter(|(name, _)| Some(&**name) != ignored);
        Some(members.map(|(name, value)| (name, value.get())).collect())
    }
    let is_same = |(one, other): (&Member<'_>, &Member<'_>)| {
        let version = Some("resourceVersion");
        one == other
            || (one.0 == "metadata"
                && other.0 == "metadata"
                && without(one.1, version) == without(other.1, version))
    };
    let both = without(one, ignored).zip(without(other, ignored));
    both.is_some_and(|(one, other)| one.len() == other.len() && one.iter().zip(&other).all(is_same))
}

/// A member that every item has, with a value of its own within its list.
pub fn identifier(a: &[Value], b: &[Value]) -> Option<&'static str> {
    IDENTIFIERS.into_iter().find(|name| {
        [a, b].iter().all(|list| {
            let mut seen = HashSet::new();
            list.iter()
                .map(|item| &item[name])
                .all(|id| (id.is_string() || id.is_number()) && seen.insert(id))
        })
    })
}

/// Removes the member or item at `pointer`, if there is one.
pub(crate) fn remove(value: &mut Value, pointer: &str) {
    let (parent, last) = pointer.split_at(pointer.rfind('/').unwrap_or_default());
    match (value.pointer_mut(parent), segments(last).next()) {
        (Some(Value::Object(members)), Some(name)) => drop(members.remove(&*name)),
        (Some(Value::Array(items)), Some(index)) => {
            index.parse().ok().filter(|index| *index < items.len()).map(|index| items.remove(index));
        }
        _ => {}
    }
}

/// Removes the members whose value is null, at every depth.
pub fn strip_nulls(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|_, value| !value.is_null());
            members.values_mut().for_each(strip_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(strip_nulls),
        _ => {}
    }
}

/// The first 128 bits of the SHA-256 of `value` as compact JSON with sorted keys, in hexadecimal.
///
/// These digests are stored in annotations, so the definition must never change.
pub fn digest(mut value: Value) -> String {
    digest_in_place(&mut value)
}

/// [`digest`], which leaves the keys of `value` sorted.
pub(crate) fn digest_in_place(value: &mut Value) -> String {
    value.sort_all_objects();
    let mut text = String::new();
    push_value(&mut text, value);
    hex::encode(&Sha256::digest(text)[..16])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_difference_merges_back_into_its_target() {
        let values = [
            json!({}),
            json!({"a": 1, "b": {"c": [1, 2], "d": ""}}),
            json!({"a": {"x": {}}, "b": {"c": [2]}}),
            json!({"b": 3}),
        ];
        for from in &values {
            for to in &values {
                let patch = difference(from, to);
                assert_eq!(patch.is_none(), from == to);
                let mut merged = from.clone();
                merge(&mut merged, &patch.unwrap_or(json!({})));
                assert_eq!(&merged, to);
            }
        }
    }

    #[test]
    fn a_whole_float_equals_its_integer() {
        assert_eq!(difference(&json!({"a": [1]}), &json!({"a": [1.0]})), None);
    }

    #[test]
    fn pointers_reach_escaped_names_and_list_elements() {
        assert_eq!(lookup(r#"{"a/b":[0,{"~":"x"}]}"#, "/a~1b/1/~0"), Some(r#""x""#));
        assert_eq!(lookup(r#"{"a":1}"#, "/a/b"), None);
        assert_eq!(["/01", "/+1"].map(|pointer| lookup("[0,1]", pointer)), [None; 2]);
    }

    #[test]
    fn what_is_digested_is_what_serde_json_writes() {
        for (c, at) in ('\0'..='\u{100}').flat_map(|c| (0..36).map(move |at| (c, at))) {
            let text = format!("{}{c}{}", "a".repeat(at), "{".repeat(35 - at));
            let value = json!({&text: [text, {}, [], [1, -0.5, 1e30], null, {"b": true, "c": {"d": "{"}}]});
            let mut written = String::new();
            push_value(&mut written, &value);
            assert_eq!(written, value.to_string());
        }
    }

    #[test]
    fn the_stored_digest_format_is_fixed() {
        assert_eq!(digest(json!({"b": 2, "a": 1})), "43258cff783fe7036d8a43033f830adf");
    }
}
