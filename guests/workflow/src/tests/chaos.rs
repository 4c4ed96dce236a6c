use super::*;

const POD_CHAOS: &str = "PodChaos";

fn minute() -> [Value; 1] {
    [within("60s", pod_chaos("p", "pod-failure"))]
}

fn strike(test: &mut Harness) {
    let struck = with_conditions(&[("AllInjected", "True"), ("Selected", "True")]);
    test.patch(POD_CHAOS, &key(&test.only(POD_CHAOS)), struck);
    test.settle();
}

#[test]
fn each_kind_gets_its_spec_unchanged_under_the_nodes_name() {
    for crate::kinds::Injectable { kind, key, .. } in &crate::kinds::CHAOS {
        let spec = json!({"action": "any", "nested": {"list": []}});
        let test = run(&[json!({"name": "p", "templateType": kind.name(), *key: spec})]);
        let (node, object) = (test.only(NODE), test.only(kind.name()));
        let metadata = &object["metadata"];
        assert_eq!((&object["spec"], metadata.get("finalizers")), (&spec, None));
        assert_eq!(name(&object).rsplit_once('-').unwrap().0, name(&node));
        assert_eq!(metadata["labels"]["chaos-mesh.org/controlled-by"], name(&node));
        assert_eq!(metadata["ownerReferences"][0]["uid"], node["metadata"]["uid"]);
        assert_eq!(condition(&node, "ChaosInjected"), "True/ChaosCRCreated");
        let resource = json!({"apiGroup": "chaos-mesh.org", "kind": kind.name(), "name": name(&object)});
        assert_eq!(node["status"]["chaosResource"], resource);
    }
}

#[test]
fn a_one_shot_action_without_a_deadline_finishes_once_it_has_struck() {
    let mut test =
        run(&[group("main", "Serial", &["k", "s"]), pod_chaos("k", "pod-kill"), suspend("s", "1s")]);
    test.patch(POD_CHAOS, &key(&test.only(POD_CHAOS)), with_conditions(&[("AllInjected", "True")]));
    test.until(10);
    assert_eq!(test.node("main")["status"]["activeChildren"], json!([{"name": name(&test.node("k"))}]));
    strike(&mut test);
    assert_eq!(condition(&test.node("k"), "Accomplished"), "True");
    assert_eq!(test.times("delete", POD_CHAOS), [10]);
    assert_eq!(test.node("s")["spec"]["startTime"], at(10));
    assert_eq!(
        test.events("NodeAccomplished")[0].component.as_deref(),
        Some("workflow-chaos-node-reconciler")
    );
}

#[test]
fn a_one_shot_action_finishes_even_if_the_first_status_write_fails() {
    let mut test = run(&[pod_chaos("k", "pod-kill")]);
    test.fail(Fault::on("status", NODE));
    strike(&mut test);
    test.until(60);
    assert_eq!((&*condition(&test.only(NODE), "Accomplished"), test.list(POD_CHAOS).len()), ("True", 0));
}

#[test]
fn a_lasting_action_or_one_with_a_deadline_does_not_finish_by_striking() {
    for template in [pod_chaos("p", "pod-failure"), within("60s", pod_chaos("p", "pod-kill"))] {
        let mut test = run(&[template]);
        strike(&mut test);
        assert_eq!((test.status().get("endTime"), test.list(POD_CHAOS).len()), (None, 1));
    }
}

#[test]
fn an_object_that_someone_removed_does_not_come_back() {
    let mut test = run(&minute());
    let mut elsewhere = test.only(POD_CHAOS);
    test.until(10);
    test.delete(POD_CHAOS, &key(&elsewhere));
    elsewhere["metadata"]["namespace"] = "other".into();
    test.put(elsewhere);
    test.restart();
    test.until(59);
    assert_eq!(condition(&test.only(NODE), "ChaosInjected"), "False/ChaosCRNotExists");
    assert!(test.only(NODE)["status"]["chaosResource"].is_object());
    test.until(90);
    assert_eq!(
        (test.only(NODE)["status"].get("chaosResource"), &test.status()["endTime"]),
        (None, &json!(at(60)))
    );
    assert_eq!((test.times("create", POD_CHAOS), test.times("delete", POD_CHAOS)), (vec![0], vec![]));
    assert_eq!(test.only(POD_CHAOS)["metadata"]["namespace"], "other");
}

