use super::*;

#[test]
fn one_plan_deletes_all_that_a_deleted_step_had() {
    let mut test = Test::running(5);
    // Without owners or annotations, as upstream leaves them, the garbage collector does none of it.
    for kind in ["Pod", SOURCE] {
        for name in test.names(kind) {
            test.edit(kind, &name, json!({"metadata": {"annotations": null, "ownerReferences": null}}));
        }
    }
    test.clear_history();
    test.remove(STEP, "clean");
    assert_eq!(test.plans(), [10]);
    assert_eq!((test.list("Pod").len(), test.list(SOURCE).len()), (0, 5));
}

#[test]
fn a_step_deleted_in_the_foreground_creates_nothing_more() {
    let mut test = Test::running(2);
    test.delete_in_foreground(STEP, "default/clean");
    test.settle();
    assert!(test.writes().iter().all(|write| write.verb == "delete"));
    assert_eq!((test.list(STEP).len(), test.list("Pod").len()), (0, 0));
}

#[test]
fn orphaned_pods_and_outputs_stay_whichever_watch_lags() {
    for lagging in ["nothing", "Pod", SOURCE, STEP] {
        let mut test = Test::running(2);
        test.set_lagging(lagging, true);
        delete_orphaning(&mut test, STEP, "default/clean");
        test.set_lagging(lagging, false);
        test.settle();
        test.restart();
        test.advance(Duration::from_secs(600));
        assert_eq!(test.written(), [""; 0], "{lagging}");
        assert_eq!([STEP, "Pod", SOURCE].map(|kind| test.list(kind).len()), [0, 2, 4]);
    }
}

#[test]
fn an_orphaned_output_goes_with_its_pod_and_a_new_step_takes_up_the_rest() {
    let mut test = Test::running(2);
    let uid = test.uid("Pod", PODS[1]);
    delete_orphaning(&mut test, STEP, "default/clean");
    test.remove("Pod", PODS[0]);
    assert_eq!(test.written(), [format!("delete BitflowSource default/{OUTPUT}")]);
    test.clean(json!({}));
    test.settle();
    assert_eq!((test.list("Pod").len(), test.uid("Pod", PODS[1])), (2, uid));
}

#[test]
fn a_kept_pod_outlives_its_step() {
    let mut test = Test::running(2);
    test.edit("Pod", PODS[0], json!({"metadata": {"annotations": {"tenon.dev/keep": "true"}}}));
    test.remove(STEP, "clean");
    assert_eq!(
        (test.names("Pod"), test.names(SOURCE)),
        (vec![PODS[0].into()], vec!["s1".into(), "s2".into()])
    );
}

#[test]
fn nothing_is_deleted_on_a_failed_read() {
    for kind in [SOURCE, STEP, "Pod", "Node", "ConfigMap"] {
        let mut test = Test::running(1);
        test.set_available(kind, false);
        test.advance(Duration::from_secs(1));
        assert!(test.passes().iter().any(|pass| pass.error.is_some()), "{kind}");
        assert_eq!(test.written(), [""; 0]);
        test.set_available(kind, true);
        test.sources([2]);
        test.settle();
        assert_eq!(test.list("Pod").len(), 2);
    }
}

#[test]
fn upstreams_objects_are_taken_over_as_they_are() {
    let mut test = Test::running(1);
    test.patch("Pod", &key(PODS[0]), json!({"metadata": {"annotations": null, "ownerReferences": null}}));
    test.patch(SOURCE, &key(OUTPUT), json!({"metadata": {"annotations": null}}));
    test.restart();
    test.settle();
    assert_eq!(test.written(), [format!("patch BitflowSource default/{OUTPUT}")]);
    test.sources([2, 3]);
    test.settle();
    assert_eq!(test.cpus(), ["50m"; 3]);
}

#[test]
fn orphans_are_deleted_at_the_start() {
    let mut test = Test::new();
    let cases = [
        ("orphan", json!({"controller": "bitflow", "bitflow-step-name": "gone"})),
        ("blank", json!({"controller": "bitflow", "bitflow-step-name": ""})),
        ("stray", json!({"controller": "bitflow"})),
        ("theirs", json!({"bitflow-step-name": "gone"})),
    ];
    for (name, labels) in cases {
        test.put_pod(name, labels.clone(), json!({}));
        test.source(name, labels);
    }
    test.restart();
    test.settle();
    assert_eq!([test.names("Pod"), test.names(SOURCE)], [["theirs"]; 2]);
}

#[test]
fn a_source_that_names_no_pod_stays_as_long_as_its_step_has_work() {
    let mut test = Test::new();
    test.sources([1]);
    test.clean(json!({"type": "all-to-one"}));
    test.source("manual", json!({"controller": "bitflow", "bitflow-step-name": "clean"}));
    test.settle();
    assert_eq!(test.names(SOURCE), ["manual", "s1"]);
    test.remove(SOURCE, "s1");
    assert!(test.list(SOURCE).is_empty());
}

#[test]
fn labels_that_can_name_no_object_hold_up_nothing() {
    let mut test = Test::new();
    test.source("s1", json!({"x": "y", "bitflow-pod": "No_Pod"}));
    test.put_pod("odd", json!({"controller": "bitflow", "bitflow-step-name": "No_Step"}), json!({}));
    test.clean(json!({}));
    test.settle();
    assert_eq!(test.names("Pod"), [PODS[0]]);
}
