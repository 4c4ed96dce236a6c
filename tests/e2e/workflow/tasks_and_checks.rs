//! Tasks, whose logs come through the API server from a simulated kubelet, and StatusChecks.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_tests::{POD, WORKFLOW, name, text};

use super::{
    STATUS_CHECK, creations, end_pod, fail_check, settle_and_stop, start, submit, until_node, until_over,
};
use crate::support::CLUSTER;

/// The Task `main`, with these branches to `yes` and `no`.
pub(super) fn task(yes: &str, no: &str) -> Value {
    json!([
        {
            "name": "main",
            "templateType": "Task",
            "task": {"container": {"name": "ask", "image": "busybox"}},
            "conditionalBranches": [{"target": "yes", "expression": yes}, {"target": "no", "expression": no}],
        },
        {"name": "yes", "templateType": "Suspend", "deadline": "1s"},
        {"name": "no", "templateType": "Suspend", "deadline": "1s"},
    ])
}

fn context(node: &Value) -> &str {
    text(&node["status"]["conditionalBranchesStatus"]["context"][0])
}

#[test]
fn a_task_branches_on_its_pods_log_and_exit_code() -> Result<()> {
    CLUSTER.test("wf-task", async |ns| {
        let mut host = start(&ns).await?;
        submit(&ns, task("exitCode == 3 && stdout matches '^load: [0-9]+$'", "exitCode == 0")).await?;
        end_pod(&ns, 3, "load: 12\n").await?;
        until_over(&ns).await?;

        let node = until_node(&ns, "main", "Accomplished", "True").await?;
        assert_eq!(context(&node), r#"{"exitCode":3,"stdout":"load: 12"}"#);
        until_node(&ns, "yes", "DeadlineExceed", "True/NodeDeadlineExceed").await?;
        settle_and_stop(&ns, &mut host).await?;
        assert_eq!(creations(&ns)?, ["workflownodes", "pods", "workflownodes"]);
        Ok(())
    })
}

#[test]
fn an_oversized_log_is_cut_and_kept_out_of_the_status() -> Result<()> {
    CLUSTER.test("wf-long-log", async |ns| {
        let _host = start(&ns).await?;
        submit(&ns, task("stdout matches 'x+early'", "stdout contains 'late'")).await?;
        end_pod(&ns, 0, &format!("{}early{}late", "x".repeat(60_000), "x".repeat(140_000))).await?;

        let node = until_node(&ns, "main", "Accomplished", "True").await?;
        assert!(context(&node).len() < 1100, "{node}");
        ns.until_event("TaskLogTruncated", name(&node)).await?;
        let selected = ns.until_event("ConditionalBranchesSelected", name(&node)).await?;
        assert_eq!(selected["message"], "selected branches: [yes]");
        Ok(())
    })
}

#[test]
fn patterns_are_refused_before_they_use_up_the_cpu_limit() -> Result<()> {
    CLUSTER.test("wf-heavy", async |ns| {
        let mut host = start(&ns).await?;
        // Every state of these stays active. The first takes nearly all that a Task may spend.
        submit(&ns, task("stdout matches 'x{1,90}y'", "stdout matches 'x{1,600}y'")).await?;
        end_pod(&ns, 0, &"x".repeat(64 << 10)).await?;

        let node = until_node(&ns, "main", "Accomplished", "False/InvalidExpression").await?;
        assert_eq!(node["status"]["conditionalBranchesStatus"]["branches"][0]["evaluationResult"], "False");
        let warning = ns.until_event("NodeInvalid", name(&node)).await?;
        assert!(text(&warning["message"]).contains("[1].expression: too much work"), "{warning}");
        settle_and_stop(&ns, &mut host).await?;
        assert_eq!(host.log()?.lines("pass failed").next(), None);
        Ok(())
    })
}

#[test]
fn a_deleted_pod_is_not_run_again() -> Result<()> {
    CLUSTER.test("wf-pod-gone", async |ns| {
        let mut host = start(&ns).await?;
        let mut templates = task("", "");
        templates[0]["conditionalBranches"] = json!([]);
        submit(&ns, templates).await?;
        let pods = ns.until_count(POD, 1).await?;
        ns.delete(POD, name(&pods[0])).await?;

        until_node(&ns, "main", "Accomplished", "False/TaskPodGone").await?;
        ns.until_count(POD, 0).await?;
        settle_and_stop(&ns, &mut host).await?;
        assert_eq!(creations(&ns)?, ["workflownodes", "pods"]);
        Ok(())
    })
}

#[test]
fn a_failed_check_aborts_its_workflow_and_stops_a_running_task() -> Result<()> {
    CLUSTER.test("wf-check", async |ns| {
        let mut host = start(&ns).await?;
        let templates = json!([
            {"name": "both", "templateType": "Parallel", "children": ["check", "main"]},
            {"name": "check", "templateType": "StatusCheck", "abortWithStatusCheck": true, "statusCheck": {"type": "HTTP"}},
            task("", "")[0],
        ]);
        submit(&ns, templates).await?;
        ns.until_count(POD, 1).await?;
        fail_check(&ns).await?;
        until_over(&ns).await?;

        let workflow = ns.get(WORKFLOW, "wf").await?;
        assert_eq!(workflow["metadata"]["annotations"]["workflow.chaos-mesh.org/abort"], "true");
        until_node(&ns, "check", "Aborted", "True/StatusCheckNotExceedSuccessThreshold").await?;
        until_node(&ns, "main", "Aborted", "True/ParentNodeAborted").await?;
        for kind in [POD, STATUS_CHECK] {
            ns.until_count(kind, 0).await?;
        }
        settle_and_stop(&ns, &mut host).await?;
        assert_eq!(creations(&ns)?.len(), 3 + 2);
        Ok(())
    })
}
