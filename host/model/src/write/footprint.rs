//! The paths that a policy wrote, so that those which it stops applying can go, whoever else claims them.
//!
//! `managedFields` alone cannot say which those are: an edit moves a field to its editor, and a restore from a
//! backup moves all of them. So the object carries a footprint in an annotation. That is the object with `0`
//! for each value, except that list items and their own plain members, by which items are told apart, have a
//! short hash.

use serde_json::{Map, Value};

use super::{
    applied,
    ownership::{Claims, Identity, Writer},
};
use crate::{json, marks};

/// An object's annotations may have 256 KiB in all. Past this, the host relies on `managedFields`.
const MAX_BYTES: usize = 64 << 10;

/// Records the footprint of `body` in its annotation `mark`.
pub(super) fn record(body: &mut Value, mark: &str) {
    let text = Some(of(body).to_string()).filter(|text| text.len() <= MAX_BYTES);
    marks::set(body, mark, text.unwrap_or_default());
}

fn recorded(object: &Value, mark: &str) -> Option<Value> {
    serde_json::from_str(marks::get(object, mark)?).ok().filter(Value::is_object)
}

fn of(object: &Value) -> Value {
    let mut footprint = outline(&applied::content(object), false);
    if let Some(members) = footprint.as_object_mut() {
        members.remove("status");
    }
    footprint
}

fn outline(value: &Value, is_item: bool) -> Value {
    match value {
        Value::Object(members) => {
            let member = |value: &Value| outline(value, is_item && !value.is_object());
            members.iter().map(|(name, value)| (name.clone(), member(value))).collect::<Map<_, _>>().into()
        }
        Value::Array(items) => items.iter().map(|item| outline(item, true)).collect(),
        plain if is_item => json::digest(plain.clone())[..6].into(),
        _ => 0.into(),
    }
}

/// Gives `body` the footprint of what `live` was created with, without the maps and lists that it applies. Once an
/// apply has dealt with those, a key that comes back is someone else's.
pub(super) fn carry_created(body: &mut Value, live: &Value) {
    fn forget(created: &mut Value, wanted: &Value) {
        for (name, part) in created.as_object_mut().into_iter().flatten() {
            if (is_plain_map(part) && wanted[name].is_object())
                || (part.is_array() && wanted[name].is_array())
            {
                *part = Map::new().into();
            }
            forget(part, &wanted[name]);
        }
    }
    if let Some(mut created) = recorded(live, marks::CREATED) {
        forget(&mut created, &applied::content(body));
        marks::set(body, marks::CREATED, created.to_string());
    }
}

/// Whether a footprint is that of a map of plain values.
fn is_plain_map(footprint: &Value) -> bool {
    footprint.as_object().is_some_and(|members| members.values().all(|member| *member == 0))
}

/// Whether the footprint `new` has all that `old` has.
fn covers(new: &Value, old: &Value) -> bool {
    new == old
        || match (new, old) {
            (Value::Object(_), Value::Object(old)) => old.iter().all(|(name, old)| covers(&new[name], old)),
            (Value::Array(new), Value::Array(old)) => {
                old.iter().all(|old| new.iter().any(|new| covers(new, old)))
            }
            _ => false,
        }
}

/// Whether `desired` leaves out a path that `live` says was applied to it. `None` if it does not say.
pub(super) fn drops(live: &Value, desired: &Value) -> Option<bool> {
    recorded(live, marks::FIELDS).map(|old| !covers(&of(desired), &old))
}

/// Whether `live` says that exactly the paths of `desired` were applied to it.
pub(super) fn is_same(live: &Value, desired: &Value) -> bool {
    recorded(live, marks::FIELDS) == Some(of(desired))
}

/// Whether applying `body` may have to remove something. If not, nobody's claims matter.
pub(super) fn may_remove(live: &Value, body: &Value) -> bool {
    drops(live, body) != Some(false) || {
        let mut swept = live.clone();
        sweep(&mut swept, live, body, &Claims::default());
        swept != *live
    }
}

