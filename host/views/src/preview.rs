//! Previews, coloured like a plan.

use std::fmt::Display;

use tenon_preview::{Action, Change, Conclusion, Field, Preview};

use super::text::{PlanView, Tone};

impl PlanView {
    /// A message that may have several lines, such as a panic's.
    pub(crate) fn message(&mut self, tone: Tone, start: impl Display, message: &str) {
        let mut lines = message.lines();
        self.line(2, tone, format_args!("{start}: {}", lines.next().unwrap_or_default()));
        self.block(6, lines.map(|line| (tone, line.to_owned())).collect());
    }

    /// Adds one pass, and an empty line.
    pub fn preview(&mut self, preview: &Preview) {
        let result = match preview.result {
            Conclusion::Unchanged => ": no change",
            Conclusion::Changed => "",
            Conclusion::Inconclusive => ": inconclusive",
            Conclusion::Failed => ": failed",
        };
        self.line(
            0,
            Tone::Heading,
            format_args!("{} (controller {}){result}", preview.object, preview.controller),
        );
        preview.changes.iter().for_each(|change| self.change(change));
        for step in &preview.failed_steps {
            self.message(
                Tone::Removed,
                format_args!("! cannot {} {}", step.verb, step.object),
                &step.message,
            );
        }
        for call in &preview.withheld_calls {
            self.line(2, Tone::Uncertain, format_args!("? withheld {} {}", call.method, call.url));
        }
        for call in &preview.failed_calls {
            let start = format_args!("? no reply to {} {}", call.method, call.url);
            self.message(Tone::Uncertain, start, call.error.as_deref().unwrap_or_default());
        }
        for event in &preview.events {
            self.message(
                Tone::Plain,
                format_args!("* {} event {}", event.r#type, event.reason),
                &event.message,
            );
        }
        if let Some(seconds) = preview.wake_after_seconds {
            self.line(2, Tone::Faint, format_args!("* runs again after {}", wait(seconds)));
        }
        if let Some(reason) = &preview.retry {
            self.message(Tone::Removed, "! asks to be retried", reason);
        }
        if let Some(error) = &preview.error {
            self.message(Tone::Removed, "! no plan", &error.message);
        }
        self.gap();
    }

    /// Adds one change, field by field.
    pub fn change(&mut self, change: &Change) {
        let (tone, action) = action(change);
        self.line(2, tone, format_args!("{action} {}", change.object));
        self.fields(change);
    }

    pub(crate) fn fields(&mut self, change: &Change) {
        if change.unguarded {
            self.line(6, Tone::Faint, "# sent whatever the object holds, so it may change nothing");
        } else if change.action == Action::Change && change.fields.is_empty() {
            self.line(6, Tone::Faint, "# a request is sent, and no field is known to differ");
        } else if change.action == Action::Change && change.fields.iter().all(Field::is_bookkeeping) {
            self.line(6, Tone::Faint, "# applied again; only the host's record of it is known to differ");
        }
        change.fields.iter().for_each(|field| self.field(field));
    }
}

/// Such as `~ change status of`.
pub(crate) fn action(change: &Change) -> (Tone, String) {
    let (tone, action) = match change.action {
        Action::Create => (Tone::Added, "+ create"),
        Action::Change => (Tone::Changed, "~ change"),
        Action::Delete => (Tone::Removed, "- delete"),
        Action::Evict => (Tone::Removed, "- evict"),
    };
    (tone, change.subresource.as_ref().map_or(action.into(), |name| format!("{action} {name} of")))
}

/// A number of seconds, as people say it.
pub(crate) fn wait(seconds: f64) -> String {
    format!("{:#}", jiff::SignedDuration::try_from_secs_f64(seconds).unwrap_or(jiff::SignedDuration::MAX))
}
