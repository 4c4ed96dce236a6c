//! What `tenon explain` shows. Its JSON is a public format, and it holds no Secret values.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tenon_model::{Key, PassError};
use tenon_preview::{Change, Event, Reference};

/// One key, as one policy knows it.
#[derive(Debug, Serialize, Deserialize)]
pub struct PassHistory {
    /// The policy's name.
    pub policy: String,
    /// The object.
    pub key: Key,
    /// The host's clock when it answered.
    pub at: Timestamp,
    /// Each controller that was asked about.
    pub controllers: Vec<Controller>,
}

impl PassHistory {
    /// The controllers that are worth showing. Those of other kinds have never heard of the object, which is news
    /// only if all say so.
    pub fn concerned(&self) -> impl Iterator<Item = &Controller> {
        let knows = |it: &Controller| it.state != State::Unknown || !it.passes.is_empty();
        let is_known = self.controllers.iter().any(knows);
        self.controllers.iter().filter(move |it| knows(it) || !is_known)
    }
}

/// One key under one controller.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Controller {
    /// Its name.
    pub name: String,
    /// The kind that it reconciles.
    pub kind: String,
    /// How it regards the object now.
    pub state: State,
    /// The same, for people.
    pub message: String,
    /// How soon the next pass comes if nothing changes. Zero if one is queued or running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_in_seconds: Option<f64>,
    /// The passes that are remembered, oldest first.
    pub passes: Vec<Pass>,
}

/// How a controller regards an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    /// It gets passes.
    Reconciled,
    /// It gets passes, and the host has kept none of them.
    Forgotten,
    /// An annotation holds it.
    Paused,
    /// It does not match the controller's selector.
    Unselected,
    /// The policy sees no such object.
    Unknown,
    /// The policy makes no passes at present.
    Stopped,
}

/// The first few of a list.
#[derive(Debug, Serialize, Deserialize)]
pub struct Truncated<T> {
    /// Those that were kept.
    pub items: Vec<T>,
    /// How many there were.
    pub total: usize,
}

impl<T> Default for Truncated<T> {
    fn default() -> Self {
        Self { items: Vec::new(), total: 0 }
    }
}

/// One pass.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pass {
    /// When it began.
    pub at: Timestamp,
    /// How long it took, writes included.
    pub seconds: f64,
    /// The revision that made it.
    pub revision: String,
    /// Its module's version.
    pub version: String,
    /// Whether the outcomes are predictions.
    pub dry_run: bool,
    /// The first few reasons for it.
    pub woken_by: Vec<String>,
    /// The `resourceVersion` of the object that it was given. `None` once that is deleted.
    pub resource_version: Option<String>,
    /// Its queries, with those that the host made for the objects that it applies.
    pub reads: Truncated<Read>,
    /// Those of the objects that it read or wrote which the reconciled object controls afterwards.
    #[serde(default)]
    pub children: Truncated<Reference>,
    /// Its HTTP calls.
    pub calls: Truncated<Call>,
    /// Its plan. If that is cut short, steps with nothing to do go first.
    pub steps: Truncated<Step>,
    /// The fields that its writes were to change, unless the objects are large.
    pub changes: Truncated<Change>,
    /// Its Events.
    pub events: Truncated<Event>,
    /// The last lines of the guest's log.
    pub log: Truncated<LogLine>,
    /// `done`, `conflict` or `failed`.
    pub result: String,
    /// Why it failed.
    pub error: Option<PassError>,
    /// How soon the next pass was due after it, if nothing changed.
    pub next_in_seconds: Option<f64>,
    /// During a rollout, what the other revision planned for the same inputs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shadow: Option<Shadow>,
}

/// The part of the revision that ran in shadow. Its outcomes are predictions.
#[derive(Debug, Serialize, Deserialize)]
pub struct Shadow {
    /// Which of the two it is.
    pub role: Role,
    /// Its name.
    pub revision: String,
    /// Its module's version.
    pub version: String,
    /// Its HTTP calls.
    pub calls: Truncated<Call>,
    /// Its plan.
    pub steps: Truncated<Step>,
    /// The fields that its writes would have changed, unless the objects are large.
    pub changes: Truncated<Change>,
    /// Why it would have failed.
    pub error: Option<PassError>,
}

/// A revision's part in a rollout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    /// The one on trial.
    Candidate,
    /// The one that it would replace.
    Active,
}

/// One query.
#[derive(Debug, Serialize, Deserialize)]
pub struct Read {
    /// What was asked, for people.
    pub query: String,
    /// What matched.
    pub objects: Truncated<ObjectVersion>,
    /// Why there was no answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// One version of an object.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectVersion {
    /// Its namespace and name.
    pub key: String,
    /// Its `resourceVersion`.
    pub resource_version: String,
}

/// One HTTP call, without headers, bodies or query values.
#[derive(Debug, Serialize, Deserialize)]
pub struct Call {
    /// `GET`, say.
    pub method: String,
    /// Where to.
    pub url: String,
    /// The reply's status.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// Why there was no reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// One planned write.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    /// The plan function that made it.
    pub verb: String,
    /// Its target.
    pub object: Reference,
    /// What came of it.
    pub outcome: Outcome,
    /// The `resourceVersion` in the reply, if that showed the object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resource_version: Option<String>,
    /// The status, reason and message of a refusal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// What came of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    /// There was nothing to do.
    Unchanged,
    /// It took effect.
    Written,
    /// A step before it did not succeed.
    Skipped,
    /// Its target is marked to be kept.
    Kept,
    /// Its target's owner is being deleted.
    Held,
    /// The plan was too large to carry out at once, so it was left to the next pass.
    Deferred,
    /// Its target changed after the pass read it.
    Conflict,
    /// It was refused, or there was no reply.
    Failed,
}

/// One line that the guest logged.
#[derive(Debug, Serialize, Deserialize)]
pub struct LogLine {
    /// `info`, say.
    pub level: String,
    /// The message and its fields.
    pub text: String,
}
