//! The body of a diff: one entry for each thing that happens, the gravest first.

use tenon_client::diff::Diff;
use tenon_preview::{Action, Change, Preview, Reference, Unchecked};

use super::groups::{Entry, without_names};
use crate::{
    preview::{action, wait},
    text::{PlanView, Style, Tone},
};

/// The sections, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Failures,
    Deletions,
    Changes,
    Later,
    Events,
}

struct Entries<'a> {
    /// Each with whether the active revision would do it anyway.
    all: Vec<((bool, Section), Entry<'a>)>,
}

impl<'a> Entries<'a> {
    /// `shape` is what entries must share to be shown as one, beside their start and kind.
    fn add(
        &mut self,
        place: (bool, Section),
        (tone, start): (Tone, String),
        object: &'a Reference,
        of: &'a Preview,
        shape: String,
        fill: impl FnOnce(&mut PlanView),
    ) {
        let mut view = PlanView::default();
        if of.outlook.when_resumed {
            view.line(6, Tone::Uncertain, format_args!("# once {} is resumed", of.object));
        }
        fill(&mut view);
        let names = [object, &of.object];
        let shape = without_names(&format!("{shape} {}", of.outlook.when_resumed), names);
        let variant = without_names(&view.text(Style::Plain), names);
        self.all.push((place, Entry { tone, start, object, shape, variant, body: view }));
    }

    fn failures(&mut self, preview: &'a Preview) {
        let (place, object) = ((preview.outlook.fails_anyway, Section::Failures), &preview.object);
        let mut failure = |start: String, object, shape: &str, message: &str| {
            let lines = message.lines().map(|line| (Tone::Removed, line.to_owned())).collect();
            self.add(place, (Tone::Removed, start), object, preview, shape.into(), |view| {
                view.block(6, lines)
            });
        };
        let has_refusal = preview.failed_steps.iter().any(|step| step.is_refusal());
        for step in preview.failed_steps.iter().filter(|step| step.reason != "Skipped" || !has_refusal) {
            failure(format!("! cannot {}", step.verb), &step.object, &step.reason, &step.message);
        }
        preview
            .error
            .iter()
            .for_each(|error| failure("! no plan for".into(), object, error.cause.as_str(), &error.message));
        preview.retry.iter().for_each(|reason| failure("! asks to retry".into(), object, "", reason));
        if preview.outlook.never_settles {
            failure(
                "! never settles on".into(),
                object,
                "",
                "each pass leads to another; its changes are shown as far as they got",
            );
        }
    }

    fn change(&mut self, preview: &'a Preview, change: &'a Change) {
        let section = if matches!(change.action, Action::Delete | Action::Evict) {
            Section::Deletions
        } else {
            Section::Changes
        };
        // An object that is made in any case, but otherwise, is made once.
        let (anyway, own): (Vec<_>, Vec<_>) =
            change.fields.iter().cloned().partition(|it| it.anyway && change.action == Action::Change);
        let shared = (!anyway.is_empty()).then_some((true, anyway));
        for (is_anyway, fields) in [(change.forecast.anyway, own)].into_iter().chain(shared) {
            let (shown, notes) = (Change { fields, ..change.clone() }, notes(change));
            let paths: Vec<_> =
                shown.fields.iter().map(|it| (&it.path, it.old.is_some(), it.new.is_some())).collect();
            let shape = format!(
                "{paths:?} {:?}",
                (change.forecast.restarts_pods, change.forecast.unchecked, notes.len())
            );
            self.add((is_anyway, section), action(change), &change.object, preview, shape, |view| {
                notes.iter().for_each(|(tone, note)| view.line(6, *tone, format_args!("# {note}")));
                view.fields(&shown);
            });
        }
    }

    fn later(&mut self, preview: &'a Preview, is_anyway: bool) {
        let (object, place) = (&preview.object, (is_anyway, Section::Later));
        let mut line = |place, start: &str, shape: String, text: String| {
            self.add(place, (Tone::Uncertain, start.into()), object, preview, shape, |view| {
                view.line(6, Tone::Plain, text)
            });
        };
        for call in &preview.withheld_calls {
            line(
                place,
                "? a call is withheld for",
                call.method.clone(),
                format!("{} {}", call.method, call.url),
            );
        }
        for call in &preview.failed_calls {
            let text = format!("{} {}: {}", call.method, call.url, call.error.as_deref().unwrap_or_default());
            line(place, "? a call has no reply for", call.method.clone(), text);
        }
        for event in &preview.events {
            let text = format!("{} {}: {}", event.r#type, event.reason, event.message);
            line((is_anyway, Section::Events), "* an Event on", event.reason.clone(), text);
        }
        if let Some(seconds) = preview.wake_after_seconds.filter(|seconds| *seconds > 0.0) {
            line(place, "? a timer wakes", String::new(), format!("after {}", wait(seconds.ceil())));
        }
        for awaited in &preview.outlook.waits_for {
            let start = (Tone::Uncertain, "? waits for".into());
            self.add(place, start, &awaited.object, preview, awaited.until.to_string(), |view| {
                view.line(6, Tone::Plain, awaited.until)
            });
        }
    }
}

fn notes(Change { forecast, action, .. }: &Change) -> Vec<(Tone, String)> {
    let collected = forecast.collected_with.as_ref().map(|owner| match action {
        Action::Delete => (Tone::Faint, format!("the garbage collector takes it with {owner}")),
        _ => (Tone::Faint, format!("it loses its owner {owner}")),
    });
    let restarts = forecast.restarts_pods.then(|| (Tone::Changed, "restarts its Pods".into()));
    let unchecked = forecast
        .unchecked
        .filter(|why| *why != Unchecked::NoRight)
        .map(|why| (Tone::Uncertain, format!("unchecked: {why}")));
    let doubt = forecast
        .doubt
        .as_ref()
        .map(|why| (Tone::Removed, format!("as things stand, the API server refuses it: {why}")));
    [collected, restarts, unchecked, doubt].into_iter().flatten().collect()
}

impl PlanView {
    pub(super) fn diff_body(&mut self, diff: &Diff) {
        let mut entries = Entries { all: Vec::new() };
        for preview in &diff.report.passes {
            entries.failures(preview);
            preview.changes.iter().for_each(|change| entries.change(preview, change));
            let is_anyway = preview.changes.iter().all(|change| change.forecast.anyway)
                && (preview.outlook.fails_anyway || !preview.changes.is_empty());
            entries.later(preview, is_anyway);
        }
        entries.all.sort_by_key(|(place, _)| *place);
        let mut is_apart = false;
        for section in entries.all.chunk_by(|(a, _), (b, _)| a == b) {
            let (is_anyway, title) = section[0].0;
            self.paragraph();
            if is_anyway && !std::mem::replace(&mut is_apart, true) {
                self.line(0, Tone::Heading, "The active revision would do the rest anyway.");
                self.gap();
            }
            let title = match title {
                Section::Failures => "Refusals and failures",
                Section::Deletions => "Deletions",
                Section::Changes => "Changes",
                Section::Later => "What follows depends on",
                Section::Events => "Events",
            };
            self.line(0, Tone::Heading, format_args!("{title}:"));
            self.groups(section.iter().map(|(_, entry)| entry));
        }
    }
}
