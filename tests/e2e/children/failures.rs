//! Status tells the truth when a write fails.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_tests::{CONFIG_MAP, DEPLOYMENT, Kind, SECRET, WEB_APP, WIDGET, condition, files, text};

use crate::{
    mirror::{MIRROR, NAMESPACE},
    player::{Player, object, step},
    support::{CLUSTER, STUNT, put_widget, start_widget, until_widget},
    webapp::is_available,
};

const QUOTA: Kind = Kind::new("v1", "ResourceQuota", "resourcequotas");

/// The message of the `Ready` condition.
fn message(object: &Value) -> &str {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == "Ready").map_or("", |ready| text(&ready["message"]))
}

#[test]
fn a_ready_condition_that_follows_a_refused_step_turns_false_until_the_step_succeeds() -> Result<()> {
    CLUSTER.test("failed-ready", async |ns| {
        let mut player = Player::start(&ns).await?;
        let apply = |key: &str| [step("apply", &object(CONFIG_MAP, "c", json!({"data": {key: "value"}})))];
        let ready = json!({"type": "Ready", "status": "True", "reason": "Done", "message": "all is well"});
        let good =
            player.perform("s", json!({"steps": apply("good"), "status": {"conditions": [ready]}})).await?;

        player.ask("s", json!({"steps": apply("not a key")})).await?;
        let failed = ns.until(STUNT, "s", |stunt| condition(stunt, "Ready") == "False/WriteFailed").await?;
        assert!(message(&failed).contains("not a key"), "{failed}");
        assert_eq!(failed["status"]["round"], good["status"]["round"]);

        // Retries find the status as it should be.
        let failures = player.host.log()?.lines("pass failed").count();
        player.host.until_logged("pass failed", failures + 2).await?;
        assert_eq!(ns.get(STUNT, "s").await?, failed);

        assert_eq!(condition(&player.play("s", &apply("better")).await?, "Ready"), "True/Done");
        Ok(())
    })
}

#[test]
fn a_widget_whose_name_is_taken_says_so_until_it_is_free() -> Result<()> {
    CLUSTER.test("failed-widget", async |ns| {
        ns.put(CONFIG_MAP, "w", json!({})).await?;
        let _host = start_widget(&ns).await?;
        put_widget(&ns, "w", "ours").await?;
        let widget = ns.until(WIDGET, "w", |widget| widget["status"]["error"].is_string()).await?;
        assert!(text(&widget["status"]["error"]).contains("did not write it"), "{widget}");

        ns.delete(CONFIG_MAP, "w").await?;
        until_widget(&ns, "w", "ours").await?;
        assert_eq!(ns.get(WIDGET, "w").await?["status"], json!({"observed": "ours"}));
        Ok(())
    })
}

#[test]
fn a_mirror_is_not_ready_while_a_quota_blocks_a_copy() -> Result<()> {
    CLUSTER.test("failed-mirror", async |ns| {
        let full = ns.cluster.namespace("failed-mirror-full").await?;
        // No controller here keeps a quota's status.
        let none = json!({"secrets": "0"});
        full.put(QUOTA, "none", json!({"spec": {"hard": none}})).await?;
        full.patch_status(QUOTA, "none", json!({"hard": none, "used": none})).await?;
        let consent = json!({"annotations": {"mirror.example.com/allow": "blocked"}});
        ns.put(SECRET, "token", json!({"metadata": consent, "data": {"key": "b25l"}})).await?;
        let source = json!({"kind": "Secret", "namespace": ns.name, "name": "token"});
        ns.put(MIRROR, "blocked", json!({"spec": {"source": source, "namespaceSelector": "blocked=in"}}))
            .await?;
        let _host = ns.host(&[files::policy("mirror")?])?.args(["-n", &full.name]).start().await?;
        ns.until(MIRROR, "blocked", |mirror| condition(mirror, "Ready") == "True/Copied").await?;

        ns.patch(NAMESPACE, &full.name, json!({"metadata": {"labels": {"blocked": "in"}}})).await?;
        let mirror = ns.until(MIRROR, "blocked", |it| condition(it, "Ready").starts_with("False/")).await?;
        assert!([&full.name, "Forbidden"].iter().all(|part| message(&mirror).contains(part)), "{mirror}");
        assert_eq!(mirror["status"]["copies"], 0);

        full.delete(QUOTA, "none").await?;
        let mirror = ns.until(MIRROR, "blocked", |it| condition(it, "Ready") == "True/Copied").await?;
        assert_eq!(mirror["status"]["copies"], 1);
        ns.delete(MIRROR, "blocked").await
    })
}

#[test]
fn a_web_app_whose_name_is_taken_says_so_and_not_that_it_is_rolling_out() -> Result<()> {
    CLUSTER.test("failed-webapp", async |ns| {
        ns.create_as("kubectl", DEPLOYMENT, object(DEPLOYMENT, "blog", json!({}))).await?;
        let _host = ns.host(&[files::policy("webapp")?])?.start().await?;
        ns.put(WEB_APP, "blog", json!({"spec": {"image": "blog:1", "replicas": 0}})).await?;
        let app = ns.until(WEB_APP, "blog", |app| message(app).contains("did not write it")).await?;
        assert!(
            condition(&app, "Ready").starts_with("False/") && message(&app).contains("Deployment"),
            "{app}"
        );
        assert!(!app["status"].to_string().contains("RollingOut"), "{app}");

        ns.delete(DEPLOYMENT, "blog").await?;
        ns.until(WEB_APP, "blog", is_available).await.map(drop)
    })
}
