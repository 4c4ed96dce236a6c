//! Chaos Mesh workflows: a tree of timed steps, whose leaves inject faults.
//!
//! ```text
//! Workflow ─▶ entry node ─▶ child nodes ─▶ … ─▶ chaos object, Schedule, Pod or StatusCheck
//! ```
//!
//! Each arrow is a controller owner reference. The `entry` controller makes the first and `node` the rest. A
//! pass writes only its own object's status: completion travels up as parents read their children, and abort
//! and expiry travel down as children read their parents. The `pod` controller keeps the finalizer on a Task's Pod.

mod api;
mod conditions;
mod entry;
mod events;
mod expression;
mod kinds;
mod names;
mod node;
mod pod;
mod problem;
mod render;

use std::num::NonZeroUsize;

use tenon_sdk::prelude::*;

use crate::{
    kinds::{NODE, POD, STATUS_CHECK, WORKFLOW},
    names::WORKFLOW_LABEL,
};

/// Settings of the workflow policy.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Settings {
    /// The most nodes that one Workflow may have. It stops templates that refer to themselves.
    #[serde(default = "default_max_nodes")]
    max_nodes: NonZeroUsize,
}

fn default_max_nodes() -> NonZeroUsize {
    const { NonZeroUsize::new(1000).unwrap() }
}

fn policy() -> Policy {
    let policy = Policy::new("workflow", env!("CARGO_PKG_VERSION"))
        .controller(Controller::new("entry", WORKFLOW, entry::reconcile))
        .controller(Controller::new("node", NODE, node::reconcile))
        .controller(
            Controller::new("pod", POD, pod::reconcile).selector(WORKFLOW_LABEL).finalizer(pod::FINALIZER),
        )
        .uses(WORKFLOW.can([Can::Patch, Can::Status]))
        .uses(NODE.can([Can::Create, Can::Delete, Can::Status]))
        // With a selector here, a Pod that lost its label would be out of sight, and keep its finalizer for ever.
        .uses(POD.can([Can::Create, Can::Delete, Can::Log]).fields(&pod::POD_FIELDS))
        .uses(STATUS_CHECK.can([Can::Read, Can::Create, Can::Delete]).selector(WORKFLOW_LABEL).optional())
        .settings::<Settings>()
        .crds(include_str!("../crds.yaml"));
    kinds::injectables().fold(policy, |policy, injectable| {
        policy.uses(injectable.kind.can([Can::Read, Can::Create, Can::Delete]).optional())
    })
}

tenon_sdk::export!(policy);

#[cfg(test)]
mod tests;
