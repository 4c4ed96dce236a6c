//! The policy in the native harness, one file for each behaviour. This one holds what they share.

mod abort;
mod chaos;
mod deadlines;
mod durations;
mod entry;
mod examples;
mod expressions;
mod held_pods;
mod invalid;
mod ordering;
mod ownership;
mod rendering;
mod status_checks;
mod tasks;
mod waking;

use std::time::Duration;

use tenon_sdk::{
    prelude::*,
    testing::{Fault, Harness, delete_orphaning, harness, harness_with, parse_yaml},
};

const API: &str = "chaos-mesh.org/v1alpha1";
const NODE: &str = "WorkflowNode";
const WF: &str = "ns/wf";
const SERIAL: &str = include_str!("../../examples/serial.yaml");
const PARALLEL: &str = include_str!("../../examples/parallel.yaml");
const START: Timestamp = Timestamp::constant(1_735_689_600, 0);

/// The time this many seconds after the harness starts.
fn at(seconds: u64) -> String {
    (START + Duration::from_secs(seconds)).to_string()
}

fn group(name: &str, type_: &str, children: &[&str]) -> Value {
    json!({"name": name, "templateType": type_, "children": children})
}

fn suspend(name: &str, deadline: &str) -> Value {
    json!({"name": name, "templateType": "Suspend", "deadline": deadline})
}

fn pod_chaos(name: &str, action: &str) -> Value {
    json!({"name": name, "templateType": "PodChaos", "podChaos": {"action": action, "mode": "one"}})
}

fn within(deadline: &str, mut template: Value) -> Value {
    template["deadline"] = deadline.into();
    template
}

/// The Workflow `ns/wf`, whose entry is the first template.
fn workflow(templates: &[Value]) -> Value {
    json!({
        "apiVersion": API,
        "kind": "Workflow",
        "metadata": {"name": "wf", "namespace": "ns", "uid": "u1"},
        "spec": {"entry": templates[0]["name"], "templates": templates},
    })
}

/// A Workflow from YAML, as `ns/wf`.
fn example(yaml: &str) -> Value {
    let mut example = parse_yaml(yaml).remove(0);
    example["metadata"] = json!({"name": "wf", "namespace": "ns", "uid": "u1"});
    example
}

/// An object that someone else made, with its name for a UID. The owner is a kind, a name and a UID.
fn owned(kind: &str, name: &str, owner: [&str; 3], created: u64, mut spec: Value) -> Value {
    let required =
        [("templateName", "other"), ("workflowName", "wf"), ("type", "Suspend"), ("startTime", &at(created))];
    for (field, value) in required.into_iter().filter(|_| kind == NODE) {
        spec.as_object_mut().unwrap().entry(field).or_insert(value.into());
    }
    let reference =
        json!({"apiVersion": API, "kind": owner[0], "name": owner[1], "uid": owner[2], "controller": true});
    let metadata = json!({
        "name": name,
        "namespace": "ns",
        "uid": name,
        "creationTimestamp": at(created),
        "labels": {"chaos-mesh.org/controlled-by": owner[1], "chaos-mesh.org/workflow": "wf"},
        "ownerReferences": [reference],
    });
    json!({"apiVersion": API, "kind": kind, "metadata": metadata, "spec": spec})
}

fn both() -> Harness {
    harness(crate::policy)
}

fn entry_only() -> Harness {
    let mut test = both();
    test.only_controllers(&["entry"]);
    test
}

fn start(mut test: Harness, workflow: Value) -> Harness {
    test.put(workflow);
    test.settle();
    test
}

fn run(templates: &[Value]) -> Harness {
    start(both(), workflow(templates))
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

fn key(object: &Value) -> String {
    format!("ns/{}", name(object))
}

/// A condition as `True/Reason`, as `True` if its reason is empty, or as `absent`.
fn condition(object: &Value, type_: &str) -> String {
    let mut all = object["status"]["conditions"].as_array().into_iter().flatten();
    all.find(|it| it["type"] == type_).map_or("absent".into(), |it| {
        let text = format!("{}/{}", it["status"].as_str().unwrap(), it["reason"].as_str().unwrap());
        text.trim_end_matches('/').into()
    })
}

fn with_conditions(conditions: &[(&str, &str)]) -> Value {
    let all = conditions.iter().map(|(type_, status)| json!({"type": type_, "status": status, "reason": ""}));
    json!({"status": {"conditions": all.collect::<Value>()}})
}

trait HarnessExt {
    /// Runs until this many seconds after the start.
    fn until(&mut self, second: u64);
    fn status(&self) -> Value;
    /// The only node of this template.
    fn node(&self, template: &str) -> Value;
    /// The only object of this kind.
    fn only(&self, kind: &str) -> Value;
    /// The seconds at which requests of this sort succeeded.
    fn times(&self, verb: &str, kind: &str) -> Vec<i64>;
    fn set_abort(&mut self, value: impl Into<Value>);
}

impl HarnessExt for Harness {
    fn until(&mut self, second: u64) {
        self.advance((START + Duration::from_secs(second)).duration_since(self.now()).try_into().unwrap());
    }

    fn status(&self) -> Value {
        self.get("Workflow", WF).unwrap()["status"].take()
    }

    #[track_caller]
    fn node(&self, template: &str) -> Value {
        let mut nodes = self.list(NODE);
        nodes.retain(|node| node["spec"]["templateName"] == template);
        assert_eq!(nodes.len(), 1, "nodes of {template}");
        nodes.remove(0)
    }

    #[track_caller]
    fn only(&self, kind: &str) -> Value {
        let mut all = self.list(kind);
        assert_eq!(all.len(), 1, "objects of {kind}");
        all.remove(0)
    }

    fn times(&self, verb: &str, kind: &str) -> Vec<i64> {
        let matching = self.writes().into_iter().filter(|it| it.verb == verb && it.kind == kind);
        matching.filter(|it| it.error.is_none()).map(|it| it.at.duration_since(START).as_secs()).collect()
    }

    fn set_abort(&mut self, value: impl Into<Value>) {
        let annotations = json!({"workflow.chaos-mesh.org/abort": value.into()});
        self.patch("Workflow", WF, json!({"metadata": {"annotations": annotations}}));
        self.settle();
    }
}
