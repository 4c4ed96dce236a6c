//! What becomes of good and bad upgrades when the spec says nothing about its rollout.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tenon_tests::{CLAIM, DEPLOYMENT, Host, Installation, Namespace, POLICY, SECRET, condition, files, text};

use crate::support::{CLUSTER, STUNT, numbered};

/// The `vault` policy under an operator, with every Deployment available.
struct Vault {
    tenon: Installation,
    ns: Namespace,
    names: Vec<String>,
    host: Host,
}

impl Vault {
    async fn start(ns: &Namespace, stunts: usize) -> Result<Self> {
        let tenon = Installation::new(ns).await?;
        let vault =
            Self { host: tenon.operator()?.spawn()?, tenon, ns: ns.clone(), names: numbered("s", stunts) };
        for name in &vault.names {
            ns.put(STUNT, name, json!({"spec": {}})).await?;
        }
        vault.tenon.deploy(&ns.name, &files::fixture("vault")?, json!({})).await?;
        vault.until("True/Running").await?;
        for name in &vault.names {
            ns.until(DEPLOYMENT, name, is_rolled_out).await?;
        }
        Ok(vault)
    }

    async fn edit(&self, spec: Value) -> Result<()> {
        self.ns.patch(POLICY, &self.ns.name, json!({"spec": spec})).await.map(drop)
    }

    /// Changes the revision, and waits for this Ready condition. Returns the status.
    async fn upgrade(&self, change: &str, ready: &str) -> Result<Value> {
        self.edit(json!({"settings": {"change": change}})).await?;
        self.until(ready).await
    }

    async fn until(&self, ready: &str) -> Result<Value> {
        Ok(self.tenon.until(&self.ns.name, ready).await?["status"].take())
    }

    /// The writes to a resource that the API server has carried out.
    fn writes(&self, resource: &str) -> Result<usize> {
        Ok(self.ns.writes()?.iter().filter(|write| write.resource == resource && write.code < 300).count())
    }

    fn stages(&self) -> Result<Vec<Value>> {
        Ok(self.host.log()?.lines("rollout stage").map(|line| line["percent"].clone()).collect())
    }
}

fn is_rolled_out(deployment: &Value) -> bool {
    let status = &deployment["status"];
    status["observedGeneration"] == deployment["metadata"]["generation"]
        && ["replicas", "updatedReplicas", "availableReplicas"].iter().all(|count| status[count] == 1)
        && condition(deployment, "Available").starts_with("True")
}

fn rejection(status: &Value) -> &str {
    text(&status["candidate"]["rejection"])
}

#[test]
fn a_version_that_deletes_claims_or_fails_is_rejected_and_a_pause_does_not_change_that() -> Result<()> {
    CLUSTER.test("guarded-claims", async |ns| {
        let vault = Vault::start(&ns, 3).await?;
        assert!(rejection(&vault.upgrade("fail", "False/Rejected").await?).contains("it is broken"));
        let status = vault.upgrade("delete-claims", "False/Rejected").await?;
        assert!(rejection(&status).contains("would delete PersistentVolumeClaim"), "{status}");

        let stages = vault.stages()?;
        for state in ["Paused", "Active"] {
            vault.edit(json!({"state": state})).await?;
            assert_eq!(rejection(&vault.until("False/Rejected").await?), rejection(&status));
        }
        assert_eq!((vault.stages()?, vault.writes("persistentvolumeclaims")?), (stages, 3));

        let revision = text(&status["candidate"]["revision"]);
        let edit = format!("set spec.rollout.approved to {revision}");
        assert!(status["conditions"].to_string().contains(&edit), "{status}");
        vault.edit(json!({"rollout": {"approved": revision}})).await?;
        ns.until_gone(CLAIM, "s0").await
    })
}

#[test]
fn a_version_that_loses_a_secrets_value_writes_none_until_it_is_approved() -> Result<()> {
    CLUSTER.test("guarded-secrets", async |ns| {
        let vault = Vault::start(&ns, 3).await?;
        let (before, mut status) = (ns.get(SECRET, "s0").await?, Value::Null);
        for change in ["empty-secrets", "rotate-passwords"] {
            vault.upgrade(change, "False/AwaitingApproval").await?;
            let is_through = |policy: &Value| policy["status"]["candidate"]["different"] == 3;
            status = ns.until(POLICY, &ns.name, is_through).await?["status"].take();
            let candidate = &status["candidate"];
            assert!(text(&candidate["needsApproval"]).contains("the value password of Secret"), "{status}");
            let kind = &candidate["differences"][0];
            assert_eq!((&kind["what"], &kind["count"]), (&json!("changes Secret"), &json!(3)));
            assert!(kind["fields"].to_string().contains("data.password"), "{kind}");
            assert!(!status.to_string().contains(text(&before["data"]["password"])));
        }
        assert_eq!(vault.writes("secrets")?, 3);
        vault.edit(json!({"rollout": {"approved": status["candidate"]["revision"]}})).await?;
        ns.until(SECRET, "s0", |secret| secret["data"] != before["data"]).await.map(drop)
    })
}

