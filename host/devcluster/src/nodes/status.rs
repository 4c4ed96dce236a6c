//! The status that a scheduler or a kubelet would report for a Pod.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Container, PodSpec};
use serde_json::{Value, json};

use super::{
    addresses::{Addresses, NODE_IP},
    keys::EXIT_CODE,
    script::Script,
};

/// `status` for a Pod that no node can take.
pub(super) fn unschedulable(mut status: Value) -> Value {
    set_condition(&mut status, "PodScheduled", Some("Unschedulable"));
    status
}

/// `status` for a Pod on a node. It keeps earlier times and addresses, so a second call changes nothing.
pub(super) fn on_node(script: Script, spec: &PodSpec, mut status: Value, addresses: &mut Addresses) -> Value {
    let (exit_code, ready) = match script {
        Script::Run { ready } => (None, ready),
        Script::Exit(code) => (Some(code), false),
        Script::Invalid(text) => {
            status["reason"] = json!("InvalidAnnotation");
            status["message"] = json!(format!("the annotation {EXIT_CODE} is {text:?}, expected an integer"));
            (Some(1), false)
        }
    };

    status["phase"] =
        json!(exit_code.map_or("Running", |code| if code == 0 { "Succeeded" } else { "Failed" }));
    status["hostIP"] = json!(NODE_IP);
    status["hostIPs"] = json!([{"ip": NODE_IP}]);
    if status["podIP"].is_null() {
        let ip = if spec.host_network == Some(true) { NODE_IP } else { addresses.allocate() };
        status["podIP"] = json!(ip);
        status["podIPs"] = json!([{"ip": ip}]);
    }
    if status["startTime"].is_null() {
        status["startTime"] = time(Timestamp::now());
    }

    let started = status["startTime"].clone();
    let main = |container| container_status(container, &started, exit_code, ready);
    status["containerStatuses"] = spec.containers.iter().map(main).collect();
    if let Some(containers) = &spec.init_containers {
        let init = |container| match is_sidecar(container) {
            true => main(container),
            false => container_status(container, &started, Some(0), true),
        };
        status["initContainerStatuses"] = containers.iter().map(init).collect();
    }

    let containers_unready = match exit_code {
        None => (!ready).then_some("ContainersNotReady"),
        Some(0) => Some("PodCompleted"),
        Some(_) => Some("PodFailed"),
    };
    let gated = spec.readiness_gates.iter().flatten().any(|gate| !is_true(&status, &gate.condition_type));
    set_condition(&mut status, "PodScheduled", None);
    set_condition(&mut status, "Initialized", None);
    set_condition(&mut status, "ContainersReady", containers_unready);
    set_condition(&mut status, "Ready", containers_unready.or(gated.then_some("ReadinessGatesNotReady")));
    status
}

fn is_sidecar(container: &Container) -> bool {
    container.restart_policy.as_deref() == Some("Always")
}

/// Containers that end are reported to have taken no time.
fn container_status(container: &Container, started: &Value, exit_code: Option<i32>, ready: bool) -> Value {
    let state = match exit_code {
        None => json!({"running": {"startedAt": started}}),
        Some(code) => json!({"terminated": {
            "exitCode": code,
            "reason": if code == 0 { "Completed" } else { "Error" },
            "startedAt": started,
            "finishedAt": started,
        }}),
    };
    json!({
        "name": container.name,
        "image": container.image,
        "imageID": "",
        "ready": ready,
        "started": exit_code.is_none(),
        "restartCount": 0,
        "state": state,
        "lastState": {},
    })
}

fn is_true(status: &Value, name: &str) -> bool {
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == name && condition["status"] == "True")
}

/// Makes a condition false for the reason given, or true if there is none.
fn set_condition(status: &mut Value, name: &str, false_because: Option<&str>) {
    let mut new = match false_because {
        None => json!({"type": name, "status": "True"}),
        Some(reason) => json!({"type": name, "status": "False", "reason": reason}),
    };
    new["lastTransitionTime"] = time(Timestamp::now());
    let mut conditions = status["conditions"].as_array().cloned().unwrap_or_default();
    match conditions.iter_mut().find(|old| old["type"] == name) {
        Some(old) => {
            if old["status"] == new["status"] {
                new["lastTransitionTime"] = old["lastTransitionTime"].take();
            }
            *old = new;
        }
        None => conditions.push(new),
    }
    status["conditions"] = Value::Array(conditions);
}

/// A time as the API server stores it.
pub(super) fn time(at: Timestamp) -> Value {
    json!(format!("{at:.0}"))
}
