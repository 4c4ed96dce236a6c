//! Services and Pods that come, change and go.

use anyhow::{Context, Result};
use reqwest::Method;
use serde_json::{Value, json};
use tenon_tests::{Namespace, POD, SERVICE, eventually};

use super::{
    caddy::{Port, fetch},
    scene::{
        CLEAN, CONDITIONS, OPT_IN, POLICY, STATUS, Scene, annotation, is_free, is_protected, keys, written,
    },
    tap::Tap,
};
use crate::support::CLUSTER;

/// Does the part of KusionStack's lifecycle controller.
async fn set_service_ready(ns: &Namespace, pod: &str, status: &str) -> Result<Value> {
    let gate = json!({"type": "pod.kusionstack.io/service-ready", "status": status});
    ns.patch_status(POD, pod, json!({"conditions": [{"type": "Ready", "status": "True"}, gate]})).await
}

#[test]
fn a_service_is_claimed_balanced_left_alone_and_taken_down_in_order() -> Result<()> {
    CLUSTER.test("caddy-life", async |ns| {
        let scene = Scene::new(ns.clone()).await?;
        let tap = Tap::start(scene.caddy.url()).await?;
        let mut host = scene.launch(&tap.url, json!({"resyncSeconds": 600}))?.start().await?;
        let backends = [scene.add_pod("web-0").await?, scene.add_pod("web-1").await?];

        // By the first call to Caddy, the Service has its finalizer, and nothing else is written.
        tap.set(|notes| notes.hold = true);
        let service = scene.put_service().await?;
        eventually("Caddy is called", async || (tap.arrived() > 0).then_some(()).context("it is not"))
            .await?;
        assert_eq!(ns.get(SERVICE, "web").await?["metadata"]["finalizers"], json!([CLEAN]));
        assert_eq!(ns.until_event("EnsureEmployerCleanFinalizerSucceed", "web").await?["type"], "Normal");
        assert_eq!(written(&ns)?, ["services"]);
        tap.set(|notes| notes.hold = false);

        scene.until_active(&["web-0", "web-1"]).await?;
        scene.dials(&backends.each_ref()).await?;
        assert_eq!(scene.answers().await?, ["web-0", "web-0", "web-1", "web-1"]);
        assert_eq!(scene.until_status(|_| true).await?["listen"], scene.listen.address());
        let owner = format!("k8s-owner_{}", service["metadata"]["uid"].as_str().context("no uid")?);
        assert_eq!(scene.listener().await?["@id"], owner);
        for pod in ["web-0", "web-1"] {
            ns.until(POD, pod, |pod| keys(pod) == scene.key()).await?;
        }

        host.until_settled(POLICY, &["web"]).await?;
        let settled = (written(&ns)?, tap.writes().len());
        for nudge in 0..10 {
            let calls = tap.arrived();
            ns.patch(SERVICE, "web", json!({"metadata": {"annotations": {"nudge": nudge.to_string()}}}))
                .await?;
            eventually("Caddy is read", async || (tap.arrived() > calls).then_some(()).context("it is not"))
                .await?;
            host.until_settled(POLICY, &["web"]).await?;
        }
        host.assert_no_diff(&ns, POLICY).await?;
        assert_eq!((written(&ns)?, tap.writes().len()), settled);

        ns.delete(SERVICE, "web").await?;
        ns.until_gone(SERVICE, "web").await?;
        assert!(scene.listener().await?.is_null());
        assert!(ns.list(POD).await?.iter().all(is_free));
        let calls = tap.writes().split_off(settled.1);
        let calls: Vec<_> = calls.into_iter().map(|call| (call.method, call.path, call.body)).collect();
        let (listener, upstreams) = (scene.listener_path(), "/routes/0/handle/0/upstreams");
        let emptied = (Method::PATCH, format!("{listener}{upstreams}"), "[]".to_owned());
        assert_eq!(calls, [emptied, (Method::DELETE, listener, String::new())]);
        ns.until_event("CleanEmployerCleanFinalizerSucceed", "web").await?;
        host.stop().await?;
        assert_eq!(written(&ns)?.last().context("no writes")?, "services");
        Ok(())
    })
}

