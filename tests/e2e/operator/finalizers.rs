//! A finalizer has one policy that answers for it, and none is stranded unannounced.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_tests::{Installation, Namespace, POLICY, files};

use super::{RUNNING, guarded, until_announced, until_refused};
use crate::support::{CLUSTER, STUNT};

const OURS: &str = "test.example.com/guard";
const THEIRS: &str = "example.com/other";

async fn put_guarded(ns: &Namespace, name: &str) -> Result<Value> {
    ns.put(STUNT, name, guarded("rest")).await?;
    ns.until(STUNT, name, |stunt| stunt["metadata"]["finalizers"] == json!([OURS])).await
}

#[test]
fn a_second_claim_on_a_finalizer_waits_for_the_first_which_can_orphan_or_release_it() -> Result<()> {
    CLUSTER.test("op-claims", async |ns| {
        let (tenon, module) = (Installation::new(&ns).await?, files::fixture("unruly")?);
        let host = tenon.operator()?.spawn()?;
        let _other_shard = tenon.operator_of("op-claims-other")?.spawn()?;
        tenon.deploy("first-claim", &module, json!({"deletionPolicy": "Orphan"})).await?;
        put_guarded(&ns, "s").await?;
        tenon
            .deploy("second-claim", &module, json!({"state": "DryRun", "deletionPolicy": "Release"}))
            .await?;
        tenon.until("second-claim", "True/DryRun").await?;
        ns.patch(POLICY, "second-claim", json!({"spec": {"state": "Active"}})).await?;
        until_refused(&tenon, "second-claim", "FinalizerConflict", "first-claim already claims").await?;
        let log = host.log()?;
        assert_eq!(log.lines("policy running").filter(|line| line["dry_run"] == false).count(), 1);

        let elsewhere = json!({"metadata": {"labels": {"tenon.dev/shard": "op-claims-other"}}});
        ns.patch(POLICY, "second-claim", elsewhere).await?;
        ns.until(POLICY, "second-claim", |policy| policy["status"]["shard"] == "op-claims-other").await?;
        until_refused(&tenon, "second-claim", "FinalizerConflict", OURS).await?;

        ns.delete(POLICY, "first-claim").await?;
        ns.until_gone(POLICY, "first-claim").await?;
        assert!(
            until_announced(&tenon, "first-claim", "FinalizersOrphaned").await?.contains("Stunt op-claims/s")
        );
        tenon.until("second-claim", RUNNING).await?;
        put_guarded(&ns, "t").await?;
        assert!(ns.writes()?.iter().filter(|write| write.name == "s").count() == 1, "the finalizer stayed");

        ns.patch(STUNT, "s", json!({"metadata": {"finalizers": [OURS, THEIRS]}})).await?;
        ns.delete(POLICY, "second-claim").await?;
        ns.until_gone(POLICY, "second-claim").await?;
        assert!(
            until_announced(&tenon, "second-claim", "FinalizersReleased").await?.contains("from 2 objects")
        );
        assert_eq!(ns.get(STUNT, "s").await?["metadata"]["finalizers"], json!([THEIRS]));
        assert_eq!(ns.get(STUNT, "t").await?["metadata"].get("finalizers"), None);
        Ok(())
    })
}

#[test]
fn a_finalizer_in_use_stops_an_edit_that_would_strand_it_and_blocks_deletion() -> Result<()> {
    CLUSTER.test("op-stranding", async |ns| {
        let (tenon, next) = (Installation::new(&ns).await?, files::fixture("unruly-next")?);
        let mut host = tenon.operator()?.spawn()?;
        let source =
            tenon.deploy("keeper", &files::fixture("unruly")?, json!({})).await?["spec"]["module"].take();
        put_guarded(&ns, "s").await?;
        let other = ns.cluster.namespace("op-stranding-other").await?;
        tenon.authorise("keeper-next", &next).await?;
        tenon.authorise_in("keeper", &files::fixture("unruly")?, &other).await?;
        for spec in [
            json!({"module": source, "controllers": ["stunt"]}),
            json!({"module": source, "namespaces": [other.name]}),
            json!({"module": tenon.stage(&next)?, "serviceAccountName": "keeper-next"}),
        ] {
            tenon.put("keeper", spec).await?;
            until_refused(&tenon, "keeper", "FinalizerInUse", "Stunt op-stranding/s").await?;
        }
        assert_eq!(host.log()?.lines("policy stopped").next(), None);

        ns.delete(POLICY, "keeper").await?;
        until_refused(&tenon, "keeper", "DeletionBlocked", "Stunt op-stranding/s").await?;
        assert!(until_announced(&tenon, "keeper", "DeletionBlocked").await?.contains("Release or Orphan"));
        ns.delete(STUNT, "s").await?;
        ns.until_gone(STUNT, "s").await?;
        ns.until_gone(POLICY, "keeper").await?;
        host.stop().await
    })
}
