//! The `workflow` policy. Nothing injects faults here: chaos objects and StatusChecks are only stored.

mod held_pods;
pub(crate) mod scenarios;
mod tasks_and_checks;
mod upstream;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tenon_tests::{
    Host, Kind, Namespace, POD, WORKFLOW, WORKFLOW_NODE, condition, eventually, files, name, text,
};

const fn chaos(name: &'static str, plural: &'static str) -> Kind {
    Kind::new(WORKFLOW.api_version, name, plural)
}

const NETWORK_CHAOS: Kind = chaos("NetworkChaos", "networkchaos");
const POD_CHAOS: Kind = chaos("PodChaos", "podchaos");
const SCHEDULE: Kind = chaos("Schedule", "schedules");
const STATUS_CHECK: Kind = chaos("StatusCheck", "statuschecks");
pub(crate) const STRESS_CHAOS: Kind = chaos("StressChaos", "stresschaos");
const FAULTS: [Kind; 4] = [NETWORK_CHAOS, POD_CHAOS, SCHEDULE, STRESS_CHAOS];

async fn start(ns: &Namespace) -> Result<Host> {
    ns.host(&[files::policy("workflow")?])?.start().await
}

/// Creates the Workflow `wf`, whose entry is the first template.
pub(crate) async fn submit(ns: &Namespace, templates: Value) -> Result<Value> {
    ns.put(WORKFLOW, "wf", json!({"spec": {"entry": templates[0]["name"], "templates": templates}})).await
}

/// Waits for the one node of a template to have a condition, given as by [`condition`].
async fn until_node(ns: &Namespace, template: &str, of_type: &str, expected: &str) -> Result<Value> {
    eventually(&format!("{template} has {of_type}={expected}"), async || {
        let mut nodes = ns.list(WORKFLOW_NODE).await?;
        nodes.retain(|node| node["spec"]["templateName"] == template);
        ensure!(nodes.len() <= 1, "it has several nodes: {}", json!(nodes));
        let node = nodes.pop().context("it has no node")?;
        ensure!(condition(&node, of_type) == expected, "it is {node}");
        Ok(node)
    })
    .await
}

/// Has the simulated kubelet end the only Pod with this exit code and log.
pub(crate) async fn end_pod(ns: &Namespace, exit_code: i32, log: &str) -> Result<()> {
    let pods = ns.until_count(POD, 1).await?;
    let annotations = json!({"dev.tenon.dev/exit-code": exit_code.to_string(), "dev.tenon.dev/log": log});
    ns.patch(POD, name(&pods[0]), json!({"metadata": {"annotations": annotations}})).await.map(drop)
}

/// Completes the only StatusCheck as Chaos Mesh would one that failed.
async fn fail_check(ns: &Namespace) -> Result<()> {
    let checks = ns.until_count(STATUS_CHECK, 1).await?;
    let time = &checks[0]["metadata"]["creationTimestamp"];
    let conditions = [("Completed", "True"), ("SuccessThresholdExceed", "False")].map(|(of_type, status)| {
        json!({"type": of_type, "status": status, "reason": "", "lastProbeTime": time, "lastTransitionTime": time})
    });
    ns.patch_status(STATUS_CHECK, name(&checks[0]), json!({"conditions": conditions})).await.map(drop)
}

/// Waits until `wf` is accomplished and has left no fault behind.
async fn until_over(ns: &Namespace) -> Result<Value> {
    let workflow = ns.until(WORKFLOW, "wf", |workflow| condition(workflow, "Accomplished") == "True").await?;
    ensure!(workflow["status"]["endTime"].is_string(), "it has no end time: {workflow}");
    for kind in FAULTS {
        ns.until_count(kind, 0).await?;
    }
    Ok(workflow)
}

/// Waits for the host to finish its work on `wf` and its nodes, and stops it.
async fn settle_and_stop(ns: &Namespace, host: &mut Host) -> Result<()> {
    let nodes = ns.list(WORKFLOW_NODE).await?;
    host.until_settled("workflow", &nodes.iter().map(name).chain(["wf"]).collect::<Vec<_>>()).await?;
    host.stop().await
}

/// The resource of every attempt to create a node or a fault, in order.
fn creations(ns: &Namespace) -> Result<Vec<String>> {
    let writes =
        ns.writes()?.into_iter().filter(|write| write.verb == "create" && write.resource != "events");
    Ok(writes.map(|write| write.resource).collect())
}

/// Checks that these templates each ran once, and none before the deadline of the one before.
async fn assert_ran_in_turn(ns: &Namespace, templates: &[&str]) -> Result<()> {
    let mut previous_end = String::new();
    for template in templates {
        let node = until_node(ns, template, "DeadlineExceed", "True/NodeDeadlineExceed").await?;
        assert!(*text(&node["spec"]["startTime"]) >= *previous_end, "{node} began before {previous_end}");
        previous_end = text(&node["spec"]["deadline"]).to_owned();
    }
    Ok(())
}
