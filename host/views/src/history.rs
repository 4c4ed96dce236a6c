//! An object's last passes.

use std::fmt::Display;

use jiff::{SignedDuration, Timestamp};
use tenon_explain::{Call, Outcome, Pass, PassHistory, Read, Role, Shadow, State, Step, Truncated};
use tenon_preview::Change;

use super::text::{PlanView, Tone};

/// A time, rounded to what a person wants to know.
pub fn span(seconds: f64) -> String {
    let millis = (seconds * 1e3).round() as i64;
    let unit = if millis >= 10_000 { 1000 } else { 1 };
    format!("{:#}", SignedDuration::from_millis((millis / unit * unit).max(1)))
}

fn answer(Read { objects, error, .. }: &Read) -> String {
    let mut seen: Vec<_> =
        objects.items.iter().map(|it| format!("{}@{}", it.key, it.resource_version)).collect();
    seen.extend((objects.total > seen.len()).then(|| format!("{} in all", objects.total)));
    error.clone().unwrap_or_else(|| if seen.is_empty() { "none".into() } else { seen.join(", ") })
}

fn outcome(step: &Step, dry_run: bool) -> (Tone, String) {
    match (step.outcome, &step.resource_version) {
        (Outcome::Unchanged, _) => (Tone::Faint, "nothing to do".into()),
        (Outcome::Written, _) if dry_run => (Tone::Plain, "would be written".into()),
        (Outcome::Written, Some(version)) => (Tone::Plain, format!("written, version {version}")),
        (Outcome::Written, None) => (Tone::Plain, "done".into()),
        (Outcome::Skipped, _) => (Tone::Uncertain, "skipped, since a step before it did not succeed".into()),
        (Outcome::Kept, _) => (Tone::Uncertain, "not sent, since it is marked to be kept".into()),
        (Outcome::Held, _) => (Tone::Uncertain, "held back, since its owner is being deleted".into()),
        (Outcome::Deferred, _) => (Tone::Uncertain, "left to the next pass, since the plan is large".into()),
        (Outcome::Conflict, _) => (Tone::Uncertain, "conflict: it changed after the pass read it".into()),
        (Outcome::Failed, _) => {
            (Tone::Removed, format!("failed: {}", step.error.as_deref().unwrap_or_default()))
        }
    }
}

impl PlanView {
    /// Adds what each controller says of an object, and its passes.
    pub fn history(&mut self, history: &PassHistory) {
        for controller in history.concerned() {
            self.paragraph();
            let (kind, name) = (&controller.kind, &controller.name);
            self.line(
                0,
                Tone::Heading,
                format_args!("{kind} {} (policy {}, controller {name})", history.key, history.policy),
            );
            let tone = if controller.state == State::Reconciled { Tone::Plain } else { Tone::Uncertain };
            self.row(tone, "state", &controller.message);
            if matches!(controller.state, State::Reconciled | State::Forgotten) {
                let next = match controller.next_in_seconds {
                    None => "when the object changes, or something that it read".into(),
                    Some(0.0) => "queued or running".into(),
                    Some(seconds) => format!("in {}", span(seconds)),
                };
                self.row(Tone::Plain, "next pass", next);
            }
            controller.passes.iter().for_each(|pass| self.pass(pass, history.at));
        }
    }

    fn row(&mut self, tone: Tone, label: &str, text: impl Display) {
        self.line(2, tone, format_args!("{label:10}{text}"));
    }

    fn rows<T>(&mut self, label: &str, list: &Truncated<T>, row: impl Fn(&T) -> (Tone, String)) {
        list.items.iter().map(row).for_each(|(tone, text)| self.row(tone, label, text));
        if list.total > list.items.len() {
            self.row(Tone::Faint, label, format_args!("… {} more, not kept", list.total - list.items.len()));
        }
    }

    fn pass(&mut self, pass: &Pass, now: Timestamp) {
        self.gap();
        let (at, ago) =
            (pass.at.strftime("%Y-%m-%dT%H:%M:%S%.3fZ"), span(now.duration_since(pass.at).as_secs_f64()));
        let mode = if pass.dry_run { "Dry run" } else { "Pass" };
        self.line(
            0,
            Tone::Heading,
            format_args!("{mode} at {at}, {ago} ago: {} after {}", pass.result, span(pass.seconds)),
        );
        self.row(Tone::Plain, "revision", format_args!("{}, version {}", pass.revision, pass.version));
        pass.woken_by.iter().for_each(|why| self.row(Tone::Plain, "woken by", why));
        let given = pass.resource_version.as_ref().map(|version| format!("version {version} of the object"));
        self.row(Tone::Plain, "given", given.as_deref().unwrap_or("no object"));
        self.course(pass);
        pass.error.iter().for_each(|error| self.row(Tone::Removed, "failed", error));
        pass.next_in_seconds
            .iter()
            .for_each(|wait| self.row(Tone::Plain, "wake-up", format_args!("after {}", span(*wait))));
        self.changes(&pass.changes);
        pass.shadow.iter().for_each(|shadow| self.shadow(shadow));
    }

    /// Adds what a pass read, called, logged and planned.
    pub fn course(&mut self, pass: &Pass) {
        self.rows("read", &pass.reads, |read| {
            (
                if read.error.is_some() { Tone::Uncertain } else { Tone::Plain },
                format!("{}: {}", read.query, answer(read)),
            )
        });
        self.calls(&pass.calls);
        self.rows("logged", &pass.log, |line| (Tone::Plain, format!("{}: {}", line.level, line.text)));
        self.steps(&pass.steps, pass.dry_run);
        self.rows("event", &pass.events, |event| {
            (Tone::Plain, format!("{} {}: {}", event.r#type, event.reason, event.message))
        });
    }

    fn shadow(&mut self, Shadow { role, revision, version, calls, steps, changes, error }: &Shadow) {
        let who = if *role == Role::Candidate { "candidate" } else { "active revision" };
        self.line(
            0,
            Tone::Heading,
            format_args!("In shadow, the {who} planned this, which was not carried out:"),
        );
        self.row(Tone::Plain, "revision", format_args!("{revision}, version {version}"));
        self.calls(calls);
        self.steps(steps, true);
        match error {
            Some(error) => self.row(Tone::Removed, "failed", error),
            None if steps.total == 0 => self.row(Tone::Faint, "planned", "nothing"),
            None => {}
        }
        self.changes(changes);
    }

    fn calls(&mut self, calls: &Truncated<Call>) {
        self.rows("called", calls, |call| match (call.status, &call.error) {
            (Some(status), _) => (Tone::Plain, format!("{} {}: {status}", call.method, call.url)),
            (None, error) => (
                Tone::Uncertain,
                format!("{} {}: {}", call.method, call.url, error.as_deref().unwrap_or_default()),
            ),
        });
    }

    fn steps(&mut self, steps: &Truncated<Step>, is_predicted: bool) {
        self.rows("planned", steps, |step| {
            let (tone, outcome) = outcome(step, is_predicted);
            (tone, format!("{} {}: {outcome}", step.verb, step.object))
        });
    }

    /// Adds the changes that were kept of a pass.
    pub fn changes(&mut self, changes: &Truncated<Change>) {
        changes.items.iter().for_each(|change| self.change(change));
        if changes.total > changes.items.len() {
            self.line(2, Tone::Faint, "# some changes were too large to keep field by field");
        }
    }
}
