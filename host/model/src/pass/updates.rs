//! Bringing children to what they should be: in place, by creating them anew, or one at a time.

use std::sync::Arc;

use serde_json::Value;

use super::{Intent, Pass, StepOption};
use crate::{
    Object, Overrun, ReadError,
    plan::{Propagation, Target},
    printable,
};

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
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    /// Its type.
    pub condition: String,
    /// Its status, if that matters.
    pub status: Option<String>,
    /// Its reason, if that matters.
    pub reason: Option<String>,
}

/// One pass's part of a rolling update.
#[derive(Debug)]
pub struct Progress {
    /// The numbers of the steps that it planned.
    pub steps: Vec<usize>,
    /// Why the update is not over.
    pub waiting: Option<String>,
}

type Read<T> = Result<Result<T, ReadError>, Overrun>;

/// A child as it should be, and how it stands.
struct Child<'a> {
    alias: &'a str,
    desired: String,
    target: Target,
    state: State,
}

enum State {
    Absent,
    Leaving,
    /// It exists, and the reconciled object is not its controller. Only an apply can say whether it may be taken.
    Foreign,
    Outdated(Arc<Object>),
    Current(Arc<Object>),
}

impl Pass {
    /// Creates a child if it is absent, and otherwise follows `strategy`. Returns the step, if it needs one.
    pub fn update(&mut self, kind: &str, object: String, strategy: Strategy) -> Read<Option<usize>> {
        match self.examine(kind, object)? {
            Ok(child) => self.plan_update(child, strategy).map(Ok),
            Err(error) => Ok(Err(error)),
        }
    }

    /// Why a child is not yet like `object` and past `checks`.
    pub fn obstacle(&mut self, kind: &str, object: String, checks: &[Check]) -> Read<Option<String>> {
        Ok(self.examine(kind, object)?.map(|child| self.explain(&child, checks)))
    }

    /// Creates the children that are absent, and updates one that differs if the rest let it.
    pub fn roll(
        &mut self,
        kind: &str,
        objects: Vec<String>,
        strategy: Strategy,
        checks: &[Check],
    ) -> Read<Progress> {
        let mut children = Vec::new();
        for object in objects {
            match self.examine(kind, object)? {
                Ok(child) => children.push(child),
                Err(error) => return Ok(Err(error)),
            }
        }
        let (mut outdated, others): (Vec<_>, Vec<_>) =
            children.into_iter().partition(|child| matches!(child.state, State::Outdated(_)));
        // One that is down already goes first, so that mending a bad version takes no second one down.
        outdated.sort_by_cached_key(
            |it| matches!(&it.state, State::Outdated(live) if fault(live, checks).is_none()),
        );
        let blocker = others.iter().find_map(|child| self.explain(child, checks));
        let waiting = blocker.clone().or_else(|| self.explain(outdated.first()?, checks));
        let turns = usize::from(blocker.is_none());
        let mut steps = Vec::new();
        for child in others {
            steps.extend(self.plan_update(child, strategy)?);
        }
        for (place, child) in outdated.into_iter().enumerate() {
            steps.extend(self.plan_update(child, if place < turns { strategy } else { Strategy::OnDelete })?);
        }
        Ok(Ok(Progress { steps, waiting }))
    }

    fn examine<'a>(&mut self, alias: &'a str, desired: String) -> Read<Child<'a>> {
        let (target, live, is_current) = match self.compare(alias, &desired)? {
            Ok(compared) => compared,
            Err(error) => return Ok(Err(error)),
        };
        self.spare(alias, target.key.clone())?;
        // A deletion is guarded by what the pass has seen.
        self.note(target.clone(), live.clone());
        let parent = self.primary().map(|parent| parent.uid());
        let state = match live {
            None => State::Absent,
            Some(live) if live.is_deleting() => State::Leaving,
            Some(live) if parent.is_none() || live.controller() != parent => State::Foreign,
            Some(live) if is_current => State::Current(live),
            Some(live) => State::Outdated(live),
        };
        Ok(Ok(Child { alias, desired, target, state }))
    }

    fn plan_update(&mut self, child: Child<'_>, strategy: Strategy) -> Result<Option<usize>, Overrun> {
        match (&child.state, strategy) {
            (State::Leaving, _) | (State::Current(_) | State::Outdated(_), Strategy::OnDelete) => Ok(None),
            (State::Outdated(_), Strategy::Recreate) => {
                let step = self.step(Intent::Delete(child.alias.into(), child.target.key))?;
                // What makes it differ may be an edit that the guest has not seen, such as one that lets it go.
                self.refine(step, StepOption::Exact)?;
                // Left to itself, the API server would orphan a Job's Pods.
                self.refine(step, StepOption::Propagation(Propagation::Background))?;
                Ok(Some(step))
            }
            // A child that was taken over gets its marks this way, and those show when a field is dropped later.
            _ => self.step(Intent::Apply(child.alias.into(), child.desired)).map(Some),
        }
    }

    fn explain(&self, child: &Child<'_>, checks: &[Check]) -> Option<String> {
        let problem = match &child.state {
            State::Absent => "does not exist yet".into(),
            State::Leaving => "is being deleted".into(),
            State::Foreign => "is not a child of this object".into(),
            State::Outdated(_) => "is not updated yet".into(),
            State::Current(live) => fault(live, checks)?,
        };
        Some(format!("{} {} {problem}", self.grant.kind(&child.target.source).kind, child.target.key.name))
    }
}

/// Why an object's status does not vouch for it.
fn fault(live: &Object, checks: &[Check]) -> Option<String> {
    let status: Value = live.field("/status").unwrap_or_default();
    // Not every controller reports this.
    let is_stale = |part: &Value| {
        part["observedGeneration"].as_i64().is_some_and(|it| (1..live.generation()).contains(&it))
    };
    let stale = || "has a status from before its last change".to_owned();
    let failed = |check: &Check| {
        let name = printable(&check.condition, 100);
        let Some(found) =
            status["conditions"].as_array().into_iter().flatten().find(|it| it["type"] == *check.condition)
        else {
            return Some(format!("has no condition {name}"));
        };
        let differs = |(field, wanted): (&str, &Option<String>)| {
            let wanted = wanted.as_deref().filter(|wanted| found[field] != *wanted)?;
            Some(format!("has a condition {name} whose {field} is not {}", printable(wanted, 100)))
        };
        let fields = [("status", &check.status), ("reason", &check.reason)];
        fields.into_iter().find_map(differs).or_else(|| is_stale(found).then(stale))
    };
    is_stale(&status).then(stale).or_else(|| checks.iter().find_map(failed))
}
