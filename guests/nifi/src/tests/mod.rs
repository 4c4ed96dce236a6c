//! The policy against an in-memory cluster and the NiFi double.

mod addresses;
mod draining;
mod entries;
mod hanging;
mod joining;
mod removal;
mod simulation;

use std::sync::{Arc, Mutex, MutexGuard};

use nifi_double::{Nifi, Request, Status};
use tenon_sdk::{
    prelude::*,
    testing::{Harness, Report, harness_with, http},
};

const KEY: &str = "data/demo";
const DOMAIN: &str = "demo-headless.data.svc.cluster.local";
const NOON: &str = "Tue, 3 Mar 2026 12:00:00 GMT";
const TIMED_OUT: &str = "Timed out waiting for the task to complete";

/// The cluster `demo` at noon, with nodes 1 and 2 wanted, settled and connected.
struct Scene {
    test: Harness,
    nifi: Arc<Mutex<Nifi>>,
    calls: Arc<Mutex<Vec<http::Request>>>,
}

impl Scene {
    fn beside() -> Self {
        Self::new(&json!({"mode": "beside"}), DOMAIN, 8080)
    }

    fn standalone() -> Self {
        Self::new(&json!({"mode": "standalone"}), DOMAIN, 8080)
    }

    fn new(settings: &Value, domain: &str, port: u16) -> Self {
        let mut test = harness_with(crate::policy, settings);
        test.set_time("2026-03-03T12:00:00Z".parse().unwrap());
        test.put_yaml(include_str!("../../example.yaml"));
        let nifi = Arc::new(Mutex::new(Nifi::new("demo", domain, port)));
        let mut scene = Self { test, nifi: nifi.clone(), calls: Arc::default() };
        let calls = scene.calls.clone();
        scene.test.on_http(move |call| {
            calls.lock().unwrap().push(call.clone());
            forward(&mut nifi.lock().unwrap(), call)
        });
        scene.want(&[1, 2]);
        scene.patch(json!({"status": {"state": "ClusterRunning"}}));
        for id in [1, 2] {
            scene.node(id, "UpscaleSucceeded", Some(Status::Connected));
        }
        scene
    }

