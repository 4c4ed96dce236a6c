//! The finalizer on a Task's Pod: what it saves, and that it always comes off.

use super::{
    tasks::{context, end_pod, exit, results, templates},
    *,
};
use crate::pod::FINALIZER;

fn is_held(test: &Harness) -> bool {
    let holds = |pod: &Value| {
        pod["metadata"]["finalizers"].as_array().is_some_and(|all| all.contains(&FINALIZER.into()))
    };
    test.list("Pod").iter().any(holds)
}

fn pod(test: &Harness) -> String {
    key(&test.only("Pod"))
}

fn accomplished(test: &Harness) -> String {
    condition(&test.node("t"), "Accomplished")
}

#[test]
fn a_pod_that_is_deleted_before_any_record_of_it_does_not_run_again() {
    let mut test = start(entry_only(), workflow(&templates(&[""])));
    test.fail(Fault::on("status", NODE).after(1));
    test.reconcile("node", &key(&test.only(NODE)));
    assert_eq!(test.only(NODE)["status"]["conditionalBranchesStatus"], Value::Null);
    test.delete("Pod", &pod(&test));
    test.only_controllers(&["pod"]);
    test.restart();
    test.settle();
    assert!(is_held(&test));

    test.only_controllers(&["entry", "node", "pod"]);
    test.restart();
    test.until(5);
    assert_eq!(accomplished(&test), "False/TaskPodGone");
    assert_eq!((test.times("create", "Pod").len(), test.list("Pod").len()), (1, 0));
}

#[test]
fn a_pod_that_ends_and_is_deleted_unseen_stays_until_its_result_is_written() {
    let mut test = run(&templates(&["exitCode == 3", "exitCode == 0"]));
    exit(&test, 3);
    test.delete("Pod", &pod(&test));
    test.fail(Fault::on("status", NODE));
    test.restart();
    test.settle();
    assert_eq!((is_held(&test), test.list(NODE).len()), (true, 1));
    test.until(5);
    assert_eq!(results(&test), ["True", "False"]);
    assert_eq!((test.times("create", "Pod").len(), test.list("Pod").len()), (1, 0));
}

#[test]
fn a_pod_that_is_being_stopped_is_held_for_its_exit_code() {
    let mut test = run(&templates(&["exitCode == 143"]));
    let stopping = json!({"metadata": {"deletionTimestamp": at(30), "deletionGracePeriodSeconds": 30}});
    test.patch("Pod", &pod(&test), stopping);
    test.until(5);
    assert_eq!((is_held(&test), &*accomplished(&test)), (true, "False"));
    exit(&test, 143);
    test.settle();
    assert_eq!((is_held(&test), results(&test)), (false, vec!["True".to_owned()]));
}

#[test]
fn a_pod_whose_log_went_with_it_is_let_go_and_its_exit_code_can_still_decide() {
    let mut test = run(&templates(&["stdout == 'go'"]));
    exit(&test, 3);
    test.delete("Pod", &pod(&test));
    test.until(5);
    assert_eq!((&*accomplished(&test), &*context(&test)), ("False/TaskPodGone", r#"{"exitCode":3}"#));
    assert_eq!((test.list("Pod").len(), test.events("NodeInvalid").len()), (0, 1));

    let branches = &templates(&["exitCode == 3"])[0]["conditionalBranches"];
    test.patch(NODE, &key(&test.node("t")), json!({"spec": {"conditionalBranches": branches}}));
    test.until(30);
    assert_eq!((&*accomplished(&test), test.list(NODE).len()), ("True", 2));
}

#[test]
fn an_expression_that_is_corrected_after_the_pod_went_sees_a_log_only_if_all_was_kept() {
    for (length, expected) in [(1024, "True"), (1025, "False/TaskPodGone")] {
        let mut test = run(&templates(&["stdout ="]));
        end_pod(&mut test, 0, "x".repeat(length));
        test.delete("Pod", &pod(&test));
        test.settle();
        assert_eq!(test.list("Pod").len(), 0);
        let branches = &templates(&["stdout endsWith 'x'"])[0]["conditionalBranches"];
        test.patch(NODE, &key(&test.node("t")), json!({"spec": {"conditionalBranches": branches}}));
        test.until(30);
        assert_eq!(accomplished(&test), expected);
    }
}

#[test]
fn however_a_task_ends_or_loses_its_pod_the_finalizer_comes_off() {
    type Change = fn(&mut Harness);
    let changes: [(&str, Change); 11] = [
        ("result", |test| end_pod(test, 0, "go")),
        ("unreadable log", |test| exit(test, 0)),
        ("eviction", |test| test.patch("Pod", &pod(test), json!({"status": {"phase": "Failed"}}))),
        ("deadline", |test| test.until(60)),
        ("abort", |test| test.set_abort("true")),
        ("deleted Pod", |test| test.delete("Pod", &pod(test))),
        ("deleted Workflow", |test| test.delete("Workflow", WF)),
        ("Workflow deleted in the foreground", |test| test.delete_in_foreground("Workflow", WF)),
        ("orphaned Pod", |test| {
            test.patch("Pod", &pod(test), json!({"metadata": {"ownerReferences": null}}))
        }),
        ("node of another type", |test| {
            test.patch(NODE, &key(&test.node("t")), json!({"spec": {"type": "Suspend"}}))
        }),
        ("Pod without labels", |test| {
            test.patch("Pod", &pod(test), json!({"metadata": {"labels": null}}));
            test.delete("Pod", &pod(test));
        }),
    ];
    for (what, change) in changes {
        let mut test = run(&templates(&["stdout == 'go'"]));
        assert!(is_held(&test), "{what}");
        change(&mut test);
        test.restart();
        test.settle();
        assert!(!is_held(&test), "{what}");
        assert_eq!(test.times("create", "Pod").len(), 1, "{what}");
    }
}

#[test]
fn a_running_pod_that_is_taken_over_is_held_and_its_duplicate_is_not() {
    let mut test = start(entry_only(), workflow(&templates(&[""])));
    let node = test.only(NODE);
    for (pod, created) in [("second", 1), ("first", 0)] {
        let owner = [NODE, name(&node), node["metadata"]["uid"].as_str().unwrap()];
        let mut pod = owned("Pod", pod, owner, created, json!({"containers": [{"name": "main"}]}));
        pod["apiVersion"] = "v1".into();
        test.put(pod);
    }
    test.only_controllers(&["pod"]);
    test.restart();
    test.settle();
    let finalizers = |pod| test.get("Pod", pod).unwrap()["metadata"]["finalizers"].take();
    assert_eq!(["ns/first", "ns/second"].map(finalizers), [json!([FINALIZER]), Value::Null]);
}
