//! `tenon diff -f`: policies and other objects that have not been applied yet.

use std::fs::{self, File};

use anyhow::Result;
use serde_json::{Value, json};
use tenon_tests::{CONFIG_MAP, Diff, Installation, Reader, WEB_APP, files};

use super::policies::serve;
use crate::support::{CLUSTER, STUNT, STUNT_CRD, altered_fixture, converge};

/// `tenon diff -f -` as the administrator.
async fn diff_of(tenon: &Installation, objects: &[Value], args: &[&str]) -> Result<Diff> {
    let file = tempfile::NamedTempFile::new_in(tenon.work.cluster.dir())?;
    fs::write(&file, objects.iter().map(|object| format!("---\n{object}\n")).collect::<String>())?;
    let mut command = tenon.command()?;
    command.args(["diff", "-f", "-"]).args(args).stdin(File::open(&file)?);
    Diff::of(command).await
}

/// What `tenon deploy` would write, with the policy last.
pub(super) async fn deployment(tenon: &Installation, module: &std::path::Path) -> Result<Vec<Value>> {
    let (name, module) = (&tenon.work.name, module.to_string_lossy());
    let args = [
        "deploy",
        &module,
        "--name",
        name,
        "-n",
        &tenon.home.name,
        "--in",
        name,
        "--shard",
        name,
        "--create-account",
        "--dry-run",
    ];
    files::parse(&tenon.tenon(args).await?)
}

#[test]
fn a_new_module_in_a_config_map_is_judged_with_the_roles_that_come_with_it() -> Result<()> {
    CLUSTER.test("diff-git", async |ns| {
        let tenon = Installation::new(&ns).await?;
        tenon.deploy(&ns.name, &files::policy("widget")?, json!({})).await?;
        let _host = tenon.operator()?.spawn()?;
        converge(&ns, "a", "one").await?;
        tenon.until(&ns.name, "True/Running").await?;

        let mut objects = deployment(&tenon, &files::fixture("widget-faulty")?).await?;
        let last = objects.len() - 1;
        objects[last]["spec"]["egress"] =
            json!([{"hosts": ["example.test"], "scheme": "https", "methods": ["GET"]}]);
        let head = "  + right: delete configmaps in diff-git\n  + egress: GET https://example.test/\n";
        let diff = diff_of(&tenon, &objects, &["--in", &ns.name]).await?;
        assert!(
            diff.stdout.starts_with("Policy diff-git: 0.1.0 (revision ") && diff.stdout.contains(head),
            "{diff:?}"
        );
        assert!(!diff.stdout.contains("would not start"), "{diff:?}");

        objects.retain(|object| object["kind"] != "Role");
        let data = diff_of(&tenon, &objects, &["--in", &ns.name, "-o", "json"]).await?;
        assert_eq!(
            (data.code, &data.json()?["policies"][0]["rollout"]["outcome"]),
            (Some(2), &json!("blocked"))
        );

        let mut objects = deployment(&tenon, &files::policy("widget")?).await?;
        diff_of(&tenon, &objects, &["--name", &ns.name])
            .await?
            .says(0, &["stays at", "No changes.", "There would be no rollout"])?;
        objects.iter_mut().filter(|it| it["kind"] == "Role").for_each(|role| role["rules"] = json!([]));
        objects.retain(|object| object["kind"] == "Role");
        diff_of(&tenon, &objects, &["--in", &ns.name])
            .await?
            .says(2, &["! missing right: create, get, list, patch, watch configmaps in diff-git"])
    })
}

#[test]
fn an_edited_or_new_object_shows_what_its_policy_would_do_about_it() -> Result<()> {
    CLUSTER.test("diff-edits", async |ns| {
        let tenon = Installation::new(&ns).await?;
        tenon.deploy(&ns.name, &files::policy("webapp")?, json!({})).await?;
        let mut host = tenon.operator()?.spawn()?;
        let app = |name: &str, spec: Value| json!({"apiVersion": WEB_APP.api_version, "kind": WEB_APP.name, "metadata": {"name": name}, "spec": spec});
        let blog = app("blog", json!({"image": "blog:1", "config": {"A": "1", "B": "2"}}));
        ns.put(WEB_APP, "blog", blog.clone()).await?;
        ns.until(WEB_APP, "blog", |it| it["status"]["readyReplicas"] == 1 && it["status"]["endpoint"].is_string()).await?;
        host.until_settled(&ns.name, &["blog"]).await?;
        host.stop().await?;
        let only = ["-n", &ns.name, "--name", &ns.name];
        diff_of(&tenon, &[blog], &only).await?.says(0, &["No changes."])?;

        let edited = [app("blog", json!({"image": "blog:1", "config": {"A": "1"}}))];
        let parts = [
            "~ the files edit WebApp diff-edits/blog: spec.config.B\n",
            "~ change ConfigMap diff-edits/blog",
            "- data.B: \"2\"",
            "~ change Deployment diff-edits/blog\n      # restarts its Pods",
            "? waits for Deployment diff-edits/blog",
        ];
        // The policy is found without its name. Those of other tests are in the cluster too.
        diff_of(&tenon, &edited, &["-n", &ns.name, "--in", &ns.name]).await?.says(1, &parts)?;
        let (reader, file) = (Reader::new(&ns, &["*"]).await?, ns.cluster.dir().join("diff-edits.json"));
        fs::write(&file, edited[0].to_string())?;
        reader.run(reader.command(["-f", &file.to_string_lossy()].iter().chain(&only))?).await?.says(1, &parts)?;

        let new = [app("shop", json!({"image": "shop:1"})), json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "l"}})];
        let diff = diff_of(&tenon, &new, &[&only[..], &["--assume-ready"]].concat()).await?;
        diff.says(1, &["+ the files add WebApp diff-edits/shop", "+ status.readyReplicas: 1", "+ create Deployment", "+ create Service", "Left out: 1 in the files"])?;
        assert_eq!(ns.find(WEB_APP, "shop").await?, None);

        for (spec, cause) in [(json!({"image": "a", "replicas": "many"}), "spec.replicas"), (json!({"image": "a", "prot": 1}), "has no field spec.prot")] {
            diff_of(&tenon, &[app("blog", spec)], &only).await?.says(2, &["error: standard input:", cause])?;
        }
        Ok(())
    })
}

