//! The manual's recipe for pull requests, with its own account and its own commands. Only `gh` is a stand-in.

use std::{env, fs, os::unix::fs::PermissionsExt, process::Command};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tenon_tests::{Diff, Installation, eventually, files, text};
use tenon_tools::Tool;

use super::changes_in_git::deployment;
use crate::support::{CLUSTER, converge};

const GH: &str = "#!/bin/sh\necho \"$@\" > gh-arguments\n";

#[test]
fn the_recipe_comments_with_an_account_that_can_neither_write_nor_read_secrets() -> Result<()> {
    CLUSTER.test("diff-recipe", async |ns| {
        let tenon = Installation::new(&ns).await?;
        let guide = fs::read_to_string(files::repository("docs/guides/diff.md"))?.replace("tenon-system", &tenon.home.name);
        let blocks = guide.split("```yaml\n").skip(1).map(|rest| files::parse(rest.split("```").next().unwrap_or_default()));
        let mut objects = blocks.collect::<Result<Vec<_>>>()?.concat();
        let workflow = objects.pop().context("the guide has no workflow")?;
        for object in &objects {
            ns.cluster.apply(object).await?;
        }
        let job = &workflow["jobs"]["diff"];
        assert_eq!(job["if"], "github.event.pull_request.head.repo.full_name == github.repository");
        assert!(!workflow.to_string().contains("pull_request_target"));

        tenon.deploy(&ns.name, &files::policy("widget")?, json!({})).await?;
        let _host = tenon.operator()?.spawn()?;
        converge(&ns, "a", "one").await?;
        tenon.until(&ns.name, "True/Running").await?;

        let (dir, kubectl) = (tempfile::tempdir_in(ns.cluster.dir())?, tenon_tools::find(Tool::KUBECTL)?);
        let (deploy, login) = (dir.path().join("deploy"), dir.path().join("login"));
        fs::create_dir(&deploy)?;
        fs::write(deploy.join("kustomization.yaml"), "resources: [policy.yaml]")?;
        fs::write(dir.path().join("gh"), GH)?;
        fs::set_permissions(dir.path().join("gh"), fs::Permissions::from_mode(0o755))?;
        tenon.home.log_in("tenon-diff", &login).await?;
        let may = |question: &str| {
            let answer = Command::new(&kubectl).env("KUBECONFIG", &login).args(["auth", "can-i", "-A"]).args(question.split(' ')).output()?;
            anyhow::Ok(answer.status.success())
        };
        eventually("the account has its rights", async || may("list configmaps")?.then_some(()).context("it has none")).await?;
        assert_eq!([may("get secrets")?, may("patch configmaps")?, may("impersonate serviceaccounts")?], [false; 3]);

        let programs = [files::tenon()?, kubectl.clone(), dir.path().join("gh")];
        let path = programs.iter().filter_map(|it| it.parent()).map(Into::into).chain(env::split_paths(&env::var("PATH")?)).collect::<Vec<std::path::PathBuf>>();
        let run = async |objects: &[Value]| {
            fs::write(deploy.join("policy.yaml"), objects.iter().map(|it| format!("---\n{it}\n")).collect::<String>())?;
            let steps = job["steps"].as_array().into_iter().flatten().filter_map(|step| step["run"].as_str());
            let mut command = Command::new("bash");
            // As GitHub Actions runs a step.
            command.args(["-eo", "pipefail", "-c", &steps.collect::<Vec<_>>().join("\n")]).current_dir(&dir).env_clear();
            command.env("PATH", env::join_paths(&path)?).env("RUNNER_TEMP", dir.path()).env("TENON_CACHE_DIR", files::target("tenon-cache")?);
            command.env("DIFF_KUBECONFIG", fs::read_to_string(&login)?).env("PULL_REQUEST", "7");
            let ran = Diff::of(command).await?;
            anyhow::Ok(Diff { stdout: fs::read_to_string(dir.path().join("diff.md"))?, ..ran })
        };
        let upgrade = run(&deployment(&tenon, &files::fixture("widget-next")?).await?).await?;
        upgrade.says(0, &["### tenon diff", "data.upper: \"ONE\"", "Not checked: validation, admission and defaults for ConfigMap, since a dry run needs the right to write.\n", "The rollout would go ahead"])?;
        assert!(fs::read_to_string(dir.path().join("gh-arguments"))?.starts_with("pr comment 7 --body-file diff.md"));

        let mut without_rights = deployment(&tenon, &files::fixture("widget-faulty")?).await?;
        without_rights.retain(|object| text(&object["kind"]) != "Role");
        run(&without_rights).await?.says(1, &["missing right: delete configmaps", "The rollout would not start"])
    })
}
