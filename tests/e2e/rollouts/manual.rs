//! Rollouts that wait for a person.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::json;
use tenon_tests::{CONFIG_MAP, POLICY, eventually, files, text};

use super::Scene;
use crate::support::{CLUSTER, converge};

#[test]
fn a_candidate_stays_in_shadow_until_promoted_and_can_be_rolled_back() -> Result<()> {
    CLUSTER.test("manual", async |ns| {
        let (scene, mut host) = Scene::start(&ns, 3).await?;
        let run = async |args: &[&str]| scene.tenon.run([args, &[&ns.name]].concat()).await;
        let complaint = async |command| anyhow::Ok(String::from_utf8(run(&[command]).await?.stderr)?);
        assert!(complaint("promote").await?.contains("no candidate"));
        assert!(complaint("rollback").await?.contains("no earlier revision"));

        let (out, mut watching) = (tempfile::NamedTempFile::new()?, scene.tenon.command()?);
        watching.args(["status", &ns.name, "--watch", "-n", &scene.tenon.home.name]).stdout(out.reopen()?);
        let _watching = tokio::process::Command::from(watching).kill_on_drop(true).spawn()?;
        let until_watched = async |part: &str| {
            eventually(&format!("the watch prints {part:?}"), async || {
                let printed = fs::read_to_string(out.path())?;
                ensure!(printed.contains(part), "{printed}");
                Ok(())
            })
            .await
        };
        until_watched("0.1.0").await?;

        scene.offer(files::fixture("widget-next")?, json!({}), json!({"strategy": "Manual"})).await?;
        scene.until("False/AwaitingApproval").await?;
        let candidate = scene.until_stage(0).await?;
        assert_eq!((&candidate["different"], &candidate["newDeletions"]), (&json!(3), &json!(0)));
        assert_eq!(converge(&ns, "w0", "other").await?["data"].get("upper"), None);
        assert!(scene.tenon.tenon(["status", &ns.name]).await?.contains("3 different"));
        until_watched("3 different").await?;

        let printed = files::parse(&scene.tenon.tenon(["promote", &ns.name]).await?)?;
        assert_eq!(printed[0]["spec"], json!({"rollout": {"approved": candidate["revision"]}}));
        scene.until("True/Running").await?;
        ns.until(CONFIG_MAP, "w0", |child| child["data"]["upper"] == "OTHER").await?;

        let printed = files::parse(&scene.tenon.tenon(["rollback", &ns.name]).await?)?;
        assert_eq!(printed[0]["spec"]["module"]["file"]["path"], "widget.wasm");
        assert_eq!(scene.until("True/Running").await?["status"]["active"]["version"], "0.1.0");
        ns.until(CONFIG_MAP, "w0", |child| child["data"].get("upper").is_none()).await?;

        let offer_faulty = async || {
            let (settings, rollout) = (json!({"fault": "delete"}), json!({"strategy": "Manual"}));
            scene.offer(files::fixture("widget-faulty")?, settings, rollout).await
        };
        // A rejected candidate is promoted only by force, and rolling it back restores the spec.
        offer_faulty().await?;
        let rejection = scene.until("False/Rejected").await?["status"]["candidate"]["rejection"].clone();
        until_watched("Rejected").await?;
        let complaint = complaint("promote").await?;
        assert!(complaint.contains(text(&rejection)) && complaint.contains("--force"), "{complaint}");
        scene.tenon.tenon(["rollback", &ns.name]).await?;
        let policy = scene.until("True/Running").await?;
        assert!(policy["spec"]["settings"].get("fault").is_none() && policy["status"]["candidate"].is_null());
        assert_eq!(policy["status"]["active"]["version"], "0.1.0");

        offer_faulty().await?;
        scene.until("False/Rejected").await?;
        let generation =
            async || anyhow::Ok(ns.get(POLICY, &ns.name).await?["metadata"]["generation"].clone());
        let before = generation().await?;
        scene.tenon.tenon(["promote", &ns.name, "--force", "--dry-run"]).await?;
        assert!(!run(&["promote", "--force", "--revision", "r00000000000"]).await?.status.success());
        assert_eq!(generation().await?, before);
        scene.tenon.tenon(["promote", &ns.name, "--force"]).await?;
        assert_eq!(scene.until("True/Running").await?["status"]["active"]["version"], "0.1.1");
        scene.tenon.tenon(["rollback", &ns.name, "--to", text(&candidate["revision"])]).await?;
        assert_eq!(scene.until("True/Running").await?["status"]["active"]["version"], "0.2.0");
        offer_faulty().await?;

        // Emptying both is an edit like any other.
        scene.offer(files::policy("widget")?, json!({}), json!({})).await?;
        scene.until("True/Running").await?;
        host.stop().await
    })
}
