//! Kubernetes' standard status conditions.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{Overrun, pass::Pass};

/// What a condition should say.
#[derive(Clone, Debug)]
pub struct Condition {
    /// Its type, such as `Ready`.
    pub type_: String,
    /// `None` for `Unknown`.
    pub status: Option<bool>,
    /// One word in upper camel case.
    pub reason: String,
    /// For people.
    pub message: String,
}

impl Condition {
    /// Replaces the condition of its type, or appends it. Its time moves only if `earlier` has another status.
    fn set(self, all: &mut Vec<Value>, earlier: &[Value], generation: Option<i64>, now: u64) {
        let Self { type_, status, reason, message } = self;
        let status = status.map_or("Unknown", |status| if status { "True" } else { "False" });
        let unchanged = earlier.iter().find(|old| old["type"] == type_ && old["status"] == status);
        let now = Timestamp::from_second((now / 1_000_000_000) as i64).unwrap_or_default().to_string();
        let since = unchanged.and_then(|old| old["lastTransitionTime"].as_str()).unwrap_or(&now);
        let mut new = json!({
            "type": type_, "status": status, "reason": reason, "message": message, "lastTransitionTime": since,
        });
        if let Some(generation) = generation {
            new["observedGeneration"] = generation.into();
        }
        match all.iter_mut().find(|old| old["type"] == type_) {
            Some(old) => *old = new,
            None => all.push(new),
        }
    }
}

/// A JSON list of conditions with one more set. Any other text counts as an empty list.
pub fn with_condition(conditions: &str, condition: Condition, generation: Option<i64>, now: u64) -> String {
    let earlier: Vec<Value> = serde_json::from_str(conditions).unwrap_or_default();
    let mut all = earlier.clone();
    condition.set(&mut all, &earlier, generation, now);
    Value::from(all).to_string()
}

impl Pass {
    /// The reconciled object's conditions as JSON, with this one and those that the pass has set before.
    pub fn set_condition(&mut self, condition: Condition) -> Result<String, Overrun> {
        let texts = condition.type_.len() + condition.reason.len() + condition.message.len();
        self.accept(CONDITION_BYTES + texts)?;
        let parent = self.primary();
        let stored: Vec<Value> = parent.and_then(|it| it.field("/status/conditions")).unwrap_or_default();
        let generation = parent.map(|it| it.generation()).filter(|generation| *generation > 0);
        let all = self.draft.conditions.get_or_insert_with(|| stored.clone());
        condition.set(all, &stored, generation, self.input.now);
        let text = json!(all).to_string();
        self.hand_out_text(text)
    }

    /// [`with_condition`], within the pass's limits.
    pub fn with_condition(
        &mut self,
        conditions: &str,
        condition: Condition,
        generation: Option<i64>,
        now: u64,
    ) -> Result<String, Overrun> {
        self.weigh(conditions)?;
        self.hand_out_text(with_condition(conditions, condition, generation, now))
    }
}

/// What a parsed condition takes beside its texts.
const CONDITION_BYTES: usize = 1024;
