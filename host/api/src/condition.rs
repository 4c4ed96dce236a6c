//! A policy's conditions.
//!
//! Types and reasons are stored as text, so that a status written by a newer host can still be read.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One aspect of the policy's state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// Ready, Progressing, Degraded, Reconciling or Stalled.
    #[serde(rename = "type")]
    pub type_: String,
    /// True or False. Stalled is Unknown while a problem may still pass.
    pub status: String,
    /// One word for programs.
    pub reason: String,
    /// For people.
    pub message: String,
    /// The generation that it describes.
    pub observed_generation: i64,
    /// When status last changed.
    #[schemars(extend("format" = "date-time"))]
    pub last_transition_time: String,
}

impl Condition {
    /// Whether its status is `True`.
    pub fn is_true(&self) -> bool {
        self.status == "True"
    }

    /// Whether it has this reason.
    pub fn has_reason(&self, reason: Reason) -> bool {
        self.reason == reason.to_string()
    }
}

/// The types of a policy's conditions. A variant's name is the text in status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConditionType {
    /// The spec is what runs.
    Ready,
    /// The host is working towards that.
    Progressing,
    /// Something needs attention.
    Degraded,
    /// For kstatus: it is worth waiting. Absent while false.
    Reconciling,
    /// For kstatus: it is not. Absent while false.
    Stalled,
}

/// The reasons of a policy's conditions and Events. A variant's name is the text that users see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Reason {
    /// The spec's revision is active and reconciles.
    Running,
    /// The spec's revision plans, and writes nothing.
    DryRun,
    /// The spec's revision is loaded, and makes no passes.
    Paused,
    /// The module is being fetched or compiled, or its watches are syncing.
    Loading,
    /// The revision runs, and no pass has succeeded yet.
    Starting,
    /// A watch that the revision needs is unavailable.
    Waiting,
    /// No host of the policy's new shard has taken it yet.
    WaitingForShard,
    /// The leader does not have the image that the policy names.
    WaitingForHost,
    /// The candidate is compared with the active revision, and writes nothing.
    Shadow,
    /// The candidate acts on a share of the objects.
    Canary,
    /// The candidate runs in shadow until someone approves it.
    AwaitingApproval,
    /// No object has shown how the candidate behaves.
    NoSamples,
    /// The candidate was rejected or rolled back.
    Rejected,
    /// The spec cannot be read, or does not fit the module.
    InvalidSpec,
    /// The settings do not match the module's schema.
    InvalidSettings,
    /// The source does not hold the module.
    ModuleNotFound,
    /// The source cannot be reached, or refuses the credentials.
    ModuleUnreachable,
    /// What the source holds is not a module that this host can run.
    ModuleInvalid,
    /// The host takes no modules from that source.
    ModuleNotAllowed,
    /// The module lacks a signature that the host requires.
    ModuleUnsigned,
    /// A Secret that the spec names is missing or malformed.
    SecretUnusable,
    /// The ServiceAccount does not exist.
    AccountMissing,
    /// The ServiceAccount lacks a right, or the host may not impersonate it.
    Forbidden,
    /// A kind that the module requires is not installed.
    KindMissing,
    /// The host cannot listen on the policy's port.
    PortUnavailable,
    /// What `tenon webhooks` prints has not been applied, or is out of date.
    WebhooksUnregistered,
    /// An object holds a finalizer that the new revision would never remove.
    FinalizerInUse,
    /// Another policy claims the same finalizer on the same objects.
    FinalizerConflict,
    /// The policy is deleted, and its `deletionPolicy` cannot be carried out yet.
    DeletionBlocked,
    /// A request to the API server failed. This says nothing about the policy.
    ApiError,
    /// Some objects failed their last pass. If all did, the policy is not Ready.
    ObjectsFailing,
    /// The policy wants to delete faster than its limit allows.
    DeletesHeldBack,
    /// Nothing is degraded.
    AsExpected,
    /// Only in Events: a revision started without being compared, because the active one could not be loaded.
    NotCompared,
    /// Only in Events: a revision replaced another.
    Swapped,
    /// Only in Events: a deleted policy's finalizers were stripped from objects.
    FinalizersReleased,
    /// Only in Events: a deleted policy's finalizers were left on objects.
    FinalizersOrphaned,
}

impl fmt::Display for ConditionType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
