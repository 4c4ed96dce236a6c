//! CustomResourceDefinitions from the schemas of a policy's types.

mod inline;
mod structural;
#[cfg(test)]
mod tests;
mod union;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tenon_conventions::{builtin::english_plural, names::is_dns_label};

use super::{Kind, Manifest, ManifestError, validate::require};

/// One version of a CustomResourceDefinition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Crd {
    /// A JSON Schema of the whole object, with only local pointers in `$ref`. The host makes it structural.
    pub schema: Value,
    /// Its objects are in no namespace.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cluster_scoped: bool,
    /// Of several versions of the kind, this is the one that is stored.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub storage: bool,
    /// Short names for kubectl.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub short_names: Vec<String>,
    /// Groups of kinds that it belongs to, such as `all`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub categories: Vec<String>,
    /// What `kubectl get` shows between the name and the age.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<Column>,
}

/// A column of `kubectl get`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Column {
    /// Its heading.
    pub name: String,
    /// A JSONPath, such as `.spec.size`.
    pub path: String,
}

/// A kind's position in the manifest, the kind, and its definition.
type Version<'a> = (usize, &'a Kind, &'a Crd);

impl Manifest {
    /// One CRD for each kind that has a `crd`, with all of its versions.
    pub(super) fn typed_crds(&self) -> Result<Vec<Value>, ManifestError> {
        let mut kinds: Vec<Vec<Version<'_>>> = Vec::new();
        for (index, kind) in self.kinds.iter().enumerate() {
            let Some(crd) = &kind.crd else { continue };
            let is_alike = |other: &Kind| other.kind == kind.kind && other.of().group() == kind.of().group();
            match kinds.iter_mut().find(|versions| is_alike(versions[0].1)) {
                Some(versions) => versions.push((index, kind, crd)),
                None => kinds.push(vec![(index, kind, crd)]),
            }
        }
        let mut budget = inline::Budget::default();
        kinds.iter().map(|versions| self.define(versions, &mut budget)).collect()
    }

    fn define(&self, versions: &[Version<'_>], budget: &mut inline::Budget) -> Result<Value, ManifestError> {
        let place =
            |index: usize, field: &str| format!("kinds[{index}].crd{field} of {}", versions[0].1.kind);
        let stored: Vec<_> = versions.iter().filter(|(.., crd)| crd.storage || versions.len() == 1).collect();
        let [&(index, kind, crd)] = stored[..] else {
            let problem = "must be set on exactly one of the kind's versions";
            return Err(ManifestError::new(place(versions[0].0, ".storage"), problem));
        };
        let of = kind.of();
        let is_custom = of.group().contains('.') && !of.is_built_in() && !kind.kind.is_empty();
        require(is_custom, place(index, ""), "needs a kind in a group of your own, such as example.com/v1")?;
        for (field, names) in [(".shortNames", &crd.short_names), (".categories", &crd.categories)] {
            require(names.iter().all(|it| is_dns_label(it)), place(index, field), "must be DNS labels")?;
        }
        let mut served = Vec::new();
        for (position, &(at, version, its)) in versions.iter().enumerate() {
            let is_new =
                versions[..position].iter().all(|(_, other, _)| other.api_version != version.api_version);
            require(is_new, place(at, ""), format!("defines {} a second time", version.api_version))?;
            let is_alike = its.cluster_scoped == crd.cluster_scoped;
            require(is_alike, place(at, ".clusterScoped"), "must be the same in all versions")?;
            let writes_status =
                self.kinds.iter().any(|it| it.of() == version.of() && it.subresources.contains("status"));
            let schema = structural::of_object(&its.schema, writes_status, budget)
                .map_err(|problem| ManifestError::new(place(at, ".schema"), problem))?;
            let columns = columns(&its.columns, &schema)
                .map_err(|problem| ManifestError::new(place(at, ".columns"), problem))?;
            served.push(json!({
                "name": version.api_version.rsplit('/').next(),
                "served": true,
                "storage": at == index,
                "subresources": schema["properties"].get("status").map(|_| json!({"status": {}})),
                "additionalPrinterColumns": non_empty(&columns),
                "schema": {"openAPIV3Schema": schema},
            }));
        }
        let plural = versions.iter().find_map(|(_, version, _)| version.plural.clone());
        let plural = plural.unwrap_or_else(|| english_plural(&kind.kind));
        let names = json!({
            "kind": kind.kind,
            "plural": plural,
            "singular": kind.kind.to_ascii_lowercase(),
            "shortNames": non_empty(&crd.short_names),
            "categories": non_empty(&crd.categories),
        });
        let scope = if crd.cluster_scoped { "Cluster" } else { "Namespaced" };
        let mut definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{}", of.group())},
            "spec": {"group": of.group(), "scope": scope, "names": names, "versions": served},
        });
        crate::json::strip_nulls(&mut definition);
        Ok(definition)
    }
}

fn non_empty<T>(items: &[T]) -> Option<&[T]> {
    (!items.is_empty()).then_some(items)
}

/// Gives each column the type of its field. With columns of its own, a kind would lose that of its age.
fn columns(columns: &[Column], schema: &Value) -> Result<Vec<Value>, String> {
    const AGE: &str = ".metadata.creationTimestamp";
    let has_age = columns.is_empty() || columns.iter().any(|column| column.path == AGE);
    let age = (!has_age).then(|| Column { name: "Age".into(), path: AGE.into() });
    let each = columns.iter().chain(&age).map(|Column { name, path }| {
        let field = field_at(schema, path).ok_or_else(|| format!("{path:?} is not the path of a field"))?;
        let type_ = match field["type"].as_str() {
            _ if path == AGE || field["format"] == "date-time" => "date",
            Some(scalar @ ("integer" | "number" | "boolean")) => scalar,
            _ => "string",
        };
        Ok(json!({"name": name, "type": type_, "jsonPath": path}))
    });
    each.collect()
}

/// The schema of what a JSONPath selects, or null where that is not described. `None` if there is no such field.
fn field_at<'a>(mut schema: &'a Value, path: &str) -> Option<&'a Value> {
    let mut rest = path.strip_prefix('.')?;
    while !rest.is_empty() {
        let (name, after) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
        let is_open = schema[structural::OPEN] == true || schema.get("additionalProperties").is_some();
        schema = match schema["properties"].get(name) {
            Some(field) => field,
            None => return (is_open || path.starts_with(".metadata.")).then_some(&Value::Null),
        };
        rest = after;
        while rest.starts_with('[') {
            let Some(items) = schema.get("items") else { return Some(&Value::Null) };
            (schema, rest) = (items, rest.split_once(']')?.1);
        }
        rest = rest.strip_prefix('.').unwrap_or(rest);
    }
    Some(schema)
}
