//! Keeping the values of Secrets out of a preview, wherever a policy has copied them.

use std::{
    cell::OnceCell,
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use super::{Call, Field, REDACTED};
use crate::{
    Grant, Object,
    http::{Request, SendError},
    pass::Pass,
    plan::{Change, Plan},
    write::Outcomes,
};

const LAST_APPLIED: &str = r#"metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"]"#;
/// A shorter value is not looked for outside its Secret, since it would match by chance.
const SHORTEST_IN_TEXT: usize = 4;
/// The same for field paths and Events' reasons, which often spell a user name by chance.
const SHORTEST_IN_NAMES: usize = 12;
/// The same for one line of a longer value, which a policy may have indented.
const SHORTEST_LINE: usize = 16;

/// The Secrets that a pass read or wrote, whose values must not be shown.
pub struct Secrets<'a> {
    read: Vec<&'a Object>,
    written: Vec<&'a Value>,
    /// Every spelling of their values. Most passes have nothing to show, and never need it.
    spellings: OnceCell<BTreeSet<String>>,
}

impl<'a> Secrets<'a> {
    /// Those of one pass and its plan.
    pub fn of(grant: &Grant, pass: &'a Pass, plan: &'a Plan) -> Self {
        Self::beside(grant, pass.secrets(), plan)
    }

    /// Those of the pass that made this plan.
    pub(crate) fn of_plan(grant: &Grant, plan: &'a Plan) -> Self {
        Self::beside(grant, plan.secrets.iter(), plan)
    }

    fn beside(grant: &Grant, read: impl Iterator<Item = &'a Arc<Object>>, plan: &'a Plan) -> Self {
        let read = read.map(|object| &**object).collect();
        let planned = plan.steps.iter().filter(|step| grant.kind(&step.target.source).of().is_core("Secret"));
        let written = planned.filter_map(|step| match &step.change {
            Change::Apply { object: body, .. }
            | Change::Create { object: body, .. }
            | Change::Patch { patch: body, .. } => Some(body),
            _ => None,
        });
        Self::among(read, written.collect())
    }

    /// These Secrets, and these bodies of writes to Secrets.
    pub fn among(read: Vec<&'a Object>, written: Vec<&'a Value>) -> Self {
        Self { read, written, spellings: OnceCell::new() }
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

    fn spellings(&self) -> &BTreeSet<String> {
        self.spellings.get_or_init(|| {
            let mut spellings = BTreeSet::new();
            self.read.iter().for_each(|secret| spell(&secret.value(), &mut spellings));
            self.written.iter().for_each(|secret| spell(secret, &mut spellings));
            spellings
        })
    }

    /// Hides the values in `text`, and adds them to `found`.
    fn hide<'s>(&'s self, text: &str, shortest: usize, found: &mut BTreeSet<&'s str>) -> String {
        let mut ranges = Vec::new();
        for value in self.spellings().iter().filter(|value| value.len() >= shortest) {
            for (start, _) in text.match_indices(value.as_str()) {
                ranges.push((start, start + value.len()));
                found.insert(value);
            }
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

    /// Free text without their values.
    pub fn text(&self, text: &str) -> String {
        self.hide(text, SHORTEST_IN_TEXT, &mut BTreeSet::new())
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

/// Adds the forms that each of a Secret's values may take in other text.
fn spell(secret: &Value, spellings: &mut BTreeSet<String>) {
    let values = |name: &str| secret[name].as_object().into_iter().flatten().filter_map(|it| it.1.as_str());
    let decoded = values("data").map(|text| BASE64_STANDARD.decode(text).unwrap_or_else(|_| text.into()));
    for bytes in decoded.chain(values("stringData").map(Vec::from)) {
        if bytes.len() < SHORTEST_IN_TEXT {
            continue;
        }
        spellings.insert(BASE64_STANDARD.encode(&bytes));
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim();
        let quoted = Value::from(text).to_string();
        let in_url = text.bytes().map(|byte| match byte {
            _ if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => char::from(byte).to_string(),
            _ => format!("%{byte:02X}"),
        });
        let forms = [text.into(), quoted[1..quoted.len() - 1].into(), in_url.collect::<String>()];
        spellings.extend(forms.into_iter().filter(|form| form.len() >= SHORTEST_IN_TEXT));
        spellings.extend(text.lines().map(str::trim).filter(|it| it.len() >= SHORTEST_LINE).map(Into::into));
    }
}
