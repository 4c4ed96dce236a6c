//! Objects that spin until their CPU limit keep neither a healthy object nor another policy waiting.

use std::time::Instant;

use anyhow::Result;
use futures::future::try_join_all;
use serde_json::{Value, json};
use tenon_tests::{CONFIG_MAP, Host, Installation, Log, Namespace, files, text};

use crate::support::{CLUSTER, converge, numbered, put_stunt};

const SPINNERS: usize = 40;
/// The spinning passes that may begin while an edit is on its way to the host, and until a slot is free.
const MAY_OVERTAKE: usize = 6;

async fn put_spinners(ns: &Namespace, count: usize) -> Result<()> {
    try_join_all(numbered("spin", count).iter().map(|name| put_stunt(ns, name, "loop"))).await.map(drop)
}

fn is_spin(line: &Value, message: &str) -> bool {
    line["message"] == message && text(&line["object"]).contains("/spin")
}

/// Makes a healthy object, and counts the spinning passes that begin between that and its own.
async fn overtaking(ns: &Namespace, host: &Host, name: &str) -> Result<usize> {
    put_stunt(ns, name, "behave").await?;
    let edited = host.log()?.all().len();
    ns.until(CONFIG_MAP, name, |_| true).await?;
    let log = host.log()?;
    let before = log.all().iter().take_while(|line| line["object"] != format!("{}/{name}", ns.name));
    Ok(before.skip(edited).filter(|line| is_spin(line, "pass")).count())
}

#[test]
fn a_fresh_change_goes_ahead_of_the_backlog_at_a_start_and_of_retries() -> Result<()> {
    CLUSTER.test("fair-objects", async |ns| {
        let tenon = Installation::new(&ns).await?;
        put_spinners(&ns, SPINNERS).await?;
        let mut host = tenon.operator()?.spawn()?;
        let limits = json!({"cpuPerPass": "100ms", "concurrency": 2});
        tenon.deploy(&ns.name, &files::fixture("unruly")?, json!({"limits": limits})).await?;

        for (name, failures) in [("beside-backlog", 1), ("beside-retries", SPINNERS + 1)] {
            host.until_logged("pass failed", failures).await?;
            let overtaken_by = overtaking(&ns, &host, name).await?;
            assert!(overtaken_by <= MAY_OVERTAKE, "{name} waited for {overtaken_by} spinning passes");
        }
        Ok(())
    })
}

#[test]
fn the_backlog_leaves_a_slot_free_for_a_fresh_change() -> Result<()> {
    CLUSTER.test("fair-slots", async |ns| {
        let tenon = Installation::new(&ns).await?;
        put_spinners(&ns, 8).await?;
        let mut host = tenon.operator()?.spawn()?;
        let limits = json!({"cpuPerPass": "1m", "concurrency": 4});
        tenon.deploy(&ns.name, &files::fixture("unruly")?, json!({"limits": limits})).await?;
        host.until_logged("pass", 1).await?;

        put_stunt(&ns, "healthy", "behave").await?;
        ns.until(CONFIG_MAP, "healthy", |_| true).await?;
        assert_eq!(host.log()?.all().iter().find(|line| is_spin(line, "pass ended")), None);
        Ok(())
    })
}

#[test]
fn policies_that_want_every_slot_keep_no_other_policy_waiting() -> Result<()> {
    const CONCURRENCY: usize = 64;
    CLUSTER.test("fair-policies", async |ns| {
        let tenon = Installation::new(&ns).await?;
        let mut host = tenon.operator()?.spawn()?;
        let (module, limits) =
            (files::fixture("unruly")?, json!({"cpuPerPass": "1m", "concurrency": CONCURRENCY}));
        // They have the same finalizer, so each needs a namespace of its own.
        let homes =
            try_join_all(["fair-first", "fair-second"].map(|name| ns.cluster.namespace(name))).await?;
        for home in &homes {
            let spec = json!({"module": tenon.stage(&module)?, "namespaces": [home.name], "limits": limits});
            tenon.authorise_in(&home.name, &module, home).await?;
            tenon.put(&home.name, spec).await?;
            tenon.until(&home.name, "True/Running").await?;
        }
        tenon.deploy("fair-third", &files::policy("widget")?, json!({})).await?;
        converge(&ns, "w", "before").await?;

        try_join_all(homes.iter().map(|home| put_spinners(home, CONCURRENCY))).await?;
        let spinning = |log: &Log| log.all().iter().filter(|line| is_spin(line, "pass")).count();
        host.until("both policies are full", |log| (spinning(log) >= 2 * CONCURRENCY).then_some(())).await?;
        for value in ["first", "second", "third"] {
            let edited = Instant::now();
            converge(&ns, "w", value).await?;
            println!("an edit took {:.0?}", edited.elapsed());
        }
        assert_eq!(host.log()?.all().iter().find(|line| is_spin(line, "pass ended")), None);
        Ok(())
    })
}
