//! What a simulation did, and what a test makes go wrong.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;
use tenon_model::pass::{Log, Sample, Span};

/// One request that the policy sent.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Write {
    /// `apply`, `create`, `patch`, `status`, `delete` or `evict`. Finalizers change by `patch`.
    pub verb: &'static str,
    /// `ConfigMap`, say.
    pub kind: String,
    /// `namespace/name`, or `name`.
    pub key: String,
    /// The member cluster, if any.
    pub cluster: Option<String>,
    /// The object or patch sent. For a delete, its `gracePeriodSeconds` and `propagationPolicy`.
    pub body: Value,
    /// The status of the error that it got, if any.
    pub error: Option<u16>,
    /// When it was sent.
    pub at: Timestamp,
}

impl std::fmt::Display for Write {
    /// As `apply ConfigMap shop/blog`.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {} {}", self.verb, self.kind, self.key)
    }
}

/// One Event that the policy emitted. Repeats are not folded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// The key of the object that it is about.
    pub object: String,
    /// Its reason.
    pub reason: String,
    /// Its message.
    pub message: String,
    /// Warning rather than Normal.
    pub warning: bool,
    /// Its annotations.
    pub annotations: BTreeMap<String, String>,
    /// The component that the policy named, if any.
    pub component: Option<String>,
    /// When it was sent.
    pub at: Timestamp,
}

/// One pass.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The controller's name.
    pub controller: String,
    /// The reconciled object's key.
    pub key: String,
    /// The requests sent.
    pub writes: Vec<Write>,
    /// The Events sent.
    pub events: Vec<Event>,
    /// Why the pass failed, if it did.
    pub error: Option<String>,
    /// When the policy asked to be woken.
    pub wake_at: Option<Timestamp>,
    /// What it logged.
    pub logs: Vec<Log>,
    /// The spans that it opened.
    pub spans: Vec<Span>,
    /// What it counted and gauged.
    pub metrics: Vec<Sample>,
}

/// Makes some of the policy's requests fail.
#[derive(Clone, Debug)]
pub struct Fault {
    pub(crate) verb: String,
    pub(crate) kind: String,
    pub(crate) code: u16,
    pub(crate) skip: usize,
    pub(crate) times: usize,
    pub(crate) takes_effect: bool,
}

impl Fault {
    /// Answers 500 to the next request with this [`Write::verb`] and kind. `*` matches any.
    pub fn on(verb: &str, kind: &str) -> Self {
        Self { verb: verb.into(), kind: kind.into(), code: 500, skip: 0, times: 1, takes_effect: false }
    }

    /// Answers with this status instead.
    pub fn code(self, code: u16) -> Self {
        Self { code, ..self }
    }

    /// Lets this many matching requests through first.
    pub fn after(self, skip: usize) -> Self {
        Self { skip, ..self }
    }

    /// Fails this many requests.
    pub fn times(self, times: usize) -> Self {
        Self { times, ..self }
    }

    /// Carries the request out and loses the reply.
    pub fn lost_reply(self) -> Self {
        Self { code: 0, takes_effect: true, ..self }
    }
}