#[test]
fn pods_join_and_leave_with_their_readiness_and_their_labels() -> Result<()> {
    CLUSTER.test("caddy-pods", async |ns| {
        let scene = Scene::new(ns.clone()).await?;
        let mut host = scene.start_host(json!({})).await?;
        let [zero, one] = scene.populate().await?;

        let mut pending = scene.pod("web");
        pending["spec"]["schedulingGates"] = json!([{"name": "example.com/wait"}]);
        ns.put(POD, "web-2", pending).await?;
        ns.until(POD, "web-2", |pod| keys(pod) == scene.key()).await?;
        host.until_settled(POLICY, &["web"]).await?;
        assert!(!is_protected(&ns.get(POD, "web-2").await?));
        scene.dials(&[&zero, &one]).await?;
        ns.patch(POD, "web-2", json!({"spec": {"schedulingGates": null}})).await?;
        let two = scene.serve(&ns, "web-2", "web-2").await?;
        ns.until(POD, "web-2", is_protected).await?;
        scene.dials(&[&zero, &one, &two]).await?;

        set_service_ready(&ns, "web-0", "False").await?;
        assert_eq!(keys(&ns.until(POD, "web-0", |pod| !is_protected(pod)).await?), scene.key());
        scene.dials(&[&one, &two]).await?;
        set_service_ready(&ns, "web-0", "True").await?;
        ns.until(POD, "web-0", is_protected).await?;
        scene.dials(&[&zero, &one, &two]).await?;

        let (other_key, mut both) = (format!("Service/{}/admin", ns.name), scene.key());
        both[&other_key] = "example.com/admin".into();
        let annotations = json!({CONDITIONS: json!({"expectedFinalizers": both}).to_string()});
        ns.patch(POD, "web-1", json!({"metadata": {"annotations": annotations}})).await?;
        ns.patch(POD, "web-1", json!({"metadata": {"labels": {"app": "old"}}})).await?;
        let others = json!({other_key: "example.com/admin"});
        ns.until(POD, "web-1", |pod| !is_protected(pod) && keys(pod) == others).await?;
        assert_eq!(scene.answers().await?, ["web-0", "web-0", "web-2", "web-2"]);
        host.stop().await
    })
}

#[test]
fn a_service_that_opts_out_is_cleaned_up_and_what_belongs_to_others_stays() -> Result<()> {
    CLUSTER.test("caddy-opt-out", async |ns| {
        let scene = Scene::new(ns.clone()).await?;
        let (port, path) = (Port::reserve()?, "/config/apps/http/servers/theirs");
        let theirs = json!({"listen": [port.address()], "automatic_https": {"disable": true}});
        scene.caddy.put(path, &theirs).await?;
        let mut host = scene.start_host(json!({})).await?;
        let _backend = scene.add_pod("web-0").await?;

        let mut service = scene.service("web");
        service["metadata"]["finalizers"] =
            json!(["resource-consist.kusionstack.io/clean-web", "example.com/x"]);
        service["spec"]["ports"][0]["targetPort"] = "http".into();
        ns.put(SERVICE, "web", service).await?;
        scene.until_active(&["web-0"]).await?;
        assert_eq!(ns.get(SERVICE, "web").await?["metadata"]["finalizers"], json!(["example.com/x", CLEAN]));
        assert_eq!(scene.answers().await?, ["web-0"; 4]);

        ns.patch(SERVICE, "web", json!({"metadata": {"labels": {OPT_IN: null}}})).await?;
        let is_released = |service: &Value| service["metadata"]["finalizers"] == json!(["example.com/x"]);
        assert_eq!(annotation(&ns.until(SERVICE, "web", is_released).await?, STATUS), Value::Null);
        assert!(is_free(&ns.get(POD, "web-0").await?));
        assert_eq!(scene.caddy.get("/config/apps/http/servers").await?, json!({"theirs": theirs}));
        host.stop().await
    })
}

#[test]
fn a_service_without_a_selector_answers_503_and_touches_no_pod() -> Result<()> {
    CLUSTER.test("caddy-no-selector", async |ns| {
        let scene = Scene::new(ns.clone()).await?;
        let _backend = scene.add_pod("web-0").await?;
        let mut host = scene.start_host(json!({})).await?;
        let mut service = scene.service("web");
        service["spec"]["selector"] = json!({});
        ns.put(SERVICE, "web", service).await?;
        scene.until_status(|status| status["listen"] == scene.listen.address()).await?;
        host.until_settled(POLICY, &["web"]).await?;
        assert_eq!(fetch(&scene.url("/")).await?.status(), 503);
        host.stop().await?;
        assert!(written(&ns)?.iter().all(|resource| resource == "services"), "{:?}", ns.writes()?);
        Ok(())
    })
}
