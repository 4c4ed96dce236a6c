//! A `ReconcilePolicy` as it was read.

use std::sync::Arc;

use serde_json::json;
use tenon_api::{Candidate, Condition, ConditionType, DEFAULT_SHARD, Spec, State, Status, policy_type};
use tenon_model::{Object, ObjectError};

use crate::error::Error;

/// One version of a `ReconcilePolicy`.
#[derive(Clone)]
pub struct Policy {
    /// The whole object, with any fields that this release does not know.
    pub object: Arc<Object>,
    /// Its status.
    pub status: Status,
}

impl Policy {
    pub(crate) fn new(object: Arc<Object>) -> Result<Self, Error> {
        let status = serde_json::from_value(object.field("/status").unwrap_or(json!({})));
        Ok(Self { status: status.map_err(malformed(&object, "status"))?, object })
    }

    /// A policy that a `tenon run` or `tenon dev` has, and no cluster.
    pub fn standalone(name: &str, status: Status) -> Result<Self, ObjectError> {
        let object = Object::parse(&json!({"metadata": {"name": name}}).to_string(), &policy_type())?;
        Ok(Self { object: object.into(), status: Status { shard: Some(DEFAULT_SHARD.into()), ..status } })
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.object.key().name
    }

    /// Its spec. This can fail if the CRD is newer than this release.
    pub fn spec(&self) -> Result<Spec, Error> {
        Spec::of(&self.object).map_err(malformed(&self.object, "spec"))
    }

    /// The shard that is to run it.
    pub fn shard(&self) -> &str {
        tenon_api::shard_of(&self.object)
    }

    /// Whether status describes the current spec, and comes from the current shard.
    pub fn is_observed(&self) -> bool {
        self.status.observed_generation == Some(self.object.generation())
            && self.status.shard.as_deref() == Some(self.shard())
    }

    /// The candidate, if it is that of the current spec.
    pub fn candidate(&self) -> Option<&Candidate> {
        self.status.candidate.as_ref().filter(|it| it.record.generation == self.object.generation())
    }

    /// Why that candidate is not known to be safe: it was rejected, needs approval, or cannot be tried at present.
    pub fn rollout_obstacle(&self) -> Option<String> {
        let candidate = self.candidate()?;
        let is_untried = self.object.field("/spec/state") == Some(State::Paused) && !candidate.rehearsal;
        let found = candidate.rejection.as_ref().or(candidate.findings.needs_approval.as_ref()).cloned();
        found.or_else(|| is_untried.then(|| "it cannot be tried while the policy is paused".into()))
    }

    /// The condition of this type, if it is `True`.
    pub fn holds(&self, type_: ConditionType) -> Option<&Condition> {
        self.status.condition(type_).filter(|condition| condition.is_true())
    }
}

fn malformed(policy: &Object, part: &'static str) -> impl FnOnce(serde_json::Error) -> Error {
    move |error| Error::Malformed { policy: policy.key().to_string(), part, error }
}
