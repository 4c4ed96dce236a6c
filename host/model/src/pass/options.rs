//! A step's refinements, checked against the kind of step.

use serde_json::Value;

use super::{Intent, StepOption};
use crate::{
    Refusal, json,
    plan::{Deletion, Fallback},
    printable,
    refusal::require,
};

#[derive(Default)]
pub(super) struct Options {
    pub(super) after: Vec<usize>,
    pub(super) unowned: bool,
    pub(super) adopt: bool,
    pub(super) unguarded: bool,
    pub(super) subresource: Option<String>,
    pub(super) deletion: Deletion,
    pub(super) cluster: Option<String>,
    pub(super) fallback: Fallback,
}

impl Options {
    pub(super) fn gather(index: usize, intent: &Intent, given: Vec<StepOption>) -> Result<Self, Refusal> {
        use Intent::{Apply, Create, Delete, Evict, Patch, SetStatus};
        let mut options = Self::default();
        for option in given {
            match (option, intent) {
                (StepOption::After(earlier), _) if earlier < index => options.after.push(earlier),
                (StepOption::After(_), _) => return Err("a step can only come after an earlier one".into()),
                (StepOption::Unowned, Apply(..) | Create(..)) => options.unowned = true,
                (StepOption::Adopt, Apply(..)) => options.adopt = true,
                (StepOption::Unguarded, Patch(..) | Delete(..) | Evict(..)) => options.unguarded = true,
                (StepOption::Subresource(name), Patch(..)) => options.subresource = Some(name),
                (StepOption::GracePeriod(seconds), Delete(..)) => {
                    options.deletion.grace_period = Some(seconds)
                }
                (StepOption::Exact, Delete(..)) => options.deletion.is_exact = true,
                (StepOption::Propagation(policy), Delete(..)) => options.deletion.propagation = Some(policy),
                (StepOption::Cluster(name), intent) if !matches!(intent, SetStatus(_)) => {
                    options.cluster = Some(name)
                }
                (StepOption::Otherwise(status), SetStatus(_)) => {
                    let status = parse_status(&status).map_err(|problem| format!("otherwise: {problem}"))?;
                    options.fallback.status = Some(status);
                }
                (StepOption::ErrorAt(pointer), SetStatus(_)) => {
                    require(json::is_pointer(&pointer), || {
                        format!(
                            "error-at: \"{}\" is not a JSON pointer, such as /error",
                            printable(&pointer, 100)
                        )
                    })?;
                    options.fallback.error_at.push(pointer);
                }
                (StepOption::Otherwise(_), _) => return Err("otherwise applies only to set-status".into()),
                (option, _) => {
                    return Err(format!(
                        "{} does not apply to this step",
                        printable(&format!("{option:?}"), 100)
                    )
                    .into());
                }
            }
        }
        Ok(options)
    }
}

pub(super) fn parse_object(text: &str) -> Result<Value, Refusal> {
    let value: Value = serde_json::from_str(text).map_err(|error| format!("not JSON: {error}"))?;
    require(value.is_object(), || "not a JSON object".into()).map(|()| value)
}

pub(super) fn parse_status(text: &str) -> Result<Value, Refusal> {
    let mut status = parse_object(text)?;
    json::strip_nulls(&mut status);
    Ok(status)
}
