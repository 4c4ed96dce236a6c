mod caddy;
mod draining;
mod listeners;
mod upstreams;

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use tenon_sdk::{
    prelude::*,
    testing::{Cluster, Harness, harness_with, parse_yaml},
};

use self::caddy::Caddy;
use crate::{config, policy};

const HOLD: &str = "prot.podopslifecycle.kusionstack.io/9705eb7ac2c98403";
const CLEAN: &str = "resource-consist.kusionstack.io/clean-finalizer";
const EXPECTATIONS: &str = "pod.kusionstack.io/available-conditions";
const SERVER: &str = "k8s_shop_web";
const WEB_0: &str = "10.0.0.10:8080";
const WEB_1: &str = "10.0.0.11:8080";
const SECOND: Duration = Duration::from_secs(1);

struct Backend(Arc<Mutex<Caddy>>);

impl Backend {
    fn get(&self) -> MutexGuard<'_, Caddy> {
        self.0.lock().unwrap()
    }

    fn dials(&self) -> Vec<String> {
        config::upstreams(&self.get().servers[SERVER]).iter().map(|it| config::dial_of(it).into()).collect()
    }

    fn writes(&self) -> Vec<String> {
        let calls = std::mem::take(&mut self.get().calls).into_iter().filter(|call| !call.starts_with("GET"));
        calls.map(|call| call.replace("/config/apps/http/servers/", "")).collect()
    }
}

/// The example's Service in `shop`, with no Pods.
fn start() -> (Harness, Backend) {
    let settings = json!({"adminUrl": format!("{}/", caddy::URL), "drainTimeoutSeconds": 10});
    let (mut test, caddy) = (harness_with(policy, &settings), Arc::<Mutex<Caddy>>::default());
    let shared = caddy.clone();
    test.on_http(move |request| shared.lock().unwrap().handle(request));
    test.put(service("web", "18080"));
    (test, Backend(caddy))
}

/// With `web-0` and `web-1` being served.
fn settled() -> (Harness, Backend) {
    let (mut test, caddy) = start();
    test.put(pod("web-0", "10.0.0.10"));
    test.put(pod("web-1", "10.0.0.11"));
    test.settle();
    test.clear_history();
    caddy.get().calls.clear();
    (test, caddy)
}

fn service(name: &str, port: &str) -> Value {
    let mut service = parse_yaml(include_str!("../../example.yaml")).remove(0);
    service["metadata"]["name"] = name.into();
    service["metadata"]["namespace"] = "shop".into();
    service["metadata"]["annotations"][config::LISTEN_PORT] = port.into();
    service
}

fn pod(name: &str, ip: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": name, "namespace": "shop", "labels": {"app": "web"}},
        "status": {"podIP": ip, "conditions": [{"type": "Ready", "status": "True"}]},
    })
}

fn set_service_ready(cluster: &Cluster, name: &str, status: &str) {
    let conditions = json!([{"type": "Ready", "status": "True"}, {"type": "pod.kusionstack.io/service-ready", "status": status}]);
    cluster.patch("Pod", &format!("shop/{name}"), json!({"status": {"conditions": conditions}}));
}

fn names(cluster: &Cluster, keep: impl Fn(&Value) -> bool) -> Vec<String> {
    let pods = cluster.list("Pod").into_iter().filter(|pod| keep(&pod["metadata"]));
    pods.map(|pod| pod["metadata"]["name"].as_str().unwrap().into()).collect()
}

fn held(cluster: &Cluster) -> Vec<String> {
    names(cluster, |metadata| metadata["finalizers"].as_array().is_some_and(|all| all.contains(&HOLD.into())))
}

fn keyed(cluster: &Cluster) -> Vec<String> {
    let entry = format!(r#""Service/shop/web":"{HOLD}""#);
    names(cluster, |metadata| {
        metadata["annotations"][EXPECTATIONS].as_str().is_some_and(|it| it.contains(&entry))
    })
}

fn status(test: &Harness) -> Value {
    let service = test.get("Service", "shop/web").unwrap();
    serde_json::from_str(service["metadata"]["annotations"]["tenon.dev/lb-status"].as_str().unwrap()).unwrap()
}

fn reasons(test: &Harness) -> Vec<String> {
    let mut reasons: Vec<_> = test.events("*").into_iter().map(|event| event.reason).collect();
    reasons.dedup();
    reasons
}
