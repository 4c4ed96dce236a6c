use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use super::*;

fn manifest() -> Manifest {
    let spec =
        json!({"group": "a.test", "names": {"kind": "Pool"}, "versions": [{"name": "v1"}, {"name": "v2"}]});
    let crd = json!({"kind": "CustomResourceDefinition", "metadata": {"name": "pools.a.test"}, "spec": spec});
    let webhook = |role| json!({"name": role, "type": role, "kind": "Pool"});
    let manifest = json!({
        "manifestVersion": 1, "name": "m", "version": "1", "controllers": [], "crds": [crd.to_string()],
        "kinds": [{"alias": "Pool", "apiVersion": "a.test/v2", "kind": "Pool"}],
        "webhooks": (["mutating", "validating", "conversion"].map(webhook)),
    });
    Manifest::parse(&manifest.to_string()).unwrap()
}

fn post(path: &str, request: &Value) -> Incoming {
    let body = json!({"request": request}).to_string().into();
    Incoming { method: "POST".into(), path: format!("{path}?timeout=10s"), body, ..Incoming::default() }
}

fn creation(version: &str) -> Value {
    let kind = json!({"group": "a.test", "version": version, "kind": "Pool"});
    json!({"uid": "7", "kind": kind, "operation": "CREATE", "object": {"spec": {"a/b": 1}}})
}

/// The `response` of the review, if the guest were to answer with `verdict`.
fn exchange(request: &Incoming, verdict: &Value) -> Result<Value, String> {
    let answer = Response { status: 200, headers: Vec::new(), body: verdict.to_string().into() };
    let response = match Review::read(&manifest(), request) {
        Ok(review) => review.unwrap().complete(answer).map_err(|error| error.message)?,
        Err(own) => own,
    };
    let body = serde_json::from_slice::<Value>(&response.body);
    body.map(|body| body["response"].clone()).map_err(|_| response.status.to_string())
}

#[test]
fn only_a_mutating_webhook_that_refuses_nothing_makes_a_patch() {
    let changed = json!({"object": {"spec": {"a/b": 2}}, "warnings": ["w"]});
    let response = exchange(&post("/mutating", &creation("v2")), &changed).unwrap();
    let patch: Value = parse(&BASE64_STANDARD.decode(response["patch"].as_str().unwrap()).unwrap()).unwrap();
    assert_eq!(patch, json!([{"op": "replace", "path": "/spec/a~1b", "value": 2}]));
    let plain = json!({"uid": "7", "allowed": true, "warnings": ["w"]});
    assert_eq!(exchange(&post("/validating", &creation("v2")), &changed), Ok(plain));
    let refused = json!({"uid": "7", "allowed": false, "status": {"code": 400, "message": "a; b"}});
    let verdict = json!({"object": {}, "refusals": ["a", "b"]});
    assert_eq!(exchange(&post("/mutating", &creation("v2")), &verdict), Ok(refused));
}

#[test]
fn a_misspelt_verdict_or_another_version_is_never_taken_for_consent() {
    let error = exchange(&post("/validating", &creation("v2")), &json!({"allowed": false})).unwrap_err();
    assert!(error.contains("unknown field `allowed`"), "{error}");
    assert_eq!(exchange(&post("/validating", &creation("v1")), &json!({})), Err("400".into()));
}

#[test]
fn a_whole_review_is_passed_on_as_it_is() {
    let own = json!({"uid": "7", "allowed": false, "auditAnnotations": {"a": "b"}});
    assert_eq!(exchange(&post("/validating", &creation("v2")), &json!({"response": own})), Ok(own));
}

#[test]
fn a_converted_object_keeps_its_identity_and_whatever_was_left_out() {
    let metadata = json!({"name": "p", "uid": "u", "labels": {"a": "b"}});
    let old =
        json!({"apiVersion": "a.test/v1", "kind": "Pool", "metadata": metadata, "spec": 1, "status": 2});
    let request =
        |desired| post("/conversion", &json!({"uid": "7", "desiredAPIVersion": desired, "objects": [old]}));
    let new = json!({"metadata": {"name": "other", "annotations": {"c": "d"}}, "spec": 3, "status": null});
    let mut expected = old.clone();
    let changes = json!({"apiVersion": "a.test/v2", "metadata": {"annotations": {"c": "d"}}, "spec": 3});
    crate::json::merge(&mut expected, &changes);
    let response = exchange(&request("a.test/v2"), &json!({"objects": [new]})).unwrap();
    assert_eq!(response["convertedObjects"], json!([expected]));
    assert!(
        exchange(&request("a.test/v2"), &json!({"objects": []})).unwrap_err().contains("0 objects for 1")
    );
    assert_eq!(Vec::from_iter(versions_in(&request("a.test/v3"))), ["a.test/v1", "a.test/v3"]);
}
