//! What a forecast knows of Kubernetes' own kinds: what they wait for, and what a change does to them.

use serde_json::{Value, json};
use tenon_model::{Type, json};
use tenon_preview::Until;

use crate::kstatus;

/// Whether the kind's objects take time to become ready, whoever wrote them last.
pub(super) fn is_workload(of: &Type) -> bool {
    matches!(
        (of.group(), of.kind.as_str()),
        ("apps", "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet")
            | ("batch", "Job")
            | ("", "PersistentVolumeClaim" | "Pod")
    )
}

/// What has yet to happen to an object.
pub(super) fn awaits(of: &Type, object: &Value) -> Option<Until> {
    if object["metadata"]["deletionTimestamp"].is_string() {
        return Some(Until::Gone);
    }
    if of.group() != "batch" || of.kind != "Job" {
        return (!kstatus::is_current(of, object)).then_some(Until::Ready);
    }
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    let is_over =
        conditions.any(|it| (it["type"] == "Complete" || it["type"] == "Failed") && it["status"] == "True");
    (!is_over && object["spec"]["suspend"] != true).then_some(Until::Finished)
}

/// Gives a workload the status that it has once it is ready, or has succeeded.
pub(super) fn make_ready(of: &Type, object: &mut Value, now: &str) {
    let (spec, status, generation) = (&object["spec"], &object["status"], &object["metadata"]["generation"]);
    let conditions = |names: &[&str]| -> Value {
        names.iter().map(|name| json!({"type": name, "status": "True", "lastTransitionTime": now})).collect()
    };
    let all = |count: Option<i64>, names: &[&str]| -> Value {
        let counts = names.iter().map(|name| (*name, json!(count.unwrap_or(1))));
        counts.chain([("observedGeneration", generation.clone())]).collect()
    };
    let replicas = |more: &[&str]| {
        all(spec["replicas"].as_i64(), &[&["replicas", "readyReplicas", "availableReplicas"], more].concat())
    };
    let (mut ready, rest) = match of.kind.as_str() {
        "Deployment" => (
            replicas(&["updatedReplicas"]),
            json!({"unavailableReplicas": null, "conditions": conditions(&["Available", "Progressing"])}),
        ),
        "StatefulSet" => (
            replicas(&["updatedReplicas", "currentReplicas"]),
            json!({"currentRevision": status["updateRevision"]}),
        ),
        "ReplicaSet" => (replicas(&["fullyLabeledReplicas"]), json!({"conditions": null})),
        "DaemonSet" => {
            let counts = [
                "desiredNumberScheduled",
                "currentNumberScheduled",
                "updatedNumberScheduled",
                "numberAvailable",
                "numberReady",
            ];
            (
                all(status[counts[0]].as_i64().filter(|count| *count > 0), &counts),
                json!({"numberUnavailable": null}),
            )
        }
        "Job" => (
            json!({"succeeded": spec["completions"].as_i64().unwrap_or(1), "active": null, "ready": 0}),
            json!({
                "startTime": status["startTime"].as_str().unwrap_or(now), "completionTime": now,
                "conditions": conditions(&["SuccessCriteriaMet", "Complete"]),
            }),
        ),
        "Pod" => (
            json!({"phase": "Running"}),
            json!({"conditions": conditions(&["PodScheduled", "Initialized", "ContainersReady", "Ready"])}),
        ),
        _ => (
            json!({"phase": "Bound"}),
            json!({"capacity": spec["resources"]["requests"], "accessModes": spec["accessModes"]}),
        ),
    };
    ready
        .as_object_mut()
        .zip(rest.as_object())
        .into_iter()
        .for_each(|(ready, rest)| ready.extend(rest.clone()));
    json::merge(object, &json!({"status": ready}));
}

/// Whether a workload's controller replaces its Pods after this change.
pub(super) fn restarts_pods(of: &Type, before: &Value, after: &Value) -> bool {
    let (old, new) = (&before["spec"], &after["spec"]);
    let runs = |spec: &Value| spec["replicas"] != 0;
    let has_old_pods =
        old["paused"] == true && before["status"]["updatedReplicas"] != before["status"]["replicas"];
    let spares_all = new["updateStrategy"]["rollingUpdate"]["partition"].as_i64()
        >= Some(new["replicas"].as_i64().unwrap_or(1));
    of.group() == "apps"
        && matches!(of.kind.as_str(), "DaemonSet" | "Deployment" | "StatefulSet")
        && (has_old_pods || !json::same(&old["template"], &new["template"]))
        && runs(old)
        && runs(new)
        && new["paused"] != true
        && new["updateStrategy"]["type"] != "OnDelete"
        && !spares_all
}

/// Where a Service has the addresses and ports that the API server allocates unless they are given.
pub(super) fn allocated_pointers(of: &Type, object: &Value) -> Vec<String> {
    if !of.is_core("Service") {
        return Vec::new();
    }
    let each = |list: &'static str, rest: &'static str| {
        (0..object["spec"][list].as_array().map_or(0, Vec::len))
            .map(move |index| format!("/spec/{list}/{index}{rest}"))
    };
    let single = ["/spec/clusterIP", "/spec/healthCheckNodePort"].map(String::from);
    single.into_iter().chain(each("clusterIPs", "")).chain(each("ports", "/nodePort")).collect()
}

/// The values at those places.
pub(super) fn allocations(of: &Type, object: &Value) -> Vec<Value> {
    allocated_pointers(of, object).iter().filter_map(|pointer| object.pointer(pointer)).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_workload_waits_until_it_is_made_ready() {
        let kinds = ["apps/v1 DaemonSet", "apps/v1 Deployment", "apps/v1 ReplicaSet", "apps/v1 StatefulSet"];
        for name in kinds.into_iter().chain(["batch/v1 Job", "v1 PersistentVolumeClaim", "v1 Pod"]) {
            let of = name.split_once(' ').map(|(api_version, kind)| Type::new(api_version, kind)).unwrap();
            let mut object = json!({"metadata": {"generation": 2}, "spec": {"replicas": 3}, "status": {"observedGeneration": 1}});
            if of.group() != "apps" {
                object["status"] = json!({});
            }
            assert!(is_workload(&of) && awaits(&of, &object).is_some(), "{name}");
            make_ready(&of, &mut object, "2026-01-01T00:00:00Z");
            assert_eq!(awaits(&of, &object), None, "{object}");
        }
    }

    #[test]
    fn only_a_new_template_that_is_rolled_out_restarts_pods() {
        for (kind, edit, expected) in [
            ("Deployment", json!({"template": 2}), true),
            ("DaemonSet", json!({"template": 2, "replicas": null}), true),
            ("Deployment", json!({"replicas": 5}), false),
            ("Deployment", json!({"template": 2, "paused": true}), false),
            ("Deployment", json!({"template": 2, "replicas": 0}), false),
            ("ReplicaSet", json!({"template": 2}), false),
            ("StatefulSet", json!({"template": 2, "updateStrategy": {"type": "OnDelete"}}), false),
            (
                "StatefulSet",
                json!({"template": 2, "updateStrategy": {"rollingUpdate": {"partition": 2}}}),
                false,
            ),
            (
                "StatefulSet",
                json!({"template": 2, "updateStrategy": {"rollingUpdate": {"partition": 1}}}),
                true,
            ),
        ] {
            let before = json!({"spec": {"replicas": 2, "template": 1}});
            let mut after = before.clone();
            json::merge(&mut after["spec"], &edit);
            assert_eq!(
                restarts_pods(&Type::new("apps/v1", kind), &before, &after),
                expected,
                "{kind} {edit}"
            );
        }
    }
}
