//! What a diff finds. The JSON of these types is a public format.

use std::collections::BTreeSet;

use serde::Serialize;
use tenon_preview::{Action, Field, Reference, Report};

use super::egress::Blocked;

/// The diffs of all the policies that a request concerns.
#[derive(Serialize)]
pub struct Review {
    /// Sorted by name.
    pub policies: Vec<Diff>,
    /// The objects in the files that none of them reads or runs on.
    pub unrelated: Vec<Reference>,
    /// The policies that could not be looked at, and why.
    pub unchecked: Vec<String>,
}

/// What one policy would do.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    /// The totals, and the net result for each object that is not unchanged.
    #[serde(flatten)]
    pub report: Report,
    /// The name that status would have for the module and its settings.
    pub revision: String,
    /// What runs now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub active: Option<Version>,
    /// How the rights, finalizers, egress rules and CRDs change.
    pub terms: Vec<Term>,
    /// How the rest of the spec changes.
    pub spec: Vec<Field>,
    /// The objects that the files change, of the kinds that the module reads.
    pub edits: Vec<Edit>,
    /// What the diff does not show.
    pub left_out: LeftOut,
    /// What could not be checked, in words.
    pub unchecked: Vec<String>,
    /// `None` if there is no policy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Rollout>,
    /// Why calls were not sent.
    #[serde(skip)]
    pub blocked_calls: BTreeSet<Blocked>,
    /// The hosts that the policy's egress rules name.
    #[serde(skip)]
    pub policy_hosts: BTreeSet<String>,
    /// If the request named no policy, one that the objects seem to belong to.
    #[serde(skip)]
    pub likely_policy: Option<String>,
}

/// A revision.
#[derive(Serialize)]
pub struct Version {
    /// Its name.
    pub revision: String,
    /// Its module's version.
    pub version: String,
    /// Its module's digest.
    pub digest: String,
}

/// One change in what a policy is allowed, or relies on.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Term {
    /// What it is about.
    pub topic: Topic,
    /// What happens.
    pub change: Sign,
    /// For people.
    pub text: String,
}

/// What a [`Term`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it")]
pub enum Topic {
    Right,
    Finalizer,
    Egress,
    Crd,
}

/// What happens to a [`Term`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it")]
pub enum Sign {
    Added,
    Changed,
    Removed,
    /// The policy needs it, and would not have it.
    Missing,
}

/// An object that the files make or change.
#[derive(Serialize)]
pub struct Edit {
    /// Which of the two.
    pub action: Action,
    /// The object.
    pub object: Reference,
    /// The paths of the fields that change.
    pub paths: Vec<String>,
    /// Whether the API server has taken it in a dry run.
    #[serde(skip)]
    pub is_checked: bool,
}

/// Counts of the objects about which a diff says nothing, or not all.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LeftOut {
    /// No controller selects them.
    pub unselected: usize,
    /// They are in namespaces of the policy that the request leaves out.
    pub in_other_namespaces: usize,
    /// They are paused. The diff shows what happens once they are resumed, and a rollout does not try them.
    pub paused: usize,
    /// They do not change for now, but have a workload that is not ready.
    pub waiting_for_workloads: usize,
    /// They do not change for now, but ask for a later pass.
    pub waiting_for_timers: usize,
}

/// What the host would make of the new spec.
#[derive(Debug, Serialize)]
pub struct Rollout {
    /// In a word.
    pub outcome: RolloutOutcome,
    /// For people.
    pub reason: String,
}

/// How a rollout would end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum RolloutOutcome {
    /// The module and its settings stay the same.
    None,
    /// Nothing that the diff can see stops it.
    Proceeds,
    /// It stops until someone approves it.
    AwaitsApproval,
    /// The new revision is rejected.
    Rejected,
    /// The host does not take the new spec at all.
    Blocked,
    /// The active revision could not be run, or a write is in doubt.
    Unknown,
}
