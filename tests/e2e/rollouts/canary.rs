//! Rollouts that run by themselves.

use std::{cell::Cell, time::Duration};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tenon_tests::{POLICY, condition, eventually, files, text};

use super::{Scene, ensure_no_overlap};
use crate::support::{CLUSTER, put_widget, until_all_widgets};

fn uids(children: &[Value]) -> Vec<&Value> {
    children.iter().map(|child| &child["metadata"]["uid"]).collect()
}

/// Offers a faulty version, and returns why it was rejected.
async fn reject(scene: &Scene, fault: &str, percent: u8) -> Result<String> {
    let rollout = json!({"strategy": "Canary", "pause": "1s"});
    scene.offer(files::fixture("widget-faulty")?, json!({"fault": fault}), rollout).await?;
    let policy = scene.until("False/Rejected").await?;
    let (candidate, why) =
        (&policy["status"]["candidate"], text(&policy["status"]["candidate"]["rejection"]));
    ensure!(candidate["phase"] == "Rejected" && candidate["percent"] == percent, "{candidate}");
    ensure!(
        policy["status"]["active"]["version"] == "0.1.0" && condition(&policy, "Degraded") == "True/Rejected"
    );
    let default = scene.ns.cluster.namespace("default").await?;
    eventually("an Event gives the reason", async || {
        let events = default.events("Rejected").await?;
        ensure!(events.iter().any(|event| text(&event["message"]).contains(why)), "{events:?}");
        Ok(why.to_owned())
    })
    .await
}

#[test]
fn under_steady_change_faulty_candidates_are_rejected_and_a_good_one_is_promoted() -> Result<()> {
    CLUSTER.test("canary", async |ns| {
        let (scene, mut host) = Scene::start(&ns, 500).await?;
        let (originals, is_over) = (until_all_widgets(&ns).await?, Cell::new(false));
        let change = async {
            let mut beat = tokio::time::interval(Duration::from_millis(100));
            beat.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
            for (step, name) in scene.names.iter().cycle().enumerate().take_while(|_| !is_over.get()) {
                put_widget(&ns, name, &format!("value {step}")).await?;
                beat.tick().await;
            }
            anyhow::Ok(())
        };
        let story = async {
            assert!(reject(&scene, "trap", 0).await?.contains("an unlucky name"));
            assert!(reject(&scene, "delete", 0).await?.contains("would delete"));
            assert_eq!(
                ns.writes()?.iter().find(|it| it.verb == "delete" || it.name.starts_with("second-")),
                None
            );

            assert!(reject(&scene, "invalid-child", 10).await?.contains("was refused"));
            assert!(ns.writes()?.iter().any(|write| write.code == 422));
            eventually("the active revision has undone the canary's work", async || {
                ensure!(scene.children_with("faulty").await?.is_empty());
                Ok(())
            })
            .await?;

            let stages = host.log()?.lines("rollout stage").count();
            scene
                .offer(
                    files::fixture("widget-next")?,
                    json!({}),
                    json!({"strategy": "Canary", "pause": "1s"}),
                )
                .await?;
            for stage in 1..=4 {
                host.until_logged("rollout stage", stages + stage).await?;
            }
            let policy = scene.until("True/Running").await?;
            is_over.set(true);
            assert!(
                policy["status"]["active"]["version"] == "0.2.0" && policy["status"]["candidate"].is_null()
            );
            let log = host.log()?;
            let percents: Vec<_> =
                log.lines("rollout stage").skip(stages).map(|line| &line["percent"]).collect();
            assert_eq!(percents, [0, 10, 50, 100]);
            Ok(())
        };
        tokio::try_join!(change, story)?;

        assert_eq!(uids(&until_all_widgets(&ns).await?), uids(&originals));
        assert_eq!(scene.children_with("upper").await?.len(), 500);
        host.stop().await?;
        ensure_no_overlap(&host)
    })
}

#[test]
fn a_canary_keeps_its_step_and_its_objects_across_a_failover() -> Result<()> {
    CLUSTER.test("canary-resumes", async |ns| {
        let (scene, mut first) = Scene::start(&ns, 40).await?;
        let offer = async |pause| {
            let rollout = json!({"strategy": "Canary", "steps": [50], "pause": pause});
            scene.offer(files::fixture("widget-next")?, json!({}), rollout).await
        };
        offer("1h").await?;
        assert_eq!(scene.until_stage(0).await?["different"], 40);
        // The hour is made to pass.
        let long_ago = json!({"candidate": {"since": "2020-01-01T00:00:00Z"}});
        ns.patch_status(POLICY, &ns.name, long_ago).await?;
        let stage = scene.until_stage(50).await?;
        let share = scene.children_with("upper").await?;
        assert!((1..40).contains(&share.len()), "{share:?}");

        let mut second = scene.host()?;
        first.stop().await?;
        let writes = ns.writes()?.len();
        second.until_settled(&ns.name, &scene.names).await?;
        assert_eq!(scene.until_stage(50).await?["since"], stage["since"]);
        assert_eq!((ns.writes()?.len(), scene.children_with("upper").await?), (writes, share.clone()));

        offer("1s").await?;
        scene.until("True/Running").await?;
        second.stop().await?;
        // Each of the others is written once, and none of the first share is written back and forth.
        assert_eq!(ns.writes()?.len() - writes, 40 - share.len());
        Ok(())
    })
}

#[test]
fn a_canary_waits_for_a_sample_and_may_delete_only_its_allowance() -> Result<()> {
    CLUSTER.test("canary-samples", async |ns| {
        let (scene, mut host) = Scene::start(&ns, 0).await?;
        let rollout = json!({"strategy": "Canary", "pause": "0s", "allowedDeletions": 1});
        scene.offer(files::fixture("widget-faulty")?, json!({}), rollout).await?;
        scene.until("False/NoSamples").await?;

        put_widget(&ns, "w", "two words").await?;
        let policy = scene.until("True/Running").await?;
        assert_eq!(policy["status"]["active"]["version"], "0.1.1");
        host.stop().await?;
        assert_eq!(ns.writes()?.iter().filter(|write| write.verb == "delete").count(), 1);
        Ok(())
    })
}
