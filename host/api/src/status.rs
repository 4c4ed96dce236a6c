//! What the host reports, and what it needs to carry on after a restart.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tenon_model::json::digest;

use crate::{
    Claim, Condition, ConditionType, Definition, ModuleSource, Reach,
    schema::{any_object, is_default},
};

/// What the host has made of the policy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// The generation that the conditions describe. It is 0 until a host has reported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The shard whose leader runs the policy. Another shard takes it only once this is empty, or that leader is gone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<String>,
    /// The last good revision. It runs, across restarts too, until another has replaced it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub active: Option<Revision>,
    /// What the active revision reconciles and may touch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reach: Option<Reach>,
    /// The revision that is being rolled out, or that was rejected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub candidate: Option<Candidate>,
    /// A revision that is not active, and answers the conversions of versions that the active one does not know.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub converter: Option<Revision>,
    /// The last few earlier revisions, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub history: Vec<PastRevision>,
    /// What tags in spec.module.oci.ref were resolved to, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resolved_refs: Vec<ResolvedRef>,
    /// The finalizers that the policy may have put on objects.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub claims: Vec<Claim>,
    /// Claims that are being checked against other policies'.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pending_claims: Vec<Claim>,
    /// How many objects failed their last pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failing_count: Option<i64>,
    /// The first few objects that failed their last pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failing: Vec<FailingObject>,
    /// How many objects get no pass because they are annotated tenon.dev/paused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paused_count: Option<i64>,
    /// The first few paused objects, as NAMESPACE/NAME or NAME.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paused: Vec<String>,
    /// Ready: the spec is what runs. Progressing: the host is working towards that. Degraded: something needs attention. Reconciling and Stalled: for kstatus, and absent while false.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

/// A module and its settings, with the terms on which they run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    /// Names the module's digest and the settings together.
    pub revision: String,
    /// The SHA-256 of the module.
    pub digest: String,
    /// The version in the module's manifest.
    pub version: String,
    /// The generation of the policy that it was made from.
    pub generation: i64,
    /// The spec at that generation, with a tag resolved to its digest.
    #[serde(flatten)]
    pub definition: Definition,
}

/// A revision on trial. The counts of objects are of the current stage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Candidate {
    /// What it is.
    #[serde(flatten)]
    pub record: Revision,
    /// Shadow, Canary or Rejected.
    pub phase: Phase,
    /// The share of the objects that it acts on, or did when it was rejected.
    pub percent: i32,
    /// When this stage began.
    #[schemars(extend("format" = "date-time"))]
    pub since: String,
    /// Why it was rejected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rejection: Option<String>,
    /// How it compares.
    #[serde(flatten)]
    pub counts: Counts,
    /// What has been found in all stages so far.
    #[serde(flatten)]
    pub findings: Findings,
    /// What keeps this stage from ending: a child that is not healthy yet, or an outage.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiting_for: Option<String>,
    /// When it began to act on objects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("format" = "date-time"))]
    pub acting_since: Option<String>,
    /// A hash of spec.rollout. A rejection stands until that or the revision changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout_hash: Option<String>,
    /// Whether it is being tried by a single dry run, because the active revision is suspended or cannot be loaded.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rehearsal: bool,
    /// Whether an earlier trial rejected this revision.
    #[serde(default, skip_serializing_if = "is_default")]
    pub was_rejected: bool,
}

/// What a trial has found in all of its stages.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Findings {
    /// The kinds of difference from the active revision, deletions first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<Difference>,
    /// What the candidate would do that it may do only once it is approved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needs_approval: Option<String>,
    /// Hashes of the objects that it was last allowed to delete, so that a new leader counts none twice.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deleted_hashes: Vec<String>,
    /// Hashes of children that were unhealthy before it changed them, so that a new leader does not wait for them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unhealthy_hashes: Vec<String>,
}

/// One way in which a candidate differs from the active revision. It holds no values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    /// What the candidate does, such as "changes Deployment".
    pub what: String,
    /// For how many reconciled objects it does so.
    pub count: i64,
    /// The first few field paths, or for HTTP calls the URLs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<String>,
    /// The first few of those objects, as NAMESPACE/NAME or NAME.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub objects: Vec<String>,
}

/// How a candidate compares with the active revision.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    /// Objects that have not been compared yet.
    pub pending: i64,
    /// Objects for which both revisions make the same writes and calls.
    pub same: i64,
    /// Objects for which the two revisions make different writes or calls.
    pub different: i64,
    /// Objects on which only the candidate fails.
    pub failed: i64,
    /// Objects for which a call was withheld, a watch was down, or both revisions fail.
    pub inconclusive: i64,
    /// Objects that only the candidate has wanted deleted.
    pub new_deletions: i64,
    /// How many of newDeletions it was allowed to make.
    pub deleted: i64,
}

/// Where a rollout is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[expect(missing_docs, reason = "the field's description covers them")]
pub enum Phase {
    Shadow,
    Canary,
    Rejected,
}

/// A revision that no longer runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PastRevision {
    /// Names the module's digest and the settings together.
    pub revision: String,
    /// The SHA-256 of the module.
    pub digest: String,
    /// The version in the module's manifest.
    pub version: String,
    /// Where the module came from.
    pub module: ModuleSource,
    /// Its settings.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schemars(schema_with = "any_object")]
    pub settings: Map<String, Value>,
    /// When it was replaced.
    #[schemars(extend("format" = "date-time"))]
    pub until: String,
    /// When the revision that replaced it began to act, as a canary.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("format" = "date-time"))]
    pub shared_since: Option<String>,
}

/// A reference as the spec had it, and what it meant then.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ResolvedRef {
    /// The reference in the spec.
    #[serde(rename = "ref")]
    pub reference: String,
    /// The same artifact, by its digest.
    pub pinned: String,
    /// Whether the spec has had this reference ever since. While it has, the tag is not resolved again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub current: bool,
}

impl ResolvedRef {
    /// How many status holds.
    pub const LIMIT: usize = 8;
}

/// An object whose last pass failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FailingObject {
    /// NAMESPACE/NAME, or NAME.
    pub object: String,
    /// The controller that failed on it.
    pub controller: String,
    /// Why it failed, for people.
    pub message: String,
}

impl Status {
    /// The condition of this type.
    pub fn condition(&self, type_: ConditionType) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == type_.to_string())
    }

    /// The active revision and the candidate, where there are any.
    pub fn revisions(&self) -> impl Iterator<Item = &Revision> {
        self.active.iter().chain(self.candidate.as_ref().map(|candidate| &candidate.record))
    }
}

/// Names a module's digest and its settings together. Specs and status store it, so it must never change.
pub fn revision_name(module_digest: &str, settings: &Value) -> String {
    // The letter keeps YAML from reading it as a number.
    format!("r{}", &digest(json!([module_digest, settings]))[..11])
}
