//! The policy in the simulator, with hooks that are closures.

mod claims;
mod decorators;
mod hooks;
mod rolling;
mod settings;

use std::sync::{Arc, Mutex};

use tenon_sdk::{
    prelude::*,
    testing::{Harness, harness_with, http, parse_yaml},
};

const FINALIZER: &str = "metacontroller.io/compositecontroller-herd";

fn policy() -> Policy {
    crate::policy().crds(include_str!("../../examples/crds.yaml"))
}

/// The example's controller, with `change` merged into its spec.
fn controller(change: Value) -> Value {
    let mut controller = parse_yaml(include_str!("../../examples/controller.yaml")).remove(0);
    change.as_object().unwrap().iter().for_each(|(name, value)| controller["spec"][name] = value.clone());
    controller
}

fn pods(method: &str) -> Value {
    let checks = json!({"conditions": [{"type": "Ready", "status": "True"}]});
    json!([{"apiVersion": "v1", "resource": "pods", "updateStrategy": {"method": method, "statusChecks": checks}}])
}

fn hooks(names: &[&str], version: &str) -> Value {
    let hook = |name| json!({"version": version, "webhook": {"url": format!("http://hook.test/{name}")}});
    names.iter().map(|name| (*name, hook(name))).collect()
}

fn herd() -> Value {
    parse_yaml(include_str!("../../examples/example.yaml")).remove(0)
}

/// What the example's hook answers.
fn numbered_pods(request: &Value) -> Value {
    let spec = &request["parent"]["spec"];
    let each = (0..spec["replicas"].as_u64().unwrap()).map(|number| {
        let mut pod = spec["template"].clone();
        (pod["apiVersion"], pod["kind"]) = (json!("v1"), json!("Pod"));
        pod["metadata"]["name"] = json!(format!("goats-{number}"));
        pod
    });
    json!({"status": {"replicas": request["children"]["Pod.v1"].as_object().unwrap().len()}, "children": each.collect::<Value>()})
}

/// Each call's URL and body.
type Calls = Arc<Mutex<Vec<(String, Value)>>>;

fn start(controller: &Value, hook: impl Fn(&str, &Value) -> Value + Send + 'static) -> (Harness, Calls) {
    let (mut test, calls) = (harness_with(policy, controller), Calls::default());
    let log = calls.clone();
    test.on_http(move |request| {
        let body: Value = serde_json::from_slice(&request.body).unwrap();
        let reply = hook(request.url.rsplit('/').next().unwrap(), &body);
        log.lock().unwrap().push((request.url.clone(), body));
        Ok(http::Response { status: 200, headers: Vec::new(), body: reply.to_string().into() })
    });
    (test, calls)
}

fn last_request(calls: &Calls) -> Value {
    calls.lock().unwrap().last().unwrap().1.clone()
}

/// The example herd at rest, with every Pod ready.
fn grazing(method: &str) -> Harness {
    let (mut test, _) =
        start(&controller(json!({"childResources": pods(method)})), |_, request| numbered_pods(request));
    test.put(herd());
    test.settle();
    (0..3).for_each(|number| set_ready(&mut test, number));
    test
}

fn set_ready(test: &mut Harness, number: usize) {
    test.patch(
        "Pod",
        &format!("default/goats-{number}"),
        json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}}),
    );
    test.settle();
}

fn set_version(test: &mut Harness, version: u8) {
    let containers = json!([{"name": "goat", "image": format!("example.com/goat:{version}")}]);
    test.patch("Herd", "default/goats", json!({"spec": {"template": {"spec": {"containers": containers}}}}));
}

/// The last character of each Pod's image.
fn versions(test: &Harness) -> String {
    test.list("Pod")
        .iter()
        .filter_map(|pod| pod["spec"]["containers"][0]["image"].as_str()?.chars().last())
        .collect()
}

fn uids(test: &Harness) -> Vec<Value> {
    test.list("Pod").iter().map(|pod| pod["metadata"]["uid"].clone()).collect()
}

fn parent(test: &Harness) -> Value {
    test.get("Herd", "default/goats").unwrap()
}
