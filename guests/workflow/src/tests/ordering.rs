use super::*;

fn three(type_: &str, names: [&str; 3]) -> Value {
    let mut templates = vec![group("main", type_, &names)];
    templates.extend(names.map(|name| suspend(name, "10s")));
    workflow(&templates)
}

#[test]
fn a_template_runs_once_for_each_time_it_is_listed() {
    for (type_, starts, end) in [("Serial", [0, 10, 20], 30), ("Parallel", [0, 0, 0], 10)] {
        let mut test = start(both(), three(type_, ["s"; 3]));
        test.until(60);
        assert_eq!(test.times("create", NODE)[1..], starts);
        assert_eq!(test.status()["endTime"], at(end));
    }
}

#[test]
fn a_node_without_children_is_accomplished_at_once() {
    for type_ in ["Serial", "Parallel"] {
        let test = run(&[group("main", type_, &[])]);
        assert_eq!(test.status()["endTime"], at(0));
        assert_eq!(condition(&test.only(NODE), "DeadlineExceed"), "absent");
    }
}

#[test]
fn a_partly_failed_batch_is_completed_and_not_restarted() {
    let long = "l".repeat(60);
    for names in [["a", "b", "c"], [&long, &long, "c"]] {
        for fault in [Fault::on("create", NODE), Fault::on("create", NODE).lost_reply()] {
            let mut test = both();
            test.fail(fault.after(2));
            let mut test = start(test, three("Parallel", names));
            test.until(60);
            assert!(test.writes().iter().any(|write| write.error.is_some()));
            assert_eq!((test.list(NODE).len(), test.times("delete", NODE).len()), (4, 0));
            assert!(test.list(NODE).iter().all(|node| name(node).len() <= 63));
            assert_eq!(condition(&test.node("main"), "Accomplished"), "True");
        }
    }
}

#[test]
fn a_serial_node_does_not_go_back_for_a_removed_child() {
    let mut test = start(both(), three("Serial", ["a", "b", "c"]));
    test.until(15);
    test.delete(NODE, &key(&test.node("a")));
    test.until(60);
    assert_eq!(test.times("create", NODE), [0, 0, 10, 20]);
    assert_eq!(test.status()["endTime"], at(30));
}

#[test]
fn removing_a_child_does_not_reopen_an_accomplished_node() {
    for type_ in ["Serial", "Parallel"] {
        let mut test = start(both(), three(type_, ["a", "b", "c"]));
        test.until(60);
        test.delete(NODE, &key(&test.node("c")));
        test.until(120);
        assert_eq!((test.list(NODE).len(), &*condition(&test.node("main"), "Accomplished")), (3, "True"));
    }
}

#[test]
fn a_child_that_is_no_longer_listed_is_deleted_and_its_siblings_stay() {
    let mut test = start(both(), three("Parallel", ["a", "b", "c"]));
    let dropped = test.node("a");
    test.patch(NODE, &key(&test.node("main")), json!({"spec": {"children": ["b", "c"]}}));
    test.until(60);
    assert_eq!((test.times("create", NODE).len(), test.list(NODE).len()), (4, 3));
    let messages: Vec<_> = test.events("RerunBySpecChanged").into_iter().map(|event| event.message).collect();
    assert_eq!(messages, [format!("rerun by spec changed, remove children nodes: [{}]", name(&dropped))]);
    assert_eq!(test.status()["endTime"], at(10));
}
