//! The status that is written in place of a planned one, when a step before that one was refused.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Outcome, Outcomes};
use crate::{
    Grant, json,
    plan::{Change, Fallback, Known, Plan, Step},
    printable,
};

/// Bytes of a failure's message that reach a status.
pub(crate) const MESSAGE_BYTES: usize = 1000;

/// The last set-status step that a refusal kept from running, and the step to run in its place.
///
/// `known` gives what the steps so far have left of a step's target.
pub(super) fn replacement(
    grant: &Grant,
    plan: &Plan,
    outcomes: &Outcomes,
    known: impl Fn(usize) -> Known,
) -> Option<(usize, Step)> {
    // For each step, the first refusal that it is or that it waits for.
    let mut refusals: Vec<Option<usize>> = Vec::with_capacity(plan.steps.len());
    for (index, (step, outcome)) in plan.steps.iter().zip(&outcomes.steps).enumerate() {
        refusals.push(match outcome {
            Outcome::Failed(error) if !error.is_passing() => Some(index),
            Outcome::Skipped => step.after.iter().filter_map(|earlier| refusals[*earlier]).min(),
            _ => None,
        });
    }
    plan.steps.iter().enumerate().rev().find_map(|(index, step)| {
        let Change::SetStatus { status, fallback } = &step.change else { return None };
        let refusal = refusals[index].filter(|refusal| *refusal != index)?;
        let (Outcome::Failed(error), Known::Present(live)) = (&outcomes.steps[refusal], known(index)) else {
            return None;
        };
        let failure = plan.steps[refusal].failure(grant, error).to_string();
        let message = printable(&failure, MESSAGE_BYTES);
        let current = live.field("/status").filter(Value::is_object).unwrap_or_else(|| json!({}));
        let status = fallback.status(status, current, &message, plan.now)?;
        let change = Change::SetStatus { status, fallback: Fallback::default() };
        Some((index, Step { change, known: Known::Present(live), ..step.clone() }))
    })
}

impl Fallback {
    fn status(&self, planned: &Value, current: Value, message: &str, now: u64) -> Option<Value> {
        if self.status.is_none() && self.error_at.is_empty() {
            return not_ready(planned, current, message, now);
        }
        let mut status = self.status.clone().unwrap_or(current);
        self.error_at.iter().for_each(|pointer| put(&mut status, pointer, message));
        Some(status)
    }
}

/// `current` with its `Ready` condition false, if the policy keeps such a condition.
fn not_ready(planned: &Value, mut current: Value, message: &str, now: u64) -> Option<Value> {
    let is_ready = |condition: &Value| condition["type"] == "Ready";
    // The planned condition shows which members the kind's schema has.
    let mut ready = planned["conditions"].as_array()?.iter().find(|it| is_ready(it))?.clone();
    let mut conditions = current["conditions"].as_array().cloned().unwrap_or_default();
    let old = conditions.iter().position(is_ready);
    let now = Timestamp::from_nanosecond(now.into()).ok()?.strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    let still_false = old.map(|index| &conditions[index]).filter(|old| old["status"] == "False");
    for (name, time) in ready.as_object_mut()?.iter_mut().filter(|(name, _)| name.ends_with("Time")) {
        *time = still_false.and_then(|old| old.get(name)).cloned().unwrap_or_else(|| now.as_str().into());
    }
    json::merge(&mut ready, &json!({"status": "False", "reason": "WriteFailed", "message": message}));
    match old {
        Some(index) => conditions[index] = ready,
        None => conditions.push(ready),
    }
    current["conditions"] = conditions.into();
    Some(current)
}

/// Puts `text` at `pointer`, making the objects on the way. A list item that is not there is not made.
fn put(status: &mut Value, pointer: &str, text: &str) {
    let place = json::segments(pointer).try_fold(status, |value, name| match value {
        Value::Array(items) => items.get_mut(name.parse::<usize>().ok()?),
        Value::Object(_) | Value::Null => Some(&mut value[&*name]),
        _ => None,
    });
    if let Some(place) = place {
        *place = text.into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: u64 = 1_735_689_600_000_000_000;

    fn ready(status: &str, time: &str) -> Value {
        json!({"type": "Ready", "status": status, "reason": "Fine", "lastTransitionTime": time})
    }

    #[test]
    fn without_options_only_the_ready_condition_changes_and_only_once() {
        let planned = json!({"copies": 3, "conditions": [ready("True", "then")]});
        let current = json!({"copies": 2, "conditions": [{"type": "Other"}, ready("True", "then")]});
        let failed = Fallback::default().status(&planned, current, "no", NOW).unwrap();
        let condition = json!({
            "type": "Ready", "status": "False", "reason": "WriteFailed", "message": "no",
            "lastTransitionTime": "2025-01-01T00:00:00Z",
        });
        assert_eq!(failed, json!({"copies": 2, "conditions": [{"type": "Other"}, condition]}));
        assert_eq!(Fallback::default().status(&planned, failed.clone(), "no", NOW * 2), Some(failed));
        assert_eq!(Fallback::default().status(&json!({"copies": 3}), json!({}), "no", NOW), None);
    }

    #[test]
    fn the_message_goes_to_each_pointer_that_can_take_it() {
        let error_at = ["/a/error", "/list/0/message", "/list/7/message", "/count/x"].map(Into::into).into();
        let fallback = Fallback { status: Some(json!({"list": [{}], "count": 1})), error_at };
        let expected = json!({"a": {"error": "no"}, "list": [{"message": "no"}], "count": 1});
        assert_eq!(fallback.status(&json!({}), json!({"old": 1}), "no", NOW), Some(expected));
    }
}
