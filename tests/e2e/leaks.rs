//! A Secret's value stays out of what the host says, and nothing else is hidden for its sake.

use anyhow::Result;
use serde_json::json;
use tenon_tests::{CONFIG_MAP, EVENT, Installation, POLICY, SECRET, files, text};

use crate::{
    player::{Player, object, step},
    support::{CLUSTER, put_stunt},
};

#[test]
fn a_value_that_a_policy_or_the_api_server_repeats_reaches_no_event_log_or_status() -> Result<()> {
    CLUSTER.test("leaks", async |ns| {
        let tenon = Installation::new(&ns).await?;
        let mut host = tenon.operator()?.spawn()?;
        ns.put(SECRET, "told", json!({"stringData": {"key": "<hunter\"2\">&\nswordfish"}})).await?;
        let ways = ["error", "panic", "plan", "retry", "write"];
        for way in ways {
            put_stunt(&ns, way, "tell").await?;
        }
        tenon.deploy("teller", &files::fixture("unruly")?, json!({})).await?;
        let policy = ns.until(POLICY, "teller", |it| it["status"]["failingCount"] == ways.len()).await?;
        for (index, way) in ways.into_iter().enumerate() {
            let failing = &policy["status"]["failing"][index];
            assert!(text(&failing["message"]).contains("(redacted)"), "{way}: {failing}");
            let event = ns.until_event(if way == "retry" { "Told" } else { "ReconcileFailed" }, way).await?;
            assert!(text(&event["message"]).contains("(redacted)"), "{event}");
        }
        host.until_logged("logged (redacted)", ways.len()).await?;
        host.stop().await?;
        let said = json!([policy, ns.list(EVENT).await?, host.log()?.all()]).to_string();
        assert!(!said.contains("hunter") && !said.contains("swordfish"), "{said}");
        Ok(())
    })
}

#[test]
fn an_error_is_blanked_for_a_secret_and_not_for_a_namespace_that_is_named_like_one() -> Result<()> {
    CLUSTER.test("secrets-store", async |ns| {
        let player = Player::start(&ns).await?;
        for (name, kind, is_shown) in [("map", CONFIG_MAP, true), ("secret", SECRET, false)] {
            let invalid = object(kind, "secrets", json!({"metadata": {"labels": {"a": "not a label"}}}));
            player.ask(name, json!({"steps": [step("apply", &invalid)]})).await?;
            let event = ns.until_event("ReconcileFailed", name).await?;
            assert_eq!(text(&event["message"]).contains("not a label"), is_shown, "{event}");
        }
        Ok(())
    })
}
