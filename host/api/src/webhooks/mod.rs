//! The objects that lead the API server to a policy's webhooks.
//!
//! An administrator applies them. Of all that is here, a host writes only its certificates and the `caBundle` fields.

mod rights;
mod serving;
#[cfg(test)]
mod tests;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
pub use serving::Operator;
use tenon_cluster::Served;
use tenon_model::{
    Grant, Manifest, Type, json,
    manifest::{Kind, Webhook, WebhookRole},
};

/// On each of the objects, with the policy's name.
pub const POLICY_LABEL: &str = "tenon.dev/webhooks-of";
/// On a configuration: the [`digest`] of what it was made from.
pub const DIGEST_ANNOTATION: &str = "tenon.dev/webhooks-digest";

const GROUP: &str = "admissionregistration.k8s.io";

/// How the API server reaches a policy's webhooks, and why it trusts them.
#[derive(Clone, Debug)]
pub struct Registration {
    /// The policy.
    pub policy: String,
    /// The name of each object.
    pub name: String,
    /// Where the host listens.
    pub endpoint: Endpoint,
}

/// Where a host listens.
#[derive(Clone, Debug)]
pub enum Endpoint {
    /// Behind a Service of the registration's name.
    Service {
        /// The host's namespace.
        namespace: String,
        /// The policy's `spec.serve.port`, and the Service's port too.
        port: u16,
        /// Whether cert-manager issues the certificate and fills in `caBundle`, in place of the host.
        cert_manager: bool,
    },
    /// At a URL.
    Url {
        /// `https://HOST:PORT`.
        base: String,
        /// The certificates to trust, in PEM. Without any the API server trusts its system's.
        authority: Option<Vec<u8>>,
    },
}

/// The name of a policy's Service, Secret and configurations. It is a DNS label.
pub fn name(policy: &str) -> String {
    let name = format!("tenon-{policy}-webhooks");
    if name.len() <= 63 && !policy.contains('.') {
        return name;
    }
    let start = policy[..policy.floor_char_boundary(38)].replace('.', "-");
    format!("tenon-{start}-{}-webhooks", &json::digest(policy.into())[..8])
}

/// The types of the two configurations, each with the webhooks that it holds.
pub fn configuration_types() -> [(Type, WebhookRole); 2] {
    [("Mutating", WebhookRole::Mutating), ("Validating", WebhookRole::Validating)].map(|(start, role)| {
        (Type::new(&format!("{GROUP}/v1"), &format!("{start}WebhookConfiguration")), role)
    })
}

/// The type of CRDs.
pub fn crd_type() -> Type {
    Type::new("apiextensions.k8s.io/v1", "CustomResourceDefinition")
}

/// Changes whenever a policy's configurations would.
pub fn digest(grant: &Grant) -> String {
    let each = configuration_types().map(|(_, role)| {
        grant
            .manifest
            .webhooks_for(role)
            .map(|(webhook, kind)| json!([webhook, kind.of()]))
            .collect::<Value>()
    });
    json::digest(json!([each, grant.namespaces]))
}

/// The name of each CRD that a module converts, with its webhook.
pub fn converted_crds(manifest: &Manifest) -> Vec<(String, &Webhook)> {
    let mut crds = None;
    let each = manifest.webhooks_for(WebhookRole::Conversion).filter_map(|(webhook, kind)| {
        let crds = crds.get_or_insert_with(|| manifest.crd_objects().unwrap_or_default());
        Some((kind.crd(crds)?["metadata"]["name"].as_str()?.to_owned(), webhook))
    });
    each.collect()
}

impl Registration {
    /// For the policy of this name, under the usual [`name`].
    pub fn new(policy: &str, endpoint: Endpoint) -> Self {
        Self { policy: policy.into(), name: name(policy), endpoint }
    }

