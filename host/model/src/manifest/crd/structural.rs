//! The rules that Kubernetes adds to JSON Schema.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    inline::{Budget, Inliner, Node, at},
    union::{INT_OR_STRING, VALUES},
};

pub(super) const OPEN: &str = "x-kubernetes-preserve-unknown-fields";
const LIST_TYPE: &str = "x-kubernetes-list-type";
/// The formats that mean the same to the API server. It warns of those that it does not know.
const FORMATS: &str =
    "byte cidr date date-time double email float hostname int32 int64 ipv4 ipv6 mac password uri uuid";

/// The `openAPIV3Schema` of objects that fit `schema`. If the policy writes a status, there is room for one.
pub(super) fn of_object(schema: &Value, writes_status: bool, budget: &mut Budget) -> Result<Value, String> {
    const NOT_OWN: [&str; 3] = ["apiVersion", "kind", "metadata"];
    let mut root = Inliner::run(schema, budget)?;
    let Some(Value::Object(fields)) = root.get_mut("properties") else {
        return Err("must describe an object with fields, such as spec and status".into());
    };
    fields.retain(|name, _| !NOT_OWN.contains(&name.as_str()));
    if writes_status {
        fields.entry("status").or_insert(json!({}));
    }
    if let Some(Value::Object(status)) = fields.get_mut("status") {
        status.entry("type").or_insert("object".into());
        let conditions = status.get_mut("properties").and_then(|fields| fields.get_mut("conditions"));
        if let Some(Value::Object(conditions)) = conditions {
            describe_conditions(conditions);
        }
    }
    // No object can be created with a status.
    if let Some(Value::Array(required)) = root.get_mut("required") {
        required.retain(|name| name != "status" && NOT_OWN.iter().all(|other| name != other));
    }
    finish(&mut root, "", false)?;
    Ok(root.into())
}

/// Gives a list whose items have no fields of their own those of Kubernetes' standard conditions.
fn describe_conditions(list: &mut Node) {
    let has_fields =
        list.get("items").and_then(|items| items["properties"].as_object()).is_some_and(|it| !it.is_empty());
    if has_fields || list.get("type").is_none_or(|type_| type_ != "array") {
        return;
    }
    let text = |description: &str| json!({"type": "string", "description": description});
    let fields = json!({
        "type": text("What the condition is about, such as Ready."),
        "status": {"type": "string", "enum": ["True", "False", "Unknown"], "description": "Whether it holds."},
        "reason": text("Why, in one word."),
        "message": text("Why, for people."),
        "lastTransitionTime": {"type": "string", "format": "date-time", "description": "When the status last changed."},
        "observedGeneration": {"type": "integer", "format": "int64", "description": "The generation that it is about."},
    });
    list.insert(
        "items".into(),
        json!({"type": "object", "required": ["type", "status"], "properties": fields}),
    );
    list.extend([(LIST_TYPE.into(), "map".into()), ("x-kubernetes-list-map-keys".into(), json!(["type"]))]);
}

/// `may_be_absent` says whether the value is an optional field.
fn finish(node: &mut Node, path: &str, may_be_absent: bool) -> Result<(), String> {
    if node.contains_key(INT_OR_STRING) {
        node.remove("type");
    }
    node.retain(|keyword, value| !value.is_null() && (keyword != "required" || *value != json!([])));
    // The API server drops a null from a field that is not nullable, which here means the same.
    if may_be_absent && !node.contains_key("default") {
        node.remove("nullable");
    }
    let is_nullable = node.get("nullable").is_some_and(|it| it == true);
    if let Some(Value::Array(values)) = node.get_mut("enum") {
        values.retain(|value| !value.is_null());
        values.extend(is_nullable.then_some(Value::Null));
    }
    if let Some(Value::String(values)) = node.remove(VALUES) {
        let own = node.get("description").and_then(Value::as_str).map(|text| format!("{text}\n\n"));
        node.insert("description".into(), (own.unwrap_or_default() + &values).into());
    }
    if let Some(Value::String(format)) = node.remove("format") {
        if format == "uint32" {
            node.entry("maximum").or_insert(u32::MAX.into());
        }
        node.extend(FORMATS.split(' ').find(|known| *known == format).map(|it| ("format".into(), it.into())));
    }
    let is_set = node.remove("uniqueItems").is_some_and(|it| it == true);
    match node.get("type").and_then(Value::as_str) {
        Some("object") => finish_object(node, path),
        Some("array") => finish_list(node, path, is_set),
        Some("null") => Err(at(path, "can only be null, which no CRD can describe")),
        None if !node.contains_key(INT_OR_STRING) => {
            node.insert(OPEN.into(), true.into());
            Ok(())
        }
        _ => Ok(()),
    }
}

fn finish_object(node: &mut Node, path: &str) -> Result<(), String> {
    let has_fields = node.get("properties").and_then(Value::as_object).map(|fields| !fields.is_empty());
    match (has_fields, node.contains_key("additionalProperties")) {
        (Some(false), _) => drop(node.remove("properties")),
        (Some(true), false) | (None, true) => {}
        // A CRD cannot describe both fields and other keys.
        (Some(true), true) | (None, false) => {
            node.remove("additionalProperties");
            node.insert(OPEN.into(), true.into());
        }
    }
    let mut required = BTreeSet::new();
    if let Some(Value::Array(names)) = node.get_mut("required") {
        names.retain(|name| name.as_str().is_some_and(|name| required.insert(name.to_owned())));
    }
    for (name, field) in node.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
        if let Value::Object(field) = field {
            finish(field, &format!("{path}.{name}"), !required.contains(name))?;
        }
    }
    match node.get_mut("additionalProperties") {
        Some(Value::Object(values)) => finish(values, &format!("{path}.*"), false),
        _ => Ok(()),
    }
}

fn finish_list(node: &mut Node, path: &str, is_set: bool) -> Result<(), String> {
    let Value::Object(items) = node.entry("items").or_insert(json!({})) else { return Ok(()) };
    finish(items, &format!("{path}[]"), false)?;
    let is_scalar = items.get("type").is_some_and(|type_| type_ != "object" && type_ != "array");
    if is_set && is_scalar && !items.contains_key("nullable") {
        node.entry(LIST_TYPE).or_insert("set".into());
    }
    Ok(())
}
