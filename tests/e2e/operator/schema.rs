//! The `ReconcilePolicy` CRD, as the API server and kubectl see it.

use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};
use tenon_tests::{Installation, files, registry::stdout, text};
use tenon_tools::Tool;

use super::until_announced;
use crate::support::CLUSTER;

/// The paths of the fields under `schema` that have no description.
fn undescribed(schema: &Value, path: &str) -> Vec<String> {
    let fields = schema.get("items").unwrap_or(schema)["properties"].as_object().into_iter().flatten();
    let each = fields.flat_map(|(name, field)| {
        let path = format!("{path}.{name}");
        let below = undescribed(field, &path);
        text(&field["description"]).is_empty().then_some(path).into_iter().chain(below)
    });
    each.collect()
}

#[test]
fn every_field_has_a_description() -> Result<()> {
    let schema = Installation::crds()?[0]["spec"]["versions"][0]["schema"]["openAPIV3Schema"].take();
    // The API server allows none on metadata.
    assert_eq!(undescribed(&schema, ""), [".metadata", ".metadata.name"]);
    Ok(())
}

#[test]
fn the_api_server_refuses_a_spec_that_cannot_work() -> Result<()> {
    CLUSTER.test("op-schema", async |ns| {
        let (tenon, file) = (Installation::new(&ns).await?, json!({"path": "m.wasm"}));
        let member = json!({"name": "east", "kubeconfigSecret": "east"});
        for (field, value, expected) in [
            ("module", json!({}), "exactly one of"),
            ("module", json!({"file": file, "oci": {"ref": "a.test/m:1"}}), "exactly one of"),
            ("module", json!({"configMap": {"name": "m"}}), "spec.module.configMap.key"),
            ("serviceAccountName", json!("other:account"), "spec.serviceAccountName"),
            ("namespaces", json!(["Upper"]), "spec.namespaces[0]"),
            ("settings", json!("text"), "spec.settings"),
            ("state", json!("Stopped"), "spec.state"),
            ("limits", json!({"memory": "lots"}), "spec.limits.memory"),
            ("limits", json!({"cpuPerPass": "2"}), "spec.limits.cpuPerPass"),
            ("rollout", json!({"pause": "30s5m"}), "spec.rollout.pause"),
            ("rollout", json!({"pause": ""}), "spec.rollout.pause"),
            ("limits", json!({"concurrency": 0}), "spec.limits.concurrency"),
            ("limits", json!({"deletesPerMinute": -1}), "spec.limits.deletesPerMinute"),
            ("egress", json!([{"hosts": []}]), "spec.egress[0].hosts"),
            ("egress", json!([{"hosts": ["a.test"], "methods": ["get"]}]), "spec.egress[0].methods[0]"),
            ("clusters", json!([member, member]), "spec.clusters"),
            ("serve", json!({"port": 80}), "spec.serve.port"),
            ("deletionPolicy", json!("Force"), "spec.deletionPolicy"),
        ] {
            let mut spec = json!({"module": {"file": file}});
            spec[field] = value;
            let outcome = tenon.put("schema", spec).await.map_err(|error| format!("{error:#}"));
            assert!(outcome.as_ref().is_err_and(|error| error.contains(expected)), "{expected}: {outcome:?}");
        }
        let spec = json!({"module": {"file": file}});
        assert!(format!("{:?}", tenon.put("dotted.name", spec.clone()).await).contains("metadata.name"));
        let spec = tenon.put("schema", spec).await?["spec"].take();
        assert_eq!([&spec["state"], &spec["deletionPolicy"]], ["Active", "Block"]);
        Ok(())
    })
}

#[test]
fn kubectl_shows_why_a_policy_does_not_run() -> Result<()> {
    CLUSTER.test("op-kubectl", async |ns| {
        let tenon = Installation::new(&ns).await?;
        let _host = tenon.operator()?.spawn()?;
        tenon.deploy("described", &files::fixture("unruly")?, json!({"settings": {"greting": "hi"}})).await?;
        until_announced(&tenon, "described", "InvalidSettings").await?;

        let (program, home) = (tenon_tools::find(Tool::KUBECTL)?, tempfile::tempdir()?);
        std::fs::copy(ns.cluster.kubeconfig(), home.path().join("kubeconfig"))?;
        let kubectl = async |verb| {
            let mut command = Command::new(&program);
            command.env_clear().env("HOME", home.path()).env("KUBECONFIG", home.path().join("kubeconfig"));
            command.args([verb, "rp", "described"]);
            stdout(command).await
        };
        let cause = "greting is unknown (the nearest setting is greeting)";
        let table = kubectl("get").await?;
        assert!(["False", "InvalidSettings", cause].iter().all(|part| table.contains(part)), "{table}");
        let description = kubectl("describe").await?;
        let (status, events) = description.split_once("Events:").unwrap_or_default();
        assert!(
            status.contains(cause) && events.contains("Warning") && events.contains(cause),
            "{description}"
        );
        Ok(())
    })
}
