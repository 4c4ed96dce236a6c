//! Cycles that make no progress are slowed down and named. Long work that does is left alone.

use std::{fs, time::Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tenon_tests::{CONFIG_MAP, Host, Installation, Namespace, POLICY, eventually, files, text};

use crate::support::{CLUSTER, STUNT, altered_fixture, numbered};

/// Far more passes than it takes to find a loop.
const LONG: usize = 100;

async fn start(ns: &Namespace) -> Result<Host> {
    ns.host(&[files::fixture("treadmill")?])?.start().await
}

async fn put(ns: &Namespace, name: &str, side: Option<&str>, act: Value) -> Result<()> {
    ns.put(STUNT, name, json!({"spec": {"side": side, "act": act}})).await.map(drop)
}

/// The Stunts `a` and `b` both want some ConfigMaps. They are made last, which sets off the fight.
async fn fight(ns: &Namespace, sides: [Option<&str>; 2], act: &str, children: usize) -> Result<()> {
    let names = numbered("prize-", children);
    for (name, side) in ["a", "b"].into_iter().zip(sides) {
        put(ns, name, side, json!({act: names})).await?;
    }
    for name in &names {
        ns.put(CONFIG_MAP, name, json!({})).await?;
    }
    Ok(())
}

async fn outbid(ns: &Namespace, side: Option<&str>) -> Result<()> {
    put(ns, "bidder-a", side, json!({"outbid": "bidder-b"})).await?;
    put(ns, "bidder-b", side, json!({"outbid": "bidder-a"})).await
}

/// Checks that an Event names what is written, and that only a few writing passes a second follow.
async fn ensure_slowed(
    ns: &Namespace,
    host: &mut Host,
    kind: &str,
    prefix: &str,
    per_pass: usize,
) -> Result<()> {
    let event =
        eventually("a loop is reported", async || ns.events("SlowedDown").await?.pop().context("none is"))
            .await?;
    let written = format!("{kind} {}/{prefix}", ns.name);
    ensure!(event["type"] == "Warning" && text(&event["message"]).contains(&written), "it is {event}");

    let (since, log) = (Instant::now(), host.log()?);
    host.until_logged("slowed down", log.lines("slowed down").count() + 2).await?;
    let writes = host.log()?.lines("wrote").count() - log.lines("wrote").count();
    let seconds = usize::try_from(since.elapsed().as_secs())? + 1;
    ensure!(writes <= 5 * per_pass * seconds, "{writes} writes followed within {seconds} s");
    Ok(())
}

#[test]
fn two_parents_that_fight_over_several_children_are_slowed_down() -> Result<()> {
    CLUSTER.test("loop-parents", async |ns| {
        let mut host = start(&ns).await?;
        fight(&ns, [None; 2], "claim", 3).await?;
        ensure_slowed(&ns, &mut host, "ConfigMap", "prize-", 3).await?;

        // Slowed down is not given up.
        ns.delete(STUNT, "a").await?;
        for name in numbered("prize-", 3) {
            ns.until(CONFIG_MAP, &name, |child| child["data"]["holder"] == "b").await?;
        }
        Ok(())
    })
}

#[test]
fn a_fight_over_many_children_is_slowed_down() -> Result<()> {
    CLUSTER.test("loop-many", async |ns| {
        let mut host = start(&ns).await?;
        fight(&ns, [None; 2], "claim", 24).await?;
        ensure_slowed(&ns, &mut host, "ConfigMap", "prize-", 24).await
    })
}

#[test]
fn two_policies_that_fight_over_one_child_after_another_are_slowed_down() -> Result<()> {
    CLUSTER.test("loop-policies", async |ns| {
        let dir = tempfile::tempdir_in(ns.cluster.dir())?;
        let rival = dir.path().join("adversary.wasm");
        fs::write(&rival, altered_fixture("treadmill", "treadmill", "adversary")?)?;
        let launch = ns.host(&[files::fixture("treadmill")?, rival])?;
        let mut host = launch.settings("adversary", &json!({"side": "other"}))?.start().await?;
        fight(&ns, [None, Some("other")], "claim-singly", 4).await?;
        ensure_slowed(&ns, &mut host, "ConfigMap", "prize-", 1).await
    })
}

#[test]
fn an_object_that_goes_round_in_four_passes_is_slowed_down() -> Result<()> {
    CLUSTER.test("loop-round", async |ns| {
        let mut host = start(&ns).await?;
        put(&ns, "round", None, json!("churn")).await?;
        ensure_slowed(&ns, &mut host, "ConfigMap", "round-", 1).await
    })
}

#[test]
fn two_objects_that_keep_waking_each_other_are_slowed_down() -> Result<()> {
    CLUSTER.test("loop-echo", async |ns| {
        let mut host = start(&ns).await?;
        outbid(&ns, None).await?;
        ensure_slowed(&ns, &mut host, "Stunt", "bidder-", 1).await
    })
}

#[test]
fn long_work_and_a_status_that_follows_a_restless_input_are_not_slowed_down() -> Result<()> {
    CLUSTER.test("loop-none", async |ns| {
        let mut host = start(&ns).await?;
        put(&ns, "builder", None, json!({"build": LONG})).await?;
        put(&ns, "follower", None, json!({"follow": "input"})).await?;
        // It flips for a while, as a Pod that keeps failing does, and then counts.
        for number in (0..40).map(|number| number % 2).chain(2..42) {
            let data = json!({"value": number.to_string()});
            ns.put(CONFIG_MAP, "input", json!({"data": data})).await?;
            ns.until(STUNT, "follower", |stunt| stunt["status"]["seen"] == data).await?;
            assert_eq!(host.log()?.lines("slowed down").next(), None);
        }
        ns.until(STUNT, "builder", |stunt| stunt["status"]["count"] == LONG).await?;
        host.stop().await?;
        assert_eq!(host.log()?.lines("slowed down").next(), None);
        Ok(())
    })
}

#[test]
fn a_canary_that_loops_in_any_of_these_ways_is_rejected() -> Result<()> {
    CLUSTER.test("loop-canary", async |ns| {
        let (tenon, module) = (Installation::new(&ns).await?, files::fixture("treadmill")?);
        let _host = tenon.operator()?.spawn()?;
        fight(&ns, [Some("fight"); 2], "claim", 3).await?;
        put(&ns, "round", Some("round"), json!("churn")).await?;
        outbid(&ns, Some("echo")).await?;
        tenon.deploy(&ns.name, &module, json!({})).await?;
        tenon.until(&ns.name, "True/Running").await?;

        for (side, written) in [("fight", "prize-"), ("round", "round-"), ("echo", "bidder-")] {
            let rollout =
                json!({"strategy": "Canary", "steps": [100], "pause": "1h", "allowedDeletions": 1000});
            tenon.deploy(&ns.name, &module, json!({"settings": {"side": side}, "rollout": rollout})).await?;
            let is_in_shadow = |policy: &Value| {
                let candidate = &policy["status"]["candidate"];
                candidate["generation"] == policy["metadata"]["generation"]
                    && candidate["different"].as_u64() > Some(0)
            };
            ns.until(POLICY, &ns.name, is_in_shadow).await?;
            // The hour in the shadow is made to pass.
            ns.patch_status(POLICY, &ns.name, json!({"candidate": {"since": "2020-01-01T00:00:00Z"}}))
                .await?;
            let candidate = &tenon.until(&ns.name, "False/Rejected").await?["status"]["candidate"];
            assert!(text(&candidate["rejection"]).contains(written), "{candidate}");
        }
        Ok(())
    })
}
