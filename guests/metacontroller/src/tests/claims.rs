//! Adoption, release, and the takeover from Metacontroller.

use super::*;

fn pod(name: &str, label: &str) -> Value {
    let mut pod = numbered_pods(&json!({"parent": herd(), "children": {"Pod.v1": {}}}))["children"][0].take();
    pod["metadata"] = json!({"name": name, "namespace": "default", "labels": {"herd": label}});
    pod
}

fn owner(test: &Harness, name: &str) -> Value {
    test.get("Pod", &format!("default/{name}")).unwrap()["metadata"]["ownerReferences"][0]["name"].clone()
}

fn deletions(test: &Harness) -> Vec<String> {
    test.writes()
        .into_iter()
        .filter(|write| write.verb == "delete" && write.kind == "Pod")
        .map(|write| write.key)
        .collect()
}

#[test]
fn only_a_matching_object_without_a_controller_is_adopted() {
    let (mut test, _) = start(&controller(json!({})), |_, request| numbered_pods(request));
    test.put_yaml("{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}");
    let other = test.get("ConfigMap", "default/other").unwrap()["metadata"]["uid"].take();
    let mut theirs = pod("theirs", "goats");
    theirs["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "other", "uid": other, "controller": true}]);
    [pod("goats-0", "goats"), pod("goats-1", "sheep"), pod("spare", "goats"), theirs, herd()]
        .into_iter()
        .for_each(|it| test.put(it));
    test.settle();
    assert_eq!(
        ["goats-0", "goats-1", "theirs"].map(|name| owner(&test, name)),
        [json!("goats"), Value::Null, json!("other")]
    );
    assert_eq!(deletions(&test), ["default/spare"]);
    assert!(test.events("NotOurs")[0].message.contains("Pod default/goats-1 is left alone"));
}

#[test]
fn a_child_that_stops_matching_is_released_and_stays_free() {
    let mut test = grazing("InPlace");
    test.patch("Pod", "default/goats-1", json!({"metadata": {"labels": {"herd": "sick"}}}));
    test.settle();
    assert_eq!(
        (owner(&test, "goats-1"), &test.list("Pod")[1]["metadata"]["labels"]["herd"]),
        (Value::Null, &json!("sick"))
    );
    assert_eq!(deletions(&test), [""; 0]);
}

#[test]
fn a_parent_that_is_created_again_adopts_its_children_and_its_roll() {
    let mut test = grazing("RollingRecreate");
    set_version(&mut test, 2);
    test.settle();
    let (before, spec) = (uids(&test), parent(&test)["spec"].take());
    tenon_sdk::testing::delete_orphaning(&mut test, "Herd", "default/goats");
    let mut again = herd();
    again["spec"] = spec;
    test.put(again);
    test.settle();
    assert_eq!((&*versions(&test), uids(&test), owner(&test, "goats-2")), ("211", before, json!("goats")));
}

#[test]
fn a_selector_that_would_match_everything_or_say_more_than_it_holds_is_refused() {
    for (selector, cause) in
        [(json!({}), "needs matchLabels"), (json!({"matchLabels": {"a": "b),c in (d"}}), "not a valid value")]
    {
        let (mut test, _) = start(&controller(json!({})), |_, request| numbered_pods(request));
        let mut herd = herd();
        herd["spec"]["selector"] = selector;
        [pod("bystander", "sheep"), herd].into_iter().for_each(|it| test.put(it));
        test.settle();
        assert!(test.events("SyncError")[0].message.contains(cause), "{cause}");
        assert!(test.writes().is_empty());
    }
}

#[test]
fn a_generated_selector_labels_the_children() {
    let (mut test, _) =
        start(&controller(json!({"generateSelector": true})), |_, request| numbered_pods(request));
    [pod("bystander", "goats"), herd()].into_iter().for_each(|it| test.put(it));
    test.settle();
    assert_eq!(test.list("Pod")[1]["metadata"]["labels"]["controller-uid"], parent(&test)["metadata"]["uid"]);
    assert_eq!(owner(&test, "bystander"), Value::Null);
}

/// The new template only drops a field, so the Pods' contents alone would pass for up to date.
#[test]
fn a_roll_that_metacontroller_began_goes_on_one_child_at_a_time() {
    takes_over_a_roll(true);
}

#[test]
fn a_roll_goes_on_even_if_metacontroller_left_no_record_of_what_it_applied() {
    takes_over_a_roll(false);
}

fn takes_over_a_roll(has_record: bool) {
    let (mut test, _) = start(&controller(json!({})), |_, request| numbered_pods(request));
    test.put(herd());
    let owners = json!([{"apiVersion": "demo.example.com/v1", "kind": "Herd", "name": "goats", "controller": true, "uid": parent(&test)["metadata"]["uid"]}]);
    let mut old = herd()["spec"]["template"].take();
    old["spec"]["hostname"] = json!("barn");
    for (name, template, pods) in
        [("new", herd()["spec"]["template"].take(), &["goats-0"][..]), ("old", old, &["goats-1", "goats-2"])]
    {
        for name in pods {
            let mut pod = pod(name, "goats");
            pod["spec"] = template["spec"].clone();
            if has_record {
                pod["metadata"]["annotations"] =
                    json!({"metacontroller.k8s.io/last-applied-configuration": pod.to_string()});
            }
            pod["metadata"]["ownerReferences"] = owners.clone();
            test.put(pod);
        }
        test.put(json!({
            "apiVersion": "metacontroller.k8s.io/v1alpha1", "kind": "ControllerRevision",
            "metadata": {"name": name, "ownerReferences": owners},
            "parentPatch": {"spec": {"template": template}},
            "children": [{"apiGroup": "", "kind": "Pod", "names": pods}],
        }));
    }
    let before = uids(&test);
    test.settle();
    assert_eq!(uids(&test), before);
    set_ready(&mut test, 0);
    assert_eq!(deletions(&test), ["default/goats-1"]);
    assert_eq!(
        test.list("Pod").iter().map(|pod| pod["spec"]["hostname"].is_null()).collect::<Vec<_>>(),
        [true, true, false]
    );
}
