use serde_json::{Value, json};

use crate::Manifest;

fn kind(version: &str, crd: Value) -> Value {
    json!({"alias": version, "apiVersion": format!("a.test/{version}"), "kind": "Proxy", "verbs": ["read"], "crd": crd})
}

fn crds(kinds: Value) -> Result<Vec<Value>, String> {
    let controllers = json!([{"name": "c", "kind": "v1"}]);
    let manifest = json!({"manifestVersion": 1, "name": "m", "version": "1", "controllers": controllers, "kinds": kinds});
    Manifest::parse(&manifest.to_string()).and_then(|it| it.crd_objects()).map_err(|error| error.to_string())
}

/// What becomes of the schema of a required field.
fn convert(spec: Value, definitions: Value) -> Result<Value, String> {
    let schema = json!({"required": ["spec"], "properties": {"spec": spec}, "$defs": definitions});
    let crd = crds(json!([kind("v1", json!({"schema": schema}))]))?.remove(0);
    Ok(crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"].clone())
}

#[test]
fn json_schema_becomes_structural() {
    let (text, number) = (json!({"type": "string"}), json!({"type": "integer"}));
    let open = json!({"x-kubernetes-preserve-unknown-fields": true});
    let cases = [
        (json!(true), open.clone()),
        (json!({"type": "array"}), json!({"type": "array", "items": open})),
        (
            json!({"type": "object", "additionalProperties": {}}),
            json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}),
        ),
        (
            json!({"title": "A", "properties": {"title": text}, "additionalProperties": false}),
            json!({"type": "object", "properties": {"title": text}}),
        ),
        (
            json!({"type": "object", "patternProperties": {"^\\d+$": text}, "additionalProperties": false}),
            json!({"type": "object", "additionalProperties": text}),
        ),
        (
            json!({"$ref": "#/$defs/a%20b", "description": "ours"}),
            json!({"type": "string", "description": "ours", "maxLength": 3}),
        ),
        (
            json!({"type": "string", "pattern": "a", "allOf": [{"pattern": "b"}]}),
            json!({"type": "string", "pattern": "a", "allOf": [{"pattern": "b"}]}),
        ),
        (
            json!({"anyOf": [{"enum": ["a"]}, {"type": "null"}]}),
            json!({"type": "string", "enum": ["a", null], "nullable": true}),
        ),
        (
            json!({"properties": {"a": {"type": ["string", "null"], "default": null}}}),
            json!({"type": "object", "properties": {"a": text}}),
        ),
        (
            json!({"description": "How.", "oneOf": [{"enum": ["a", "b"]}, {"const": "c", "description": "Slowly."}]}),
            json!({"type": "string", "enum": ["a", "b", "c"], "description": "How.\n\n- \"c\": Slowly."}),
        ),
        (
            json!({"type": "integer", "format": "uint32", "exclusiveMinimum": 0}),
            json!({"type": "integer", "minimum": 0, "exclusiveMinimum": true, "maximum": u32::MAX}),
        ),
        (
            json!({"anyOf": [{"type": "integer", "minimum": 1, "format": "int32"}, {"type": "string", "pattern": "%$"}]}),
            json!({"x-kubernetes-int-or-string": true, "minimum": 1, "pattern": "%$"}),
        ),
        (
            json!({"type": "array", "prefixItems": [number, {"type": "number"}], "uniqueItems": true}),
            json!({"type": "array", "items": {"type": "number"}, "x-kubernetes-list-type": "set"}),
        ),
        (
            json!({"type": "object", "properties": {"name": text}, "oneOf": [
                {"required": ["a"], "properties": {"a": text, "n": {"type": "integer", "default": 1}}},
                {"required": ["b"], "properties": {"b": {"const": 1}}},
            ]}),
            json!({
                "type": "object",
                "properties": {"name": text, "a": text, "b": {"type": "integer", "enum": [1]}, "n": number},
                "oneOf": [{"required": ["a"]}, {"required": ["b"], "properties": {"b": {"enum": [1]}}}],
            }),
        ),
    ];
    let definitions = json!({"a b": {"type": "string", "description": "theirs", "maxLength": 3}});
    for (given, expected) in cases {
        assert_eq!(convert(given.clone(), definitions.clone()), Ok(expected), "{given}");
    }
}

