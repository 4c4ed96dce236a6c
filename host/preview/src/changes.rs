//! Folding a plan's writes into one change for each object and subresource.

use std::collections::HashMap;

use serde_json::Value;

use crate::{Action, Change, Field, Reference, redact};
use tenon_model::secrets::Secrets;
use tenon_model::{
    Grant, json,
    pass::SERVER_FIELDS,
    plan::{Known, Plan},
    write::{Outcomes, Request, applied, merged, predict},
};

/// A change that later steps may still add to.
struct Draft {
    change: Change,
    before: Value,
    after: Value,
}

/// One object, as the steps so far have left it.
#[derive(Default)]
struct Progress {
    object: Option<Value>,
    /// Its latest draft for each subresource.
    open: HashMap<Option<String>, usize>,
    is_deleted: bool,
}

/// What a plan's writes come to, field by field.
pub fn changes(grant: &Grant, plan: &Plan, outcomes: &Outcomes, secrets: &Secrets<'_>) -> Vec<Change> {
    let (mut drafts, mut objects) = (Vec::<Draft>::new(), HashMap::<_, Progress>::new());
    for (step, written) in outcomes.changes(plan) {
        let (object, request) = (Reference::to(grant, &step.target), &written.request);
        let progress = objects.entry(object.clone()).or_default();
        let before = progress.object.take().or_else(|| Some(written.before.as_ref()?.value()));
        let after = match (request, &before) {
            (Request::Apply(body), Some(live)) => Some(merged(live, body, None)),
            (Request::Patch { body, .. }, None) => Some(body.clone()),
            _ => predict(before.clone(), request, "now"),
        };
        let (action, subresource) = match request {
            Request::Apply(_) | Request::Create(_) if before.is_none() => (Action::Create, None),
            Request::Apply(_) | Request::Create(_) => (Action::Change, None),
            Request::Patch { subresource, .. } => (Action::Change, subresource.clone()),
            Request::Delete { .. } => (Action::Delete, None),
            Request::Evict { .. } => (Action::Evict, None),
        };
        let unguarded = matches!(step.known, Known::Unread);
        let draft = |action, subresource, before: Value, after: Value| Draft {
            change: Change { subresource, unguarded, ..Change::new(action, object.clone()) },
            before,
            after,
        };
        if request.is_deletion() {
            drafts.push(draft(action, None, Value::Null, Value::Null));
            *progress = Progress { object: after, is_deleted: true, ..Progress::default() };
            continue;
        }
        let is_known = before.is_some() || action == Action::Create;
        // An object that loses its last finalizer is gone, and the patch is all there is to show.
        let shown = after.clone().unwrap_or_else(|| {
            let mut last = before.clone().unwrap_or_default();
            request.body().into_iter().for_each(|body| json::merge(&mut last, body));
            last
        });
        let before = before.unwrap_or_default();
        match progress.open.get(&subresource).filter(|_| is_known && action == Action::Change) {
            // Only this step's part, since a step on another subresource may have come between.
            Some(index) => json::difference(&before, &shown)
                .into_iter()
                .for_each(|patch| json::merge(&mut drafts[*index].after, &patch)),
            None => {
                progress.open.insert(subresource.clone(), drafts.len());
                drafts.push(draft(action, subresource, before, shown));
            }
        }
        if after.is_none() {
            if !progress.is_deleted {
                drafts.push(draft(Action::Delete, None, Value::Null, Value::Null));
            }
            *progress = Progress::default();
        }
        progress.object = after.filter(|_| is_known);
    }
    drafts.into_iter().map(|draft| draft.change.with_fields(draft.before, draft.after, secrets)).collect()
}

impl Change {
    /// One that names no fields yet.
    pub fn new(action: Action, object: Reference) -> Self {
        let (subresource, unguarded, fields, forecast) = Default::default();
        Self { action, object, subresource, unguarded, fields, forecast }
    }

    /// Names the fields in which two versions of the object differ. Null stands for none.
    pub fn with_fields(self, mut before: Value, mut after: Value, secrets: &Secrets<'_>) -> Self {
        let mut change = self;
        let is_adopted = applied::policy(&before).is_some_and(|old| Some(old) != applied::policy(&after));
        strip_identity(&mut before);
        strip_identity(&mut after);
        let is_secret = change.object.of.is_core("Secret");
        let all = redact::fields(&before, &after, is_secret, secrets).into_iter();
        let (ours, theirs): (Vec<_>, Vec<_>) = all.partition(Field::is_bookkeeping);
        change.fields = theirs;
        if is_adopted || (change.fields.is_empty() && change.action == Action::Change) {
            change.fields.extend(ours);
        }
        change
    }
}

/// Removes what the change's reference says, and the guards of requests.
fn strip_identity(object: &mut Value) {
    let Some(members) = object.as_object_mut() else { return };
    members.retain(|name, _| name != "apiVersion" && name != "kind");
    let Some(Value::Object(metadata)) = members.get_mut("metadata") else { return };
    metadata.retain(|name, _| name != "name" && name != "namespace" && !SERVER_FIELDS.contains(&&**name));
    if metadata.is_empty() {
        members.remove("metadata");
    }
}
