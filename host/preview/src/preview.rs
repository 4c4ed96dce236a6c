//! What one pass would do, fit to print: field by field, and without Secret values.
//!
//! The JSON form of a [`Preview`] is a public format. Members that are empty or false are left out.

use std::{fmt, ops::Not, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use tenon_model::{BOOKKEEPING, Grant, Key, PassError, Type, plan::Target};

use crate::{Consequences, Outlook};

/// What one pass would do, or in a diff all the passes over one object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Preview {
    /// The controller that made the pass.
    pub controller: String,
    /// The reconciled object.
    pub object: Reference,
    /// The rest, in a word.
    pub result: Conclusion,
    /// The writes that would be sent, in the order planned.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// The steps that would not be carried out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_steps: Vec<FailedStep>,
    /// The Events whose conditions would hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Event>,
    /// The HTTP calls that were not sent because they could change things.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld_calls: Vec<Call>,
    /// The other HTTP calls that got no reply.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_calls: Vec<Call>,
    /// How long after its start the pass asked to be run again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wake_after_seconds: Option<f64>,
    /// Why the policy counts the pass as failed, although its plan stands.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry: Option<String>,
    /// Why there is no plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<PassError>,
    /// What only a diff knows.
    #[serde(flatten)]
    pub outlook: Outlook,
}

/// How a pass came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Conclusion {
    /// It would write no object.
    Unchanged,
    /// It would write some.
    Changed,
    /// It might have planned otherwise: a call got no reply, or an object changed under it.
    Inconclusive,
    /// It has no plan, asks to be retried, or has a step that fails, and no withheld call explains that.
    Failed,
}

/// Names an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reference {
    /// Its `apiVersion` and `kind`.
    #[serde(flatten)]
    pub of: Type,
    /// Its namespace and name.
    #[serde(flatten)]
    pub key: Key,
    /// The member cluster, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Arc<str>>,
}

/// What consecutive steps on one object, or on one of its subresources, come to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    /// What happens to it.
    pub action: Action,
    /// To which object.
    pub object: Reference,
    /// `status`, say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subresource: Option<String>,
    /// The write is sent whatever the object holds, so old values are unknown and it may change nothing.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub unguarded: bool,
    /// The fields that differ. The host's own annotations are among them only if no other does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<Field>,
    /// What only a diff knows.
    #[serde(flatten)]
    pub forecast: Consequences,
}

/// What happens to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    /// It comes to exist.
    Create,
    /// Some of its fields change.
    Change,
    /// It is deleted, or loses the last finalizer that held it.
    Delete,
    /// It is evicted.
    Evict,
}

/// One field that is added, changed or removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// Such as `spec.containers[name=web].args[0]` or `metadata.labels["example.com/tier"]`.
    pub path: String,
    /// `None` if it is added.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old: Option<Value>,
    /// `None` if it is removed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new: Option<Value>,
    /// `(redacted)` stands for some or all of the values, which differ even if they now look alike.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub redacted: bool,
    /// In a diff: the active revision would do the same to this field, though not to all that the change names.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub anyway: bool,
}

/// A step that would not be carried out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedStep {
    /// The plan function that made it.
    pub verb: String,
    /// Its target.
    pub object: Reference,
    /// `NotOurs`, `Conflict`, `Skipped`, `Held`, `Deferred`, or Kubernetes' word for a refusal.
    pub reason: String,
    /// For people.
    pub message: String,
}

/// An Event on the reconciled object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// `Normal` or `Warning`.
    pub r#type: String,
    /// One word.
    pub reason: String,
    /// For people.
    pub message: String,
}

/// An HTTP call without a reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    /// `PUT`, say.
    pub method: String,
    /// Without credentials or query values.
    pub url: String,
    /// Why it failed. `None` if it was withheld.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Reference {
    /// Names a step's target.
    pub fn to(grant: &Grant, Target { source, key }: &Target) -> Self {
        Self { of: grant.kind(source).of(), key: key.clone(), cluster: source.cluster.clone() }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.of.kind, self.key)?;
        self.cluster.iter().try_for_each(|name| write!(f, " in cluster {name}"))
    }
}

impl FailedStep {
    /// Whether the write itself is at fault. Other steps only wait for a later pass.
    pub fn is_refusal(&self) -> bool {
        !matches!(&*self.reason, "Conflict" | "Deferred" | "Held" | "Skipped")
    }
}

impl Field {
    /// Whether this is one of the annotations in which the host notes what it applied.
    pub fn is_bookkeeping(&self) -> bool {
        let name = self.path.strip_prefix("metadata.annotations[\"").and_then(|it| it.strip_suffix("\"]"));
        name.is_some_and(|name| BOOKKEEPING.contains(&name))
    }
}
