//! What the API server adds to a diff, and what a user who may not ask it still gets.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_tests::{CONFIG_MAP, DEPLOYMENT, JOB, Namespace, Reader, SERVICE, STATEFUL_SET, text};

use super::{diff_next, playing_next};
use crate::{
    histories::path,
    player::{NAMES, Player, config_map, object, step},
    support::CLUSTER,
};

/// Has a host carry out a Stunt's `steps`, and stops it.
pub(super) async fn settle(ns: &Namespace, steps: &[Value], next: &[Value]) -> Result<()> {
    let mut player = Player::start(ns).await?;
    player.perform("s", json!({"steps": steps, "next": next})).await?;
    player.host.until_settled(NAMES[0], &["s"]).await?;
    player.host.stop().await
}

fn paths(diff: &Value) -> Vec<String> {
    let changes = diff["passes"][0]["changes"].as_array().into_iter().flatten();
    let fields = changes.filter_map(|change| change["fields"].as_array()).flatten();
    let mut paths: Vec<_> = fields
        .map(|it| format!("{}{}", if it["new"].is_null() { "-" } else { "" }, text(&it["path"])))
        .collect();
    paths.sort();
    paths
}

#[test]
fn what_others_wrote_shows_as_removed_where_it_would_go_with_or_without_dry_runs() -> Result<()> {
    CLUSTER.test("diff-merges", async |ns| {
        let pod = |containers: Value| json!({"spec": {"template": {"spec": {"containers": containers, "nodeSelector": {"disk": "ssd"}}}}});
        let [app, sidecar] = ["app", "sidecar"].map(|name| json!({"name": name, "image": "app:1"}));
        let service = |labels| object(SERVICE, "web", json!({"metadata": {"labels": labels}, "spec": {"selector": {"app": "web"}}}));
        let steps = [object(DEPLOYMENT, "web", pod(json!([app, sidecar]))), service(json!({"v": "1"}))];
        let next = [object(DEPLOYMENT, "web", pod(json!([app]))), service(json!({"v": "2"}))];
        settle(&ns, &steps.map(|it| step("apply", &it)), &next.map(|it| step("apply", &it))).await?;
        let set = |path: &'static str| move |object: &mut Value| path::set(object, path, Some(&json!("1")));
        ns.edit(DEPLOYMENT, "web", set("spec/template/spec/containers/name=sidecar/resources/limits/cpu")).await?;
        ns.edit(DEPLOYMENT, "web", set("spec/template/spec/nodeSelector/zone")).await?;
        ns.edit(SERVICE, "web", set("spec/selector/track")).await?;

        let expected = [
            "-spec.selector.track",
            "-spec.template.spec.containers[name=sidecar]",
            "-spec.template.spec.nodeSelector.zone",
            "metadata.labels.v",
        ];
        let checked = diff_next(&ns, &["-o", "json"]).await?;
        assert_eq!(paths(&checked.json()?), expected);
        assert!(!checked.stdout.contains("\"unchecked\": \""), "{}", checked.stdout);
        let reader = Reader::new(&ns, &["*"]).await?;
        let predicted = reader.run(reader.command(playing_next(&ns)?.iter().map(String::as_str).chain(["-o", "json"]))?).await?;
        assert_eq!(paths(&predicted.json()?), expected);
        let shown = reader.run(reader.command(playing_next(&ns)?)?).await?;
        shown.says(1, &["\nNot checked: validation, admission and defaults for Deployment, Service, since"])
    })
}

#[test]
fn a_write_that_the_api_server_would_refuse_is_a_refusal_and_holds_back_what_comes_after_it() -> Result<()> {
    CLUSTER.test("diff-refusals", async |ns| {
        let database = |class: &str| {
            let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, "storageClassName": class});
            let mut object = object(DEPLOYMENT, "db", json!({"spec": {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}]}}));
            path::set(&mut object, "spec/paused", None);
            object["kind"] = STATEFUL_SET.name.into();
            step("apply", &object)
        };
        settle(&ns, &[database("slow")], &[database("fast"), step("apply", &config_map("new"))]).await?;
        let parts = ["Refusals and failures:\n  ! cannot apply StatefulSet diff-refusals/db\n", "Forbidden: updates to statefulset spec", "+ create ConfigMap"];
        let diff = diff_next(&ns, &[]).await?;
        assert!(!diff.stdout.contains("~ change"), "{}", diff.stdout);
        diff.says(2, &parts)
    })
}

#[test]
fn defaults_are_filled_in_and_what_no_dry_run_can_know_is_marked() -> Result<()> {
    CLUSTER.test("diff-dependent", async |ns| {
        let (service, first) = (object(SERVICE, "web", json!({"spec": {"type": "NodePort"}})), config_map("first"));
        let job = |image: &str| {
            let mut job = object(JOB, "migrate", json!({}));
            path::set(&mut job, "spec/template/spec/containers/name=app/image", Some(&image.into()));
            step("replace", &job)
        };
        let twice = json!({"do": "apply", "object": object(CONFIG_MAP, "first", json!({"data": {"key": "later"}})), "if": first});
        let next = [step("apply", &service), job("app:2"), json!({"do": "apply", "object": first, "unless": first}), twice];
        settle(&ns, &[job("app:1")], &next).await?;
        let finished = ns.until(JOB, "migrate", |job| job["status"]["completionTime"].is_string()).await?;
        let before = (finished, ns.list(CONFIG_MAP).await?);
        let parts = [
            "Deletions:\n  - delete Job diff-dependent/migrate\n\n",
            "+ create Job diff-dependent/migrate\n      # unchecked: it depends on an earlier planned write\n",
        ];
        let diff = diff_next(&ns, &[]).await?;
        diff.says(1, &parts)?;
        diff.says(1, &["+ spec.clusterIP: \"(assigned by the API server)\"", "nodePort: \"(assigned by", "+ spec.sessionAffinity: \"None\""])?;
        diff.says(1, &["+ create ConfigMap diff-dependent/first\n      # unchecked: it depends on an earlier planned write\n      + data.key: \"later\""])?;
        assert_eq!((ns.get(JOB, "migrate").await?, ns.list(CONFIG_MAP).await?), before);
        Ok(())
    })
}
