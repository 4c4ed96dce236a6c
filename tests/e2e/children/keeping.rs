//! Children that a policy releases, and children that people mark to be kept.

use anyhow::Result;
use kube::api::DeleteParams;
use serde_json::{Value, json};
use tenon_tests::{
    Backup, CONFIG_MAP, DEPLOYMENT, Kind, Namespace, POD, WEB_APP, WIDGET, files, owners, text, uid,
};

use super::{assert_free, until_collected};
use crate::{
    faults::Lag,
    player::{MARKS, NAMES, Player, config_map, launch, object, step, step_with},
    support::{CLUSTER, STUNT, converge, start_widget},
    webapp::is_available,
};

/// Marks a child, and waits until the host has taken its owner reference off.
async fn keep(ns: &Namespace, kind: Kind, name: &str, (key, value): (&str, &str)) -> Result<Value> {
    ns.patch(kind, name, json!({"metadata": {"annotations": {key: value}}})).await?;
    ns.until(kind, name, |child| owners(child).is_empty()).await
}

async fn unmark(ns: &Namespace, name: &str) -> Result<Value> {
    ns.patch(CONFIG_MAP, name, json!({"metadata": {"annotations": {MARKS[0].0: null}}})).await
}

#[test]
fn an_unowned_apply_releases_a_child_however_it_was_made_and_leaves_other_owners() -> Result<()> {
    CLUSTER.test("release", async |ns| {
        let mut player = Player::start(&ns).await?;
        let [applied, created, restored, shared] =
            ["applied", "created", "restored", "shared"].map(config_map);
        let steps = [
            step("apply", &applied),
            step("create", &created),
            step("apply", &restored),
            step("apply", &shared),
        ];
        player.play("s", &steps).await?;
        player.host.stop().await?;
        ns.restore(CONFIG_MAP, "restored", Backup::Managed).await?;
        let other = ns.put(CONFIG_MAP, "other", json!({})).await?;
        let reference = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "other", "uid": uid(&other)});
        ns.put(CONFIG_MAP, "shared", json!({"metadata": {"ownerReferences": [reference]}})).await?;
        let before = ns.list(CONFIG_MAP).await?;
        player.resume().await?;

        let steps = [applied, created, restored, shared].map(|child| step_with("apply", &child, "unowned"));
        player.play("s", &steps).await?;
        assert_eq!(owners(&ns.get(CONFIG_MAP, "shared").await?), [uid(&other)]);
        player.assert_at_rest(&["s"]).await?;
        ns.delete_with(STUNT, "s", &DeleteParams::foreground()).await?;
        ns.until_gone(STUNT, "s").await?;
        for child in &before[..4] {
            assert_free(&ns, CONFIG_MAP, child).await?;
        }
        Ok(())
    })
}

#[test]
fn a_kept_child_of_a_widget_is_still_updated_and_outlives_it() -> Result<()> {
    CLUSTER.test("keep-widget", async |ns| {
        let mut host = start_widget(&ns).await?;
        let ways = [("a", MARKS[0], DeleteParams::background()), ("b", MARKS[1], DeleteParams::foreground())];
        let mut kept = Vec::new();
        for (name, mark, params) in ways {
            converge(&ns, name, "first").await?;
            kept.push(keep(&ns, CONFIG_MAP, name, mark).await?);
            assert_eq!(owners(&converge(&ns, name, "second").await?), [""; 0]);
            ns.delete_with(WIDGET, name, &params).await?;
            ns.until_gone(WIDGET, name).await?;
        }
        // With no parent to go back to, a child that loses its mark must not be handed to the collector.
        unmark(&ns, "a").await?;
        converge(&ns, "sentinel", "later").await?;
        host.until_settled("widget", &["sentinel"]).await?;
        host.stop().await?;
        for child in &kept {
            assert_free(&ns, CONFIG_MAP, child).await?;
        }
        Ok(())
    })
}

#[test]
fn a_widget_that_is_made_again_takes_up_the_child_that_was_kept() -> Result<()> {
    CLUSTER.test("keep-successor", async |ns| {
        let _host = start_widget(&ns).await?;
        converge(&ns, "w", "first").await?;
        let kept = keep(&ns, CONFIG_MAP, "w", MARKS[0]).await?;
        ns.delete(WIDGET, "w").await?;
        converge(&ns, "w", "second").await?;
        assert_free(&ns, CONFIG_MAP, &kept).await?;

        unmark(&ns, "w").await?;
        let widget = ns.get(WIDGET, "w").await?;
        ns.until(CONFIG_MAP, "w", |child| owners(child) == [uid(&widget)]).await.map(drop)
    })
}

#[test]
fn a_kept_child_that_no_step_names_loses_its_reference_stays_a_child_and_gets_it_back() -> Result<()> {
    CLUSTER.test("keep-unnamed", async |ns| {
        let mut player = Player::start(&ns).await?;
        let stunt = player.play("s", &[step("create", &config_map("c"))]).await?;
        let references = ns.get(CONFIG_MAP, "c").await?["metadata"]["ownerReferences"].take();
        player.play("s", &[]).await?;
        keep(&ns, CONFIG_MAP, "c", MARKS[0]).await?;

        assert_eq!(player.play("s", &[json!({"do": "list"})]).await?["status"]["children"], json!(["c"]));
        player.assert_at_rest(&["s"]).await?;
        player.play("s", &[]).await?;
        unmark(&ns, "c").await?;
        let child = ns.until(CONFIG_MAP, "c", |child| owners(child) == [uid(&stunt)]).await?;
        assert_eq!(child["metadata"]["ownerReferences"], references);
        ns.delete(STUNT, "s").await?;
        ns.until_gone(CONFIG_MAP, "c").await
    })
}

