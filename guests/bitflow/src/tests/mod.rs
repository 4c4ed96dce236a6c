//! The policy in the native harness. This file has the fixtures.

mod batches;
mod cleanup;
mod cost;
mod matching;
mod pipelines;
mod pods;
mod routes;
mod scheduling;
mod sizing;
mod urls;
mod validation;

use std::{
    cell::Cell,
    ops::{Deref, DerefMut},
    time::Duration,
};

use serde::{Deserialize, Deserializer};
use tenon_sdk::{
    prelude::*,
    testing::{Fault, Harness, delete_orphaning, harness_with, http},
};

/// The pods of the step `clean` for the sources `s1` to `s5`.
const PODS: [&str; 5] = [
    "clean-pod-01806293",
    "clean-pod-b1201f76",
    "clean-pod-14611089",
    "clean-pod-419a232f",
    "clean-pod-b4da7b43",
];
const OUTPUT: &str = "output.clean-pod-01806293.out";
const STEP: &str = "BitflowStep";
const SOURCE: &str = "BitflowSource";

thread_local! {
    /// How many objects the policy has decoded.
    static DECODED: Cell<usize> = const { Cell::new(0) };
}

/// Reads an object's name, and counts the object.
pub(crate) fn count_decoded<'de, D: Deserializer<'de>>(name: D) -> Result<String, D::Error> {
    DECODED.set(DECODED.get() + 1);
    String::deserialize(name)
}

/// A harness with one node. Methods that change something do not settle, unless they say so.
struct Test(Harness);

impl Deref for Test {
    type Target = Harness;

    fn deref(&self) -> &Harness {
        &self.0
    }
}

impl DerefMut for Test {
    fn deref_mut(&mut self) -> &mut Harness {
        &mut self.0
    }
}

