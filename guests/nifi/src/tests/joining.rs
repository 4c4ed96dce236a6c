use nifi_double::Status::*;

use super::*;

fn joining(position: &str, listed: Option<Status>) -> Scene {
    let scene = Scene::beside();
    scene.want(&[1, 2, 3]);
    scene.node(3, position, listed);
    scene
}

#[test]
fn a_settled_cluster_causes_no_call_write_or_wake_up() {
    for mut scene in [Scene::beside(), Scene::standalone()] {
        let report = scene.pass();
        assert!(scene.calls().is_empty() && report.writes.is_empty() && report.events.is_empty());
        assert_eq!(report.wake_at, None);
    }
}

#[test]
fn external_and_deleted_clusters_are_left_alone() {
    for external in [true, false] {
        let mut scene = Scene::standalone();
        scene.node(3, "DownscaleRequired", Some(Connected));
        if external {
            scene.patch(json!({"spec": {"type": "external"}}));
        } else {
            scene.patch(json!({"metadata": {"finalizers": ["example.com/hold"]}}));
            scene.test.delete("NifiCluster", KEY);
        }
        let report = scene.pass();
        assert!(scene.calls().is_empty() && report.writes.is_empty() && report.wake_at.is_none());
    }
}

#[test]
fn an_upscale_starts_its_clock_without_a_call() {
    let mut scene = joining("UpscaleRequired", None);
    let report = scene.pass();
    let expected = json!({
        "actionState": "GracefulUpscaleRunning", "actionStep": "CONNECTING", "TaskStarted": NOON, "errorMessage": "",
    });
    assert_eq!(scene.action(3), expected);
    assert!(scene.calls().is_empty());
    assert_eq!(scene.requeue(&report), Some(20));
    assert_eq!(report.events[0].reason, "NodeStepChanged");
}

#[test]
fn a_late_connection_still_counts_and_only_standalone_mode_finishes_it() {
    let mut scene = joining("UpscaleRunning/CONNECTING", Some(Connected));
    scene.started(3, "11:50:00");
    scene.pass();
    assert_eq!(scene.position(3), "UpscaleRunning/CONNECTED");
    assert_eq!(scene.action(3)["TaskStarted"], "Tue, 3 Mar 2026 11:50:00 GMT");
    assert!(scene.pass().writes.is_empty() && scene.changes().is_empty());

    scene.test.set_settings(&json!({"mode": "standalone"}));
    scene.patch(json!({"status": {"state": "ClusterReconciling"}}));
    scene.pass();
    assert_eq!(scene.action(3), json!({"actionState": "GracefulUpscaleSucceeded", "errorMessage": ""}));
    assert_eq!(scene.status()["state"], "ClusterRunning");
}

#[test]
fn an_upscale_times_out_one_second_after_its_limit() {
    for (listed, changes) in [(None, vec![]), (Some(Disconnected), vec!["CONNECTING u3"])] {
        let mut scene = joining("UpscaleRunning/CONNECTING", listed);
        scene.started(3, "11:55:00");
        assert!(scene.pass().writes.is_empty());
        scene.started(3, "11:54:59");
        let report = scene.pass();
        assert_eq!(scene.position(3), "UpscaleRequired/CONNECTING");
        assert_eq!(scene.action(3)["errorMessage"], TIMED_OUT);
        assert_eq!(scene.action(3)["TaskStarted"], NOON);
        assert_eq!((warnings(&report), report.events.len()), (vec!["TaskTimedOut"], 1));
        assert_eq!(scene.changes(), changes);
        scene.pass();
        assert_eq!(scene.action(3)["errorMessage"], TIMED_OUT);
    }
}

#[test]
fn the_spec_sets_the_timeout() {
    for (minutes, late) in [(10, false), (0, true), (-1, true), (i64::MAX, false)] {
        let mut scene = joining("UpscaleRunning/CONNECTING", None);
        scene.patch(json!({"spec": {"nifiClusterTaskSpec": {"retryDurationMinutes": minutes}}}));
        scene.started(3, "11:54:00");
        assert_eq!(!scene.pass().writes.is_empty(), late, "{minutes}");
    }
}

#[test]
fn a_node_that_is_wanted_again_is_reconnected() {
    let mut scene = joining("DownscaleRunning/OFFLOADED", Some(Offloaded));
    assert_eq!(writes(&scene.pass()), ["status NifiCluster data/demo"]);
    assert_eq!(scene.changes(), ["CONNECTING u3"]);
    assert_eq!(scene.position(3), "UpscaleRunning/CONNECTING");
}

#[test]
fn a_node_that_is_wanted_again_is_asked_when_no_other_remains() {
    let mut scene = joining("DownscaleRequired", Some(Connected));
    scene.want(&[3]);
    scene.pass();
    assert_eq!(scene.position(3), "UpscaleRunning/CONNECTING");
}

#[test]
fn standalone_mode_makes_entries_for_pods_and_follows_their_readiness() {
    let mut scene = Scene::standalone();
    scene.want(&[0, 1, 2]);
    scene.pod(0, false);
    scene.pass();
    let expected = json!({
        "configurationState": "ConfigInSync",
        "initClusterNode": false,
        "podIsReady": false,
        "creationTime": "2026-03-03T12:00:00Z",
        "gracefulActionState": {"actionState": "GracefulUpscaleRequired", "errorMessage": ""},
    });
    assert_eq!(scene.status()["nodesState"]["0"], expected);
    scene.nifi().join(0, 0);
    scene.test.settle();
    assert_eq!(scene.status()["state"], "ClusterReconciling");
    scene.pod(0, true);
    scene.test.settle();
    assert_eq!(scene.status()["nodesState"]["0"]["podIsReady"], true);
    assert_eq!(scene.status()["state"], "ClusterRunning");
}
