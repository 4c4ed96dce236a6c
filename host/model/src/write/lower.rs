//! Turning one step into a guarded request, or into nothing.

use serde_json::{Value, json};

use super::{Request, applied};
use crate::{
    Object, json,
    plan::{Change, Known},
};

pub(super) enum Lowered {
    /// The step is already in effect, or its target is gone.
    Nothing,
    Send(Request),
    /// The target is someone else's, for this reason.
    NotOurs(&'static str),
    /// The pass decided on a version that is already outdated.
    Outdated,
}

pub(super) fn lower(change: &Change, known: &Known) -> Lowered {
    let live = match known {
        Known::Outdated => return Lowered::Outdated,
        Known::Present(live) => Some(&**live),
        Known::Unread | Known::Absent => None,
    };
    let uid = || live.map(|live| live.uid().to_owned());
    let request = match (change, live) {
        (Change::Apply { object, adopt, owned }, Some(live)) => return reapply(object, *adopt, *owned, live),
        (Change::Apply { object, .. }, None) => {
            let mut body = object.clone();
            body["metadata"]["resourceVersion"] = Request::CREATE_ONLY.into();
            Some(Request::Apply(body))
        }
        (Change::Create(object), None) => Some(Request::Create(object.clone())),
        (Change::Create(_), Some(_)) => None,
        _ if matches!(known, Known::Absent) => None,

        (Change::Patch { patch, subresource }, None) => {
            Some(Request::Patch { body: patch.clone(), subresource: subresource.clone() })
        }
        (Change::Patch { patch, subresource }, Some(live)) => changes(patch, subresource.as_deref(), live)
            .then(|| guarded(patch.clone(), subresource.as_deref(), live)),
        (Change::Delete(how), _) => {
            let shortens = |live: &Object| {
                how.grace_period.map(i64::from).zip(live.grace_period()).is_some_and(|(new, old)| new < old)
            };
            live.is_none_or(|live| !live.is_deleting() || shortens(live))
                .then(|| Request::Delete { uid: uid(), how: *how })
        }
        (Change::Evict, _) => {
            live.is_none_or(|live| !live.is_deleting()).then(|| Request::Evict { uid: uid() })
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
            json::difference(&current, status)
                .map(|patch| guarded(json!({"status": patch}), Some("status"), live))
        }
        // An earlier step's reply left the object's version unknown.
        (Change::AddFinalizer(_) | Change::RemoveFinalizer(_) | Change::SetStatus { .. }, None) => {
            return Lowered::Outdated;
        }
    };
    request.map_or(Lowered::Nothing, Lowered::Send)
}

fn reapply(desired: &Value, adopt: bool, owned: bool, live: &Object) -> Lowered {
    let wrote_it = || applied::policy(&live.value()) == applied::policy(desired);
    match live.controller() {
        // An unowned step can name any controller, so a match alone proves nothing.
        Some(uid) if applied::controller(desired) == Some(uid) && (owned || wrote_it()) => {}
        Some(_) => return Lowered::NotOurs("it exists and has another controller"),
        None if adopt || wrote_it() => {}
        None => return Lowered::NotOurs("it exists and this policy did not write it"),
    }
    if applied::is_applied(desired, live) {
        return Lowered::Nothing;
    }
    // The version alone would not do: applied to a deleted object, it brings the object back.
    let mut body = desired.clone();
    body["metadata"]["uid"] = live.uid().into();
    body["metadata"]["resourceVersion"] = live.version().to_string().into();
    Lowered::Send(Request::Apply(body))
}

/// Whether `patch` may change `live`. A scale is compared through `spec.replicas`, where most kinds keep it.
fn changes(patch: &Value, subresource: Option<&str>, live: &Object) -> bool {
    let before = live.value();
    let mut after = before.clone();
    json::merge(&mut after, patch);
    !matches!(subresource, None | Some("status" | "scale")) || !json::same(&before, &after)
}

pub(super) fn guarded(mut body: Value, subresource: Option<&str>, live: &Object) -> Request {
    body["metadata"]["resourceVersion"] = live.version().to_string().into();
    Request::Patch { body, subresource: subresource.map(Into::into) }
}

fn set_finalizers(names: Vec<&String>, live: &Object) -> Request {
    guarded(json!({"metadata": {"finalizers": (!names.is_empty()).then_some(names)}}), None, live)
}
