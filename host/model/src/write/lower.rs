//! Turning one step into a guarded request, or into nothing.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    ApiError, Guard, Outcome, Reason, Request, applied, comparison, footprint, keep, owners::ORPHAN,
};
use crate::{
    Object, json, marks,
    plan::{Change, Known, Step},
};

pub(super) enum Lowered {
    /// The step is already in effect, but for these fields that the kind lacks, or its target is gone.
    Nothing(BTreeSet<String>),
    Send(Request),
    /// The step ends like this, without a request.
    End(Outcome),
}

/// How a step ends if it needs no request, going by what its pass has read.
pub(crate) fn foregone(step: &Step, parent: Option<&Object>) -> Option<Outcome> {
    match lower(step, &step.known, parent) {
        Lowered::Nothing(_) => Some(Outcome::Unchanged),
        Lowered::End(outcome) => Some(outcome),
        Lowered::Send(_) => None,
    }
}

/// `parent` is the reconciled object.
pub(super) fn lower(step: &Step, known: &Known, parent: Option<&Object>) -> Lowered {
    let live = match known {
        Known::Outdated => return Lowered::End(Outcome::Conflict),
        Known::Present(live) => Some(&**live),
        Known::Unread | Known::Absent => None,
    };
    let guard = || live.map(Guard::exactly).unwrap_or_default();
    let request = match (&step.change, live) {
        (Change::Shed { outcome, .. }, _) => {
            // An earlier step may have changed the object since this one was judged.
            let is_as_judged = match (&step.known, live) {
                (Known::Present(judged), Some(live)) => judged.version() == live.version(),
                _ => step.previous.is_none(),
            };
            return Lowered::End(if is_as_judged { outcome.clone() } else { Outcome::Deferred });
        }
        (Change::Apply { object, adopt, owned }, Some(live)) => {
            return reapply(step, object, (*adopt, *owned), live, parent);
        }
        (Change::Apply { object, .. }, None) => {
            let mut body = apply_body(step, object.clone(), false);
            body["metadata"]["resourceVersion"] = Request::CREATE_ONLY.into();
            Some(Request::Apply(body))
        }
        (Change::Create { object, may_be_applied }, None) => {
            let mut body = object.clone();
            marks::remove(&mut body, &marks::BOOKKEEPING);
            if *may_be_applied {
                record_footprint(step, &mut body, marks::CREATED);
            }
            if keep::is_asked_by(&body) {
                keep::detach(&mut body);
            }
            Some(Request::Create(body))
        }
        (Change::Create { .. }, Some(_)) => None,
        _ if matches!(known, Known::Absent) => None,

        (Change::Patch { patch, subresource }, None) => {
            Some(Request::Patch { body: patch.clone(), subresource: subresource.clone() })
        }
        // The policy sees a kept child with its controller, and says which owners that should have.
        (Change::Patch { patch, subresource: None }, Some(live))
            if live.is_detached() && live.is_kept() && patch["metadata"].get("ownerReferences").is_some() =>
        {
            let mut after = serde_json::from_str(live.shown()).unwrap_or_default();
            json::merge(&mut after, patch);
            keep::detach(&mut after);
            return patch_if_needed(
                step,
                json::difference(&live.value(), &after).unwrap_or(json!({})),
                None,
                live,
            );
        }
        (Change::Patch { patch, subresource }, Some(live)) => {
            return patch_if_needed(step, patch.clone(), subresource.as_deref(), live);
        }
        (Change::Delete(_) | Change::Evict, Some(live)) if live.is_kept() && !live.is_deleting() => {
            return Lowered::End(Outcome::Kept(live.uid().into()));
        }
        (Change::Delete(_) | Change::Evict, Some(live))
            if parent.is_some_and(|it| is_orphaning(it, live)) =>
        {
            return Lowered::End(Outcome::Held);
        }
        (Change::Delete(how), _) => {
            let shortens = |live: &Object| {
                how.grace_period.map(i64::from).zip(live.grace_period()).is_some_and(|(new, old)| new < old)
            };
            live.is_none_or(|live| !live.is_deleting() || shortens(live))
                .then(|| Request::Delete { guard: guard(), how: *how })
        }
        (Change::Evict, _) => {
            live.is_none_or(|live| !live.is_deleting()).then(|| Request::Evict { guard: guard() })
        }
        (Change::AddFinalizer(name), Some(live)) => {
            let all = live.finalizers().iter().chain([name]);
            (!live.finalizers().contains(name)).then(|| set_finalizers(all.collect(), live))
        }
        (Change::RemoveFinalizer(name), Some(live)) => {
            let rest = live.finalizers().iter().filter(|other| *other != name);
            live.finalizers().contains(name).then(|| set_finalizers(rest.collect(), live))
        }
        (Change::SetStatus { status, .. }, Some(live)) => {
            let current = live.field("/status").filter(Value::is_object).unwrap_or_else(|| json!({}));
            match json::difference(&current, status) {
                Some(patch) => return patch_if_needed(step, json!({"status": patch}), Some("status"), live),
                None => None,
            }
        }
        // An earlier step's reply left the object's version unknown.
        (Change::AddFinalizer(_) | Change::RemoveFinalizer(_) | Change::SetStatus { .. }, None) => {
            return Lowered::End(Outcome::Conflict);
        }
    };
    request.map_or(Lowered::Nothing(BTreeSet::new()), Lowered::Send)
}

