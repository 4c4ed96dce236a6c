//! What came of a plan.

use std::{collections::BTreeSet, fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{ApiError, Reason, Request};
use crate::{
    FailureCause, Grant, Key, Object, PassResult,
    plan::{Event, Known, Plan, Step},
    secrets::Secrets,
};

/// The host's own Warnings for one plan.
const WARNINGS: usize = 16;

/// How one step ended.
#[derive(Clone, Debug)]
pub enum Outcome {
    /// There was nothing to do.
    Unchanged,
    /// It changed its target.
    Changed(Box<Written>),
    /// A step before it did not succeed.
    Skipped,
    /// A step before it was refused, so another status was written in its place.
    Replaced(Box<Written>),
    /// It would delete or evict the kept object with this UID. That counts as done.
    Kept(String),
    /// It waits for its target's owner, which is being deleted.
    Held,
    /// The plan was too large to carry out at once, so it is left to the next pass.
    Deferred,
    /// Its target changed after the pass read it.
    Conflict,
    /// It was refused, or there was no reply.
    Failed(ApiError),
}

impl Outcome {
    /// Whether the steps after it may run.
    pub(super) fn is_success(&self) -> bool {
        matches!(self, Self::Unchanged | Self::Changed(_) | Self::Kept(_))
    }
}

/// A step's outcome, and what it leaves for the steps after it.
pub(super) struct Ending {
    pub(super) outcome: Outcome,
    /// What a later step may assume about its target.
    pub(super) left_as: Known,
    /// The paths of its fields that the API server does not know.
    pub(super) unknown_fields: BTreeSet<String>,
    /// Whether the API server left out something that the kind's definition has room for. Then the CRD has just
    /// changed, and either the host or the server has yet to hear of it.
    pub(super) is_early: bool,
}

/// A write that took effect.
#[derive(Clone, Debug)]
pub struct Written {
    /// What was sent.
    pub request: Request,
    /// The target beforehand, if it existed and was read.
    pub before: Option<Arc<Object>>,
    /// The target afterwards, if it exists and the reply showed it.
    pub after: Option<Arc<Object>>,
}

/// A failed write, as the next pass is told of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// The plan function that made the step.
    pub verb: String,
    /// The kind's alias.
    pub kind: String,
    /// The target.
    #[serde(flatten)]
    pub key: Key,
    /// The member cluster, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Arc<str>>,
    /// The HTTP status, or 0 if there was no reply.
    pub code: u16,
    /// The kind of error.
    pub reason: Reason,
    /// For people.
    pub message: String,
    /// Whether it was refused because the target's namespace is being deleted.
    #[serde(default, rename = "namespaceTerminating", skip_serializing_if = "std::ops::Not::not")]
    pub namespace_terminating: bool,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}: {}", self.verb, self.kind, self.key, self.message)
    }
}

impl Step {
    pub(super) fn failure(&self, grant: &Grant, error: &ApiError) -> Failure {
        Failure {
            verb: self.verb().into(),
            kind: grant.kind(&self.target.source).alias.clone(),
            key: self.target.key.clone(),
            cluster: self.target.source.cluster.clone(),
            code: error.code,
            reason: error.reason.clone(),
            message: error.message.clone(),
            namespace_terminating: error.is_namespace_terminating(),
        }
    }
}

/// What came of a plan.
#[derive(Clone, Debug, Default)]
pub struct Outcomes {
    /// The outcome of each step, in order.
    pub steps: Vec<Outcome>,
    /// What the host has to say about steps that count as done.
    warnings: Vec<Event>,
    /// Each step's position, with the path of a field of it that the API server does not know.
    unknown_fields: Vec<(usize, String)>,
    /// Whether a field was left out that its kind should have by now.
    is_early: bool,
}

impl Outcomes {
    pub(super) fn all_skipped(plan: &Plan) -> Self {
        Self { steps: vec![Outcome::Skipped; plan.steps.len()], ..Self::default() }
    }

    /// Takes in how a step of `plan` ended. A refusal may quote what was sent, so Secrets' values are hidden here.
    pub(super) fn note(
        &mut self,
        grant: &Grant,
        plan: &Plan,
        secrets: &Secrets<'_>,
        index: usize,
        ending: &mut Ending,
    ) {
        let (step, mut outcome) =
            (&plan.steps[index], std::mem::replace(&mut ending.outcome, Outcome::Skipped));
        if let Outcome::Failed(error) = &mut outcome {
            error.message = secrets.text(&error.message);
        }
        let kind = &grant.kind(&step.target.source).kind;
        let kept = matches!(outcome, Outcome::Kept(_)).then(|| {
            (
                "Kept",
                format!("did not {} {kind} {}, since it is marked to be kept", step.verb(), step.target.key),
            )
        });
        let unknown_fields = ending.unknown_fields.iter().map(|path| {
            let path = secrets.name(path);
            ("UnknownField", format!("wrote {kind} without {path}, since the API server knows no such field"))
        });
        for (reason, what) in kept.into_iter().chain(unknown_fields) {
            let message = format!("policy {} {what}", grant.policy);
            let event =
                Event { reason: reason.into(), message, warning: true, once: true, ..Event::default() };
            if self.warnings.len() < WARNINGS && !self.warnings.contains(&event) {
                self.warnings.push(event);
            }
        }
        if !ending.is_early {
            self.unknown_fields.extend(ending.unknown_fields.iter().map(|path| (index, secrets.name(path))));
        }
        self.is_early |= ending.is_early;
        self.steps[index] = outcome;
    }

