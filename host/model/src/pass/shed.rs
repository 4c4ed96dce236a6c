//! Making room in a plan that has outgrown its limit.
//!
//! A policy says in every pass all that should exist, which may be more than the host holds at once. But the host
//! needs no body for an object that is already as planned, and the others can be written over several passes:
//! each pass keeps the first of them and defers the rest, and the next one finds those first in place.

use super::{Intent, Pass};
use crate::{
    plan::{Change, Known},
    write::{Outcome, foregone},
};

impl Pass {
    /// Lets go of the objects to apply or create that this pass will not send.
    pub(super) fn shed(&mut self) {
        let mut draft = std::mem::take(&mut self.draft);
        // The guest may still be refining the last step.
        let end = draft.steps.len().saturating_sub(1);
        for (index, planned) in draft.steps.iter_mut().enumerate().take(end).skip(draft.examined) {
            if !matches!(planned.intent, Intent::Apply(..) | Intent::Create(..)) {
                continue;
            }
            // A step that is wrong stays, to be refused. So does one whose target no later pass could find in place.
            let step = self.check(index, &planned.intent, planned.options.clone());
            let Some(mut step) = step.ok().filter(|step| !matches!(step.known, Known::Unread)) else {
                continue;
            };
            let outcome = match foregone(&step, self.primary().map(|parent| &**parent)) {
                Some(outcome) => outcome,
                None if draft.to_send < self.limits.plan_bytes / 2 => {
                    draft.to_send += planned.weight;
                    continue;
                }
                None => Outcome::Deferred,
            };
            (step.change, step.owners) = (Change::Shed { verb: step.verb(), outcome }, Vec::new());
            if let Intent::Apply(_, body) | Intent::Create(_, body) = &mut planned.intent {
                *body = String::new();
            }
            self.used.plan -= planned.weight;
            planned.shed = Some(step.into());
        }
        draft.examined = end;
        self.draft = draft;
    }
}
