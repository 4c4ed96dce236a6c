//! Events in the form that Chaos Mesh's dashboard decodes.

use tenon_sdk::{Event, prelude::*};

use crate::kinds::GROUP;

/// An Event that is not planned yet.
#[must_use]
pub(crate) struct Notice {
    reconciler: &'static str,
    reason: &'static str,
    message: String,
    warning: bool,
    annotations: Vec<(&'static str, String)>,
}

impl Notice {
    fn new(reconciler: &'static str, reason: &'static str, type_: &str, message: impl Into<String>) -> Self {
        let annotations = vec![("type", type_.into())];
        Self { reconciler, reason, message: message.into(), warning: false, annotations }
    }

    fn with(mut self, key: &'static str, value: impl ToString) -> Self {
        self.annotations.push((key, value.to_string()));
        self
    }

    fn because(self, cause: Option<String>) -> Self {
        cause.into_iter().fold(self, |notice, cause| notice.with("cause", cause))
    }

    fn warning(self) -> Self {
        Self { warning: true, ..self }
    }

    pub(crate) fn plan(self, pass: &Pass) -> Event {
        let plan = if self.warning { Pass::warn } else { Pass::emit };
        let event = plan(pass, self.reason, &self.message);
        let event = event.component(&format!("workflow-{}-reconciler", self.reconciler));
        self.annotations
            .iter()
            .fold(event, |event, (key, value)| event.annotate(&format!("{GROUP}/{key}"), value))
    }
}

pub(crate) fn entry_created(node: &str) -> Notice {
    let message = format!("entry node created, entry node {node}");
    Notice::new("entry", "EntryCreated", "entry-created", message).with("entry", node)
}

pub(crate) fn invalid_entry(template: &str, cause: &str) -> Notice {
    let message = format!("failed to spawn new entry node of workflow, entry: {template}");
    let notice = Notice::new("entry", "InvalidEntry", "invalid-entry", message);
    notice.with("entry-template", template).with("cause", cause).warning()
}

pub(crate) fn workflow_accomplished() -> Notice {
    Notice::new("entry", "WorkflowAccomplished", "workflow-accomplished", "workflow accomplished")
}

pub(crate) fn nodes_created(reconciler: &'static str, nodes: &[&str]) -> Notice {
    let message = format!("child nodes created, {}", nodes.join(","));
    Notice::new(reconciler, "NodesCreated", "nodes-created", message).with("child-nodes", json!(nodes))
}

pub(crate) fn node_accomplished(reconciler: &'static str) -> Notice {
    Notice::new(reconciler, "NodeAccomplished", "node-accomplished", "node accomplished")
}

pub(crate) fn nodes_removed(reconciler: &'static str, nodes: &[&str]) -> Notice {
    let message = format!("rerun by spec changed, remove children nodes: [{}]", nodes.join(" "));
    Notice::new(reconciler, "RerunBySpecChanged", "rerun-by-spec-changed", message)
        .with("cleaned-children-node", json!(nodes))
}

pub(crate) fn deadline_exceeded() -> Notice {
    Notice::new("deadline", "NodeDeadlineExceed", "deadline-exceed", "deadline exceed")
}

pub(crate) fn parent_deadline_exceeded(parent: &str) -> Notice {
    // Misspelt as Chaos Mesh spells it, for those who match on the text.
    let message = format!("deadline exceed bscause parent node {parent} deadline exceed");
    Notice::new("deadline", "ParentNodeDeadlineExceed", "parent-node-deadline-exceed", message)
        .with("parent-node-name", parent)
}

pub(crate) fn chaos_created(kind: &str, name: &str) -> Notice {
    let message = format!("chaos CR {name} created");
    let notice = Notice::new("chaos-node", "ChaosCRCreated", "chaos-custom-resource-created", message);
    notice.with("name", name).with("kind", kind)
}

pub(crate) fn chaos_create_failed() -> Notice {
    let type_ = "chaos-custom-resource-create-failed";
    Notice::new("chaos-node", "ChaosCRCreateFailed", type_, "failed to create chaos CR").warning()
}

pub(crate) fn chaos_deleted(kind: &str, name: &str) -> Notice {
    let message = format!("chaos CR {name} deleted");
    let notice = Notice::new("chaos-node", "ChaosCRDeleted", "chaos-custom-resource-deleted", message);
    notice.with("name", name).with("kind", kind)
}

pub(crate) fn chaos_delete_failed(kind: &str, name: &str) -> Notice {
    let (type_, message) = ("chaos-custom-resource-delete-failed", format!("chaos CR {name} delete failed"));
    Notice::new("chaos-node", "ChaosCRDeleteFailed", type_, message)
        .with("name", name)
        .with("kind", kind)
        .warning()
}

pub(crate) fn workflow_aborted(workflow: &str) -> Notice {
    let message = format!("abort the node because workflow {workflow} aborted");
    Notice::new("abort-workflow", "WorkflowAborted", "workflow-aborted", message)
        .with("workflow-name", workflow)
}

pub(crate) fn parent_aborted(parent: &str) -> Notice {
    let message = format!("abort the node because parent node {parent} aborted");
    Notice::new("abort-node", "ParentNodeAborted", "parent-node-aborted", message)
        .with("parent-node-name", parent)
}

pub(crate) fn node_invalid(cause: &str) -> Notice {
    Notice::new("node", "NodeInvalid", "node-invalid", cause).warning()
}

/// Why the API server refused the last pass's create. An Event is worded before its request is sent, so only
/// that of a retry can say.
pub(crate) fn refusal(pass: &Pass) -> Option<String> {
    pass.last_failures().into_iter().find(|failure| failure.verb == "create").map(|failure| failure.message)
}

pub(crate) fn pod_spawned(pod: &str) -> Notice {
    let message = format!("pod {pod} spawned for task");
    Notice::new("task", "TaskPodSpawned", "task-pod-spawned", message).with("pod-name", pod)
}

pub(crate) fn pod_spawn_failed(cause: Option<String>) -> Notice {
    let message = "failed to create pod for task";
    Notice::new("task", "TaskPodSpawnFailed", "task-pod-spawn-failed", message).because(cause).warning()
}

pub(crate) fn pod_completed(pod: &str) -> Notice {
    let message = format!("pod {pod} for task node completed");
    Notice::new("task", "TaskPodPodCompleted", "task-pod-pod-completed", message).with("pod-name", pod)
}

pub(crate) fn log_truncated(pod: &str, bytes: u32) -> Notice {
    let message = format!("branches see only the first {bytes} bytes of the log of pod {pod}");
    Notice::new("task", "TaskLogTruncated", "task-log-truncated", message).with("pod-name", pod).warning()
}

pub(crate) fn branches_selected(targets: &[String]) -> Notice {
    let message = format!("selected branches: [{}]", targets.join(" "));
    Notice::new("task", "ConditionalBranchesSelected", "conditional-branches-selected", message)
        .with("selected-branches", json!(targets))
}

fn about_check(reason: &'static str, type_: &str, name: &str, what: &str) -> Notice {
    Notice::new("statuscheck", reason, type_, format!("status check {name} {what}")).with("name", name)
}

pub(crate) fn check_created(name: &str) -> Notice {
    about_check("StatusCheckCreated", "status-check-created", name, "created")
}

pub(crate) fn check_create_failed(name: &str, cause: Option<String>) -> Notice {
    let type_ = "status-check-created-failed";
    about_check("StatusCheckCreatedFailed", type_, name, "create failed").because(cause).warning()
}

pub(crate) fn check_deleted(name: &str) -> Notice {
    about_check("StatusCheckDeleted", "status-check-deleted", name, "deleted")
}

pub(crate) fn check_delete_failed(name: &str) -> Notice {
    about_check("StatusCheckDeletedFailed", "status-check-deleted-failed", name, "delete failed").warning()
}
