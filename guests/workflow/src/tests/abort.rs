use super::*;

#[test]
fn an_abort_ends_every_node_and_fault_for_good() {
    let mut test = start(both(), example(PARALLEL));
    test.until(5);
    test.set_abort("true");
    assert_eq!(condition(&test.node("main"), "Aborted"), "True/WorkflowAborted");
    for child in ["burn-cpu", "slow-network", "kill-pods"] {
        assert_eq!(condition(&test.node(child), "Aborted"), "True/ParentNodeAborted");
    }
    assert_eq!(["StressChaos", "NetworkChaos", "Schedule"].map(|kind| test.times("delete", kind)), [[5]; 3]);
    assert_eq!(["WorkflowAborted", "ParentNodeAborted"].map(|reason| test.events(reason).len()), [1, 3]);
    assert_eq!(test.status()["endTime"], at(5));

    test.clear_history();
    test.set_abort(Value::Null);
    test.restart();
    test.until(19);
    assert_eq!(test.writes(), []);
    test.until(20);
    assert_eq!(condition(&test.node("burn-cpu"), "DeadlineExceed"), "True/NodeDeadlineExceed");
}

#[test]
fn only_the_exact_value_aborts() {
    let mut test = start(both(), example(PARALLEL));
    test.set_abort("True");
    assert_eq!(condition(&test.node("main"), "Aborted"), "False");
    assert_eq!(condition(&test.node("burn-cpu"), "Aborted"), "absent");
    assert_eq!(test.list("StressChaos").len(), 1);
}

#[test]
fn a_late_abort_marks_only_the_entry() {
    let mut test = start(both(), example(PARALLEL));
    test.until(60);
    test.set_abort("true");
    assert_eq!(condition(&test.node("main"), "Aborted"), "True/WorkflowAborted");
    assert_eq!(condition(&test.node("burn-cpu"), "Aborted"), "absent");
    assert_eq!(test.status()["endTime"], at(40));
}
