//! A replayed pass, and how it compares with its recording.

use tenon_preview::Preview;
use tenon_preview::recording::{Comparison, Likeness, Side};

use super::text::{PlanView, Tone};

impl PlanView {
    /// Adds a replayed pass, and the verdict.
    pub fn replay(&mut self, preview: Option<&Preview>, comparison: &Comparison) {
        self.gap();
        preview.into_iter().for_each(|preview| self.preview(preview));
        if comparison.result == Likeness::Same {
            return self.line(0, Tone::Heading, "The plan is the same as the recorded one.");
        }
        if comparison.result == Likeness::Inconclusive {
            self.line(0, Tone::Heading, "Inconclusive: the recording has no answer to");
            comparison
                .unanswered
                .iter()
                .for_each(|what| self.line(2, Tone::Uncertain, format_args!("? {what}")));
            return;
        }
        self.line(0, Tone::Heading, "The plan differs from the recorded one:");
        for difference in &comparison.differences {
            let (tone, start) = match difference.r#in {
                Side::Recording => (Tone::Removed, "- no longer:"),
                Side::Replay => (Tone::Added, "+ new:"),
                Side::Both => (Tone::Changed, "~"),
            };
            self.line(2, tone, format_args!("{start} {}", difference.what));
            difference.fields.iter().for_each(|field| self.field(field));
        }
    }
}
