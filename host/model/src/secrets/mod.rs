//! Keeping the values of Secrets out of all that the host shows, wherever a policy has copied them.

mod spellings;

use std::{collections::BTreeSet, sync::OnceLock};

use serde_json::Value;
pub use spellings::SHORTEST_IN_TEXT;

use self::spellings::Spellings;
use crate::{
    Grant, Object,
    plan::{Change, Plan, Step},
};

/// Stands in for a Secret's value.
pub const REDACTED: &str = "(redacted)";

/// A shorter value is not looked for in field paths and Events' reasons, which often spell a user name by chance.
const SHORTEST_IN_NAMES: usize = 12;
/// Free text is cut after this many bytes before it is searched. Nothing shows more than half as many.
const SEARCHED_BYTES: usize = 8 << 10;

/// The Secrets that a pass read or wrote, whose values must not be shown.
pub struct Secrets<'a> {
    read: Vec<&'a Object>,
    written: Vec<&'a Value>,
    /// Every spelling of their values. Most passes have nothing to show, and never need it.
    spellings: OnceLock<Spellings>,
    /// Whether the policy deals in Secrets' values, so that any text that it replaces may be an earlier one.
    pub may_have_copied: bool,
}

impl<'a> FromIterator<Self> for Secrets<'a> {
    fn from_iter<T: IntoIterator<Item = Self>>(all: T) -> Self {
        all.into_iter().fold(Self::among(Vec::new(), Vec::new()), |mut both, next| {
            both.read.extend(next.read);
            both.written.extend(next.written);
            both.may_have_copied |= next.may_have_copied;
            both
        })
    }
}

impl<'a> Secrets<'a> {
    /// Those of the pass that made this plan.
    pub(crate) fn of_plan(grant: &Grant, plan: &'a Plan) -> Self {
        Self::among(
            plan.secrets.iter().map(|secret| &**secret).collect(),
            written_secrets(grant, &plan.steps),
        )
    }

    /// These Secrets, and these bodies of writes to Secrets.
    pub fn among(read: Vec<&'a Object>, written: Vec<&'a Value>) -> Self {
        Self { read, written, spellings: OnceLock::new(), may_have_copied: false }
    }

    /// The bodies of the writes to them.
    pub fn written(&self) -> &[&'a Value] {
        &self.written
    }

    /// Their size, which is what hiding them costs.
    pub fn bytes(&self) -> usize {
        let written = self.written.iter().map(|body| body.to_string().len());
        self.read.iter().map(|secret| secret.text().len()).chain(written).sum()
    }

    fn spellings(&self) -> &Spellings {
        self.spellings.get_or_init(|| Spellings::of(&self.read, &self.written))
    }

    /// Hides the values in `text`, and adds them to `found`.
    fn hide<'s>(&'s self, text: &str, shortest: usize, found: &mut BTreeSet<&'s str>) -> String {
        let mut ranges = Vec::new();
        for (range, value) in self.spellings().within(text, shortest) {
            ranges.push((range.start, range.end));
            found.insert(value);
        }
        ranges.sort_unstable();
        let (mut shown, mut done) = (String::new(), 0);
        for (start, end) in ranges {
            if start >= done {
                shown.extend([&text[done..start], REDACTED]);
            }
            done = done.max(end);
        }
        shown + &text[done..]
    }

    /// Hides the values at every depth of `value`, and adds them to `found`.
    pub fn hide_within<'s>(&'s self, value: &mut Value, found: &mut BTreeSet<&'s str>) {
        match value {
            Value::String(text) => *text = self.hide(text, SHORTEST_IN_TEXT, found),
            Value::Number(number) => {
                if let Some(secret) = self.spellings().get(&number.to_string()) {
                    found.insert(secret);
                    *value = REDACTED.into();
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_within(item, found)),
            Value::Object(members) => {
                for (name, mut member) in std::mem::take(members) {
                    self.hide_within(&mut member, found);
                    members.insert(self.hide(&name, SHORTEST_IN_NAMES, found), member);
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    /// Free text without their values. Doing this again changes nothing.
    pub fn text(&self, text: &str) -> String {
        if self.spellings().is_empty() {
            return text.into();
        }
        let end = text.floor_char_boundary(SEARCHED_BYTES);
        let text = [&text[..end], if end < text.len() { "…" } else { "" }].concat();
        let parts = text.split(REDACTED).map(|part| self.hide(part, SHORTEST_IN_TEXT, &mut BTreeSet::new()));
        parts.collect::<Vec<_>>().join(REDACTED)
    }

    /// [`Self::text`] for several, in place.
    pub fn texts<'t>(&self, texts: impl IntoIterator<Item = &'t mut String>) {
        texts.into_iter().for_each(|text| *text = self.text(text));
    }

    /// A name without their longer values.
    pub fn name(&self, name: &str) -> String {
        self.hide(name, SHORTEST_IN_NAMES, &mut BTreeSet::new())
    }
}

/// The bodies of those steps that write a Secret.
pub(crate) fn written_secrets<'a>(grant: &Grant, steps: &'a [Step]) -> Vec<&'a Value> {
    let planned = steps.iter().filter(|step| grant.kind(&step.target.source).of().is_core("Secret"));
    let bodies = planned.filter_map(|step| match &step.change {
        Change::Apply { object: body, .. }
        | Change::Create { object: body, .. }
        | Change::Patch { patch: body, .. } => Some(body),
        _ => None,
    });
    bodies.collect()
}
