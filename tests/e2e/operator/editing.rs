//! Changing a policy's spec while it runs.

use anyhow::Result;
use serde_json::json;
use tenon_tests::{CONFIG_MAP, Installation, POLICY, condition, files};

use crate::support::{CLUSTER, converge};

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
