//! The `pod` controller: holds a Task's Pod with a finalizer for as long as its node could lose something with it.
//!
//! It is a controller of its own so that a Pod is let go even when its node is gone, or no longer owns it.

use serde::Deserialize;
use tenon_sdk::{ReadError, prelude::*};

use crate::{
    api::Meta,
    kinds::{NODE, POD},
};

pub(crate) const FINALIZER: &str = "workflow.tenon.dev/task-result";

pub(crate) const POD_FIELDS: [&str; 7] = [
    "/metadata/ownerReferences",
    "/metadata/creationTimestamp",
    "/metadata/deletionTimestamp",
    "/metadata/deletionGracePeriodSeconds",
    "/status/phase",
    "/status/containerStatuses/*/name",
    "/status/containerStatuses/*/state/terminated/exitCode",
];
const NODE_FIELDS: [&str; 4] =
    ["/metadata/deletionTimestamp", "/spec/type", "/status/conditions", "/status/conditionalBranchesStatus"];

#[derive(Deserialize)]
pub(crate) struct Pod {
    pub(crate) metadata: Meta,
    #[serde(default)]
    status: Value,
}

impl Pod {
    pub(crate) fn has_ended(&self) -> bool {
        matches!(self.status["phase"].as_str(), Some("Succeeded" | "Failed"))
    }

    /// Whether it was removed before it ended, and is there only for a finalizer. Its end may never be reported.
    pub(crate) fn is_lost(&self) -> bool {
        self.metadata.is_terminating()
            && self.metadata.deletion_grace_period_seconds == 0
            && !self.has_ended()
    }

    /// A Pod that was evicted or refused by its node can end without one.
    pub(crate) fn exit_code(&self, container: &str) -> Option<i32> {
        let status =
            self.status["containerStatuses"].as_array()?.iter().find(|it| it["name"] == container)?;
        status["state"]["terminated"]["exitCode"].as_i64()?.try_into().ok()
    }
}

/// A node's Pods, oldest first. The first is the Task's, and any other is a duplicate.
pub(crate) fn of_node(pass: &Pass, uid: &str) -> Result<Vec<Pod>, ReadError> {
    let mut pods = pass.query(POD).controlled_by(uid).fields(&POD_FIELDS).list()?;
    pods.sort_by_key(|pod| pod.metadata.creation_timestamp);
    Ok(pods)
}

pub(crate) fn reconcile(pass: &Pass, pod: Pod) -> Result<()> {
    if !is_needed(pass, &pod)? {
        pass.remove_finalizer(POD, pass.name(), FINALIZER);
    } else if !pod.metadata.is_terminating() {
        // The policy's own Pods start with it. This is for those that it takes over.
        pass.add_finalizer(POD, pass.name(), FINALIZER);
    }
    Ok(())
}

/// Whether the Pod's node has yet to record its result or, if there will be none, that it ran.
fn is_needed(pass: &Pass, pod: &Pod) -> Result<bool, ReadError> {
    let Some(owner) = pod.metadata.controller().filter(|owner| owner.kind == NODE.name()) else {
        return Ok(false);
    };
    let node = pass.query(NODE).fields(&NODE_FIELDS).get(&owner.name)?;
    let Some(node) = node.filter(|node| node.metadata.uid == owner.uid && node.spec.type_ == "Task") else {
        return Ok(false);
    };
    let is_over = node.metadata.is_terminating() || node.status.conditions.is_finished();
    let is_recorded =
        node.status.conditional_branches_status.is_some_and(|status| status.has_result() || pod.is_lost());
    if is_over || is_recorded {
        return Ok(false);
    }
    Ok(of_node(pass, &owner.uid)?.first().is_some_and(|first| first.metadata.uid == pod.metadata.uid))
}
