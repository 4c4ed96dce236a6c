//! Bringing children to what they should be: in place, by creating them anew, or one at a time.
//!
//! The kind needs [`Can::Apply`](crate::Can::Apply), and for [`Strategy::Recreate`] also
//! [`Can::Delete`](crate::Can::Delete). Only a child of the reconciled object is ever deleted.

use anyhow::Result;
use serde::Serialize;

use crate::{Kind, Pass, ReadError, Step, json, sys::updates as sys};

/// What happens to a child that differs from what it should be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// Nothing, until someone deletes it.
    OnDelete,
    /// It is deleted, and a later pass creates it.
    Recreate,
    /// It is applied.
    InPlace,
}

/// A condition that a child's status must have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Check<'a> {
    /// Its type.
    pub condition: &'a str,
    /// Its status, if that matters.
    pub status: Option<&'a str>,
    /// Its reason, if that matters.
    pub reason: Option<&'a str>,
}

impl<'a> Check<'a> {
    /// The condition of this type must be `True`.
    pub const fn is_true(condition: &'a str) -> Self {
        Self { condition, status: Some("True"), reason: None }
    }
}

/// One pass's part of a rolling update.
#[non_exhaustive]
pub struct Progress {
    /// What it planned.
    pub steps: Vec<Step>,
    /// Why the update is not over. `None` once every child is up to date and passes the checks.
    pub waiting: Option<String>,
}

impl Strategy {
    fn lower(self) -> sys::Strategy {
        match self {
            Self::OnDelete => sys::Strategy::OnDelete,
            Self::Recreate => sys::Strategy::Recreate,
            Self::InPlace => sys::Strategy::InPlace,
        }
    }
}

fn lower(checks: &[Check<'_>]) -> Vec<sys::Check> {
    let each = checks.iter().map(|check| sys::Check {
        condition: check.condition.into(),
        status: check.status.map(Into::into),
        reason: check.reason.map(Into::into),
    });
    each.collect()
}

impl Pass {
    /// Creates a child if it is absent, and otherwise follows `strategy`. One that is being deleted is left alone.
    pub fn update<T>(
        &self,
        kind: Kind<T>,
        object: &impl Serialize,
        strategy: Strategy,
    ) -> Result<Option<Step>> {
        let object = json::to_string(object)?;
        Ok(sys::update(kind.alias, &object, strategy.lower()).map_err(ReadError::from)?.map(Step))
    }

    /// Why a child is not yet like `object`, seen as such by its own controller, and past `checks`.
    pub fn obstacle<T>(
        &self,
        kind: Kind<T>,
        object: &impl Serialize,
        checks: &[Check<'_>],
    ) -> Result<Option<String>> {
        Ok(sys::obstacle(kind.alias, &json::to_string(object)?, &lower(checks)).map_err(ReadError::from)?)
    }

    /// Creates the children that are absent, and updates those that differ one at a time: the next one only when
    /// all that are done pass `checks`. They go in the order given, but one that fails the checks already goes first.
    pub fn roll<T>(
        &self,
        kind: Kind<T>,
        objects: &[impl Serialize],
        strategy: Strategy,
        checks: &[Check<'_>],
    ) -> Result<Progress> {
        let objects = objects.iter().map(json::to_string);
        let rolled =
            sys::roll(kind.alias, &objects.collect::<Result<Vec<_>, _>>()?, strategy.lower(), &lower(checks));
        let sys::Progress { steps, waiting } = rolled.map_err(ReadError::from)?;
        Ok(Progress { steps: steps.into_iter().map(Step).collect(), waiting })
    }
}
