//! The `database` example, and with it the helpers, under Kubernetes' own controllers. Its cases cover the rest.

use anyhow::Result;
use kube::api::DeleteParams;
use serde_json::{Value, json};
use tenon_tests::{
    CLAIM, Host, JOB, Kind, Namespace, POD, SECRET, STATEFUL_SET, condition, files, name, text, uid,
};

use crate::{
    mirror::NAMESPACE,
    support::{CLUSTER, put_example, written},
};

pub(crate) const DATABASE: Kind = Kind::new("database.example.com/v1", "Database", "databases");

pub(crate) fn runs(database: &Value, version: &str) -> bool {
    database["status"]["version"] == version && condition(database, "Ready") == "True/Running"
}

async fn start(ns: &Namespace) -> Result<Host> {
    let host = ns.host(&[files::policy("database")?])?.start().await?;
    put_example(ns, DATABASE, "examples/database/example.yaml").await?;
    ns.until(DATABASE, "shop", |database| runs(database, "17.4")).await?;
    Ok(host)
}

/// Keeps the Jobs of the namespace running, or lets them succeed.
async fn hold_jobs(ns: &Namespace, is_held: bool) -> Result<()> {
    let annotations = json!({"dev.tenon.dev/ready": is_held.then_some("false")});
    ns.patch(NAMESPACE, &ns.name, json!({"metadata": {"annotations": annotations}})).await.map(drop)
}

async fn until_reason(ns: &Namespace, reason: &str) -> Result<Value> {
    ns.until(DATABASE, "shop", |database| condition(database, "Ready") == format!("False/{reason}")).await
}

#[test]
fn a_database_is_migrated_before_its_upgrade_and_backed_up_before_it_goes() -> Result<()> {
    CLUSTER.test("database", async |ns| {
        let mut host = start(&ns).await?;
        let secret = ns.get(SECRET, "shop-password").await?;
        let image = async || -> Result<String> {
            Ok(text(&ns.get(POD, "shop-0").await?["spec"]["containers"][0]["image"]).into())
        };

        hold_jobs(&ns, true).await?;
        ns.patch(DATABASE, "shop", json!({"spec": {"version": "17.5", "migration": "SELECT 1"}})).await?;
        until_reason(&ns, "Migrating").await?;
        host.kill().await?;
        host = ns.host(&[files::policy("database")?])?.start().await?;
        host.until_settled("database", &["shop"]).await?;
        assert_eq!(image().await?, "postgres:17.4");
        hold_jobs(&ns, false).await?;
        ns.until(DATABASE, "shop", |database| runs(database, "17.5")).await?;
        assert_eq!(image().await?, "postgres:17.5");
        let jobs = ns.until_count(JOB, 1).await?;
        assert_eq!(written(&ns, name(&jobs[0]))?, ["jobs"]);
        host.until_settled("database", &["shop"]).await?;
        host.assert_no_diff(&ns, "database").await?;

        hold_jobs(&ns, true).await?;
        ns.delete(DATABASE, "shop").await?;
        until_reason(&ns, "BackingUp").await?;
        assert_eq!(image().await?, "postgres:17.5");
        hold_jobs(&ns, false).await?;
        ns.until_gone(DATABASE, "shop").await?;
        ns.until_gone(STATEFUL_SET, "shop").await?;
        ns.until_count(JOB, 0).await?;

        let claims = ns.list(CLAIM).await?;
        assert_eq!(claims.iter().map(name).collect::<Vec<_>>(), ["data-shop-0", "shop-backup"]);
        ns.put(DATABASE, "shop", json!({"spec": {"version": "17.5"}})).await?;
        ns.until(DATABASE, "shop", |database| runs(database, "17.5")).await?;
        assert_eq!(ns.get(SECRET, "shop-password").await?, secret);
        assert_eq!(uid(&ns.get(CLAIM, "data-shop-0").await?), uid(&claims[0]));
        Ok(())
    })
}

#[test]
fn a_database_that_is_deleted_in_the_foreground_comes_back_for_its_backup() -> Result<()> {
    CLUSTER.test("database-foreground", async |ns| {
        let _host = start(&ns).await?;
        let first = ns.get(STATEFUL_SET, "shop").await?;
        hold_jobs(&ns, true).await?;
        ns.delete_with(DATABASE, "shop", &DeleteParams::foreground()).await?;
        ns.until(STATEFUL_SET, "shop", |it| uid(it) != uid(&first) && it["status"]["readyReplicas"] == 1)
            .await?;
        ns.until(JOB, "shop-backup", |job| job["status"]["active"] == 1).await?;
        hold_jobs(&ns, false).await?;
        ns.until_gone(DATABASE, "shop").await?;
        ns.until_gone(STATEFUL_SET, "shop").await
    })
}

#[test]
fn a_namespace_that_is_deleted_is_not_held_for_a_backup_that_cannot_run() -> Result<()> {
    CLUSTER.test("database-namespace", async |outer| {
        let ns = outer.cluster.namespace("database-doomed").await?;
        // The host's account must outlive the namespace.
        let launch = outer.host(&[files::policy("database")?])?.args(["-n", &ns.name]);
        let mut host = launch.start().await?;
        put_example(&ns, DATABASE, "examples/database/example.yaml").await?;
        ns.until(DATABASE, "shop", |database| runs(database, "17.4")).await?;

        ns.delete(NAMESPACE, &ns.name).await?;
        ns.until_gone(DATABASE, "shop").await?;
        let is_warning = |line: &&Value| {
            line["level"] == "WARN" && text(&line["message"]).contains("shop-backup cannot run")
        };
        host.until("the skipped backup is reported", |log| log.all().iter().find(is_warning).cloned())
            .await?;
        Ok(())
    })
}
