//! Recording a pass, and replaying it with the same module and another.

use std::{fs, os::unix::fs::PermissionsExt};

use anyhow::Result;
use serde_json::{Value, json};
use tenon_tests::{Installation, block_on, files};

use super::{PASS_RECORDING, ends_with, items, record, replay, until_told};
use crate::support::{CLUSTER, converge};

/// A pass of `widget` that changes its value from `one` to `two`, without the module. Never rewrite it.
const VERSION_1: &str = "tests/e2e/explain/recording-v1.json";

#[test]
fn a_recorded_pass_replays_to_the_same_plan_and_shows_what_the_next_version_adds() -> Result<()> {
    CLUSTER.test("ex-replay", async |ns| {
        let (tenon, policy) = (Installation::new(&ns).await?, "ex-replay");
        let mut host = tenon.operator()?.spawn()?;
        tenon.deploy(policy, &files::policy("widget")?, json!({})).await?;
        converge(&ns, "w", "one").await?;
        let (file, _) = record(&tenon, policy, "w", &[]).await?;
        assert_eq!(file.metadata()?.permissions().mode() & 0o777, 0o600);
        let was_asked = |pass: &Value| items(&pass["wokenBy"]).contains(&json!("a request to record it"));
        let is_idle = |told: &Value| items(&told["passes"]).iter().any(was_asked) && told["nextInSeconds"].is_null();
        until_told(&tenon, policy, "w", is_idle).await?;

        let change = async {
            let requests = tenon.home.until_count(PASS_RECORDING, 1).await?;
            tenon.home.until(PASS_RECORDING, tenon_tests::name(&requests[0]), |it| it["status"]["waiting"] == true).await?;
            converge(&ns, "w", "two").await
        };
        let ((file, mut recording), _) = tokio::try_join!(record(&tenon, policy, "w", &["--wait"]), change)?;
        host.stop().await?;
        ends_with(replay(&file, None, &[]).await?, 0, &[r#"data.value: "one" -> "two""#, "The plan is the same"])?;
        let next = files::fixture("widget-next")?;
        let (code, said) = replay(&file, Some(&next), &["-o", "json"]).await?;
        let said: Value = serde_json::from_str(&said)?;
        let added = json!({"in": "both", "what": "apply ConfigMap ex-replay/w", "fields": [{"path": "data.upper", "new": "TWO"}]});
        assert_eq!((code, &said["result"], &said["differences"]), (Some(1), &json!("different"), &json!([added])));

        recording["module"]["digest"] = "sha256:other".into();
        fs::write(&file, recording.to_string())?;
        ends_with(replay(&file, None, &[]).await?, 2, &["corrupt: its module is not sha256:other"])
    })
}

#[test]
fn a_recording_of_the_first_format_still_replays_and_a_damaged_one_is_refused() -> Result<()> {
    block_on(async {
        // For these values it plans what `widget` did then, before that reported refusals in its status.
        let (stored, widget) = (files::repository(VERSION_1), files::fixture("widget-faulty")?);
        ends_with(replay(&stored, Some(&widget), &[]).await?, 0, &["The plan is the same"])?;
        ends_with(replay(&stored, None, &[]).await?, 2, &["does not include its module", "digest sha256:"])?;
        ends_with(
            replay(&stored, Some(&files::fixture("unruly")?), &[]).await?,
            2,
            &["no controller \"widget\""],
        )?;

        let (text, dir) = (fs::read_to_string(&stored)?, tempfile::tempdir()?);
        let mut unread: Value = serde_json::from_str(&text)?;
        unread["reads"] = json!([]);
        for (content, code, expected) in [
            (text[..text.len() / 2].to_owned(), 2, "is truncated"),
            (text.replacen("\"version\": 1,", "\"version\": 2,", 1), 2, "format version 2"),
            (text.replacen("\"seed\"", "\"sees\"", 1), 2, "corrupt at input (missing field `seed`"),
            (unread.to_string(), 1, "Inconclusive: the recording has no answer to\n  ? get ConfigMap"),
        ] {
            let path = dir.path().join("edited.json");
            fs::write(&path, content)?;
            ends_with(replay(&path, Some(&widget), &[]).await?, code, &[expected])?;
        }
        ends_with(replay("/dev/zero".as_ref(), None, &[]).await?, 2, &["larger than 64 MiB"])
    })
}
