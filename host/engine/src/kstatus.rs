//! Whether an object is healthy, by the rules of kstatus, which Helm, Flux and kpt share.

use serde_json::Value;
use tenon_model::Type;

/// Whether kstatus would call the object Current.
pub(crate) fn is_current(of: &Type, object: &Value) -> bool {
    let (spec, status) = (&object["spec"], &object["status"]);
    let condition = |name: &str| {
        let mut all = status["conditions"].as_array().into_iter().flatten();
        all.find(|condition| condition["type"] == name).and_then(|condition| condition["status"].as_str())
    };
    let is_true = |name| condition(name) == Some("True");
    if object["metadata"]["deletionTimestamp"].is_string()
        || is_behind(object)
        || is_true("Reconciling")
        || is_true("Stalled")
    {
        return false;
    }
    let count = |name: &str| status[name].as_i64().unwrap_or(0);
    let all_are = |wanted: i64, names: &[&str]| names.iter().all(|name| count(name) == wanted);
    let replicas = spec["replicas"].as_i64().unwrap_or(1);
    match (of.group(), of.kind.as_str()) {
        ("apps", "Deployment") => {
            all_are(replicas, &["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"])
                && is_true("Available")
                && condition("Progressing") != Some("False")
        }
        ("apps", "StatefulSet") => match &spec["updateStrategy"] {
            strategy if strategy["type"] == "OnDelete" => true,
            strategy => {
                let kept = strategy["rollingUpdate"]["partition"].as_i64().unwrap_or(0);
                all_are(replicas, &["replicas", "readyReplicas"])
                    && count("updatedReplicas") >= replicas - kept
            }
        },
        ("apps", "DaemonSet") => {
            let counts =
                ["currentNumberScheduled", "updatedNumberScheduled", "numberAvailable", "numberReady"];
            status["observedGeneration"].is_i64() && all_are(count("desiredNumberScheduled"), &counts)
        }
        ("apps", "ReplicaSet") => {
            all_are(replicas, &["replicas", "readyReplicas", "availableReplicas"])
                && !is_true("ReplicaFailure")
        }
        ("batch", "Job") => !is_true("Failed") && (is_true("Complete") || status["startTime"].is_string()),
        ("", "Pod") => status["phase"] == "Succeeded" || status["phase"] == "Failed" || is_true("Ready"),
        ("", "PersistentVolumeClaim") => status["phase"] == "Bound",
        ("", "Service") => spec["type"] != "LoadBalancer" || spec["clusterIP"].is_string(),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => is_true("Established"),
        _ => condition("Ready").is_none_or(|ready| ready == "True"),
    }
}

/// A number that reaches new highs while a workload rolls out. `None` until its controller has seen the change.
pub(crate) fn progress(object: &Value) -> Option<i64> {
    let counts = ["updatedReplicas", "readyReplicas", "updatedNumberScheduled", "numberReady"];
    (!is_behind(object)).then(|| counts.iter().filter_map(|name| object["status"][name].as_i64()).sum())
}

fn is_behind(object: &Value) -> bool {
    let generations = [&object["status"]["observedGeneration"], &object["metadata"]["generation"]];
    matches!(generations.map(Value::as_i64), [Some(observed), Some(latest)] if observed != latest)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_object_is_current_once_its_controller_has_caught_up_and_all_of_it_is_ready() {
        let condition = |name: &str, status: &str| json!({"conditions": [{"type": name, "status": status}]});
        let rolled_out = |edits: Value| {
            let mut status = json!({
                "observedGeneration": 2, "replicas": 2, "updatedReplicas": 2, "readyReplicas": 2,
                "availableReplicas": 2, "conditions": [{"type": "Available", "status": "True"}],
            });
            tenon_model::json::merge(&mut status, &edits);
            status
        };
        for (api_version, kind, status, expected) in [
            ("v1", "ConfigMap", json!(null), true),
            ("apps/v1", "Deployment", json!(null), false),
            ("apps/v1", "Deployment", rolled_out(json!({})), true),
            ("apps/v1", "Deployment", rolled_out(json!({"observedGeneration": 1})), false),
            ("apps/v1", "Deployment", rolled_out(json!({"replicas": 3})), false),
            ("apps/v1", "Deployment", rolled_out(json!({"updatedReplicas": 1})), false),
            ("apps/v1", "StatefulSet", rolled_out(json!({})), true),
            ("apps/v1", "StatefulSet", rolled_out(json!({"readyReplicas": 1})), false),
            ("apps/v1", "DaemonSet", json!({"observedGeneration": 2, "desiredNumberScheduled": 1}), false),
            ("batch/v1", "Job", condition("Complete", "True"), true),
            ("batch/v1", "Job", condition("Failed", "True"), false),
            ("v1", "Pod", condition("Ready", "False"), false),
            ("v1", "PersistentVolumeClaim", json!({"phase": "Pending"}), false),
            ("a.test/v1", "Pod", json!(null), true),
            ("a.test/v1", "App", condition("Ready", "Unknown"), false),
            ("a.test/v1", "App", condition("Stalled", "True"), false),
        ] {
            let object = json!({"metadata": {"generation": 2}, "spec": {"replicas": 2}, "status": status});
            assert_eq!(is_current(&Type::new(api_version, kind), &object), expected, "{kind} {status}");
        }
    }
}
