use super::*;

fn woken(test: &Harness) -> Vec<&str> {
    let mut keys: Vec<_> = test.passes().iter().map(|pass| pass.key.as_str()).collect();
    keys.sort_unstable();
    keys.dedup();
    keys
}

#[test]
fn progress_in_one_branch_wakes_nothing_outside_it() {
    let mut test = run(&[
        group("main", "Parallel", &["busy", "idle"]),
        group("busy", "Serial", &["first", "second"]),
        group("idle", "Serial", &["long"]),
        suspend("first", "10s"),
        suspend("second", "1h"),
        suspend("long", "1h"),
    ]);
    test.clear_history();
    test.until(20);
    assert_eq!(woken(&test), ["busy", "first", "second"].map(|template| key(&test.node(template))));
}

#[test]
fn changes_that_decide_nothing_wake_no_node() {
    let mut annotated = example(PARALLEL);
    annotated["metadata"]["annotations"] = json!({"note": "old"});
    let mut test = start(both(), annotated);
    test.clear_history();
    test.patch("StressChaos", &key(&test.only("StressChaos")), with_conditions(&[("AllInjected", "True")]));
    test.patch("Workflow", WF, json!({"metadata": {"annotations": {"note": "hello"}}}));
    test.settle();
    assert_eq!(woken(&test), [WF]);
}

#[test]
fn a_finished_workflow_stays_silent_across_a_restart() {
    let mut test = start(both(), example(SERIAL));
    test.until(300);
    test.clear_history();
    test.restart();
    test.until(3600);
    assert_eq!((test.passes().len(), test.writes(), test.events("*")), (7, vec![], vec![]));
}
