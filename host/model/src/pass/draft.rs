//! A plan as the guest builds it. Nothing here is trusted until the pass finishes.

use super::Pass;
use crate::{
    Key, Overrun,
    plan::{Event, Propagation},
};

/// One write, in the guest's words. The first field is the kind's alias, where there is one.
#[derive(Clone, Debug)]
pub enum Intent {
    /// Server-side apply this JSON object.
    Apply(String, String),
    /// Create this JSON object if it is absent.
    Create(String, String),
    /// Merge this JSON patch.
    Patch(String, Key, String),
    /// Delete.
    Delete(String, Key),
    /// Evict.
    Evict(String, Key),
    /// Add this finalizer.
    AddFinalizer(String, Key, String),
    /// Remove this finalizer.
    RemoveFinalizer(String, Key, String),
    /// Give the reconciled object this JSON status.
    SetStatus(String),
}

/// A refinement of a step. See the `step` resource of the policy interface.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is the method of the same name")]
pub enum StepOption {
    After(usize),
    Unowned,
    Adopt,
    Unguarded,
    Subresource(String),
    GracePeriod(u32),
    Propagation(Propagation),
    Cluster(String),
    Otherwise(String),
    ErrorAt(String),
}

#[derive(Default)]
pub(super) struct Draft {
    pub(super) steps: Vec<(Intent, Vec<StepOption>)>,
    pub(super) events: Vec<Event>,
    pub(super) wake_at: Option<u64>,
    pub(super) retry: Vec<String>,
}

impl Intent {
    pub(super) fn parts(&self) -> (&'static str, Option<&str>, Option<&Key>, &str) {
        match self {
            Self::Apply(kind, object) => ("apply", Some(kind), None, object),
            Self::Create(kind, object) => ("create", Some(kind), None, object),
            Self::Patch(kind, key, patch) => ("patch", Some(kind), Some(key), patch),
            Self::Delete(kind, key) => ("delete", Some(kind), Some(key), ""),
            Self::Evict(kind, key) => ("evict", Some(kind), Some(key), ""),
            Self::AddFinalizer(kind, key, name) => ("add-finalizer", Some(kind), Some(key), name),
            Self::RemoveFinalizer(kind, key, name) => ("remove-finalizer", Some(kind), Some(key), name),
            Self::SetStatus(status) => ("set-status", None, None, status),
        }
    }
}

impl Pass {
    /// Plans a write and returns its number.
    pub fn step(&mut self, intent: Intent) -> Result<usize, Overrun> {
        let (_, kind, key, body) = intent.parts();
        let key = key.map_or(0, |key| key.name.len() + key.namespace.as_deref().map_or(0, str::len));
        self.accept(kind.map_or(0, str::len) + key + body.len())?;
        Overrun::check(self.draft.steps.len() + 1, self.limits.steps, "planned writes")?;
        self.draft.steps.push((intent, Vec::new()));
        Ok(self.draft.steps.len() - 1)
    }

    /// Refines a planned write.
    pub fn refine(&mut self, step: usize, option: StepOption) -> Result<(), Overrun> {
        let text = match &option {
            StepOption::Subresource(text)
            | StepOption::Cluster(text)
            | StepOption::Otherwise(text)
            | StepOption::ErrorAt(text) => text.len(),
            _ => 0,
        };
        self.accept(size_of::<StepOption>() + text)?;
        if let Some((_, options)) = self.draft.steps.get_mut(step) {
            options.push(option);
        }
        Ok(())
    }
}
