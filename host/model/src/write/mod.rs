//! Carrying out a checked plan against anything that behaves like an API server.

pub(crate) mod applied;
mod execute;
mod fallback;
mod lower;
mod outcome;
mod predict;
mod rehearse;
mod verbatim;

use std::sync::Arc;

pub use execute::execute;
pub use outcome::{Failure, Outcome, Outcomes, Written};
pub use predict::predict;
pub use rehearse::rehearse;
use serde_json::Value;

use crate::{
    Object,
    plan::{Deletion, Target},
};

/// One request to the API server. Bodies carry their own guards.
#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    /// A forced server-side apply.
    Apply(Value),
    /// A create.
    Create(Value),
    /// A JSON merge patch.
    Patch {
        /// The patch.
        body: Value,
        /// `status` stands for the object itself where its kind has no such subresource.
        subresource: Option<String>,
    },
    /// A delete.
    Delete {
        /// Only if the object has this UID.
        uid: Option<String>,
        /// How.
        how: Deletion,
    },
    /// An eviction.
    Evict {
        /// Only if the Pod has this UID.
        uid: Option<String>,
    },
}

impl Request {
    /// The `resourceVersion` that makes an apply create-only: no object has it, and an absent one ignores it.
    pub const CREATE_ONLY: &str = "1";

    /// Its JSON, if it has any.
    pub fn body(&self) -> Option<&Value> {
        match self {
            Self::Apply(body) | Self::Create(body) | Self::Patch { body, .. } => Some(body),
            Self::Delete { .. } | Self::Evict { .. } => None,
        }
    }

    /// Whether it deletes or evicts.
    pub fn is_deletion(&self) -> bool {
        matches!(self, Self::Delete { .. } | Self::Evict { .. })
    }

    /// What it does, in a word.
    pub fn verb(&self) -> &'static str {
        match self {
            Self::Apply(_) => "apply",
            Self::Create(_) => "create",
            Self::Patch { subresource: Some(name), .. } if name == "status" => "status",
            Self::Patch { .. } => "patch",
            Self::Delete { .. } => "delete",
            Self::Evict { .. } => "evict",
        }
    }
}

/// What became of the object after a request succeeded.
#[derive(Clone, Debug)]
pub enum Reply {
    /// It is now this.
    Object(Arc<Object>),
    /// It no longer exists.
    Gone,
    /// The reply does not say, as with an eviction.
    Accepted,
}

/// A request that did not succeed, as far as the host knows.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// The HTTP status, or 0 if there was no reply.
    pub code: u16,
    /// Kubernetes' word for it, such as `Forbidden`.
    pub reason: String,
    /// For people. Never holds a Secret's values.
    pub message: String,
}

impl ApiError {
    /// An error with these three parts.
    pub fn new(code: u16, reason: &str, message: impl Into<String>) -> Self {
        Self { code, reason: reason.into(), message: message.into() }
    }

    /// Whether the write may have happened all the same.
    pub fn is_uncertain(&self) -> bool {
        self.code == 0 || self.code >= 500
    }

    /// Whether it says nothing of the write itself: there was no reply in time, or the server is busy.
    pub fn is_passing(&self) -> bool {
        matches!(self.code, 0 | 429 | 504)
    }
}

/// The API server, as the writer needs it. Implementations keep the cache abreast of every answer.
pub trait Api: Sync {
    /// Sends one request. `known` is the version that it was made for.
    fn write(
        &self,
        target: &Target,
        known: Option<&Arc<Object>>,
        request: &Request,
    ) -> impl Future<Output = Result<Reply, ApiError>> + Send;

    /// Gets an object, bypassing the cache.
    fn refresh(&self, target: &Target) -> impl Future<Output = Result<Option<Arc<Object>>, ApiError>> + Send;
}
