//! A plan as the guest builds it. Nothing here is trusted until the pass finishes.

use std::sync::Arc;

use tenon_documents::Shape;

use super::{Pass, budget::weight};
use crate::{
    Key, Overrun,
    plan::{Event, Propagation, Step, Target},
    write::FALLBACK_MESSAGE_BYTES,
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
    /// Delete only the version that was read.
    Exact,
    Propagation(Propagation),
    Cluster(String),
    Otherwise(String),
    ErrorAt(String),
}

pub(super) struct Planned {
    pub(super) intent: Intent,
    pub(super) options: Vec<StepOption>,
    /// What its body counts for.
    pub(super) weight: usize,
    /// The checked step, once its body has been let go.
    pub(super) shed: Option<Box<Step>>,
}

#[derive(Default)]
pub(super) struct Draft {
    pub(super) steps: Vec<Planned>,
    /// How many steps have been looked at to make room.
    pub(super) examined: usize,
    /// The weight of those among them that keep their bodies in order to be sent.
    pub(super) to_send: usize,
    pub(super) events: Vec<Event>,
    /// The children that no step names, and that pruning is to leave all the same.
    pub(super) spared: Vec<Target>,
    /// The reconciled object's conditions, once the pass has set one.
    pub(super) conditions: Option<Vec<serde_json::Value>>,
    pub(super) wake_at: Option<u64>,
    pub(super) retry: Vec<String>,
    pub(super) note: Option<Arc<str>>,
    pub(super) is_skipped: bool,
    pub(super) is_unfinished: bool,
    pub(super) starts_over: bool,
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
        let weight = self.weigh(body)?;
        self.accept(kind.map_or(0, str::len) + key + weight)?;
        Overrun::check(self.draft.steps.len() + 1, self.limits.steps, "planned writes")?;
        self.draft.steps.push(Planned { intent, options: Vec::new(), weight, shed: None });
        Ok(self.draft.steps.len() - 1)
    }

    /// Whether a write has this number.
    pub fn has_step(&self, step: usize) -> bool {
        step < self.draft.steps.len()
    }

    /// Refines a planned write.
    pub fn refine(&mut self, step: usize, option: StepOption) -> Result<(), Overrun> {
        let bytes = match &option {
            StepOption::Subresource(text) | StepOption::Cluster(text) => text.len(),
            StepOption::Otherwise(status) => self.weigh(status)?,
            // Each segment may become a mapping, and the last holds a copy of the message.
            StepOption::ErrorAt(pointer) => {
                let depth = pointer.matches('/').count();
                FALLBACK_MESSAGE_BYTES
                    + weight(pointer.len(), Shape { values: depth, mappings: depth, depth })
            }
            _ => 0,
        };
        self.accept(size_of::<StepOption>() + bytes)?;
        match self.draft.steps.get_mut(step) {
            // Without its body a step cannot be judged again.
            Some(Planned { shed: Some(_), .. }) if !matches!(option, StepOption::After(_)) => {
                return Err(self.plan_overrun());
            }
            Some(planned) => planned.options.push(option),
            None => {}
        }
        Ok(())
    }
}
