use super::*;

/// Ten steps, each with a tenth of the sources, and every pod started.
fn fleet(sources: usize) -> Test {
    let mut test = Test::new();
    for index in 0..10 {
        let outputs = output("out", "tcp://:9000", json!({"k": "v"}));
        test.step(
            &format!("step{index}"),
            json!({"ingest": ingest("n", &index.to_string()), "outputs": outputs}),
        );
    }
    (0..sources).for_each(|index| test.source(&format!("s{index}"), json!({"n": (index % 10).to_string()})));
    test.settle();
    assert_eq!(test.writes().len(), sources);
    test.clear_history();
    for pod in test.names("Pod") {
        test.edit("Pod", &pod, json!({"spec": {"nodeName": "node1"}, "status": {"podIP": "10.0.0.5"}}));
    }
    test
}

#[test]
fn heartbeats_and_unrelated_objects_cause_no_pass() {
    let mut test = Test::running(2);
    test.edit("Node", "node1", json!({"metadata": {"annotations": {"a": "old"}}}));
    test.clear_history();
    let conditions =
        json!([{"type": "Ready", "status": "True", "lastHeartbeatTime": "2025-01-01T00:00:10Z"}]);
    test.edit(
        "Node",
        "node1",
        json!({"metadata": {"annotations": {"a": "b"}}, "status": {"conditions": conditions}}),
    );
    test.put_pod("web", json!({"app": "web"}), json!({"nodeName": "node1"}));
    test.put_yaml("{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}");
    test.remove("Pod", "web");
    assert_eq!(test.passes().len(), 0);
}

#[test]
fn a_starting_pod_wakes_no_pass_that_reads_lists() {
    let test = fleet(40);
    assert!(test.passes().iter().all(|pass| ["pod", "source"].contains(&pass.controller.as_str())));
    assert_eq!((test.passes().len(), test.writes().len()), (3 * 40, 40));
}

#[test]
fn one_more_source_costs_the_same_few_passes_at_any_size() {
    let costs = [20, 60].map(|sources| {
        let mut test = fleet(sources);
        test.clear_history();
        test.source("more", json!({"n": "3"}));
        test.settle();
        (test.passes().len(), test.writes().len())
    });
    assert_eq!(costs[0], costs[1]);
    assert!(costs[0].0 <= 6 && costs[0].1 == 1, "{costs:?}");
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
    let plans: Vec<_> =
        test.passes().iter().map(|pass| pass.writes.len()).filter(|count| *count > 0).collect();
    assert_eq!(plans, [4, 1]);
    assert_eq!(test.cpus(), ["25m"; 5]);
}

#[test]
fn the_heartbeat_can_be_switched_off_and_on() {
    let mut test = Test::running(1);
    for (heartbeat, passes) in [("2m", 5), ("0", 0), ("5m", 2)] {
        test.config(json!({"state.validation.heartbeat": heartbeat}));
        test.settle();
        test.clear_history();
        test.advance(Duration::from_secs(600));
        assert_eq!((test.passes().len(), test.writes().len()), (passes, 0));
    }
}