#[test]
fn what_no_crd_can_say_is_refused_with_its_field() {
    let tree =
        json!({"tree": {"properties": {"children": {"type": "array", "items": {"$ref": "#/$defs/tree"}}}}});
    for (spec, expected) in [
        (json!({"$ref": "#/$defs/tree"}), "spec.children[] has a type that contains itself"),
        (json!({"$ref": "#"}), "spec has a type that contains itself"),
        (json!({"$ref": "https://a.test/b"}), "spec refers to \"https://a.test/b\", which is not in"),
        (json!({"properties": {"a": {"type": ["string", "object"]}}}), "spec.a may be object or string"),
        (json!({"anyOf": []}), "spec has no schema that a value could fit"),
        (json!({"type": "null"}), "spec can only be null"),
    ] {
        let error = convert(spec, tree.clone()).unwrap_err();
        assert!(error.contains(&format!("kinds[0].crd.schema of Proxy: {expected}")), "{error}");
    }
}

#[test]
fn a_schema_that_multiplies_is_refused() {
    let next = |level: usize| json!({"$ref": format!("#/$defs/{}", level + 1)});
    let chain = |levels: usize, each: &dyn Fn(Value) -> Value| -> Value {
        let links = (0..levels).map(|level| (level.to_string(), each(next(level))));
        links.chain([(levels.to_string(), json!({"type": "string", "minLength": 1}))]).collect()
    };
    let doubling = chain(28, &|next| json!({"properties": {"a": next, "b": next}}));
    let unions = chain(
        20,
        &|next| json!({"oneOf": [{"properties": {"a": next}}, {"required": ["b"], "properties": {"b": true}}]}),
    );
    let deep = chain(100, &|next| next);
    for (definitions, expected) in [(doubling, "3 MiB"), (unions, "3 MiB"), (deep, "64 deep")] {
        let error = convert(json!({"$ref": "#/$defs/0"}), definitions).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn versions_make_one_crd_with_typed_columns() {
    let status = json!({"properties": {"conditions": {"type": "array"}}});
    let fields = json!({"metadata": {"properties": {"uid": {}}}, "spec": {"properties": {"n": {"type": "integer"}}}, "status": status});
    let schema = json!({"required": ["metadata", "spec", "status"], "properties": fields});
    let since = r#".status.conditions[?(@.type=="Ready")].lastTransitionTime"#;
    let columns = json!([{"name": "N", "path": ".spec.n"}, {"name": "Since", "path": since}]);
    let old = json!({"schema": {"properties": {"spec": {}}}, "clusterScoped": true});
    let new = json!({"schema": schema, "clusterScoped": true, "storage": true, "columns": columns});
    let [crd] = &crds(json!([kind("v1", old.clone()), kind("v2", new.clone())])).unwrap()[..] else {
        unreachable!()
    };
    assert_eq!([&crd["metadata"]["name"], &crd["spec"]["scope"]], ["proxies.a.test", "Cluster"]);
    let [v1, v2] = [0, 1].map(|index| &crd["spec"]["versions"][index]);
    assert_eq!([&v1["storage"], &v2["storage"]], [false, true]);
    assert_eq!([&v1["subresources"], &v2["subresources"]], [&Value::Null, &json!({"status": {}})]);
    let types = v2["additionalPrinterColumns"].as_array().unwrap().iter().map(|column| &column["type"]);
    assert_eq!(types.collect::<Vec<_>>(), ["integer", "date", "date"]);
    let root = &v2["schema"]["openAPIV3Schema"];
    assert_eq!([&root["required"], &root["properties"]["metadata"]], [&json!(["spec"]), &Value::Null]);

    for (change, expected) in [
        (json!({"storage": false}), "kinds[0].crd.storage of Proxy: must be set on exactly one"),
        (json!({"clusterScoped": false}), "must be the same in all versions"),
        (json!({"columns": [{"name": "M", "path": ".spec.m"}]}), "\".spec.m\" is not the path of a field"),
        (json!({"shortNames": ["A b"]}), "shortNames of Proxy: must be DNS labels"),
    ] {
        let mut changed = new.clone();
        crate::json::merge(&mut changed, &change);
        let error = crds(json!([kind("v1", old.clone()), kind("v2", changed)])).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}