fn key(name: &str) -> String {
    format!("default/{name}")
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn output(name: &str, url: &str, labels: Value) -> Value {
    json!([{"name": name, "url": url, "labels": labels}])
}

fn ingest(key: &str, value: &str) -> Value {
    json!([{"key": key, "value": value}])
}

impl Test {
    fn new() -> Self {
        Self::with_settings(json!({}))
    }

    fn with_settings(settings: Value) -> Self {
        let test = Self(harness_with(crate::policy, &settings));
        test.node("node1", "2000m", "4Gi");
        test
    }

    /// Settled, with `clean`, `count` sources, and their pods and outputs.
    fn running(count: usize) -> Self {
        let mut test = Self::new();
        test.sources(1..=count);
        test.clean(json!({}));
        test.settle();
        for (index, pod) in PODS[..count].iter().enumerate() {
            test.start(pod, &format!("10.0.0.{}", index + 5));
        }
        test.clear_history();
        test
    }

    fn node(&self, name: &str, cpu: &str, memory: &str) {
        self.put(json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}},
            "status": {
                "allocatable": {"cpu": cpu, "memory": memory},
                "conditions": [{"type": "Ready", "status": "True"}],
            },
        }));
    }

    fn config(&self, data: Value) {
        self.put(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "bitflow-config"}, "data": data}));
    }

    fn source(&self, name: &str, labels: Value) {
        self.put(json!({
            "apiVersion": "bitflow.com/v1",
            "kind": SOURCE,
            "metadata": {"name": name, "labels": labels},
            "spec": {"url": format!("http://192.0.2.1/{name}")},
        }));
    }

    fn sources(&self, numbers: impl IntoIterator<Item = usize>) {
        numbers.into_iter().for_each(|number| self.source(&format!("s{number}"), json!({"x": "y"})));
    }

    fn step(&self, name: &str, mut spec: Value) {
        if spec["template"].is_null() {
            spec["template"] = json!({"spec": {"containers": [{"name": "main", "image": "a"}]}});
        }
        self.put(
            json!({"apiVersion": "bitflow.com/v1", "kind": STEP, "metadata": {"name": name}, "spec": spec}),
        );
    }

    /// The one-to-one step `clean`, with these changes to its spec.
    fn clean(&self, changes: Value) {
        let outputs = output("out", "tcp://:9000", json!({"stage": "clean"}));
        self.step("clean", json!({"ingest": ingest("x", "y"), "outputs": outputs}));
        self.patch(STEP, "default/clean", json!({"spec": changes}));
    }

    fn put_pod(&self, name: &str, labels: Value, spec: Value) {
        self.put(json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": labels}, "spec": spec}));
    }

    /// Patches an object, and settles.
    #[track_caller]
    fn edit(&mut self, kind: &str, name: &str, patch: Value) {
        self.patch(kind, &if kind == "Node" { name.into() } else { key(name) }, patch);
        self.settle();
    }

    /// Deletes an object, and settles.
    #[track_caller]
    fn remove(&mut self, kind: &str, name: &str) {
        self.delete(kind, &key(name));
        self.settle();
    }

    /// Gives a pod its address, and settles.
    #[track_caller]
    fn start(&mut self, pod: &str, ip: &str) {
        self.settle();
        self.edit("Pod", pod, json!({"status": {"podIP": ip}}));
    }

    /// Makes a pod linger when it is deleted, or lets it go. Settles.
    fn hold(&mut self, pod: &str, hold: bool) {
        self.edit("Pod", pod, json!({"metadata": {"finalizers": hold.then_some(["example.com/slow"])}}));
    }

    #[track_caller]
    fn object(&self, kind: &str, name: &str) -> Value {
        self.get(kind, &key(name)).expect("the object should exist")
    }

    fn names(&self, kind: &str) -> Vec<String> {
        self.list(kind).iter().map(|object| text(&object["metadata"]["name"])).collect()
    }

    #[track_caller]
    fn uid(&self, kind: &str, name: &str) -> String {
        text(&self.object(kind, name)["metadata"]["uid"])
    }

    #[track_caller]
    fn container(&self, pod: &str) -> Value {
        self.object("Pod", pod)["spec"]["containers"][0].take()
    }

    #[track_caller]
    fn variable(&self, pod: &str, name: &str) -> Option<String> {
        let container = self.container(pod);
        container["env"].as_array()?.iter().find(|entry| entry["name"] == name).map(|it| text(&it["value"]))
    }

    /// The CPU limit of every container of every pod.
    fn cpus(&self) -> Vec<String> {
        let pods = self.list("Pod");
        let containers = pods.iter().flat_map(|pod| pod["spec"]["containers"].as_array().unwrap());
        containers.map(|container| text(&container["resources"]["limits"]["cpu"])).collect()
    }

    #[track_caller]
    fn node_of(&self, pod: &str) -> String {
        let pod = self.object("Pod", pod);
        let required =
            &pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        text(&required["nodeSelectorTerms"][0]["matchExpressions"][0]["values"][0])
    }

    #[track_caller]
    fn error(&self, kind: &str, name: &str) -> String {
        text(&self.object(kind, name)["status"]["validationError"])
    }

    /// How many writes each pass made, of those that made any.
    fn plans(&self) -> Vec<usize> {
        self.passes().iter().map(|pass| pass.writes.len()).filter(|count| *count > 0).collect()
    }

    fn written(&self) -> Vec<String> {
        self.writes().iter().map(ToString::to_string).collect()
    }

    fn call(&mut self, method: &str, path: &str) -> (u16, String) {
        let (method, path, peer) = (method.into(), path.into(), "10.1.1.1".into());
        let reply =
            self.request(http::Incoming { method, path, headers: Vec::new(), body: Vec::new(), peer });
        (reply.status, String::from_utf8(reply.body).unwrap())
    }

    fn fetch(&mut self, path: &str) -> (u16, Value) {
        let (status, body) = self.call("GET", path);
        (status, serde_json::from_str(&body).unwrap())
    }
}
