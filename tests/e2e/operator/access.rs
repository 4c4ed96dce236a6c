//! A policy has its account's rights, and no others.

use anyhow::{Result, ensure};
use serde_json::json;
use tenon_tests::{
    CONFIG_MAP, Host, Installation, Namespace, POLICY, ROLE, ROLE_BINDING, WIDGET, condition, eventually,
    files, name,
};

use super::{RUNNING, WITH_METRICS, until_refused, until_result, until_route};
use crate::support::{CLUSTER, STUNT, converge, put_stunt, put_widget, until_widget};

/// Waits until the host has exactly these watches for its policies, as `KIND COUNT`.
async fn until_watches(host: &mut Host, expected: &[&str]) -> Result<()> {
    until_route(host, "/metrics", |metrics| {
        let series = metrics.lines().filter(|line| line.starts_with("tenon_cache_watches{"));
        let counts = series.filter_map(|line| Some(line.split_once("kind=\"")?.1.replace("\"}", "")));
        let mut counts: Vec<_> = counts.filter(|count| !count.starts_with("ReconcilePolicy")).collect();
        counts.sort();
        counts == expected
    })
    .await
}

/// Keeps a `widget` policy writing until the API server has learnt of a revocation, and the policy has stopped.
async fn until_a_write_is_refused(ns: &Namespace, policy: &str) -> Result<()> {
    eventually("a refused write stops the policy", async || {
        put_widget(ns, "w", &fastrand::u64(..).to_string()).await?;
        ensure!(condition(&ns.get(POLICY, policy).await?, "Ready") == "False/Forbidden", "it runs");
        Ok(())
    })
    .await
}

#[test]
fn a_policy_reads_and_writes_nothing_past_its_account_though_another_has_the_kind_cached() -> Result<()> {
    CLUSTER.test("op-confined", async |ns| {
        let tenon = Installation::new(&ns).await?;
        let mut host = tenon.operator()?.spawn()?;
        tenon.deploy("entitled", &files::policy("widget")?, json!({})).await?;
        converge(&ns, "w", "private").await?;

        // ConfigMaps are a required kind of the first module, and an optional one of the second.
        let (required, optional) = (files::fixture("unruly")?, files::fixture("unruly-next")?);
        for (name, module) in [("needs", &required), ("wants", &optional)] {
            tenon.authorise_without(name, module, "configmaps").await?;
            tenon.put(name, json!({"module": tenon.stage(module)?})).await?;
        }
        until_refused(&tenon, "needs", "Forbidden", "list configmaps in op-confined").await?;
        ns.put(STUNT, "reader", json!({"spec": {"read": "w"}})).await?;
        ns.put(STUNT, "deleter", json!({"spec": {"delete": ["w"], "blindly": true}})).await?;
        until_result(&ns, "reader", "forbidden").await?;
        ns.until_event("ReconcileFailed", "deleter").await?;

        // The reply to another policy's write is a second way into the cache.
        converge(&ns, "w", "still private").await?;
        ns.delete(STUNT, "deleter").await?;
        ns.put(STUNT, "later", json!({"spec": {"read": "w"}})).await?;
        until_result(&ns, "later", "forbidden").await?;
        let log = host.log()?;
        assert_eq!(
            log.lines("pass").find(|line| line["policy"] == "needs" || line["controller"] == "config"),
            None
        );
        let account = |name| format!("system:serviceaccount:op-confined-host:{name}");
        let writes = ns.writes()?;
        assert!(writes.iter().any(|write| write.verb == "delete"));
        for write in writes {
            let is_entitled = write.name == "w" && write.verb != "delete";
            assert_eq!(write.acting_as, account(if is_entitled { "entitled" } else { "wants" }), "{write:?}");
            assert!(write.verb != "delete" || write.code == 403, "{write:?}");
        }

        tenon.authorise("wants", &optional).await?;
        until_result(&ns, "reader", "still private").await?;
        host.until("its controller sees the ConfigMap", |log| {
            log.about("pass", "w").find(|line| line["controller"] == "config").map(drop)
        })
        .await
    })
}

#[test]
fn a_policy_stops_when_its_rights_are_revoked_and_starts_when_they_are_granted() -> Result<()> {
    CLUSTER.test("op-revoked", async |ns| {
        let (tenon, module) = (Installation::new(&ns).await?, files::policy("widget")?);
        let mut host = tenon.operator()?.args(WITH_METRICS).spawn()?;
        let source = tenon.stage(&module)?;
        tenon.put("revoked", json!({"module": source, "serviceAccountName": "tenon"})).await?;
        until_refused(&tenon, "revoked", "InvalidSpec", "the host's own account").await?;
        tenon.put("revoked", json!({"module": source})).await?;
        until_refused(&tenon, "revoked", "AccountMissing", "op-revoked-host/revoked").await?;
        let granted = tenon.authorise("revoked", &module).await?;
        converge(&ns, "w", "granted").await?;
        // It joins the watch of ConfigMaps that runs as the first account.
        tenon.deploy("neighbour", &files::fixture("unruly")?, json!({})).await?;
        tenon.until("neighbour", RUNNING).await?;

        for binding in granted.iter().filter(|object| object["kind"] == "RoleBinding") {
            ns.delete(ROLE_BINDING, name(binding)).await?;
        }
        until_a_write_is_refused(&ns, "revoked").await?;
        until_watches(&mut host, &["ConfigMap 1", "ResourceQuota 1", "Secret 1", "Stunt 1"]).await?;
        put_widget(&ns, "missed", "while stopped").await?;
        put_stunt(&ns, "s", "behave").await?;
        let first = ns.until(CONFIG_MAP, "s", |_| true).await?["metadata"]["uid"].take();
        ns.delete(CONFIG_MAP, "s").await?;
        ns.until(CONFIG_MAP, "s", |child| child["metadata"]["uid"] != first).await?;
        assert!(ns.get(WIDGET, "missed").await?["status"].is_null());

        tenon.authorise("revoked", &module).await?;
        until_widget(&ns, "missed", "while stopped").await?;
        tenon.until("revoked", RUNNING).await?;

        let mut role = tenon.home.get(ROLE, &tenon.home.name).await?;
        role["rules"][2]["verbs"] = json!(["get"]);
        tenon.home.patch(ROLE, &tenon.home.name, json!({"rules": role["rules"]})).await?;
        until_a_write_is_refused(&ns, "revoked").await?;
        until_refused(&tenon, "revoked", "Forbidden", "cannot impersonate").await.map(drop)
    })
}

#[test]
fn policies_share_a_watch_which_closes_with_its_last_user() -> Result<()> {
    CLUSTER.test("op-shared", async |ns| {
        let tenon = Installation::new(&ns).await?;
        let mut host = tenon.operator()?.args(WITH_METRICS).spawn()?;
        for (name, module) in
            [("sharer-a", files::policy("widget")?), ("sharer-b", files::fixture("unruly-next")?)]
        {
            tenon.deploy(name, &module, json!({})).await?;
            tenon.until(name, RUNNING).await?;
        }
        until_watches(&mut host, &["ConfigMap 1", "Stunt 1", "Widget 1"]).await?;
        ns.delete(POLICY, "sharer-a").await?;
        until_watches(&mut host, &["ConfigMap 1", "Stunt 1"]).await?;
        ns.put(STUNT, "s", json!({"spec": {"read": "note"}})).await?;
        ns.put(CONFIG_MAP, "note", json!({"data": {"value": "still watched"}})).await?;
        until_result(&ns, "s", "still watched").await?;
        ns.delete(POLICY, "sharer-b").await?;
        until_watches(&mut host, &[]).await
    })
}
