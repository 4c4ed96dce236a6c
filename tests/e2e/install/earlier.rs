//! `helm upgrade` from the first release, whose hosts kept no copy of their modules.

use std::fs::File;

use anyhow::Result;
use flate2::read::GzDecoder;
use serde_json::{Value, json};
use tenon_tests::{DEPLOYMENT, EVENT, Namespace, POLICY, block_on, files, name};

use super::{HOME, POLICIES, helm::Helm, process, start_cluster, until_ready, work::Work};

#[test]
fn every_bundled_policy_of_the_first_release_is_rehearsed_alone_and_carries_on() -> Result<()> {
    block_on(async {
        let cluster = start_cluster().await?;
        let (home, work) = (cluster.namespace(HOME).await?, Work::prepare(&cluster).await?);
        let mut values = json!({
            "image": {"repository": "registry.invalid/tenon", "tag": "old"},
            "host": {"resolve": ["*.svc.cluster.local=127.0.0.1"]},
            "policies": work.policies().await?,
        });
        let (old, new) = (Helm::new(Some(cluster.kubeconfig()))?, Helm::new(Some(cluster.kubeconfig()))?);
        let chart = File::open(files::repository("tests/compat/chart-0.1.0.tar.gz"))?;
        old.replace_chart(tar::Archive::new(GzDecoder::new(chart)))?;
        old.with_chart("install", &values).await?;
        restore_statuses(&home).await?;

        // The same upgrade brings the CRD that has this field.
        values["policies"]["webapp"]["rollout"] = json!({"progressDeadline": "5m"});
        values["image"]["tag"] = "new".into();
        new.with_chart("upgrade", &values).await?;
        let (deployment, modules) =
            (home.get(DEPLOYMENT, "tenon-default").await?, files::repository("dist/policies"));
        let mut host = process::launch(&home, &deployment, &modules).await?.spawn()?;
        until_replaced(&home).await?;
        work.exercise().await?;
        host.stop().await?;

        // Once more, now that each policy has objects with children, finalizers and a backend.
        restore_statuses(&home).await?;
        let _host = process::launch(&home, &deployment, &modules).await?.spawn()?;
        until_replaced(&home).await
    })
}

fn stored() -> Result<Vec<Value>> {
    files::repository_documents(&["tests/compat/bundled-0.1.0.yaml"])
}

/// Gives each policy the status that the first release wrote, and nothing that a later host has.
async fn restore_statuses(home: &Namespace) -> Result<()> {
    let default = home.cluster.namespace("default").await?;
    for event in default.events("NotCompared").await? {
        default.delete(EVENT, name(&event)).await?;
    }
    for stored in stored()? {
        let (policy, mut status) = (home.get(POLICY, name(&stored)).await?, stored["status"].clone());
        // These hold the test's ports. A revision repeats them from the spec.
        for field in ["settings", "egress", "serve"] {
            if let Some(value) = policy["spec"].get(field) {
                status["active"][field] = value.clone();
            }
        }
        let written = policy["status"].as_object().into_iter().flatten();
        let nothing = written.map(|(field, _)| (field.clone(), Value::Null)).collect();
        for patch in [Value::Object(nothing), status] {
            home.patch_status(POLICY, name(&stored), patch).await?;
        }
    }
    Ok(())
}

async fn until_replaced(home: &Namespace) -> Result<()> {
    let default = home.cluster.namespace("default").await?;
    assert_eq!(stored()?.iter().map(name).collect::<Vec<_>>(), POLICIES);
    for stored in stored()? {
        let (policy, earlier) = (name(&stored), &stored["status"]["active"]["revision"]);
        home.until(POLICY, policy, |it| it["status"]["history"][0]["revision"] == *earlier).await?;
        assert_eq!(default.until_event("NotCompared", policy).await?["type"], "Warning");
        // The first release's `workflow` had no finalizer.
        let held = json!([{
            "finalizer": "workflow.tenon.dev/task-result",
            "apiVersion": "v1",
            "kind": "Pod",
            "namespaces": ["workflow"],
        }]);
        let claims = if policy == "workflow" { &held } else { &stored["status"]["claims"] };
        assert_eq!(until_ready(home, policy).await?["status"]["claims"], *claims);
    }
    Ok(())
}
