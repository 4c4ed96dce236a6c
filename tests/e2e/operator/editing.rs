//! Changing a policy's spec while it runs.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_tests::{CONFIG_MAP, Installation, POLICY, condition, files};

use super::{RUNNING, guarded, until_refused};
use crate::support::{CLUSTER, STUNT, converge, put_stunt, written};

#[test]
fn editing_a_policy_swaps_it_live_and_deleting_it_stops_it() -> Result<()> {
    CLUSTER.test("edits", async |ns| {
        let tenon = Installation::new(&ns).await?;
        let mut host = tenon.operator()?.spawn()?;
        tenon.deploy("edits", &files::policy("widget")?, json!({})).await?;
        let first = tenon.until("edits", "True/Running").await?;
        assert_eq!(converge(&ns, "w", "one").await?["data"].get("upper"), None);

        tenon.deploy("edits", &files::fixture("widget-next")?, json!({})).await?;
        let second = tenon.until("edits", "True/Running").await?;
        ns.until(CONFIG_MAP, "w", |child| child["data"]["upper"] == "ONE").await?;
        assert_eq!(second["status"]["active"]["version"], "0.2.0");
        assert_eq!(second["status"]["history"][0]["revision"], first["status"]["active"]["revision"]);
        assert_eq!(condition(&second, "Degraded"), "False/AsExpected");

        ns.delete(POLICY, "edits").await?;
        ns.until_gone(POLICY, "edits").await?;
        assert_eq!(host.log()?.lines("policy stopped").count(), 1);
        host.stop().await
    })
}

#[test]
fn a_policy_runs_only_its_controllers_in_its_namespaces_with_its_settings() -> Result<()> {
    CLUSTER.test("op-scope", async |ns| {
        let (tenon, other) = (Installation::new(&ns).await?, ns.cluster.namespace("op-scope-other").await?);
        let mut host = tenon.operator()?.spawn()?;
        let module = files::fixture("unruly")?;
        tenon.authorise_in("scope", &module, &other).await?;
        for namespace in [&other, &ns] {
            namespace.put(STUNT, "s", guarded("behave")).await?;
        }
        tenon
            .deploy("scope", &module, json!({"controllers": ["stunt"], "settings": {"greeting": "hi"}}))
            .await?;
        ns.until(CONFIG_MAP, "s", |child| child["data"]["greeting"] == "hi").await?;
        host.until_settled("scope", &["s"]).await?;
        assert_eq!((written(&ns, "s")?, other.writes()?), (vec!["configmaps".into()], Vec::new()));

        let wider =
            json!({"controllers": null, "namespaces": [ns.name, other.name], "settings": {"greeting": null}});
        ns.patch(POLICY, "scope", json!({"spec": wider})).await?;
        for namespace in [&other, &ns] {
            namespace.until(CONFIG_MAP, "s", |child| child["data"]["greeting"] == "hello").await?;
            namespace.until(STUNT, "s", |stunt| stunt["metadata"]["finalizers"].is_array()).await?;
        }

        ns.patch(POLICY, "scope", json!({"spec": {"controllers": ["stunts"]}})).await?;
        until_refused(&tenon, "scope", "InvalidSpec", "it has stunt, guard").await.map(drop)
    })
}

#[test]
fn a_dry_run_and_a_pause_write_nothing_and_what_resumes_is_the_edited_spec() -> Result<()> {
    CLUSTER.test("op-states", async |ns| {
        let tenon = Installation::new(&ns).await?;
        let mut host = tenon.operator()?.spawn()?;
        let edit = async |spec: Value, ready| {
            ns.patch(POLICY, "states", json!({"spec": spec})).await?;
            tenon.until("states", ready).await
        };
        put_stunt(&ns, "first", "behave").await?;
        let spec = json!({"state": "DryRun", "settings": {"greeting": "mistaken"}});
        tenon.deploy("states", &files::fixture("unruly")?, spec).await?;
        tenon.until("states", "True/DryRun").await?;
        assert_eq!(host.until_logged("would write", 1).await?["kind"], "ConfigMap");
        host.until_settled("states", &["first"]).await?;
        assert_eq!(ns.writes()?, []);

        edit(json!({"state": "Active", "settings": {"greeting": "meant"}}), RUNNING).await?;
        ns.until(CONFIG_MAP, "first", |child| child["data"]["greeting"] == "meant").await?;
        edit(json!({"state": "Paused"}), "True/Paused").await?;
        assert_eq!(written(&ns, "first")?, ["configmaps"]);

        put_stunt(&ns, "second", "behave").await?;
        edit(json!({"settings": {"greeting": "while paused"}}), "True/Paused").await?;
        assert_eq!(host.log()?.about("pass", "second").next(), None);
        edit(json!({"state": "Active"}), RUNNING).await?;
        ns.until(CONFIG_MAP, "second", |child| child["data"]["greeting"] == "while paused").await?;
        host.stop().await
    })
}
