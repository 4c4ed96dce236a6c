//! What is taken from other writers, and what is left to them.

use serde_json::{Value, json};

use super::{Cause, Ownership, applied, collision::Parts, footprint, merged};
use crate::{Object, Type, json, marks};

fn object(mut content: Value) -> Value {
    json::merge(&mut content, &json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}}));
    content
}

fn marked(content: Value, mark: &str) -> Value {
    let mut object = object(content);
    footprint::record(&mut object, mark);
    object
}

fn managed(entries: &[(&str, &str, Value)]) -> Ownership {
    let entry = |(manager, operation, fields): &(&str, &str, Value)| json!({"manager": manager, "operation": operation, "fieldsV1": fields});
    Ownership::new(&entries.iter().map(entry).collect(), "tenon/p/c")
}

fn keys(names: &[&str]) -> Value {
    Value::Object(names.iter().map(|name| (format!("f:{name}"), json!({}))).collect())
}

#[test]
fn a_dropped_key_goes_whoever_claims_it_and_others_keys_stay() {
    let mut live = marked(json!({"data": {"a": "1", "b": ""}}), marks::FIELDS);
    live["data"]["password"] = "theirs".into();
    let body = object(json!({"data": {"a": "1"}}));
    let restored = managed(&[("restore", "Update", json!({"f:data": keys(&["a", "b", "password"])}))]);
    assert!(footprint::may_remove(&live, &body));
    assert_eq!(merged(&live, &body, Some(&restored))["data"], json!({"a": "1", "password": "theirs"}));
    assert!(!footprint::may_remove(&live, &object(json!({"data": {"a": "2", "b": "3", "c": "4"}}))));
}

#[test]
fn without_a_footprint_the_policys_earlier_managers_say_what_it_applied() {
    let live = object(json!({"data": {"a": "1", "b": "2", "password": "theirs"}}));
    let ownership = managed(&[
        ("tenon/old-name/c", "Apply", json!({"f:data": keys(&["a", "b"])})),
        ("old", "Update", json!({"f:data": keys(&["b", "password"])})),
    ]);
    let after = merged(&live, &object(json!({"data": {"a": "1"}})), Some(&ownership));
    assert_eq!(after["data"], json!({"a": "1", "password": "theirs"}));
}

#[test]
fn a_key_that_someone_else_applies_stays_unless_the_object_was_taken_over_from_them() {
    let mut live = marked(json!({"data": {"a": "1", "b": "2"}}), marks::FIELDS);
    let ownership = managed(&[("helm", "Apply", json!({"f:data": keys(&["a", "b"])}))]);
    let data =
        |live: &Value| merged(live, &object(json!({"data": {"a": "1"}})), Some(&ownership))["data"].clone();
    assert_eq!(data(&live), json!({"a": "1", "b": "2"}));
    marks::set(&mut live, marks::PREDECESSORS, ownership.appliers().unwrap());
    assert_eq!(data(&live), json!({"a": "1"}));
}

#[test]
fn what_another_policy_applied_stays_when_its_object_is_adopted() {
    let mut live = marked(json!({"data": {"password": "1"}}), marks::FIELDS);
    marks::set(&mut live, marks::APPLIED, "other:digest");
    let mut body = object(json!({"data": {"user": "u"}}));
    applied::stamp(&mut body, "p", None);
    let data = |manager| {
        let ownership = managed(&[(manager, "Apply", json!({"f:data": keys(&["password"])}))]);
        merged(&live, &body, Some(&ownership))["data"].clone()
    };
    assert_eq!(data("tenon/other/vault"), json!({"password": "1", "user": "u"}));
    assert_eq!(data("tenon/other/c"), json!({"user": "u"}), "the same controller under its former policy");
}

#[test]
fn replicas_that_another_manager_claims_stay() {
    let live = marked(json!({"spec": {"replicas": 5, "paused": true}}), marks::FIELDS);
    let ownership = managed(&[("scaler", "Update", json!({"f:spec": keys(&["replicas", "paused"])}))]);
    assert_eq!(merged(&live, &object(json!({"spec": {}})), Some(&ownership))["spec"], json!({"replicas": 5}));
}

#[test]
fn created_keys_go_only_when_their_map_is_applied_and_nobody_has_changed_them() {
    let live = marked(
        json!({"type": "Opaque", "data": {"user": "u", "token": "t", "rotated": "r"}}),
        marks::CREATED,
    );
    let annotations = json!({"f:annotations": keys(&[marks::CREATED])});
    let ownership = managed(&[
        (
            "tenon/p/c",
            "Update",
            json!({"f:metadata": annotations, "f:type": {}, "f:data": keys(&["user", "token"])}),
        ),
        ("rotator", "Update", json!({"f:data": keys(&["rotated"])})),
    ]);
    let after = |content| merged(&live, &object(content), Some(&ownership));
    assert_eq!(after(json!({"metadata": {"labels": {"a": "b"}}}))["data"], live["data"]);
    let after = after(json!({"data": {"user": "u"}}));
    assert_eq!((&after["data"], &after["type"]), (&json!({"user": "u", "rotated": "r"}), &json!("Opaque")));
}

