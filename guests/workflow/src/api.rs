//! The parts of Workflow and WorkflowNode that the policy understands. The rest passes through as JSON.

use serde::{Deserialize, Serialize};
use serde_json::Map;
use tenon_sdk::{k8s::apimachinery::pkg::apis::meta::v1::OwnerReference, prelude::*};

use crate::conditions::{self, Conditions};

pub(crate) type Fields = Map<String, Value>;

/// A Workflow, or the fields of one that a query asked for.
#[derive(Deserialize)]
pub(crate) struct Workflow {
    pub(crate) metadata: Meta,
    #[serde(default)]
    pub(crate) spec: WorkflowSpec,
    #[serde(default)]
    pub(crate) status: WorkflowStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct WorkflowSpec {
    pub(crate) entry: String,
    pub(crate) templates: Vec<Value>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct WorkflowStatus {
    pub(crate) entry_node: Option<String>,
    pub(crate) start_time: Option<String>,
    pub(crate) end_time: Option<String>,
    pub(crate) conditions: Conditions,
    #[serde(flatten)]
    rest: Fields,
}

/// A WorkflowNode, or the fields of one that a query asked for.
#[derive(Deserialize)]
pub(crate) struct Node {
    pub(crate) metadata: Meta,
    #[serde(default)]
    pub(crate) spec: NodeSpec,
    #[serde(default)]
    pub(crate) status: NodeStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NodeSpec {
    pub(crate) template_name: String,
    pub(crate) workflow_name: String,
    #[serde(rename = "type")]
    pub(crate) type_: String,
    pub(crate) deadline: Option<Timestamp>,
    pub(crate) children: Vec<String>,
    pub(crate) conditional_branches: Vec<Branch>,
    pub(crate) abort_with_status_check: bool,
    /// The embedded specs, among others.
    #[serde(flatten)]
    pub(crate) rest: Fields,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NodeStatus {
    #[serde(skip_serializing_if = "Conditions::is_empty")]
    pub(crate) conditions: Conditions,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) active_children: Vec<Reference>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) finished_children: Vec<Reference>,
    pub(crate) chaos_resource: Option<Value>,
    pub(crate) conditional_branches_status: Option<BranchesStatus>,
    #[serde(flatten)]
    rest: Fields,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Branch {
    pub(crate) target: String,
    pub(crate) expression: String,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct BranchesStatus {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) branches: Vec<BranchResult>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) context: Vec<String>,
}

impl BranchesStatus {
    pub(crate) fn pending(branches: &[Branch]) -> Self {
        let branches = branches.iter().map(|branch| BranchResult::new(&branch.target, None)).collect();
        Self { branches, context: Vec::new() }
    }

    /// Whether the Pod's result is recorded.
    pub(crate) fn has_result(&self) -> bool {
        !self.context.is_empty()
    }

    /// The targets to run, if there are branches and each has a result.
    pub(crate) fn selected(&self) -> Option<Vec<String>> {
        let with = |result| {
            self.branches.iter().filter(move |branch| branch.evaluation_result == conditions::word(result))
        };
        let is_decided = !self.branches.is_empty() && with(None).next().is_none();
        is_decided.then(|| with(Some(true)).map(|branch| branch.target.clone()).collect())
    }
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct BranchResult {
    target: String,
    evaluation_result: String,
}

impl BranchResult {
    pub(crate) fn new(target: &str, result: Option<bool>) -> Self {
        Self { target: target.into(), evaluation_result: conditions::word(result).into() }
    }
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Reference {
    pub(crate) name: String,
}

/// The metadata of an object of any kind.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Meta {
    pub(crate) name: String,
    pub(crate) uid: String,
    pub(crate) creation_timestamp: Option<Timestamp>,
    pub(crate) annotations: Fields,
    pub(crate) deletion_grace_period_seconds: i64,
    deletion_timestamp: Option<Timestamp>,
    owner_references: Vec<OwnerReference>,
}

impl Meta {
    pub(crate) fn is_terminating(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    pub(crate) fn controller(&self) -> Option<&OwnerReference> {
        self.owner_references.iter().find(|owner| owner.controller == Some(true))
    }
}

/// An object of any kind, read for its metadata.
#[derive(Deserialize)]
pub(crate) struct Head {
    pub(crate) metadata: Meta,
}

/// A chaos object, Schedule or StatusCheck, read for what Chaos Mesh reports on it.
#[derive(Deserialize)]
pub(crate) struct Leaf {
    pub(crate) metadata: Meta,
    #[serde(default)]
    status: LeafStatus,
}

#[derive(Default, Deserialize)]
struct LeafStatus {
    conditions: Option<Conditions>,
}

impl Leaf {
    pub(crate) fn conditions(&self) -> Option<&Conditions> {
        self.status.conditions.as_ref()
    }
}

/// A time as Kubernetes writes it, cut down to the second.
pub(crate) fn timestamp(time: Timestamp) -> String {
    time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}
