//! The `helpers` interface: what most operators need, written once for every SDK.
//!
//! A helper has no rights of its own. It reads and plans as the guest would, so its steps are checked, rehearsed
//! and recorded like any other.

mod conditions;
mod jobs;
mod prune;
mod secret;

pub use conditions::{Condition, with_condition};
pub use jobs::{JobRun, JobState};
use serde_json::Value;

use super::{Pass, QueryDraft};
use crate::{Overrun, ReadError, Refusal, plan::Target};

/// Why a helper has no result.
#[derive(Debug, thiserror::Error)]
pub enum HelperError {
    /// This ends the pass.
    #[error(transparent)]
    Overrun(#[from] Overrun),
    /// The guest is told of this.
    #[error(transparent)]
    Read(#[from] ReadError),
}

impl HelperError {
    /// Separates what ends the pass from what the guest may handle.
    pub fn split<T>(result: Result<T, Self>) -> Result<Result<T, ReadError>, Overrun> {
        match result {
            Ok(value) => Ok(Ok(value)),
            Err(Self::Read(error)) => Ok(Err(error)),
            Err(Self::Overrun(overrun)) => Err(overrun),
        }
    }
}

fn invalid(problem: impl Into<Refusal>) -> HelperError {
    ReadError::Invalid(problem.into().to_string()).into()
}

impl Pass {
    /// Parses an object that a helper is to create, which must be of this group and kind.
    fn template(&self, alias: &str, of: (&str, &str), text: &str) -> Result<(Target, Value), HelperError> {
        self.weigh(text)?;
        let source = self.readable(alias, None)?;
        let found = self.grant.kind(&source).of();
        if (found.group(), &*found.kind) != of {
            return Err(invalid(format!("{alias} is not the kind {}", of.1)));
        }
        self.child(source, text).map_err(invalid)
    }

    /// The reconciled object's children of a kind, with only these fields.
    fn children(&self, alias: &str, fields: &[&str]) -> QueryDraft {
        let uid = self.primary().map_or("", |parent| parent.uid());
        QueryDraft { equals: vec![(crate::Facet::Controller, uid.into())], ..narrow(alias, fields) }
    }
}

fn narrow(alias: &str, fields: &[&str]) -> QueryDraft {
    let fields = Some(fields.iter().map(|pointer| (*pointer).into()).collect());
    QueryDraft { kind: alias.into(), fields, ..QueryDraft::default() }
}

/// A query for the place of `target`.
fn beside(target: &Target, query: QueryDraft) -> QueryDraft {
    QueryDraft { namespace: Some(target.key.namespace.as_deref().map(Into::into)), ..query }
}
