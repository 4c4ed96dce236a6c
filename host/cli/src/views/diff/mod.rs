//! A diff for people: the terms that change, then what happens to the objects, then the verdict.

mod entries;
mod frame;
mod groups;
mod markdown;

pub(crate) use markdown::markdown;
use tenon_client::diff::{Diff, Review};

use super::text::{PlanView, Style};

/// The three parts of one policy's diff.
struct Parts {
    head: String,
    body: String,
    tail: String,
}

impl Parts {
    fn of(diff: &Diff, style: Style) -> Self {
        let part = |fill: fn(&mut PlanView, &Diff)| {
            let mut view = PlanView::new(style);
            fill(&mut view, diff);
            view.take()
        };
        Self {
            head: part(PlanView::diff_head),
            body: part(PlanView::diff_body),
            tail: part(PlanView::diff_tail),
        }
    }
}

/// For standard output.
pub(crate) fn text(review: &Review) -> String {
    let mut view = PlanView::for_stdout();
    let parts = review.policies.iter().map(|diff| Parts::of(diff, view.style));
    let mut parts: Vec<_> = parts.flat_map(|Parts { head, body, tail }| [head, body, tail]).collect();
    view.review_notes(review);
    parts.push(view.take());
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}
