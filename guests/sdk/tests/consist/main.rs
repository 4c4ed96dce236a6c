//! The consist driver, with an adapter whose backend is a map that each test can read and break.
#![expect(clippy::unwrap_used, reason = "a mistake in a test should fail that test on the spot")]

mod adapter;
mod admission;
mod cleanup;
mod handshake;
mod items;

use std::time::Duration;

use tenon_sdk::{
    consist::{self, Options},
    prelude::*,
    testing::{Cluster, Fault, Harness, harness},
};

use crate::adapter::{Probe, backend};

const HOLD: &str = "prot.podopslifecycle.kusionstack.io/9705eb7ac2c98403";
const CLEAN: &str = "resource-consist.kusionstack.io/clean-finalizer";
const EXPECTATIONS: &str = "pod.kusionstack.io/available-conditions";
const SECOND: Duration = Duration::from_secs(1);

fn policy() -> Policy {
    let options = Options::default().in_members().record_expected().record_lifecycle();
    Policy::new("probe", "1.0.0").consist::<Probe>(options).serve(consist::webhook::<Probe>)
}

fn employer(name: &str) -> Value {
    json!({
        "apiVersion": "example.com/v1", "kind": "Pool",
        "metadata": {"name": name, "labels": {"kusionstack.io/control": "true"}},
        "spec": {"selector": {"app": "web"}},
    })
}

fn pod(name: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": {"app": "web"}},
        "status": {"podIP": "10.0.0.1", "conditions": [{"type": "Ready", "status": "True"}]},
    })
}

/// The Pool `web` and ready Pods, before any pass.
fn start(pods: &[&str]) -> Harness {
    backend(|backend| *backend = Default::default());
    let test = harness(policy);
    test.put(employer("web"));
    pods.iter().for_each(|name| test.put(pod(name)));
    test
}

fn settled(pods: &[&str]) -> Harness {
    let mut test = start(pods);
    test.settle();
    test.clear_history();
    backend(|backend| backend.calls.clear());
    test
}

fn edit(cluster: &Cluster, kind: &str, name: &str, metadata: Value) {
    cluster.patch(kind, &format!("default/{name}"), json!({"metadata": metadata}));
}

fn metadata(cluster: &Cluster, kind: &str, name: &str) -> Value {
    cluster.get(kind, &format!("default/{name}")).unwrap()["metadata"].take()
}

fn expectations(cluster: &Cluster, pod: &str) -> Value {
    metadata(cluster, "Pod", pod)["annotations"][EXPECTATIONS].clone()
}

fn held(cluster: &Cluster) -> Vec<String> {
    let pods = cluster
        .list("Pod")
        .into_iter()
        .filter(|pod| pod["metadata"]["finalizers"].to_string().contains(HOLD));
    pods.map(|pod| pod["metadata"]["name"].as_str().unwrap().into()).collect()
}

/// The records of who has the key and who has the finalizer.
fn records(test: &Harness) -> [Value; 2] {
    ["expected-finalizer-added", "lifecycle-finalizer-recorded"].map(|name| {
        metadata(test, "Pool", "web")["annotations"]
            [format!("resource-consist.kusionstack.io/employees-{name}")]
        .clone()
    })
}

fn calls() -> Vec<String> {
    backend(|backend| std::mem::take(&mut backend.calls))
}
