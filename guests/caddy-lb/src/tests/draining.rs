use tenon_sdk::testing::{Fault, delete_orphaning};

use super::*;

/// With a request running on `web-0`.
fn busy() -> (Harness, Backend) {
    let (test, caddy) = settled();
    caddy.get().running.insert(WEB_0, 1);
    (test, caddy)
}

#[test]
fn a_deleted_pod_leaves_the_list_at_once_and_is_held_until_its_request_ends() {
    let (mut test, caddy) = busy();
    test.delete("Pod", "shop/web-0");
    test.advance(5 * SECOND);
    assert_eq!((caddy.dials(), held(&test).len(), caddy.writes().len()), (vec![WEB_1.into()], 2, 1));
    assert_eq!(status(&test)["draining"], json!({"web-0": "2025-01-01T00:00:00Z"}));
    caddy.get().running.clear();
    test.advance(SECOND);
    assert!(test.get("Pod", "shop/web-0").is_none() && reasons(&test).is_empty());
    assert_eq!(status(&test)["draining"], json!({}));
}

#[test]
fn a_drain_times_out_across_a_restart_and_a_failed_write() {
    let (mut test, _caddy) = busy();
    set_service_ready(&test, "web-0", "False");
    test.advance(5 * SECOND);
    test.restart();
    test.advance(4 * SECOND);
    assert_eq!((held(&test).len(), reasons(&test).len()), (2, 0));
    test.fail(Fault::on("patch", "Pod"));
    test.advance(2 * SECOND);
    assert_eq!(held(&test), ["web-1"]);
    assert_eq!(test.events("DrainTimedOut")[0].message, "Pod web-0 still has requests running after 10 s");
    assert_eq!(status(&test)["draining"], json!({}));
}

#[test]
fn a_relabelled_pod_drains_too() {
    let (mut test, _caddy) = busy();
    test.patch("Pod", "shop/web-0", json!({"metadata": {"labels": {"app": "old"}}}));
    test.advance(5 * SECOND);
    assert_eq!((held(&test).len(), keyed(&test).len()), (2, 1));
}

#[test]
fn a_pod_drains_even_if_the_service_no_longer_names_its_port() {
    let (mut test, caddy) = busy();
    test.patch("Service", "shop/web", json!({"spec": {"ports": [{"port": 80, "targetPort": "absent"}]}}));
    test.advance(5 * SECOND);
    assert_eq!((caddy.dials().len(), held(&test)), (0, vec!["web-0".into()]));
}

#[test]
fn a_draining_pod_that_is_ready_again_returns_without_being_released() {
    let (mut test, caddy) = busy();
    set_service_ready(&test, "web-0", "False");
    test.advance(2 * SECOND);
    set_service_ready(&test, "web-0", "True");
    test.settle();
    assert_eq!((caddy.dials().len(), &status(&test)["draining"]), (2, &json!({})));
    assert!(test.writes().iter().all(|write| write.kind == "Service"));
}

#[test]
fn requests_from_another_listener_hold_nobody() {
    let (mut test, _caddy) = busy();
    test.put(service("admin", "18081"));
    test.settle();
    test.delete("Service", "shop/web");
    test.settle();
    assert!(held(&test).is_empty() && test.get("Service", "shop/web").is_none());
}

#[test]
fn a_deleted_service_keeps_its_listener_until_its_pods_have_drained() {
    let (mut test, caddy) = busy();
    test.delete("Service", "shop/web");
    test.advance(9 * SECOND);
    assert_eq!((caddy.dials().len(), held(&test)), (0, vec!["web-0".into()]));
    test.advance(SECOND);
    assert!(caddy.get().servers.is_empty() && test.list("Service").is_empty());
}

#[test]
fn a_refused_write_to_a_pod_is_an_error_until_it_succeeds() {
    let (mut test, _caddy) = settled();
    test.fail(Fault::on("patch", "Pod").code(403).times(15));
    set_service_ready(&test, "web-0", "False");
    test.advance(10 * SECOND);
    let error = status(&test)["error"].take();
    assert!(error.as_str().unwrap().starts_with("Pod web-0: could not remove the finalizer: "), "{error}");
    assert_eq!(test.writes().iter().filter(|write| write.kind == "Service").count(), 2);

    test.advance(600 * SECOND);
    assert_eq!((held(&test), status(&test).get("error")), (vec!["web-1".into()], None));
}

#[test]
fn a_deleted_service_that_cannot_release_its_pods_no_longer_lists_them() {
    let (mut test, _caddy) = settled();
    test.fail(Fault::on("patch", "Pod").code(403).times(30));
    test.delete("Service", "shop/web");
    test.advance(10 * SECOND);
    let status = status(&test);
    assert_eq!(
        (&status["active"], status.get("listen"), status["error"].is_string()),
        (&json!([]), None, true)
    );
    test.advance(600 * SECOND);
    assert!(held(&test).is_empty() && test.list("Service").is_empty());
}

#[test]
fn every_kind_of_deletion_releases_the_pods_and_deletes_none() {
    let foreground = |test: &mut Harness, kind: &str, key: &str| test.delete_in_foreground(kind, key);
    for delete in [foreground, delete_orphaning] {
        let (mut test, caddy) = settled();
        delete(&mut test, "Service", "shop/web");
        test.settle();
        assert!(caddy.get().servers.is_empty() && test.list("Service").is_empty());
        assert_eq!((test.list("Pod").len(), held(&test), keyed(&test)), (2, vec![], vec![]));
    }
}
