use super::*;

const KINDS: [&str; 3] = ["StressChaos", "NetworkChaos", "Schedule"];

fn lifetimes(test: &Harness) -> [Vec<i64>; 3] {
    KINDS.map(|kind| [test.times("create", kind), test.times("delete", kind)].concat())
}

fn check_serial(yaml: &str) {
    let workflow = example(yaml);
    let entry = workflow["spec"]["entry"].as_str().unwrap();
    let mut test = start(both(), workflow.clone());
    test.until(239);
    assert_eq!(test.times("create", NODE), [0, 0, 20, 30, 50, 55]);
    assert_eq!(lifetimes(&test), [[0, 20], [30, 50], [55, 95]]);
    assert_eq!(test.status()["endTime"], at(95));
    assert_eq!(condition(&test.node(entry), "DeadlineExceed"), "False/NodeDeadlineNotExceed");
    let children = test.node(entry)["spec"]["children"].as_array().unwrap().clone();
    let in_order = children.iter().map(|child| json!({"name": name(&test.node(child.as_str().unwrap()))}));
    assert_eq!(test.node(entry)["status"]["finishedChildren"], in_order.collect::<Value>());
    let counts =
        ["NodesCreated", "NodeDeadlineExceed", "NodeAccomplished", "ChaosCRCreated", "ChaosCRDeleted", "*"];
    assert_eq!(counts.map(|reason| test.events(reason).len()), [5, 5, 1, 3, 3, 19]);

    test.clear_history();
    test.until(240);
    assert_eq!(condition(&test.node(entry), "DeadlineExceed"), "True/NodeDeadlineOmitted");
    assert_eq!(test.events("*"), []);
}

fn check_parallel(yaml: &str) {
    let workflow = example(yaml);
    let entry = workflow["spec"]["entry"].as_str().unwrap();
    let mut test = start(both(), workflow.clone());
    test.until(20);
    let status = &test.node(entry)["status"];
    assert_eq!(
        ["finishedChildren", "activeChildren"].map(|list| status[list].as_array().unwrap().len()),
        [2, 1]
    );
    test.until(60);
    assert_eq!(test.times("create", NODE), [0; 4]);
    assert_eq!(lifetimes(&test), [[0, 20], [0, 20], [0, 40]]);
    assert_eq!(test.status()["endTime"], at(40));
    assert_eq!(KINDS.map(|kind| test.list(kind).len()), [0; 3]);

    let templates = test.node(entry)["spec"]["children"].as_array().unwrap().clone();
    let children: Vec<_> = templates.iter().map(|child| test.node(child.as_str().unwrap())).collect();
    for child in &children {
        assert_eq!(condition(child, "ChaosInjected"), "False/ChaosCRNotExists");
        assert_eq!(child["status"].get("chaosResource"), None);
    }
    let names: Vec<_> = children.iter().map(name).collect();
    let [created] = &test.events("NodesCreated")[..] else { panic!("{:?}", test.events("NodesCreated")) };
    assert_eq!(created.message, format!("child nodes created, {}", names.join(",")));
    assert_eq!(created.annotations["chaos-mesh.org/child-nodes"], json!(names).to_string());
}

#[test]
fn the_serial_example_keeps_its_timetable() {
    check_serial(SERIAL);
}

#[test]
fn the_parallel_example_keeps_its_timetable() {
    check_parallel(PARALLEL);
}

#[test]
fn a_workflow_that_chaos_mesh_started_carries_on() {
    let mut test = both();
    test.set_time(START + Duration::from_secs(25));
    let mut workflow = example(SERIAL);
    let node = |name, owner, type_, from, to| {
        let (template, _) = str::rsplit_once(name, '-').unwrap();
        let spec = json!({
            "templateName": template, "workflowName": "wf", "type": type_, "startTime": at(from), "deadline": at(to),
        });
        owned(NODE, name, owner, from, spec)
    };
    let mut main = node("main-x7k2p", ["Workflow", "wf", "u1"], "Serial", 0, 240);
    main["spec"]["children"] = workflow["spec"]["templates"][0]["children"].clone();
    let parent = [NODE, "main-x7k2p", "main-x7k2p"];
    let mut done = node("burn-cpu-q2w4z", parent, "StressChaos", 0, 20);
    done["status"] = with_conditions(&[("DeadlineExceed", "True")])["status"].take();
    for node in [main, done, node("recover-8hh5d", parent, "Suspend", 20, 30)] {
        test.put(node);
    }
    workflow["status"] = json!({"entryNode": "main-x7k2p", "startTime": at(0)});

    let mut test = start(test, workflow);
    test.until(100);
    assert_eq!((test.times("create", NODE), test.times("delete", NODE)), (vec![30, 50, 55], vec![]));
    assert_eq!(lifetimes(&test), [vec![], vec![30, 50], vec![55, 95]]);
    assert_eq!([&test.status()["startTime"], &test.status()["endTime"]], [&at(0), &at(95)]);
}

