use super::*;

#[test]
fn pods_of_all_steps_are_created_at_their_final_size() {
    let mut test = Test::new();
    test.sources(1..=5);
    test.clean(json!({}));
    test.settle();
    assert_eq!(test.plans(), [5]);
    for pod in PODS {
        assert_eq!(test.container(pod)["resources"]["limits"], json!({"cpu": "25m", "memory": "53687091"}));
    }

    let mut test = Test::new();
    test.sources(1..=2);
    ["a", "b", "c"].iter().for_each(|step| test.step(step, json!({"ingest": ingest("x", "y")})));
    test.settle();
    assert_eq!((test.cpus(), test.writes().len()), (vec!["25m".into(); 6], 6));
}

#[test]
fn neighbours_are_resized_in_place_even_across_a_host_restart() {
    let mut test = Test::running(2);
    let outputs = |test: &Test| [0, 1].map(|index| test.uid(SOURCE, &format!("output.{}.out", PODS[index])));
    let before = outputs(&test);
    PODS[..2].iter().for_each(|pod| test.hold(pod, true));
    test.sources([3]);
    test.settle();
    assert_eq!(test.container(PODS[2])["resources"]["limits"], json!({"cpu": "50m", "memory": "107374182"}));
    let deletes = test.writes().into_iter().filter(|write| write.verb == "delete");
    assert_eq!(deletes.map(|write| write.body["gracePeriodSeconds"].clone()).collect::<Vec<_>>(), [30, 30]);
    assert_eq!(test.fetch("/respawning"), (200, json!(PODS[..2])));

    test.node("node0", "2", "4Gi");
    test.restart();
    test.settle();
    test.patch("Pod", &key(PODS[0]), json!({"metadata": {"finalizers": null}}));
    test.restart();
    test.hold(PODS[1], false);
    assert_eq!(test.cpus(), ["50m"; 3]);
    assert_eq!([test.node_of(PODS[0]), test.node_of(PODS[1])], ["node1"; 2]);
    assert_eq!(test.fetch("/respawning"), (200, json!([])));
    test.remove(SOURCE, "s3");
    assert_eq!(test.cpus(), ["100m"; 2]);
    assert_eq!(outputs(&test), before);
}

#[test]
fn a_restart_is_dropped_or_moved_when_things_change() {
    let mut test = Test::running(2);
    PODS[..2].iter().for_each(|pod| test.hold(pod, true));
    test.config(json!({"resource.limit": "0.2", "delete.grace.period": "-1s"}));
    test.settle();
    assert!(test.writes().iter().all(|write| write.body["gracePeriodSeconds"].is_null()));
    test.remove(SOURCE, "s2");
    assert_eq!(test.fetch("/respawning").1, json!([PODS[0]]));
    test.node("node2", "2", "4Gi");
    test.edit("Node", "node1", json!({"spec": {"unschedulable": true}}));
    PODS[..2].iter().for_each(|pod| test.hold(pod, false));
    assert_eq!((test.cpus(), test.node_of(PODS[0])), (vec!["200m".into()], "node2".into()));
}

#[test]
fn containers_count_across_steps() {
    let mut test = Test::running(2);
    let template = json!({"spec": {"containers": [{"name": "a"}, {"name": "b"}]}});
    test.step("gen", json!({"type": "singleton", "template": template}));
    test.settle();
    assert_eq!(test.cpus(), ["50m"; 4]);
}

#[test]
fn a_pod_that_someone_deletes_keeps_its_slot() {
    let mut test = Test::running(3);
    test.hold(PODS[0], true);
    test.remove("Pod", PODS[0]);
    test.hold(PODS[0], false);
    let expected =
        [format!("delete BitflowSource default/{OUTPUT}"), format!("create Pod default/{}", PODS[0])];
    assert_eq!(test.written(), expected);
}

#[test]
fn slots_always_grow() {
    let cases = [
        ("2", "2", 2, "5m"),
        ("2", "2", 3, "3m"),
        ("1", "4", 1, "10m"),
        ("1", "4", 2, "3m"),
        ("2", "0.5", 3, "3m"),
        ("2", "1.2", 3, "3m"),
        ("-3", "NaN", 2, "5m"),
        ("x", "", 1, "5m"),
    ];
    for (init, factor, count, cpu) in cases {
        let mut test = Test::new();
        test.node("node1", "100m", "1Gi");
        test.config(json!({"resource.buffer.init": init, "resource.buffer.factor": factor}));
        test.sources(1..=count);
        test.clean(json!({}));
        test.settle();
        assert_eq!(test.cpus(), vec![cpu; count], "{init} {factor} {count}");
    }
}

