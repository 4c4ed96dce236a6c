//! The smallest policy, from start to stop.

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use tenon_tests::{CONFIG_MAP, WIDGET};

use crate::support::{CLUSTER, converge, put_widget, start_widget, until_all_widgets, until_widget, written};

#[test]
fn two_hundred_widgets_take_one_pass_and_two_writes_each_and_none_at_rest_or_after_a_restart() -> Result<()> {
    CLUSTER.test("many-widgets", async |ns| {
        let names: Vec<_> = (0..200).map(|number| format!("w{number}")).collect();
        let create = async |names: &[String]| {
            let puts = stream::iter(names).map(|name| put_widget(&ns, name, name));
            puts.buffer_unordered(8).try_collect::<Vec<_>>().await
        };
        // Half arrive in the first list, and half as watch events.
        create(&names[..100]).await?;
        let mut host = start_widget(&ns).await?;
        create(&names[100..]).await?;
        assert_eq!(until_all_widgets(&ns).await?.len(), 200);

        // Watches are ordered, so once this one has converged the host has seen the echo of every write.
        converge(&ns, "sentinel", "at rest").await?;
        host.until_settled("widget", &names).await?;
        host.stop().await?;
        let (writes, log) = (ns.writes()?, host.log()?);
        for name in &names {
            let own = writes.iter().filter(|write| write.name == *name);
            let own: Vec<_> = own.map(|write| (&*write.verb, &*write.resource, write.code)).collect();
            assert_eq!(own, [("create", "configmaps", 201), ("update", "widgets/status", 200)], "{name}");
            assert_eq!(log.about("pass", name).count(), 1, "{name}");
        }
        assert_eq!(writes.len(), 2 * 201);

        let mut host = start_widget(&ns).await?;
        host.until_settled("widget", &names).await?;
        host.stop().await?;
        host.assert_no_diff(&ns, "widget").await?;
        assert_eq!(ns.writes()?[writes.len()..], []);
        Ok(())
    })
}

#[test]
fn a_deleted_or_edited_child_is_repaired_without_waking_any_other_object() -> Result<()> {
    CLUSTER.test("repair", async |ns| {
        let mut host = start_widget(&ns).await?;
        converge(&ns, "bystander", "calm").await?;
        let first = converge(&ns, "w", "right").await?;
        host.until_settled("widget", &["bystander", "w"]).await?;
        let passes = host.log()?.about("pass", "bystander").count();

        ns.delete(CONFIG_MAP, "w").await?;
        let second = until_widget(&ns, "w", "right").await?;
        assert_ne!(second["metadata"]["uid"], first["metadata"]["uid"]);

        ns.patch(CONFIG_MAP, "w", json!({"data": {"value": "wrong", "note": "kept"}})).await?;
        assert_eq!(until_widget(&ns, "w", "right").await?["data"]["note"], "kept");

        host.stop().await?;
        assert_eq!(written(&ns, "w")?, ["configmaps", "widgets/status", "configmaps", "configmaps"]);
        assert_eq!(host.log()?.about("pass", "bystander").count(), passes);
        Ok(())
    })
}

#[test]
fn a_status_that_someone_clears_comes_back_though_the_policy_is_not_shown_it() -> Result<()> {
    CLUSTER.test("status-cleared", async |ns| {
        let mut host = start_widget(&ns).await?;
        converge(&ns, "w", "right").await?;
        ns.patch_status(WIDGET, "w", json!({"observed": null, "error": "stale"})).await?;
        ns.until(WIDGET, "w", |widget| widget["status"] == json!({"observed": "right"})).await?;
        host.stop().await
    })
}

#[test]
fn the_child_of_a_deleted_widget_is_collected_and_stays_away() -> Result<()> {
    CLUSTER.test("collected", async |ns| {
        let mut host = start_widget(&ns).await?;
        converge(&ns, "w", "brief").await?;
        ns.delete(WIDGET, "w").await?;
        ns.until_gone(CONFIG_MAP, "w").await?;
        converge(&ns, "sentinel", "later").await?;
        ns.until_gone(CONFIG_MAP, "w").await?;
        host.until_settled("widget", &["w", "sentinel"]).await?;
        assert_eq!(ns.list(CONFIG_MAP).await?.len(), 1);
        Ok(())
    })
}

#[test]
fn sigterm_amid_work_stops_the_host_cleanly_and_the_next_one_repeats_no_write() -> Result<()> {
    CLUSTER.test("sigterm", async |ns| {
        for number in 0..40 {
            put_widget(&ns, &format!("w{number}"), "value").await?;
        }
        let mut host = start_widget(&ns).await?;
        host.until_logged("wrote", 1).await?;
        host.stop().await?;
        assert_eq!(host.log()?.lines("stopped").count(), 1);

        let mut host = start_widget(&ns).await?;
        until_all_widgets(&ns).await?;
        host.stop().await?;
        assert_eq!(ns.writes()?.len(), 2 * 40);
        Ok(())
    })
}
