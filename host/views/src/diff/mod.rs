//! A diff for people: the terms that change, then what happens to the objects, then the verdict.

mod entries;
mod frame;
mod groups;
mod markdown;

pub use markdown::markdown;
use tenon_client::diff::{Diff, Review};

use crate::PlanView;

/// The three parts of one policy's diff.
pub struct Parts {
    /// The versions, and the terms that change.
    pub head: PlanView,
    /// What happens to the objects.
    pub body: PlanView,
    /// The totals, and the verdict.
    pub tail: PlanView,
}

impl Parts {
    /// Puts a diff into words.
    pub fn of(diff: &Diff) -> Self {
        let part = |fill: fn(&mut PlanView, &Diff)| PlanView::of(|view| fill(view, diff));
        Self {
            head: part(PlanView::diff_head),
            body: part(PlanView::diff_body),
            tail: part(PlanView::diff_tail),
        }
    }
}

impl PlanView {
    /// Adds every policy's diff, and what concerns none.
    pub fn review(&mut self, review: &Review) {
        let parts = review.policies.iter().map(Parts::of).flat_map(|it| [it.head, it.body, it.tail]);
        for part in
            parts.chain([Self::of(|view| view.review_notes(review))]).filter(|it| !it.lines.is_empty())
        {
            self.paragraph();
            self.lines.extend(part.lines);
        }
    }
}
