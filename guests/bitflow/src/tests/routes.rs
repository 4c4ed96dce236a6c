use super::*;

#[test]
fn an_all_to_one_pod_is_told_its_valid_inputs_in_order() {
    let mut test = Test::new();
    test.step("agg", json!({"type": "all-to-one", "ingest": ingest("x", "y")}));
    test.settle();
    assert_eq!(test.fetch("/dataSources/agg-pod"), (404, json!([])));
    for number in [2, 1] {
        test.sources([number]);
        test.settle();
    }
    assert_eq!(test.written(), ["create Pod default/agg-pod"]);
    assert_eq!(
        test.fetch("/dataSources/agg-pod"),
        (200, json!(["http://192.0.2.1/s1", "http://192.0.2.1/s2"]))
    );

    let (uid, broken) = (test.uid("Pod", "agg-pod"), json!({"spec": {"url": "++fail://"}}));
    test.edit(SOURCE, "s1", broken.clone());
    assert!(test.error(SOURCE, "s1").contains("URL") && test.uid("Pod", "agg-pod") == uid);
    assert_eq!(test.fetch("/dataSources/agg-pod"), (200, json!(["http://192.0.2.1/s2"])));
    test.edit(SOURCE, "s2", broken);
    assert!(test.list("Pod").is_empty());
}

#[test]
fn the_small_routes_answer() {
    let mut test = Test::running(2);
    assert_eq!(test.call("GET", "/ip"), (200, "10.1.1.1".into()));
    assert_eq!(test.fetch("/health"), (200, json!({})));
    assert_eq!(
        test.fetch("/statistics"),
        (200, json!({"steps": 1, "sources": 4, "pods": 2, "respawning": 0}))
    );
    assert_eq!(test.call("POST", "/health").0, 405);
    let long = format!("/dataSources/{}", "a".repeat(20_000));
    for path in
        ["/", "/matchingSources/nope", "/matchingSources/", "/dataSources/", "/dataSources/a,b=c", &long]
    {
        assert_eq!(test.fetch(path).0, 404, "{path}");
    }
}

#[test]
fn nothing_is_answered_from_a_cache_that_is_out_of_sync() {
    let mut test = Test::running(1);
    test.set_available(SOURCE, false);
    assert_eq!(test.call("GET", "/dataSources/clean-pod-01806293").0, 503);
}

#[test]
fn namesakes_in_two_namespaces_are_told_apart() {
    let mut test = Test::running(1);
    for (kind, name) in [(STEP, "clean"), (SOURCE, "s1")] {
        let mut object = test.object(kind, name);
        object["metadata"] = json!({"namespace": "other", "name": name, "labels": {"x": "y"}});
        object["spec"]["url"] = "tcp://192.0.2.2:1".into();
        test.put(object);
    }
    test.settle();
    let path = "/dataSources/clean-pod-01806293";
    assert_eq!((test.fetch(path).0, test.fetch("/matchingSources").0), (409, 409));
    assert_eq!(test.fetch(&format!("{path}?namespace=default")).1, json!(["http://192.0.2.1/s1"]));
    test.patch("Pod", &format!("other/{}", PODS[0]), json!({"status": {"podIP": "10.1.1.1"}}));
    assert_eq!(test.fetch(path).1, json!(["tcp://192.0.2.2:1"]));
}

#[test]
fn a_source_label_means_nothing_on_an_all_to_one_pod() {
    let mut test = Test::new();
    test.sources([1]);
    test.clean(json!({"type": "all-to-one"}));
    test.start("clean-pod", "10.0.0.5");
    test.edit("Pod", "clean-pod", json!({"metadata": {"labels": {"bitflow-source-name": "gone"}}}));
    assert_eq!(test.names(SOURCE), ["output.clean-pod.out", "s1"]);
    assert_eq!(test.fetch("/dataSources/clean-pod"), (200, json!(["http://192.0.2.1/s1"])));
}
