use super::*;

#[test]
fn ready_pods_become_upstreams_in_one_write_and_are_held() {
    let (mut test, caddy) = start();
    test.put(pod("web-1", "10.0.0.11"));
    test.put(pod("web-0", "10.0.0.10"));
    test.settle();
    assert_eq!(caddy.writes(), [format!("PUT {SERVER}"), format!("PATCH {SERVER}{}", config::UPSTREAMS)]);
    assert_eq!(
        config::upstreams(&caddy.get().servers[SERVER]),
        [
            json!({"@id": "k8s_shop_web_web-0", "dial": WEB_0}),
            json!({"@id": "k8s_shop_web_web-1", "dial": WEB_1})
        ]
    );
    assert_eq!([held(&test), keyed(&test)], [["web-0", "web-1"]; 2]);
    assert_eq!(
        status(&test),
        json!({"listen": "127.0.0.1:18080", "active": ["web-0", "web-1"], "draining": {}})
    );
}

#[test]
fn a_pending_pod_gets_the_key_and_the_rest_once_ready() {
    let (mut test, caddy) = settled();
    let mut pending = pod("web-2", "10.0.0.12");
    let ready = pending["status"].take();
    test.put(pending);
    test.settle();
    assert_eq!((keyed(&test).len(), held(&test).len(), caddy.dials().len()), (3, 2, 2));
    test.patch("Pod", "shop/web-2", json!({"status": ready}));
    test.settle();
    assert_eq!((held(&test).len(), &*caddy.dials()[2]), (3, "10.0.0.12:8080"));
}

#[test]
fn the_service_ready_condition_takes_a_pod_out_and_back() {
    let (mut test, caddy) = settled();
    set_service_ready(&test, "web-0", "False");
    test.settle();
    assert_eq!(
        (caddy.dials(), held(&test), keyed(&test).len()),
        (vec![WEB_1.into()], vec!["web-1".into()], 2)
    );
    set_service_ready(&test, "web-0", "True");
    test.settle();
    assert_eq!((caddy.dials().len(), held(&test).len()), (2, 2));
}

#[test]
fn a_relabelled_pod_keeps_only_other_services_keys() {
    let (mut test, caddy) = settled();
    let both = json!({"expectedFinalizers": {"Service/shop/admin": "a/b", "Service/shop/web": HOLD}});
    let metadata = json!({"labels": {"app": "old"}, "annotations": {EXPECTATIONS: both.to_string()}});
    test.patch("Pod", "shop/web-1", json!({"metadata": metadata}));
    test.settle();
    assert_eq!([caddy.dials(), held(&test)], [[WEB_0], ["web-0"]]);
    assert_eq!(
        test.get("Pod", "shop/web-1").unwrap()["metadata"]["annotations"][EXPECTATIONS],
        r#"{"expectedFinalizers":{"Service/shop/admin":"a/b"}}"#
    );
}

#[test]
fn a_concurrent_edit_fails_the_batch_until_the_next_second() {
    let (mut test, caddy) = settled();
    caddy.get().meddle = Some(|listener| {
        let upstreams = listener.pointer_mut(config::UPSTREAMS).unwrap().as_array_mut().unwrap();
        upstreams.push(json!({"dial": "10.9.9.9:80"}));
    });
    set_service_ready(&test, "web-0", "False");
    test.settle();
    assert_eq!((held(&test).len(), caddy.dials().len()), (2, 3));
    test.advance(SECOND);
    assert_eq!([caddy.dials(), held(&test)], [[WEB_1], ["web-1"]]);
    assert!(reasons(&test).is_empty());
}

#[test]
fn a_named_port_is_looked_up_in_each_pod() {
    let (mut test, caddy) = start();
    let ports = json!([{"port": 53, "protocol": "UDP"}, {"port": 80, "targetPort": "http"}]);
    test.patch("Service", "shop/web", json!({"spec": {"ports": ports}}));
    let mut named = pod("web-0", "fd00::10");
    named["spec"] = json!({"containers": [{}, {"ports": [{"name": "http", "containerPort": 3000}]}]});
    test.put(named);
    test.put(pod("web-1", "10.0.0.11"));
    test.settle();
    assert_eq!([caddy.dials(), held(&test)], [["[fd00::10]:3000"], ["web-0"]]);
}

#[test]
fn a_new_target_port_moves_the_upstreams_and_releases_nobody() {
    let (mut test, caddy) = settled();
    test.patch("Service", "shop/web", json!({"spec": {"ports": [{"port": 81}]}}));
    test.settle();
    assert_eq!(caddy.dials(), ["10.0.0.10:81", "10.0.0.11:81"]);
    assert_eq!(test.writes(), []);
}

#[test]
fn namesakes_in_member_clusters_are_told_apart() {
    let (mut test, caddy) = start();
    let (east, west) = (test.member("east"), test.member("west"));
    east.put(pod("web-0", "10.0.0.10"));
    west.put(pod("web-0", "10.0.0.11"));
    test.put(pod("web-0", "10.0.0.12"));
    test.settle();
    assert_eq!(status(&test)["active"], json!(["web-0#east", "web-0#west"]));
    assert_eq!(config::upstreams(&caddy.get().servers[SERVER])[0]["@id"], "k8s_shop_web_web-0_east");
    set_service_ready(&east, "web-0", "False");
    test.settle();
    assert_eq!((caddy.dials(), held(&east).len(), held(&west).len()), (vec![WEB_1.into()], 0, 1));
    assert!(test.writes().iter().all(|write| write.kind == "Service" || write.cluster.is_some()));
}

#[test]
fn upstreams_from_before_the_policy_had_members_are_removed() {
    let (mut test, caddy) = settled();
    test.member("east").put(pod("web-0", "10.0.0.20"));
    test.settle();
    assert_eq!(caddy.dials(), ["10.0.0.20:8080"]);
}
