use super::*;

fn capped(max_nodes: usize, templates: &[Value]) -> Harness {
    start(harness_with(crate::policy, &json!({"maxNodes": max_nodes})), workflow(templates))
}

#[test]
fn a_child_that_cannot_be_rendered_holds_its_parent_until_the_deadline() {
    for (type_, children) in [("Serial", &["bad"][..]), ("Parallel", &["good", "bad"])] {
        let main = within("30s", group("main", type_, children));
        let mut test = run(&[main, suspend("bad", "1d"), suspend("good", "1s")]);
        test.until(60);
        let event = test.events("NodeInvalid").remove(0);
        assert!(event.warning && event.message.starts_with("template \"bad\": deadline \"1d\""), "{event:?}");
        assert_eq!(event.object, key(&test.only(NODE)));
        assert_eq!(test.status()["endTime"], at(30));
    }
}

#[test]
fn correcting_a_template_lets_its_parent_go_on() {
    let templates = |deadline| [group("main", "Serial", &["s"]), suspend("s", deadline)];
    let mut test = run(&templates("1d"));
    test.until(5);
    test.patch("Workflow", WF, json!({"spec": {"templates": templates("1s")}}));
    test.until(60);
    assert_eq!(test.status()["endTime"], at(6));
}

#[test]
fn a_node_that_cannot_run_says_why_and_still_expires() {
    for (type_, cause) in [
        ("Teleport", "the type \"Teleport\" is not supported"),
        ("PodChaos", "podChaos is missing"),
        ("Task", "task.container.name is missing"),
        ("StatusCheck", "statusCheck is missing"),
    ] {
        let mut test = run(&[json!({"name": "main", "templateType": type_, "deadline": "30s"})]);
        test.until(60);
        let events = test.events("NodeInvalid");
        assert_eq!(events[0].message, format!("template \"main\": {cause}"));
        assert!(events.iter().all(|event| event.at == START));
        assert_eq!(test.status()["endTime"], at(30));
    }
}

#[test]
fn a_template_that_refers_to_itself_stops_at_the_cap() {
    for (type_, children, count) in [("Serial", &["loop"][..], 10), ("Parallel", &["loop", "loop"], 9)] {
        let mut test = capped(10, &[group("loop", type_, children)]);
        assert_eq!(test.list(NODE).len(), count);
        assert!(test.events("NodeInvalid")[0].message.contains("past 10 nodes (maxNodes)"));
        test.set_abort("true");
        assert!(test.list(NODE).iter().all(|node| condition(node, "Aborted").starts_with("True")));
    }
}

#[test]
fn the_default_cap_refuses_a_thousand_children() {
    let test = run(&[group("main", "Parallel", &["s"; 1000]), suspend("s", "1s")]);
    assert_eq!(test.list(NODE).len(), 1);
    assert!(test.events("NodeInvalid")[0].message.contains("past 1000 nodes"));
}

#[test]
#[should_panic(expected = "maxNode")]
fn a_misspelt_setting_is_refused() {
    harness_with(crate::policy, &json!({"maxNode": 10}));
}
