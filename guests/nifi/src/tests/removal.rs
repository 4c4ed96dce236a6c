use std::time::Duration;

use nifi_double::Status::*;
use tenon_sdk::testing::{Fault, delete_orphaning};

use super::*;

const CLAIM: &str = "PersistentVolumeClaim";

fn with_disk(position: &str, listed: Option<Status>) -> Scene {
    let scene = Scene::standalone();
    scene.node(3, position, listed);
    scene.disk(3, "a", "Delete");
    scene
}

fn deletes(report: &Report) -> Vec<String> {
    let mut all: Vec<_> =
        writes(report).iter().filter_map(|it| Some(it.strip_prefix("delete ")?.into())).collect();
    all.sort();
    all
}

#[test]
fn a_whole_downscale_moves_the_data_and_never_calls_the_leaving_node() {
    let mut scene = with_disk("DownscaleRequired", Some(Connected));
    for _ in 0..20 {
        scene.test.advance(Duration::from_secs(5));
        scene.nifi().node(3).running = scene.test.get("Pod", "data/pod-3").is_some();
        scene.nifi().tick();
    }
    let events = scene.test.events("*");
    let steps: Vec<_> = events.iter().map(|event| event.message.rsplit('/').next().unwrap()).collect();
    let expected =
        "DISCONNECTING DISCONNECTED OFFLOADING OFFLOADED POD_REMOVING POD_REMOVED REMOVING REMOVED";
    assert_eq!(steps.join(" "), expected);
    assert_eq!((scene.position(3), &scene.status()["state"]), ("none".into(), &json!("ClusterRunning")));
    assert_eq!(scene.changes(), ["DISCONNECTING u3", "OFFLOADING u3", "DELETE u3"]);
    assert!(scene.urls().iter().all(|url| !url.contains("demo-3-node")));
    assert!(scene.test.list(CLAIM).is_empty());
    assert_eq!(scene.nifi().node(1).queued, 20);
    assert_eq!(scene.pass().wake_at, None);
}

#[test]
fn finished_entries_are_dropped_and_waiting_ones_are_not() {
    let mut scene = Scene::beside();
    scene.entry("3", "DownscaleSucceeded/REMOVED");
    scene.node(4, "DownscaleRequired", Some(Connected));
    scene.entry("5", "DownscaleSucceeded/REMOVED");
    scene.pass();
    assert_eq!([3, 4, 5].map(|id| scene.position(id)), ["none", "DownscaleRunning/DISCONNECTING", "none"]);
}

