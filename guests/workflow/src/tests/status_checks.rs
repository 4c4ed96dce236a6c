use super::*;

const CHECK: &str = "StatusCheck";
const FAILED: &str = "True/StatusCheckNotExceedSuccessThreshold";

/// A check of one minute, and then a pause.
fn templates(aborts: bool) -> [Value; 3] {
    let check = json!({"name": "c", "templateType": CHECK, "abortWithStatusCheck": aborts, "statusCheck": {"type": "HTTP"}});
    [group("main", "Serial", &["c", "s"]), within("60s", check), suspend("s", "10s")]
}

fn report(test: &mut Harness, conditions: &[(&str, &str)]) {
    test.patch(CHECK, &key(&test.only(CHECK)), with_conditions(conditions));
    test.settle();
}

pub(super) fn complete(test: &mut Harness, succeeded: &str) {
    report(test, &[("Completed", "True"), ("SuccessThresholdExceed", succeeded)]);
}

#[test]
fn a_check_is_held_until_it_completes_and_need_not_abort() {
    for (aborts, succeeded) in [(true, "True"), (false, "False")] {
        let mut test = run(&templates(aborts));
        assert_eq!(test.only(CHECK)["spec"], json!({"type": "HTTP"}));
        report(&mut test, &[("Completed", "False"), ("SuccessThresholdExceed", "False")]);
        test.until(5);
        assert_eq!(["Accomplished", "Aborted"].map(|it| condition(&test.node("c"), it)), ["False"; 2]);
        complete(&mut test, succeeded);
        assert_eq!(condition(&test.node("c"), "Accomplished"), "True/StatusCheckCompleted");
        assert_eq!(
            (test.times("delete", CHECK), &test.node("s")["spec"]["startTime"]),
            (vec![5], &json!(at(5)))
        );
        assert_eq!(["StatusCheckCreated", "StatusCheckDeleted"].map(|it| test.events(it).len()), [1, 1]);
    }
}

#[test]
fn a_failed_check_aborts_a_workflow_with_no_annotations_for_good() {
    let mut test = run(&templates(true));
    assert_eq!(test.only("Workflow")["metadata"].get("annotations"), None);
    complete(&mut test, "False");
    assert_eq!(
        test.only("Workflow")["metadata"]["annotations"],
        json!({"workflow.chaos-mesh.org/abort": "true"})
    );
    test.clear_history();
    test.set_abort(Value::Null);
    test.restart();
    test.until(30);
    assert_eq!(test.writes(), []);
    assert_eq!(
        ["main", "c"].map(|it| condition(&test.node(it), "Aborted")),
        ["True/WorkflowAborted", FAILED]
    );
    assert_eq!((test.list(NODE).len(), test.list(CHECK).len()), (2, 0));
}

#[test]
fn the_next_step_does_not_start_while_the_abort_is_being_retried() {
    for fault in [Fault::on("patch", "Workflow").times(3), Fault::on("status", NODE)] {
        let mut test = run(&templates(true));
        test.fail(fault);
        complete(&mut test, "False");
        test.until(30);
        assert_eq!(condition(&test.node("main"), "Aborted"), "True/WorkflowAborted");
        assert_eq!((test.list(NODE).len(), test.list(CHECK).len()), (2, 0));
    }
}

#[test]
fn a_failure_first_seen_after_the_deadline_still_aborts() {
    let mut test = run(&templates(true));
    test.set_time(START + Duration::from_secs(90));
    complete(&mut test, "False");
    assert_eq!((&*condition(&test.node("c"), "Aborted"), test.list(NODE).len()), (FAILED, 2));
}

#[test]
fn an_inherited_abort_is_not_reset_while_the_check_lingers() {
    let mut test = run(&templates(true));
    test.fail(Fault::on("delete", CHECK).times(2));
    test.set_abort("true");
    complete(&mut test, "True");
    test.until(30);
    assert_eq!(condition(&test.node("c"), "Aborted"), "True/ParentNodeAborted");
    assert_eq!((test.events("StatusCheckDeletedFailed").len(), test.list(CHECK).len()), (2, 0));
}

#[test]
fn a_check_is_created_again_after_a_refusal_or_a_removal_until_the_deadline() {
    let mut test = both();
    test.fail(Fault::on("create", CHECK));
    let mut test = start(test, workflow(&templates(true)));
    test.until(10);
    test.delete(CHECK, &key(&test.only(CHECK)));
    test.until(90);
    assert_eq!(["StatusCheckCreatedFailed", "StatusCheckCreated"].map(|it| test.events(it).len()), [1, 2]);
    assert_eq!((test.times("delete", CHECK), &test.status()["endTime"]), (vec![60], &json!(at(70))));
}

#[test]
fn a_node_waits_for_the_kind_to_be_installed() {
    let test = both();
    test.set_available(CHECK, false);
    let mut test = start(test, workflow(&templates(true)));
    assert_eq!(condition(&test.node("c"), "Accomplished"), "False/StatusCheckUnavailable");
    test.set_available(CHECK, true);
    test.settle();
    assert_eq!((test.list(CHECK).len(), test.events("NodeInvalid").len()), (1, 1));
}
