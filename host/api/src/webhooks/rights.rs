//! The host's right to fill in `caBundle`, and the admission policy that keeps it to that.
//!
//! Whoever can write a webhook configuration can read or change any request to the cluster, and RBAC cannot name a
//! field. So the right is never printed without the policy.

use serde_json::{Value, json};
use tenon_model::Manifest;

use super::{GROUP, Registration, converted_crds, crd_type};

const RBAC: &str = "rbac.authorization.k8s.io";
const CONFIGURATIONS: [&str; 2] = ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"];
const CRDS: &str = "customresourcedefinitions";

impl Registration {
    /// The policy comes first, so that it is applied before the right.
    pub(super) fn rights(&self, manifest: &Manifest, namespace: &str, account: &str) -> Vec<Value> {
        let (name, admission, rbac) = (&self.name, format!("{GROUP}/v1"), format!("{RBAC}/v1"));
        let binding = json!({"spec": {"policyName": name, "validationActions": ["Deny"]}});
        let mut objects = vec![
            self.object(
                &admission,
                "ValidatingAdmissionPolicy",
                None,
                json!({"spec": guard(namespace, account)}),
            ),
            self.object(&admission, "ValidatingAdmissionPolicyBinding", None, binding),
        ];
        let rule = |group: &str, resources: &[&str], names: Value| json!({"apiGroups": [group], "resources": resources, "resourceNames": names, "verbs": ["get", "patch"]});
        let mut everywhere = vec![rule(GROUP, &CONFIGURATIONS, json!([name]))];
        let crds: Vec<_> = converted_crds(manifest).into_iter().map(|(crd, _)| crd).collect();
        // A rule with no names would be for all.
        everywhere.extend((!crds.is_empty()).then(|| rule(crd_type().group(), &[CRDS], json!(crds))));
        let at_home = vec![rule("", &["secrets"], json!([name]))];
        for (kind, place, rules) in [("ClusterRole", None, everywhere), ("Role", Some(namespace), at_home)] {
            let binding = json!({
                "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
                "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": namespace}],
            });
            objects.push(self.object(&rbac, kind, place, json!({"rules": rules})));
            objects.push(self.object(&rbac, &format!("{kind}Binding"), place, binding));
        }
        objects
    }
}

/// It names what may change, so a field that Kubernetes adds later is covered too.
fn guard(namespace: &str, account: &str) -> Value {
    let (new, old) = ("dyn(object)", "dyn(oldObject)");
    let metadata =
        same_but(&format!("{new}.metadata"), &format!("{old}.metadata"), &["generation", "managedFields"]);
    let crd =
        only_at(new, old, &["spec", "conversion", "webhook", "clientConfig", "caBundle"], &["metadata"]);
    let webhook = only_at("it", "variables.before[at]", &["clientConfig", "caBundle"], &[]);
    let configuration = [
        same_but(new, old, &["metadata", "webhooks"]),
        "variables.after.map(it, it.name) == variables.before.map(it, it.name)".into(),
        format!(
            "variables.after.all(it, [variables.before.map(was, was.name).indexOf(it.name)].all(at, {webhook}))"
        ),
    ];
    let rule = |group: &str, resources: &[&str]| json!({"apiGroups": [group], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": resources});
    let check = |expression: String| json!({"expression": expression, "message": "Tenon's host may change only caBundle", "reason": "Forbidden"});
    let webhooks = |name, of| json!({"name": name, "expression": format!("{of}.?webhooks.orValue([])")});
    let user = format!("request.userInfo.username == 'system:serviceaccount:{namespace}:{account}'");
    json!({
        "failurePolicy": "Fail",
        "matchConstraints": {"resourceRules": [rule(GROUP, &CONFIGURATIONS), rule(crd_type().group(), &[CRDS])]},
        "matchConditions": [{"name": "is-the-host", "expression": user}],
        "variables": [webhooks("after", new), webhooks("before", old)],
        "validations": [
            check(metadata),
            check(format!("request.resource.resource != '{CRDS}' || {crd}")),
            check(format!("request.resource.resource == '{CRDS}' || {}", configuration.join(" && "))),
        ],
    })
}

/// In CEL: two maps are the same, except under these keys.
fn same_but(new: &str, old: &str, keys: &[&str]) -> String {
    let keys = json!(keys).to_string().replace('"', "'");
    format!(
        "{new}.all(key, key in {keys} || key in {old} && {new}[key] == {old}[key]) && \
         {old}.all(key, key in {keys} || key in {new})"
    )
}

/// In CEL: two maps are the same, except at the end of `path` and under the keys of `also`.
fn only_at(new: &str, old: &str, path: &[&str], also: &[&str]) -> String {
    let here = same_but(new, old, &[&path[..1], also].concat());
    match path {
        [key, rest @ ..] if !rest.is_empty() => {
            format!("{here} && {}", only_at(&format!("{new}.{key}"), &format!("{old}.{key}"), rest, &[]))
        }
        _ => here,
    }
}