#[test]
fn a_node_stays_listed_until_its_pod_is_gone() {
    let mut scene = Scene::beside();
    scene.node(3, "DownscaleSucceeded/POD_REMOVED", Some(Offloaded));
    scene.test.patch("Pod", "data/pod-3", json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    scene.remove_pod(3);
    assert!(scene.pass().writes.is_empty() && scene.changes().is_empty());
    scene.test.patch("Pod", "data/pod-3", json!({"metadata": {"finalizers": null}}));
    scene.pass();
    assert_eq!(scene.changes(), ["DELETE u3"]);
    assert_eq!(scene.position(3), "DownscaleRunning/REMOVING");
}

#[test]
fn removal_carries_on_once_the_pod_is_gone() {
    let mut scene = Scene::beside();
    scene.node(3, "DownscaleRunning/POD_REMOVING", Some(Disconnected));
    scene.remove_pod(3);
    assert!(deletes(&scene.pass()).is_empty());
    assert_eq!(scene.position(3), "DownscaleRunning/POD_REMOVED");
}

#[test]
fn cleanup_deletes_the_nodes_own_objects_and_spares_retained_disks() {
    let mut scene = Scene::new(&json!({"mode": "standalone"}), "demo-all-node.data.svc.cluster.local", 8080);
    scene.patch(json!({"spec": {"service": {"headlessEnabled": false}}}));
    scene.node(3, "DownscaleRunning/POD_REMOVING", Some(Offloaded));
    for (id, name, reclaim) in [(3, "a", "Delete"), (3, "b", "Retain"), (1, "c", "Delete")] {
        scene.disk(id, name, reclaim);
    }
    let expected = [
        "PersistentVolumeClaim data/a",
        "Pod data/pod-3",
        "Secret data/demo-config-3",
        "Service data/demo-3-node",
    ];
    assert_eq!(deletes(&scene.pass()), expected);
    assert_eq!(
        scene.urls(),
        ["GET http://demo-1-node.data.svc.cluster.local:8080/nifi-api/controller/cluster"]
    );
}

#[test]
fn a_refused_delete_holds_back_its_own_node_alone_and_shows_in_its_entry() {
    let mut scene = with_disk("DownscaleRunning/POD_REMOVING", Some(Offloaded));
    scene.test.patch("Pod", "data/pod-3", json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    scene.pod(1, false);
    scene.test.fail(Fault::on("delete", CLAIM).code(403).times(15));
    scene.test.settle();
    assert!(scene.test.get("Pod", "data/pod-3").unwrap()["metadata"]["deletionTimestamp"].is_null());
    let message = scene.action(3)["errorMessage"].take();
    assert!(message.as_str().unwrap().starts_with("delete PersistentVolumeClaim data/a: "), "{message}");
    let status = scene.status();
    assert_eq!(
        (&status["state"], &status["nodesState"]["1"]["podIsReady"]),
        (&json!("ClusterReconciling"), &json!(false))
    );

    scene.test.clear_history();
    scene.test.advance(Duration::from_secs(10));
    assert!(scene.test.writes().iter().all(|write| write.verb == "delete"));
    scene.test.advance(Duration::from_secs(600));
    assert_eq!(
        (&*scene.position(3), &scene.action(3)["errorMessage"]),
        ("DownscaleRunning/POD_REMOVING", &json!(""))
    );
    assert!(scene.test.list(CLAIM).is_empty());
}

#[test]
fn a_node_that_may_have_rejoined_is_drained_again() {
    for position in
        ["DownscaleRunning/OFFLOADED", "DownscaleRunning/POD_REMOVING", "DownscaleSucceeded/REMOVED"]
    {
        for listed in [Some(Connected), Some(Connecting), Some(Disconnected), Some(Offloading), None] {
            let mut scene = with_disk(position, listed);
            assert!(deletes(&scene.pass()).is_empty());
            assert_eq!(scene.position(3), "DownscaleRequired", "{position} {listed:?}");
        }
    }
}

#[test]
fn disks_outlive_a_pod_that_went_without_nifis_word_that_they_are_empty() {
    for (position, warning) in
        [("DownscaleRequired", "OffloadSkipped"), ("DownscaleRunning/OFFLOADED", "DisksKept")]
    {
        let mut scene = with_disk(position, Some(Disconnected));
        scene.remove_pod(3);
        assert_eq!(warnings(&scene.pass()), [warning]);
        scene.test.settle();
        assert_eq!((scene.position(3), scene.test.list(CLAIM).len()), ("none".into(), 1));
    }
}

#[test]
fn a_disk_that_the_drained_pod_does_not_mount_is_kept() {
    let mut scene = with_disk("DownscaleRunning/OFFLOADED", Some(Offloaded));
    scene.unmounted_disk(3, "earlier", "Delete");
    scene.test.settle();
    let left: Vec<_> = scene.test.list(CLAIM).iter().map(|claim| claim["metadata"]["name"].clone()).collect();
    assert_eq!((scene.position(3), left), ("none".into(), vec![json!("earlier")]));
    assert_eq!(scene.test.events("DisksKept").len(), 1);
}

#[test]
fn a_node_whose_disk_is_already_deleted_is_not_reconnected() {
    let mut scene = with_disk("DownscaleRunning/POD_REMOVING", Some(Offloaded));
    scene.test.patch(CLAIM, "data/a", json!({"metadata": {"finalizers": ["kubernetes.io/pvc-protection"]}}));
    scene.test.delete(CLAIM, "data/a");
    scene.want(&[1, 2, 3]);
    scene.test.settle();
    assert!(scene.changes().is_empty() && scene.test.get("Pod", "data/pod-3").is_none());
}

#[test]
fn scaling_to_zero_needs_a_setting_and_keeps_the_disks() {
    let mut scene = with_disk("DownscaleRequired", Some(Connected));
    scene.want(&[]);
    scene.entry("1", "DownscaleRequired");
    scene.entry("2", "DownscaleRequired");
    let report = scene.pass();
    assert!(deletes(&report).is_empty());
    assert_eq!(
        [1, 2, 3].map(|id| scene.action(id)["errorMessage"].clone()),
        ["Refusing to scale to zero"; 3]
    );
    assert_eq!(scene.requeue(&report), Some(15));

    scene.test.set_settings(&json!({"mode": "standalone", "allowScaleToZero": true}));
    scene.test.settle();
    assert_eq!((scene.test.list("Pod").len(), scene.test.list(CLAIM).len()), (0, 1));
    assert_eq!(scene.status()["state"], "NifiClusterNoNodes");
    assert!(scene.calls().is_empty());
}

#[test]
fn only_standalone_mode_sweeps_nodes_of_which_nothing_else_is_left() {
    for (mut scene, swept) in [(Scene::standalone(), vec!["DELETE u7"]), (Scene::beside(), vec![])] {
        scene.node(3, "DownscaleRunning/OFFLOADING", Some(Offloading));
        for (id, status) in [(2, Disconnected), (7, Disconnected), (8, Connected), (9, Offloaded)] {
            scene.nifi().node(id).set_status(Some(status));
        }
        scene.pod(9, true);
        scene.pass();
        assert_eq!(scene.changes(), swept);
    }
}

#[test]
fn orphaning_a_cluster_in_mid_removal_deletes_nothing() {
    let mut scene = with_disk("DownscaleRunning/POD_REMOVING", Some(Offloaded));
    delete_orphaning(&mut scene.test, "NifiCluster", KEY);
    assert_eq!((scene.test.writes(), scene.calls().len()), (vec![], 0));
    assert_eq!(["NifiCluster", "Pod", CLAIM].map(|kind| scene.test.list(kind).len()), [0, 3, 1]);
}

#[test]
fn a_kept_disk_stays_and_the_node_still_leaves() {
    let mut scene = with_disk("DownscaleRunning/POD_REMOVING", Some(Offloaded));
    scene.test.patch(CLAIM, "data/a", json!({"metadata": {"annotations": {"tenon.dev/keep": "true"}}}));
    scene.nifi().node(3).running = false;
    scene.test.advance(Duration::from_secs(60));
    assert_eq!((scene.position(3), scene.test.list(CLAIM).len()), ("none".into(), 1));
}
