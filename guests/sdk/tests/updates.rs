//! Children that are updated in place, created anew, or rolled.
#![cfg(test)]

use tenon_sdk::{
    prelude::*,
    testing::{Harness, harness},
    updates::{Check, Strategy},
};

const SET: Kind = Kind::new("test.dev/v1", "Set");
const POD: Kind = Kind::resource("v1", "pods");

fn policy() -> Policy {
    let reconcile = |pass: &Pass, set: Value| {
        let spec = &set["spec"];
        let pod = |name| json!({"metadata": {"name": name}, "spec": {"image": spec["image"]}});
        let strategy = match spec["strategy"].as_str() {
            Some("Recreate") => Strategy::Recreate,
            Some("InPlace") => Strategy::InPlace,
            _ => Strategy::OnDelete,
        };
        if spec["looks"] == true {
            pass.obstacle(POD, &pod("a"), &[])?;
            return Ok(pass.prune(POD).map(drop)?);
        }
        if spec["rolls"] != true {
            return pass.update(POD, &pod("a"), strategy).map(drop);
        }
        let progress = pass.roll(POD, &["a", "b", "c"].map(pod), strategy, &[Check::is_true("Ready")])?;
        pass.set_status(&json!({"waiting": progress.waiting})).map(drop)
    };
    Policy::new("sets", "1")
        .uses(POD.can([Can::Apply, Can::Delete]))
        .uses(SET.can([Can::Status]))
        .controller(Controller::new("set", SET, reconcile).annotation_selector("!skip"))
}

fn start(strategy: &str, rolls: bool) -> Harness {
    let mut test = harness(policy);
    test.put_yaml(&format!(
        "{{apiVersion: test.dev/v1, kind: Set, metadata: {{name: s}}, spec: {{image: one, strategy: {strategy}, rolls: {rolls}}}}}"
    ));
    test.settle();
    test
}

fn set_image(test: &mut Harness, image: &str) {
    test.patch("Set", "default/s", json!({"spec": {"image": image}}));
    test.settle();
}

fn set_ready(test: &mut Harness, name: &str, status: &str) {
    let status = json!({"conditions": [{"type": "Ready", "status": status}]});
    test.patch("Pod", &format!("default/{name}"), json!({"status": status}));
    test.settle();
}

fn pod(test: &Harness, name: &str) -> Value {
    test.get("Pod", &format!("default/{name}")).unwrap_or_default()
}

fn images(test: &Harness) -> Value {
    json!(["a", "b", "c"].map(|name| pod(test, name)["spec"]["image"].take()))
}

fn waiting(test: &Harness) -> Value {
    test.get("Set", "default/s").unwrap_or_default()["status"]["waiting"].take()
}

#[test]
fn each_strategy_treats_a_child_that_differs_in_its_own_way() {
    for (strategy, image, is_same) in
        [("OnDelete", "one", true), ("InPlace", "two", true), ("Recreate", "two", false)]
    {
        let mut test = start(strategy, false);
        let uid = pod(&test, "a")["metadata"]["uid"].take();
        set_image(&mut test, "two");
        let after = pod(&test, "a");
        assert_eq!(
            (&after["spec"]["image"], after["metadata"]["uid"] == uid),
            (&json!(image), is_same),
            "{strategy}"
        );
        test.delete("Pod", "default/a");
        test.settle();
        assert_eq!(pod(&test, "a")["spec"]["image"], "two", "{strategy}");
    }
}

#[test]
fn an_object_that_is_no_child_is_never_deleted_to_make_room() {
    let mut test = harness(policy);
    test.put_yaml("{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {image: theirs}}");
    test.put_yaml(
        "{apiVersion: test.dev/v1, kind: Set, metadata: {name: s}, spec: {image: one, strategy: Recreate}}",
    );
    test.settle();
    assert_eq!(pod(&test, "a")["spec"]["image"], "theirs");
}

#[test]
fn a_roll_waits_for_each_child_and_mends_a_broken_one_first() {
    let mut test = start("Recreate", true);
    ["a", "b", "c"].into_iter().for_each(|name| set_ready(&mut test, name, "True"));
    assert_eq!(waiting(&test), Value::Null);
    set_image(&mut test, "two");
    assert_eq!(
        (images(&test), waiting(&test)),
        (json!(["two", "one", "one"]), json!("Pod a has no condition Ready"))
    );
    set_ready(&mut test, "a", "True");
    set_ready(&mut test, "b", "False");
    assert_eq!(images(&test), json!(["two", "two", "one"]));
    assert_eq!(waiting(&test), "Pod b has a condition Ready whose status is not True");
    set_image(&mut test, "three");
    assert_eq!(images(&test), json!(["two", "three", "one"]));
    ["b", "a", "c"].into_iter().for_each(|name| set_ready(&mut test, name, "True"));
    assert_eq!((images(&test), waiting(&test)), (json!(["three", "three", "three"]), Value::Null));
}

#[test]
fn an_annotation_selector_leaves_an_object_without_a_pass() {
    let mut test = start("InPlace", false);
    test.patch("Set", "default/s", json!({"metadata": {"annotations": {"skip": "any text at all"}}}));
    set_image(&mut test, "two");
    assert_eq!(pod(&test, "a")["spec"]["image"], "one");
    test.patch("Set", "default/s", json!({"metadata": {"annotations": null}}));
    test.settle();
    assert_eq!(pod(&test, "a")["spec"]["image"], "two");
}

#[test]
fn a_child_that_was_only_asked_about_is_not_pruned() {
    let mut test = start("InPlace", true);
    test.patch("Set", "default/s", json!({"spec": {"looks": true}}));
    test.settle();
    assert_eq!(images(&test), json!(["one", null, null]));
}
