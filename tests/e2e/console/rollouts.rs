//! Reviewing a candidate, and the actions on a policy.

use anyhow::Result;
use serde_json::json;
use tenon_tests::{CONFIG_MAP, Console, POLICY, Reader, SECRET, files};

use super::{Scene, browser::Browser};
use crate::support::{CLUSTER, STUNT, converge};

#[test]
fn a_candidate_is_reviewed_approved_by_keyboard_and_rolled_back() -> Result<()> {
    CLUSTER.test("storefront", async |ns| {
        let mut scene = Scene::start(&ns).await?;
        scene.tenon.deploy(&ns.name, &files::policy("widget")?, json!({})).await?;
        for name in ["blog", "cart", "web"] {
            converge(&ns, name, "hello").await?;
        }
        scene.open("/rollout").await?;
        scene.browser.shows(&["No rollout is under way", "0.1.0"]).await?;
        let module = scene.tenon.stage(&files::fixture("widget-next")?)?;
        scene.edit(json!({"module": module, "rollout": {"strategy": "Manual"}})).await?;
        let review = [
            "0.1.0 → 0.2.0",
            "Approve…",
            "waits for approval",
            "3 of 3 objects",
            "changes ConfigMap for 3 objects",
            r#"+ data.upper: "HELLO""#,
        ];
        scene.browser.shows(&review).await?;
        scene.browser.look("rollout").await?;

        // What was shown is no longer what would be approved.
        scene.browser.click("Approve…").await?;
        scene
            .browser
            .shows(&[
                "Approve version 0.2.0 of storefront?",
                "+ spec.rollout.approved",
                "The edit for Git",
                "kind: ReconcilePolicy",
            ])
            .await?;
        scene.browser.look("approval").await?;
        scene.edit(json!({"limits": {"concurrency": 3}})).await?;
        scene.until("False/AwaitingApproval").await?;
        scene.browser.click("Approve version 0.2.0 of storefront").await?;
        scene.browser.shows(&["Nothing was done", "has changed since you were asked"]).await?;
        assert!(ns.get(POLICY, &ns.name).await?["spec"]["rollout"]["approved"].is_null());

        scene.browser.click("Look at it again").await?;
        scene.browser.shows(&review).await?;
        scene.browser.choose_by_keyboard("Approve…").await?;
        scene.browser.shows(&["The edit for Git"]).await?;
        scene.browser.choose_by_keyboard("Approve version 0.2.0 of storefront").await?;
        scene.browser.shows(&["Done", "approved: r"]).await?;
        ns.until(CONFIG_MAP, "web", |child| child["data"]["upper"] == "HELLO").await?;

        scene.edit(json!({"rollout": {"strategy": "Guarded"}})).await?;
        scene.until("True/Running").await?;
        scene.open("").await?;
        scene.browser.shows(&["Roll back…", "Version 0.2.0", "History", "0.1.0", "Return to it…"]).await?;
        scene.browser.look("history").await?;
        for (action, question, ready) in [
            ("Roll back…", "Roll back storefront", "True/Running"),
            ("Pause…", "Pause storefront", "True/Paused"),
            ("Resume…", "Resume storefront", "True/Running"),
        ] {
            scene.browser.click(action).await?;
            scene.browser.click(question).await?;
            scene.browser.click("Watch it take effect").await?;
            assert_eq!(scene.until(ready).await?["status"]["active"]["version"], "0.1.0");
            scene.browser.shows(&["Version 0.1.0", ready.trim_start_matches("True/")]).await?;
        }
        Ok(())
    })
}

