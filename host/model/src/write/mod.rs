//! Carrying out a checked plan against anything that behaves like an API server.

pub mod applied;
mod apply;
mod collision;
mod comparison;
mod error;
mod execute;
mod fallback;
mod footprint;
mod keep;
mod lower;
mod outcome;
mod overlay;
mod owners;
mod ownership;
mod predict;
mod rehearse;
mod step;
#[cfg(test)]
mod takeover_tests;
mod undeclared;
mod verbatim;

use std::sync::Arc;

pub use error::{ApiError, Cause, Reason};
pub use execute::execute;
pub(crate) use fallback::MESSAGE_BYTES as FALLBACK_MESSAGE_BYTES;
pub use keep::Keeping;
pub(crate) use lower::foregone;
pub use outcome::{Failure, Outcome, Outcomes, Written};
pub use overlay::{edited, merged, server_applied};
pub use owners::{FOREGROUND, ORPHAN};
pub use ownership::{Ownership, claim_applied};
pub use predict::predict;
pub(crate) use rehearse::rehearse;
pub use rehearse::{Hidden, Validate};
use serde_json::Value;

use crate::{
    Key, Object,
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
        /// What the object must be.
        guard: Guard,
        /// How.
        how: Deletion,
    },
    /// An eviction.
    Evict {
        /// What the Pod must be.
        guard: Guard,
    },
}

/// The preconditions of a deletion. The default has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Guard {
    /// The object's UID.
    pub uid: Option<String>,
    /// Its version.
    pub resource_version: Option<String>,
}

impl Guard {
    /// Any version of the object with this UID.
    pub fn uid(uid: &str) -> Self {
        Self { uid: Some(uid.into()), resource_version: None }
    }

    fn exactly(object: &Object) -> Self {
        Self { resource_version: Some(object.version().to_string()), ..Self::uid(object.uid()) }
    }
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

    /// Refuses it as the API server would if `live`, which has this `key`, is not the object that it was made for.
    pub fn check_guards(&self, key: &Key, live: Option<&Object>) -> Result<(), ApiError> {
        let named = |field: &str| self.body().and_then(|body| body["metadata"][field].as_str());
        let differs = |wanted: Option<&str>, is: &str| wanted.is_some_and(|wanted| wanted != is);
        let is_outdated = match (self, live) {
            (Self::Create(_), Some(_)) => {
                return Err(ApiError::new(409, Reason::AlreadyExists, format!("{key} already exists")));
            }
            (Self::Create(_), None) => false,
            (Self::Apply(_), None) => named("uid").is_some(),
            (_, None) => return Err(ApiError::new(404, Reason::NotFound, format!("{key} not found"))),
            (Self::Delete { guard, .. } | Self::Evict { guard }, Some(live)) => {
                differs(guard.uid.as_deref(), live.uid())
                    || differs(guard.resource_version.as_deref(), &live.version().to_string())
            }
            (_, Some(live)) => differs(named("resourceVersion"), &live.version().to_string()),
        };
        if is_outdated {
            Err(ApiError::new(409, Reason::Conflict, format!("{key} has been modified")))
        } else {
            Ok(())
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
    /// It is still there.
    Object {
        /// As it is now.
        object: Arc<Object>,
        /// The paths of the request's fields that the API server does not know, and left out.
        unknown_fields: Vec<String>,
    },
    /// It no longer exists.
    Gone,
    /// The reply does not say, as with an eviction.
    Accepted,
}

impl From<Arc<Object>> for Reply {
    fn from(object: Arc<Object>) -> Self {
        Self::Object { object, unknown_fields: Vec::new() }
    }
}

/// The API server, as the writer needs it. Implementations keep the cache abreast of every answer.
pub trait Api: Sync {
    /// Whether it only predicts replies. Then the writer asks it nothing but to [`Self::write`].
    const IS_REHEARSAL: bool = false;

    /// Sends one request. `known` is the version that it was made for.
    fn write(
        &self,
        target: &Target,
        known: Option<&Arc<Object>>,
        request: &Request,
    ) -> impl Future<Output = Result<Reply, ApiError>> + Send;

    /// Gets an object, bypassing the cache.
    fn refresh(&self, target: &Target) -> impl Future<Output = Result<Option<Arc<Object>>, ApiError>> + Send;

    /// Shows the object that a deletion would remove, to a caller who may delete it but not get it.
    fn try_deletion(
        &self,
        target: &Target,
    ) -> impl Future<Output = Result<Option<Arc<Object>>, ApiError>> + Send {
        self.refresh(target)
    }

    /// Gets who wrote which of an object's fields. `None` if nobody keeps track.
    fn ownership(&self, _: &Target) -> impl Future<Output = Result<Option<Ownership>, ApiError>> + Send {
        async { Ok(None) }
    }

    /// Whether the owner with this UID may lately have lost a child of the target's kind.
    fn has_lost_child(&self, _: &Target, _owner: &str) -> bool {
        true
    }
}
