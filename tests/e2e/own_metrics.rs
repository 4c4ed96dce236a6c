//! The counters and gauges that a policy keeps.

use anyhow::{Result, ensure};
use serde_json::json;
use tenon_tests::{Installation, POLICY, eventually, files};

use crate::{
    observe::Watched,
    support::{CLUSTER, STUNT, put_stunt},
};

const STUNTS: &str = "policy_own_metrics__stunts";
const MADE: &str = "policy_own_metrics__made_total";

async fn until_none(host: &Watched, part: &str) -> Result<()> {
    eventually(&format!("no series has {part}"), async || {
        ensure!(!host.scrape().await?.0.keys().any(|series| series.contains(part)), "one has");
        Ok(())
    })
    .await
}

#[test]
fn gauges_follow_their_objects_and_their_policy_and_a_dry_run_counts_nothing() -> Result<()> {
    CLUSTER.test("own-metrics", async |ns| {
        let tenon = Installation::new(&ns).await?;
        let mut watched = Watched::spawn(tenon.operator()?).await?;
        for name in ["a1", "a2", "b1"] {
            put_stunt(&ns, name, "measure").await?;
        }
        tenon.deploy(&ns.name, &files::fixture("unruly")?, json!({"state": "DryRun"})).await?;
        watched.host.until_settled(&ns.name, &["a1", "a2", "b1"]).await?;
        let scrape = watched.scrape().await?;
        assert!(!scrape.0.keys().any(|series| series.starts_with("policy_")), "{:?}", scrape.0);

        ns.patch(POLICY, &ns.name, json!({"spec": {"state": "Active"}})).await?;
        watched.until(STUNTS, &[("policy", "own-metrics")], 3.0).await?;
        watched.until(MADE, &[], 3.0).await?;

        // A failed pass counts, and leaves the gauge that it did not reach.
        ns.patch(STUNT, "a1", json!({"spec": {"first": "http://a.test/"}})).await?;
        let has_failed = async || watched.scrape().await?.sum("policy_own_metrics__failures_total", &[]);
        eventually("the failure is counted", has_failed).await?;
        assert_eq!(watched.scrape().await?.sum(STUNTS, &[("letter", "a")])?, 2.0);

        ns.delete(STUNT, "a1").await?;
        watched.until(STUNTS, &[("letter", "a")], 1.0).await?;
        put_stunt(&ns, "b1", "rest").await?;
        until_none(&watched, r#"letter="b""#).await?;
        assert_eq!(watched.scrape().await?.sum(MADE, &[])?, 3.0);

        ns.patch(POLICY, &ns.name, json!({"spec": {"state": "Paused"}})).await?;
        until_none(&watched, STUNTS).await
    })
}