/// Whether `parent` was deleted with the wish that its children stay, and `child` is still one of them.
fn is_orphaning(parent: &Object, child: &Object) -> bool {
    parent.is_deleting()
        && parent.finalizers().iter().any(|name| name == ORPHAN)
        && child.controller() == Some(parent.uid())
}

fn reapply(
    step: &Step,
    desired: &Value,
    (adopt, owned): (bool, bool),
    live: &Object,
    parent: Option<&Object>,
) -> Lowered {
    let wrote_it = || applied::policy(&live.value()) == applied::policy(desired);
    let not_ours = |why| Lowered::End(Outcome::Failed(ApiError::new(409, Reason::NotOurs, why)));
    let keeps_controller = live.controller().is_none_or(|uid| applied::controller(desired) == Some(uid));
    match live.controller() {
        Some(uid) if parent.is_some_and(|parent| parent.uid() == uid) => {}
        // An unowned step can name any controller, so a match alone proves nothing.
        Some(_) if keeps_controller && (owned || wrote_it()) => {}
        Some(_) if live.is_detached() => {
            return not_ours("it is kept for another controller, which its annotation tenon.dev/owner names");
        }
        Some(_) => return not_ours("it exists and has another controller"),
        None if adopt || wrote_it() => {}
        None => return not_ours("it exists and this policy did not write it"),
    }
    let definition = step.definition.as_deref();
    if keeps_controller && applied::is_applied(desired, live, definition) {
        return Lowered::Nothing(BTreeSet::new());
    }
    let mut body = apply_body(step, applied::writable(desired, definition), live.is_kept());
    let stored = live.value();
    footprint::carry_created(&mut body, &stored);
    if let Some(predecessors) = marks::get(&stored, marks::PREDECESSORS) {
        marks::set(&mut body, marks::PREDECESSORS, predecessors);
    }
    // The version alone would not do: applied to a deleted object, it brings the object back.
    body["metadata"]["uid"] = live.uid().into();
    body["metadata"]["resourceVersion"] = live.version().to_string().into();
    Lowered::Send(Request::Apply(body))
}

/// A key that is left to its default would not tell its item from others that share the remaining keys.
fn record_footprint(step: &Step, body: &mut Value, mark: &str) {
    step.schema().inspect(|schema| schema.fill_keys(body));
    footprint::record(body, mark);
}

fn apply_body(step: &Step, mut body: Value, is_kept: bool) -> Value {
    record_footprint(step, &mut body, marks::FIELDS);
    if is_kept || keep::is_asked_by(&body) {
        keep::detach(&mut body);
    }
    body
}

/// Sends `patch` if it may change `live`. Only a built-in kind is known to keep its scale in `spec.replicas`.
fn patch_if_needed(step: &Step, patch: Value, subresource: Option<&str>, live: &Object) -> Lowered {
    let (before, mut unknown) = (live.value(), BTreeSet::new());
    let mut after = before.clone();
    json::merge(&mut after, &patch);
    if let (Some(schema), None | Some("status")) = (step.schema(), subresource)
        && !json::same(&before, &after)
    {
        unknown = schema.coerce(&mut after);
    }
    let is_comparable = match subresource {
        Some("scale") => comparison::is_built_in(&before),
        other => matches!(other, None | Some("status")),
    };
    if is_comparable && json::same(&before, &after) {
        return Lowered::Nothing(unknown);
    }
    Lowered::Send(guarded(patch, subresource, live))
}

pub(super) fn guarded(mut body: Value, subresource: Option<&str>, live: &Object) -> Request {
    body["metadata"]["resourceVersion"] = live.version().to_string().into();
    Request::Patch { body, subresource: subresource.map(Into::into) }
}

fn set_finalizers(names: Vec<&String>, live: &Object) -> Request {
    guarded(json!({"metadata": {"finalizers": (!names.is_empty()).then_some(names)}}), None, live)
}
