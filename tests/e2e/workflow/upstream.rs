//! Chaos Mesh's own examples on its own CRDs, with shorter deadlines.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tenon_tests::{Namespace, SharedCluster, WORKFLOW, files, text};

use super::{
    NETWORK_CHAOS, SCHEDULE, STATUS_CHECK, STRESS_CHAOS, assert_ran_in_turn, creations, end_pod, fail_check,
    scenarios::SHORT, settle_and_stop, start, until_node, until_over,
};

static CLUSTER: SharedCluster = SharedCluster::new(|| files::documents(&files::upstream("workflow/crds")?));

/// Submits an example as `wf`, with this deadline on each of its steps. Returns its entry template.
async fn submit(ns: &Namespace, example: &str, deadline: &str) -> Result<Value> {
    let path = files::upstream(&format!("workflow/examples/{example}.yaml"))?;
    let mut workflow = files::documents(&path)?.pop().context("the example is empty")?;
    let (name, mut entry) = (workflow["spec"]["entry"].clone(), Value::Null);
    for template in workflow["spec"]["templates"].as_array_mut().context("it has no templates")? {
        if template["name"] == name {
            entry = template.clone();
        } else {
            template["deadline"] = if template["templateType"] == "Suspend" { "1s" } else { deadline }.into();
        }
    }
    ns.put(WORKFLOW, "wf", workflow).await?;
    Ok(entry)
}

fn children(entry: &Value) -> Vec<&str> {
    entry["children"].as_array().into_iter().flatten().map(text).collect()
}

fn faults(ns: &Namespace) -> Result<Vec<String>> {
    Ok(creations(ns)?.into_iter().filter(|resource| resource != "workflownodes").collect())
}

#[test]
#[ignore = "needs TENON_UPSTREAM"]
fn the_serial_example_runs_its_steps_in_turn() -> Result<()> {
    CLUSTER.test("serial", async |ns| {
        let mut host = start(&ns).await?;
        let entry = submit(&ns, "serial", SHORT).await?;
        until_over(&ns).await?;
        assert_ran_in_turn(&ns, &children(&entry)).await?;
        settle_and_stop(&ns, &mut host).await?;
        assert_eq!(faults(&ns)?, ["stresschaos", "networkchaos", "schedules"]);
        assert_eq!(host.log()?.lines("pass failed").next(), None);
        Ok(())
    })
}

#[test]
#[ignore = "needs TENON_UPSTREAM"]
fn the_parallel_example_runs_its_steps_together() -> Result<()> {
    CLUSTER.test("parallel", async |ns| {
        let mut host = start(&ns).await?;
        submit(&ns, "parallel", SHORT).await?;
        until_over(&ns).await?;
        settle_and_stop(&ns, &mut host).await?;
        let mut faults = faults(&ns)?;
        faults.sort();
        assert_eq!(faults, ["networkchaos", "schedules", "stresschaos"]);
        assert_eq!(ns.events("NodesCreated").await?.len(), 1);
        assert_eq!(host.log()?.lines("pass failed").next(), None);
        Ok(())
    })
}

#[test]
#[ignore = "needs TENON_UPSTREAM"]
fn the_parallel_example_can_be_aborted() -> Result<()> {
    CLUSTER.test("abort", async |ns| {
        let _host = start(&ns).await?;
        let entry = submit(&ns, "parallel", "1h").await?;
        for kind in [STRESS_CHAOS, NETWORK_CHAOS, SCHEDULE] {
            ns.until_count(kind, 1).await?;
        }
        let abort = json!({"metadata": {"annotations": {"workflow.chaos-mesh.org/abort": "true"}}});
        ns.patch(WORKFLOW, "wf", abort).await?;
        until_over(&ns).await?;
        for child in children(&entry) {
            until_node(&ns, child, "Aborted", "True/ParentNodeAborted").await?;
        }
        Ok(())
    })
}

#[test]
#[ignore = "needs TENON_UPSTREAM"]
fn the_task_example_takes_the_branch_that_its_log_names() -> Result<()> {
    CLUSTER.test("task", async |ns| {
        let mut host = start(&ns).await?;
        submit(&ns, "custom-task", SHORT).await?;
        end_pod(&ns, 0, "branch-b\n").await?;
        until_over(&ns).await?;
        settle_and_stop(&ns, &mut host).await?;
        assert_eq!(faults(&ns)?, ["pods", "networkchaos"]);
        assert_eq!(host.log()?.lines("pass failed").next(), None);
        Ok(())
    })
}

#[test]
#[ignore = "needs TENON_UPSTREAM"]
fn the_status_check_example_keeps_its_fault_when_the_check_fails() -> Result<()> {
    CLUSTER.test("check", async |ns| {
        let _host = start(&ns).await?;
        submit(&ns, "status-check", "1h").await?;
        fail_check(&ns).await?;
        until_node(&ns, "workflow-status-check", "Accomplished", "True/StatusCheckCompleted").await?;
        until_node(&ns, "workflow-status-check", "Aborted", "False").await?;
        ns.until_count(STATUS_CHECK, 0).await?;
        ns.until_count(NETWORK_CHAOS, 1).await.map(drop)
    })
}
