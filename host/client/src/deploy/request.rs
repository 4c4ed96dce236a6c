//! What to deploy.

use serde_json::{Value, json};
use tenon_api::{EgressRule, SHARD_LABEL, Strategy, policy_type};
use tenon_model::json::merge;

use crate::{
    module::{Settings, Source},
    policy::Policy,
};

/// A module, and the parts of its policy to set. Whatever is `None` keeps its value in an existing policy.
#[derive(Clone, Debug)]
pub struct Request {
    /// The policy's name.
    pub name: String,
    /// A file goes into ConfigMaps, and a reference is pinned to its digest.
    pub module: Source,
    /// The Secret with which the host pulls the module.
    pub pull_secret: Option<String>,
    /// The account that it runs as. A new policy's default is its name.
    pub service_account: Option<String>,
    /// These replace all of its settings.
    pub settings: Option<Settings>,
    /// The namespaces that it works in. Empty for all.
    pub namespaces: Option<Vec<String>>,
    /// These replace all of its egress rules.
    pub egress: Option<Vec<EgressRule>>,
    /// How this and later revisions replace the active one.
    pub strategy: Option<Strategy>,
    /// Where it serves its webhooks, with a certificate that the host issues.
    pub webhook_port: Option<u16>,
    /// The shard whose hosts run it.
    pub shard: Option<String>,
    /// Whether to create or update the account and its roles.
    pub create_account: bool,
    /// Whether those roles may gain `bind` and `escalate`.
    pub allow_escalation: bool,
    /// Whether to list obstacles in the plan, instead of failing at the first.
    pub allow_obstacles: bool,
}

impl Request {
    /// The policy to write, but for its module. It stays JSON, so that fields of a newer CRD survive.
    pub(super) fn policy(&self, before: Option<&Policy>) -> Value {
        let spec = before.and_then(|policy| policy.object.field("/spec"));
        let mut spec: Value = spec.unwrap_or_else(|| json!({"serviceAccountName": self.name}));
        if let Some(account) = &self.service_account {
            spec["serviceAccountName"] = json!(account);
        }
        if let Some(settings) = &self.settings {
            // Merging drops nulls, as the host does.
            spec["settings"] = json!({});
            merge(&mut spec["settings"], &settings.values);
        }
        if let Some(egress) = &self.egress {
            spec["egress"] = json!(egress);
        }
        if let Some(strategy) = &self.strategy {
            merge(&mut spec, &json!({"rollout": {"strategy": strategy}}));
        }
        if let Some(port) = self.webhook_port {
            spec["serve"] = json!({"port": port, "issueCertificate": true});
        }
        if let Some(namespaces) = &self.namespaces {
            merge(&mut spec, &json!({"namespaces": (!namespaces.is_empty()).then_some(namespaces)}));
        }
        let (of, mut metadata) = (policy_type(), json!({"name": self.name}));
        if let Some(shard) = self.shard.as_deref().or_else(|| before?.object.label(SHARD_LABEL)) {
            metadata["labels"] = json!({SHARD_LABEL: shard});
        }
        json!({"apiVersion": of.api_version, "kind": of.kind, "metadata": metadata, "spec": spec})
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::policy;

    #[test]
    fn deploying_again_changes_only_what_is_given() {
        let spec =
            json!({"settings": {"a": 1}, "namespaces": ["n"], "rollout": {"pause": "1m"}, "unknown": true});
        let before = policy(json!({"metadata": {"labels": {SHARD_LABEL: "s"}}, "spec": spec}));
        let mut request = Request {
            name: "p".into(),
            module: Source::File("a.wasm".into()),
            pull_secret: None,
            service_account: None,
            settings: None,
            namespaces: None,
            egress: None,
            strategy: None,
            webhook_port: None,
            shard: None,
            create_account: false,
            allow_escalation: false,
            allow_obstacles: false,
        };
        assert_eq!(request.policy(None)["spec"], json!({"serviceAccountName": "p"}));
        let same = request.policy(Some(&before));
        assert_eq!(same["spec"], before.object.value()["spec"]);
        assert_eq!(same["metadata"]["labels"], json!({SHARD_LABEL: "s"}));

        request.settings = Some(Settings { values: json!({"b": 2, "c": null}), origin: String::new() });
        (request.namespaces, request.strategy) = (Some(Vec::new()), Some(Strategy::Manual));
        let spec = &request.policy(Some(&before))["spec"];
        assert_eq!((&spec["settings"], spec.get("namespaces")), (&json!({"b": 2}), None));
        assert_eq!(spec["rollout"], json!({"pause": "1m", "strategy": "Manual"}));
    }
}
