//! What a WebApp is made of.

use sha2::{Digest, Sha256};
use tenon_sdk::prelude::*;

use crate::api::{WebApp, name};

fn labels(app: &WebApp) -> Value {
    json!({"app.kubernetes.io/name": "webapp", "app.kubernetes.io/instance": name(app)})
}

fn config_name(app: &WebApp) -> String {
    format!("{}-config", name(app))
}

pub(crate) fn config_map(app: &WebApp) -> Value {
    json!({"metadata": {"name": config_name(app), "labels": labels(app)}, "data": app.spec.config})
}

pub(crate) fn deployment(app: &WebApp) -> Value {
    // Pods read their environment once, so new config has to make a new template.
    let hash = hex::encode(&Sha256::digest(json!(app.spec.config).to_string())[..8]);
    json!({
        "metadata": {"name": name(app), "labels": labels(app)},
        "spec": {
            "replicas": app.spec.replicas,
            "selector": {"matchLabels": labels(app)},
            "template": {
                "metadata": {"labels": labels(app), "annotations": {"demo.example.com/config-hash": hash}},
                "spec": {"containers": [{
                    "name": "app",
                    "image": app.spec.image,
                    "ports": [{"name": "http", "containerPort": app.spec.port}],
                    "envFrom": [{"configMapRef": {"name": config_name(app)}}],
                }]},
            },
        },
    })
}

pub(crate) fn service(app: &WebApp) -> Value {
    json!({
        "metadata": {"name": name(app), "labels": labels(app)},
        "spec": {"type": "ClusterIP", "selector": labels(app), "ports": [{"port": 80, "targetPort": "http"}]},
    })
}
