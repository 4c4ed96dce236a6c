//! JSON Schema, as libraries write it, without references and with one type at each place.

use serde_json::{Map, Value, json};

use super::{structural::OPEN, union};

pub(super) type Node = Map<String, Value>;

/// The keywords that limit a value, and mean the same in a CRD.
pub(super) const LIMITS: [&str; 16] = [
    "enum",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "format",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
    "not",
    "pattern",
    "required",
];
/// The others that are kept. So are Kubernetes' own, and the rest have no place in a CRD.
const KEPT: [&str; 4] = ["default", "description", "nullable", "uniqueItems"];

const MAX_DEPTH: usize = 64;
/// The API server takes no larger request.
const MAX_BYTES: usize = 3 << 20;
/// About what the smallest schema takes as text.
const NODE_BYTES: usize = 32;

/// What a manifest's schemas have grown to. A few references can stand for a very large tree.
#[derive(Default)]
pub(super) struct Budget(usize);

pub(super) struct Inliner<'a> {
    root: &'a Value,
    budget: &'a mut Budget,
    /// The references that are being followed.
    open: Vec<&'a str>,
    depth: usize,
}

/// A problem with the field at `path`.
pub(super) fn at(path: &str, problem: impl std::fmt::Display) -> String {
    format!("{} {problem}", path.strip_prefix('.').unwrap_or("the object"))
}

impl<'a> Inliner<'a> {
    pub(super) fn run(root: &'a Value, budget: &'a mut Budget) -> Result<Node, String> {
        Self { root, budget, open: vec!["#"], depth: 0 }.node(root, "", None)
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.budget.0 += bytes;
        let problem = || format!("would be larger than {} MiB without its references", MAX_BYTES >> 20);
        if self.budget.0 > MAX_BYTES { Err(problem()) } else { Ok(()) }
    }

