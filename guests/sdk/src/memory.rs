//! What one pass leaves for the next, for a policy that would rather not reconcile on every change.

use serde::Deserialize;
use serde_json::Value;

use crate::{
    Pass,
    sys::{cache, context, plan},
};

/// What came of the object's last plan.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Previous {
    /// What it gave to [`Pass::remember`].
    pub note: String,
    /// Whether all of its writes took effect.
    pub complete: bool,
    /// Whether its wake-up or its retry has come.
    pub due: bool,
    /// Whether the policy has been swapped, or the object paused, since.
    pub new: bool,
}

/// One change to the reconciled object, or to one that its last pass read.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Change {
    /// Null if it was in no answer.
    pub before: Value,
    /// Null if it has left the answers.
    pub after: Value,
}

impl Pass {
    /// Leaves a note of at most 1 MiB for this object's next pass. A hint only: a restart forgets it.
    pub fn remember(&self, note: &str) {
        plan::remember(note);
    }

    /// The last plan for this object, if that left a note.
    pub fn previous(&self) -> Option<Previous> {
        serde_json::from_str(&context::previous()?).ok()
    }

    /// What has changed since that plan's reads: first by its own writes, and then by others.
    pub fn changes(&self) -> Option<Vec<Change>> {
        let parse =
            |text: Option<String>| text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        let all = cache::changes()?.into_iter();
        Some(all.map(|it| Change { before: parse(it.before), after: parse(it.after) }).collect())
    }

    /// Says that none of the changes calls for a reconcile, so the last plan's reads, wake-up and retry stand.
    pub fn skip(&self) {
        plan::skip();
    }
}
