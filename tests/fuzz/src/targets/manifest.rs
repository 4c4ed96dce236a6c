//! A manifest survives printing, and what has been accepted can be used.

use serde_json::json;
use tenon_model::Manifest;

use super::assert_printable;
use crate::{Properties, Target};

pub(super) const MANIFEST: Target = Target {
    name: "manifest",
    seeds: &[
        r#"{"manifestVersion":1,"name":"m","version":"1.0","oneAtATime":true,
"controllers":[{"name":"c","kind":"Pod","selector":"a in (b),!c","finalizers":["x.io/f"]}],
"kinds":[{"alias":"Pod","apiVersion":"v1","kind":"Pod","verbs":["read","evict"],"subresources":["log"]},
{"alias":"W","apiVersion":"x.io/v1","kind":"W","plural":"ws","verbs":["apply"],"finalizers":["x.io/*"]}],
"crds":["kind: CustomResourceDefinition\nspec: {names: &n {kind: W}, again: *n}"]}"#,
        r##"{"manifestVersion":1,"name":"m","version":"1","controllers":[{"name":"c","kind":"P"}],
"kinds":[{"alias":"P","apiVersion":"v1","kind":"Pod","verbs":["read"]}],
"settings":{"type":"object","additionalProperties":false,"properties":{"a":{"$ref":"#/$defs/a"},"n":{"multipleOf":2}},
"$defs":{"a":{"anyOf":[{"type":"string","pattern":"^x+$"},{"items":{"$ref":"#"}}]}}}}"##,
    ],
    words: r##"{ } [ ] , " * / - . a 1 "optional":true, "members":true, "selector":"a", "$ref":"#", "not":{}, "allOf":[{"$ref":"#"}], "required":["a"], "$id":"a", null"##,
    properties: Properties::OfText(check),
};

fn check(text: &str) -> Option<()> {
    let manifest = Manifest::parse(text).inspect_err(assert_printable).ok()?;
    let reread = Manifest::parse(&json!(manifest).to_string()).expect("what is printed is accepted");
    // Printing can change the last digit of a float, and only a schema holds any.
    assert_eq!(Manifest { settings: manifest.settings.clone(), ..reread }, manifest);

    assert!(manifest.crd_objects().is_ok());
    for (index, controller) in manifest.controllers.iter().enumerate() {
        let primary = &manifest.kinds[manifest.primary_source(index).kind];
        assert!(primary.alias == controller.kind && primary.is_readable());
    }
    for settings in [json!({}), json!({"a": [{"a": "xx"}, {"m": 1}], "n": 3, "\u{1b}": null})] {
        _ = manifest.check_settings(&settings).inspect_err(assert_printable);
    }
    Some(())
}
