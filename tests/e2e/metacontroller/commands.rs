//! The commands, with a controller's manifest as their settings.

use std::fs;

use tenon_tests::{Installation, POLICY};

use super::*;
use crate::support::CLUSTER;

#[test]
fn a_hook_that_forgets_the_children_is_shown_by_diff_and_rejected_in_shadow() -> Result<()> {
    CLUSTER.test("hooks-upgrade", async |ns| {
        let (tenon, hook, dir) = (Installation::new(&ns).await?, Hook::start().await?, tempfile::tempdir()?);
        let (module, mut host) = (files::policy("metacontroller")?, tenon.operator()?.spawn()?);
        let run = async |command: &str, path: &str, more: &[&str]| {
            let file = dir.path().join("controller.yaml");
            fs::write(&file, hook.controller(path)?.to_string())?;
            let (module, file, url) = (module.to_string_lossy(), file.to_string_lossy(), hook.url(""));
            let args = [command, &module, "--name", &ns.name, "--settings", &file, "--allow-read-only", &url];
            let output = tenon.run([&args, more].concat()).await?;
            anyhow::Ok((output.status.code(), String::from_utf8([output.stdout, output.stderr].concat())?))
        };
        let place =
            ["-n", &tenon.home.name, "--in", &ns.name, "--shard", &ns.name, "--create-account", "--yes"];
        let (code, said) = run("deploy", "sync", &place).await?;
        assert_eq!(code, Some(0), "{said}");
        ns.put(HERD, "goats", example("example.yaml")?).await?;
        let before = until_versions(&ns, "111", 3).await?;

        let (code, said) = run("diff", "same", &[]).await?;
        assert_eq!(code, Some(0), "{said}");
        let (code, said) = run("diff", "forgetful", &[]).await?;
        assert!(code == Some(1) && said.contains("3 to delete"), "{said}");
        let (code, said) = run("deploy", "forgetful", &place).await?;
        assert!(code != Some(0) && said.contains("rejected in shadow: it would delete Pod"), "{said}");
        let (code, said) = run("deploy", "same", &place).await?;
        assert_eq!(code, Some(0), "{said}");
        let active = ns.get(POLICY, &ns.name).await?["status"]["active"].to_string();
        assert!(active.contains(&hook.url("same")), "{active}");
        assert_eq!(until_versions(&ns, "111", 3).await?, before);

        let recording = dir.path().join("pass.json").to_string_lossy().into_owned();
        let object = format!("{}/goats", ns.name);
        tenon.tenon(["explain", &ns.name, &object, "-n", &tenon.home.name, "--record", &recording]).await?;
        tenon.tenon(["replay", &recording, &module.to_string_lossy()]).await?;
        host.stop().await
    })
}

#[test]
fn the_commands_that_need_no_cluster_follow_the_manifest() -> Result<()> {
    CLUSTER.test("hooks-offline", async |ns| {
        let (tenon, hook, dir) = (Installation::new(&ns).await?, Hook::start().await?, tempfile::tempdir()?);
        let [module, crds, herd, cases, file] = [
            files::policy("metacontroller")?,
            files::repository(EXAMPLES).join("crds.yaml"),
            files::repository(EXAMPLES).join("example.yaml"),
            files::repository(EXAMPLES).join("tests"),
            dir.path().join("controller.yaml"),
        ]
        .map(|path| path.to_string_lossy().into_owned());
        fs::write(&file, hook.controller("sync")?.to_string())?;
        let rbac = ["rbac", &module, "-n", "a", "--service-account", "a", "--settings", &file];
        let objects = files::parse(&tenon.tenon(rbac).await?)?;
        let rules = objects.iter().filter_map(|object| object["rules"].as_array()).flatten();
        let mut resources: Vec<_> =
            rules.filter_map(|rule| rule["resources"].as_array()).flatten().map(text).collect();
        resources.sort_unstable();
        assert_eq!(
            resources,
            ["controllerrevisions", "events", "herds", "herds/finalizers", "herds/status", "pods"]
        );
        let refusal = String::from_utf8(tenon.run(&rbac[..6]).await?.stderr)?;
        assert!(
            refusal.contains("without --settings: invalid settings: expected a CompositeController"),
            "{refusal}"
        );

        let url = hook.url("");
        let render = ["render", &module, "--settings", &file, "--allow-read-only", &url, "-f", &crds];
        let plan = tenon.tenon([&render[..], &["-f", &herd]].concat()).await?;
        assert!(plan.contains("Pod default/goats-2"), "{plan}");
        tenon.tenon(["test", &module, &cases, "--settings", &file]).await.map(drop)
    })
}
