//! Whole workflows with short deadlines, on the bundled CRDs.

use anyhow::Result;
use kube::api::DeleteParams;
use serde_json::{Value, json};
use tenon_tests::{WORKFLOW, WORKFLOW_NODE, condition, name};

use super::{
    FAULTS, NETWORK_CHAOS, POD_CHAOS, SCHEDULE, STRESS_CHAOS, assert_ran_in_turn, creations, settle_and_stop,
    start, submit, until_node, until_over,
};
use crate::support::CLUSTER;

/// Deadlines are cut to whole seconds, so this leaves a fault at least seven to be created in.
pub(super) const SHORT: &str = "8s";
/// Longer than any test.
pub(crate) const LONG: &str = "1h";

pub(crate) fn group(of_type: &str, deadline: &str, children: &[&str]) -> Value {
    json!({"name": "main", "templateType": of_type, "deadline": deadline, "children": children})
}

pub(crate) fn pause(deadline: &str) -> Value {
    json!({"name": "pause", "templateType": "Suspend", "deadline": deadline})
}

fn fault(mut fields: Value) -> Value {
    fields["mode"] = "one".into();
    fields["selector"] = json!({"labelSelectors": {"app": "shop"}});
    fields
}

pub(crate) fn stress(deadline: &str) -> Value {
    let spec = fault(json!({"stressors": {"cpu": {"workers": 2}}}));
    json!({"name": "stress", "templateType": "StressChaos", "deadline": deadline, "stressChaos": spec})
}

fn network(deadline: &str) -> Value {
    let spec = fault(json!({"action": "delay", "delay": {"latency": "40ms"}}));
    json!({"name": "network", "templateType": "NetworkChaos", "deadline": deadline, "networkChaos": spec})
}

fn schedule(deadline: &str) -> Value {
    let kill = fault(json!({"action": "pod-kill"}));
    let spec = json!({"schedule": "@every 1m", "type": "PodChaos", "podChaos": kill});
    json!({"name": "schedule", "templateType": "Schedule", "deadline": deadline, "schedule": spec})
}

fn three_at_once(deadline: &str) -> Value {
    let main = group("Parallel", LONG, &["stress", "network", "schedule"]);
    json!([main, stress(deadline), network(deadline), schedule(deadline)])
}

#[test]
fn a_serial_workflow_runs_its_steps_in_turn() -> Result<()> {
    CLUSTER.test("wf-serial", async |ns| {
        let mut host = start(&ns).await?;
        let main = group("Serial", LONG, &["stress", "pause", "network"]);
        submit(&ns, json!([main, stress(SHORT), pause("1s"), network(SHORT)])).await?;
        let workflow = until_over(&ns).await?;

        let entry = until_node(&ns, "main", "Accomplished", "True").await?;
        assert_eq!(workflow["status"]["entryNode"], name(&entry));
        assert_ran_in_turn(&ns, &["stress", "pause", "network"]).await?;
        ns.until_event("WorkflowAccomplished", "wf").await?;
        settle_and_stop(&ns, &mut host).await?;
        let node = WORKFLOW_NODE.plural;
        assert_eq!(creations(&ns)?, [node, node, "stresschaos", node, node, "networkchaos"]);
        for (reason, count) in [("EntryCreated", 1), ("NodesCreated", 3), ("WorkflowAccomplished", 1)] {
            assert_eq!(ns.events(reason).await?.len(), count, "{reason}");
        }

        let writes = ns.writes()?;
        settle_and_stop(&ns, &mut start(&ns).await?).await?;
        host.assert_no_diff(&ns, "workflow").await?;
        assert_eq!(ns.writes()?[writes.len()..], [], "a finished workflow was written to after a restart");
        Ok(())
    })
}

#[test]
fn a_parallel_workflow_starts_its_steps_together_and_removes_their_faults() -> Result<()> {
    CLUSTER.test("wf-parallel", async |ns| {
        let mut host = start(&ns).await?;
        submit(&ns, three_at_once(SHORT)).await?;
        until_over(&ns).await?;

        let mut starts = Vec::new();
        for template in ["stress", "network", "schedule"] {
            let node = until_node(&ns, template, "ChaosInjected", "False/ChaosCRNotExists").await?;
            starts.push(node["spec"]["startTime"].clone());
        }
        starts.dedup();
        assert_eq!(starts.len(), 1, "{starts:?}");
        settle_and_stop(&ns, &mut host).await?;
        for (reason, count) in [("NodesCreated", 1), ("ChaosCRCreated", 3), ("ChaosCRDeleted", 3)] {
            assert_eq!(ns.events(reason).await?.len(), count, "{reason}");
        }
        Ok(())
    })
}

#[test]
fn a_parents_deadline_ends_its_running_step_and_starts_no_other() -> Result<()> {
    CLUSTER.test("wf-deadline", async |ns| {
        let mut host = start(&ns).await?;
        submit(&ns, json!([group("Serial", SHORT, &["stress", "pause"]), stress(LONG), pause(LONG)])).await?;
        until_over(&ns).await?;

        until_node(&ns, "main", "DeadlineExceed", "True/NodeDeadlineExceed").await?;
        until_node(&ns, "stress", "DeadlineExceed", "True/ParentNodeDeadlineExceed").await?;
        settle_and_stop(&ns, &mut host).await?;
        assert_eq!(creations(&ns)?, ["workflownodes", "workflownodes", "stresschaos"]);
        Ok(())
    })
}

