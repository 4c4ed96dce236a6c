//! A diff goes on until nothing changes, and says where it has to stop.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_tests::{CLAIM, CONFIG_MAP, DEPLOYMENT, JOB, POD, files, uid};

use super::{diff_as_admin, diff_next, dry_runs::settle};
use crate::{
    player::{config_map, object, step},
    support::{CLUSTER, STUNT, numbered, put_widgets},
};

fn when(option: &str, other: &Value, verb: &str, object: &Value) -> Value {
    json!({"do": verb, "object": object, option: other})
}

#[test]
fn a_deletion_in_a_later_pass_shows_with_all_that_the_garbage_collector_would_take() -> Result<()> {
    CLUSTER.test("diff-later", async |ns| {
        let (old, new) = (object(DEPLOYMENT, "old", json!({"spec": {"paused": false}})), config_map("new"));
        settle(&ns, &[step("apply", &old)], &[step("apply", &new), when("if", &new, "delete", &old)]).await?;
        let (pod, other) = (ns.until_count(POD, 1).await?.remove(0), ns.put(CONFIG_MAP, "other", json!({})).await?);
        let owner = |it: &Value| json!({"apiVersion": it["apiVersion"], "kind": it["kind"], "name": it["metadata"]["name"], "uid": uid(it)});
        let owned = |owners: &[&Value]| json!({"metadata": {"ownerReferences": Value::from_iter(owners.iter().map(|it| owner(it)))}});
        let old = ns.get(DEPLOYMENT, "old").await?;
        let child = ns.put(CONFIG_MAP, "child", owned(&[&old])).await?;
        ns.put(CONFIG_MAP, "grandchild", owned(&[&child])).await?;
        ns.put(CONFIG_MAP, "shared", owned(&[&old, &other])).await?;

        let diff = diff_next(&ns, &[]).await?;
        let taken = "\n      # the garbage collector takes it with Deployment diff-later/old\n";
        diff.says(1, &["Deletions:\n  - delete Deployment diff-later/old\n", "+ create ConfigMap diff-later/new", "1 to create, 1 to change, 4 to delete"])?;
        diff.says(1, &[&format!("- delete 2 ConfigMap objects: diff-later/child, diff-later/grandchild{taken}")])?;
        diff.says(1, &[&format!("- delete Pod diff-later/{}{taken}", tenon_tests::name(&pod))])?;
        diff.says(1, &["~ change ConfigMap diff-later/shared\n      # it loses its owner Deployment diff-later/old"])
    })
}

#[test]
fn what_waits_for_a_workload_shows_only_once_that_is_assumed_to_be_ready() -> Result<()> {
    CLUSTER.test("diff-waits", async |ns| {
        let web = |image: &str| {
            object(DEPLOYMENT, "web", json!({"spec": {"paused": false, "template": {"spec": {"containers": [{"name": "app", "image": image}]}}}}))
        };
        let (job, old) = (object(JOB, "migrate", json!({"spec": {"completions": 1}})), config_map("old"));
        let next = [step("apply", &job), when("ifReady", &job, "apply", &web("app:2")), when("ifReady", &job, "delete", &old)];
        settle(&ns, &[step("apply", &web("app:1")), step("apply", &old)], &next).await?;

        let parts = ["+ create Job", "? waits for Job diff-waits/migrate\n      to finish", "1 to create, 0 to change, 0 to delete", "add --assume-ready"];
        diff_next(&ns, &[]).await?.says(1, &parts)?;
        let assumed = diff_next(&ns, &["--assume-ready"]).await?;
        assert!(!assumed.stdout.contains("waits for") && !assumed.stdout.contains("status"), "{}", assumed.stdout);
        assumed.says(1, &["- delete ConfigMap diff-waits/old", "~ change Deployment diff-waits/web\n      # restarts its Pods\n"])
    })
}

#[test]
fn a_module_that_undoes_its_own_writes_never_settles() -> Result<()> {
    CLUSTER.test("diff-circles", async |ns| {
        let flag = |value: &str| object(CONFIG_MAP, "flag", json!({"data": {"key": value}}));
        settle(&ns, &[], &[step("create", &flag("on")), step("delete", &flag("on"))]).await?;
        let diff = diff_next(&ns, &[]).await?;
        diff.says(2, &["! never settles on Stunt diff-circles/s", "ConfigMap diff-circles/flag", "1 failed"])
    })
}

#[test]
fn a_paused_object_shows_what_would_happen_once_it_is_resumed() -> Result<()> {
    CLUSTER.test("diff-paused", async |ns| {
        let claim = object(CLAIM, "data", json!({}));
        settle(&ns, &[step("apply", &claim)], &[step("delete", &claim)]).await?;
        ns.patch(STUNT, "s", json!({"metadata": {"annotations": {"tenon.dev/paused": "true"}}})).await?;
        let deletion = "Deletions:\n  - delete PersistentVolumeClaim diff-paused/data\n      # once Stunt diff-paused/s is resumed\n\nPlan: 0 to create, 0 to change, 1 to delete.";
        diff_next(&ns, &[]).await?.says(1, &[deletion, "1 object: 1 with changes.", "Paused: 1 "])
    })
}

#[test]
fn the_same_change_to_many_objects_is_shown_once_and_markdown_keeps_their_text_as_text() -> Result<()> {
    CLUSTER.test("diff-scale", async |ns| {
        put_widgets(&ns, &numbered("w", 40), "```\n@someone <b>").await?;
        let widget = files::policy("widget")?;
        let diff = diff_as_admin(&ns, &[&widget.to_string_lossy(), "-n", &ns.name, "-o", "markdown"]).await?;
        diff.says(
            1,
            &[
                "```diff\n    Changes:\n+     create 40 ConfigMap objects: diff-scale/w0, ",
                " and 35 more\n",
                "@someone",
                "change status of 40 Widget objects",
            ],
        )?;
        let outside: String = diff.stdout.split("\n```").step_by(2).collect();
        assert_eq!(outside.trim(), "### tenon diff", "{}", diff.stdout);
        assert!(diff.stdout.lines().count() < 40, "{}", diff.stdout);
        Ok(())
    })
}