#[test]
fn a_step_that_would_remove_a_kept_object_sends_nothing_succeeds_and_says_so() -> Result<()> {
    CLUSTER.test("keep-steps", async |ns| {
        let player = Player::start(&ns).await?;
        let cases =
            [("delete", CONFIG_MAP, MARKS[0]), ("prune", CONFIG_MAP, MARKS[1]), ("evict", POD, MARKS[0])];
        for (verb, kind, mark) in cases {
            let name = format!("not-to-{verb}");
            let child = object(kind, &name, json!({}));
            player.play(verb, &[step("apply", &child)]).await?;
            let kept = keep(&ns, kind, &name, mark).await?;

            player.play(verb, &[step(verb, &child)]).await?;
            let event = ns.until_event("Kept", verb).await?;
            assert!(event["type"] == "Warning" && text(&event["message"]).contains(&name), "{event}");
            assert_free(&ns, kind, &kept).await?;
        }
        let removals =
            ns.writes()?.into_iter().filter(|it| it.verb == "delete" || it.resource == "pods/eviction");
        assert_eq!(removals.collect::<Vec<_>>(), []);

        unmark(&ns, "not-to-delete").await?;
        ns.until_gone(CONFIG_MAP, "not-to-delete").await
    })
}

#[test]
fn a_mark_that_the_host_has_not_heard_of_yet_still_stops_a_delete() -> Result<()> {
    CLUSTER.test("keep-late", async |ns| {
        let lag = Lag::of(&ns, CONFIG_MAP).await?;
        let launch = launch(&ns, NAMES[0])?;
        let player = Player::start_from(&ns, lag.slow(launch)).await?;
        player.play("s", &[step("apply", &config_map("c"))]).await?;

        let mark = json!({"metadata": {"annotations": {MARKS[0].0: MARKS[0].1}}});
        let marked = ns.patch(CONFIG_MAP, "c", mark).await?;
        player.play("s", &[json!({"do": "prune"})]).await?;
        assert_eq!(uid(&ns.get(CONFIG_MAP, "c").await?), uid(&marked));
        Ok(())
    })
}

#[test]
fn an_object_that_helm_was_told_to_keep_is_adopted_without_an_owner_and_cleanup_ends_without_it() -> Result<()>
{
    CLUSTER.test("keep-helm", async |ns| {
        let marked = json!({"metadata": {"annotations": {MARKS[1].0: MARKS[1].1}}});
        let theirs = ns.create_as("helm", CONFIG_MAP, object(CONFIG_MAP, "theirs", marked)).await?;
        let mut player = Player::start(&ns).await?;
        let adopt = step_with("apply", &config_map("theirs"), "adopt");
        let steps = [adopt, step("apply", &config_map("ours")), json!({"do": "list"})];
        player.perform("s", json!({"steps": steps, "cleanup": [{"do": "prune"}]})).await?;
        ns.until(STUNT, "s", |stunt| stunt["status"]["children"] == json!(["ours", "theirs"])).await?;
        assert_free(&ns, CONFIG_MAP, &theirs).await?;
        player.assert_at_rest(&["s"]).await?;

        ns.delete(STUNT, "s").await?;
        ns.until_gone(STUNT, "s").await?;
        until_collected(&ns).await?;
        assert_eq!(ns.find(CONFIG_MAP, "ours").await?, None);
        assert_free(&ns, CONFIG_MAP, &theirs).await
    })
}

#[test]
fn the_ordered_cleanup_of_a_web_app_goes_past_a_kept_child() -> Result<()> {
    CLUSTER.test("keep-webapp", async |ns| {
        let settings = json!({"cleanupStrategy": "finalizer"});
        let _host = ns.host(&[files::policy("webapp")?])?.settings("webapp", &settings)?.start().await?;
        ns.put(WEB_APP, "blog", json!({"spec": {"image": "blog:1", "replicas": 0}})).await?;
        ns.until(WEB_APP, "blog", is_available).await?;
        let kept = keep(&ns, DEPLOYMENT, "blog", MARKS[0]).await?;
        let changed = ns.patch(WEB_APP, "blog", json!({"spec": {"image": "blog:2"}})).await?;
        ns.until(WEB_APP, "blog", |app| is_available(app) && app["spec"] == changed["spec"]).await?;

        ns.delete(WEB_APP, "blog").await?;
        ns.until_gone(WEB_APP, "blog").await?;
        ns.until_count(CONFIG_MAP, 0).await?;
        assert_free(&ns, DEPLOYMENT, &kept).await
    })
}

#[test]
fn a_kept_child_cannot_be_adopted_from_its_parent_and_is_still_applied_by_its_cleanup() -> Result<()> {
    CLUSTER.test("keep-exclusive", async |ns| {
        let player = Player::start(&ns).await?;
        let with = |value: &str| object(CONFIG_MAP, "c", json!({"data": {"by": value}}));
        let spec =
            json!({"steps": [step("apply", &with("a"))], "cleanup": [step("apply", &with("cleanup"))]});
        player.perform("a", spec).await?;
        keep(&ns, CONFIG_MAP, "c", MARKS[1]).await?;

        player.ask("b", json!({"steps": [step_with("apply", &with("b"), "adopt")]})).await?;
        let event = ns.until_event("ReconcileFailed", "b").await?;
        assert!(text(&event["message"]).contains("kept for another controller"), "{event}");
        assert_eq!(ns.get(CONFIG_MAP, "c").await?["data"]["by"], "a");

        ns.delete(STUNT, "a").await?;
        let child = ns.until(CONFIG_MAP, "c", |child| child["data"]["by"] == "cleanup").await?;
        assert_eq!(owners(&child), [""; 0]);
        Ok(())
    })
}