#[test]
fn a_new_policy_can_come_with_its_crd_and_its_first_object() -> Result<()> {
    CLUSTER.test("diff-first", async |ns| {
        let (tenon, module) = (Installation::new(&ns).await?, ns.cluster.dir().join("diff-first.wasm"));
        fs::write(&module, altered_fixture("unruly", "test.example.com", "best.example.com")?)?;
        let mut objects = deployment(&tenon, &module).await?;
        let crd = fs::read_to_string(files::repository(STUNT_CRD))?.replace("test.example.com", "best.example.com");
        objects.extend(files::parse(&crd)?);
        let metadata = json!({"name": "s", "namespace": ns.name});
        objects.push(json!({"apiVersion": "best.example.com/v1", "kind": "Stunt", "metadata": metadata, "spec": {"act": "behave"}}));
        let parts = ["Policy diff-first is new", "+ CRD: stunts.best.example.com", "+ create ConfigMap diff-first/s", "The rollout would go ahead"];
        diff_of(&tenon, &objects, &["--name", &ns.name]).await?.says(1, &parts)?;
        assert_eq!(ns.find(CONFIG_MAP, "s").await?, None);
        Ok(())
    })
}

#[test]
fn a_file_sends_no_call_and_chooses_no_account_registry_or_path_unless_a_flag_says_so() -> Result<()> {
    CLUSTER.test("diff-untrusted", async |ns| {
        let (tenon, unruly, (port, received, _server)) =
            (Installation::new(&ns).await?, files::fixture("unruly")?, serve().await?);
        tenon.authorise(&ns.name, &unruly).await?;
        ns.put(
            STUNT,
            "call",
            json!({"spec": {"act": "call", "call": {"url": format!("http://127.0.0.1:{port}/x")}}}),
        )
        .await?;
        ns.put(STUNT, "child", json!({"spec": {"act": "behave"}})).await?;
        let mut objects = deployment(&tenon, &unruly).await?;
        let last = objects.len() - 1;
        objects[last]["spec"]["egress"] = json!([{"hosts": ["127.0.0.1"], "ports": [port]}]);
        let acted_as = || {
            anyhow::Ok(
                ns.writes()?
                    .into_iter()
                    .rfind(|it| it.resource == "configmaps" && it.dry_run)
                    .map(|it| it.acting_as),
            )
        };

        diff_of(&tenon, &objects, &["--in", &ns.name])
            .await?
            .says(1, &["? a call is withheld for Stunt diff-untrusted/call"])?;
        assert_eq!((received.lock().unwrap().len(), acted_as()?.as_deref()), (0, Some("")));
        diff_of(&tenon, &objects, &["--in", &ns.name, "--allow-policy-egress", "--allow-policy-account"])
            .await?
            .says(1, &["2 with changes"])?;
        let account = "system:serviceaccount:diff-untrusted-host:diff-untrusted";
        assert_eq!((received.lock().unwrap().is_empty(), acted_as()?.as_deref()), (false, Some(account)));

        received.lock().unwrap().clear();
        let (registry, dir) =
            (format!("127.0.0.1:{port}"), tenon.module_dir().to_string_lossy().into_owned());
        for (field, value, flags, cause) in [
            (
                "module",
                json!({"oci": {"ref": format!("{registry}/a:1")}}),
                &["--plain-http", &registry][..],
                "add --allow-registry 127.0.0.1",
            ),
            ("module", json!({"file": {"path": "unruly.wasm"}}), &[], "with --module-dir"),
            (
                "module",
                json!({"file": {"path": "../admin"}}),
                &["--module-dir", &dir],
                "is not a relative path inside --module-dir",
            ),
            ("setings", json!({"a": 1}), &[], "a ReconcilePolicy has no field spec.setings"),
        ] {
            let mut policy = objects[last].clone();
            policy["spec"][field] = value;
            diff_of(&tenon, &[policy], flags).await?.says(2, &[cause])?;
        }
        assert!(received.lock().unwrap().is_empty());
        diff_of(&tenon, &[], &[]).await?.says(2, &["error: the files hold no objects"])
    })
}
