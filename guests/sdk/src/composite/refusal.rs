//! What a parent's status says while a write is refused, and how that is taken back.

use anyhow::Result;
use serde_json::{Value, json};

use crate::{
    Pass, Step,
    conditions::{self, State, WRITE_FAILED},
};

/// The conditions that cannot hold while a write is refused.
const DENIED: [&str; 2] = ["Ready", "Progressing"];

/// Plans a status that follows other steps.
pub(super) struct Reporter<'a> {
    pub(super) pass: &'a Pass,
    /// The parent's status as it is stored.
    pub(super) stored: &'a Value,
    pub(super) generation: Option<i64>,
    pub(super) initial_condition: Option<State<'static>>,
    pub(super) error_at: Option<&'static str>,
}

impl Reporter<'_> {
    /// Writes `status` if all of `steps` succeed, and `otherwise` with the cause if one is refused.
    pub(super) fn plan(&self, status: &Value, mut otherwise: Value, steps: &[Step]) -> Result<()> {
        let written = self.pass.set_status(status)?.after_all(steps);
        if !steps.is_empty() {
            let pointers = self.deny(&mut otherwise);
            let pointers = pointers.iter().map(String::as_str).chain(self.error_at);
            pointers.fold(written.otherwise(&otherwise)?, Step::error_at);
        }
        Ok(())
    }

    /// Takes out what an earlier refusal left, and the policy's hook has not replaced.
    pub(super) fn cleared(&self, mut status: Value) -> Value {
        if let Some(error) = self.error_at.and_then(|pointer| status.pointer_mut(pointer)) {
            *error = Value::Null;
        }
        if let Some(all) = status.get_mut("conditions").and_then(Value::as_array_mut) {
            let is_left = |it: &Value| is_denied(it) && it["reason"] == WRITE_FAILED;
            all.retain_mut(|condition| match self.initial_condition {
                _ if !is_left(condition) => true,
                // Without any condition the parent would be initialised again.
                Some(initial) if condition["type"] == initial.type_ => {
                    *condition = self.condition(initial);
                    true
                }
                _ => false,
            });
        }
        status
    }

    /// Makes the conditions false, and returns the pointers to their messages.
    fn deny(&self, status: &mut Value) -> Vec<String> {
        let all = status.get_mut("conditions").and_then(Value::as_array_mut).into_iter().flatten();
        let denied = all.enumerate().filter(|(_, condition)| is_denied(condition));
        denied
            .map(|(index, condition)| {
                let type_ = condition["type"].as_str().unwrap_or_default();
                let fresh = self.condition(State::new(type_, false, WRITE_FAILED, ""));
                let mut stored = self.stored["conditions"].as_array().into_iter().flatten();
                let still_false = stored.find(|old| old["type"] == type_ && old["status"] == "False");
                // Only the members that the policy writes are sure to be in the kind's schema. Times come from
                // the stored condition, or each retry would write a new one.
                for (name, value) in condition.as_object_mut().into_iter().flatten() {
                    if name.ends_with("Time") {
                        let old = still_false.and_then(|old| old.get(name));
                        *value = old.unwrap_or(&fresh["lastTransitionTime"]).clone();
                    } else if let Some(new) = fresh.get(name) {
                        *value = new.clone();
                    }
                }
                condition["reason"] = WRITE_FAILED.into();
                format!("/conditions/{index}/message")
            })
            .collect()
    }

    fn condition(&self, state: State<'_>) -> Value {
        let mut made = Vec::new();
        conditions::set(&mut made, state, self.generation, self.pass.now());
        json!(made[0])
    }
}

fn is_denied(condition: &Value) -> bool {
    DENIED.iter().any(|type_| condition["type"] == *type_)
}
