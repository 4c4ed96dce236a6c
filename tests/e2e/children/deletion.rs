//! The children of a parent that is being deleted, and the dependents of a child.

use anyhow::{Context, Result};
use futures::future::try_join_all;
use kube::api::DeleteParams;
use serde_json::{Value, json};
use tenon_tests::{CLAIM, CONFIG_MAP, JOB, Kind, Namespace, POD, WIDGET, files, name, owners, uid};

use super::{assert_free, requests, until_collected};
use crate::{
    faults::Lag,
    player::{NAMES, Player, config_map, launch, object, step, step_with},
    support::{CLUSTER, STUNT, converge, put_widget, start_widget, until_all_widgets},
};

/// Runs a test with both watches on time, with the parents' late, and with the children's late.
fn in_every_order(
    namespace: &str,
    parent: Kind,
    test: impl AsyncFn(&Namespace, Option<&Lag>) -> Result<()>,
) -> Result<()> {
    CLUSTER.test(namespace, async |ns| {
        let late = async |kind: Kind| {
            let ns = ns.cluster.namespace(&format!("{namespace}-late-{}", kind.plural)).await?;
            test(&ns, Some(&Lag::of(&ns, kind).await?)).await
        };
        tokio::try_join!(test(&ns, None), late(parent), late(CONFIG_MAP)).map(drop)
    })
}

async fn start_player(ns: &Namespace, lag: Option<&Lag>) -> Result<Player> {
    Player::start_from(ns, lag.into_iter().fold(launch(ns, NAMES[0])?, |host, lag| lag.slow(host))).await
}

/// Lets the host hear of all that has happened, and act on it, and stops it.
async fn finish(mut player: Player, lag: Option<&Lag>) -> Result<()> {
    if let Some(lag) = lag {
        lag.until_over().await?;
    }
    player.play("sentinel", &[]).await?;
    player.host.until_settled(NAMES[0], &["sentinel"]).await?;
    player.host.stop().await
}

fn nine(verb: &str) -> Vec<Value> {
    (0..9).map(|number| step(verb, &config_map(&format!("{verb}{number}")))).collect()
}

#[test]
fn twenty_widgets_deleted_with_orphaning_leave_every_child_whichever_watch_is_late() -> Result<()> {
    in_every_order("orphan-widgets", WIDGET, async |ns, lag| {
        let names: Vec<_> = (0..20).map(|number| format!("w{number}")).collect();
        try_join_all(names.iter().map(|name| put_widget(ns, name, name))).await?;
        let host = lag.into_iter().fold(ns.host(&[files::policy("widget")?])?, |host, lag| lag.slow(host));
        let mut host = host.start().await?;
        let children = until_all_widgets(ns).await?;
        until_collected(ns).await?;

        let orphan = DeleteParams::orphan();
        try_join_all(names.iter().map(|name| ns.delete_with(WIDGET, name, &orphan))).await?;
        ns.until_count(WIDGET, 0).await?;
        converge(ns, "sentinel", "later").await?;
        if let Some(lag) = lag {
            lag.until_over().await?;
        }
        host.until_settled("widget", &["sentinel"]).await?;
        host.stop().await?;
        for child in &children {
            assert_free(ns, CONFIG_MAP, child).await?;
        }
        Ok(())
    })
}

#[test]
fn an_orphaned_claim_stays_even_if_the_policy_adopts_and_the_parent_lingers() -> Result<()> {
    CLUSTER.test("orphan-claims", async |ns| {
        let mut player = Player::start(&ns).await?;
        let [plain, adopted] = ["plain", "adopted"].map(|name| object(CLAIM, name, json!({})));
        player.play("s", &[step("apply", &plain), step_with("apply", &adopted, "adopt")]).await?;
        let claims = ns.until_count(CLAIM, 2).await?;
        ns.until_collected(CLAIM, plain).await?;

        let hold = json!(["example.com/hold"]);
        ns.patch(STUNT, "s", json!({"metadata": {"finalizers": hold}})).await?;
        ns.delete_with(STUNT, "s", &DeleteParams::orphan()).await?;
        ns.until(STUNT, "s", |stunt| stunt["metadata"]["finalizers"] == hold).await?;
        // To the next host, nothing on the parent says how it was deleted.
        player.host.stop().await?;
        player.resume().await?;
        player.host.until_settled(NAMES[0], &["s"]).await?;
        ns.patch(STUNT, "s", json!({"metadata": {"finalizers": null}})).await?;
        finish(player, None).await?;
        for claim in &claims {
            assert_free(&ns, CLAIM, claim).await?;
        }
        Ok(())
    })
}

#[test]
fn cleanup_deletes_no_child_of_a_parent_deleted_with_orphaning_whichever_watch_is_late() -> Result<()> {
    in_every_order("orphan-cleanup", STUNT, async |ns, lag| {
        let player = start_player(ns, lag).await?;
        player.perform("s", json!({"steps": nine("apply"), "cleanup": [{"do": "prune"}]})).await?;
        let children = ns.until_count(CONFIG_MAP, 9).await?;
        until_collected(ns).await?;

        ns.delete_with(STUNT, "s", &DeleteParams::orphan()).await?;
        ns.until_gone(STUNT, "s").await?;
        finish(player, lag).await?;
        for child in &children {
            assert_free(ns, CONFIG_MAP, child).await?;
        }
        Ok(())
    })
}

