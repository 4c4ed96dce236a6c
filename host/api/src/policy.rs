//! The `ReconcilePolicy` resource and its spec.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tenon_engine::Scope;
use tenon_model::{Object, Selector, Type};

use crate::{
    Definition, Status,
    schema::{DURATION, is_default},
};

/// The shard of policies without the label [`SHARD_LABEL`].
pub const DEFAULT_SHARD: &str = "default";
/// The label that gives a policy to the hosts started with that `--shard`.
pub const SHARD_LABEL: &str = "tenon.dev/shard";
/// The annotation that keeps a policy from being Ready under a host with another `--image`.
pub const IMAGE_ANNOTATION: &str = "tenon.dev/host-image";
/// The label that names the policy for which a module is stored.
pub const MODULE_OF_LABEL: &str = "tenon.dev/module-of";
/// Holds a deleted policy until its `deletionPolicy` has been carried out.
pub const FINALIZER: &str = "tenon.dev/deletion-policy";
/// The JSON parser takes 127 levels, and status holds the settings a few levels down.
const SETTINGS_DEPTH: usize = 120;

/// The type of `ReconcilePolicy` objects.
pub fn policy_type() -> Type {
    Type::new("tenon.dev/v1alpha1", "ReconcilePolicy")
}

/// Every `ReconcilePolicy` in the cluster.
pub fn policy_scope() -> Scope {
    Scope::new(policy_type(), None, Selector::default())
}

/// The shard that is to run a policy.
pub fn shard_of(policy: &Object) -> &str {
    policy.label(SHARD_LABEL).filter(|name| !name.is_empty()).unwrap_or(DEFAULT_SHARD)
}

/// A module, and the terms on which it runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, CustomResource)]
#[kube(
    group = "tenon.dev",
    version = "v1alpha1",
    kind = "ReconcilePolicy",
    doc = "A controller that Tenon runs as a sandboxed WebAssembly module. Editing it swaps it live.",
    shortname = "rp",
    category = "tenon",
    status = "Status",
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name":"Version","type":"string","jsonPath":".status.active.version"}"#,
    printcolumn = r#"{"name":"Revision","type":"string","jsonPath":".status.active.revision"}"#,
    printcolumn = r#"{"name":"Candidate","type":"string","priority":1,"jsonPath":".status.candidate.revision"}"#,
    printcolumn = r#"{"name":"Failing","type":"integer","jsonPath":".status.failingCount"}"#,
    printcolumn = r#"{"name":"Paused","type":"integer","priority":1,"jsonPath":".status.pausedCount"}"#,
    printcolumn = r#"{"name":"Shard","type":"string","priority":1,"jsonPath":".status.shard"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name":"Message","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].message"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// The module and its terms.
    #[serde(flatten)]
    pub definition: Definition,
    /// Active, DryRun (plan and log, but write nothing) or Paused. While a policy is not Active, deletions wait on its finalizers.
    #[serde(default)]
    pub state: State,
    /// How a new revision replaces the active one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rollout: Rollout,
    /// What deleting this policy does while objects hold its finalizers: Block (run on until none does), Release (strip them) or Orphan (leave them).
    #[serde(default)]
    pub deletion_policy: DeletionPolicy,
}

/// Whether a policy acts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[expect(missing_docs, reason = "the field's description covers them")]
pub enum State {
    #[default]
    Active,
    DryRun,
    Paused,
}

/// What becomes of a deleted policy's finalizers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[expect(missing_docs, reason = "the field's description covers them")]
pub enum DeletionPolicy {
    #[default]
    Block,
    Release,
    Orphan,
}

/// How a new revision replaces the active one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rollout {
    /// Guarded, the default: run in shadow, then act on a growing share of the objects, each until its changes have settled. Canary: the same, with a pause at each step. Manual: run in shadow until approved. Immediate: replace the active revision with no checks.
    #[serde(default, skip_serializing_if = "is_default")]
    pub strategy: Strategy,
    /// A revision, as status names it, that may replace the active one at once, even if it was rejected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(pattern("^r[0-9a-f]{11}$"))]
    pub approved: Option<String>,
    /// The percentages of the objects that the candidate acts on in turn, before all of them. The default is 10 and 50.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 16), inner(range(min = 1, max = 100)))]
    pub steps: Option<Vec<i32>>,
    /// The least time that the candidate spends in shadow and at each step. The default is 1m for Canary, and none for Guarded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DURATION))]
    pub pause: Option<String>,
    /// How many objects the candidate may delete, in all, that the active revision would keep. The default is 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub allowed_deletions: Option<i32>,
    /// Whether the candidate may make mutating HTTP calls that the active revision would not make. By default it waits for approval.
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_new_calls: bool,
    /// How long a child that was healthy until the candidate changed it may go without progress, before the candidate is rolled back. The default is 10m.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(DURATION))]
    pub progress_deadline: Option<String>,
}

/// The kinds of rollout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[expect(missing_docs, reason = "the field's description covers them")]
pub enum Strategy {
    #[default]
    Guarded,
    Immediate,
    Manual,
    Canary,
}

impl Spec {
    /// Reads a policy's spec. A null counts as absent, since status, which repeats the settings, is written
    /// by merge patches and cannot hold one.
    pub fn of(policy: &Object) -> serde_json::Result<Self> {
        let settings = policy.field::<Box<serde_json::value::RawValue>>("/spec/settings");
        if settings.is_some_and(|text| tenon_documents::Shape::of(text.get()).depth > SETTINGS_DEPTH) {
            let problem = format!("spec.settings is nested deeper than the limit of {SETTINGS_DEPTH} levels");
            return Err(serde::de::Error::custom(problem));
        }
        let mut spec = json!({});
        tenon_model::json::merge(&mut spec, &policy.field("/spec").unwrap_or_default());
        serde_json::from_value(spec)
    }
}