#[test]
fn a_dropped_item_goes_but_not_its_twin_with_another_protocol() {
    let mut live = marked(json!({"ports": [{"port": 53}]}), marks::FIELDS);
    live["ports"] = json!([{"port": 53, "protocol": "UDP"}, {"port": 53, "protocol": "TCP"}]);
    let ports = json!({r#"k:{"port":53,"protocol":"UDP"}"#: {".": {}}, r#"k:{"port":53,"protocol":"TCP"}"#: {".": {}}});
    let ownership = managed(&[("old", "Update", json!({"f:ports": ports}))]);
    let after = merged(&live, &object(json!({"ports": [{"port": 80}]})), Some(&ownership));
    assert_eq!(after["ports"], json!([{"port": 53, "protocol": "UDP"}, {"port": 80}]));
}

#[test]
fn only_what_others_wrote_is_removed_for_a_collision() {
    let ports = |list: &[(u16, &str)]| -> Value {
        json!({"ports": list.iter().map(|(port, name)| json!({"port": port, "name": name})).collect::<Value>()})
    };
    let claims =
        json!({"f:spec": {"f:ports": {r#"k:{"port":81}"#: {".": {}}, r#"k:{"port":9}"#: {".": {}}}}});
    let ownership = managed(&[("edit", "Update", claims)]);
    let remedies = |live: Value, applied: Value, reason: &str, field: &str, message: &str| -> Vec<Value> {
        let (live, applied) = (object(json!({"spec": live})), object(json!({"spec": applied})));
        let merged = merged(&live, &applied, Some(&ownership));
        let cause =
            Cause { reason: format!("FieldValue{reason}"), field: field.into(), message: message.into() };
        let parts = Parts { merged: &merged, live: &live, applied: &applied, claims: ownership.on(&live) };
        parts.remedies(&[cause]).iter().map(|object| object["spec"].clone()).collect()
    };

    let (edited, wanted) = (ports(&[(81, "http"), (9, "metrics")]), ports(&[(80, "http")]));
    let cured = remedies(edited, wanted, "Duplicate", "spec.ports[2].name", "");
    assert_eq!(cured, [ports(&[(9, "metrics"), (80, "http")])]);
    let own_twins = ports(&[(80, "http"), (82, "http")]);
    assert!(remedies(ports(&[(9, "metrics")]), own_twins, "Duplicate", "spec.ports[2].name", "").is_empty());

    let (rolling, recreate) =
        (json!({"s": {"type": "R", "rolling": {"n": 1}}}), json!({"s": {"type": "Recreate"}}));
    let strategy =
        |reason, message| remedies(rolling.clone(), recreate.clone(), reason, "spec.s.rolling", message);
    assert_eq!(strategy("Forbidden", ""), std::slice::from_ref(&recreate));
    assert!(strategy("Invalid", "must be less than 3").is_empty());
    assert!(strategy("Forbidden", "field is immutable").is_empty());

    let (get, socket) =
        (json!({"probe": {"get": {"p": 1}, "period": 5}}), json!({"probe": {"socket": {"p": 1}}}));
    let guesses =
        remedies(get, socket, "Forbidden", "spec.probe.socket", "may not specify more than 1 handler type");
    assert_eq!(guesses[0], json!({"probe": {"socket": {"p": 1}, "period": 5}}));
}

#[test]
fn an_object_is_in_effect_without_its_mark_but_not_with_other_content() {
    let pod = |args: &[&str], cpu: &str| {
        let container =
            json!({"name": "c", "args": args, "tty": false, "resources": {"limits": {"cpu": cpu}}});
        let mut pod = object(json!({"spec": {"containers": [container]}}));
        applied::stamp(&mut pod, "p", None);
        pod
    };
    let stored =
        json!({"name": "c", "args": ["a", "b"], "resources": {"limits": {"cpu": "1"}}, "image": "default"});
    let live = object(json!({"spec": {"containers": [{"name": "sidecar"}, stored]}}));
    let live = Object::parse(&live.to_string(), &Type::new("v1", "Pod")).unwrap();
    let is_in_effect = |desired| applied::is_in_effect(&desired, &live, None);
    assert!(is_in_effect(pod(&["a", "b"], "1000m")));
    assert!(!is_in_effect(pod(&["a"], "1000m")));
    assert!(!is_in_effect(pod(&["a", "b"], "2")));
}
