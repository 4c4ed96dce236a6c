use crate::*;

const LEGACY: &str = "resource-consist.kusionstack.io/clean-web";

#[test]
fn the_legacy_finalizer_is_replaced_in_one_pass() {
    let mut test = start(&[]);
    edit(&test, "Pool", "web", json!({"finalizers": [LEGACY, "example.com/x"]}));
    test.reconcile("probe", "default/web");
    assert_eq!(metadata(&test, "Pool", "web")["finalizers"], json!(["example.com/x", CLEAN]));
}

#[test]
fn an_employer_deleted_with_only_the_legacy_finalizer_is_cleaned_up() {
    let mut test = settled(&["a"]);
    edit(&test, "Pool", "web", json!({"finalizers": [LEGACY]}));
    test.delete("Pool", "default/web");
    test.settle();
    assert_eq!(calls(), ["delete_employees a", "delete_employer pool"]);
    assert!(held(&test).is_empty() && test.list("Pool").is_empty());
}

#[test]
fn an_employer_whose_legacy_finalizer_is_the_clean_one_keeps_it() {
    let mut test = harness(policy);
    test.put(employer("finalizer"));
    test.settle();
    assert_eq!(metadata(&test, "Pool", "finalizer")["finalizers"], json!([CLEAN]));
}

#[test]
fn the_backend_is_not_touched_until_the_clean_finalizer_is_stored() {
    let mut test = start(&["a"]);
    test.fail(Fault::on("patch", "Pool").times(100));
    test.advance(SECOND);
    assert!(calls().is_empty() && test.events("EnsureEmployerCleanFinalizerSucceed").is_empty());
    assert!(!test.events("EnsureEmployerCleanFinalizerFailed").is_empty());
}

#[test]
fn the_employers_items_wait_for_every_employees() {
    let mut test = settled(&["a", "b"]);
    backend(|backend| backend.refused = vec!["a"]);
    test.delete("Pool", "default/web");
    test.advance(SECOND);
    assert_eq!((held(&test), adapter::current(0).len()), (vec!["a".into()], 1));
    backend(|backend| (backend.refused, backend.recorded) = (Vec::new(), None));
    test.advance(2 * SECOND);
    assert!(test.list("Pool").is_empty() && backend(|it| it.sides[0].is_empty() && it.recorded.is_none()));
}

#[test]
fn the_employer_stays_until_every_write_to_a_pod_has_succeeded() {
    for skipped in 0..4 {
        let mut test = settled(&["a", "b"]);
        test.delete("Pool", "default/web");
        test.fail(Fault::on("patch", "Pod").after(skipped));
        test.reconcile("probe", "default/web");
        assert_eq!(test.list("Pool").len(), 1);
        test.advance(SECOND);
        assert!(held(&test).is_empty() && test.list("Pool").is_empty());
        assert_eq!([expectations(&test, "a"), expectations(&test, "b")], ["{}"; 2]);
    }
}

#[test]
fn a_finalizer_that_someone_adds_meanwhile_is_kept() {
    let mut test = settled(&[]);
    edit(&test, "Pool", "web", json!({"labels": null}));
    test.fail(Fault::on("patch", "Pool"));
    test.reconcile("probe", "default/web");
    assert_eq!(test.events("CleanEmployerCleanFinalizerFailed").len(), 1);
    test.set_lagging("Pool", true);
    edit(&test, "Pool", "web", json!({"finalizers": [CLEAN, "example.com/x"]}));
    test.reconcile("probe", "default/web");
    test.set_lagging("Pool", false);
    test.advance(SECOND);
    assert_eq!(metadata(&test, "Pool", "web")["finalizers"], json!(["example.com/x"]));
}

#[test]
fn an_employer_that_is_no_longer_claimed_loses_the_records() {
    let mut test = settled(&["a"]);
    test.patch("Pool", "default/web", json!({"spec": {"class": "another"}}));
    test.settle();
    assert_eq!((records(&test), held(&test).len()), ([Value::Null, Value::Null], 0));
    assert!(metadata(&test, "Pool", "web")["finalizers"].is_null());
}

#[test]
fn empty_records_do_not_hold_up_deletion_with_members() {
    let mut test = start(&[]);
    let east = test.member("east");
    east.put(pod("a"));
    test.settle();
    edit(&east, "Pod", "a", json!({"labels": null}));
    test.settle();
    assert_eq!(records(&test), [""; 2]);
    test.delete("Pool", "default/web");
    test.settle();
    assert!(test.list("Pool").is_empty());
}
