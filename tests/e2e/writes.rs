//! Writes that the host holds back.

use anyhow::{Result, ensure};
use serde_json::json;
use tenon_tests::{CONFIG_MAP, Kind, WIDGET, eventually, files, text};

use crate::support::{
    CLUSTER, converge, put_stunt, put_widget, start_unruly, start_widget, until_widget, written,
};

const QUOTA: Kind = Kind::new("v1", "ResourceQuota", "resourcequotas");

#[test]
fn a_dry_run_says_what_it_would_write_and_stores_nothing() -> Result<()> {
    CLUSTER.test("dry-run", async |ns| {
        let before = put_widget(&ns, "w", "value").await?;
        let mut host = ns.host(&[files::policy("widget")?])?.args(["--dry-run"]).start().await?;
        host.until_settled("widget", &["w"]).await?;
        host.stop().await?;

        let log = host.log()?;
        let planned = log.about("would write", "w").map(|line| (text(&line["verb"]), text(&line["kind"])));
        assert_eq!(planned.collect::<Vec<_>>(), [("apply", "ConfigMap"), ("status", "Widget")]);
        assert!(log.lines("would write").all(|line| line["to"] == format!("{}/w", ns.name)));
        assert_eq!(log.lines("wrote").count(), 0);
        assert_eq!(ns.writes()?.iter().find(|write| !write.dry_run), None);
        assert_eq!(ns.find(CONFIG_MAP, "w").await?, None);
        assert_eq!(ns.get(WIDGET, "w").await?, before);
        Ok(())
    })
}

#[test]
fn a_value_that_the_server_normalises_causes_no_loop_and_no_write_after_a_restart() -> Result<()> {
    CLUSTER.test("normalised", async |ns| {
        let mut host = start_unruly(&ns).await?;
        put_stunt(&ns, "q", "quota").await?;
        ns.until(QUOTA, "q", |quota| quota["spec"]["hard"]["cpu"] == "1").await?;
        put_stunt(&ns, "sentinel", "quota").await?;
        ns.until(QUOTA, "sentinel", |_| true).await?;
        host.until_settled("unruly", &["q", "sentinel"]).await?;
        host.stop().await?;
        // The apply, and the note of what the server made of it.
        assert_eq!(written(&ns, "q")?.iter().filter(|resource| *resource == "resourcequotas").count(), 2);

        let writes = ns.writes()?;
        let mut host = start_unruly(&ns).await?;
        host.until_settled("unruly", &["q", "sentinel"]).await?;
        assert_eq!(ns.writes()?, writes);

        ns.patch(QUOTA, "q", json!({"spec": {"hard": {"cpu": "7"}}})).await?;
        ns.until(QUOTA, "q", |quota| quota["spec"]["hard"]["cpu"] == "1").await.map(drop)
    })
}

#[test]
fn an_object_of_the_same_name_is_left_alone_until_its_author_removes_it() -> Result<()> {
    CLUSTER.test("not-ours", async |ns| {
        let theirs = ns.put(CONFIG_MAP, "w", json!({"data": {"value": "theirs"}})).await?;
        let _host = start_widget(&ns).await?;
        put_widget(&ns, "w", "ours").await?;
        let event = ns.until_event("ReconcileFailed", "w").await?;
        assert!(text(&event["message"]).contains("ConfigMap not-ours/w"), "{event}");
        assert_eq!(ns.get(CONFIG_MAP, "w").await?, theirs);
        let error = "apply ConfigMap not-ours/w: it exists and this policy did not write it";
        assert_eq!(ns.get(WIDGET, "w").await?["status"], json!({"error": error}));
        assert_eq!(written(&ns, "w")?.len(), 1);

        ns.delete(CONFIG_MAP, "w").await?;
        until_widget(&ns, "w", "ours").await.map(drop)
    })
}

#[test]
fn objects_outside_the_hosts_namespaces_are_left_alone() -> Result<()> {
    CLUSTER.test("confined", async |ns| {
        let outside = ns.cluster.namespace("confined-outside").await?;
        put_widget(&outside, "w", "value").await?;
        let mut host = start_widget(&ns).await?;
        converge(&ns, "w", "value").await?;
        host.until_settled("widget", &["w"]).await?;
        host.stop().await?;
        assert_eq!(outside.writes()?, []);
        Ok(())
    })
}

#[test]
fn an_object_that_keeps_rewriting_itself_is_slowed_down() -> Result<()> {
    CLUSTER.test("restless", async |ns| {
        let mut host = start_unruly(&ns).await?;
        put_stunt(&ns, "restless", "stamp").await?;
        let event = ns.until_event("SlowedDown", "restless").await?;
        assert_eq!(event["type"], "Warning");
        let line = host.until_logged("slowed down", 1).await?;
        assert!(text(&event["message"]).contains(text(&line["cause"])), "{event} lacks the cause in {line}");

        // At full speed it would write at least as often as this object, which waits for a poll each time.
        let before = written(&ns, "restless")?.len();
        for round in 0..30 {
            let name = format!("calm{round}");
            put_stunt(&ns, &name, "behave").await?;
            ns.until(CONFIG_MAP, &name, |_| true).await?;
        }
        let since = written(&ns, "restless")?.len() - before;
        assert!(since < 30, "{since} more writes");
        Ok(())
    })
}

#[test]
fn an_object_that_fights_another_writer_is_slowed_down() -> Result<()> {
    CLUSTER.test("fight", async |ns| {
        let mut host = start_widget(&ns).await?;
        converge(&ns, "w", "ours").await?;
        let event = eventually("the host gives way", async || {
            ns.patch(CONFIG_MAP, "w", json!({"data": {"value": "theirs"}})).await?;
            let mut events = ns.events("SlowedDown").await?;
            ensure!(!events.is_empty(), "it fights on");
            Ok(events.remove(0))
        })
        .await?;
        assert_eq!((text(&event["type"]), text(&event["involvedObject"]["name"])), ("Warning", "w"));
        assert!(text(&event["message"]).contains("ConfigMap"), "{event}");
        host.until_logged("slowed down", 1).await?;

        // Slowed down is not given up.
        until_widget(&ns, "w", "ours").await.map(drop)
    })
}
