//! One schema for a value that may have any of several. A CRD gives each place a single type, and allows
//! alternatives only for its limits.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{
    inline::{LIMITS, Node, at},
    structural::OPEN,
};

pub(super) const INT_OR_STRING: &str = "x-kubernetes-int-or-string";

/// `keyword` says whether a value must fit `anyOf` or exactly `oneOf` the options.
pub(super) fn of(options: Vec<Node>, keyword: &str, path: &str) -> Result<Node, String> {
    let mut node = join(&options, path)?;
    let options: Vec<_> = options.iter().filter(|option| !is_null(option)).collect();
    if options.len() > 1 && node.contains_key("type") && !node.contains_key("enum") {
        let limits: Vec<_> = options.iter().map(|option| limits(option)).collect();
        let is_told_apart =
            BTreeSet::from_iter(limits.iter().map(|it| json!(it).to_string())).len() == limits.len();
        if limits.iter().all(|limits| !limits.is_empty()) {
            node.insert(if is_told_apart { keyword } else { "anyOf" }.into(), json!(limits));
        }
    }
    Ok(node)
}

fn is_null(node: &Node) -> bool {
    node.get("type").is_some_and(|type_| type_ == "null")
}

/// The shape that fits all of the options, with the limits that they share.
fn join(all: &[Node], path: &str) -> Result<Node, String> {
    let options: Vec<_> = all.iter().filter(|option| !is_null(option)).collect();
    let mut node = match options[..] {
        [] if all.is_empty() => return Err(at(path, "has no schema that a value could fit")),
        [] => return Ok(all[0].clone()),
        [first, ..] if options.iter().all(|other| *other == first) => first.clone(),
        _ => join_several(&options, path)?,
    };
    if all.iter().any(|option| is_null(option) || option.get("nullable").is_some_and(|it| it == true)) {
        node.insert("nullable".into(), true.into());
    }
    Ok(node)
}

fn join_several(options: &[&Node], path: &str) -> Result<Node, String> {
    let mut types = BTreeSet::new();
    for option in options {
        match option.get("type").and_then(Value::as_str) {
            _ if option.contains_key(INT_OR_STRING) => types.extend(["integer", "string"]),
            Some(type_) => drop(types.insert(type_)),
            None => return Ok(Node::new()),
        }
    }
    let mut node = options[0].clone();
    node.retain(|keyword, value| options.iter().all(|other| other.get(keyword) == Some(value)));
    match Vec::from_iter(types)[..] {
        ["object"] => join_objects(options, path, &mut node)?,
        ["array"] => {
            let items = options.iter().map(|option| part(option, "items").cloned().unwrap_or_default());
            node.insert("items".into(), join(&items.collect::<Vec<_>>(), &format!("{path}[]"))?.into());
        }
        [_] => {}
        ["integer", "number"] => drop(node.insert("type".into(), "number".into())),
        ["integer", "string"] => {
            node.insert(INT_OR_STRING.into(), true.into());
            // Each of these limits only one of the two types.
            if let [a, b] = options
                && a.get("type").zip(b.get("type")).is_some()
            {
                let kept = [
                    "minimum",
                    "maximum",
                    "exclusiveMinimum",
                    "exclusiveMaximum",
                    "pattern",
                    "minLength",
                    "maxLength",
                ];
                let both = a.iter().chain(b.iter()).filter(|(keyword, _)| kept.contains(&keyword.as_str()));
                node.extend(both.map(|(keyword, value)| (keyword.clone(), value.clone())));
            }
        }
        ref several => {
            let problem = format!("may be {}, and a CRD gives a field one type", several.join(" or "));
            return Err(at(path, problem));
        }
    }
    join_enums(options, &mut node);
    Ok(node)
}

/// Lists every value, if each option has a list. A description of one value goes into that of the field.
fn join_enums(options: &[&Node], node: &mut Node) {
    let lists: Option<Vec<_>> = options.iter().map(|option| option.get("enum")?.as_array()).collect();
    let Some(lists) = lists else { return };
    let mut seen = BTreeSet::new();
    let values = lists.iter().copied().flatten().filter(|value| seen.insert(value.to_string()));
    node.insert("enum".into(), values.cloned().collect());
    let lines = options.iter().zip(lists).filter_map(|(option, values)| {
        let [value] = &values[..] else { return None };
        Some(format!("- {value}: {}", option.get("description")?.as_str()?))
    });
    let lines: Vec<_> = lines.collect();
    if !lines.is_empty() && !node.contains_key("description") {
        node.insert(VALUES.into(), lines.join("\n").into());
    }
}

/// Holds the descriptions of an enum's values until the field's own is known.
pub(super) const VALUES: &str = "values";

fn part<'a>(node: &'a Node, keyword: &str) -> Option<&'a Node> {
    node.get(keyword)?.as_object()
}

fn join_objects(options: &[&Node], path: &str, node: &mut Node) -> Result<(), String> {
    let mut variants: BTreeMap<&String, Vec<Node>> = BTreeMap::new();
    for (name, field) in options.iter().filter_map(|option| part(option, "properties")).flatten() {
        variants.entry(name).or_default().extend(field.as_object().cloned());
    }
    let mut fields = Node::new();
    for (name, variants) in variants {
        let mut field = join(&variants, &format!("{path}.{name}"))?;
        if variants.len() < options.len() {
            // The API server would give it to the other options' objects too.
            field.remove("default");
        }
        fields.insert(name.clone(), field.into());
    }
    if !fields.is_empty() {
        node.insert("properties".into(), fields.into());
    }
    let has_others =
        |option: &&Node| option.contains_key(OPEN) || option.contains_key("additionalProperties");
    if !node.contains_key("additionalProperties") && options.iter().any(has_others) {
        node.insert(OPEN.into(), true.into());
    }
    Ok(())
}

/// A schema without its shape, as it may stand among alternatives.
fn limits(node: &Node) -> Node {
    let is_limit =
        |keyword: &str| keyword != "format" && (LIMITS.contains(&keyword) || keyword.ends_with("Of"));
    let mut kept: Node = node
        .iter()
        .filter(|(keyword, _)| is_limit(keyword))
        .map(|(keyword, it)| (keyword.clone(), it.clone()))
        .collect();
    let fields = part(node, "properties").into_iter().flatten();
    let fields = fields.filter_map(|(name, field)| Some((name.clone(), limits(field.as_object()?))));
    let fields: Node = fields.filter(|(_, it)| !it.is_empty()).map(|(name, it)| (name, it.into())).collect();
    let items = part(node, "items").map(limits).unwrap_or_default();
    let parts = [("properties", fields), ("items", items)].into_iter().filter(|(_, it)| !it.is_empty());
    kept.extend(parts.map(|(keyword, it)| (keyword.into(), it.into())));
    kept
}
