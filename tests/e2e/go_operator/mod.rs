//! Controllers written with controller-runtime, as a module. `faults` holds the same operator to its native self.

mod building;
mod release_check;
mod shop;

use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};
use tenon_tests::{
    CONFIG_MAP, GoOperator, Installation, POD, POLICY, Reader, SECRET, SERVICE, SITE, eventually, name, text,
    uid,
};

pub(crate) use self::shop::Shop;
use crate::{
    languages::ended,
    support::{CLUSTER, STUNT, converge, put_stunt},
    webhooks,
};

#[test]
fn the_template_and_each_stunt_do_what_their_cases_say() -> Result<()> {
    let operator = GoOperator::get()?;
    let built = std::fs::read(operator.module())?;
    let said = ended(&mut operator.tenon(&["test"])?, 0)?;
    assert!(said.contains("tests/widget.yaml") && said.contains("tests/stunts.yaml"), "{said}");
    assert!(std::fs::read(operator.module())? == built, "the same sources were built into another module");
    Ok(())
}

#[test]
fn kubebuilders_webhooks_run_unchanged_in_cases_and_for_an_api_server() -> Result<()> {
    let operator = GoOperator::get()?;
    ended(
        operator
            .tenon(&["test"])?
            .arg(operator.module())
            .arg(tenon_tests::files::repository(webhooks::POOL_CASES)),
        0,
    )?;
    tenon_tests::block_on(async {
        let ns = webhooks::start(GoOperator::crds()?).await?;
        let mut host = ns.host(&[operator.module()])?.args(["--webhooks=127.0.0.1:0"]).start().await?;
        webhooks::assert_webhooks_work(&ns).await?;
        host.stop().await
    })
}

#[test]
fn neither_a_diff_nor_a_takeover_changes_a_child_that_the_native_operator_made() -> Result<()> {
    GoOperator::get()?;
    CLUSTER.test("go-takeover", async |ns| {
        let shop = Shop::open(ns.clone()).await?;
        let mut native = shop.native()?.spawn()?;
        shop.act("create").await?;
        eventually("the native operator has made the Site", async || shop.ensure_reached("create").await)
            .await?;
        converge(&ns, "w", "native").await?;
        native.stop().await?;
        let pods = ns.list(POD).await?;
        let stamp = ns.get(SITE, "shop").await?["status"]["reconciledAt"].take();

        let reader = Reader::new(&ns, &["*"]).await?;
        let diff = reader.run(shop.diff(&reader)?).await?;
        // The operator stamps the time into its status on every reconcile.
        diff.says(1, &["status.reconciledAt", "Plan: 0 to create, 1 to change, 0 to delete."])?;

        let mut host = shop.host()?.start().await?;
        ns.until(SITE, "shop", |site| site["status"]["reconciledAt"] != stamp).await?;
        host.until_settled(GoOperator::NAME, &["shop", "w"]).await?;
        let mut written: Vec<_> =
            ns.writes()?.into_iter().map(|it| format!("{} {}", it.resource, it.name)).collect();
        written.dedup();
        assert_eq!(written, ["sites/status shop"]);
        assert_eq!(
            ns.list(POD).await?.iter().map(uid).collect::<Vec<_>>(),
            pods.iter().map(uid).collect::<Vec<_>>()
        );

        // A page that the native operator applied is dropped by the policy.
        shop.act("edit").await?;
        eventually("the policy has changed the Site", async || shop.ensure_reached("edit").await).await?;
        host.until_settled(GoOperator::NAME, &["shop"]).await?;
        host.stop().await
    })
}

#[test]
fn a_write_that_is_refused_reaches_the_codes_error_handling_and_both_recorders_send_events() -> Result<()> {
    GoOperator::get()?;
    CLUSTER.test("go-refused", async |ns| {
        let shop = Shop::open(ns.clone()).await?;
        let mut host = shop.host()?.start().await?;
        ns.put(SITE, "shop", json!({"spec": {"image": "web:1", "port": 99999}})).await?;
        let refused = ns.until_event("Refused", "shop").await?;
        assert!(text(&refused["message"]).contains("spec.ports[0].port: Invalid value: 99999"), "{refused}");
        assert!(ns.events("Exposed").await?.is_empty(), "an Event reports a write that was not made");

        ns.patch(SITE, "shop", json!({"spec": {"port": 8080}})).await?;
        assert_eq!(ns.until_event("Exposed", "shop").await?["source"]["component"], "shop");
        let address = ns.get(SERVICE, "shop").await?["spec"]["clusterIP"].take();
        ns.until(SITE, "shop", |site| site["status"]["address"] == address).await?;
        assert_eq!(ns.get(SECRET, "shop").await?["metadata"]["labels"], json!({"length": "26"}));
        host.until_settled(GoOperator::NAME, &["shop"]).await?;
        host.stop().await
    })
}

