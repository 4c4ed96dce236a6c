//! What an explanation says.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tenon_tests::{CONFIG_MAP, Installation, POLICY, SECRET, WIDGET, files, text};

use super::{EXPLANATION, RUNNING, about, ending, ends_with, items, record, replay, until_told};
use crate::support::{CLUSTER, STUNT, converge, put_stunt, put_widget, until_widget};

fn last(told: &Value) -> &Value {
    items(&told["passes"]).last().unwrap_or(&Value::Null)
}

#[test]
fn an_explanation_follows_an_object_through_its_passes_a_pause_and_its_deletion() -> Result<()> {
    CLUSTER.test("ex-passes", async |ns| {
        let (tenon, policy) = (Installation::new(&ns).await?, "ex-passes");
        let _host = tenon.operator()?.spawn()?;
        tenon.deploy(policy, &files::policy("widget")?, json!({})).await?;
        let revision = tenon.until(policy, RUNNING).await?["status"]["active"]["revision"].take();
        let first = converge(&ns, "w", "one").await?;
        let second = converge(&ns, "w", "two").await?;

        let is_idle = |told: &Value| items(&told["passes"]).len() == 2 && told["nextInSeconds"].is_null();
        let told = until_told(&tenon, policy, "w", is_idle).await?;
        let version = |object: &Value| object["metadata"]["resourceVersion"].clone();
        let pass = items(&told["passes"])
            .iter()
            .find(|pass| pass["steps"]["items"][0]["resourceVersion"] == version(&second));
        let pass = pass.with_context(|| format!("no pass wrote the second version: {told}"))?;
        assert_eq!((&told["state"], &pass["revision"]), (&json!("reconciled"), &revision));
        assert!(items(&pass["wokenBy"]).contains(&json!("Widget ex-passes/w changed")), "{pass}");
        let seen = json!({"items": [{"key": "ex-passes/w", "resourceVersion": version(&first)}], "total": 1});
        assert_eq!(items(&pass["reads"]), [json!({"query": "get ConfigMap ex-passes/w", "objects": seen})]);
        let said = ending(&tenon.run(about(&tenon, policy, "w", &[])).await?);
        let written = format!("apply ConfigMap ex-passes/w: written, version {}", text(&version(&second)));
        ends_with(said, 0, &[&written, r#"data.value: "one" -> "two""#])?;

        let pause = |value: Value| json!({"metadata": {"annotations": {"tenon.dev/paused": value}}});
        ns.patch(WIDGET, "w", pause("true".into())).await?;
        put_widget(&ns, "w", "three").await?;
        converge(&ns, "later", "x").await?;
        let paused = until_told(&tenon, policy, "w", |told| told["state"] == "paused").await?;
        assert_eq!((&paused["passes"], ns.get(CONFIG_MAP, "w").await?), (&told["passes"], second));
        let refusal = record(&tenon, policy, "w", &[]).await.err().context("a paused object had a pass")?;
        assert!(refusal.to_string().contains("tenon.dev/paused"), "{refusal}");
        ns.patch(WIDGET, "w", pause(Value::Null)).await?;
        until_widget(&ns, "w", "three").await?;

        ns.put(CONFIG_MAP, "taken", json!({})).await?;
        put_widget(&ns, "taken", "x").await?;
        let told = until_told(&tenon, policy, "taken", |told| last(told)["result"] == "failed").await?;
        let steps = items(&last(&told)["steps"]);
        assert!(text(&steps[0]["error"]).contains("NotOurs") && steps[1]["outcome"] == "skipped", "{told}");
        assert!(
            told["nextInSeconds"].is_number() && last(&told)["nextInSeconds"].as_f64() > Some(0.0),
            "{told}"
        );

        ns.delete(WIDGET, "w").await?;
        until_told(&tenon, policy, "w", |told| {
            told["state"] == "unknown" && last(told).get("resourceVersion") == Some(&Value::Null)
        })
        .await?;
        for (key, more, code, expected) in [
            ("ex-passes/never", &[][..], 0, "there is no such Widget"),
            ("default/w", &[], 0, "does not work in that namespace"),
            ("w", &[], 0, "NAMESPACE/NAME"),
            ("ex-passes/w", &["--controller", "other"], 2, "no controller other; it runs widget"),
        ] {
            let output =
                tenon.run([&["explain", policy, key, "-n", &tenon.home.name], more].concat()).await?;
            ends_with(ending(&output), code, &[expected])?;
        }
        ns.patch(POLICY, policy, json!({"spec": {"state": "Paused"}})).await?;
        until_told(&tenon, policy, "later", |told| {
            told["state"] == "stopped" && last(told)["result"] == "done"
        })
        .await?;
        assert_eq!(tenon.home.list(EXPLANATION).await?, [] as [Value; 0]);
        Ok(())
    })
}

#[test]
fn a_failing_guests_log_is_shown_and_its_failure_replays() -> Result<()> {
    CLUSTER.test("ex-log", async |ns| {
        let (tenon, policy) = (Installation::new(&ns).await?, "ex-log");
        let _host = tenon.operator()?.spawn()?;
        tenon.deploy(policy, &files::fixture("unruly")?, json!({})).await?;
        put_stunt(&ns, "panic", "panic").await?;
        put_stunt(&ns, "flood", "flood-log").await?;
        let told = until_told(&tenon, policy, "panic", |told| last(told)["result"] == "failed").await?;
        assert!(text(&last(&told)["log"]["items"][0]["text"]).contains("the stunt went wrong"), "{told}");
        let told = until_told(&tenon, policy, "flood", |told| last(told)["result"] == "failed").await?;
        let log = &last(&told)["log"];
        assert!(
            last(&told).to_string().len() <= 16 << 10
                && log["total"].as_u64() > Some(items(log).len() as u64)
        );
        ends_with(
            ending(&tenon.run(about(&tenon, policy, "panic", &["--controller", "guard"])).await?),
            0,
            &["lacks the labels guarded=true"],
        )?;

        let (file, _) = record(&tenon, policy, "panic", &[]).await?;
        ends_with(replay(&file, None, &[]).await?, 0, &["the stunt went wrong", "the same"])
    })
}

#[test]
fn only_a_recording_holds_a_secrets_values() -> Result<()> {
    // In base64 this is `aHVudGVyLXR3by0x`.
    const VALUE: &str = "hunter-two-1";
    CLUSTER.test("ex-secret", async |ns| {
        let (tenon, policy) = (Installation::new(&ns).await?, "ex-secret");
        let _host = tenon.operator()?.spawn()?;
        tenon.deploy(policy, &files::fixture("puppet")?, json!({})).await?;
        ns.put(SECRET, "db", json!({"stringData": {"password": VALUE}})).await?;
        let spec = json!({"publish": "db", "secret": {"stringData": {"copy": VALUE}}});
        ns.put(STUNT, "s", json!({"spec": spec})).await?;
        let has_both =
            |told: &Value| items(&told["passes"]).iter().any(|pass| items(&pass["changes"]).len() == 2);
        let told = until_told(&tenon, policy, "s", has_both).await?.to_string();

        let (file, recording) = record(&tenon, policy, "s", &[]).await?;
        assert!(recording["objects"].to_string().contains("aHVudGVyLXR3by0x"));
        let (code, replayed) = replay(&file, None, &["-o", "json"]).await?;
        assert!(code == Some(0) && told.contains("(redacted)"), "{replayed} {told}");
        for shown in [told, replayed] {
            assert!(!shown.contains(VALUE) && !shown.contains("aHVudGVyLXR3by0x"), "{shown}");
        }
        Ok(())
    })
}
