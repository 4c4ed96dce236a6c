use nifi_double::{Reply, Status::*};
use tenon_sdk::testing::Fault;

use super::*;

fn leaving(position: &str, listed: Option<Status>) -> Scene {
    let scene = Scene::beside();
    scene.node(3, position, listed);
    scene
}

#[test]
fn a_leaving_node_is_disconnected_through_one_that_stays() {
    let mut scene = leaving("DownscaleRequired", Some(Connected));
    let report = scene.pass();
    let base = format!("http://demo-1-node.{DOMAIN}:8080/nifi-api/controller/cluster");
    assert_eq!(scene.urls(), [format!("GET {base}"), format!("PUT {base}/nodes/u3")]);
    assert_eq!(scene.calls()[1].body, br#"{"node":{"nodeId":"u3","status":"DISCONNECTING"}}"#);
    assert_eq!(scene.position(3), "DownscaleRunning/DISCONNECTING");
    assert_eq!(scene.requeue(&report), Some(20));
}

#[test]
fn a_late_offload_that_finished_is_not_rolled_back() {
    let mut scene = leaving("DownscaleRunning/OFFLOADING", Some(Offloaded));
    scene.started(3, "11:00:00");
    scene.pass();
    assert_eq!(scene.position(3), "DownscaleRunning/OFFLOADED");
    assert!(scene.pass().writes.is_empty() && scene.changes().is_empty());
}

#[test]
fn a_late_offload_is_rolled_back_and_starts_over_once_the_node_has_connected() {
    let mut scene = leaving("DownscaleRunning/OFFLOADING", Some(Offloading));
    scene.started(3, "11:00:00");
    let report = scene.pass();
    assert_eq!(scene.position(3), "DownscaleRequired/CONNECTING");
    assert_eq!(scene.action(3)["errorMessage"], TIMED_OUT);
    assert_eq!(scene.requeue(&report), Some(20));
    scene.pass();
    assert_eq!(scene.changes(), ["CONNECTING u3"]);
    scene.nifi().tick();
    scene.pass();
    assert_eq!(scene.nifi().node(3).queued, 0, "the offload finishes first");
    scene.nifi().tick();
    scene.pass();
    assert_eq!(scene.changes(), ["CONNECTING u3", "DISCONNECTING u3"]);
}

#[test]
fn a_disconnect_that_lingers_is_awaited_and_then_rolled_back() {
    let mut scene = leaving("DownscaleRequired", Some(Connected));
    scene.nifi().quirks.linger = true;
    scene.test.advance(std::time::Duration::from_secs(300));
    assert_eq!(scene.test.writes().len(), 1);
    scene.test.advance(std::time::Duration::from_secs(20));
    assert_eq!(scene.changes(), ["DISCONNECTING u3", "CONNECTING u3"]);
}

#[test]
fn an_offload_that_fell_back_is_asked_for_again_on_the_same_clock() {
    let mut scene = leaving("DownscaleRunning/OFFLOADING", Some(Disconnected));
    scene.started(3, "11:58:00");
    assert!(scene.pass().writes.is_empty());
    assert_eq!(scene.changes(), ["OFFLOADING u3"]);
}

/// Lets so many seconds pass, with a heartbeat every five.
fn run_for(scene: &mut Scene, seconds: u64) {
    for _ in 0..seconds / 5 {
        scene.test.advance(std::time::Duration::from_secs(5));
        scene.nifi().tick();
    }
}

#[test]
fn an_offload_whose_end_is_not_reported_is_confirmed_within_a_minute() {
    let mut scene = leaving("DownscaleRequired", Some(Connected));
    scene.nifi().quirks.miss_next_offload = true;
    run_for(&mut scene, 15);
    assert_eq!(scene.nifi().node(3).queued, 0);
    assert_eq!(scene.position(3), "DownscaleRunning/OFFLOADING", "only NiFi's word counts");
    run_for(&mut scene, 30);
    assert_eq!(scene.position(3), "DownscaleRunning/OFFLOADED");
    assert_eq!(scene.changes(), ["DISCONNECTING u3", "OFFLOADING u3"].repeat(2));
}

#[test]
fn a_slow_offload_is_asked_for_again_only_once_and_keeps_its_clock() {
    let mut scene = leaving("DownscaleRequired", Some(Connected));
    scene.nifi().quirks.offload_rate = Some(0);
    run_for(&mut scene, 300);
    assert_eq!((&*scene.position(3), scene.changes().len()), ("DownscaleRunning/OFFLOADING", 4));
    assert_eq!(scene.action(3)["TaskStarted"], NOON);
    run_for(&mut scene, 25);
    assert_eq!(scene.changes()[4..], ["CONNECTING u3"]);
}

#[test]
fn changes_that_fail_and_yet_take_effect_still_drain_a_node() {
    let mut scene = leaving("DownscaleRequired", Some(Connected));
    scene.nifi().elect(2);
    scene.nifi().node(4).set_status(Some(Disconnected));
    assert_eq!(warnings(&scene.pass()), ["NifiRefused"]);
    run_for(&mut scene, 60);
    assert_eq!(scene.position(3), "DownscaleRunning/OFFLOADED");
    assert_eq!(scene.changes(), ["DISCONNECTING u3", "OFFLOADING u3"]);
}

#[test]
fn nodes_move_together_in_numeric_order_with_one_write() {
    let mut scene = leaving("DownscaleRequired", Some(Connected));
    scene.node(10, "DownscaleRequired", Some(Connected));
    assert_eq!(writes(&scene.pass()), ["status NifiCluster data/demo"]);
    assert_eq!(scene.changes(), ["DISCONNECTING u3", "DISCONNECTING u10"]);
}

#[test]
fn the_next_node_is_asked_when_the_first_is_disconnected() {
    let mut scene = leaving("DownscaleRequired", Some(Connected));
    scene.nifi().elect(3);
    scene.nifi().node(1).set_status(Some(Disconnected));
    scene.pass();
    let asked: Vec<_> = scene.nifi().requests().iter().map(|it| it.host[..6].to_owned()).collect();
    assert_eq!(asked, ["demo-1", "demo-2", "demo-2"]);
}

#[test]
fn without_a_listing_nothing_times_out() {
    let node =
        json!({"nodeId": "u3", "address": format!("demo-3-node.{DOMAIN}"), "apiPort": 8080, "status": "NEW"});
    let strange = Reply::new(200, json!({"cluster": {"nodes": [node]}}));
    for reply in [Reply::new(503, "electing"), Reply::new(200, "<html>"), Reply::new(200, "{}"), strange] {
        let mut scene = leaving("DownscaleRunning/OFFLOADING", Some(Offloading));
        scene.started(3, "11:00:00");
        scene.nifi().quirks.replies = [(1, reply.clone()), (2, reply)].into();
        let report = scene.pass();
        assert!(report.writes.is_empty() && scene.changes().is_empty());
        assert_eq!((warnings(&report), scene.requeue(&report)), (vec!["NifiUnreachable"], Some(15)));
    }
}

#[test]
fn a_refusal_changes_only_the_message_and_is_reported_once() {
    let mut scene = leaving("DownscaleRunning/DISCONNECTED", Some(Disconnected));
    scene.nifi().quirks.refuse_changes = Some(Reply::new(409, "busy"));
    let mut expected = scene.action(3);
    expected["errorMessage"] = "PUT 409: busy".into();
    let report = scene.pass();
    assert_eq!(scene.action(3), expected);
    assert_eq!((warnings(&report), scene.requeue(&report)), (vec!["NifiRefused"], Some(15)));
    let again = scene.pass();
    assert!(again.writes.is_empty() && again.events.is_empty());

    scene.nifi().quirks.refuse_changes = Some(Reply::new(500, format!("\x1b{}", "é".repeat(500))));
    scene.pass();
    assert_eq!(scene.action(3)["errorMessage"], format!("PUT 500:  {}", "é".repeat(99)));
}

#[test]
fn a_withheld_call_is_no_refusal_but_a_timeout_is() {
    for (error, message) in
        [(http::SendError::Withheld, ""), (http::SendError::Timeout, "PUT 0: the call timed out")]
    {
        let mut scene = leaving("DownscaleRequired", Some(Connected));
        let nifi = scene.nifi.clone();
        scene.test.on_http(move |call| match call.method.as_str() {
            "GET" => forward(&mut nifi.lock().unwrap(), call),
            _ => Err(error.clone()),
        });
        assert_eq!(warnings(&scene.pass()).is_empty(), message.is_empty());
        assert_eq!(scene.action(3)["errorMessage"], message);
    }
}

#[test]
fn a_call_whose_record_was_lost_is_not_repeated() {
    let mut scene = leaving("DownscaleRequired", Some(Connected));
    scene.test.fail(Fault::on("status", "NifiCluster").code(409));
    assert!(scene.pass().events.is_empty());
    scene.pass();
    assert_eq!(scene.changes(), ["DISCONNECTING u3"]);
    assert_eq!(scene.position(3), "DownscaleRunning/DISCONNECTED");

    let mut scene = leaving("DownscaleRequired", Some(Offloading));
    scene.pass();
    assert_eq!((scene.position(3), scene.changes()), ("DownscaleRunning/OFFLOADING".into(), vec![]));
}

#[test]
fn an_unlisted_node_is_passed_over_only_if_its_pod_is_not_ready() {
    let mut scene = leaving("DownscaleRequired", None);
    let report = scene.pass();
    assert_eq!(scene.position(3), "DownscaleRequired");
    assert_eq!(scene.action(3)["errorMessage"], "Node is not listed by NiFi");
    assert_eq!((warnings(&report), scene.requeue(&report)), (vec!["ScaleBlocked"], Some(15)));
    scene.pod(3, false);
    assert_eq!(warnings(&scene.pass()), ["OffloadSkipped"]);
    assert_eq!(scene.position(3), "DownscaleRunning/OFFLOADED");
}

#[test]
fn new_capacity_comes_first_until_it_has_timed_out_once() {
    let mut scene = leaving("DownscaleRequired", Some(Connected));
    scene.want(&[1, 2, 4]);
    scene.node(4, "UpscaleRunning/CONNECTING", None);
    scene.started(4, "11:59:00");
    assert!(scene.pass().writes.is_empty() && scene.changes().is_empty());
    scene.set(4, "errorMessage", TIMED_OUT);
    scene.pass();
    assert_eq!(scene.changes(), ["DISCONNECTING u3"]);
}

#[test]
fn nothing_is_drained_when_the_listing_has_no_node_that_stays() {
    let mut scene = Scene::new(&json!({"mode": "standalone"}), "elsewhere.example", 8080);
    scene.node(3, "DownscaleRequired", Some(Connected));
    scene.pod(3, false);
    assert_eq!(warnings(&scene.pass()), ["ScaleBlocked"]);
    assert_eq!(scene.action(3)["errorMessage"], "No remaining node is connected");
}

#[test]
fn nifikop_is_not_told_to_delete_the_older_disk_of_an_unlisted_node() {
    for (age, position) in [(5, "DownscaleRunning/OFFLOADED"), (3600, "DownscaleRequired")] {
        let mut scene = leaving("DownscaleRequired", None);
        scene.disk(3, "a", "Delete");
        scene.remove_pod(3);
        scene.test.set_time(scene.test.now() + std::time::Duration::from_secs(age));
        scene.pod(3, false);
        scene.pass();
        assert_eq!(scene.position(3), position);
    }
}
