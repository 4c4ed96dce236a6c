use tenon_sdk::consist::Item;

use crate::*;

#[test]
fn an_unready_or_terminating_pod_is_not_held_though_the_backend_has_it() {
    let mut test = start(&["ready", "unready", "going"]);
    test.patch("Pod", "default/unready", json!({"status": {"conditions": []}}));
    edit(&test, "Pod", "going", json!({"finalizers": ["example.com/x"]}));
    test.delete("Pod", "default/going");
    test.settle();
    assert_eq!((held(&test), adapter::current(1).len()), (vec!["ready".into()], 3));
    assert_eq!(records(&test), ["ready,unready", "ready"]);
    test.patch("Pod", "default/ready", json!({"status": {"conditions": []}}));
    test.settle();
    assert_eq!(records(&test), ["ready,unready", ""]);
}

#[test]
fn a_deselected_pod_is_held_and_on_record_until_its_delete_succeeds() {
    let mut test = settled(&["a", "b"]);
    backend(|backend| backend.refused = vec!["a"]);
    edit(&test, "Pod", "a", json!({"labels": null}));
    test.advance(SECOND);
    assert_eq!((records(&test), expectations(&test, "a")), (["b".into(), "a,b".into()], "{}".into()));
    backend(|backend| backend.refused.clear());
    test.advance(2 * SECOND);
    assert_eq!(held(&test), ["b"]);
}

#[test]
fn a_holder_that_is_in_no_list_is_released() {
    let mut test = settled(&["a"]);
    backend(|backend| backend.sides[1].clear());
    edit(&test, "Pod", "a", json!({"labels": null}));
    test.settle();
    assert!(held(&test).is_empty() && calls().is_empty());
}

#[test]
fn a_pod_is_held_while_any_of_its_items_has_failed() {
    let mut test = settled(&["a"]);
    backend(|backend| backend.extra = vec![Item::new("second", String::new()).named("a")]);
    backend(|backend| backend.refused = vec!["second"]);
    edit(&test, "Pod", "a", json!({"labels": null}));
    test.settle();
    assert_eq!((held(&test), adapter::current(1).len()), (vec!["a".into()], 0));
}

#[test]
fn a_lost_key_returns_beside_what_others_wrote() {
    let mut test = settled(&["a"]);
    let theirs = r#"{"z": 1, "expectedFinalizers": {"Service/default/x": "a/b"}, "a": [2]}"#;
    edit(&test, "Pod", "a", json!({"annotations": {EXPECTATIONS: theirs}}));
    test.settle();
    let both = format!(
        r#"{{"a":[2],"expectedFinalizers":{{"Pool/default/web":"{HOLD}","Service/default/x":"a/b"}},"z":1}}"#
    );
    assert_eq!(expectations(&test, "a"), both);
}

#[test]
fn a_key_written_meanwhile_by_another_employer_is_not_erased() {
    let mut test = start(&["a"]);
    test.reconcile("probe", "default/web");
    test.set_lagging("Pod", true);
    edit(
        &test,
        "Pod",
        "a",
        json!({"annotations": {EXPECTATIONS: r#"{"expectedFinalizers":{"other":"a/b"}}"#}}),
    );
    assert_eq!(test.reconcile("probe", "default/web").writes[0].error, Some(409));
    test.set_lagging("Pod", false);
    test.advance(SECOND);
    assert_eq!(
        expectations(&test, "a"),
        format!(r#"{{"expectedFinalizers":{{"Pool/default/web":"{HOLD}","other":"a/b"}}}}"#)
    );
}

#[test]
fn a_malformed_annotation_is_named_left_alone_and_stops_nothing_else() {
    let mut test = start(&["a", "b", "unrelated"]);
    edit(&test, "Pod", "a", json!({"annotations": {EXPECTATIONS: "{"}}));
    edit(&test, "Pod", "unrelated", json!({"labels": null, "annotations": {EXPECTATIONS: "{"}}));
    test.settle();
    assert_eq!((records(&test), expectations(&test, "a")), (["b".into(), "a,b".into()], "{".into()));
    let warnings = test.events("EnsureExpectedFinalizerFailed");
    assert!(
        !warnings.is_empty() && warnings.iter().all(|it| it.message.starts_with("Pod a: the annotation"))
    );
    assert!(test.passes().last().unwrap().error.is_some());
}

#[test]
fn a_refused_patch_is_named_and_retried_while_other_pods_go_on() {
    let mut test = start(&["a", "b"]);
    test.reconcile("probe", "default/web");
    test.fail(Fault::on("patch", "Pod").code(403));
    test.reconcile("probe", "default/web");
    assert_eq!(held(&test), ["b"]);
    test.fail(Fault::on("patch", "Pod").code(403));
    test.advance(SECOND);
    let warnings = test.events("EnsureExpectedFinalizerFailed");
    assert_eq!(warnings[0].message, "Pod a: could not update the expected finalizers");
    assert!(warnings[1].message.starts_with("Pod a: could not update the expected finalizers: "));
    assert_eq!(held(&test), ["a", "b"]);
}

#[test]
fn a_namesake_of_another_kind_keeps_the_shared_finalizer() {
    let mut test = settled(&["a"]);
    let both = json!({"expectedFinalizers": {"Pool/default/web": HOLD, "Service/default/web": HOLD}});
    edit(&test, "Pod", "a", json!({"annotations": {EXPECTATIONS: both.to_string()}}));
    test.delete("Pool", "default/web");
    test.settle();
    assert_eq!((held(&test), test.list("Pool").len()), (vec!["a".into()], 0));
}

#[test]
fn changes_that_do_not_matter_wake_nothing() {
    let mut test = start(&["a", "other"]);
    edit(&test, "Pod", "other", json!({"labels": null, "annotations": {"a": "a"}}));
    test.settle();
    test.clear_history();
    let probed = json!([{"type": "Ready", "status": "True", "lastProbeTime": "2025-01-01T00:00:01Z"}]);
    test.patch("Pod", "default/a", json!({"status": {"conditions": probed, "containerStatuses": []}}));
    test.patch(
        "Pod",
        "default/other",
        json!({"metadata": {"annotations": {"a": "b"}}, "status": {"conditions": []}}),
    );
    test.settle();
    assert!(test.passes().is_empty());
}

#[test]
fn an_unavailable_member_is_an_error_and_never_an_empty_list() {
    let mut test = start(&[]);
    let (east, west) = (test.member("east"), test.member("west"));
    [&east, &west].iter().for_each(|cluster| cluster.put(pod("a")));
    test.settle();
    assert_eq!(records(&test), ["a#east,a#west"; 2]);
    calls();
    east.set_available("Pod", false);
    test.delete("Pool", "default/web");
    test.advance(SECOND);
    assert!(calls().is_empty() && !test.events("EnsureExpectedFinalizerFailed").is_empty());
    east.set_available("Pod", true);
    test.settle();
    assert!(held(&east).is_empty() && held(&west).is_empty() && test.list("Pool").is_empty());
}

#[test]
fn with_members_a_name_needs_exactly_one_cluster() {
    for name in ["a", "a#east#west", "#east"] {
        let mut test = start(&[]);
        test.member("east");
        backend(|backend| backend.extra = vec![Item::new(name, String::new())]);
        test.settle();
        let message = &test.events("GetExpectedEmployeesFailed")[0].message;
        assert_eq!(*message, format!("the employee {name:?} is not named <name>#<cluster>"));
    }
}