#[test]
fn a_stopped_candidate_shows_why_without_secrets_and_only_a_writer_may_abandon_it() -> Result<()> {
    CLUSTER.test("ui-vault", async |ns| {
        let mut scene = Scene::start(&ns).await?;
        ns.put(STUNT, "db", json!({"spec": {}})).await?;
        scene.tenon.deploy(&ns.name, &files::fixture("vault")?, json!({})).await?;
        ns.until(SECRET, "db", |_| true).await?;
        scene.until("True/Running").await?;

        scene.edit(json!({"settings": {"change": "rotate-passwords"}})).await?;
        scene.open("/rollout").await?;
        scene
            .browser
            .shows(&["waits for approval", "changes Secret", "data.password: (redacted) -> (redacted)"])
            .await?;
        for (page, loaded) in [("/rollout", "(redacted)"), ("/object?key=ui-vault/db", "Last passes")] {
            scene.open(page).await?;
            scene.browser.shows(&[loaded]).await?;
            let source = scene.browser.evaluate("document.documentElement.outerHTML").await?.to_string();
            // The values, and how both start in base64.
            assert!(
                ["first password", "second password", "dGhlI"].iter().all(|value| !source.contains(value)),
                "{source}"
            );
        }
        scene.browser.look("children").await?;

        scene.edit(json!({"settings": {"change": "delete-claims"}})).await?;
        scene.open("/rollout").await?;
        let stopped =
            ["It was rejected in shadow", "stopped here", "deletes PersistentVolumeClaim for 1 object"];
        scene
            .browser
            .shows(&[&["Abandon…"], &stopped[..], &["- delete PersistentVolumeClaim ui-vault/db"]].concat())
            .await?;
        scene.browser.look("rejected").await?;

        let console = Console::start(&scene.tenon.home, Reader::new(&ns, &["*"]).await?.kubeconfig()).await?;
        let mut reader = Browser::start(&ns, &console.url).await?;
        for verb in ["abandon", "approve", "pause"] {
            reader.open(&format!("policies/ui-vault/action?verb={verb}")).await?;
            reader.shows(&["You lack the rights"]).await?;
        }
        reader.open("policies/ui-vault/rollout").await?;
        let page = reader.shows(&[&stopped[..], &["There is no example", "forbidden"]].concat()).await?;
        assert!(!page.contains("Abandon") && !page.contains("Approve"), "{page}");

        scene.browser.click("Abandon…").await?;
        scene.browser.click("Abandon version 0.1.0 of ui-vault").await?;
        scene.browser.shows(&["Done"]).await?;
        let policy = scene.until("True/Running").await?;
        assert!(
            policy["status"]["candidate"].is_null() && policy["spec"]["settings"]["change"].is_null(),
            "{policy}"
        );
        reader.shows(&["No rollout is under way"]).await.map(drop)
    })
}

#[test]
fn an_action_that_admission_would_refuse_is_not_offered() -> Result<()> {
    CLUSTER.test("ui-admission", async |ns| {
        let mut scene = Scene::start(&ns).await?;
        scene.tenon.deploy(&ns.name, &files::policy("widget")?, json!({})).await?;
        scene.until("True/Running").await?;
        scene.edit(json!({"module": scene.tenon.stage(&files::fixture("widget-next")?)?, "rollout": {"strategy": "Manual"}})).await?;
        scene.until("False/AwaitingApproval").await?;
        let rule = json!({"apiGroups": ["tenon.dev"], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": ["reconcilepolicies"], "resourceNames": [ns.name]});
        let validation = json!({"expression": "!has(object.spec.rollout.approved)", "reason": "Forbidden"});
        for (kind, spec) in [
            ("ValidatingAdmissionPolicy", json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [validation]})),
            ("ValidatingAdmissionPolicyBinding", json!({"policyName": ns.name, "validationActions": ["Deny"]})),
        ] {
            let version = "admissionregistration.k8s.io/v1";
            ns.cluster.apply(&json!({"apiVersion": version, "kind": kind, "metadata": {"name": ns.name}, "spec": spec})).await?;
        }
        tenon_tests::eventually("the rule is in force", async || {
            scene.open("/action?verb=approve").await?;
            let page = scene.browser.until("it has loaded", |_| true).await?;
            anyhow::ensure!(page.contains("You lack the rights"), "{page}");
            Ok(())
        })
        .await?;
        scene.open("/rollout").await?;
        let page = scene.browser.shows(&["Abandon…", "waits for approval"]).await?;
        assert!(!page.contains("Approve…"), "{page}");
        Ok(())
    })
}
