use super::*;

/// A Task of one minute, whose branches are the pauses `b0`, `b1` and so on.
pub(super) fn templates(expressions: &[&str]) -> Vec<Value> {
    let target = |index| format!("b{index}");
    let branches =
        expressions.iter().enumerate().map(|(at, it)| json!({"target": target(at), "expression": it}));
    let task = json!({
        "name": "t",
        "templateType": "Task",
        "deadline": "60s",
        "task": {"container": {"name": "main", "image": "busybox"}},
        "conditionalBranches": branches.collect::<Value>(),
    });
    [task].into_iter().chain((0..expressions.len()).map(|at| suspend(&target(at), "10s"))).collect()
}

pub(super) fn exit(test: &Harness, code: i32) {
    let pod = test.only("Pod");
    let own = pod["spec"]["containers"][0]["name"].as_str().unwrap();
    let container = |name, code| json!({"name": name, "state": {"terminated": {"exitCode": code}}});
    let phase = if code == 0 { "Succeeded" } else { "Failed" };
    let status =
        json!({"phase": phase, "containerStatuses": [container("injected", 99), container(own, code)]});
    test.patch("Pod", &key(&pod), json!({"status": status}));
}

pub(super) fn end_pod(test: &mut Harness, code: i32, log: impl Into<Vec<u8>>) {
    test.set_pod_log(&key(&test.only("Pod")), log);
    exit(test, code);
    test.settle();
}

pub(super) fn results(test: &Harness) -> Vec<String> {
    let branches = test.node("t")["status"]["conditionalBranchesStatus"]["branches"].take();
    branches.as_array().unwrap().iter().map(|it| it["evaluationResult"].as_str().unwrap().into()).collect()
}

pub(super) fn context(test: &Harness) -> String {
    test.node("t")["status"]["conditionalBranchesStatus"]["context"][0].as_str().unwrap().into()
}

#[test]
fn the_pod_has_the_container_volumes_and_labels_of_the_task() {
    let mut templates = templates(&[]);
    templates[0]["task"]["volumes"] = json!([{"name": "scratch", "emptyDir": {}}]);
    templates[0]["task"]["labels"] = json!({"team": "a", "chaos-mesh.org/workflow": "other"});
    let test = run(&templates);
    let (pod, node, task) = (test.only("Pod"), test.only(NODE), &templates[0]["task"]);
    let spec =
        json!({"restartPolicy": "Never", "containers": [task["container"]], "volumes": task["volumes"]});
    let labels =
        json!({"team": "a", "chaos-mesh.org/workflow": "wf", "chaos-mesh.org/controlled-by": name(&node)});
    assert_eq!((&pod["spec"], &pod["metadata"]["labels"]), (&spec, &labels));
    assert_eq!(
        pod["metadata"]["finalizers"],
        json!(["foregroundDeletion", "workflow.tenon.dev/task-result"])
    );
    assert_eq!(test.events("TaskPodSpawned")[0].annotations["chaos-mesh.org/pod-name"], name(&pod));
}

