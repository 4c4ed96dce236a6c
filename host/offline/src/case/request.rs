//! A step's request to the policy's webhooks, and what is expected of it.

use anyhow::Result;
use serde_json::Value;
use tenon_sim::{Mistake, Simulation};

use super::format::{Name, name};
use crate::node::Node;

/// The keys of a step that each make one request.
const KEYS: [&str; 3] = ["admit", "admitDeletion", "convert"];

pub(super) enum Request {
    /// With the sender's `userInfo`.
    Admit(Value, Option<Value>),
    AdmitDeletion(Name, Option<Value>),
    /// With the `apiVersion` to convert to.
    Convert(Value, String),
}

/// What came of a request.
#[derive(Default)]
pub(super) struct Answer {
    pub(super) refusal: Option<String>,
    pub(super) warnings: Vec<String>,
    pub(super) converted: Value,
}

fn object(node: &Node<'_>) -> Result<Value> {
    node.members()?;
    match ["apiVersion", "kind", "metadata"].into_iter().find(|field| node.value[field].is_null()) {
        Some(field) => Err(node.error(format!("the object has no {field}"))),
        None => Ok(node.value.clone()),
    }
}

impl Request {
    /// The request of a step, if it has one.
    pub(super) fn read(step: &Node<'_>) -> Result<Option<Self>> {
        let user = step.read("user", |user| {
            user.only(&["username", "groups"])?;
            user.read("username", Node::text)?;
            user.each("groups", Node::text).map(|_| user.value.clone())
        })?;
        let mut given = KEYS.into_iter().filter_map(|key| Some((key, step.get(key)?)));
        let request = match given.next() {
            Some(("admit", node)) => Some(Self::Admit(object(&node)?, user)),
            Some(("admitDeletion", node)) => Some(Self::AdmitDeletion(name(node.text()?, &node)?, user)),
            _ if user.is_some() => return Err(step.error("user goes with admit or admitDeletion")),
            Some((_, node)) => {
                node.only(&["object", "to"])?;
                let parts = node.read("object", object)?.zip(node.read("to", Node::text)?);
                let (object, to) = parts.ok_or_else(|| node.error("convert needs object and to"))?;
                Some(Self::Convert(object, to.into()))
            }
            None => None,
        };
        match given.next() {
            Some((_, node)) => Err(node.error("a step has only one of admit, admitDeletion and convert")),
            None => Ok(request),
        }
    }

    /// Refuses an expectation that nothing in its step could meet.
    pub(super) fn check_expectations(request: Option<&Self>, expect: &Node<'_>) -> Result<()> {
        let converts = request.map(|it| matches!(it, Self::Convert(..)));
        for key in ["refused", "warnings", "converted"] {
            if let Some(node) = expect.get(key).filter(|_| converts != Some(key == "converted")) {
                let partner = if key == "converted" { "convert" } else { "admit or admitDeletion" };
                return Err(node.error(format!("{key} goes with {partner}")));
            }
        }
        Ok(())
    }

    pub(super) fn send(&self, simulation: &mut Simulation, namespace: &str) -> Result<Answer, Mistake> {
        let verdict = match self {
            Self::Admit(object, user) => simulation.try_admit(object.clone(), namespace, user.as_ref())?,
            Self::AdmitDeletion((kind, key), user) => {
                simulation.try_admit_deletion(kind, key, user.as_ref())?
            }
            Self::Convert(object, to) => {
                return Ok(Answer {
                    converted: simulation.try_convert(object.clone(), to)?,
                    ..Answer::default()
                });
            }
        };
        Ok(Answer { refusal: verdict.refusal, warnings: verdict.warnings, converted: Value::Null })
    }
}