#[test]
fn code_that_needs_a_new_objects_uid_gets_it_without_a_second_call_or_child() -> Result<()> {
    GoOperator::get()?;
    CLUSTER.test("go-resumed", async |ns| {
        let shop = Shop::open(ns.clone()).await?;
        let mut host = shop.host()?.start().await?;
        put_stunt(&ns, "s", "uid").await?;
        let report = ns.until(CONFIG_MAP, "s", |_| true).await?;
        host.until_settled(GoOperator::NAME, &["s"]).await?;
        let made = ns.list(CONFIG_MAP).await?;
        assert!(made.len() == 2 && name(&made[0]).starts_with("note-"), "{made:?}");
        assert_eq!(report["data"]["result"], format!("1 {}", uid(&made[0])));
        assert_eq!(shop.records(), json!({"once, without a finalizer": 1}));
        host.stop().await
    })
}

#[test]
fn a_create_of_a_kind_that_cannot_be_read_tells_the_code_whether_the_name_was_taken() -> Result<()> {
    GoOperator::get()?;
    CLUSTER.test("go-claim", async |ns| {
        let shop = Shop::open(ns.clone()).await?;
        let mut host = shop.host()?.start().await?;
        for (stunt, result) in [("first", "won"), ("second", "lost")] {
            put_stunt(&ns, stunt, "claim").await?;
            assert_eq!(ns.until(CONFIG_MAP, stunt, |_| true).await?["data"]["result"], result);
        }
        host.stop().await
    })
}

#[test]
fn a_deployed_module_draws_afresh_in_each_pass_repeats_that_in_a_replay_and_is_rolled_out() -> Result<()> {
    let operator = GoOperator::get()?;
    CLUSTER.test("go-deployed", async |ns| {
        let (tenon, policy, dir) = (Installation::new(&ns).await?, &*ns.name, tempfile::tempdir()?);
        let mut host = tenon.operator()?.spawn()?;
        let deploy = |more: &str| -> Result<Command> {
            let mut command = tenon.command()?;
            command.arg("deploy").arg(operator.module()).args(["-n", &tenon.home.name, "--name", policy]);
            command
                .args(["--shard", policy, "--in", policy, "--create-account", "--yes"])
                .args(more.split_whitespace());
            Ok(command)
        };
        let succeed = async |command| tenon_tests::registry::stdout(command).await;
        succeed(deploy("")?).await?;
        converge(&ns, "w", "one").await?;

        let result = async |stunt: &str, act: &str| -> Result<String> {
            put_stunt(&ns, stunt, act).await?;
            Ok(text(&ns.until(CONFIG_MAP, stunt, |_| true).await?["data"]["result"]).into())
        };
        let (first, second) = (result("first", "random").await?, result("second", "random").await?);
        assert!(first.split(' ').zip(second.split(' ')).all(|(a, b)| a != b), "{first} and {second}");
        let (recording, key) = (dir.path().join("pass.json"), format!("{policy}/first"));
        let mut record = tenon.command()?;
        record
            .args(["explain", policy, &key, "-n", &tenon.home.name, "--controller=stunt", "--record"])
            .arg(&recording);
        succeed(record).await?;
        let mut replay = tenon.command()?;
        replay.arg("replay").arg(&recording).arg(operator.module());
        let said = succeed(replay).await?;
        assert!(said.contains("data.result") && said.contains("The plan is the same"), "{said}");
        for stunt in ["first", "second"] {
            ns.delete(STUNT, stunt).await?;
        }

        // The candidate meets every object in a shadow, although none has changed.
        assert!(result("greeter", "settings").await?.starts_with("[hello "));
        let settings = dir.path().join("settings.yaml");
        std::fs::write(&settings, "args: [--greeting=hi]")?;
        succeed(deploy(&format!("--strategy Manual --no-wait --settings {}", settings.display()))?).await?;
        let is_compared = |it: &Value| it["status"]["candidate"].to_string().contains("data.result");
        tenon.home.until(POLICY, policy, is_compared).await?;
        tenon.tenon(["promote", policy, "-n", &tenon.home.name]).await?;
        ns.until(CONFIG_MAP, "greeter", |it| text(&it["data"]["result"]).starts_with("[hi ")).await?;
        ns.delete(POLICY, policy).await?;
        host.stop().await
    })
}
