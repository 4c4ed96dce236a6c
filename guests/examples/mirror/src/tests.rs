//! What the declarative cases in `tests/` cannot stage: refused writes, and the kinds of deletion.

use std::time::Duration;

use tenon_sdk::{
    prelude::*,
    testing::{Fault, Harness, delete_orphaning, harness},
};

/// The example, with its copy in `shop`.
fn settled() -> Harness {
    let mut test = harness(super::policy);
    test.put_yaml(include_str!("../example.yaml"));
    test.settle();
    test.clear_history();
    test
}

fn status(test: &Harness) -> Value {
    test.get("Mirror", "registry").unwrap()["status"].take()
}

/// `status/reason copies`.
fn state(test: &Harness) -> String {
    let status = status(test);
    let ready = &status["conditions"][0];
    format!("{}/{} {}", ready["status"], ready["reason"], status["copies"]).replace('"', "")
}

#[test]
fn a_refused_copy_is_reported_once_and_not_counted_until_it_is_made() {
    let mut test = settled();
    test.fail(Fault::on("apply", "Secret").code(403).times(15));
    test.put_yaml(
        "{apiVersion: v1, kind: Namespace, metadata: {name: blog, labels: {example.com/tenant: 'true'}}}",
    );
    test.advance(Duration::from_secs(10));
    assert_eq!(state(&test), "False/WriteFailed 1");
    let message = status(&test)["conditions"][0]["message"].take();
    assert!(message.as_str().unwrap().starts_with("apply Secret blog/registry: "), "{message}");
    assert_eq!(test.writes().iter().filter(|write| write.verb == "status").count(), 1);

    test.advance(Duration::from_secs(600));
    assert_eq!(state(&test), "True/Copied 2");
}

#[test]
fn a_copy_that_cannot_follow_its_source_is_not_counted() {
    let mut test = settled();
    test.fail(Fault::on("apply", "Secret").code(422).times(usize::MAX));
    test.patch("Secret", "platform/registry", json!({"data": {"token": "bmV3"}}));
    test.settle();
    assert_eq!(state(&test), "False/WriteFailed 0");
}

#[test]
fn an_old_copy_that_lingers_is_no_copy() {
    let mut test = settled();
    test.patch("Secret", "shop/registry", json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    test.patch("Secret", "platform/registry", json!({"type": "example.com/token"}));
    test.settle();
    assert_eq!(state(&test), "False/Replacing 0");
    test.patch("Secret", "shop/registry", json!({"metadata": {"finalizers": null}}));
    test.settle();
    assert_eq!(state(&test), "True/Copied 1");
}

#[test]
fn copies_stay_when_orphaned_and_go_in_the_foreground_without_a_write() {
    let mut test = settled();
    delete_orphaning(&mut test, "Mirror", "registry");
    let copy = test.get("Secret", "shop/registry").unwrap();
    assert_eq!((copy["metadata"].get("ownerReferences"), test.writes()), (None, vec![]));

    let mut test = settled();
    test.delete_in_foreground("Mirror", "registry");
    test.settle();
    assert_eq!((test.list("Mirror").len(), test.list("Secret").len(), test.writes()), (0, 1, vec![]));
}
