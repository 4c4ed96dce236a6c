//! What a decision comes to, in terms that two modules' manifests share.

use std::{collections::BTreeMap, fmt, sync::Arc};

use serde_json::{Value, json};
use tenon_model::{
    Decision, FailureCause, Grant, Key, Object, PassError, ReadError, Type,
    http::{self, SendError},
    plan::{Change, Step, Target},
    write::{Outcomes, Request, Written},
};

/// One object, whatever alias or version a manifest has for its kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Place {
    cluster: Option<Arc<str>>,
    group: String,
    pub(super) kind: String,
    key: Key,
}

impl Place {
    pub(super) fn new(grant: &Grant, Target { source, key }: &Target) -> Self {
        let of = grant.kind(source).of();
        Self { cluster: source.cluster.clone(), group: of.group().into(), kind: of.kind, key: key.clone() }
    }

    /// Its group and kind, with no version.
    pub(super) fn of(&self) -> Type {
        Type::new(&format!("{}/", self.group), &self.kind)
    }

    pub(super) fn is_core(&self, kind: &str) -> bool {
        self.group.is_empty() && self.kind == kind
    }

    /// A short name for it. Status stores these, so they must never change.
    pub(super) fn id(&self) -> String {
        tenon_model::json::digest(json!([self.cluster, self.group, self.kind, self.key]))[..12].into()
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.key)?;
        self.cluster.iter().try_for_each(|name| write!(f, " in cluster {name}"))
    }
}

/// The default is that of a revision that makes no pass over the object.
#[derive(Default)]
pub(super) struct Effects<'a> {
    pub(super) decision: Option<&'a Decision>,
    /// The predicted writes, so not the steps that would change nothing.
    pub(super) writes: BTreeMap<Place, Vec<Written>>,
    outcomes: Outcomes,
    /// The HTTP calls that change things.
    pub(super) calls: Vec<http::Request>,
    /// Why the pass would count as failed.
    pub(super) error: Option<PassError>,
    /// Whether it might have gone otherwise had all of its calls been made.
    pub(super) is_cut_short: bool,
}

/// The steps of a decision, each with its object.
pub(super) fn steps(decision: &Decision) -> impl Iterator<Item = (Place, &Step)> {
    let steps = decision.plan.iter().flat_map(|plan| &plan.steps);
    steps.map(|step| (Place::new(decision.pass.grant(), &step.target), step))
}

/// Names a field of the candidate's that the API server does not know, and that the active revision does not write.
pub(super) fn unknown_field(
    active: Option<&Decision>,
    candidate: &Decision,
    outcomes: &Outcomes,
) -> Option<String> {
    steps(candidate).enumerate().find_map(|(index, (place, _))| {
        let is_shared = |path| {
            active.into_iter().flat_map(steps).any(|(other, step)| other == place && step.has_field(path))
        };
        let path = outcomes.unknown_fields(index).find(|path| !is_shared(path))?;
        Some(format!("its write to {place} has the field {path}, which the API server does not know"))
    })
}

impl<'a> Effects<'a> {
    /// Of two revisions, for one object.
    pub(super) fn of_both(decisions: [Option<&'a Decision>; 2]) -> [Self; 2] {
        let [one, other] = http::changing_calls(decisions.map(|it| it.map_or(&[][..], |it| it.pass.calls())));
        [Self::of(decisions[0], one), Self::of(decisions[1], other)]
    }

    fn of(decision: Option<&'a Decision>, calls: Vec<http::Request>) -> Self {
        let Some(decision) = decision else { return Self::default() };
        let (outcomes, mut writes) = (decision.predict(), BTreeMap::<_, Vec<_>>::new());
        for (step, written) in decision.plan.iter().flat_map(|plan| outcomes.changes(plan)) {
            writes.entry(Place::new(decision.pass.grant(), &step.target)).or_default().push(written.clone());
        }
        Self {
            decision: Some(decision),
            writes,
            calls,
            error: decision.result(&outcomes).error().cloned(),
            is_cut_short: decision.is_cut_short(),
            outcomes,
        }
    }

    /// The reconciled object.
    pub(super) fn primary(&self) -> Option<&'a Object> {
        self.decision?.pass.input().subject.as_ref()?.object.as_deref()
    }

    pub(super) fn requests(&self, place: &Place) -> impl Iterator<Item = &Request> {
        self.writes.get(place).into_iter().flatten().map(|written| &written.request)
    }

    /// The objects to which the two would not send the same.
    pub(super) fn disagreements<'s>(&'s self, other: &'s Self) -> impl Iterator<Item = &'s Place> {
        let places = self.writes.keys().chain(other.writes.keys().filter(|it| !self.writes.contains_key(it)));
        places.filter(|place| !self.requests(place).eq(other.requests(place)))
    }

    pub(super) fn deletes(&self, place: &Place) -> bool {
        self.requests(place).any(Request::is_deletion)
    }

    /// The object as the pass read it, if it did and would write to it.
    pub(super) fn before(&self, place: &Place) -> Option<&Object> {
        self.writes.get(place)?.first()?.before.as_deref()
    }

    /// The object as the writes would leave it.
    pub(super) fn after(&self, place: &Place) -> Option<&Object> {
        self.writes.get(place)?.last()?.after.as_deref()
    }

    /// What it applies to each object, whether or not that changes anything.
    pub(super) fn applied(&self) -> BTreeMap<Place, &'a Value> {
        let applies =
            self.decision.into_iter().flat_map(steps).filter_map(|(place, step)| match &step.change {
                Change::Apply { object, .. } => Some((place, object)),
                _ => None,
            });
        applies.collect()
    }

    /// [`unknown_field`], as far as the kinds' definitions tell.
    pub(super) fn unknown_field(&self, active: &Self) -> Option<String> {
        unknown_field(active.decision, self.decision?, &self.outcomes)
    }

    /// Whether it made a pass that came to no plan.
    pub(super) fn has_no_plan(&self) -> bool {
        self.decision.is_some_and(|decision| decision.plan.is_err())
    }

    /// The first call that was not sent. What the pass did after that is only its reaction to the error.
    pub(super) fn withheld_call(&self) -> Option<&'a http::Request> {
        let mut calls = self.decision?.pass.calls().iter();
        calls.find(|(_, reply)| *reply == Err(SendError::Withheld)).map(|(request, _)| request)
    }

    /// Whether its error may be no more than the report of a system that is down or busy.
    pub(super) fn met_outage(&self) -> bool {
        let (Some(Decision { pass, .. }), Some(error)) = (self.decision, &self.error) else { return false };
        let is_down = |reply: &Result<http::Response, SendError>| match reply {
            Ok(response) => matches!(response.status, 429 | 502..=504),
            Err(error) => matches!(error, SendError::Timeout | SendError::Transport(_)),
        };
        let mut members = pass.answers().filter(|(query, _)| query.source.cluster.is_some());
        matches!(error.cause, FailureCause::Error | FailureCause::Retry | FailureCause::Refused)
            && (pass.calls().iter().any(|(_, reply)| is_down(reply))
                || pass.pod_logs().iter().any(|read| matches!(read.log, Err(ReadError::Unavailable(_))))
                || members.any(|(_, answer)| matches!(answer, Err(ReadError::Unavailable(_)))))
    }
}