#[test]
fn an_object_removed_before_the_next_pass_does_not_come_back() {
    let mut test = start(entry_only(), workflow(&minute()));
    test.reconcile("node", &key(&test.only(NODE)));
    test.delete(POD_CHAOS, &key(&test.only(POD_CHAOS)));
    test.only_controllers(&["entry", "node"]);
    test.until(30);
    assert_eq!(test.times("create", POD_CHAOS), [0]);
}

#[test]
fn a_failed_create_is_reported_and_retried() {
    let mut test = both();
    test.fail(Fault::on("create", POD_CHAOS));
    let mut test = start(test, workflow(&minute()));
    test.until(30);
    assert_eq!(["ChaosCRCreateFailed", "ChaosCRCreated"].map(|reason| test.events(reason).len()), [1, 1]);
    assert_eq!(test.list(POD_CHAOS).len(), 1);
}

#[test]
fn a_failed_delete_is_reported_and_retried() {
    let mut test = run(&minute());
    test.fail(Fault::on("delete", POD_CHAOS));
    test.until(90);
    assert_eq!(["ChaosCRDeleteFailed", "ChaosCRDeleted"].map(|reason| test.events(reason).len()), [1, 1]);
    assert_eq!(test.list(POD_CHAOS).len(), 0);
}

#[test]
fn a_recovering_object_is_deleted_once_and_holds_nothing_up() {
    let mut test = run(&minute());
    let object = key(&test.only(POD_CHAOS));
    test.patch(POD_CHAOS, &object, json!({"metadata": {"finalizers": ["chaos-mesh/records"]}}));
    test.until(70);
    test.restart();
    test.settle();
    assert_eq!((test.times("delete", POD_CHAOS), &test.status()["endTime"]), (vec![60], &json!(at(60))));
    assert_eq!(condition(&test.only(NODE), "ChaosInjected"), "True/ChaosCRCreated");
}

#[test]
fn of_several_objects_the_oldest_stays() {
    let mut test = run(&minute());
    let (node, first) = (test.only(NODE), test.only(POD_CHAOS));
    let owner = [NODE, name(&node), node["metadata"]["uid"].as_str().unwrap()];
    test.put(owned(POD_CHAOS, "a-later-one", owner, 1, json!({})));
    test.settle();
    assert_eq!((test.only(POD_CHAOS), test.events("ChaosCRDeleted").len()), (first, 0));
}

#[test]
fn a_kind_that_is_not_installed_is_reported_and_waited_for() {
    let test = both();
    test.set_available(POD_CHAOS, false);
    let mut test = start(test, workflow(&minute()));
    test.until(10);
    assert_eq!(condition(&test.only(NODE), "ChaosInjected"), "Unknown/ChaosKindUnavailable");
    let [warning] = &test.events("NodeInvalid")[..] else { panic!("{:?}", test.events("*")) };
    assert!(warning.message.starts_with("template \"p\": cannot read PodChaos objects"), "{warning:?}");
    test.set_available(POD_CHAOS, true);
    test.settle();
    assert_eq!(test.times("create", POD_CHAOS), [10]);
}

#[test]
fn a_node_ends_while_its_kind_is_unavailable_and_cleans_up_afterwards() {
    for (is_abort, end) in [(false, 60), (true, 0)] {
        let mut test = run(&minute());
        test.set_available(POD_CHAOS, false);
        test.set_abort(is_abort.to_string());
        test.until(90);
        assert_eq!(test.status()["endTime"], at(end));
        test.set_available(POD_CHAOS, true);
        test.settle();
        assert_eq!([test.times("create", POD_CHAOS), test.times("delete", POD_CHAOS)], [[0], [90]]);
    }
}

#[test]
fn the_status_claims_no_fault_while_its_create_is_refused_and_no_recovery_while_its_delete_is() {
    let mut test = both();
    test.fail(Fault::on("create", POD_CHAOS).code(403).times(usize::MAX));
    let mut test = start(test, workflow(&minute()));
    test.clear_history();
    test.until(30);
    let node = test.only(NODE);
    assert_eq!(
        (&*condition(&node, "ChaosInjected"), node["status"].get("chaosResource")),
        ("False/ChaosCRNotExists", None)
    );
    assert!(test.writes().iter().all(|write| write.verb == "create"));

    let mut test = run(&minute());
    test.fail(Fault::on("delete", POD_CHAOS).code(403).times(usize::MAX));
    test.until(90);
    assert_eq!(condition(&test.only(NODE), "ChaosInjected"), "True/ChaosCRCreated");
}
