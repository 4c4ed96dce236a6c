//! A request that did not succeed.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

/// A request that did not succeed, as far as the host knows.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// The HTTP status, or 0 if there was no reply.
    pub code: u16,
    /// The kind of error.
    pub reason: Reason,
    /// For people. Never holds a Secret's values.
    pub message: String,
    /// What is wrong with which field, if the object was refused as invalid.
    pub causes: Vec<Cause>,
    /// How long to wait, if the API server is too busy for the request.
    pub retry_after: Option<Duration>,
}

/// The API server's word for an error, or the host's for one of its own. Guests and users see the variant's name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    /// An object of that name exists.
    AlreadyExists,
    /// The request is malformed.
    BadRequest,
    /// The object has changed since it was read.
    Conflict,
    /// The object does not pass validation.
    Invalid,
    /// There is no such object.
    NotFound,
    /// No reply came in time.
    Timeout,
    /// The API server throttles this client.
    TooManyRequests,
    /// The host's: the connection failed.
    NoReply,
    /// The host's: the reply is unusable.
    BadReply,
    /// The host's: a 404 that names no object, and so may be about the kind.
    NoSuchPath,
    /// The host's: the kind is not installed.
    NotInstalled,
    /// The host's: the kind's definition has just been replaced.
    Redefined,
    /// The host's: it no longer holds the Lease.
    NotLeader,
    /// The host's: someone else owns the object.
    NotOurs,
    /// The host's: the deletion waits for the policy's rate limit.
    DeletesPerMinute,
    /// The simulator's: a test asked for this fault.
    Injected,
    /// Any other word of the API server's, such as `Forbidden`.
    #[serde(untagged)]
    Other(String),
}

impl Default for Reason {
    fn default() -> Self {
        Self::Other(String::new())
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Other(word) => f.write_str(word),
            known => write!(f, "{known:?}"),
        }
    }
}

/// One reason why an object is invalid.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Cause {
    /// Kubernetes' word for it, such as `FieldValueDuplicate`.
    pub reason: String,
    /// Such as `spec.ports[1].name`.
    pub field: String,
    /// It may quote any value, so it is never shown.
    pub message: String,
}

impl Cause {
    /// The reason for an applied field that the kind does not have. Kubernetes has no word for that.
    pub const UNDECLARED: &str = "FieldNotDeclared";
    /// The reason for a create in a namespace that is being deleted.
    pub const NAMESPACE_TERMINATING: &str = "NamespaceTerminating";
}

impl ApiError {
    /// An error with these three parts.
    pub fn new(code: u16, reason: Reason, message: impl Into<String>) -> Self {
        Self { code, reason, message: message.into(), causes: Vec::new(), retry_after: None }
    }

    /// Whether the write may have happened all the same.
    pub fn is_uncertain(&self) -> bool {
        self.code == 0 || self.code >= 500
    }

    /// Whether it refuses a new object because its namespace is being deleted.
    pub fn is_namespace_terminating(&self) -> bool {
        self.causes.iter().any(|cause| cause.reason == Cause::NAMESPACE_TERMINATING)
    }

    /// Whether it says nothing of the write itself: there was no reply in time, or the server is busy.
    pub fn is_passing(&self) -> bool {
        matches!(self.code, 0 | 429 | 504)
    }
}
