use super::*;
use crate::names::derive;

fn entry(name: &str, owner_uid: &str, created: u64) -> Value {
    owned(NODE, name, ["Workflow", "wf", owner_uid], created, json!({"templateName": "main"}))
}

fn simple() -> Value {
    workflow(&[suspend("main", "1m")])
}

#[test]
fn of_several_entries_the_oldest_stays_then_the_recorded_one_then_the_first_by_name() {
    for (second, recorded, survivor) in
        [(1, None, "main-ccccc"), (0, None, "main-bbbbb"), (0, Some("main-ccccc"), "main-ccccc")]
    {
        let (test, mut workflow) = (entry_only(), simple());
        test.put(entry("main-ccccc", "u1", 0));
        test.put(entry("main-bbbbb", "u1", second));
        workflow["status"] = json!({"entryNode": recorded});
        let test = start(test, workflow);
        assert_eq!(name(&test.only(NODE)), survivor);
        assert_eq!((&test.status()["entryNode"], test.events("*").len()), (&json!(survivor), 0));
    }
}

#[test]
fn a_workflow_named_like_a_node_does_not_take_that_nodes_children() {
    let (test, mut twin) = (entry_only(), simple());
    test.put(entry("main-x7k2p", "u0", 0));
    for child in ["a-bbbbb", "b-bbbbb"] {
        test.put(owned(NODE, child, [NODE, "main-x7k2p", "main-x7k2p"], 0, json!({})));
    }
    let before = test.list(NODE);
    twin["metadata"]["name"] = "main-x7k2p".into();
    let test = start(test, twin);
    let (old, new): (Vec<_>, Vec<_>) = test.list(NODE).into_iter().partition(|node| before.contains(node));
    assert_eq!((old.len(), new.len()), (3, 1));
    assert_eq!(test.only("Workflow")["status"]["entryNode"], name(&new[0]));
}

#[test]
fn a_predecessors_entry_is_ignored_even_when_it_holds_the_name() {
    for old_name in ["main-bbbbb".into(), derive("main", "u1", 0, 0)] {
        let (test, mut old) = (entry_only(), entry(&old_name, "u0", 0));
        old["metadata"]["deletionTimestamp"] = at(0).into();
        old["metadata"]["finalizers"] = json!(["example.com/hold"]);
        test.put(old);
        let test = start(test, simple());
        assert_eq!((test.list(NODE).len(), test.times("delete", NODE).len()), (2, 0));
        let entry = test.get(NODE, &format!("ns/{}", test.status()["entryNode"].as_str().unwrap())).unwrap();
        assert_eq!(entry["metadata"]["ownerReferences"][0]["uid"], "u1");
    }
}

#[test]
fn a_child_whose_name_is_taken_gets_the_next_and_keeps_its_slot() {
    let mut test =
        start(entry_only(), workflow(&[group("main", "Serial", &["s", "s"]), suspend("s", "10s")]));
    let uid = test.only(NODE)["metadata"]["uid"].as_str().unwrap().to_owned();
    test.put(owned(NODE, &derive("s", &uid, 1, 0), [NODE, "other", "u9"], 0, json!({"type": "Suspend"})));
    test.only_controllers(&["entry", "node"]);
    test.until(15);
    assert!(test.get(NODE, &format!("ns/{}", derive("s", &uid, 1, 1))).is_some());
    test.delete(NODE, &format!("ns/{}", derive("s", &uid, 0, 0)));
    test.until(60);
    assert_eq!(test.status()["endTime"], at(20));
}

#[test]
fn derived_names_are_fixed_and_differ_from_slot_to_slot() {
    assert_eq!(derive("main", "u1", 0, 0), "main-zfwsb");
    let names: std::collections::BTreeSet<_> = (0..20_000).map(|slot| derive("s", "u1", slot, 0)).collect();
    assert_eq!(names.len(), 20_000);
}

#[test]
fn deleting_a_workflow_in_the_foreground_creates_nothing_and_leaves_nothing() {
    let mut test = start(both(), example(SERIAL));
    test.until(5);
    assert_eq!(test.list("StressChaos").len(), 1);
    test.clear_history();
    test.delete_in_foreground("Workflow", WF);
    test.until(300);
    assert!(test.writes().iter().all(|write| write.verb != "create"));
    assert_eq!(["Workflow", NODE, "StressChaos"].map(|kind| test.list(kind).len()), [0; 3]);
}

#[test]
fn an_orphaned_tree_stays_starts_no_more_steps_and_still_ends_its_fault() {
    let first = within("60s", pod_chaos("p", "pod-failure"));
    let mut test = run(&[group("main", "Serial", &["p", "s"]), first, suspend("s", "10s")]);
    test.clear_history();
    delete_orphaning(&mut test, "Workflow", WF);
    test.until(59);
    assert_eq!(["Workflow", NODE, "PodChaos"].map(|kind| test.list(kind).len()), [0, 2, 1]);
    test.until(300);
    assert_eq!((test.list(NODE).len(), test.times("delete", "PodChaos")), (2, vec![60]));
    assert!(test.writes().iter().all(|write| write.verb != "create"));
}

#[test]
fn a_kept_fault_outlasts_its_deadline_and_holds_nothing_up() {
    let mut test = run(&[within("60s", pod_chaos("p", "pod-failure"))]);
    let mark = json!({"metadata": {"annotations": {"tenon.dev/keep": "true"}}});
    test.patch("PodChaos", &key(&test.only("PodChaos")), mark);
    test.until(90);
    assert_eq!((&test.status()["endTime"], test.events("ChaosCRDeleted").len()), (&json!(at(60)), 0));
    assert_eq!(condition(&test.only(NODE), "ChaosInjected"), "True/ChaosCRCreated");
}
