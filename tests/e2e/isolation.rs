//! A guest that misbehaves fails only the object that it misbehaves on.

use anyhow::Result;
use serde_json::json;
use tenon_tests::{CONFIG_MAP, files, text};

use crate::support::{CLUSTER, converge, put_stunt};

/// Each act, and what the host must say of it.
const MISDEEDS: [(&str, &[&str]); 8] = [
    ("hoard", &["exceeded its limit of", "bytes of memory"]),
    ("recurse", &["overflowed its stack"]),
    ("panic", &["panicked at", "the stunt went wrong"]),
    ("flood-steps", &["exceeded its limit of", "planned writes"]),
    ("flood-bytes", &["exceeded its limit of", "plan bytes"]),
    ("flood-log", &["exceeded its limit of", "log bytes"]),
    ("overstep", &["plan refused", "ConfigMap", "delete"]),
    ("loop", &["exceeded its limit of", "CPU time"]),
];

#[test]
fn each_misdeed_fails_only_its_object_and_is_named_while_other_work_goes_on() -> Result<()> {
    CLUSTER.test("misdeeds", async |ns| {
        let launch = ns.host(&[files::fixture("unruly")?, files::policy("widget")?])?;
        let mut host = launch.settings("unruly", &json!({"greeting": "ahoy"}))?.start().await?;
        let bystander = ns.put(CONFIG_MAP, "bystander", json!({})).await?;

        for (act, parts) in MISDEEDS {
            let (name, sibling) = (format!("bad-{act}"), format!("beside-{act}"));
            put_stunt(&ns, &name, act).await?;
            let line = host.until(&name, |log| log.about("pass failed", &name).next().cloned()).await?;
            let event = ns.until_event("ReconcileFailed", &name).await?;
            assert_eq!((text(&line["policy"]), text(&event["type"])), ("unruly", "Warning"));
            for part in parts {
                assert!(text(&line["cause"]).contains(part), "{part:?} is missing from {line}");
            }
            for part in parts.iter().chain(&["unruly", &name]) {
                assert!(text(&event["message"]).contains(part), "{part:?} is missing from {event}");
            }

            // The object is still failing and being retried.
            converge(&ns, "widget", act).await?;
            put_stunt(&ns, &sibling, "behave").await?;
            ns.until(CONFIG_MAP, &sibling, |child| child["data"]["greeting"] == "ahoy").await?;
            assert_eq!(ns.find(CONFIG_MAP, &name).await?, None, "a failed pass's plan was carried out");

            put_stunt(&ns, &name, "behave").await?;
            ns.until(CONFIG_MAP, &name, |_| true).await?;
        }

        host.stop().await?;
        assert_eq!(ns.get(CONFIG_MAP, "bystander").await?, bystander);
        assert_eq!(
            host.log()?.lines("pass failed").find(|line| !text(&line["object"]).contains("bad-")),
            None
        );
        Ok(())
    })
}
