//! The finalizer on a Task's Pod, while no host is running.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tenon_tests::{Host, Namespace, POD, WORKFLOW, files, name};

use super::{creations, end_pod, start, submit, tasks_and_checks::task, until_node, until_over};
use crate::{mirror::NAMESPACE, support::CLUSTER};

/// Has a host start a Task, and stops it while the Pod runs. Returns the Pod's name.
async fn leave_running(ns: &Namespace) -> Result<String> {
    let mut host = start(ns).await?;
    submit(ns, task("exitCode == 3", "exitCode == 0")).await?;
    let pod = name(&ns.until_count(POD, 1).await?[0]).to_owned();
    ns.until(POD, &pod, |pod| pod["status"]["phase"] == "Running").await?;
    host.stop().await?;
    Ok(pod)
}

/// Waits until nothing but the policy keeps a deleted Pod.
async fn until_only_held(ns: &Namespace, pod: &str) -> Result<()> {
    let is_only_held = |pod: &Value| {
        pod["metadata"]["deletionGracePeriodSeconds"] == 0
            && pod["metadata"]["finalizers"] == json!(["workflow.tenon.dev/task-result"])
    };
    ns.until(POD, pod, is_only_held).await.map(drop)
}

#[test]
fn the_result_of_a_pod_that_was_deleted_meanwhile_still_counts() -> Result<()> {
    CLUSTER.test("wf-held", async |ns| {
        let pod = leave_running(&ns).await?;
        end_pod(&ns, 3, "").await?;
        ns.until(POD, &pod, |pod| pod["status"]["phase"] == "Failed").await?;
        ns.delete(POD, &pod).await?;
        until_only_held(&ns, &pod).await?;

        let _host = start(&ns).await?;
        until_over(&ns).await?;
        until_node(&ns, "yes", "DeadlineExceed", "True/NodeDeadlineExceed").await?;
        ns.until_gone(POD, &pod).await?;
        assert_eq!(creations(&ns)?, ["workflownodes", "pods", "workflownodes"]);
        Ok(())
    })
}

#[test]
fn a_pod_in_a_namespace_that_was_deleted_meanwhile_is_let_go() -> Result<()> {
    CLUSTER.test("wf-held-namespace", async |ns| {
        let pod = leave_running(&ns).await?;
        ns.delete(NAMESPACE, &ns.name).await?;
        until_only_held(&ns, &pod).await?;
        let _host = start(&ns).await?;
        ns.until_gone(POD, &pod).await
    })
}

#[test]
fn a_pod_is_released_by_hand_once_the_policy_is_gone() -> Result<()> {
    CLUSTER.test("wf-held-release", async |ns| {
        let pod = leave_running(&ns).await?;
        ns.delete(WORKFLOW, "wf").await?;
        until_only_held(&ns, &pod).await?;

        let kubeconfig = ns.cluster.kubeconfig_through(ns.cluster.url())?;
        let mut release = tokio::process::Command::from(Host::command(kubeconfig.path())?);
        release
            .args(["release", "workflow", "--yes", "--in", &ns.name, "--module"])
            .arg(files::policy("workflow")?);
        let output = release.output().await?;
        ensure!(output.status.success(), "{output:?}");
        ns.until_gone(POD, &pod).await
    })
}
