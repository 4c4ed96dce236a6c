//! `tenon diff`. Each bundled policy's own tests show that it is quiet at rest.

mod accuracy;
mod changes_in_git;
mod dry_runs;
mod fields;
mod policies;
mod recipe;
mod rollouts;
mod settling;

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tenon_tests::{CONFIG_MAP, DEPLOYMENT, Diff, Host, Namespace, Reader, SECRET, files, in_terminal, text};

use crate::support::{CLUSTER, STUNT, altered_fixture, converge, put_stunt, put_widget, start_widget};

async fn diff(reader: &Reader, module: &Path, args: &[&str]) -> Result<Diff> {
    reader.run(reader.command([&*module.to_string_lossy()].iter().chain(args))?).await
}

/// `tenon diff` as the administrator, who can make dry runs. Checks in the audit log that it made nothing else.
async fn diff_as_admin(ns: &Namespace, args: &[&str]) -> Result<Diff> {
    let (mut command, before) = (Host::command(ns.cluster.kubeconfig())?, ns.writes()?.len());
    command.arg("diff").args(args);
    let diff = Diff::of(command).await?;
    let stored: Vec<_> = ns.writes()?.split_off(before).into_iter().filter(|write| !write.dry_run).collect();
    ensure!(stored.is_empty(), "tenon diff sent {stored:#?}");
    Ok(diff)
}

/// The arguments that have the `player` fixture take each Stunt's `next` steps in a namespace.
fn playing_next(ns: &Namespace) -> Result<[String; 5]> {
    let settings = ns.cluster.dir().join(format!("{}-next.yaml", ns.name));
    std::fs::write(&settings, "play: next")?;
    let [module, settings] =
        [files::fixture("player")?, settings].map(|path| path.to_string_lossy().into_owned());
    Ok([module, "--settings".into(), settings, "--in".into(), ns.name.clone()])
}

/// [`diff_as_admin`] of those steps.
async fn diff_next(ns: &Namespace, more: &[&str]) -> Result<Diff> {
    let next = playing_next(ns)?;
    diff_as_admin(ns, &[&next.each_ref().map(String::as_str)[..], more].concat()).await
}

async fn data(ns: &Namespace, reader: &Reader, module: &Path) -> Result<Value> {
    diff(reader, module, &["-n", &ns.name, "-o", "json"]).await?.json()
}

#[test]
fn an_upgrade_shows_the_field_that_it_adds_and_a_downgrade_the_one_that_it_removes() -> Result<()> {
    CLUSTER.test("diff-widget", async |ns| {
        let (widget, next) = (files::policy("widget")?, files::fixture("widget-next")?);
        let (reader, here) = (Reader::new(&ns, &["widgets", "configmaps"]).await?, ["-n", &ns.name]);
        let mut host = start_widget(&ns).await?;
        converge(&ns, "a", "one").await?;
        ns.patch(CONFIG_MAP, "a", json!({"data": {"note": "someone else's"}})).await?;
        let same = diff(&reader, &widget, &here).await?;
        assert_eq!((same.code, same.stderr.as_str()), (Some(0), ""));
        assert_eq!(same.stdout, "Module widget 0.1.0\n\nNo changes.\n1 object: 1 unchanged.\n");

        let upgrade = data(&ns, &reader, &next).await?;
        let object = |api_version, kind| json!({"apiVersion": api_version, "kind": kind, "namespace": ns.name, "name": "a"});
        let fields = json!([{"path": "data.upper", "new": "ONE"}]);
        let expected = json!([{
            "controller": "widget",
            "object": object("bench.example.com/v1", "Widget"),
            "result": "changed",
            "changes": [{"action": "change", "object": object("v1", "ConfigMap"), "fields": fields, "unchecked": "noRight"}],
        }]);
        assert_eq!(upgrade["passes"], expected);
        let summary = json!({
            "passes": {"unchanged": 0, "changed": 1, "inconclusive": 0, "failed": 0},
            "objects": {"create": 0, "change": 1, "delete": 0, "evict": 0},
        });
        assert_eq!(upgrade["summary"], summary);
        let yaml = diff(&reader, &next, &["-n", &ns.name, "-o", "yaml"]).await?;
        assert_eq!(files::parse(&yaml.stdout)?, [upgrade]);

        host.swap("widget", &next).await?;
        ns.until(CONFIG_MAP, "a", |child| child["data"]["upper"] == "ONE").await?;
        host.stop().await?;
        let uid = put_widget(&ns, "b", "two").await?["metadata"]["uid"].clone();
        let downgrade = diff(&reader, &widget, &here).await?;
        assert_eq!(downgrade.code, Some(1));
        assert_eq!(downgrade.stdout.replace(text(&uid), "UID"), include_str!("downgrade.txt"));
        Ok(())
    })
}