#[test]
fn the_branches_that_hold_run_together_and_outlive_the_pod() {
    let mut test = run(&templates(&["stdout == 'go'", "exitCode == 0", ""]));
    test.until(5);
    assert_eq!((results(&test), test.list(NODE).len()), (vec!["Unknown".to_owned(); 3], 1));
    end_pod(&mut test, 2, " go\n");
    assert_eq!(results(&test), ["True", "False", "True"]);
    assert_eq!(context(&test), r#"{"exitCode":2,"stdout":"go"}"#);
    test.delete("Pod", &key(&test.only("Pod")));
    test.restart();
    test.until(30);
    assert_eq!((test.times("create", NODE), test.times("create", "Pod")), (vec![0, 5, 5], vec![0]));
    assert_eq!(test.status()["endTime"], at(15));
    assert_eq!(test.events("ConditionalBranchesSelected")[0].message, "selected branches: [b0 b2]");
    let reasons = ["TaskPodPodCompleted", "ConditionalBranchesSelected", "NodeAccomplished", "NodeInvalid"];
    assert_eq!(reasons.map(|reason| test.events(reason).len()), [1, 1, 1, 0]);
}

#[test]
fn with_no_branch_to_run_it_ends_with_its_pod_and_needs_no_log() {
    for expressions in [&[][..], &["exitCode == 0 && stdout == 'go'"]] {
        let mut test = run(&templates(expressions));
        test.until(5);
        exit(&test, 1);
        test.until(90);
        assert_eq!((&test.status()["endTime"], test.list("Pod").len()), (&json!(at(5)), 1));
        assert_eq!(test.events("TaskPodPodCompleted").len(), 1);
    }
}

#[test]
fn a_task_without_branches_records_its_pod_with_no_list_of_them() {
    assert_eq!(run(&templates(&[])).node("t")["status"]["conditionalBranchesStatus"], json!({}));
}

#[test]
fn a_finished_task_stops_its_pod_and_starts_no_branch() {
    let mut expired = run(&templates(&[""]));
    expired.until(90);
    let mut aborted = run(&templates(&[""]));
    aborted.set_abort("true");
    for (test, second) in [(expired, 60), (aborted, 0)] {
        assert_eq!([test.times("create", "Pod"), test.times("delete", "Pod")], [[0], [second]]);
        assert_eq!(test.list(NODE).len(), 1);
    }
}

#[test]
fn an_overdue_task_starts_neither_pod_nor_branch() {
    let mut templates = templates(&[""]);
    let mut test = run(&templates);
    test.set_time(START + Duration::from_secs(60));
    end_pod(&mut test, 0, "");
    assert_eq!(test.list(NODE).len(), 1);
    templates[0]["deadline"] = "0s".into();
    assert_eq!(run(&templates).list("Pod").len(), 0);
}

#[test]
fn a_vanished_pod_is_reported_and_not_run_again() {
    for expressions in [&[][..], &[""]] {
        let mut test = start(entry_only(), workflow(&templates(expressions)));
        test.reconcile("node", &key(&test.only(NODE)));
        test.delete("Pod", &key(&test.only("Pod")));
        test.only_controllers(&["entry", "node", "pod"]);
        test.restart();
        test.until(90);
        assert_eq!(condition(&test.only(NODE), "Accomplished"), "False/TaskPodGone");
        assert_eq!((test.times("create", "Pod"), test.events("NodeInvalid").len()), (vec![0], 1));
        assert_eq!(test.status()["endTime"], at(60));
    }
}

#[test]
fn a_refused_pod_is_reported_and_retried() {
    let mut test = both();
    test.fail(Fault::on("create", "Pod").times(2));
    let mut test = start(test, workflow(&templates(&[""])));
    test.until(30);
    assert!(test.events("TaskPodSpawnFailed")[1].annotations.contains_key("chaos-mesh.org/cause"));
    assert_eq!((test.list("Pod").len(), test.events("NodeInvalid").len()), (1, 0));
}

#[test]
fn a_bad_expression_is_reported_and_can_be_corrected() {
    let mut test = run(&templates(&["", "exitCode ="]));
    end_pod(&mut test, 0, "");
    assert_eq!(results(&test), ["True", "Unknown"]);
    assert_eq!(condition(&test.only(NODE), "Accomplished"), "False/InvalidExpression");
    let cause = "template \"t\": conditionalBranches[1].expression: unexpected '=' at column 10";
    assert_eq!(test.events("NodeInvalid")[0].message, cause);

    let branches = &templates(&["", "exitCode == 0"])[0]["conditionalBranches"];
    test.patch(NODE, &key(&test.only(NODE)), json!({"spec": {"conditionalBranches": branches}}));
    test.until(30);
    assert_eq!((test.list(NODE).len(), test.times("create", "Pod")), (3, vec![0]));
    assert_eq!(test.events("TaskPodPodCompleted").len(), 1);
}

#[test]
fn a_heavy_pattern_is_refused_and_the_deadline_still_ends_the_task() {
    let mut test = run(&templates(&["exitCode == 0", "stdout matches 'x{1,600}y'"]));
    end_pod(&mut test, 0, "x".repeat(60_000));
    assert_eq!(condition(&test.only(NODE), "Accomplished"), "False/InvalidExpression");
    let message = &test.events("NodeInvalid")[0].message;
    assert!(message.contains("[1].expression: too much work: matching 60000 bytes"), "{message}");
    test.until(90);
    assert_eq!((test.list(NODE).len(), &test.status()["endTime"]), (1, &json!(at(60))));
}

#[test]
fn the_branches_of_a_task_share_one_bound_on_their_work() {
    let mut test = run(&templates(&["stdout matches 'x{150}'"; 2]));
    end_pod(&mut test, 0, "x".repeat(60_000));
    assert_eq!(results(&test), ["True", "Unknown"]);
}

#[test]
fn a_kubelets_complaint_is_not_taken_for_the_log() {
    let mut test = run(&templates(&["stdout != 'go'"]));
    end_pod(&mut test, 0, "unable to retrieve container logs for containerd://0123");
    assert_eq!(condition(&test.only(NODE), "Accomplished"), "False/TaskLogUnavailable");
    assert_eq!(context(&test), r#"{"exitCode":0}"#);
}

#[test]
fn an_unreadable_log_is_reported_and_retried() {
    let mut test = run(&templates(&["stdout == 'go'"]));
    exit(&test, 0);
    test.until(2);
    assert_eq!(condition(&test.only(NODE), "Accomplished"), "False/TaskLogUnavailable");
    test.set_pod_log(&key(&test.only("Pod")), "go");
    test.until(30);
    assert_eq!((results(&test), test.events("NodeInvalid").len()), (vec!["True".to_owned()], 1));
}

#[test]
fn an_evicted_pod_counts_as_a_failure() {
    let mut test = run(&templates(&["exitCode != 0"]));
    test.patch("Pod", &key(&test.only("Pod")), json!({"status": {"phase": "Failed", "reason": "Evicted"}}));
    test.settle();
    assert_eq!((&*context(&test), test.list(NODE).len()), (r#"{"exitCode":-1,"stdout":""}"#, 2));
}

#[test]
fn a_long_log_is_cut_with_a_warning_and_little_of_it_is_stored() {
    for (tail, warnings) in [("", 0), ("late", 1)] {
        let mut test = run(&templates(&["stdout endsWith '!'"]));
        end_pod(&mut test, 0, ["€".repeat(21_844).as_bytes(), b"\xff..!", tail.as_bytes()].concat());
        assert_eq!(
            (results(&test), test.events("TaskLogTruncated").len()),
            (vec!["True".to_owned()], warnings)
        );
        let stored = json!({"exitCode": 0, "stdout": "€".repeat(341), "stdoutTruncated": true});
        assert_eq!(context(&test), stored.to_string());
    }
}

#[test]
fn an_empty_task_is_invalid() {
    for (task, field) in [(json!({}), "name"), (json!({"container": {"name": "main"}}), "image")] {
        let test = run(&[json!({"name": "t", "templateType": "Task", "task": task})]);
        let cause = format!("template \"t\": task.container.{field} is missing");
        assert_eq!((&test.events("NodeInvalid")[0].message, test.list("Pod").len()), (&cause, 0));
    }
}
