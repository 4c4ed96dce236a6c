use super::*;

#[test]
fn an_expired_parent_ends_its_child_and_starts_no_other() {
    let main = within("20s", group("main", "Serial", &["p", "s"]));
    let mut test = run(&[main, within("1h", pod_chaos("p", "pod-failure")), suspend("s", "1s")]);
    test.until(7200);
    let (main, child) = (test.node("main"), test.node("p"));
    assert_eq!(condition(&main, "DeadlineExceed"), "True/NodeDeadlineExceed");
    assert_eq!(condition(&main, "Accomplished"), "False");
    assert_eq!(condition(&child, "DeadlineExceed"), "True/ParentNodeDeadlineExceed");
    assert_eq!([test.times("create", "PodChaos"), test.times("delete", "PodChaos")], [[0], [20]]);
    assert_eq!((test.list(NODE).len(), &test.status()["endTime"]), (2, &json!(at(20))));
    let [event] = &test.events("ParentNodeDeadlineExceed")[..] else { panic!("{:?}", test.events("*")) };
    assert_eq!(event.annotations["chaos-mesh.org/parent-node-name"], name(&main));
}

#[test]
fn expiry_reaches_every_level_and_spares_finished_nodes() {
    let mut test = run(&[
        within("20s", group("main", "Serial", &["inner"])),
        group("inner", "Parallel", &["empty", "p"]),
        group("empty", "Serial", &[]),
        pod_chaos("p", "pod-failure"),
    ]);
    test.until(60);
    assert_eq!(test.times("delete", "PodChaos"), [20]);
    assert_eq!(condition(&test.node("inner"), "DeadlineExceed"), "True/ParentNodeDeadlineExceed");
    assert_eq!(condition(&test.node("empty"), "DeadlineExceed"), "absent");
    assert_eq!(condition(&test.node("main"), "Accomplished"), "True");
    let announced: Vec<_> = test.events("NodeAccomplished").into_iter().map(|event| event.object).collect();
    assert_eq!(announced, [key(&test.node("empty"))]);
}

#[test]
fn a_chaos_node_first_seen_after_its_deadline_injects_nothing() {
    let mut test = start(entry_only(), workflow(&[within("10s", pod_chaos("p", "pod-failure"))]));
    test.until(10);
    test.only_controllers(&["entry", "node"]);
    test.until(60);
    assert_eq!(condition(&test.only(NODE), "DeadlineExceed"), "True/NodeDeadlineExceed");
    assert_eq!(test.times("create", "PodChaos").len(), 0);
}

#[test]
fn nothing_is_injected_while_an_ending_is_on_its_way_down() {
    for is_abort in [false, true] {
        let main = within("20s", group("main", "Serial", &["inner"]));
        let templates = [main, group("inner", "Serial", &["p"]), pod_chaos("p", "pod-failure")];
        let mut test = start(entry_only(), workflow(&templates));
        for template in ["main", "inner"] {
            test.reconcile("node", &key(&test.node(template)));
        }
        if is_abort {
            test.set_abort("true");
        } else {
            test.set_time(START + Duration::from_secs(20));
        }
        test.reconcile("node", &key(&test.node("p")));
        assert_eq!(test.list("PodChaos").len(), 0);
    }
}

#[test]
fn a_fault_ends_on_time_while_reads_and_writes_fail() {
    let mut test = run(&[within("600s", pod_chaos("p", "pod-failure"))]);
    test.set_available("Workflow", false);
    test.fail(Fault::on("status", NODE).times(usize::MAX));
    test.until(700);
    assert!(test.passes().iter().any(|pass| pass.error.is_some() && pass.wake_at.is_some()));
    assert_eq!(test.times("delete", "PodChaos"), [600]);
}

#[test]
fn timers_survive_a_restart() {
    let mut test = run(&[suspend("main", "30s")]);
    test.until(10);
    test.restart();
    test.until(60);
    assert_eq!(test.status()["endTime"], at(30));
    assert_eq!(condition(&test.only(NODE), "Accomplished"), "absent");
}