#[test]
fn a_terminal_gets_a_progress_bar_and_colour_unless_that_is_turned_off() -> Result<()> {
    CLUSTER.test("diff-terminal", async |ns| {
        let (widget, reader) =
            (files::policy("widget")?, Reader::new(&ns, &["widgets", "configmaps"]).await?);
        put_widget(&ns, "a", "one").await?;
        for (no_color, is_green) in [("", true), ("1", false)] {
            let mut command = reader.command([&*widget.to_string_lossy(), "-n", &ns.name])?;
            command.env("NO_COLOR", no_color);
            let shown = in_terminal(command).await?;
            assert!(shown.contains("reading the cluster") && shown.contains("1 with changes"), "{shown:?}");
            assert_eq!(shown.contains("\x1b[32m"), is_green, "{shown:?}");
        }
        Ok(())
    })
}

#[test]
fn of_a_deployment_only_what_the_policy_set_is_removed() -> Result<()> {
    CLUSTER.test("diff-defaults", async |ns| {
        let (puppet, reader) = (files::fixture("puppet")?, Reader::new(&ns, &["*"]).await?);
        let put = async |mut container: Value, labels: Value| {
            let own_name = json!({"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}});
            container["env"].as_array_mut().into_iter().for_each(|all| all.push(own_name.clone()));
            container["name"] = "web".into();
            container["ports"] = json!([{"containerPort": 80}]);
            container["resources"] = json!({"limits": {"cpu": "1000m"}});
            let pod = json!({"hostNetwork": false, "containers": [container]});
            let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": pod});
            let spec =
                json!({"replicas": 0, "selector": {"matchLabels": {"app": "web"}}, "template": template});
            let deployment = json!({"metadata": {"labels": labels}, "spec": spec});
            ns.put(STUNT, "web", json!({"spec": {"deployment": deployment}})).await
        };
        let old = json!({"image": "web:1", "args": ["-v"], "env": [{"name": "OLD", "value": "1"}]});
        put(old, json!({"example.com/tier": "gold", "shared": "yes"})).await?;
        let mut host = ns.host(std::slice::from_ref(&puppet))?.start().await?;
        host.until_settled("puppet", &["web"]).await?;
        host.stop().await?;
        let sidecar = json!({"spec": {"containers": [{"name": "proxy", "image": "proxy:1"}]}});
        let theirs = json!({"metadata": {"labels": {"shared": "yes"}}, "spec": {"template": sidecar}});
        ns.put(DEPLOYMENT, "web", theirs).await?;

        put(json!({"image": "web:2", "env": []}), json!({})).await?;
        let web = "spec.template.spec.containers[name=web]";
        let expected = json!([
            {"path": "metadata.labels[\"example.com/tier\"]", "old": "gold"},
            {"path": format!("{web}.args"), "old": ["-v"]},
            {"path": format!("{web}.env[name=OLD]"), "old": {"name": "OLD", "value": "1"}},
            {"path": format!("{web}.image"), "old": "web:1", "new": "web:2"},
        ]);
        assert_eq!(data(&ns, &reader, &puppet).await?["passes"][0]["changes"][0]["fields"], expected);

        // The API server agrees.
        let before = ns.get(DEPLOYMENT, "web").await?;
        ns.host(&[puppet])?.start().await?.until_settled("puppet", &["web"]).await?;
        let (after, mut spec) = (ns.get(DEPLOYMENT, "web").await?, before["spec"].clone());
        let containers = spec["template"]["spec"]["containers"].as_array_mut().into_iter().flatten();
        for web in containers.filter(|container| container["name"] == "web") {
            (web["image"], web["env"]) = ("web:2".into(), json!([web["env"][1]]));
            web.as_object_mut().map(|members| members.remove("args"));
        }
        assert_eq!((&after["spec"], &after["metadata"]["labels"]), (&spec, &json!({"shared": "yes"})));
        Ok(())
    })
}

#[test]
fn deletions_are_listed_and_secrets_change_without_showing_their_values() -> Result<()> {
    CLUSTER.test("diff-secrets", async |ns| {
        let (puppet, reader) = (files::fixture("puppet")?, Reader::new(&ns, &["*"]).await?);
        ns.put(SECRET, "source", json!({"stringData": {"token": "first-token"}})).await?;
        let spec =
            json!({"publish": "source", "secret": {"stringData": {"key": "first-key", "same": "kept"}}});
        ns.put(STUNT, "s", json!({"spec": spec})).await?;
        let mut host = ns.host(std::slice::from_ref(&puppet))?.start().await?;
        host.until_settled("puppet", &["s"]).await?;
        host.stop().await?;

        ns.put(SECRET, "source", json!({"stringData": {"token": "second-token"}})).await?;
        ns.put(CONFIG_MAP, "doomed", json!({})).await?;
        let spec = json!({"delete": "doomed", "secret": {"stringData": {"key": "second-key"}}});
        ns.patch(STUNT, "s", json!({"spec": spec})).await?;
        let shown = diff(&reader, &puppet, &["-n", &ns.name]).await?;
        let expected = r#"Deletions:
  - delete ConfigMap diff-secrets/doomed

Changes:
  ~ change Secret diff-secrets/s
      ~ data.key: (redacted) -> (redacted)
  ~ change ConfigMap diff-secrets/s
      ~ data.copy: (redacted) -> "it holds {\"token\":\"(redacted)\"}"

Plan: 0 to create, 2 to change, 1 to delete.
"#;
        shown.says(1, &[expected])?;
        let field = json!({"path": "data.key", "old": "(redacted)", "new": "(redacted)", "redacted": true});
        assert_eq!(data(&ns, &reader, &puppet).await?["passes"][0]["changes"][0]["fields"], json!([field]));
        Ok(())
    })
}

#[test]
fn a_failed_pass_a_missing_right_and_a_missing_crd_are_errors() -> Result<()> {
    CLUSTER.test("diff-errors", async |ns| {
        let (unruly, reader) = (files::fixture("unruly")?, Reader::new(&ns, &["*"]).await?);
        put_stunt(&ns, "bad", "panic").await?;
        put_stunt(&ns, "good", "behave").await?;
        let failed = diff(&reader, &unruly, &["-n", &ns.name]).await?;
        let parts = [
            "! no plan for Stunt diff-errors/bad",
            "the stunt went wrong",
            "+ create ConfigMap diff-errors/good",
        ];
        failed.says(2, &parts)?;
        assert_eq!(failed.stderr, "error: 1 of the objects would fail\n");

        let blind = Reader::new(&ns, &["widgets"]).await?;
        let refused = diff(&blind, &files::policy("widget")?, &["-n", &ns.name]).await?;
        assert_eq!((refused.code, refused.stdout.as_str()), (Some(2), ""));
        assert!(refused.stderr.contains(r#"cannot list resource "configmaps""#), "{refused:?}");
        assert!(!refused.stderr.contains("add --in"), "{refused:?}");
        let everywhere = diff(&blind, &files::policy("widget")?, &[]).await?;
        assert!(everywhere.code == Some(2) && everywhere.stderr.contains("add --in"), "{everywhere:?}");

        // The same module, for a group that no CRD has.
        let module = altered_fixture("puppet", "test.example.com", "lest.example.com")?;
        let lost = ns.cluster.dir().join("diff-errors.wasm");
        std::fs::write(&lost, module)?;
        let missing = diff(&reader, &lost, &["-n", &ns.name]).await?;
        let message = "error: Stunt (lest.example.com/v1) is not installed\n";
        assert_eq!((missing.code, missing.stderr.as_str()), (Some(2), message));
        Ok(())
    })
}