    /// Both configurations. One with no webhooks is there too, so that applying it empties an earlier one.
    pub fn configurations(&self, grant: &Grant, served: impl Fn(&Kind) -> Served) -> [Value; 2] {
        configuration_types().map(|(of, role)| {
            let webhooks = grant.manifest.webhooks_for(role);
            let webhooks: Value =
                webhooks.map(|(it, kind)| self.entry(grant, it, kind, &served(kind))).collect();
            let mut configuration =
                self.object(&of.api_version, &of.kind, None, json!({"webhooks": webhooks}));
            configuration["metadata"]["annotations"] = json!({DIGEST_ANNOTATION: digest(grant)});
            self.ask_for_injection(&mut configuration);
            configuration
        })
    }

    /// Has one of a module's CRDs use its conversion webhook.
    pub fn convert(&self, crd: &mut Value, webhook: &Webhook) {
        let webhook =
            json!({"conversionReviewVersions": ["v1"], "clientConfig": self.client_config(webhook)});
        crd["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": webhook});
        self.ask_for_injection(crd);
    }

    fn entry(&self, grant: &Grant, webhook: &Webhook, kind: &Kind, served: &Served) -> Value {
        let of = kind.of();
        let resource =
            webhook.subresource.iter().fold(served.plural.clone(), |all, it| format!("{all}/{it}"));
        let mut entry = json!({
            "name": format!("{}.{}.tenon.dev", webhook.name, self.policy),
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "failurePolicy": if webhook.ignore_failure { "Ignore" } else { "Fail" },
            "clientConfig": self.client_config(webhook),
            "rules": [{
                "apiGroups": [of.group()],
                "apiVersions": [of.api_version.rsplit('/').next()],
                "resources": [resource],
                "operations": webhook.operations(),
                "scope": if served.namespaced { "Namespaced" } else { "Cluster" },
            }],
        });
        if let Some((operator, values)) = self.namespaces(grant, &of).filter(|_| served.namespaced) {
            let expression =
                json!({"key": "kubernetes.io/metadata.name", "operator": operator, "values": values});
            entry["namespaceSelector"] = json!({"matchExpressions": [expression]});
        }
        if !webhook.selector.is_empty() {
            entry["objectSelector"] = json!({"matchExpressions": webhook.selector.expressions()});
        }
        entry
    }

    /// A webhook that is down must not keep the cluster's own Pods from starting, nor those of its host.
    fn namespaces<'a>(&'a self, grant: &'a Grant, of: &Type) -> Option<(&'static str, Vec<&'a str>)> {
        let mut spared = vec!["kube-node-lease", "kube-system"];
        if let Endpoint::Service { namespace, .. } = &self.endpoint {
            spared.push(namespace);
        }
        match &grant.namespaces[..] {
            [] => of.is_built_in().then_some(("NotIn", spared)),
            chosen => Some(("In", chosen.iter().map(String::as_str).collect())),
        }
    }

    fn client_config(&self, webhook: &Webhook) -> Value {
        match &self.endpoint {
            Endpoint::Service { namespace, port, .. } => {
                json!({"service": {"namespace": namespace, "name": self.name, "port": port, "path": webhook.path()}})
            }
            Endpoint::Url { base, authority } => {
                let mut config = json!({"url": format!("{base}{}", webhook.path())});
                authority.iter().for_each(|pem| config["caBundle"] = BASE64_STANDARD.encode(pem).into());
                config
            }
        }
    }

    fn ask_for_injection(&self, object: &mut Value) {
        if let Endpoint::Service { namespace, cert_manager: true, .. } = &self.endpoint {
            let annotations = json!({"cert-manager.io/inject-ca-from": format!("{namespace}/{}", self.name)});
            json::merge(object, &json!({"metadata": {"annotations": annotations}}));
        }
    }

    /// An object of its name, with these fields.
    fn object(&self, api_version: &str, kind: &str, namespace: Option<&str>, mut fields: Value) -> Value {
        let metadata =
            json!({"name": self.name, "namespace": namespace, "labels": {POLICY_LABEL: self.policy}});
        json::merge(&mut fields, &json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}));
        fields
    }
}
