//! What hooks are sent, and what follows from their replies.

use std::time::Duration;

use super::*;

fn names(group: &Value) -> Vec<&str> {
    group.as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn each_version_names_children_in_its_own_way() {
    for (version, name) in [("v1", "goats-0"), ("v2", "default/goats-0")] {
        let children = json!([{"apiVersion": "v1", "resource": "pods"}, {"apiVersion": "apps/v1", "resource": "statefulsets"}]);
        let controller = controller(json!({"childResources": children, "hooks": hooks(&["sync"], version)}));
        let (mut test, calls) = start(&controller, |_, request| numbered_pods(request));
        test.put(herd());
        test.settle();
        let request = last_request(&calls);
        assert_eq!(names(&request), ["children", "controller", "finalizing", "parent", "related"]);
        assert_eq!(
            (names(&request["children"]["Pod.v1"])[0], &request["children"]["StatefulSet.apps/v1"]),
            (name, &json!({}))
        );
        assert_eq!(
            (&request["controller"], &parent(&test)["status"]),
            (&controller, &json!({"replicas": 3, "observedGeneration": 1}))
        );
    }
}

#[test]
fn a_bad_reply_changes_nothing_and_is_explained_in_an_event() {
    let pod = |metadata| {
        json!({"children": [{"apiVersion": "v1", "kind": "Pod", "metadata": metadata}]}).to_string()
    };
    for (status, body, cause) in [
        (500, "out of hay".into(), "the sync hook failed: it answered 500: out of hay"),
        (204, String::new(), "it answered 204"),
        (429, String::new(), "it answered 429"),
        (200, "null".into(), "its reply is not a JSON object"),
        (200, r#"{"childs": []}"#.into(), "unknown field \"childs\""),
        (200, r#"{"children": [], "children": []}"#.into(), "duplicate field"),
        (200, r#"{"children": {}}"#.into(), "its reply: children: invalid type"),
        (
            200,
            r#"{"children": [{"apiVersion": "v1", "kind": "Secret"}]}"#.into(),
            "lists no resource for the kind \"Secret\"",
        ),
        (200, pod(json!(7)), "child number 1: metadata.name is missing"),
        (200, pod(json!({"name": "a", "labels": []})), "metadata.labels of a must map names to text"),
        (200, pod(json!({"name": "a", "namespace": "other"})), "outside its parent's namespace"),
        (200, pod(json!({"name": "a"})), "do not match the parent's selector"),
    ] {
        let (mut test, _) =
            start(&controller(json!({"hooks": hooks(&["sync"], "v2")})), |_, request| numbered_pods(request));
        test.put(herd());
        test.settle();
        test.clear_history();
        test.on_http(move |_| Ok(http::Response { status, headers: Vec::new(), body: body.clone().into() }));
        test.restart();
        test.settle();
        let message = &test.events("SyncError")[0].message;
        assert!(message.contains(cause) && test.writes().is_empty(), "{cause}: {message}");
    }
}

#[test]
fn a_busy_hook_is_called_again_when_it_says() {
    for after in ["90", "Wed, 01 Jan 2025 00:01:30 GMT"] {
        let mut test = harness_with(policy, &controller(json!({})));
        test.on_http(move |_| {
            Ok(http::Response {
                status: 429,
                headers: vec![("retry-after".into(), after.into())],
                body: Vec::new(),
            })
        });
        test.put(herd());
        let report = test.reconcile("herds", "default/goats");
        assert_eq!((report.error, report.wake_at), (None, Some(test.now() + Duration::from_secs(90))));
    }
}

#[test]
fn the_sooner_of_the_period_and_the_replys_delay_wakes_the_parent() {
    for (delay, expected) in [(0.0, 60_000), (2.5, 2500), (1e300, 60_000)] {
        let (mut test, _) = start(
            &controller(json!({"resyncPeriodSeconds": 60})),
            move |_, _| json!({"resyncAfterSeconds": delay}),
        );
        test.put(herd());
        assert_eq!(
            test.reconcile("herds", "default/goats").wake_at,
            Some(test.now() + Duration::from_millis(expected))
        );
    }
}

#[test]
fn a_status_that_always_changes_causes_no_loop_where_status_changes_are_ignored() {
    let rule = json!({"apiVersion": "demo.example.com/v1", "resource": "herds", "ignoreStatusChanges": true});
    let count = |_: &str, request: &Value| json!({"status": {"calls": request["parent"]["status"]["calls"].as_u64().unwrap_or(0) + 1}});
    let (mut test, _) = start(&controller(json!({"parentResource": rule, "childResources": []})), count);
    test.put(herd());
    test.settle();
    set_version(&mut test, 2);
    test.settle();
    assert_eq!(parent(&test)["status"]["calls"], 2);
}

#[test]
fn the_finalizer_holds_a_parent_until_its_hook_is_done() {
    let hook = |name: &str, request: &Value| match name {
        "finalize" => {
            json!({"finalized": request["finalizing"] == true && request["children"]["Pod.v1"] == json!({})})
        }
        _ => numbered_pods(request),
    };
    let (mut test, _) = start(&controller(json!({"hooks": hooks(&["sync", "finalize"], "v1")})), hook);
    test.put(herd());
    test.settle();
    assert_eq!(parent(&test)["metadata"]["finalizers"], json!([FINALIZER]));
    test.patch("Pod", "default/goats-0", json!({"metadata": {"finalizers": ["test.dev/slow"]}}));
    test.delete("Herd", "default/goats");
    test.settle();
    assert_eq!((test.list("Herd").len(), test.list("Pod").len()), (1, 1));
    test.fail(tenon_sdk::testing::Fault::on("status", "Herd").code(422).times(100));
    test.patch("Herd", "default/goats", json!({"status": {"replicas": 1}}));
    test.patch("Pod", "default/goats-0", json!({"metadata": {"finalizers": null}}));
    test.settle();
    assert!(test.list("Herd").is_empty());
}

#[test]
fn a_finalizer_whose_hook_is_gone_is_removed() {
    let mut test = grazing("InPlace");
    test.patch("Herd", "default/goats", json!({"metadata": {"finalizers": [FINALIZER, "test.dev/other"]}}));
    test.settle();
    assert_eq!(parent(&test)["metadata"]["finalizers"], json!(["test.dev/other"]));
}

fn related(version: &str, rule: Value) -> (Harness, Calls) {
    let mut controller = controller(json!({"hooks": hooks(&["sync", "customize"], version)}));
    controller["metadata"]["annotations"] = json!({"tenon.dev/related": "v1/configmaps, v1/namespaces"});
    let hook = move |name: &str, _: &Value| {
        if name == "customize" { json!({"relatedResources": [rule]}) } else { json!({}) }
    };
    let (mut test, calls) = start(&controller, hook);
    test.put_yaml("{apiVersion: v1, kind: Namespace, metadata: {name: far, labels: {open: 'yes'}}}");
    for (namespace, name) in [("default", "a"), ("default", "b"), ("far", "a")] {
        test.put(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": namespace, "name": name, "labels": {"is": name}}}));
    }
    test.put(herd());
    test.settle();
    (test, calls)
}

#[test]
fn related_objects_are_those_that_the_rule_and_the_version_allow() {
    let open = json!({"matchLabels": {"open": "yes"}});
    for (version, mut rule, expected) in [
        ("v1", json!({}), Ok(&["a", "b"][..])),
        ("v1", json!({"names": ["b"]}), Ok(&["b"])),
        ("v2", json!({"names": ["a"]}), Ok(&["default/a", "far/a"])),
        (
            "v2",
            json!({"namespace": "default", "labelSelector": {"matchLabels": {"is": "a"}}}),
            Ok(&["default/a"]),
        ),
        ("v2", json!({"namespaceSelector": open}), Ok(&["far/a"])),
        ("v1", json!({"namespace": "far"}), Err("sees only its parent's namespace")),
        ("v1", json!({"namespaceSelector": open}), Err("sees only its parent's namespace")),
        ("v2", json!({"names": ["a"], "labelSelector": {}}), Err("names cannot go with a selector")),
        (
            "v2",
            json!({"resource": "secrets"}),
            Err("list v1/secrets in the controller's annotation tenon.dev/related"),
        ),
    ] {
        rule["apiVersion"] = json!("v1");
        rule.as_object_mut().unwrap().entry("resource").or_insert(json!("configmaps"));
        let (test, calls) = related(version, rule.clone());
        match expected {
            Ok(expected) => {
                assert_eq!(names(&last_request(&calls)["related"]["ConfigMap.v1"]), expected, "{rule}")
            }
            Err(cause) => assert!(test.events("SyncError")[0].message.contains(cause), "{rule}"),
        }
    }
}

#[test]
fn a_change_to_a_related_object_calls_the_hook() {
    let (mut test, calls) =
        related("v1", json!({"apiVersion": "v1", "resource": "configmaps", "names": ["a"]}));
    test.patch("ConfigMap", "default/a", json!({"data": {"feed": "hay"}}));
    test.settle();
    assert_eq!(last_request(&calls)["related"]["ConfigMap.v1"]["a"]["data"]["feed"], "hay");
}

#[test]
fn a_hook_gets_the_credentials_of_its_host_unless_it_has_its_own() {
    let secret = |name| json!({"namespace": "hooks", "name": name, "key": "token"});
    let shared = json!([
        {"host": "other.hooks", "authorization": {"secretRef": secret("wrong")}},
        {"host": "HERD.hooks", "authorization": {"secretRef": secret("shared")}, "caBundle": {"inline": "pem"}},
    ]);
    let service = json!({"name": "herd", "namespace": "hooks", "port": 443, "protocol": "https"});
    for (own, expected, trusts_pem) in
        [(Value::Null, "hooks/shared", true), (json!({"secretRef": secret("own")}), "hooks/own", false)]
    {
        let webhook = json!({"service": service, "path": "/sync", "timeout": "3s", "basicAuth": own});
        let mut test = harness_with(
            policy,
            &controller(json!({"endpointConfigs": shared, "hooks": {"sync": {"webhook": webhook}}})),
        );
        let (sender, sent) = std::sync::mpsc::channel();
        test.on_http(move |request| {
            Err(sender.send(request.clone()).map(|()| http::SendError::Timeout).unwrap())
        });
        test.put(herd());
        test.reconcile("herds", "default/goats");
        let request = sent.try_recv().unwrap();
        assert_eq!(
            (&*request.url, request.timeout),
            ("https://herd.hooks:443/sync", Some(Duration::from_secs(3)))
        );
        assert_eq!(
            (request.auth.unwrap().secret(), format!("{:?}", request.trust).contains("pem")),
            (expected, trusts_pem)
        );
    }
}
