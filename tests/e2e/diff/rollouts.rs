//! What a diff says of a policy's rights and its rollout, held to what the operator then does.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_tests::{
    CONFIG_MAP, Diff, Host, Installation, Namespace, POLICY, Reader, SECRET, SERVICE, condition, files, text,
};

use super::{diff_as_admin, playing_next};
use crate::{
    player::{config_map, object, step},
    support::{CLUSTER, STUNT, converge},
};

/// Runs the `player` fixture as a policy with the namespace's name, until the Stunt `s` has had its steps.
async fn install(ns: &Namespace, steps: &[Value]) -> Result<(Installation, Host)> {
    let tenon = Installation::new(ns).await?;
    tenon.deploy(&ns.name, &files::fixture("player")?, json!({})).await?;
    let host = tenon.operator()?.spawn()?;
    ns.put(STUNT, "s", json!({"spec": {"steps": steps, "round": 1}})).await?;
    ns.until(STUNT, "s", |stunt| stunt["status"]["round"] == 1).await?;
    tenon.until(&ns.name, "True/Running").await?;
    Ok((tenon, host))
}

/// The diff of the policy with the setting that has it take these steps. The operator may write meanwhile.
async fn diff_upgrade(tenon: &Installation, next: &[Value]) -> Result<Diff> {
    tenon.work.patch(STUNT, "s", json!({"spec": {"next": next}})).await?;
    let mut command = tenon.command()?;
    command.args(["diff", "--name", &tenon.work.name]).args(&playing_next(&tenon.work)?[1..]);
    Diff::of(command).await
}

#[test]
fn the_verdict_is_the_one_that_the_rollout_then_comes_to() -> Result<()> {
    CLUSTER.test("diff-verdict", async |ns| {
        let secret =
            |value: &str| step("apply", &object(SECRET, "key", json!({"stringData": {"key": value}})));
        let (old, new) = (config_map("old"), config_map("new"));
        let (tenon, _host) = install(&ns, &[step("apply", &old), secret("first-value")]).await?;
        let refused = object(SERVICE, "web", json!({"spec": {"type": "Wrong"}}));
        let cases = [
            (vec![secret("second-value")], 1, "The rollout would stop for approval: ", "needsApproval"),
            (
                vec![step("apply", &new), json!({"do": "delete", "object": old, "if": new})],
                1,
                "and the revision be rejected: ",
                "rejection",
            ),
            (
                vec![step("apply", &refused)],
                2,
                "rejected: its write to Service diff-verdict/web would be refused: ",
                "rejection",
            ),
        ];
        for (next, code, verdict, field) in cases {
            let diff = diff_upgrade(&tenon, &next).await?;
            diff.says(
                code,
                &[
                    "Policy diff-verdict: 0.1.0 (revision ",
                    ") -> 0.1.0",
                    "+ spec.settings.play: \"next\"",
                    verdict,
                ],
            )?;
            ns.patch(POLICY, &ns.name, json!({"spec": {"settings": {"play": "next"}}})).await?;
            let policy =
                ns.until(POLICY, &ns.name, |it| it["status"]["candidate"][field].is_string()).await?;
            let reason = text(&policy["status"]["candidate"][field]);
            diff.says(
                code,
                &[
                    text(&policy["status"]["candidate"]["revision"]),
                    verdict,
                    reason.split_once("refused: ").map_or(reason, |it| it.1),
                ],
            )?;
            if field == "rejection" {
                diff_upgrade(&tenon, &[]).await?.says(1, &["the host has already rejected it: ", reason])?;
            }
            ns.patch(POLICY, &ns.name, json!({"spec": {"settings": null}})).await?;
            tenon.until(&ns.name, "True/Running").await?;
        }
        diff_upgrade(&tenon, &[step("apply", &config_map("third"))])
            .await?
            .says(1, &["The rollout would go ahead"])?;
        let dry_runs: Vec<_> =
            ns.writes()?.into_iter().filter(|write| write.dry_run && write.name == "third").collect();
        assert_eq!(dry_runs[0].acting_as, "system:serviceaccount:diff-verdict-host:diff-verdict");
        Ok(())
    })
}

#[test]
fn what_the_active_revision_would_do_anyway_is_set_apart() -> Result<()> {
    CLUSTER.test("diff-anyway", async |ns| {
        let both = |data| step("apply", &object(CONFIG_MAP, "both", json!({"data": data})));
        let (tenon, mut host) = install(&ns, &[both(json!({"a": "1"})), step("apply", &config_map("lost"))]).await?;
        host.stop().await?;
        ns.patch(CONFIG_MAP, "both", json!({"data": {"a": "edited"}})).await?;
        ns.delete(CONFIG_MAP, "lost").await?;
        let parts = [
            "Changes:\n  ~ change ConfigMap diff-anyway/both\n      + data.b: \"2\"\n\nThe active revision would do the rest anyway.\n",
            "~ data.a: \"edited\" -> \"1\"",
        ];
        let diff = diff_upgrade(&tenon, &[both(json!({"a": "1", "b": "2"})), step("apply", &config_map("lost"))]).await?;
        diff.says(1, &parts)?;
        diff.says(1, &["anyway.", "+ create ConfigMap diff-anyway/lost"])?;
        let same = diff_as_admin(&ns, &["--name", &ns.name]).await?;
        same.says(1, &["stays at 0.1.0", "\n\nThe active revision would do the rest anyway.", "There would be no rollout"])
    })
}

#[test]
fn a_right_that_the_account_lacks_keeps_the_rollout_from_starting() -> Result<()> {
    CLUSTER.test("diff-rights", async |ns| {
        let (tenon, faulty) = (Installation::new(&ns).await?, files::fixture("widget-faulty")?);
        tenon.deploy(&ns.name, &files::policy("widget")?, json!({})).await?;
        let mut host = tenon.operator()?.spawn()?;
        converge(&ns, "a", "one").await?;
        tenon.until(&ns.name, "True/Running").await?;
        host.until_settled(&ns.name, &["a"]).await?;

        let args = [&*faulty.to_string_lossy(), "--name", &ns.name];
        let account =
            "the ServiceAccount diff-rights-host/diff-rights may not delete configmaps in diff-rights";
        let parts =
            ["! missing right: delete configmaps in diff-rights", "The rollout would not start: ", account];
        diff_as_admin(&ns, &args).await?.says(2, &parts)?;
        let reader = Reader::new(&ns, &["*"]).await?;
        let unchecked = reader.run(reader.command(args)?).await?;
        assert!(unchecked.stdout.contains("+ right: delete configmaps in diff-rights"), "{unchecked:?}");
        assert!(
            unchecked.stdout.contains("the rights of the account diff-rights-host/diff-rights, since"),
            "{unchecked:?}"
        );

        let policy = tenon.put(&ns.name, json!({"module": tenon.stage(&faulty)?})).await?;
        let generation = &policy["metadata"]["generation"];
        let is_refused = |it: &Value| {
            it["status"]["observedGeneration"] == *generation && condition(it, "Ready") == "False/Forbidden"
        };
        assert!(ns.until(POLICY, &ns.name, is_refused).await?.to_string().contains(account));
        Ok(())
    })
}
