use base64::{Engine, prelude::BASE64_STANDARD};
use tenon_sdk::testing::http::{Incoming, Response};

use crate::*;

fn send(test: &mut Harness, method: &str, path: &str, body: &Value) -> Response {
    test.request(Incoming {
        method: method.into(),
        path: path.into(),
        body: body.to_string().into(),
        ..Incoming::default()
    })
}

fn creation(pod: Value) -> Value {
    let kind = json!({"group": "", "version": "v1", "kind": "Pod"});
    json!({"request": {"uid": "7", "kind": kind, "operation": "CREATE", "namespace": "default", "object": pod}})
}

/// The answer, with its patch decoded.
fn review(test: &mut Harness, review: &Value) -> Value {
    let body: Value = serde_json::from_slice(&send(test, "POST", "/probe?timeout=10s", review).body).unwrap();
    let mut response = body["response"].clone();
    assert_eq!((&body["kind"], &response["uid"]), (&"AdmissionReview".into(), &"7".into()));
    if let Some(patch) = response["patch"].as_str() {
        response["patch"] = serde_json::from_slice(&BASE64_STANDARD.decode(patch).unwrap()).unwrap();
    }
    response
}

#[test]
fn a_new_pod_gets_the_keys_of_the_claimed_employers_that_select_it() {
    let mut test = start(&[]);
    for (name, change) in [
        ("unlabelled", json!({"metadata": {"labels": null}})),
        ("unclaimed", json!({"spec": {"class": "another"}})),
        ("narrower", json!({"spec": {"selector": {"tier": "a"}}})),
        ("empty", json!({"spec": {"selector": {"app": null}}})),
        ("malformed", json!({"spec": {"selector": 7}})),
    ] {
        test.put(employer(name));
        test.patch("Pool", &format!("default/{name}"), change);
    }
    let value = json!({EXPECTATIONS: format!(r#"{{"expectedFinalizers":{{"Pool/default/web":"{HOLD}"}}}}"#)});
    let patch = json!([{"op": "add", "path": "/metadata/annotations", "value": value}]);
    let expected = json!({"uid": "7", "allowed": true, "patchType": "JSONPatch", "patch": patch});
    assert_eq!(review(&mut test, &creation(pod("a"))), expected);
}

#[test]
fn a_pod_with_no_employer_keeps_its_annotations_and_gets_an_empty_one() {
    let response = review(&mut start(&[]), &creation(json!({"metadata": {"annotations": {"a": "b"}}})));
    let path = "/metadata/annotations/pod.kusionstack.io~1available-conditions";
    assert_eq!(response["patch"], json!([{"op": "add", "path": path, "value": "{}"}]));
}

#[test]
fn a_pod_with_a_malformed_annotation_is_refused() {
    let pod = json!({"metadata": {"annotations": {EXPECTATIONS: r#"{"expectedFinalizers": []}"#}}});
    let response = review(&mut start(&[]), &creation(pod));
    assert_eq!(response["allowed"], false);
    assert!(response["status"]["message"].as_str().unwrap().contains(EXPECTATIONS));
}

#[test]
fn dry_runs_updates_and_other_kinds_pass_unchanged() {
    for (field, value) in
        [("dryRun", json!(true)), ("operation", json!("UPDATE")), ("kind", json!({"kind": "Secret"}))]
    {
        let mut request = creation(pod("a"));
        request["request"][field] = value;
        assert_eq!(review(&mut start(&[]), &request), json!({"uid": "7", "allowed": true}));
    }
}

#[test]
fn a_request_that_cannot_be_answered_gets_an_http_error() {
    let (mut test, good) = (start(&[]), creation(pod("a")));
    assert_eq!(send(&mut test, "POST", "/other", &good).status, 404);
    assert_eq!(send(&mut test, "GET", "/probe", &good).status, 405);
    assert_eq!(send(&mut test, "POST", "/probe", &json!({})).status, 400);
    test.set_available("Pool", false);
    assert_eq!(send(&mut test, "POST", "/probe", &good).status, 503);
}