#[test]
fn a_node_can_choose_its_share() {
    let own = json!({"cpu": "7"});
    let half = json!({"cpu": "500m", "memory": "1Gi"});
    let usual = json!({"cpu": "100m", "memory": "214748365"});
    for (share, limits) in [("0.5", &half), ("abc", &usual), ("0", &own), ("1.1", &own)] {
        let mut test = Test::new();
        test.edit("Node", "node1", json!({"metadata": {"annotations": {"bitflow-resource-limit": share}}}));
        test.sources([1]);
        test.clean(json!({"template": {"spec": {"containers": [{"resources": {"limits": own}}]}}}));
        test.settle();
        assert_eq!(test.container(PODS[0])["resources"]["limits"], *limits);
    }
}

#[test]
fn pods_on_a_node_that_is_not_ready_are_left_alone() {
    let mut test = Test::running(1);
    let status = json!({"allocatable": {"cpu": "4"}, "conditions": [{"type": "Ready", "status": "False"}]});
    test.edit("Node", "node1", json!({"status": status}));
    assert_eq!(test.cpus(), ["100m"]);
    test.node("node1", "4", "4Gi");
    test.settle();
    assert_eq!(test.cpus(), ["200m"]);
}

#[test]
fn a_pod_is_not_resized_on_a_node_that_would_not_take_it_back() {
    let taint = json!({"taints": [{"key": "k", "effect": "NoSchedule"}], "unschedulable": null});
    for spec in [json!({"unschedulable": true, "taints": null}), taint] {
        let mut test = Test::running(1);
        test.edit("Node", "node1", json!({"spec": spec}));
        test.config(json!({"resource.limit": "0.2"}));
        test.settle();
        assert_eq!(test.written(), [""; 0], "{spec}");
        test.edit("Node", "node1", json!({"spec": null}));
        assert_eq!(test.cpus(), ["200m"]);
    }
}

#[test]
fn a_pod_that_ends_up_on_a_cordoned_node_is_created_once() {
    let rule = json!({"key": "kubernetes.io/hostname", "operator": "In", "values": ["node1"]});
    let required = json!({"nodeSelectorTerms": [{"matchExpressions": [rule]}]});
    let waits =
        json!({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}});
    for spec in [waits, json!({"tolerations": [{"operator": "Exists"}]})] {
        let mut test = Test::new();
        test.patch("Node", "node1", json!({"spec": {"unschedulable": true}}));
        test.sources([1]);
        test.clean(json!({"template": {"spec": spec}}));
        test.settle();
        test.edit("Pod", PODS[0], json!({"spec": {"nodeName": "node1"}}));
        test.advance(Duration::from_secs(600));
        assert_eq!(test.written(), [format!("create Pod default/{}", PODS[0])], "{spec}");
        test.edit("Node", "node1", json!({"spec": null}));
        assert_eq!(test.cpus(), ["100m"]);
    }
}

#[test]
fn a_pod_that_its_template_binds_is_resized_on_a_cordoned_node() {
    let mut test = Test::new();
    test.patch("Node", "node1", json!({"spec": {"unschedulable": true}}));
    test.sources([1]);
    test.clean(json!({"template": {"spec": {"nodeName": "node1"}}}));
    test.settle();
    test.config(json!({"resource.limit": "0.2"}));
    test.settle();
    assert_eq!(test.cpus(), ["200m"]);
}

#[test]
fn a_throttled_resize_is_postponed_and_creation_is_not() {
    let mut test = Test::running(2);
    test.config(json!({"state.validation.period": "1m30s", "state.validation.heartbeat": "0"}));
    test.sources([3]);
    test.settle();
    test.sources([4, 5]);
    test.restart();
    test.advance(Duration::from_secs(89));
    assert_eq!(test.cpus(), ["50m", "50m", "25m", "50m", "25m"]);
    test.advance(Duration::from_secs(1));
    assert_eq!(test.cpus(), ["25m"; 5]);
}

#[test]
fn an_injected_container_causes_no_restart() {
    let mut test = Test::running(2);
    let containers = json!([test.container(PODS[0]), {"name": "proxy"}]);
    test.edit("Pod", PODS[0], json!({"spec": {"containers": containers}}));
    assert_eq!(test.written(), [""; 0]);
}
