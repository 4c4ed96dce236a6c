use super::*;

fn three_nodes() -> Test {
    let test = Test::new();
    ["node2", "node3"].iter().for_each(|name| test.node(name, "2", "4Gi"));
    test
}

/// Where the pod goes for a source that names `node2`, once that node and the step have been patched.
fn placed(node: Value, step: Value) -> String {
    let mut test = three_nodes();
    test.patch("Node", "node2", node);
    test.source("s1", json!({"x": "y", "nodename": "node2"}));
    test.clean(step);
    test.settle();
    test.node_of(PODS[0])
}

#[test]
fn a_pod_follows_its_source_to_a_usable_node() {
    let taint = |effect| json!({"spec": {"taints": [{"key": "k", "value": "v", "effect": effect}]}});
    let pod = |spec| json!({"template": {"spec": spec}});
    let tolerate = |toleration| pod(json!({"tolerations": [toleration]}));
    let cases = [
        (json!({}), json!({}), "node2"),
        (json!({"status": {"conditions": []}}), json!({}), "node1"),
        (json!({}), json!({"nodeLabels": {"kubernetes.io/hostname": ["node3", "node1"]}}), "node1"),
        (json!({}), pod(json!({"nodeSelector": {"kubernetes.io/hostname": "node3"}})), "node3"),
        (json!({"spec": {"unschedulable": true}}), json!({}), "node1"),
        (taint("NoSchedule"), json!({}), "node1"),
        (taint("PreferNoSchedule"), json!({}), "node2"),
        (taint("NoExecute"), tolerate(json!({"key": "k", "value": "v"})), "node2"),
        (taint("NoExecute"), tolerate(json!({"key": "k", "value": "w"})), "node1"),
        (taint("NoExecute"), tolerate(json!({"operator": "Exists"})), "node2"),
        (taint("NoExecute"), tolerate(json!({"operator": "Exists", "effect": "NoSchedule"})), "node1"),
        (json!({"metadata": {"labels": {"kubernetes.io/hostname": "second"}}}), json!({}), "second"),
        (json!({}), pod(json!({"nodeName": "node3"})), "node3"),
    ];
    for (node, step, expected) in cases {
        assert_eq!(placed(node.clone(), step.clone()), expected, "{node} {step}");
    }
}

#[test]
fn inputs_vote_by_label_or_by_producer() {
    let mut test = three_nodes();
    test.put_pod("p", json!({}), json!({"nodeName": "node3"}));
    test.source("s1", json!({"x": "y", "bitflow-pod": "p"}));
    test.source("s2", json!({"x": "y", "bitflow-pod": "p", "nodename": "missing"}));
    test.source("s3", json!({"x": "y", "nodename": "node2"}));
    test.source("s4", json!({"x": "y", "nodename": "node3"}));
    test.clean(json!({}));
    test.step("agg", json!({"type": "all-to-one", "ingest": ingest("x", "y")}));
    test.step("next", json!({"type": "all-to-one", "ingest": ingest("stage", "clean")}));
    test.start(PODS[2], "10.0.0.5");
    let nodes = [PODS[0], PODS[1], "agg-pod", "next-pod"].map(|pod| test.node_of(pod));
    assert_eq!(nodes, ["node3", "node1", "node3", "node2"]);
}

#[test]
fn least_containers_sees_earlier_placements() {
    let mut test = Test::new();
    test.node("node2", "2", "4Gi");
    test.sources(1..=4);
    test.clean(json!({"scheduler": "leastContainers"}));
    test.settle();
    assert_eq!([0, 1, 2, 3].map(|index| test.node_of(PODS[index])), ["node1", "node2", "node1", "node2"]);
    assert_eq!((test.cpus(), test.writes().len()), (vec!["100m".into(); 4], 4));
}

#[test]
fn random_uses_every_node() {
    let mut test = three_nodes();
    test.sources(1..=60);
    test.clean(json!({"scheduler": "random"}));
    test.settle();
    let nodes: Vec<_> = test.names("Pod").iter().map(|pod| test.node_of(pod)).collect();
    for node in ["node1", "node2", "node3"] {
        assert!(nodes.iter().filter(|it| *it == node).count() >= 10, "{nodes:?}");
    }
}

#[test]
fn the_first_scheduler_with_an_answer_wins() {
    for (scheduler, node) in [("mostCPU", "b"), ("mostMem", "a"), ("WRONG, mostCPU", "b"), ("WRONG", "")] {
        let mut test = Test::new();
        test.node("a", "1000m", "8Gi");
        test.node("b", "4000m", "2Gi");
        test.config(json!({"schedulers": ""}));
        test.sources([1]);
        test.clean(json!({"scheduler": scheduler}));
        test.settle();
        assert_eq!(test.node_of(PODS[0]), node);
        assert_eq!(test.container(PODS[0])["resources"].is_null(), node.is_empty());
    }
}

#[test]
fn an_unpinned_pod_is_sized_where_it_lands() {
    let mut test = three_nodes();
    test.config(json!({"schedulers": ""}));
    test.step("gen", json!({"type": "singleton"}));
    test.settle();
    test.edit("Pod", "gen-pod", json!({"spec": {"nodeName": "node2"}}));
    assert_eq!((test.cpus(), test.node_of("gen-pod")), (vec!["100m".into()], "node2".into()));
}

#[test]
fn a_pod_waits_for_a_node_with_its_labels() {
    let mut test = Test::new();
    test.config(json!({"schedulers": ""}));
    test.step("gen", json!({"type": "singleton", "nodeLabels": {"gpu": ["yes"]}}));
    test.settle();
    assert!(test.list("Pod").is_empty() && test.events("NoNode")[0].warning);
    test.edit(
        "Node",
        "node1",
        json!({"metadata": {"labels": {"gpu": "yes", "kubernetes.io/hostname": null}}}),
    );
    let affinity = test.object("Pod", "gen-pod")["spec"]["affinity"].to_string();
    assert!(
        affinity.contains(r#""matchFields":[{"key":"metadata.name","operator":"In","values":["node1"]}]"#)
    );
    test.config(json!({"resource.limit": "0.2"}));
    test.settle();
    assert_eq!(test.cpus(), ["200m"]);
}
