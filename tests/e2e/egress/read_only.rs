//! Rules that say that a POST changes nothing.

use std::fs;

use anyhow::Result;
use serde_json::json;
use tenon_tests::{Diff, Installation, POLICY, ROLE, SECRET, files};

use super::{Backend, Scene};
use crate::{
    offline::Desk,
    support::{CLUSTER, STUNT},
};

#[test]
fn a_dry_run_sends_a_post_only_where_a_rule_says_that_it_changes_nothing() -> Result<()> {
    CLUSTER.test("read-only-dry", async |ns| {
        let hook = Backend::start().await?;
        let url = |path: &str| format!("http://127.0.0.1:{}{path}", hook.port);
        let flags = ["--dry-run", "--allow-read-only", &url("/"), "--allow", &url("/finalize")];
        let mut scene = Scene::start(ns, &flags).await?;
        for (name, method) in [("sync", "POST"), ("finalize", "POST"), ("drop", "DELETE")] {
            scene.ask(name, "", json!({"method": method, "url": url(&format!("/{name}"))})).await?;
        }
        scene.host.until_settled("unruly", &["sync", "finalize", "drop"]).await?;
        assert_eq!(hook.take(), ["POST /sync"]);
        Ok(())
    })
}

#[tokio::test]
async fn render_asks_a_read_only_hook_with_a_secret_from_its_files() -> Result<()> {
    let (desk, hook) = (Desk::new()?, Backend::start().await?);
    fs::copy(files::fixture("unruly")?, desk.path("unruly.wasm"))?;
    let url = format!("http://127.0.0.1:{}/sync", hook.port);
    let spec = json!({"act": "call", "call": {"method": "POST", "url": url, "bearer": "key"}});
    let metadata = |name: &str| json!({"name": name, "namespace": "shop"});
    let stunt =
        json!({"apiVersion": STUNT.api_version, "kind": STUNT.name, "metadata": metadata("s"), "spec": spec});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata("key"), "stringData": {"token": "t"}});
    desk.write("a.yaml", format!("{stunt}\n---\n{secret}"))?;
    desk.run("render unruly.wasm -f a.yaml").await?.has(0, &["withheld POST", "--allow-read-only"])?;
    let allowed = format!("render unruly.wasm -f a.yaml --allow-read-only {url} --allow-secret key");
    desk.run(&allowed).await?.has(0, &["200 fine"])?;
    assert_eq!(hook.take(), ["POST /sync Bearer t"]);
    Ok(())
}

#[test]
fn another_hook_is_asked_by_a_diff_a_replay_and_a_candidate_in_shadow() -> Result<()> {
    CLUSTER.test("read-only", async |ns| {
        let (tenon, hook) = (Installation::new(&ns).await?, Backend::start().await?);
        let (keys, _host) = (ns.cluster.namespace("read-only-keys").await?, tenon.operator()?.spawn()?);
        keys.put(SECRET, "hook", json!({"stringData": {"token": "t"}})).await?;
        let (url, dir) = (format!("http://127.0.0.1:{}", hook.port), tempfile::tempdir()?);
        let call = json!({"method": "POST", "url": format!("{url}/GREETING"), "bearer": "read-only-keys/hook", "always": true});
        ns.put(STUNT, "s", json!({"spec": {"act": "call", "call": call}})).await?;
        fs::copy(files::fixture("unruly")?, dir.path().join("m.wasm"))?;
        fs::write(dir.path().join("next.yaml"), "greeting: next")?;
        fs::write(dir.path().join("secret.json"), keys.get(SECRET, "hook").await?.to_string())?;
        let run = async |words: &str| {
            let mut command = tenon.command()?;
            command.args(words.split(' ')).current_dir(dir.path());
            Diff::of(command).await
        };
        let was_asked = |path: &str| hook.take().contains(&format!("POST {path} Bearer t"));
        let rule = format!("--allow-read-only {url} --allow-secret read-only-keys/hook");

        let deploy = "deploy m.wasm --name read-only -n read-only-host";
        run(&format!("{deploy} --shard read-only --in read-only --create-account --yes {rule}")).await?.says(0, &[])?;
        let role = keys.get(ROLE, "tenon:read-only-host:read-only:unruly").await?;
        assert_eq!(role["rules"], json!([{"apiGroups": [""], "resources": ["secrets"], "resourceNames": ["hook"], "verbs": ["get"]}]));
        run("explain read-only read-only/s --controller stunt -n read-only-host --record s.json").await?.says(0, &[])?;
        assert!(was_asked("/hello"));

        run("replay s.json").await?.says(0, &["The plan is the same"])?;
        assert!(!was_asked("/hello"));
        run(&format!("replay s.json {rule} -f secret.json")).await?.says(0, &["The plan is the same"])?;
        assert!(was_asked("/hello"));

        let diff = "diff --name read-only -n read-only-host --settings next.yaml";
        let plain = rule.replace("--allow-read-only", "--allow");
        run(&format!("{diff} {plain}")).await?.says(1, &["withheld", "--allow-policy-egress"])?;
        assert!(!was_asked("/next"));
        for permission in [&rule, "--allow-policy-egress"] {
            run(&format!("{diff} {permission}")).await?.says(0, &[])?;
            assert!(was_asked("/next"), "{permission}");
        }

        run(&format!("{deploy} --settings next.yaml --strategy Manual")).await?.says(0, &[])?;
        let candidate = ns.get(POLICY, "read-only").await?["status"]["candidate"].take();
        assert!(candidate["same"] == 1 && candidate["needsApproval"].is_null() && was_asked("/next"), "{candidate}");
        Ok(())
    })
}