#[test]
fn an_abort_ends_every_step_for_good() -> Result<()> {
    CLUSTER.test("wf-abort", async |ns| {
        let mut host = start(&ns).await?;
        submit(&ns, three_at_once(LONG)).await?;
        for kind in [STRESS_CHAOS, NETWORK_CHAOS, SCHEDULE] {
            ns.until_count(kind, 1).await?;
        }
        let abort =
            |value: Value| json!({"metadata": {"annotations": {"workflow.chaos-mesh.org/abort": value}}});
        ns.patch(WORKFLOW, "wf", abort("true".into())).await?;
        until_over(&ns).await?;
        for template in ["stress", "network", "schedule"] {
            until_node(&ns, template, "Aborted", "True/ParentNodeAborted").await?;
        }

        // A new host looks at every object, so it cannot have missed that the annotation is gone.
        settle_and_stop(&ns, &mut host).await?;
        ns.patch(WORKFLOW, "wf", abort(Value::Null)).await?;
        settle_and_stop(&ns, &mut start(&ns).await?).await?;
        until_node(&ns, "main", "Aborted", "True/WorkflowAborted").await?;
        assert_eq!(creations(&ns)?.len(), 4 + 3);
        Ok(())
    })
}

#[test]
fn a_pod_kill_with_no_deadline_ends_once_it_is_injected() -> Result<()> {
    CLUSTER.test("wf-one-shot", async |ns| {
        let _host = start(&ns).await?;
        let spec = fault(json!({"action": "pod-kill"}));
        let kill = json!({"name": "kill", "templateType": "PodChaos", "podChaos": spec});
        submit(&ns, json!([group("Serial", LONG, &["kill", "pause"]), kill, pause(LONG)])).await?;
        let node = until_node(&ns, "kill", "ChaosInjected", "True/ChaosCRCreated").await?;
        assert_ne!(condition(&node, "Accomplished"), "True");

        let chaos = ns.until_count(POD_CHAOS, 1).await?;
        let conditions = ["Selected", "AllInjected"].map(|name| json!({"type": name, "status": "True"}));
        ns.patch_status(POD_CHAOS, name(&chaos[0]), json!({"conditions": conditions, "experiment": {}}))
            .await?;
        until_node(&ns, "kill", "Accomplished", "True").await?;
        ns.until_count(POD_CHAOS, 0).await?;
        until_node(&ns, "pause", "DeadlineExceed", "False/NodeDeadlineNotExceed").await.map(drop)
    })
}

#[test]
fn deleting_a_workflow_in_the_foreground_removes_everything_and_creates_nothing() -> Result<()> {
    CLUSTER.test("wf-foreground", async |ns| {
        let mut host = start(&ns).await?;
        submit(&ns, json!([group("Serial", LONG, &["stress", "pause"]), stress(LONG), pause(LONG)])).await?;
        until_node(&ns, "stress", "ChaosInjected", "True/ChaosCRCreated").await?;

        ns.delete_with(WORKFLOW, "wf", &DeleteParams::foreground()).await?;
        for kind in [WORKFLOW, WORKFLOW_NODE].into_iter().chain(FAULTS) {
            ns.until_count(kind, 0).await?;
        }
        settle_and_stop(&ns, &mut host).await?;
        assert_eq!(creations(&ns)?, ["workflownodes", "workflownodes", "stresschaos"]);
        Ok(())
    })
}

#[test]
fn a_crash_midway_duplicates_nothing_and_the_next_host_keeps_the_deadline() -> Result<()> {
    CLUSTER.test("wf-crash", async |ns| {
        let mut host = start(&ns).await?;
        submit(&ns, json!([group("Serial", LONG, &["stress", "pause"]), stress(SHORT), pause("1s")])).await?;
        until_node(&ns, "stress", "ChaosInjected", "True/ChaosCRCreated").await?;
        ns.until_event("EntryCreated", "wf").await?;
        host.kill().await?;

        let mut host = start(&ns).await?;
        until_over(&ns).await?;
        assert_ran_in_turn(&ns, &["stress", "pause"]).await?;
        settle_and_stop(&ns, &mut host).await?;
        assert_eq!(creations(&ns)?, ["workflownodes", "workflownodes", "stresschaos", "workflownodes"]);
        assert_eq!(ns.events("EntryCreated").await?.len(), 1);
        Ok(())
    })
}

#[test]
fn a_schedule_with_no_concurrency_policy_gets_the_default_of_the_crd() -> Result<()> {
    CLUSTER.test("wf-default", async |ns| {
        let _host = start(&ns).await?;
        let block = fault(json!({"action": "delay", "volumeName": "data"}));
        let spec = json!({"schedule": "@every 1m", "type": "BlockChaos", "blockChaos": block});
        submit(
            &ns,
            json!([{"name": "main", "templateType": "Schedule", "deadline": LONG, "schedule": spec}]),
        )
        .await?;

        let node = until_node(&ns, "main", "ChaosInjected", "True/ChaosCRCreated").await?;
        assert_eq!(node["spec"]["schedule"]["concurrencyPolicy"], "Forbid");
        assert_eq!(node["spec"]["schedule"]["blockChaos"], block);
        assert_eq!(ns.until_count(SCHEDULE, 1).await?[0]["spec"], node["spec"]["schedule"]);
        Ok(())
    })
}