    fn nifi(&self) -> MutexGuard<'_, Nifi> {
        self.nifi.lock().unwrap()
    }

    fn patch(&self, patch: Value) {
        self.test.patch("NifiCluster", KEY, patch);
    }

    fn want(&self, ids: &[i32]) {
        let nodes: Vec<_> = ids.iter().map(|id| json!({"id": id})).collect();
        self.patch(json!({"spec": {"nodes": nodes}}));
    }

    /// Gives a node a Ready Pod, an entry such as `DownscaleRunning/OFFLOADING`, and a status in NiFi.
    fn node(&self, id: i32, position: &str, listed: Option<Status>) {
        self.pod(id, true);
        self.entry(&id.to_string(), position);
        self.nifi().join(id, if listed == Some(Status::Offloaded) { 0 } else { 10 });
        self.nifi().node(id).set_status(listed);
    }

    fn entry(&self, key: &str, position: &str) {
        let (state, step) = position.split_once('/').map_or((position, None), |(a, b)| (a, Some(b)));
        let state = if state.is_empty() { String::new() } else { format!("Graceful{state}") };
        self.patch(json!({"status": {"nodesState": {key: {
            "configurationState": "ConfigInSync",
            "initClusterNode": true,
            "podIsReady": true,
            "gracefulActionState": {"actionState": state, "actionStep": step, "errorMessage": ""},
        }}}}));
    }

    fn set(&self, id: i32, field: &str, text: &str) {
        self.patch(
            json!({"status": {"nodesState": {id.to_string(): {"gracefulActionState": {field: text}}}}}),
        );
    }

    fn started(&self, id: i32, time: &str) {
        self.set(id, "TaskStarted", &format!("Tue, 3 Mar 2026 {time} GMT"));
    }

    fn pod(&self, id: i32, ready: bool) {
        let labels = json!({"app": "nifi", "nifi_cr": "demo", "nodeId": id.to_string()});
        self.test.put(json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"namespace": "data", "name": format!("pod-{id}"), "labels": labels},
            "status": {"conditions": [{"type": "Ready", "status": if ready { "True" } else { "False" }}]},
        }));
    }

    fn remove_pod(&self, id: i32) {
        self.test.delete("Pod", &format!("data/pod-{id}"));
    }

    /// Makes a claim, which the node's Pod mounts if there is one.
    fn disk(&self, id: i32, name: &str, reclaim: &str) {
        self.unmounted_disk(id, name, reclaim);
        let key = format!("data/pod-{id}");
        if let Some(pod) = self.test.get("Pod", &key) {
            let mut volumes = pod["spec"]["volumes"].as_array().cloned().unwrap_or_default();
            volumes.push(json!({"name": name, "persistentVolumeClaim": {"claimName": name}}));
            self.test.patch("Pod", &key, json!({"spec": {"volumes": volumes}}));
        }
    }

    fn unmounted_disk(&self, id: i32, name: &str, reclaim: &str) {
        let labels = json!({
            "nifi_cr": "demo",
            "nodeId": id.to_string(),
            "nifi.konpyutaika.com/nifi-data": "true",
            "nifi.konpyutaika.com/nifi-volume-reclaim-policy": reclaim,
        });
        let metadata = json!({"namespace": "data", "name": name, "labels": labels});
        self.test.put(json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata}));
    }

    #[track_caller]
    fn pass(&mut self) -> Report {
        let report = self.test.reconcile("tasks", KEY);
        assert_eq!(report.error, None);
        report
    }

    /// The seconds until the pass asked to run again.
    fn requeue(&self, report: &Report) -> Option<i64> {
        report.wake_at.map(|time| time.duration_since(self.test.now()).as_secs())
    }

    fn status(&self) -> Value {
        self.test.get("NifiCluster", KEY).unwrap()["status"].take()
    }

    fn action(&self, id: i32) -> Value {
        self.status()["nodesState"][id.to_string()]["gracefulActionState"].clone()
    }

    /// A node's state and step, as [`Self::node`] takes them, or `none`.
    fn position(&self, id: i32) -> String {
        let action = self.action(id);
        let state = action["actionState"].as_str().unwrap_or("none").trim_start_matches("Graceful");
        action["actionStep"].as_str().map_or(state.into(), |step| format!("{state}/{step}"))
    }

    fn calls(&self) -> Vec<http::Request> {
        self.calls.lock().unwrap().clone()
    }

    fn urls(&self) -> Vec<String> {
        self.calls().iter().map(|call| format!("{} {}", call.method, call.url)).collect()
    }

    fn changes(&self) -> Vec<String> {
        self.nifi().changes()
    }
}

fn forward(nifi: &mut Nifi, call: &http::Request) -> Result<http::Response, http::SendError> {
    let rest = call.url.split_once("://").unwrap().1;
    let (host, path) = rest.split_at(rest.find('/').unwrap());
    let (method, body) = (call.method.clone(), String::from_utf8(call.body.clone()).unwrap());
    let request = Request { method, host: host.into(), path: path.into(), body, ..Request::default() };
    if nifi.hangs(&request) {
        return Err(http::SendError::Timeout);
    }
    let reply = nifi.handle(&request).ok_or(http::SendError::Transport("connection refused".into()))?;
    Ok(http::Response { status: reply.code, headers: Vec::new(), body: reply.body.into() })
}

fn warnings(report: &Report) -> Vec<&str> {
    report.events.iter().filter(|event| event.warning).map(|event| event.reason.as_str()).collect()
}

fn writes(report: &Report) -> Vec<String> {
    report.writes.iter().map(ToString::to_string).collect()
}
