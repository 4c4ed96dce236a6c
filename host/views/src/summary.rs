//! What many previews add up to.

use tenon_preview::{ObjectCounts, PassCounts, Summary};

use super::text::{PlanView, Tone};

impl PlanView {
    /// Adds two lines: what would be written, and how the passes came out. They are counted as `one` or `many`.
    pub fn summary(&mut self, summary: &Summary, [one, many]: [&str; 2]) {
        let ObjectCounts { create, change, delete, evict } = summary.objects;
        let PassCounts { unchanged, changed, inconclusive, failed } = summary.passes;
        let evictions = if evict > 0 { format!(", {evict} to evict") } else { String::new() };
        let plan = match (create + change + delete + evict == 0, inconclusive + failed) {
            (true, 0) => "No changes.".into(),
            (true, _) => "The plan is incomplete.".into(),
            (false, _) => {
                format!("Plan: {create} to create, {change} to change, {delete} to delete{evictions}.")
            }
        };
        self.line(0, Tone::Heading, plan);
        let counts = [
            (unchanged, "unchanged"),
            (changed, "with changes"),
            (inconclusive, "inconclusive"),
            (failed, "failed"),
        ];
        let counts: Vec<_> = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} {what}"))
            .collect();
        match unchanged + changed + inconclusive + failed {
            0 => self.line(0, Tone::Plain, "There is no object to reconcile."),
            1 => self.line(0, Tone::Plain, format_args!("1 {one}: {}.", counts.join(", "))),
            all => self.line(0, Tone::Plain, format_args!("{all} {many}: {}.", counts.join(", "))),
        }
    }

    /// Adds a line that qualifies the rest.
    pub fn note(&mut self, text: &str) {
        self.line(0, Tone::Faint, text);
    }
}
