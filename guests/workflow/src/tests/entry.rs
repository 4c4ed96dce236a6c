use super::*;

fn simple() -> Value {
    workflow(&[within("240s", group("main", "Serial", &["a", "b"]))])
}

fn conditions(test: &Harness) -> [String; 2] {
    ["Scheduled", "Accomplished"].map(|type_| condition(&test.get("Workflow", WF).unwrap(), type_))
}

#[test]
fn a_new_workflow_gets_an_entry_node_and_a_status() {
    let test = start(entry_only(), simple());
    let node = test.only(NODE);
    let suffix = name(&node).strip_prefix("main-").unwrap();
    assert!(suffix.len() == 5 && suffix.chars().all(|it| "bcdfghjklmnpqrstvwxz2456789".contains(it)));
    let spec = json!({
        "templateName": "main", "workflowName": "wf", "type": "Serial", "startTime": "2025-01-01T00:00:00Z",
        "deadline": "2025-01-01T00:04:00Z", "children": ["a", "b"],
    });
    assert_eq!((&node["spec"], node.get("status")), (&spec, None));
    let metadata = &node["metadata"];
    assert_eq!(metadata["generateName"], "main-");
    assert_eq!(metadata["finalizers"], json!(["foregroundDeletion"]));
    assert_eq!(
        metadata["labels"],
        json!({"chaos-mesh.org/controlled-by": "wf", "chaos-mesh.org/workflow": "wf"})
    );
    let owner = json!({
        "apiVersion": API, "kind": "Workflow", "name": "wf", "uid": "u1",
        "controller": true, "blockOwnerDeletion": true,
    });
    assert_eq!(metadata["ownerReferences"], json!([owner]));

    assert_eq!(conditions(&test), ["True", "False"]);
    let status = test.status();
    assert_eq!(
        status,
        json!({"entryNode": name(&node), "startTime": at(0), "conditions": status["conditions"]})
    );
    let [event] = &test.events("*")[..] else { panic!("{:?}", test.events("*")) };
    assert_eq!(event.message, format!("entry node created, entry node {}", name(&node)));
    assert_eq!(
        (&*event.reason, event.component.as_deref()),
        ("EntryCreated", Some("workflow-entry-reconciler"))
    );
    assert_eq!(
        json!(event.annotations),
        json!({"chaos-mesh.org/type": "entry-created", "chaos-mesh.org/entry": name(&node)})
    );
}

#[test]
fn a_lagging_watch_and_a_restart_make_no_second_entry() {
    let mut test = entry_only();
    test.set_lagging(NODE, true);
    let mut test = start(test, simple());
    for _ in 0..3 {
        test.reconcile("entry", WF);
    }
    test.until(5);
    test.set_lagging(NODE, false);
    test.restart();
    test.settle();
    assert_eq!(test.times("create", NODE), [0]);
    assert_eq!(test.events("EntryCreated").len(), 1);
    assert_eq!(test.status()["entryNode"], name(&test.only(NODE)));
}

#[test]
fn any_finishing_condition_of_the_entry_accomplishes_the_workflow_once() {
    for type_ in ["Accomplished", "DeadlineExceed", "Aborted"] {
        let mut test = start(entry_only(), simple());
        let node = key(&test.only(NODE));
        let undecided = [("Accomplished", "False"), ("DeadlineExceed", "Unknown"), ("Aborted", "False")];
        test.patch(NODE, &node, with_conditions(&undecided));
        test.until(30);
        assert_eq!(conditions(&test), ["True", "False"]);

        test.patch(NODE, &node, with_conditions(&[(type_, "True")]));
        test.until(40);
        assert_eq!(conditions(&test), ["True", "True"]);
        for _ in 0..10 {
            assert_eq!(test.reconcile("entry", WF).writes, []);
        }
        assert_eq!(test.status()["endTime"], at(30));
        assert_eq!(test.events("WorkflowAccomplished").len(), 1);
    }
}

#[test]
fn a_failed_status_write_does_not_repeat_its_event() {
    let mut test = start(entry_only(), simple());
    test.fail(Fault::on("status", "Workflow").times(2));
    test.patch(NODE, &key(&test.only(NODE)), with_conditions(&[("Accomplished", "True")]));
    test.until(60);
    assert_eq!(test.events("WorkflowAccomplished").len(), 1);
}

#[test]
fn removing_the_entry_node_reruns_the_workflow() {
    let mut test = start(entry_only(), simple());
    test.patch(NODE, &key(&test.only(NODE)), with_conditions(&[("Accomplished", "True")]));
    test.until(100);
    test.delete(NODE, &key(&test.only(NODE)));
    test.settle();
    assert_eq!(test.only(NODE)["spec"]["startTime"], at(100));
    assert_eq!(conditions(&test), ["True", "False"]);
    assert_eq!((test.status().get("endTime"), &test.status()["startTime"]), (None, &json!(at(0))));
}

#[test]
fn a_failed_create_is_reported_and_retried() {
    let mut test = entry_only();
    test.fail(Fault::on("create", NODE).times(2));
    let mut test = start(test, simple());
    test.until(60);
    let warnings = test.events("InvalidEntry");
    assert_eq!(warnings.len(), 2);
    let cause = &warnings[1].annotations["chaos-mesh.org/cause"];
    assert!(cause.starts_with(&format!("could not create node {}: ", name(&test.only(NODE)))), "{cause}");
    assert_eq!(test.events("EntryCreated").len(), 1);
}

#[test]
fn a_terminating_workflow_is_left_alone() {
    let mut terminating = simple();
    terminating["metadata"]["deletionTimestamp"] = at(0).into();
    terminating["metadata"]["finalizers"] = json!(["example.com/hold"]);
    let test = start(entry_only(), terminating);
    assert_eq!((test.passes().len(), test.writes()), (1, vec![]));
}

#[test]
fn conditions_of_other_types_are_kept() {
    let foreign = json!({"type": "Audited", "status": "True", "reason": "Yes", "startTime": at(0)});
    let mut audited = simple();
    audited["status"] = json!({"conditions": [foreign]});
    let test = start(entry_only(), audited);
    assert_eq!(conditions(&test), ["True", "False"]);
    assert_eq!(test.status()["conditions"][0], foreign);
}

#[test]
fn a_workflow_whose_entry_is_refused_is_not_scheduled() {
    let mut test = entry_only();
    test.fail(Fault::on("create", NODE).code(403).times(usize::MAX));
    let mut test = start(test, simple());
    test.until(60);
    assert_eq!(conditions(&test), ["False", "False"]);
    assert_eq!((test.status().get("entryNode"), test.times("status", "Workflow")), (None, vec![0]));
}
