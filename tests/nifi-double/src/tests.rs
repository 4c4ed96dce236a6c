//! The rules that a correct policy never runs into.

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
fn changes_out_of_order_are_refused() {
    let mut nifi = two_nodes();
    assert_eq!(nifi.update(1, "u2", "OFFLOADING").unwrap_err().code, 409);
    assert_eq!(nifi.delete(1, "u2").unwrap_err().code, 409);
    assert_eq!(nifi.update(1, "u2", "SIDEWAYS"), Ok((2, Connected)));
    assert_eq!(nifi.update(1, "u2", "disconnecting"), Ok((2, Disconnected)));
    assert_eq!(nifi.update(1, "u1", "DISCONNECTING").unwrap_err().code, 409);
    assert_eq!(nifi.list(2).unwrap_err().code, 404);
}

#[test]
fn bad_requests_are_refused() {
    let (nifi, node) = (&mut two_nodes(), "controller/cluster/nodes/u9");
    assert_eq!(send(nifi, "PUT", node, r#"{"node": {"nodeId": "u2"}}"#), 400);
    assert_eq!(send(nifi, "PUT", node, r#"{"node": {"nodeId": "u9"}}"#), 404);
    assert_eq!(send(nifi, "GET", node, ""), 500);
    nifi.quirks.read_only = true;
    assert_eq!(send(nifi, "DELETE", node, ""), 403);
    nifi.require_login("a", "b");
    assert_eq!(send(nifi, "GET", "controller/cluster", ""), 401);
    assert_eq!(send(nifi, "POST", "access/token", "username=a&password=b"), 409);
}

#[test]
fn an_unreachable_node_falls_back_with_its_data() {
    let mut nifi = two_nodes();
    nifi.node(2).set_status(Some(Offloading));
    nifi.node(2).running = false;
    nifi.tick();
    assert_eq!((nifi.node(2).status, nifi.node(2).queued), (Some(Disconnected), 5));
}

#[test]
fn a_deleted_node_that_still_runs_comes_back() {
    let mut nifi = two_nodes();
    nifi.node(2).set_status(Some(Offloaded));
    nifi.delete(1, "u2").unwrap();
    assert_eq!(nifi.list(1).unwrap(), [(1, Connected)]);
    nifi.tick();
    assert_eq!(nifi.node(2).status, Some(Connecting));
}

#[test]
fn disconnecting_the_coordinator_starts_an_election() {
    let mut nifi = two_nodes();
    nifi.update(2, "u1", "DISCONNECTING").unwrap();
    nifi.tick();
    assert_eq!(nifi.list(2).unwrap_err().code, 503);
    nifi.tick();
    assert_eq!(nifi.list(2).unwrap(), [(1, Disconnected), (2, Connected)]);
}
