//! Returning from a bad revision that has added children, through Git and with `tenon rollback`.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_tests::{CLAIM, CONFIG_MAP, Namespace, POLICY, text};

use super::upgrade::Vault;
use crate::support::CLUSTER;

/// Changes the spec as a sync from Git does, and waits for this Ready condition.
async fn sync(vault: &Vault, change: &str, ready: &str) -> Result<Value> {
    let ns = &vault.tenon.work;
    ns.patch(POLICY, &ns.name, json!({"spec": {"settings": {"change": change}}})).await?;
    vault.tenon.until(&ns.name, ready).await
}

async fn is_intact(ns: &Namespace, claim: &str) -> Result<bool> {
    Ok(ns.find(CLAIM, claim).await?.is_some_and(|claim| claim["metadata"]["deletionTimestamp"].is_null()))
}

fn active(policy: &Value) -> &str {
    text(&policy["status"]["active"]["revision"])
}

#[test]
fn a_revert_deletes_the_children_that_the_bad_revision_added() -> Result<()> {
    CLUSTER.test("revert", async |ns| {
        let vault = Vault::start(&ns).await?;
        let good = vault.policy().await?;
        let bad = sync(&vault, "add-config-map", "True/Running").await?;
        ns.until_count(CONFIG_MAP, 2).await?;
        assert_eq!(active(&sync(&vault, "nothing", "True/Running").await?), active(&good));
        ns.until_count(CONFIG_MAP, 0).await?;

        vault.run("rollback", "").await?.is(2, &[&["no earlier revision", "--to", active(&bad)]]);
        assert_eq!(vault.policy().await?["spec"]["settings"], good["spec"]["settings"]);
        Ok(())
    })
}

#[test]
fn a_revert_that_would_delete_a_claim_is_stopped_and_rollback_asks_before_it_completes_it() -> Result<()> {
    CLUSTER.test("revert-claim", async |ns| {
        let vault = Vault::start(&ns).await?;
        let good = vault.policy().await?;
        sync(&vault, "add-claim", "True/Running").await?;
        let reverted = sync(&vault, "nothing", "False/Rejected").await?;

        let obstacle: &[&str] = &["held back", "would delete PersistentVolumeClaim revert-claim/", "-extra"];
        vault.run("rollback", "").await?.is(2, &[obstacle, &["error:", "--yes"]]);
        vault.run("rollback", "--dry-run").await?.is(0, &[obstacle, &["approved:", active(&good)]]);
        assert_eq!(vault.policy().await?["spec"], reverted["spec"]);
        assert!(is_intact(&ns, "a-extra").await? && is_intact(&ns, "b-extra").await?);

        vault.run("rollback", "--yes").await?.is(0, &[obstacle, &["is ready", active(&good)]]);
        ns.until_gone(CLAIM, "a-extra").await?;
        assert!(is_intact(&ns, "a").await?);
        Ok(())
    })
}

#[test]
fn a_rollback_is_tried_before_it_acts_and_skips_a_canarys_pauses() -> Result<()> {
    CLUSTER.test("rollback-tried", async |ns| {
        let vault = Vault::start(&ns).await?;
        let good = vault.policy().await?;
        vault.deploy("add-config-map", "").await?.is(0, &[]);
        let rollout = json!({"strategy": "Canary", "pause": "1h"});
        ns.patch(POLICY, &ns.name, json!({"spec": {"rollout": rollout}})).await?;
        vault.run("rollback", "").await?.is(0, &[&["is ready", active(&good)]]);
        ns.until_count(CONFIG_MAP, 0).await?;

        // The approval that the first rollback left does not spare the second its trial.
        ns.patch(POLICY, &ns.name, json!({"spec": {"rollout": {"strategy": null, "pause": null}}})).await?;
        vault.deploy("add-claim", "").await?.is(0, &[]);
        vault.run("rollback", "").await?.is(2, &[&["held back", "would delete PersistentVolumeClaim"]]);
        assert!(is_intact(&ns, "a-extra").await?);
        Ok(())
    })
}
