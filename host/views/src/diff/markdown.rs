//! A diff as the comment on a pull request.
//!
//! All that a module, an object or a file says is inside code blocks, so none of it can become a link, a mention
//! or markup.

use tenon_client::diff::{Diff, Review, RolloutOutcome};

use super::Parts;
use crate::text::{PlanView, Style, Tone};

/// The most bytes of a comment. GitHub takes 65,536 characters.
const LIMIT: usize = 65_000;
/// The least that is worth giving to one policy.
const LEAST: usize = 4000;
/// What a block's fences and its note of a cut take.
const FRAME: usize = 100;

/// A code block of at most `limit` bytes, with the first lines of `view`.
fn block(view: &PlanView, limit: usize) -> String {
    let (text, room) = (view.text(Style::Margin), limit.saturating_sub(FRAME));
    let end = if text.len() <= room {
        text.len()
    } else {
        text[..text.floor_char_boundary(room)].rfind('\n').map_or(0, |end| end + 1)
    };
    let mut cut = PlanView::default();
    if end < text.len() {
        cut.line(
            0,
            Tone::Plain,
            format_args!("… {} more lines; `tenon diff` prints them all", text[end..].lines().count()),
        );
    }
    if text.is_empty() {
        String::new()
    } else {
        format!("```diff\n{}{}```\n", &text[..end], cut.text(Style::Margin))
    }
}

/// Lower for a diff that needs more attention.
fn rank(diff: &Diff) -> impl Ord + use<> {
    let (summary, outcome) = (&diff.report.summary, diff.rollout.as_ref().map(|rollout| rollout.outcome));
    let stops = matches!(
        outcome,
        Some(RolloutOutcome::Blocked | RolloutOutcome::Rejected | RolloutOutcome::AwaitsApproval)
    );
    (
        !stops,
        summary.passes.failed == 0,
        summary.objects.delete + summary.objects.evict == 0,
        diff.report.passes.is_empty(),
    )
}

/// The diffs that need attention most come first, and all are cut to fit.
pub fn markdown(review: &Review) -> String {
    let mut notes = PlanView::default();
    notes.review_notes(review);
    let (mut comment, notes) = (String::from("### tenon diff\n\n"), block(&notes, LEAST));
    let mut diffs: Vec<_> = review.policies.iter().collect();
    diffs.sort_by_key(|diff| rank(diff));
    for (index, diff) in diffs.iter().enumerate() {
        let (room, left) = (LIMIT - FRAME - notes.len() - comment.len(), &diffs[index..]);
        if room < LEAST {
            comment += &format!("{} more policies do not fit here.\n\n", left.len());
            break;
        }
        let eventful = left.iter().filter(|diff| !diff.report.passes.is_empty()).count().max(1);
        let room = (room.saturating_sub(LEAST * (left.len() - eventful)) / eventful).max(LEAST) - 1;
        let Parts { head, body, tail } = Parts::of(diff);
        let (head, tail) = (block(&head, room / 4), block(&tail, room / 2));
        comment += &[head.as_str(), &block(&body, room - head.len() - tail.len()), &tail, "\n"].concat();
    }
    comment + &notes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_can_end_a_block_or_take_it_past_its_limit() {
        let mut view = PlanView::default();
        for tone in [Tone::Plain, Tone::Added, Tone::Heading].repeat(1000) {
            view.line(0, tone, "```\n```\r@someone é");
        }
        let block = block(&view, 5000);
        let fences =
            block.lines().filter(|line| line.trim_start().starts_with("```") && !line.starts_with("    "));
        assert_eq!(fences.collect::<Vec<_>>(), ["```diff", "```"]);
        assert!(block.len() <= 5000 && block.contains("more lines") && !block.contains('\r'), "{block}");
    }
}
