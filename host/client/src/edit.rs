//! Promoting, pausing and resuming. Like a [rollback](crate::rollback), each is an edit of the spec that a user could also make in Git.

use serde_json::{Value, json};
use tenon_api::{Phase, Spec, State, policy_type};
use tenon_model::{
    json::{difference, merge},
    write::Request,
};
use tenon_preview::Field;

use crate::{client::Client, error, policy::Policy};

/// Why there is no edit to make.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error("the policy {0} has no candidate for its current spec")]
    NoCandidate(String),
    #[error("the candidate of {policy} is {actual}, not {expected}")]
    OtherCandidate { policy: String, actual: String, expected: String },
    #[error("revision {revision} was rejected: {reason}")]
    Rejected { revision: String, reason: String },
    #[error("the policy {0} has never run")]
    NeverRan(String),
    #[error("the policy {0} has no earlier revision")]
    NoHistory(String),
    #[error("the policy {policy} has no earlier revision; it has been rolled back from {left}")]
    OnlyLater { policy: String, left: String },
    #[error("cannot tell which way is back: to the active revision {active}, or to {past}, which ran before")]
    Ambiguous { active: String, past: String },
    #[error("the policy {policy} has no revision {revision} in its history, which is [{}]", known.join(", "))]
    UnknownRevision { policy: String, revision: String, known: Vec<String> },
    #[error("revision {revision} came from the same file, {path}; put that module back on the host")]
    SameFile { revision: String, path: String },
    #[error("the spec of {policy} already names revision {revision}")]
    AlreadyCurrent { policy: String, revision: String },
    #[error(transparent)]
    Client(#[from] error::Error),
}

/// A change to the spec of one version of a policy. Nothing is written until it is [applied](Self::apply).
pub struct SpecEdit {
    policy: Policy,
    patch: Value,
}

impl SpecEdit {
    /// Pauses a policy, resumes it, or makes it a dry run.
    pub fn set_state(policy: &Policy, state: State) -> Self {
        Self { policy: policy.clone(), patch: json!({"state": state}) }
    }

    /// Approves the candidate, which must be `expected` if that is given. A rejected one needs `force`.
    pub fn promote(policy: &Policy, expected: Option<&str>, force: bool) -> Result<Self, Error> {
        let name = policy.name().to_owned();
        let Some(candidate) = policy.candidate() else { return Err(Error::NoCandidate(name)) };
        let revision = candidate.record.revision.clone();
        if let Some(expected) = expected.filter(|expected| *expected != revision) {
            return Err(Error::OtherCandidate { policy: name, actual: revision, expected: expected.into() });
        }
        if candidate.phase == Phase::Rejected && !force {
            return Err(Error::Rejected {
                revision,
                reason: candidate.rejection.clone().unwrap_or_default(),
            });
        }
        let mut spec = policy.spec()?;
        spec.rollout.approved = Some(revision);
        Self::replace(policy, &spec)
    }

    pub(crate) fn replace(policy: &Policy, spec: &Spec) -> Result<Self, Error> {
        let patch = difference(&json!(policy.spec()?), &json!(spec)).unwrap_or(json!({}));
        Ok(Self { policy: policy.clone(), patch })
    }

    /// The edit as a JSON merge patch that names its object.
    pub fn merge_patch(&self) -> Value {
        let (of, metadata) = (policy_type(), json!({"name": self.policy.name()}));
        json!({"apiVersion": of.api_version, "kind": of.kind, "metadata": metadata, "spec": self.patch})
    }

    /// The fields that it changes.
    pub fn fields(&self) -> Vec<Field> {
        let before = json!({"spec": self.policy.object.value()["spec"]});
        let mut after = before.clone();
        merge(&mut after["spec"], &self.patch);
        tenon_preview::between(&before, &after)
    }

    /// Whether the user has the rights to make it.
    pub async fn is_allowed(&self, client: &Client) -> Result<bool, error::Error> {
        let request = Request::Patch { body: json!({"spec": self.patch}), subresource: None };
        client.may_write(&policy_type(), self.policy.object.key(), request).await
    }

    /// Writes it, unless the spec has changed since the policy was read.
    pub async fn apply(&self, client: &Client) -> Result<Policy, error::Error> {
        client.update(&self.policy, |object| merge(&mut object["spec"], &self.patch)).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{on_trial, policy, revision};

    fn trying(phase: &str) -> Policy {
        policy(on_trial("r4", phase))
    }

    #[test]
    fn only_the_expected_candidate_of_the_current_spec_is_promoted() {
        let promote =
            |policy, expected, force| SpecEdit::promote(&policy, expected, force).map(|it| it.patch);
        let approval = json!({"rollout": {"approved": "r4"}});
        assert_eq!(promote(trying("Shadow"), Some("r4"), false).unwrap(), approval);
        assert_eq!(promote(trying("Rejected"), None, true).unwrap(), approval);
        assert!(matches!(promote(trying("Rejected"), None, false), Err(Error::Rejected { .. })));
        assert!(matches!(promote(trying("Shadow"), Some("r5"), true), Err(Error::OtherCandidate { .. })));
        let outdated = policy(json!({"status": {"candidate": revision("r2", 2)}}));
        assert!(matches!(promote(outdated, None, true), Err(Error::NoCandidate(_))));
    }
}
