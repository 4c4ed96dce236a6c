//! Calls that are never answered must leave a pass the time to write its plan.

use std::time::Duration;

use nifi_double::Status::Connected;

use super::*;

const WALL_TIME: Duration = Duration::from_secs(120);

/// The nodes from 1 to `staying` are wanted, and those that `hang` have just been restarted.
fn scene(staying: i32, hang: impl IntoIterator<Item = i32>, leaving: &[i32]) -> Scene {
    let scene = Scene::beside();
    scene.want(&Vec::from_iter(1..=staying));
    (1..=staying).for_each(|id| scene.node(id, "UpscaleSucceeded", Some(Connected)));
    leaving.iter().for_each(|id| scene.node(*id, "DownscaleRequired", Some(Connected)));
    scene.nifi().elect(staying);
    hang.into_iter().for_each(|id| scene.nifi().node(id).start());
    scene
}

/// A pass, which must end in time even if each of its calls takes as long as it may.
fn bounded_pass(scene: &mut Scene) -> Report {
    scene.calls.lock().unwrap().clear();
    let report = scene.pass();
    let longest: Duration = scene.calls().iter().map(|call| call.timeout.unwrap()).sum();
    assert!(longest < WALL_TIME, "{longest:?} for {:?}", scene.urls());
    report
}

#[test]
fn the_fifth_node_is_reached_in_the_same_pass_when_four_hang() {
    let mut scene = scene(5, 1..=4, &[20]);
    bounded_pass(&mut scene);
    assert_eq!(scene.position(20), "DownscaleRunning/DISCONNECTING");
}

#[test]
fn any_number_of_hanging_nodes_is_reported_in_time() {
    let mut scene = scene(12, 1..=12, &[20]);
    let report = bounded_pass(&mut scene);
    assert_eq!((warnings(&report), scene.requeue(&report)), (vec!["NifiUnreachable"], Some(15)));
}

#[test]
fn the_last_of_many_nodes_gets_its_turn() {
    let mut scene = scene(12, 1..=11, &[20]);
    assert!((0..100).any(|_| !bounded_pass(&mut scene).writes.is_empty()));
    assert_eq!(scene.changes(), ["DISCONNECTING u20"]);
}

#[test]
fn changes_that_hang_put_off_the_others() {
    let mut scene = scene(5, 1..=4, &[20, 21, 22, 23]);
    let (nifi, calls) = (scene.nifi.clone(), scene.calls.clone());
    scene.test.on_http(move |call| {
        calls.lock().unwrap().push(call.clone());
        if call.method == "GET" {
            forward(&mut nifi.lock().unwrap(), call)
        } else {
            Err(http::SendError::Timeout)
        }
    });
    bounded_pass(&mut scene);
    assert_eq!(scene.action(21)["errorMessage"], "PUT 0: the call timed out");
    assert_eq!(scene.action(22)["errorMessage"], "PUT 0: not sent, because earlier calls timed out");
}
