//! Rolling updates. The hook is asked about each version of the parent that a child is still at, so a child that is
//! lost before its turn comes back as it was.

use std::collections::BTreeSet;

use tenon_sdk::prelude::*;

use crate::{
    children::Children,
    config::Parent,
    object::{Desired, Id},
    protocol::{Question, Reply},
    revision::History,
};

/// Moves the update on by at most one child. `reply` and `desired` are for the latest parent, and become those to act on.
pub(crate) fn advance(
    (question, children): (&Question<'_>, &Children<'_>),
    (rule, parent): (&Parent, &Value),
    reply: &mut Reply,
    desired: &mut Desired,
) -> Result<History> {
    let mut history = History::read(children, rule, parent)?;
    settle_claims(children, &mut history, desired)?;
    let condition = move_one(children, &mut history, desired)?;
    report(reply, condition);
    for revision in history.earlier.iter().filter(|it| !it.children.is_empty()) {
        let mut then = question.ask(&revision.parent(rule, parent))?;
        for (id, child) in
            children.desired(&mut then)?.into_iter().filter(|(id, _)| revision.children.contains(id))
        {
            desired
                .iter_mut()
                .filter(|(other, _)| *other == id)
                .for_each(|(_, latest)| *latest = child.clone());
        }
        let delays = [reply.resync_after_seconds, then.resync_after_seconds];
        reply.resync_after_seconds = delays.into_iter().flatten().filter(|it| *it > 0.0).reduce(f64::min);
        reply.finalized = reply.finalized.filter(|_| then.finalized == Some(true));
    }
    Ok(history)
}

fn rolling<'a>(children: &'a Children<'_>, desired: &'a Desired) -> impl Iterator<Item = &'a (Id, Value)> {
    desired.iter().filter(|((rule, _), _)| children.config.children[*rule].rolls)
}

/// Gives each rolling child to exactly one revision: the latest, unless it has to wait for its turn.
fn settle_claims(children: &Children<'_>, history: &mut History, desired: &Desired) -> Result<()> {
    let mut waiting = BTreeSet::new();
    let mut latest = BTreeSet::new();
    for (id, child) in rolling(children, desired) {
        let is_behind = !history.latest.children.contains(id)
            && history.earlier.iter().any(|it| it.children.contains(id))
            && (children.is_unmarked(id)
                || !children.pass.is_applied(children.config.children[id.0].resource.kind, child)?);
        if is_behind { &mut waiting } else { &mut latest }.insert(id.clone());
    }
    history.latest.children = latest;
    history.earlier.iter_mut().for_each(|revision| revision.children.retain(|id| waiting.remove(id)));
    Ok(())
}

/// The status, reason and message of the parent's `Updated` condition.
type Condition = (&'static str, &'static str, String);

fn move_one(children: &Children<'_>, history: &mut History, desired: &Desired) -> Result<Condition> {
    let (pass, rules) = (children.pass, &children.config.children);
    let (done, behind): (Vec<_>, Vec<_>) =
        rolling(children, desired).partition(|(id, _)| history.latest.children.contains(id));
    let Some((next, _)) = behind.first() else {
        // A changed hook leaves children behind within one revision.
        for (id @ (rule, key), child) in done {
            let resource = &rules[*rule].resource;
            if children.observed.contains_key(id) && !pass.is_applied(resource.kind, child)? {
                let message = format!("{} {} is not updated yet", resource.kind_name(pass), key.name);
                return Ok(("False", "RolloutWaiting", message));
            }
        }
        return Ok((
            "True",
            "OnLatestRevision",
            format!("latest ControllerRevision: {}", history.latest.name),
        ));
    };
    if children.is_unmarked(next) {
        return Ok(("False", "RolloutWaiting", format!("taking over {}", next.1.name)));
    }
    for ((rule, _), child) in done {
        if let Some(obstacle) = pass.obstacle(rules[*rule].resource.kind, child, &rules[*rule].checks())? {
            return Ok(("False", "RolloutWaiting", obstacle));
        }
    }
    history.earlier.iter_mut().for_each(|revision| revision.children.retain(|id| id != next));
    history.latest.children.insert(next.clone());
    Ok((
        "False",
        "RolloutProgressing",
        format!("updating {} {}", rules[next.0].resource.kind_name(pass), next.1.name),
    ))
}

fn report(reply: &mut Reply, (status, reason, message): Condition) {
    let condition = json!({"type": "Updated", "status": status, "reason": reason, "message": message});
    let conditions = reply.status.get_or_insert_default().entry("conditions").or_insert(Value::Null);
    let mut all = conditions.as_array().cloned().unwrap_or_default();
    match all.iter_mut().find(|it| it["type"] == "Updated") {
        Some(old) => *old = condition,
        None => all.push(condition),
    }
    *conditions = all.into();
}