/// Ends the entry Task's Pod with this log, and expects only `target` to follow.
fn check_task(yaml: &str, log: &str, target: &str) {
    let mut test = start(both(), example(yaml));
    tasks::end_pod(&mut test, 0, log);
    test.until(60);
    assert_eq!((test.list(NODE).len(), &test.node(target)["spec"]["startTime"]), (2, &json!(at(0))));
    assert_eq!(test.status()["endTime"], at(20));
}

/// Chaos Mesh's webhook turns an absent one into an empty string, which its CRD then refuses.
#[test]
fn the_schedules_of_the_examples_name_their_concurrency_policy() {
    for yaml in [SERIAL, PARALLEL] {
        let workflow = example(yaml);
        let mut templates = workflow["spec"]["templates"].as_array().unwrap().iter();
        let schedule = templates.find_map(|template| template.get("schedule")).unwrap();
        assert_eq!(schedule["concurrencyPolicy"], "Forbid");
    }
}

#[test]
fn the_task_example_takes_the_branch_that_its_log_names() {
    let yaml = include_str!("../../examples/task.yaml");
    check_task(yaml, "quiet\n", "burn-cpu");
    check_task(yaml, "busy\n", "wait");
}

#[test]
fn the_status_check_example_stops_its_fault_when_the_check_fails() {
    let mut test = start(both(), example(include_str!("../../examples/status-check.yaml")));
    test.until(5);
    status_checks::complete(&mut test, "False");
    assert_eq!((test.times("delete", "NetworkChaos"), &test.status()["endTime"]), (vec![5], &json!(at(5))));
}

#[test]
#[ignore = "needs TENON_UPSTREAM"]
fn upstream_task_example_takes_the_branch_that_its_log_names() {
    check_task(&upstream("custom-task.yaml"), "branch-a\n", "workflow-stress-chaos");
    check_task(&upstream("custom-task.yaml"), "branch-b\n", "workflow-network-chaos");
}

#[test]
#[ignore = "needs TENON_UPSTREAM"]
fn upstream_status_check_example_checks_for_as_long_as_its_fault_lasts() {
    let mut test = start(both(), example(&upstream("status-check.yaml")));
    test.until(60);
    for kind in ["StatusCheck", "NetworkChaos"] {
        assert_eq!([test.times("create", kind), test.times("delete", kind)], [[0], [20]]);
    }
    assert_eq!(test.status()["endTime"], at(20));
}

fn upstream(file: &str) -> String {
    let folder = std::env::var("TENON_UPSTREAM").expect("TENON_UPSTREAM should name the upstream folder");
    std::fs::read_to_string(format!("{folder}/workflow/examples/{file}")).unwrap()
}

#[test]
#[ignore = "needs TENON_UPSTREAM"]
fn upstream_serial_example_keeps_its_timetable() {
    check_serial(&upstream("serial.yaml"));
}

#[test]
#[ignore = "needs TENON_UPSTREAM"]
fn upstream_parallel_example_keeps_its_timetable() {
    check_parallel(&upstream("parallel.yaml"));
}

#[test]
#[ignore = "needs TENON_UPSTREAM"]
fn upstream_physical_machine_example_injects_and_cleans_up() {
    let mut test = start(both(), example(&upstream("physical-machine.yaml")));
    test.until(3600);
    assert_ne!(test.times("create", "PhysicalMachineChaos").len(), 0);
    assert_eq!((test.list("PhysicalMachineChaos").len(), test.events("NodeInvalid").len()), (0, 0));
    assert_eq!(condition(&test.only("Workflow"), "Accomplished"), "True");
}
