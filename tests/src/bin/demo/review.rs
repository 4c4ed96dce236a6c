//! A rollout waits for a person, and the console shows what it would do.

use anyhow::{Result, ensure};
use serde_json::json;
use tenon_tests::{Console, Installation, POLICY, eventually, files, http_client};

use crate::narrator::Narrator;

/// Offers the first version of `widget` again to the operator that upgraded it.
pub(crate) async fn show(tenon: &Installation) -> Result<Console> {
    let narrator = Narrator::chapter("Reviewing an upgrade in the console");
    let module = tenon.stage(&files::policy("widget")?)?;
    let spec =
        json!({"module": {"configMap": null, "file": module["file"]}, "rollout": {"strategy": "Manual"}});
    tenon.home.patch(POLICY, "widget", json!({"spec": spec})).await?;
    tenon.until("widget", "False/AwaitingApproval").await?;
    narrator.say("a return to 0.1.0 is offered with the strategy Manual, and waits in shadow");

    let console = Console::start(&tenon.home, tenon.home.cluster.kubeconfig()).await?;
    let page = format!("{}policies/widget/rollout", console.url);
    eventually("the console shows the rollout", async || {
        let shown = http_client()?.get(&page).send().await?.text().await?;
        ensure!(shown.contains("- data.upper: ") && shown.contains("Approve"), "{shown}");
        Ok(())
    })
    .await?;
    narrator.say("tenon ui shows that it would drop data.upper again, and offers to approve or abandon it");
    Ok(console)
}
