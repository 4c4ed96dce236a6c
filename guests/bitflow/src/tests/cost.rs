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

/// The passes, writes and decoded objects that a change costs.
fn cost(test: &mut Test, change: impl FnOnce(&Test)) -> [usize; 3] {
    test.clear_history();
    DECODED.set(0);
    change(test);
    test.settle();
    [test.passes().len(), test.writes().len(), DECODED.get()]
}

#[test]
fn a_source_that_comes_or_goes_costs_the_same_at_any_size() {
    let rule = |value| json!([{"key": "n", "value": value}]);
    let shapes = [
        ("shared out", (0..10).map(|n| json!({"ingest": rule(n.to_string())})).collect(), 1),
        ("one step", vec![json!({"ingest": rule("*".into())})], 1),
        ("spread", vec![json!({"ingest": rule("*".into()), "scheduler": "leastContainers"})], 1),
        ("two readers", vec![json!({"ingest": rule("*".into())}), json!({"ingest": rule("3*".into())})], 2),
        (
            "merged",
            vec![
                json!({"ingest": rule("*".into())}),
                json!({"type": "all-to-one", "ingest": rule("*".into())}),
            ],
            1,
        ),
    ];
    for (shape, steps, writes) in shapes {
        let costs = [70, 140].map(|sources| {
            let mut test = Test::new();
            test.node("node2", "2", "4Gi");
            test.only_controllers(&["step", "restart"]);
            steps.iter().enumerate().for_each(|(n, spec)| test.step(&format!("step{n}"), spec.clone()));
            (0..sources).for_each(|n| test.source(&format!("s{n}"), json!({"n": (n % 10).to_string()})));
            test.settle();
            [
                cost(&mut test, |test| test.source("x", json!({"n": "3"}))),
                cost(&mut test, |test| test.delete(SOURCE, "default/x")),
            ]
        });
        assert_eq!(costs[0], costs[1], "{shape}");
        assert_eq!(costs[0].map(|[_, writes, _]| writes), [writes; 2], "{shape}");
    }
}

#[test]
fn a_source_that_fills_a_large_node_still_gets_its_pods_at_their_final_size() {
    let mut test = Test::new();
    test.node("node1", "128", "4Gi");
    test.step("a", json!({"ingest": ingest("x", "y")}));
    test.step("b", json!({"ingest": ingest("x", "y")}));
    test.step("gen", json!({"type": "singleton"}));
    test.sources(1..=31);
    test.settle();
    assert_eq!(test.cpus(), ["200m"; 63]);
    test.clear_history();
    test.sources([32]);
    test.settle();
    assert_eq!(test.cpus(), ["100m"; 65]);
    assert_eq!(test.writes().iter().filter(|write| write.verb == "delete").count(), 63);
    test.remove(SOURCE, "s32");
    assert_eq!(test.cpus(), ["200m"; 63]);
}

/// One cluster keeps its notes. The other is restarted after each change, so its passes look at everything.
#[test]
fn notes_and_estimates_change_no_outcome() {
    for seed in 0..2 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut tests = [(); 2].map(|()| {
            let mut test = Test::new();
            test.node("node2", "3", "4Gi");
            test.only_controllers(&["step", "restart"]);
            test.step("a", json!({"ingest": ingest("x", "y*"), "scheduler": "leastContainers"}));
            test.step("b", json!({"ingest": ingest("x", "*z")}));
            test.sources(0..60);
            test.settle();
            test
        });
        for round in 0..15 {
            let (kind, name) = (random.usize(..8), format!("s{}", random.usize(50..70)));
            let (value, pick) = (["y", "yz", "z", "none"][random.usize(..4)], random.usize(..40));
            for (test, forgets) in tests.iter_mut().zip([false, true]) {
                match (kind, test.get(SOURCE, &key(&name))) {
                    (0, Some(_)) => test.delete(SOURCE, &key(&name)),
                    (1, Some(_)) => test.patch(SOURCE, &key(&name), json!({"spec": {"url": "++fail://"}})),
                    (2, _) => test.delete("Pod", &key(&test.names("Pod")[pick])),
                    (3, _) => test.patch(
                        STEP,
                        "default/b",
                        json!({"spec": {"ingest": ingest("x", &format!("{value}*"))}}),
                    ),
                    _ => test.source(&name, json!({"x": value})),
                }
                if forgets {
                    test.restart();
                }
                test.settle();
            }
            let [kept, forgotten] = tests.each_ref().map(|test| {
                let pods = test.names("Pod").into_iter().map(|pod| (test.node_of(&pod), pod));
                pods.zip(test.cpus()).collect::<Vec<_>>()
            });
            assert_eq!(kept, forgotten, "seed {seed}, round {round}");
        }
    }
}

#[test]
fn a_late_source_that_gives_a_taken_name_is_decided_as_at_a_start() {
    let [winner, loser] = ["s35710", "s75886"];
    let mut test = Test::new();
    test.clean(json!({}));
    for source in [loser, winner] {
        test.source(source, json!({"x": "y"}));
        test.settle();
    }
    let pods = test.list("Pod");
    assert_eq!((pods.len(), &pods[0]["metadata"]["labels"]["bitflow-source-name"]), (1, &json!(winner)));
    assert!(test.events("PodSkipped")[0].message.contains(loser));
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
