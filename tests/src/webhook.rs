//! A mutating admission webhook on loopback, which the real API server calls.

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use k8s_openapi::ByteString;
use serde_json::{Value, json};
use tokio::{net::TcpListener, task::JoinSet};

use crate::{Namespace, nifi::Authority, tls::Tls};

/// Answers until it is dropped.
pub struct MutatingWebhook {
    _server: JoinSet<()>,
}

impl MutatingWebhook {
    /// Has `mutate` give a JSON patch for each object of these resources that is written in a namespace. The API
    /// server takes a moment to hear of it.
    pub async fn start(ns: &Namespace, resources: &[&str], mutate: fn(&Value) -> Vec<Value>) -> Result<Self> {
        let (authority, listener) = (Authority::generate()?, TcpListener::bind("127.0.0.1:0").await?);
        let (address, config) = (listener.local_addr()?, authority.server_config("127.0.0.1", false)?);
        let router = Router::new().fallback(async move |body: String| {
            let mut review: Value = serde_json::from_str(&body).unwrap_or_default();
            let request = review["request"].take();
            let patch = ByteString(json!(mutate(&request["object"])).to_string().into());
            review["response"] =
                json!({"uid": request["uid"], "allowed": true, "patchType": "JSONPatch", "patch": patch});
            ([("content-type", "application/json")], review.to_string())
        });
        let mut server = JoinSet::new();
        server.spawn(async { drop(axum::serve(Tls(listener, Arc::new(config).into()), router).await) });
        let configuration = json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": ns.name},
            "webhooks": [{
                "name": "mutate.test.example.com",
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "timeoutSeconds": 30,
                "clientConfig": {"url": format!("https://{address}/"), "caBundle": ByteString(authority.pem().into())},
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": ns.name}},
                "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": resources}],
            }],
        });
        ns.cluster.apply(&configuration).await?;
        Ok(Self { _server: server })
    }
}