#[test]
fn no_child_is_made_again_during_a_foreground_deletion_whichever_watch_is_late() -> Result<()> {
    in_every_order("foreground", STUNT, async |ns, lag| {
        let player = start_player(ns, lag).await?;
        player.play("applies", &nine("apply")).await?;
        player.play("creates", &nine("create")).await?;
        until_collected(ns).await?;
        let made = requests(ns, CONFIG_MAP)?;
        assert_eq!(made.len(), 18);

        for stunt in ["applies", "creates"] {
            ns.delete_with(STUNT, stunt, &DeleteParams::foreground()).await?;
        }
        ns.until_count(STUNT, 0).await?;
        finish(player, lag).await?;
        ns.until_count(CONFIG_MAP, 0).await?;
        assert_eq!(requests(ns, CONFIG_MAP)?, made);
        assert_eq!(ns.events("ReconcileFailed").await?, [Value::Null; 0]);
        Ok(())
    })
}

#[test]
fn a_widget_that_waits_in_the_foreground_does_not_get_its_child_back() -> Result<()> {
    CLUSTER.test("foreground-widget", async |ns| {
        let mut host = start_widget(&ns).await?;
        let child = converge(&ns, "w", "brief").await?;
        let metadata = json!({"finalizers": ["example.com/hold"], "ownerReferences": child["metadata"]["ownerReferences"]});
        ns.put(CONFIG_MAP, "slow", json!({"metadata": metadata})).await?;
        until_collected(&ns).await?;

        ns.delete_with(WIDGET, "w", &DeleteParams::foreground()).await?;
        ns.until_gone(CONFIG_MAP, "w").await?;
        converge(&ns, "sentinel", "later").await?;
        host.until_settled("widget", &["w", "sentinel"]).await?;
        ns.patch(CONFIG_MAP, "slow", json!({"metadata": {"finalizers": null}})).await?;
        ns.until_gone(WIDGET, "w").await?;
        host.stop().await?;
        assert_eq!(requests(&ns, CONFIG_MAP)?, ["create 201", "create 201"]);
        Ok(())
    })
}

#[test]
fn cleanup_makes_its_backup_job_once_however_the_parent_is_deleted() -> Result<()> {
    CLUSTER.test("backup-job", async |ns| {
        let mut player = Player::start(&ns).await?;
        let ways = [
            ("background", DeleteParams::background()),
            ("foreground", DeleteParams::foreground()),
            ("orphan", DeleteParams::orphan()),
        ];
        for (way, params) in &ways {
            let backup = step("create", &object(JOB, way, json!({})));
            let spec = json!({"steps": [step("apply", &config_map(way))], "cleanup": [backup]});
            let stunt = player.perform(way, spec).await?;
            until_collected(&ns).await?;
            ns.delete_with(STUNT, way, params).await?;

            let job = ns.until(JOB, way, |_| true).await?;
            let finalizers = ns.get(STUNT, way).await?["metadata"]["finalizers"].take();
            assert_eq!(finalizers, json!(["test.example.com/cleanup"]), "{way}");
            player.assert_quiet(&[way]).await?;
            let now = ns.get(JOB, way).await?;
            assert_eq!((uid(&now), owners(&now)), (uid(&job), vec![uid(&stunt)]), "{way}");

            player.ask(way, json!({"cleanup": [{"do": "prune"}]})).await?;
            ns.until_gone(STUNT, way).await?;
        }
        player.host.stop().await?;
        assert_eq!(requests(&ns, JOB)?, ["create 201", "delete 200"].repeat(ways.len()));
        assert_eq!(ns.list(CONFIG_MAP).await?.iter().map(name).collect::<Vec<_>>(), ["orphan"]);
        assert_eq!(ns.events("ReconcileFailed").await?, [Value::Null; 0]);
        Ok(())
    })
}

#[test]
fn the_pods_of_a_deleted_or_pruned_job_go_with_it_unless_the_step_orphans_them() -> Result<()> {
    CLUSTER.test("job-pods", async |ns| {
        let player = Player::start(&ns).await?;
        let jobs = ["deleted", "orphaned", "pruned"]
            .map(|name| object(JOB, name, json!({"spec": {"completions": 1}})));
        player.play("s", &jobs.each_ref().map(|job| step("create", job))).await?;
        let pods = ns.until_count(POD, jobs.len()).await?;
        let spared = pods.iter().find(|pod| name(pod).starts_with("orphaned")).context("it has no Pod")?;
        ns.until_collected(POD, object(POD, "sample", json!({}))).await?;

        player.play("s", &[step("delete", &jobs[0]), step_with("delete", &jobs[1], "orphan")]).await?;
        ns.until_count(JOB, 1).await?;
        player.play("s", &[json!({"do": "prune"})]).await?;
        ns.until_count(JOB, 0).await?;
        ns.until_count(POD, 1).await?;
        assert_free(&ns, POD, spared).await
    })
}
