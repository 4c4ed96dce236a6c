//! What the checks that are shared with real NiFi cannot bring about at will.

use crate::{Nifi, Request, Status::*};

fn two_nodes() -> Nifi {
    let mut nifi = Nifi::new("demo", "example", 8080);
    nifi.join(1, 5);
    nifi.join(2, 5);
    nifi
}

fn send(nifi: &mut Nifi, method: &str, path: &str, body: &str) -> u16 {
    let (host, path) = ("demo-1-node.example:8080".into(), format!("/nifi-api/{path}"));
    let request = Request { method: method.into(), host, path, body: body.into(), ..Request::default() };
    nifi.handle(&request).unwrap().code
}

#[test]
fn callers_without_the_right_are_refused() {
    let nifi = &mut two_nodes();
    nifi.quirks.read_only = true;
    assert_eq!(send(nifi, "DELETE", "controller/cluster/nodes/u2", ""), 403);
    nifi.require_login("a", "b");
    assert_eq!(send(nifi, "GET", "controller/cluster", ""), 401);
    assert_eq!(send(nifi, "POST", "access/token", "username=a&password=b"), 409);
}

#[test]
fn a_crash_during_an_offload_duplicates_the_last_batch() {
    let mut nifi = two_nodes();
    nifi.quirks.offload_rate = Some(2);
    nifi.node(2).set_status(Some(Offloading));
    nifi.tick();
    nifi.tick();
    nifi.node(2).running = false;
    nifi.node(2).start();
    assert_eq!([1, 2].map(|id| nifi.node(id).queued), [9, 3]);
}

#[test]
fn a_coordinator_that_dies_is_replaced_after_a_while() {
    let mut nifi = two_nodes();
    nifi.node(1).running = false;
    nifi.tick();
    assert_eq!(nifi.list(2).unwrap_err().code, 503);
    nifi.tick();
    nifi.tick();
    assert_eq!(nifi.list(2).unwrap(), [(1, Disconnected), (2, Connected)]);
}
