//! What a diff opens and ends with.

use std::collections::BTreeSet;

use tenon_client::diff::{Diff, LeftOut, Review, Rollout, RolloutOutcome, Sign, Term, Topic};
use tenon_preview::{Action, Unchecked};

use super::groups::some_of;
use crate::text::{PlanView, Tone};

/// The edits that get a line each.
const EDITS: usize = 10;

impl PlanView {
    pub(super) fn diff_head(&mut self, diff: &Diff) {
        let (policy, next) =
            (&diff.report.policy, format!("{} (revision {})", diff.report.version, diff.revision));
        let versions = match &diff.active {
            Some(active) if active.revision == diff.revision => format!("Policy {policy} stays at {next}"),
            Some(active) => {
                format!("Policy {policy}: {} (revision {}) -> {next}", active.version, active.revision)
            }
            None if diff.rollout.is_some() => format!("Policy {policy} is new, at {next}"),
            None => format!("Module {policy} {}", diff.report.version),
        };
        self.line(0, Tone::Heading, versions);
        for Term { topic, change, text } in &diff.terms {
            let (tone, sign) = match change {
                Sign::Added => (Tone::Added, "+"),
                Sign::Changed => (Tone::Changed, "~"),
                Sign::Removed => (Tone::Removed, "-"),
                Sign::Missing => (Tone::Removed, "! missing"),
            };
            let topic = match topic {
                Topic::Right => "right",
                Topic::Finalizer => "finalizer",
                Topic::Egress => "egress",
                Topic::Crd => "CRD",
            };
            self.line(2, tone, format_args!("{sign} {topic}: {text}"));
        }
        if !diff.spec.is_empty() {
            self.line(2, Tone::Plain, "The spec:");
            diff.spec.iter().for_each(|field| self.field(field));
        }
        for edit in diff.edits.iter().take(EDITS) {
            match edit.action {
                Action::Create => self.line(2, Tone::Added, format_args!("+ the files add {}", edit.object)),
                _ => self.line(
                    2,
                    Tone::Changed,
                    format_args!("~ the files edit {}: {}", edit.object, some_of(&edit.paths)),
                ),
            }
        }
        if let Some(more) = diff.edits.len().checked_sub(EDITS).filter(|more| *more > 0) {
            self.line(2, Tone::Faint, format_args!("… and {more} more objects"));
        }
    }

    pub(super) fn diff_tail(&mut self, diff: &Diff) {
        self.summary(&diff.report.summary, ["object", "objects"]);
        if diff.report.summary.passes.inconclusive > 0 {
            self.note(
                "An inconclusive object lacked a reply, or kept changing, and the policy may do otherwise.",
            );
        }
        let LeftOut { unselected, in_other_namespaces, paused, waiting_for_workloads, waiting_for_timers } =
            diff.left_out;
        let counted = |counts: &[(usize, &str)]| {
            let counts =
                counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}"));
            counts.reduce(|all, next| format!("{all}, {next}"))
        };
        for (start, counts) in [
            (
                "Left out",
                &[(unselected, "that no controller selects"), (in_other_namespaces, "in other namespaces")][..],
            ),
            (
                "Unchanged for now",
                &[
                    (waiting_for_workloads, "with a workload that is not ready"),
                    (waiting_for_timers, "with a timer"),
                ],
            ),
            ("Paused", &[(paused, "shown as once resumed, which no rollout waits for")]),
        ] {
            counted(counts).into_iter().for_each(|counts| self.note(&format!("{start}: {counts}.")));
        }
        let unchecked: Vec<_> =
            unchecked_writes(diff).into_iter().chain(diff.unchecked.iter().cloned()).collect();
        if !unchecked.is_empty() {
            self.line(0, Tone::Uncertain, format_args!("Not checked: {}.", unchecked.join("; ")));
        }
        let Some(Rollout { outcome, reason }) = &diff.rollout else { return };
        let (tone, start) = match outcome {
            RolloutOutcome::None => (Tone::Heading, "There would be no rollout"),
            RolloutOutcome::Proceeds => (Tone::Heading, "The rollout would go ahead"),
            RolloutOutcome::AwaitsApproval => (Tone::Changed, "The rollout would stop for approval"),
            RolloutOutcome::Rejected => {
                (Tone::Removed, "The rollout would stop, and the revision be rejected")
            }
            RolloutOutcome::Blocked => (Tone::Removed, "The rollout would not start"),
            RolloutOutcome::Unknown => (Tone::Uncertain, "Whether the rollout would stop is not known"),
        };
        self.line(0, tone, format_args!("{start}: {}.", reason.lines().next().unwrap_or_default()));
    }

    /// What concerns no single policy.
    pub(super) fn review_notes(&mut self, Review { policies, unrelated, unchecked }: &Review) {
        if policies.is_empty() && unchecked.is_empty() {
            self.line(0, Tone::Heading, "No changes: the files change nothing that a policy reads.");
        }
        if !unrelated.is_empty() {
            self.note(&format!(
                "Left out: {} in the files that no policy reads: {}.",
                unrelated.len(),
                some_of(unrelated)
            ));
        }
        unchecked.iter().for_each(|what| self.line(0, Tone::Uncertain, format_args!("Not checked: {what}.")));
    }
}

/// The changes that had no dry run for want of the right, which would otherwise each say the same.
fn unchecked_writes(diff: &Diff) -> Option<String> {
    let changes = diff.report.passes.iter().flat_map(|pass| &pass.changes);
    let lacking: Vec<_> = changes.filter(|it| it.forecast.unchecked == Some(Unchecked::NoRight)).collect();
    let kinds: BTreeSet<_> = lacking.iter().map(|change| &change.object.of.kind).collect();
    (!lacking.is_empty()).then(|| {
        format!(
            "validation, admission and defaults for {}, since a dry run needs the right to write",
            some_of(kinds)
        )
    })
}
