//! What an operand's hooks plan through.

use std::{ops::Range, time::Duration};

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use crate::{Key, Kind, Pass, Step};

/// The annotations under which the host deletes nothing.
const KEEP_MARKS: [(&str, &str); 2] = [
    ("/metadata/annotations/tenon.dev~1keep", "true"),
    ("/metadata/annotations/helm.sh~1resource-policy", "keep"),
];

/// An operand's share of the plan. Its writes are skipped unless those of earlier levels succeed, and later
/// levels and the finalizer's removal depend on them in turn.
pub struct Work<'a> {
    pass: &'a Pass,
    retry_interval: Duration,
    /// The steps of the whole walk. New ones follow those before `settled`, and those in `own`.
    steps: &'a mut Vec<Step>,
    settled: usize,
    own: Range<usize>,
    pub(super) changed: bool,
    pub(super) requeued: bool,
}

impl<'a> Work<'a> {
    pub(super) fn new(
        pass: &'a Pass,
        retry_interval: Duration,
        steps: &'a mut Vec<Step>,
        settled: usize,
    ) -> Self {
        let own = steps.len()..steps.len();
        Self { pass, retry_interval, steps, settled, own, changed: false, requeued: false }
    }

    /// Makes the steps to come follow this operand's steps so far.
    pub(super) fn follow_own_steps(&mut self) {
        self.own.end = self.steps.len();
    }

    /// The pass, for reads, Events and settings.
    pub fn pass(&self) -> &'a Pass {
        self.pass
    }

    /// [`Pass::apply`]. The operand has changed if the child is absent or differs.
    pub fn apply<T>(&mut self, kind: Kind<T>, object: &impl Serialize) -> Result<&Step> {
        self.changed |= !self.pass.is_applied(kind, object)?;
        Ok(self.add(self.pass.apply(kind, object)?))
    }

    /// Deletes a child, and holds back later levels until it has gone. There is no step if it is absent, or if
    /// the object of that name is not the parent's. One that someone has marked to be kept stays, and holds back
    /// nothing.
    pub fn delete<T>(&mut self, kind: Kind<T>, key: impl Into<Key>) -> Result<Option<&Step>> {
        let key = key.into();
        let mut query =
            self.pass.children(kind.cast::<Value>()).fields(&KEEP_MARKS.map(|(pointer, _)| pointer));
        if let Some(namespace) = &key.namespace {
            query = query.in_namespace(namespace);
        }
        let Some(child) = query.get(&key.name)? else { return Ok(None) };
        if !KEEP_MARKS.iter().any(|(pointer, mark)| child.pointer(pointer).is_some_and(|it| it == mark)) {
            self.requeue_after(self.retry_interval);
        }
        Ok(Some(self.add(self.pass.delete(kind, key))))
    }

    /// Gives any other step its place in the order. Add it before planning the next.
    pub fn add(&mut self, step: Step) -> &Step {
        let step = step.after_all(&self.steps[..self.settled]).after_all(&self.steps[self.own.clone()]);
        self.steps.push(step);
        &self.steps[self.steps.len() - 1]
    }

    /// Says that the operand changed by some means other than [`Self::apply`].
    pub fn mark_changed(&mut self) {
        self.changed = true;
    }

    /// Says that the operand is unfinished: later levels wait, a finalizer stays, and the parent runs again
    /// within `delay`. A run of zero delays is slowed down.
    pub fn requeue_after(&mut self, delay: Duration) {
        self.requeued = true;
        self.pass.wake_after(delay);
    }
}
