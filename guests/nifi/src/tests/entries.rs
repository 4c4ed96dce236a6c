use std::collections::BTreeSet;

use nifi_double::Status::*;

use super::*;

#[test]
fn a_node_that_leaves_in_any_up_state_is_scaled_down() {
    for (position, beside) in [
        ("UpscaleRunning/CONNECTING", "DownscaleRequired"),
        ("", "DownscaleRequired"),
        ("UpscaleSucceeded", "UpscaleSucceeded"),
        ("UpscaleRequired", "UpscaleRequired"),
    ] {
        for (mut scene, expected) in [(Scene::beside(), beside), (Scene::standalone(), "DownscaleRequired")] {
            scene.node(3, position, Some(Connected));
            scene.pass();
            assert_eq!(scene.position(3), expected);
            assert!(scene.action(3)["TaskStarted"].is_null());
        }
    }
}

#[test]
fn unreadable_entries_are_reported_and_left_alone() {
    for (key, position) in [("abc", "DownscaleRequired"), ("01", "DownscaleRequired"), ("3", "Sideways")] {
        let mut scene = Scene::beside();
        scene.entry(key, position);
        let report = scene.pass();
        assert_eq!(warnings(&report), ["InvalidEntry"]);
        assert!(report.writes.is_empty() && scene.calls().is_empty() && report.wake_at.is_none());
    }
}

#[test]
fn a_start_that_cannot_be_believed_becomes_now() {
    for started in ["yesterday", "", "Tue, 3 Mar 2026 12:01:01 GMT"] {
        let mut scene = Scene::beside();
        scene.node(3, "DownscaleRunning/OFFLOADING", Some(Offloading));
        scene.set(3, "TaskStarted", started);
        scene.pass();
        assert_eq!(scene.action(3)["TaskStarted"], NOON);
        assert_eq!((scene.position(3), scene.changes()), ("DownscaleRunning/OFFLOADING".into(), vec![]));
    }
}

#[test]
fn a_padded_day_is_read_and_not_rewritten() {
    for (time, writes) in [("11:59:50", 0), ("11:00:00", 1)] {
        let mut scene = Scene::beside();
        scene.node(3, "DownscaleRunning/OFFLOADING", Some(Offloading));
        scene.set(3, "TaskStarted", &format!("Tue, 03 Mar 2026 {time} GMT"));
        assert_eq!((scene.pass().writes.len(), scene.changes().len()), (writes, writes));
    }
}

#[test]
fn beside_mode_writes_nothing_but_the_task() {
    let mut scene = Scene::beside();
    scene.node(3, "DownscaleRequired", Some(Connected));
    scene.pod(1, false);
    scene.patch(json!({"status": {"rootProcessGroupId": "root", "nodesState": {"3": {"extra": 1}}}}));
    let mut expected = scene.status();
    scene.pass();
    assert_eq!(scene.position(3), "DownscaleRunning/DISCONNECTING");
    expected["nodesState"]["3"]["gracefulActionState"] = scene.action(3);
    assert_eq!(scene.status(), expected);
}

#[test]
fn pods_that_cannot_be_read_are_not_taken_for_gone() {
    let mut scene = Scene::beside();
    scene.node(3, "DownscaleSucceeded/REMOVED", None);
    scene.test.set_available("Pod", false);
    let report = scene.test.reconcile("tasks", KEY);
    assert!(report.error.is_some() && report.writes.is_empty());
}

#[test]
fn the_offset_spreads_the_interval_and_never_reaches_zero() {
    use crate::settings::{Interval, Intervals};
    let mut random = fastrand::Rng::with_seed(1);
    for (running, offset, expected) in
        [(20, 0, 20..=20), (20, 10, 15..=25), (6, 40, 1..=26), (1, 0, 1..=1), (0, 0, 1..=1)]
    {
        let intervals: Intervals =
            serde_json::from_value(json!({"running": running, "offset": offset})).unwrap();
        let delays =
            (0..1000).map(|_| intervals.delay(Interval::Running, random.u64(..).to_le_bytes()).as_secs());
        assert_eq!(delays.collect::<BTreeSet<_>>(), expected.collect());
    }
}

#[test]
fn beside_nifikop_nothing_is_written_while_a_new_node_lacks_its_entry() {
    let mut scene = Scene::beside();
    scene.node(3, "DownscaleRunning/DISCONNECTED", Some(Status::Disconnected));
    scene.node(4, "UpscaleRequired", None);
    scene.want(&[1, 2, 4, 5]);
    scene.test.settle();
    scene.pod(5, false);
    scene.test.settle();
    assert_eq!((scene.test.writes(), scene.calls().len()), (vec![], 0));
    assert_eq!(
        scene.test.events("AwaitingEntry")[0].message,
        "node 5: scaling waits until NiFiKop has added its entry"
    );

    scene.entry("5", "UpscaleRequired");
    scene.test.settle();
    let expected = ["DownscaleRunning/OFFLOADING", "UpscaleRunning/CONNECTING", "UpscaleRunning/CONNECTING"];
    assert_eq!([3, 4, 5].map(|id| scene.position(id)), expected);
}
