//! Standard Kubernetes status conditions.

use jiff::Timestamp;
pub use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

use crate::{Pass, sys::helpers as sys};

/// The reason of a condition that is `False` because a write was refused.
pub const WRITE_FAILED: &str = "WriteFailed";

/// What a condition should say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct State<'a> {
    /// Its type, such as `Ready`.
    pub type_: &'a str,
    /// `None` for `Unknown`.
    pub status: Option<bool>,
    /// One word in upper camel case.
    pub reason: &'a str,
    /// For people.
    pub message: &'a str,
}

impl<'a> State<'a> {
    /// A condition that is `True` or `False`.
    pub const fn new(type_: &'a str, status: bool, reason: &'a str, message: &'a str) -> Self {
        Self { type_, status: Some(status), reason, message }
    }

    /// A condition that is `Unknown`.
    pub const fn unknown(type_: &'a str, reason: &'a str, message: &'a str) -> Self {
        Self { type_, status: None, reason, message }
    }

    fn lower(self) -> sys::Condition {
        let Self { type_, status, reason, message } = self;
        sys::Condition { type_: type_.into(), status, reason: reason.into(), message: message.into() }
    }
}

impl Pass {
    /// The reconciled object's conditions, with this one and those that the pass has set before. Put them in
    /// the status.
    ///
    /// They are plain JSON, so that the conditions of other controllers keep all of their fields.
    pub fn set_condition(&self, state: State<'_>) -> Vec<serde_json::Value> {
        serde_json::from_str(&sys::set_condition(&state.lower())).unwrap_or_default()
    }
}

/// Updates the condition of this type in place, or appends it. Other types are kept.
///
/// `lastTransitionTime` moves only when the status changes, so setting the same state again writes nothing.
pub fn set(conditions: &mut Vec<Condition>, state: State<'_>, generation: Option<i64>, now: Timestamp) {
    let now = now.as_nanosecond().max(0).try_into().unwrap_or(u64::MAX);
    let all =
        sys::with_condition(&serde_json::json!(conditions).to_string(), &state.lower(), generation, now);
    if let Ok(all) = serde_json::from_str(&all) {
        *conditions = all;
    }
}

/// Sets a condition to `False` with the reason [`WRITE_FAILED`], for a status to pass to
/// [`Step::otherwise`](crate::Step::otherwise). Returns the pointer to its message in `status.conditions`, for
/// [`Step::error_at`](crate::Step::error_at).
///
/// Start from the stored conditions. Planned ones may have a new transition time, which each retry would write.
pub fn set_write_failed(
    conditions: &mut Vec<Condition>,
    type_: &str,
    generation: Option<i64>,
    now: Timestamp,
) -> String {
    set(conditions, State::new(type_, false, WRITE_FAILED, ""), generation, now);
    let index = conditions.iter().take_while(|condition| condition.type_ != type_).count();
    format!("/conditions/{index}/message")
}

/// The condition of this type.
pub fn get<'a>(conditions: &'a [Condition], type_: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.type_ == type_)
}

/// Whether the condition of this type is `True`.
pub fn is_true(conditions: &[Condition], type_: &str) -> bool {
    get(conditions, type_).is_some_and(|condition| condition.status == "True")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_transition_time_moves_only_with_the_status() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let mut conditions = Vec::new();
        set(&mut conditions, State::new("Ready", false, "Starting", ""), Some(1), at(1));
        set(&mut conditions, State::new("Other", true, "Fine", ""), Some(1), at(2));
        set(&mut conditions, State::new("Ready", false, "Waiting", ""), Some(2), at(3));
        let ready = &conditions[0];
        assert_eq!(
            (&*ready.reason, ready.observed_generation, ready.last_transition_time.0),
            ("Waiting", Some(2), at(1))
        );
        set(&mut conditions, State::new("Ready", true, "Up", ""), Some(2), at(4));
        assert_eq!((conditions.len(), conditions[0].last_transition_time.0), (2, at(4)));
        set(&mut conditions, State::unknown("Ready", "Silent", ""), Some(2), at(5));
        assert_eq!((&*conditions[0].status, conditions[0].last_transition_time.0), ("Unknown", at(5)));
    }
}
