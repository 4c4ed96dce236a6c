//! Keeping the values of Secrets out of all that the host shows, wherever a policy has copied them.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, OnceLock},
};

use serde_json::Value;

use super::{
    Call, Field, REDACTED,
    spellings::{SHORTEST_IN_TEXT, Spellings},
};
use crate::{
    Grant, Object,
    http::{Request, SendError},
    pass::Pass,
    plan::{Change, Plan, Step},
    write::Outcomes,
};

const LAST_APPLIED: &str = r#"metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"]"#;
/// A shorter value is not looked for in field paths and Events' reasons, which often spell a user name by chance.
const SHORTEST_IN_NAMES: usize = 12;
/// Free text is cut after this many bytes before it is searched. Nothing shows more than half as many.
const SEARCHED_BYTES: usize = 8 << 10;
/// What stands in these fields is Kubernetes' or the host's, and never a copy.
const STRUCTURAL: [&str; 2] = ["metadata.finalizers", "metadata.ownerReferences"];

/// The Secrets that a pass read or wrote, whose values must not be shown.
pub struct Secrets<'a> {
    read: Vec<&'a Object>,
    written: Vec<&'a Value>,
    /// Every spelling of their values. Most passes have nothing to show, and never need it.
    spellings: OnceLock<Spellings>,
    /// Whether the policy deals in Secrets' values, so that any text that it replaces may be an earlier one.
    may_have_copied: bool,
}

impl<'a> Secrets<'a> {
    /// Those of one pass and its plan.
    pub fn of(grant: &Grant, pass: &'a Pass, plan: &'a Plan) -> Self {
        Self { may_have_copied: pass.has_sought_secrets(), ..Self::beside(grant, pass.secrets(), plan) }
    }

    /// Those of the pass that made this plan.
    pub(crate) fn of_plan(grant: &Grant, plan: &'a Plan) -> Self {
        Self::beside(grant, plan.secrets.iter(), plan)
    }

    fn beside(grant: &Grant, read: impl Iterator<Item = &'a Arc<Object>>, plan: &'a Plan) -> Self {
        Self::among(read.map(|object| &**object).collect(), written_secrets(grant, &plan.steps))
    }

    /// These Secrets, and these bodies of writes to Secrets.
    pub fn among(read: Vec<&'a Object>, written: Vec<&'a Value>) -> Self {
        Self { read, written, spellings: OnceLock::new(), may_have_copied: false }
    }

    /// Their size, which is what hiding them costs.
    pub fn bytes(&self) -> usize {
        let written = self.written.iter().map(|body| body.to_string().len());
        self.read.iter().map(|secret| secret.text().len()).chain(written).sum()
    }

    /// What a plan's writes come to, field by field.
    pub fn changes(&self, grant: &Grant, plan: &Plan, outcomes: &Outcomes) -> Vec<super::Change> {
        super::changes::of(grant, plan, outcomes, &HashMap::new(), self)
    }

    /// The fields in which two values differ.
    pub(crate) fn fields(&self, old: &Value, new: &Value, are_secrets: bool) -> Vec<Field> {
        super::fields::between(old, new).into_iter().map(|field| self.field(field, are_secrets)).collect()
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

    fn hide_within<'s>(&'s self, value: &mut Value, found: &mut BTreeSet<&'s str>) {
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
    pub(crate) fn texts<'t>(&self, texts: impl IntoIterator<Item = &'t mut String>) {
        texts.into_iter().for_each(|text| *text = self.text(text));
    }

    /// A name without their longer values.
    pub fn name(&self, name: &str) -> String {
        self.hide(name, SHORTEST_IN_NAMES, &mut BTreeSet::new())
    }

    pub(super) fn field(&self, mut field: Field, is_of_secret: bool) -> Field {
        let blank = |value: &mut Option<Value>| value.iter_mut().for_each(|value| *value = REDACTED.into());
        let top = field.path.split(['.', '[']).next();
        // The host's digests are of the values too, and a weak one could be guessed from them.
        if is_of_secret
            && (matches!(top, Some("data" | "stringData"))
                || field.path == LAST_APPLIED
                || field.is_bookkeeping())
        {
            blank(&mut field.old);
            blank(&mut field.new);
            field.redacted = true;
            return field;
        }
        let (mut in_old, mut in_new) = (BTreeSet::new(), BTreeSet::new());
        field.old.iter_mut().for_each(|value| self.hide_within(value, &mut in_old));
        field.new.iter_mut().for_each(|value| self.hide_within(value, &mut in_new));
        // Where a Secret's value arrives, the one before it may have stood, which no pass can read any more.
        if !in_new.is_subset(&in_old) {
            blank(&mut field.old);
        }
        field.redacted = !in_old.is_empty() || !in_new.is_empty();
        let is_structural = field.is_bookkeeping() || STRUCTURAL.iter().any(|it| field.path.starts_with(it));
        if let Some(old) = field.old.as_mut().filter(|_| self.may_have_copied && !is_structural) {
            let staying = field.new.iter().flat_map(strings).collect();
            field.redacted |= hide_departing(old, &staying);
        }
        field.path = self.name(&field.path);
        field
    }

    /// A call without their values, its login or the values in its query.
    pub fn call(&self, request: &Request, error: Option<&SendError>) -> Call {
        let url = request.url.split('#').next().unwrap_or_default();
        let (address, query) = url.split_once('?').map_or((url, None), |(start, query)| (start, Some(query)));
        let (scheme, rest) = address.split_at(address.find("://").map_or(0, |end| end + 3));
        let login = rest.split('/').next().and_then(|host| host.rfind('@')).map_or("", |end| &rest[..=end]);
        let mut url = format!("{scheme}{}", &rest[login.len()..]);
        if let Some(query) = query {
            let names = query.split('&').map(|pair| pair.split_once('=').map_or("", |(name, _)| name));
            let pairs = names.map(|name| if name.is_empty() { "…".into() } else { format!("{name}=…") });
            url.extend(["?", &pairs.collect::<Vec<_>>().join("&")]);
        }
        let error = error.map(|error| {
            let private = [login, query.unwrap_or_default()].into_iter().filter(|part| !part.is_empty());
            self.text(&private.fold(error.to_string(), |text, part| text.replace(part, "…")))
        });
        Call { method: self.name(&request.method), url: self.text(&url), error }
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

/// The strings in a value, at every depth.
fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(members) => members.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// Hides the strings that are not `staying`, and returns whether there were any. A value that has left its Secret
/// cannot be told from other text.
fn hide_departing(old: &mut Value, staying: &BTreeSet<&str>) -> bool {
    let hide = |any: bool, part: &mut Value| any | hide_departing(part, staying);
    match old {
        Value::String(text) if text.len() < SHORTEST_IN_TEXT || staying.contains(text.as_str()) => false,
        Value::String(text) if matches!(text.as_str(), "True" | "False" | "Unknown") => false,
        Value::String(text) => {
            *text = REDACTED.into();
            true
        }
        Value::Array(items) => items.iter_mut().fold(false, hide),
        Value::Object(members) => members.values_mut().fold(false, hide),
        _ => false,
    }
}