/// Removes from `merged` what the policy wrote to `live` earlier and `body` no longer has.
pub(super) fn sweep(merged: &mut Value, live: &Value, body: &Value, claims: &Claims<'_>) {
    let claimed = |writers: &[Writer]| claims.part(live, writers).map(|part| of(&part));
    let wanted = applied::content(body);
    let replicas = merged.pointer("/spec/replicas").cloned();
    // What another policy applied is as foreign as an old operator's fields, unless this one has replaced it as
    // the policy of the object's parent.
    let is_successor = applied::policy(live) == applied::policy(body)
        || applied::controller(live).is_some_and(|uid| applied::controller(body) == Some(uid))
        || !claims.has(Writer::OtherPolicy);
    let applied = || recorded(live, marks::FIELDS).or_else(|| claimed(&[Writer::Ours, Writer::FormerSelf]));
    if let Some(earlier) = applied().filter(|_| is_successor) {
        remove_applied(merged, &earlier, &wanted, claims);
    }
    let is_first_apply = applied::policy(live).is_none();
    let created =
        recorded(live, marks::CREATED).or_else(|| claimed(&[Writer::Creator]).filter(|_| is_first_apply));
    for (name, earlier) in created.iter().filter_map(Value::as_object).flatten() {
        if let Some(value) = merged.get_mut(name) {
            remove_created(value, earlier, &wanted[name], &claims.member(name), claims.is_empty());
        }
    }
    // A policy stops applying this to hand it to an autoscaler, and some of those write the object itself.
    if let (Some(replicas), Some(Value::Object(spec))) = (replicas, merged.get_mut("spec"))
        && claims.member("spec").member("replicas").is_theirs()
    {
        spec.insert("replicas".into(), replicas);
    }

    // The writer lets an apply through without the object's controller only to release or keep the object.
    if applied::controller(live).is_some_and(|uid| applied::controller(body) != Some(uid)) {
        let uid = &live["metadata"]["ownerReferences"];
        let old = uid.as_array().into_iter().flatten().find(|owner| owner["controller"] == true);
        if let Some(Value::Array(owners)) = merged.pointer_mut("/metadata/ownerReferences") {
            owners.retain(|owner| Some(owner) != old);
            if owners.is_empty() {
                json::merge(merged, &serde_json::json!({"metadata": {"ownerReferences": null}}));
            }
        }
    }
    if marks::get(body, marks::OWNER).is_none() {
        marks::remove(merged, &[marks::OWNER]);
    }
}

/// `wanted` is null where the whole value is no longer applied. Returns whether nothing of it should stay.
fn remove_applied(value: &mut Value, earlier: &Value, wanted: &Value, claims: &Claims<'_>) -> bool {
    if claims.is_atomic() && claims.is_shared() {
        return false;
    }
    let is_left_empty = match (value, earlier) {
        (Value::Object(members), Value::Object(earlier)) => {
            members.retain(|name, member| {
                !earlier
                    .get(name)
                    .is_some_and(|it| remove_applied(member, it, &wanted[name], &claims.member(name)))
            });
            members.is_empty() || (claims.is_atomic() && !earlier.is_empty())
        }
        (Value::Array(items), Value::Array(earlier)) => {
            let visit = |item: &mut Value, earlier: &Value, wanted: Option<&Value>, claims: &Claims<'_>| {
                // An item goes whole, unless someone else applies all that the policy did.
                let mut names = earlier.as_object().into_iter().flat_map(Map::keys);
                let is_shared = claims.is_shared() && names.all(|name| claims.member(name).is_shared());
                wanted.map_or(!is_shared, |wanted| remove_applied(item, earlier, wanted, claims))
            };
            remove_items(items, earlier, wanted, claims, visit) || items.is_empty()
        }
        _ => true,
    };
    is_left_empty && wanted.is_null() && !claims.is_shared()
}

/// Removes the created keys of each plain map, and the created items of each list, that the apply names.
/// Those that someone else has changed since are theirs, unless nothing says who wrote what.
fn remove_created(
    value: &mut Value,
    earlier: &Value,
    wanted: &Value,
    claims: &Claims<'_>,
    is_unclaimed: bool,
) {
    let is_as_created = |claims: &Claims<'_>| is_unclaimed || claims.has(Writer::Creator);
    let is_plain_map = is_plain_map(earlier);
    match (value, earlier, wanted) {
        (Value::Object(members), Value::Object(earlier), Value::Object(_)) => {
            members.retain(|name, member| {
                let (Some(earlier), claims) = (earlier.get(name), claims.member(name)) else { return true };
                remove_created(member, earlier, &wanted[name], &claims, is_unclaimed);
                !(is_plain_map && wanted[name].is_null() && is_as_created(&claims))
            });
        }
        (Value::Array(items), Value::Array(earlier), Value::Array(_)) => {
            remove_items(items, earlier, wanted, claims, |item, earlier, wanted, claims| {
                wanted.inspect(|wanted| remove_created(item, earlier, wanted, claims, is_unclaimed));
                wanted.is_none() && is_as_created(claims)
            });
        }
        _ => {}
    }
}

/// Shows `goes` each item that is in the footprint, with its part of that and its counterpart in `wanted`.
/// Returns true, having done nothing, if the list is replaced whole.
fn remove_items(
    items: &mut Vec<Value>,
    earlier: &[Value],
    wanted: &Value,
    claims: &Claims<'_>,
    goes: impl Fn(&mut Value, &Value, Option<&Value>, &Claims<'_>) -> bool,
) -> bool {
    let wanted = wanted.as_array().map_or(&[][..], Vec::as_slice);
    let identity = match claims.identity(items, wanted) {
        Identity::None if claims.is_atomic() || items.iter().any(Value::is_object) => return true,
        Identity::None => Identity::Value,
        identity => identity,
    };
    let is_hash_of = |hash: &Value, stored: &Value| *hash == outline(stored, true);
    items.retain_mut(|item| {
        let Some(earlier) = earlier.iter().find(|it| identity.pairs(it, item, is_hash_of)) else {
            return true;
        };
        let (wanted, claims) =
            (wanted.iter().find(|it| identity.pairs(it, item, json::same)), claims.item(item));
        !goes(item, earlier, wanted, &claims)
    });
    false
}
