use super::*;

fn set_port(test: &Harness, port: Value) {
    test.patch("Service", "shop/web", json!({"metadata": {"annotations": {config::LISTEN_PORT: port}}}));
}

#[test]
fn the_first_pass_only_adds_the_clean_finalizer() {
    let (mut test, caddy) = start();
    test.put(pod("web-0", "10.0.0.10"));
    let pass = test.reconcile("caddy-lb", "shop/web");
    assert_eq!((pass.writes.len(), &pass.writes[0].body["metadata"]["finalizers"]), (1, &json!([CLEAN])));
    assert_eq!(reasons(&test), ["EnsureEmployerCleanFinalizerSucceed"]);
    assert_eq!(pass.events[0].component.as_deref(), Some("caddy-lb"));
    assert!(caddy.get().calls.is_empty());
}

#[test]
fn a_settled_service_is_only_read() {
    let (mut test, caddy) = settled();
    test.advance(600 * SECOND);
    assert_eq!((test.passes().len(), test.writes().len(), reasons(&test).len()), (10, 0, 0));
    assert!(caddy.writes().is_empty());
}

#[test]
fn a_service_without_the_label_or_the_port_is_left_alone() {
    let (mut test, caddy) = start();
    set_port(&test, Value::Null);
    let mut unlabelled = service("api", "18081");
    unlabelled["metadata"]["labels"] = json!({});
    test.put(unlabelled);
    test.advance(120 * SECOND);
    assert!(test.writes().is_empty() && caddy.get().calls.is_empty());
}

#[test]
fn deletion_removes_upstreams_then_the_listener_then_the_clean_finalizer() {
    let (mut test, caddy) = settled();
    test.delete("Service", "shop/web");
    test.settle();
    assert_eq!(caddy.writes(), [format!("PATCH {SERVER}{}", config::UPSTREAMS), format!("DELETE {SERVER}")]);
    assert!(held(&test).is_empty() && keyed(&test).is_empty() && test.list("Service").is_empty());
    assert_eq!(test.writes().last().unwrap().to_string(), "patch Service shop/web");
    assert_eq!(reasons(&test), ["CleanEmployerCleanFinalizerSucceed"]);
}

#[test]
fn deletion_waits_for_a_stopped_caddy() {
    let (mut test, caddy) = settled();
    caddy.get().stopped = true;
    test.delete("Service", "shop/web");
    test.advance(3600 * SECOND);
    assert_eq!(reasons(&test), ["GetCurrentEmployeesFailed"]);
    assert_eq!(held(&test), ["web-0", "web-1"]);
    assert!(status(&test)["error"].as_str().unwrap().ends_with("connection refused"));
    *caddy.get() = Caddy::default();
    test.advance(60 * SECOND);
    assert!(held(&test).is_empty() && test.list("Service").is_empty());
}

#[test]
fn an_emptied_caddy_is_filled_again_and_no_pod_is_released() {
    let (mut test, caddy) = settled();
    *caddy.get() = Caddy::default();
    test.advance(60 * SECOND);
    assert_eq!(caddy.dials(), [WEB_0, WEB_1]);
    assert_eq!(test.writes(), []);
}

#[test]
fn a_taken_port_fails_only_the_second_service() {
    let (mut test, caddy) = settled();
    test.put(service("api", "18080"));
    test.advance(SECOND);
    let warning = &test.events("SyncEmployerFailed")[0];
    assert!(warning.object == "shop/api" && warning.message.ends_with("500: listener address repeated"));
    assert_eq!(test.get("Pod", "shop/web-0").unwrap()["metadata"]["finalizers"], json!([HOLD]));
    assert_eq!(caddy.dials(), [WEB_0, WEB_1]);
}

#[test]
fn a_service_that_opts_out_is_cleaned_up_and_stays() {
    let no_label = json!({"labels": null});
    for change in [no_label, json!({"annotations": {config::LISTEN_PORT: null}})] {
        let (mut test, caddy) = settled();
        test.patch("Service", "shop/web", json!({"metadata": change}));
        test.settle();
        assert!(caddy.get().servers.is_empty() && held(&test).is_empty() && keyed(&test).is_empty());
        let metadata = &test.get("Service", "shop/web").unwrap()["metadata"];
        assert!(metadata["finalizers"].is_null() && metadata["annotations"]["tenon.dev/lb-status"].is_null());
    }
}

#[test]
fn a_service_with_no_selector_gets_an_empty_listener() {
    let (mut test, caddy) = start();
    test.patch("Service", "shop/web", json!({"spec": {"selector": null}}));
    test.put(pod("web-0", "10.0.0.10"));
    test.settle();
    assert!(caddy.dials().is_empty() && test.writes().iter().all(|write| write.kind == "Service"));
}

#[test]
fn a_bad_port_is_reported_until_it_is_mended_and_the_upstreams_stay() {
    let (mut test, caddy) = settled();
    for bad in ["0", "65536", "http", ""] {
        set_port(&test, bad.into());
        test.settle();
        let expected = format!("the annotation tenon.dev/listen-port is {bad:?}, not a port from 1 to 65535");
        assert_eq!(status(&test)["error"], expected);
    }
    assert_eq!(reasons(&test), ["GetExpectedEmployerFailed"]);
    set_port(&test, "9000".into());
    test.settle();
    assert_eq!(
        status(&test),
        json!({"listen": "127.0.0.1:9000", "active": ["web-0", "web-1"], "draining": {}})
    );
    assert_eq!(caddy.writes(), [format!("PATCH {SERVER}")]);
}

#[test]
fn a_leftover_listener_is_taken_over_and_other_servers_are_not_touched() {
    let (mut test, caddy) = start();
    caddy.get().servers.insert(SERVER.into(), json!({"@id": "k8s-owner_old", "listen": [":1"]}));
    caddy.get().servers.insert("blog".into(), json!({"listen": [":2"]}));
    test.put(pod("web-0", "10.0.0.10"));
    test.settle();
    let uid = test.get("Service", "shop/web").unwrap()["metadata"]["uid"].clone();
    assert_eq!(caddy.get().servers[SERVER]["@id"], format!("k8s-owner_{}", uid.as_str().unwrap()));
    assert_eq!(caddy.dials(), [WEB_0]);
    assert_eq!(caddy.get().servers["blog"], json!({"listen": [":2"]}));
}

#[test]
fn a_withheld_call_is_no_failure() {
    let (mut test, caddy) = settled();
    caddy.get().dry_run = true;
    set_service_ready(&test, "web-0", "False");
    test.advance(30 * SECOND);
    assert_eq!((test.passes().len(), &test.passes()[0].error), (1, &None));
    assert!(reasons(&test).is_empty() && test.writes().is_empty());
}

#[test]
#[should_panic(expected = "adminUrl")]
fn the_admin_address_has_no_default() {
    harness_with(policy, &json!({}));
}
