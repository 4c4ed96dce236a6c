//! The five ways to update children.

use std::time::Duration;

use tenon_sdk::testing::Fault;

use super::*;

fn updated(test: &Harness) -> String {
    let condition = &parent(test)["status"]["conditions"][0];
    format!("{}: {}", condition["reason"].as_str().unwrap(), condition["message"].as_str().unwrap())
}

#[test]
fn each_method_changes_as_many_children_as_it_should_and_in_its_own_way() {
    for (method, expected, new_pods) in [
        ("OnDelete", "111", 0),
        ("InPlace", "222", 0),
        ("Recreate", "222", 3),
        ("RollingRecreate", "211", 1),
        // Nothing here makes an updated Pod unready.
        ("RollingInPlace", "222", 0),
    ] {
        let mut test = grazing(method);
        let before = uids(&test);
        set_version(&mut test, 2);
        test.settle();
        let new = uids(&test).iter().filter(|uid| !before.contains(uid)).count();
        assert_eq!((&*versions(&test), new), (expected, new_pods), "{method}");
    }
}

#[test]
fn a_roll_waits_for_each_child_and_leaves_one_revision() {
    let mut test = grazing("RollingRecreate");
    set_version(&mut test, 2);
    test.settle();
    assert_eq!(updated(&test), "RolloutWaiting: Pod goats-0 has no condition Ready");
    assert_eq!(test.list("ControllerRevision").len(), 2);
    for (number, expected) in ["221", "222"].into_iter().enumerate() {
        set_ready(&mut test, number);
        assert_eq!(versions(&test), expected);
    }
    let revisions = test.list("ControllerRevision");
    assert_eq!(revisions.len(), 1);
    assert_eq!(
        revisions[0]["children"],
        json!([{"apiGroup": "", "kind": "Pod", "names": ["goats-0", "goats-1", "goats-2"]}])
    );
    assert_eq!(revisions[0]["parentPatch"], json!({"spec": {"template": parent(&test)["spec"]["template"]}}));
    assert!(
        updated(&test).starts_with("OnLatestRevision: latest ControllerRevision: herds.demo.example.com-")
    );
}

#[test]
fn a_changed_hook_rolls_as_a_changed_parent_does() {
    let image = Arc::new(Mutex::new("example.com/goat:1"));
    let chosen = image.clone();
    let (mut test, _) =
        start(&controller(json!({"childResources": pods("RollingRecreate")})), move |_, request| {
            let mut request = request.clone();
            request["parent"]["spec"]["template"]["spec"]["containers"][0]["image"] =
                json!(*chosen.lock().unwrap());
            numbered_pods(&request)
        });
    test.put(herd());
    test.settle();
    (0..3).for_each(|number| set_ready(&mut test, number));
    *image.lock().unwrap() = "example.com/goat:2";
    test.restart();
    test.settle();
    assert_eq!(updated(&test), "RolloutWaiting: Pod goats-1 is not updated yet");
    for (number, expected) in ["211", "221", "222"].into_iter().enumerate() {
        assert_eq!(versions(&test), expected);
        set_ready(&mut test, number);
    }
}

#[test]
fn a_version_that_only_adds_a_false_field_rolls_like_any_other() {
    let mut test = grazing("RollingRecreate");
    let template = json!({"spec": {"automountServiceAccountToken": false}});
    test.patch("Herd", "default/goats", json!({"spec": {"template": template}}));
    test.settle();
    let pods = test.list("Pod");
    let has_it: Vec<_> =
        pods.iter().map(|pod| pod["spec"]["automountServiceAccountToken"] == false).collect();
    assert_eq!(has_it, [true, false, false]);
}

#[test]
fn a_roll_in_place_waits_until_the_child_has_seen_its_change() {
    let mut test = grazing("RollingInPlace");
    let seen = |test: &Harness| json!({"status": {"observedGeneration": test.list("Pod")[0]["metadata"]["generation"]}});
    test.patch("Pod", "default/goats-0", seen(&test));
    set_version(&mut test, 2);
    test.settle();
    assert_eq!(versions(&test), "211");
    test.patch("Pod", "default/goats-0", seen(&test));
    test.settle();
    assert_eq!(versions(&test), "222");
}

#[test]
fn a_child_that_is_lost_before_its_turn_comes_back_as_it_was_and_a_new_one_is_new() {
    let mut test = grazing("RollingRecreate");
    set_version(&mut test, 2);
    test.settle();
    test.delete("Pod", "default/goats-2");
    test.patch("Herd", "default/goats", json!({"spec": {"replicas": 4}}));
    test.settle();
    assert_eq!(versions(&test), "2112");
}

#[test]
fn going_back_replaces_only_the_children_that_had_moved() {
    let mut test = grazing("RollingRecreate");
    let before = uids(&test);
    for version in [2, 1] {
        set_version(&mut test, version);
        test.settle();
    }
    assert_eq!((&*versions(&test), &uids(&test)[1..]), ("111", &before[1..]));
    assert_eq!(test.list("ControllerRevision").len(), 1);
}

#[test]
fn a_crash_at_any_write_of_a_roll_takes_down_no_second_child() {
    for (writes, is_lost) in (0..10).flat_map(|writes| [(writes, false), (writes, true)]) {
        let mut test = grazing("RollingRecreate");
        test.clear_history();
        let fault = Fault::on("*", "*").after(writes);
        test.fail(if is_lost { fault.lost_reply() } else { fault });
        set_version(&mut test, 2);
        for (number, expected) in ["211", "221", "222"].into_iter().enumerate() {
            test.settle();
            test.restart();
            test.advance(Duration::from_secs(10));
            assert_eq!(versions(&test), expected, "after {writes} writes, lost: {is_lost}");
            set_ready(&mut test, number);
        }
        assert!(test.writes().iter().any(|write| write.error.is_some()), "a roll has under {writes} writes");
        assert_eq!(test.list("ControllerRevision").len(), 1);
    }
}
