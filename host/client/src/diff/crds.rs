//! Reading CustomResourceDefinitions, and saying how two differ.

use std::collections::BTreeMap;

use serde_json::Value;
use tenon_cluster::Served;
use tenon_model::{Definition, Schema, Type, json};

pub(super) const GROUP: &str = "apiextensions.k8s.io";
pub(super) const KIND: &str = "CustomResourceDefinition";

/// The version that defines `of`, if `crd` is a CRD and has one. None can redefine a built-in kind.
pub(super) fn version<'a>(crd: &'a Value, of: &Type) -> Option<&'a Value> {
    let (spec, (group, name)) = (&crd["spec"], of.api_version.split_once('/')?);
    let is_it = crd["kind"] == KIND
        && spec["group"] == group
        && spec["names"]["kind"] == *of.kind
        && !of.is_built_in();
    spec["versions"].as_array().filter(|_| is_it)?.iter().find(|version| version["name"] == name)
}

pub(super) fn served(crd: &Value, of: &Type) -> Option<Served> {
    Some(Served {
        has_status: version(crd, of)?["subresources"]["status"].is_object(),
        plural: crd["spec"]["names"]["plural"].as_str()?.into(),
        namespaced: crd["spec"]["scope"] != "Cluster",
    })
}

pub(super) fn definition(crd: &Value, of: &Type) -> Option<Definition> {
    let schema = Schema::of_kind(&version(crd, of)?["schema"]["openAPIV3Schema"]);
    Some(Definition { has_status: served(crd, of)?.has_status, schema })
}

/// Each version and each of its fields, with what is said about that alone. Descriptions do not count.
fn outline(crd: &Value) -> BTreeMap<String, Value> {
    fn add(all: &mut BTreeMap<String, Value>, path: &str, schema: &Value) {
        let mut own = schema.as_object().cloned().unwrap_or_default();
        own.remove("description");
        for (name, member) in own.remove("properties").iter().filter_map(Value::as_object).flatten() {
            add(all, &format!("{path}.{name}"), member);
        }
        for name in ["items", "additionalProperties"] {
            if let Some(each) =
                schema.get(name).filter(|each| each.is_object()).and_then(|_| own.remove(name))
            {
                add(all, &format!("{path}[]"), &each);
            }
        }
        all.insert(path.into(), own.into());
    }
    let mut all = BTreeMap::from([("scope".into(), crd["spec"]["scope"].clone())]);
    for version in crd["spec"]["versions"].as_array().into_iter().flatten() {
        let name = version["name"].as_str().unwrap_or_default();
        add(&mut all, name, &version["schema"]["openAPIV3Schema"]);
        for field in ["served", "storage", "subresources"] {
            all.entry(name.into()).or_default()[field] = version[field].clone();
        }
    }
    all
}

/// Such as `adds v1.spec.size`. Removals come first, and the fields within one that comes or goes are left out.
pub(super) fn differences(old: &Value, new: &Value) -> Vec<String> {
    let (old, new) = (outline(old), outline(new));
    let only_in =
        |one: &BTreeMap<String, Value>, other: &BTreeMap<String, Value>, verb: &str| -> Vec<String> {
            let has_parent = |path: &str| {
                path.rfind(['.', '['])
                    .is_none_or(|end| other.contains_key(&path[..end]) || !one.contains_key(&path[..end]))
            };
            one.keys()
                .filter(|path| !other.contains_key(*path) && has_parent(path))
                .map(|path| format!("{verb} {path}"))
                .collect()
        };
    let changed =
        new.iter().filter(|(path, now)| old.get(*path).is_some_and(|before| !json::same(before, now)));
    let changed = changed.map(|(path, _)| format!("changes {path}")).collect();
    [only_in(&old, &new, "removes"), changed, only_in(&new, &old, "adds")].concat()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn fields_that_come_go_or_change_are_named_and_descriptions_are_not() {
        let crd = |properties: Value| {
            let schema = json!({"openAPIV3Schema": {"properties": {"spec": {"properties": properties}}}});
            json!({"spec": {"versions": [{"name": "v1", "schema": schema}]}})
        };
        let old = crd(
            json!({"a": {"description": "one"}, "b": {"maximum": 1}, "c": {"items": {"properties": {"d": {}}}}}),
        );
        let new =
            crd(json!({"a": {"description": "two"}, "b": {"maximum": 2}, "e": {"properties": {"f": {}}}}));
        assert_eq!(differences(&old, &new), ["removes v1.spec.c", "changes v1.spec.b", "adds v1.spec.e"]);
    }
}
