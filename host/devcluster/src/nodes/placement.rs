//! Which nodes a Pod may be bound to.

use k8s_openapi::api::core::v1::{Node, NodeSelectorRequirement, NodeSelectorTerm, PodSpec};
use kube::ResourceExt;

pub(super) fn fits(pod: &PodSpec, node: &Node) -> bool {
    let mut selector = pod.node_selector.iter().flatten();
    let required = pod.affinity.as_ref().and_then(|affinity| {
        affinity.node_affinity.as_ref()?.required_during_scheduling_ignored_during_execution.as_ref()
    });
    takes(pod, node)
        && selector.all(|(key, value)| node.labels().get(key) == Some(value))
        && required.is_none_or(|required| required.node_selector_terms.iter().any(|term| matches(term, node)))
}

/// A DaemonSet's Pods tolerate a cordon.
fn takes(pod: &PodSpec, node: &Node) -> bool {
    let mut tolerated = pod.tolerations.iter().flatten().map(|toleration| toleration.key.as_deref());
    let tolerates = tolerated.any(|key| matches!(key, None | Some("node.kubernetes.io/unschedulable")));
    let cordoned = node.spec.as_ref().and_then(|spec| spec.unschedulable) == Some(true);
    let mut conditions = node.status.iter().flat_map(|status| status.conditions.iter().flatten());
    (!cordoned || tolerates)
        && conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

/// An empty term matches nothing. The only field that the API server lets a term name is `metadata.name`.
fn matches(term: &NodeSelectorTerm, node: &Node) -> bool {
    let labels =
        term.match_expressions.iter().flatten().map(|rule| holds(rule, node.labels().get(&rule.key)));
    let fields = term.match_fields.iter().flatten().map(|rule| holds(rule, node.metadata.name.as_ref()));
    labels.chain(fields).reduce(|all, next| all && next).unwrap_or(false)
}

fn holds(rule: &NodeSelectorRequirement, value: Option<&String>) -> bool {
    let values = rule.values.as_deref().unwrap_or_default();
    let listed = value.is_some_and(|value| values.contains(value));
    let number = |text: Option<&String>| text?.parse::<i64>().ok();
    let numbers = number(value).zip(number(values.first()));
    match rule.operator.as_str() {
        "In" => listed,
        "NotIn" => !listed,
        "Exists" => value.is_some(),
        "DoesNotExist" => value.is_none(),
        "Gt" => numbers.is_some_and(|(value, bound)| value > bound),
        "Lt" => numbers.is_some_and(|(value, bound)| value < bound),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn required_affinity_needs_one_term_whose_rules_all_hold() {
        let node = from_value(json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": "node1", "labels": {"zone": "a", "cores": "8"}},
            "status": {"conditions": [{"type": "Ready", "status": "True"}]},
        }))
        .unwrap();
        let rule =
            |key, operator, values: &[&str]| json!({"key": key, "operator": operator, "values": values});
        let term = |key, operator, values| json!({"matchExpressions": [rule(key, operator, values)]});
        let named = |name| [rule("metadata.name", "In", &[name])];
        let cases = [
            (json!([term("zone", "In", &["a", "b"])]), true),
            (json!([term("zone", "NotIn", &["a"])]), false),
            (json!([term("disk", "NotIn", &["ssd"])]), true),
            (json!([term("disk", "Exists", &[])]), false),
            (json!([term("disk", "DoesNotExist", &[])]), true),
            (json!([term("cores", "Gt", &["10"])]), false),
            (json!([term("cores", "Lt", &["10"])]), true),
            (json!([term("zone", "In", &["b"]), {"matchFields": named("node1")}]), true),
            (
                json!([{"matchExpressions": [rule("zone", "Exists", &[])], "matchFields": named("node2")}]),
                false,
            ),
            (json!([{}]), false),
        ];
        for (terms, expected) in cases {
            let affinity =
                json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}});
            let pod = from_value(json!({"containers": [], "affinity": {"nodeAffinity": affinity}})).unwrap();
            assert_eq!(fits(&pod, &node), expected, "{terms}");
        }
    }
}
