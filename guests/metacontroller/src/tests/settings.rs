//! Manifests that are refused.

use super::*;
use crate::config::Config;

#[test]
fn a_bad_manifest_is_refused_with_the_place_and_the_cause() {
    let webhook = |webhook| json!({"hooks": {"sync": {"webhook": webhook}}});
    let deployments = |version| json!({"apiVersion": version, "resource": "deployments"});
    for (change, expected) in [
        (json!({"childResource": []}), "spec.childResource: unknown field"),
        (
            json!({"childResources": pods("Rolling")}),
            "spec.childResources[0].updateStrategy.method: unknown variant `Rolling`",
        ),
        (
            json!({"childResources": [deployments("apps/v1"), deployments("apps/v2")]}),
            "deployments is listed twice",
        ),
        (json!({"attachments": []}), "are a decorator's"),
        (json!({"parentResource": null}), "spec.parentResource is missing"),
        (json!({"hooks": {}}), "spec.hooks.sync is missing"),
        (webhook(json!({"path": "/sync"})), "spec.hooks.sync: webhook: give url, or else service and path"),
        (webhook(json!({"url": "hook/sync"})), "not an HTTP or HTTPS URL"),
        (webhook(json!({"url": "http://hook", "timeout": "10"})), "spec.hooks.sync: webhook.timeout: "),
    ] {
        let error = format!("{:#}", Config::new(controller(change)).err().unwrap());
        assert!(error.contains(expected), "{expected}: {error}");
    }
    assert!(Config::new(herd()).err().unwrap().to_string().contains("expected a CompositeController"));
}
