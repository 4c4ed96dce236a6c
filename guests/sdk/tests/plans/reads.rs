//! What wakes a pass, and what it is told.

use std::time::Duration;

use tenon_sdk::{ReadError, testing::Fault};

use super::*;

#[test]
fn a_query_with_fields_wakes_only_for_those_fields() {
    let mut test = start(|pass| Ok(pass.query(POD).fields(&["/spec/nodeName"]).list().map(drop)?));
    put(&test, POD, json!({"name": "a"}));
    test.patch("Pod", "default/a", json!({"spec": {"nodeName": "one"}}));
    test.settle();
    for (patch, passes) in [(json!({"spec": {"priority": 1}}), 0), (json!({"spec": {"nodeName": "two"}}), 1)]
    {
        test.clear_history();
        test.patch("Pod", "default/a", patch);
        test.settle();
        assert_eq!(test.passes().len(), passes);
    }
}

#[test]
fn a_missing_optional_kind_is_not_empty_and_its_arrival_wakes_the_reader() {
    let mut test = start(|pass| {
        let routes = match pass.query(ROUTE).list() {
            Err(ReadError::Unavailable(_)) => json!("unavailable"),
            routes => json!(routes?.len()),
        };
        pass.set_status(&json!({"routes": routes})).map(drop)
    });
    for (available, routes) in [(false, json!("unavailable")), (true, json!(0))] {
        test.set_available("Route", available);
        test.settle();
        assert_eq!(test.get("App", "default/app").unwrap()["status"]["routes"], routes);
    }
}

#[test]
fn only_the_next_pass_is_told_of_a_failed_write() {
    let mut test = start(|pass| {
        for it in pass.last_failures() {
            pass.emit("Told", &format!("{} {} {} {}", it.verb, it.kind, it.name, it.code));
        }
        pass.apply(MAP, &named("a")).map(drop)
    });
    test.fail(Fault::on("apply", "ConfigMap").code(403));
    test.advance(Duration::from_secs(1));
    once(&mut test);
    let told: Vec<_> = test.events("Told").into_iter().map(|event| event.message).collect();
    assert_eq!(told, ["apply ConfigMap a 403"]);
}

#[test]
fn a_log_is_read_only_from_a_controlled_pod_of_a_kind_that_allows_it() {
    let mut test = start(|pass| {
        let denied = |cause: &str| Err(ReadError::Denied(cause.into()));
        assert_eq!(pass.pod_log(POD, "ours", "main", 4), Ok(b"some".to_vec()));
        for pod in ["theirs", "nobodys", "absent"] {
            let cause = format!("the reconciled object controls no Pod named {pod}");
            assert_eq!(pass.pod_log(POD, pod, "main", 4), denied(&cause));
        }
        let cause = "the manifest does not give PodWithoutLog the subresource log";
        assert_eq!(pass.pod_log(POD_WITHOUT_LOG, "ours", "main", 4), denied(cause));
        planned(pass.emit("Checked", "every read was tried"))
    });
    test.put(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "other"}}));
    let owner = |kind: Kind, name: &str| {
        let uid = test.get(kind.name(), &format!("default/{name}")).unwrap()["metadata"]["uid"].take();
        json!([{"apiVersion": kind.api_version(), "kind": kind.name(), "name": name, "uid": uid, "controller": true}])
    };
    for (pod, owners) in
        [("ours", owner(APP, "app")), ("theirs", owner(MAP, "other")), ("nobodys", json!([]))]
    {
        put(&test, POD, json!({"name": pod, "labels": {"tier": "web"}, "ownerReferences": owners}));
        test.set_pod_log(&format!("default/{pod}"), "some text");
    }
    once(&mut test);
    assert_eq!(test.events("Checked").len(), 1);
}