#[test]
fn a_field_that_does_not_fit_the_schema_is_a_refusal() -> Result<()> {
    CLUSTER.test("guarded-schema", async |ns| {
        let vault = Vault::start(&ns, 2).await?;
        for (change, why) in [("misspell-field", "spec.replicass"), ("mistype-field", "was refused")] {
            let status = vault.upgrade(change, "False/Rejected").await?;
            assert!(rejection(&status).contains(why), "{status}");
        }
        Ok(())
    })
}

#[test]
fn a_version_whose_children_do_not_become_healthy_again_is_rolled_back() -> Result<()> {
    CLUSTER.test("guarded-health", async |ns| {
        let mut vault = Vault::start(&ns, 2).await?;
        vault.edit(json!({"settings": {"change": "broken-image"}})).await?;
        let waits =
            |policy: &Value| text(&policy["status"]["candidate"]["waitingFor"]).contains("to be healthy");
        ns.until(POLICY, &ns.name, waits).await?;

        // The next leader has not seen the child healthy, and waits for it all the same.
        vault.host.stop().await?;
        vault.edit(json!({"rollout": {"progressDeadline": "2s"}})).await?;
        vault.host = vault.tenon.operator()?.spawn()?;
        let status = vault.until("False/Rejected").await?;
        assert!(rejection(&status).contains("has made no progress for 2s"), "{status}");
        for name in &vault.names {
            let is_restored = |it: &Value| it["spec"]["template"]["metadata"]["annotations"].is_null();
            ns.until(DEPLOYMENT, name, |it| is_restored(it) && is_rolled_out(it)).await?;
        }
        Ok(())
    })
}

#[test]
fn good_versions_are_promoted_past_paused_and_failing_objects() -> Result<()> {
    CLUSTER.test("guarded-good", async |ns| {
        let vault = Vault::start(&ns, 3).await?;
        ns.put(STUNT, "failing", json!({"spec": {"broken": true}})).await?;
        let paused = json!({"annotations": {"tenon.dev/paused": "true"}});
        ns.put(STUNT, "paused", json!({"metadata": paused, "spec": {}})).await?;

        vault.upgrade("nothing", "True/Running").await?;
        assert_eq!(vault.stages()?, [0]);

        vault.upgrade("new-image", "True/Running").await?;
        assert_eq!(vault.stages()?, [0, 0, 10, 50, 100]);
        for name in &vault.names {
            let deployment = ns.get(DEPLOYMENT, name).await?;
            let image = &deployment["spec"]["template"]["spec"]["containers"][0]["image"];
            ensure!(image == "app:2" && is_rolled_out(&deployment), "{deployment}");
        }
        Ok(())
    })
}

#[test]
fn a_policy_with_no_objects_is_upgraded_at_once() -> Result<()> {
    CLUSTER.test("guarded-empty", async |ns| {
        let vault = Vault::start(&ns, 0).await?;
        vault.upgrade("delete-claims", "True/Running").await?;
        assert_eq!(vault.stages()?, [0]);
        Ok(())
    })
}

#[test]
fn a_paused_policy_is_upgraded_after_a_rehearsal_and_its_old_revision_writes_no_more() -> Result<()> {
    CLUSTER.test("guarded-paused", async |ns| {
        let vault = Vault::start(&ns, 1).await?;
        vault.edit(json!({"state": "Paused"})).await?;
        vault.until("True/Paused").await?;
        vault.upgrade("delete-claims", "False/Rejected").await?;

        ns.put(STUNT, "new", json!({"spec": {}})).await?;
        vault.edit(json!({"state": "Active", "settings": {"change": "new-image"}})).await?;
        vault.until("True/Running").await?;
        let deployment = ns.until(DEPLOYMENT, "new", |_| true).await?;
        assert_eq!(deployment["metadata"]["generation"], 1);
        assert_eq!(deployment["spec"]["template"]["spec"]["containers"][0]["image"], "app:2");
        Ok(())
    })
}

#[test]
fn a_change_of_leader_does_not_refill_the_budget_for_deletions() -> Result<()> {
    CLUSTER.test("guarded-budget", async |ns| {
        let mut vault = Vault::start(&ns, 1).await?;
        let rollout = json!({"allowedDeletions": 1, "steps": [100], "pause": "1h"});
        vault.edit(json!({"settings": {"change": "delete-claims"}, "rollout": rollout})).await?;
        ns.until(POLICY, &ns.name, |policy| policy["status"]["candidate"]["different"] == 1).await?;
        ns.patch_status(POLICY, &ns.name, json!({"candidate": {"since": "2020-01-01T00:00:00Z"}})).await?;
        ns.until_gone(CLAIM, "s0").await?;
        assert_eq!(ns.get(POLICY, &ns.name).await?["status"]["candidate"]["deleted"], 1);

        vault.host.stop().await?;
        ns.put(STUNT, "late", json!({"spec": {}})).await?;
        let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
        ns.put(CLAIM, "late", json!({"spec": spec})).await?;
        vault.host = vault.tenon.operator()?.spawn()?;
        assert!(rejection(&vault.until("False/Rejected").await?).contains("beyond its allowance of 1"));
        assert!(ns.get(CLAIM, "late").await?["metadata"]["deletionTimestamp"].is_null());
        Ok(())
    })
}