    /// `implied` is the type of the schema that this one is an alternative in.
    fn node(&mut self, schema: &'a Value, path: &str, implied: Option<&Value>) -> Result<Node, String> {
        self.spend(NODE_BYTES + path.len() - path.rfind('.').unwrap_or(0))?;
        let schema = match schema {
            Value::Object(schema) => schema,
            Value::Bool(true) => return Ok(Node::new()),
            _ => return Err(at(path, "has no schema that a value could fit")),
        };
        if self.depth == MAX_DEPTH {
            return Err(format!("is nested more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let mut node = self.keywords(schema)?;
        self.members(schema, path, &mut node)?;
        let type_ = schema.get("type").or(implied);
        if let Some(reference) = schema.get("$ref") {
            merge(&mut node, self.follow(reference, path)?);
        }
        for part in list(schema, "allOf") {
            merge(&mut node, self.node(part, path, None)?);
        }
        for keyword in ["oneOf", "anyOf"].into_iter().filter(|keyword| schema.contains_key(*keyword)) {
            let each = list(schema, keyword).map(|option| self.node(option, path, type_));
            let options = each.collect::<Result<_, _>>()?;
            merge(&mut node, self.union(options, keyword, path)?);
        }
        match type_ {
            Some(Value::Array(types)) => {
                self.spend(NODE_BYTES * types.len())?;
                let each = types.iter().map(|type_| Node::from_iter([("type".into(), type_.clone())]));
                merge(&mut node, union::of(each.collect(), "anyOf", path)?);
            }
            Some(type_) => _ = node.entry("type").or_insert_with(|| type_.clone()),
            None => infer_type(&mut node, path)?,
        }
        self.depth -= 1;
        Ok(node)
    }

    fn keywords(&mut self, schema: &Node) -> Result<Node, String> {
        let mut node = Node::new();
        for (keyword, value) in schema {
            if LIMITS.contains(&&**keyword)
                || KEPT.contains(&&**keyword)
                || keyword.starts_with("x-kubernetes-")
            {
                node.insert(keyword.clone(), value.clone());
            }
        }
        if let Some(value) = schema.get("const") {
            node.insert("enum".into(), json!([value]));
        }
        for (exclusive, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
            if let Some(number) = schema.get(exclusive).filter(|it| it.is_number()) {
                node.extend([(bound.into(), number.clone()), (exclusive.into(), true.into())]);
            }
        }
        self.spend(schema.len() + json!(node).to_string().len()).map(|()| node)
    }

    /// Adds the schemas of an object's fields, a map's values and a list's items.
    fn members(&mut self, schema: &'a Node, path: &str, node: &mut Node) -> Result<(), String> {
        if let Some(Value::Object(fields)) = schema.get("properties") {
            let mut inlined = Node::new();
            for (name, field) in fields {
                inlined.insert(name.clone(), self.node(field, &format!("{path}.{name}"), None)?.into());
            }
            node.insert("properties".into(), inlined.into());
        }
        let patterns = schema.get("patternProperties").and_then(Value::as_object).into_iter().flatten();
        let values = patterns.map(|(_, values)| values).chain(schema.get("additionalProperties"));
        match self.each(values, &format!("{path}.*"))? {
            Some(any) if any.is_empty() => drop(node.insert(OPEN.into(), true.into())),
            Some(values) => drop(node.insert("additionalProperties".into(), values.into())),
            None if schema.contains_key("additionalProperties") => {
                node.entry("properties").or_insert(json!({}));
            }
            None => {}
        }
        // A tuple becomes a list of what its items have in common.
        let items = list(schema, "prefixItems").chain(list(schema, "items"));
        let items = items.chain(schema.get("items").filter(|items| !items.is_array()));
        node.extend(self.each(items, &format!("{path}[]"))?.map(|items| ("items".into(), items.into())));
        Ok(())
    }

    /// One schema for values that fit any of these.
    fn each(&mut self, schemas: impl Iterator<Item = &'a Value>, path: &str) -> Result<Option<Node>, String> {
        let each = schemas.filter(|schema| **schema != false).map(|schema| self.node(schema, path, None));
        let all = each.collect::<Result<Vec<_>, _>>()?;
        (!all.is_empty()).then(|| self.union(all, "anyOf", path)).transpose()
    }

    /// A union repeats the limits of its options, so each one within another doubles them.
    fn union(&mut self, options: Vec<Node>, keyword: &str, path: &str) -> Result<Node, String> {
        let node = union::of(options, keyword, path)?;
        let repeated = node.get("oneOf").into_iter().chain(node.get("anyOf"));
        self.spend(repeated.map(|limits| limits.to_string().len()).sum()).map(|()| node)
    }

    fn follow(&mut self, reference: &'a Value, path: &str) -> Result<Node, String> {
        let name = reference.as_str().unwrap_or_default();
        self.spend(name.len())?;
        let pointer =
            name.strip_prefix('#').map(|it| percent_encoding::percent_decode_str(it).decode_utf8_lossy());
        let Some(schema) = pointer.and_then(|pointer| self.root.pointer(&pointer)) else {
            return Err(at(path, format_args!("refers to {reference}, which is not in the schema")));
        };
        if self.open.contains(&name) {
            return Err(at(
                path,
                "has a type that contains itself, which no CRD can describe: let it hold any JSON",
            ));
        }
        self.open.push(name);
        let node = self.node(schema, path, None);
        self.open.pop();
        node
    }
}

fn list<'a>(schema: &'a Node, keyword: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    schema.get(keyword).and_then(Value::as_array).into_iter().flatten()
}

/// Gives a schema that has no type that of its values or its members.
fn infer_type(node: &mut Node, path: &str) -> Result<(), String> {
    if node.contains_key("type") || node.contains_key(union::INT_OR_STRING) {
        return Ok(());
    }
    if node.contains_key("properties") || node.contains_key("additionalProperties") {
        node.insert("type".into(), "object".into());
    } else if node.contains_key("enum") {
        let each = list(node, "enum").map(|value| match value {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(number) if number.is_f64() => "number",
            Value::Number(_) => "integer",
            Value::String(_) => "string",
            Value::Array(_) => "array",
            Value::Object(_) => "object",
        });
        let types = std::collections::BTreeSet::from_iter(each).into_iter();
        let types = types.map(|type_| Node::from_iter([("type".into(), type_.into())])).collect();
        merge(node, union::of(types, "anyOf", path)?);
    }
    Ok(())
}

/// Makes `node` demand what `other` does too. Where both describe something, `node` has the say.
fn merge(node: &mut Node, other: Node) {
    for (keyword, theirs) in other {
        match (&*keyword, node.get_mut(&keyword), theirs) {
            (_, None, theirs) => drop(node.insert(keyword, theirs)),
            ("properties", Some(Value::Object(fields)), Value::Object(more)) => {
                for (name, field) in more {
                    if let (Value::Object(ours), Value::Object(field)) =
                        (fields.entry(name).or_insert(json!({})), field)
                    {
                        merge(ours, field);
                    }
                }
            }
            ("items" | "additionalProperties", Some(Value::Object(ours)), Value::Object(theirs)) => {
                merge(ours, theirs)
            }
            (
                "required" | "allOf" | "x-kubernetes-validations",
                Some(Value::Array(ours)),
                Value::Array(more),
            ) => {
                ours.extend(more);
            }
            (_, Some(ours), theirs) if *ours == theirs => {}
            (name, _, theirs) if name.ends_with("Of") || (LIMITS.contains(&name) && name != "format") => {
                if let Value::Array(all) = node.entry("allOf").or_insert(json!([])) {
                    all.push(json!({name: theirs}));
                }
            }
            _ => {}
        }
    }
}
