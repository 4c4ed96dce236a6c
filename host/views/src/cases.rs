//! How test cases came out.

use tenon_offline::{Outcome, Verdict};

use super::text::{PlanView, Tone};

impl PlanView {
    /// Adds one case, and what was not as it expected.
    pub fn case(&mut self, file: &str, outcome: &Outcome) {
        let (tone, word) = match outcome.verdict {
            Verdict::Passed => (Tone::Plain, "ok"),
            Verdict::Updated => (Tone::Changed, "updated"),
            Verdict::Failed => (Tone::Removed, "FAILED"),
        };
        self.line(0, tone, format_args!("{word:8}{file}: {}", outcome.name));
        for line in &outcome.details {
            let tone = match line.chars().next() {
                Some('-') => Tone::Removed,
                Some('+') => Tone::Added,
                _ => Tone::Plain,
            };
            self.line(8, tone, line);
        }
    }

    /// Adds the totals.
    pub fn verdicts(&mut self, verdicts: &[Verdict]) {
        let count = |wanted| verdicts.iter().filter(|verdict| **verdict == wanted).count();
        let [passed, updated, failed] = [Verdict::Passed, Verdict::Updated, Verdict::Failed].map(count);
        let updated = if updated > 0 { format!(", {updated} updated") } else { String::new() };
        self.gap();
        self.line(0, Tone::Heading, format_args!("{passed} passed{updated}, {failed} failed."));
    }
}