    /// Adds to `spared` the kept objects that a cleanup tried to delete, and returns whether any is new.
    /// The object then needs another pass, which does not see them.
    pub(crate) fn spare(&self, plan: &Plan, spared: &mut BTreeSet<String>) -> bool {
        if !plan.is_cleanup {
            spared.clear();
            return false;
        }
        let known = spared.len();
        spared.extend(
            self.steps
                .iter()
                .filter_map(|it| if let Outcome::Kept(uid) = it { Some(uid.clone()) } else { None }),
        );
        spared.len() > known
    }

    /// Whether every step took effect, or had nothing to do.
    pub(crate) fn is_complete(&self) -> bool {
        !self.is_early && self.steps.iter().all(Outcome::is_success)
    }

    /// What each step left of its target, up to the first that did not succeed. None counts if one came too early.
    pub(crate) fn replies(&self) -> impl Iterator<Item = Option<Arc<Object>>> {
        self.steps.iter().take_while(|outcome| !self.is_early && outcome.is_success()).map(|outcome| {
            match outcome {
                Outcome::Changed(written) => written.after.clone(),
                _ => None,
            }
        })
    }

    /// The steps that changed something.
    pub fn changes<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = (&'a Step, &'a Written)> {
        plan.steps.iter().zip(&self.steps).filter_map(|(step, outcome)| match outcome {
            Outcome::Changed(written) | Outcome::Replaced(written) => Some((step, &**written)),
            _ => None,
        })
    }

    /// The paths of a step's fields that the API server does not know, and that were left out.
    pub fn unknown_fields(&self, step: usize) -> impl Iterator<Item = &str> {
        self.unknown_fields.iter().filter(move |(index, _)| *index == step).map(|(_, path)| &**path)
    }

    /// The steps that failed.
    pub fn errors<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = (&'a Step, &'a ApiError)> {
        plan.steps.iter().zip(&self.steps).filter_map(|(step, outcome)| match outcome {
            Outcome::Failed(error) => Some((step, error)),
            _ => None,
        })
    }

    /// The failed steps, for the next pass.
    pub fn failures(&self, grant: &Grant, plan: &Plan) -> Vec<Failure> {
        self.errors(plan).map(|(step, error)| step.failure(grant, error)).collect()
    }

    /// How the pass as a whole ended.
    pub(crate) fn result(&self, grant: &Grant, plan: &Plan) -> PassResult {
        let failures = self.failures(grant, plan);
        let first = failures.first().map(|first| match failures.len() {
            1 => first.to_string(),
            count => format!("{first} (and {} more failed writes)", count - 1),
        });
        let causes: Vec<_> = plan.retry.clone().into_iter().chain(first).collect();
        let has_conflict = self.is_early
            || self.steps.iter().any(|outcome| matches!(outcome, Outcome::Conflict | Outcome::Deferred));
        if failures.is_empty() && has_conflict {
            PassResult::Conflict
        } else if causes.is_empty() {
            PassResult::Done
        } else {
            let cause = match &failures[..] {
                [] => FailureCause::Retry,
                all if all.iter().any(|it| it.reason == Reason::DeletesPerMinute) => FailureCause::Held,
                _ => FailureCause::Write,
            };
            PassResult::Failed(cause.with(causes.join("; ")))
        }
    }

    /// The plan's Events whose conditions hold, and then the host's.
    pub fn events<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = &'a Event> {
        let planned = plan.events.iter().filter(|event| {
            event.after.iter().all(|step| self.steps.get(*step).is_some_and(Outcome::is_success))
                && event
                    .if_changed
                    .iter()
                    .all(|step| matches!(self.steps.get(*step), Some(Outcome::Changed(_))))
                && event
                    .if_failed
                    .iter()
                    .all(|step| matches!(self.steps.get(*step), Some(Outcome::Failed(_))))
        });
        planned.chain(&self.warnings)
    }

    /// Whether a write failed that none of the plan's own Events reports. Throttling is not worth another request.
    pub fn has_unreported_failure(&self, plan: &Plan) -> bool {
        let reported: std::collections::HashSet<_> =
            self.events(plan).flat_map(|event| &event.if_failed).collect();
        let mut outcomes = self.steps.iter().enumerate();
        outcomes.any(|(index, outcome)| {
            matches!(outcome, Outcome::Failed(error) if error.retry_after.is_none())
                && !reported.contains(&index)
        })
    }
}
