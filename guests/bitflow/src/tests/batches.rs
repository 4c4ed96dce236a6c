//! More objects than one pass writes, or reads by name.

use super::*;

fn put_pods(test: &Test, prefix: &str, count: usize, labels: &Value) {
    (0..count).for_each(|n| test.put_pod(&format!("{prefix}{n}"), labels.clone(), json!({})));
}

#[test]
fn more_pods_than_one_batch_are_all_created_and_all_restarted() {
    let mut test = Test::new();
    test.node("node1", "1024", "4Gi");
    test.sources(1..=510);
    test.clean(json!({}));
    test.only_controllers(&["step", "restart"]);
    test.settle();
    assert_eq!((test.cpus(), test.writes().len()), (vec!["200m".into(); 510], 510));
    test.config(json!({"resource.limit": "0.2"}));
    test.settle();
    assert_eq!(test.cpus(), ["400m"; 510]);
}

#[test]
fn large_pods_are_spread_over_several_plans() {
    let mut test = Test::new();
    test.sources(1..=5);
    let container = json!({"name": "main", "image": "a", "args": ["x".repeat(600_000)]});
    test.clean(json!({"template": {"spec": {"containers": [container]}}}));
    test.settle();
    assert_eq!(test.plans(), [4, 1]);
    assert_eq!(test.cpus(), ["25m"; 5]);
}

fn own() -> Value {
    json!({"controller": "bitflow", "bitflow-step-name": "clean"})
}

#[test]
fn deletions_go_in_batches_whatever_their_cause() {
    let mut test = Test::new();
    put_pods(&test, "own", 501, &own());
    put_pods(&test, "stray", 501, &json!({"controller": "bitflow"}));
    // So that every cause finds them all.
    test.fail(Fault::on("delete", "Pod").code(500).times(usize::MAX));
    let deletes = |test: &mut Test, controller| {
        let writes = test.reconcile(controller, "default/clean").writes;
        writes.iter().filter(|write| write.verb == "delete").count()
    };
    for spec in [json!({}), json!({"type": "all-to-one"}), json!({"type": "invalid"})] {
        test.clean(spec.clone());
        assert_eq!(deletes(&mut test, "step"), 500, "{spec}");
    }
    assert_eq!(deletes(&mut test, "restart"), 500);
    test.delete(STEP, "default/clean");
    assert_eq!(deletes(&mut test, "step"), 500);
}

#[test]
fn a_batch_of_deletions_that_linger_brings_the_next() {
    let mut test = Test::new();
    test.only_controllers(&["step"]);
    for name in (0..510).map(|n| format!("p{n}")) {
        let metadata = json!({"name": name, "labels": own(), "finalizers": ["example.com/slow"]});
        test.put(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata}));
    }
    test.clean(json!({"type": "all-to-one"}));
    test.settle();
    assert_eq!(test.plans(), [500, 10]);
}

#[test]
fn kept_pods_hold_up_no_deletion() {
    let mut test = Test::new();
    for name in (0..500).map(|n| format!("kept{n}")) {
        let metadata = json!({"name": name, "labels": own(), "annotations": {"tenon.dev/keep": "true"}});
        test.put(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata}));
    }
    test.put_pod("last", own(), json!({}));
    test.clean(json!({}));
    test.reconcile("step", "default/clean");
    assert_eq!(test.written(), ["delete Pod default/last"]);
}

#[test]
fn the_last_of_many_producers_still_has_a_vote() {
    let mut test = Test::new();
    test.node("node2", "2", "4Gi");
    for n in 0..=120 {
        test.source(&format!("s{n:03}"), json!({"x": "y", "bitflow-pod": format!("p{n}")}));
    }
    test.put_pod("p120", json!({}), json!({"nodeName": "node2"}));
    test.step("agg", json!({"type": "all-to-one", "ingest": ingest("x", "y")}));
    test.reconcile("step", "default/agg");
    assert_eq!(test.node_of("agg-pod"), "node2");
}

#[test]
fn names_that_are_taken_hold_up_no_pod_and_take_no_slot() {
    let mut test = Test::new();
    test.only_controllers(&["step", "restart"]);
    for n in 0..120 {
        test.source(&format!("a{n}"), json!({"x": "y"}));
        let hash = crate::names::digest(&format!("clean--a{n}")) >> 32;
        test.put_pod(&format!("clean-pod-{hash:08x}"), json!({}), json!({"containers": []}));
    }
    test.sources([1]);
    test.clean(json!({}));
    test.settle();
    assert_eq!(test.container(PODS[0])["resources"]["limits"]["cpu"], "100m");
    assert!(test.events("NameTaken")[0].message.ends_with("and 117 more"));
}

#[test]
fn a_step_with_more_outputs_than_a_pass_can_write_keeps_its_pod_and_says_so() {
    let mut test = Test::new();
    test.only_controllers(&["step"]);
    let outputs =
        (0..9_991).map(|n| json!({"name": format!("o{n}"), "url": "tcp://:1", "labels": {"a": "b"}}));
    test.step("gen", json!({"type": "singleton", "outputs": Value::from_iter(outputs)}));
    test.settle();
    assert_eq!(test.list("Pod").len(), 1);
    assert!(test.events("OutputSkipped")[0].message.contains("more than 9990 entries"));
}
