//! A plan that has passed its check.

use std::{collections::BTreeMap, sync::Arc};

use serde::Serialize;
use serde_json::Value;

use crate::{Definition, Key, Object, Schema, Source, write::Outcome};

/// Everything that one pass asked for.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// The writes, in the order planned.
    pub steps: Vec<Step>,
    /// Events for the reconciled object.
    pub events: Vec<Event>,
    /// When to run again at the latest, in nanoseconds since the Unix epoch.
    pub wake_at: Option<u64>,
    /// Why the pass counts as failed even if every write succeeds.
    pub retry: Option<String>,
    /// What the guest wants to be told in the next pass.
    pub(crate) note: Option<Arc<str>>,
    /// Whether the guest saw no reason to reconcile, so that the last plan's reads and times stand.
    pub is_skipped: bool,
    /// Whether the reconcile goes on in the next pass.
    pub(crate) is_unfinished: bool,
    /// The reconciled object, as the pass saw it.
    pub(crate) parent: Option<Arc<Object>>,
    /// Whether that is being deleted or has left its controller's selector, so that the plan is its cleanup.
    pub(crate) is_cleanup: bool,
    /// The pass's clock.
    pub(crate) now: u64,
    /// The Secrets that the pass read, whose values a refusal could quote.
    pub(crate) secrets: Vec<Arc<Object>>,
}

/// The object that a step is aimed at.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// Its kind and cluster.
    pub source: Source,
    /// Its namespace and name.
    pub key: Key,
}

/// One planned write.
#[derive(Clone, Debug)]
pub struct Step {
    /// What it is aimed at.
    pub target: Target,
    /// What it asks for.
    pub change: Change,
    /// What it assumes about its target.
    pub known: Known,
    /// Earlier steps that must succeed first, `previous` among them.
    pub after: Vec<usize>,
    /// The last earlier step aimed at the same object.
    pub(crate) previous: Option<usize>,
    /// The owners that it gives its target, of the kinds that the policy may read.
    pub(crate) owners: Vec<Owner>,
    /// That of its target's kind, where it is known.
    pub(crate) definition: Option<Arc<Definition>>,
}

/// An object that an owner reference names.
#[derive(Clone, Debug)]
pub(crate) struct Owner {
    pub(crate) target: Target,
    pub(crate) uid: String,
    pub(crate) is_controller: bool,
}

/// What a step assumes about its target.
#[derive(Clone, Debug)]
pub enum Known {
    /// Nothing: the write goes out without a guard.
    Unread,
    /// It changed while the pass ran.
    Outdated,
    /// The pass found no such object.
    Absent,
    /// The pass read this version.
    Present(Arc<Object>),
}

impl From<Option<Arc<Object>>> for Known {
    fn from(object: Option<Arc<Object>>) -> Self {
        object.map_or(Self::Absent, Self::Present)
    }
}

/// What a step asks for. Each variant is the plan function of that name in the WIT.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the WIT documents them")]
pub enum Change {
    Apply {
        object: Value,
        adopt: bool,
        owned: bool,
    },
    /// `may_be_applied` says whether the policy may also apply objects of this kind.
    Create {
        object: Value,
        may_be_applied: bool,
    },
    Patch {
        patch: Value,
        subresource: Option<String>,
    },
    Delete(Deletion),
    Evict,
    AddFinalizer(String),
    RemoveFinalizer(String),
    SetStatus {
        status: Value,
        fallback: Fallback,
    },
    /// An apply or create whose body the pass had no room for, and how it ends for that reason.
    Shed {
        verb: &'static str,
        outcome: Outcome,
    },
}

/// What to write in place of a status when a step before it is refused.
#[derive(Clone, Debug, Default)]
pub struct Fallback {
    /// `None` for the current one.
    pub status: Option<Value>,
    /// The JSON pointers at which to put the refusal's message.
    pub error_at: Vec<String>,
}

impl Step {
    /// What it does, in a word or two.
    pub fn verb(&self) -> &'static str {
        match self.change {
            Change::Apply { .. } => "apply",
            Change::Create { .. } => "create",
            Change::Patch { .. } => "patch",
            Change::Delete(_) => "delete",
            Change::Evict => "evict",
            Change::AddFinalizer(_) => "add-finalizer",
            Change::RemoveFinalizer(_) => "remove-finalizer",
            Change::SetStatus { .. } => "set-status",
            Change::Shed { verb, .. } => verb,
        }
    }

    /// Whether it makes its target if that is missing.
    pub(crate) fn makes(&self) -> bool {
        matches!(self.change, Change::Apply { .. } | Change::Create { .. })
    }

    pub(crate) fn schema(&self) -> Option<&Schema> {
        self.definition.as_ref()?.schema.as_ref()
    }
}

/// How to delete.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Deletion {
    /// Seconds to stop in. `None` leaves it to the object.
    pub grace_period: Option<u32>,
    /// `None` for the background, unless a finalizer on the object says otherwise.
    pub propagation: Option<Propagation>,
    /// Whether any change since the pass read the object is a conflict.
    pub is_exact: bool,
}

/// What happens to a deleted object's dependents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Propagation {
    /// They go afterwards.
    Background,
    /// They go first.
    Foreground,
    /// They stay.
    Orphan,
}

/// A Kubernetes Event on the reconciled object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Event {
    /// One word, in upper camel case.
    pub reason: String,
    /// For people.
    pub message: String,
    /// Warning rather than Normal.
    pub warning: bool,
    /// The Event's annotations.
    pub annotations: BTreeMap<String, String>,
    /// `source.component`. `None` names the policy.
    pub component: Option<String>,
    /// Steps that must have succeeded.
    pub after: Vec<usize>,
    /// Steps that must have changed something.
    pub if_changed: Vec<usize>,
    /// Steps that must have failed.
    pub if_failed: Vec<usize>,
    /// The host says this once about an object, however many passes find it so.
    pub once: bool,
}
