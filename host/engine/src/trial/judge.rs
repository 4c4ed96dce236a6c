//! Comparing two decisions before either is carried out.

use std::{collections::HashSet, fmt::Display};

use tenon_model::Decision;

use super::{
    TrialPass,
    deletions::Spending,
    differences::{self, name_call},
    effects::{Effects, Place},
    loss,
    stage::{Finding, ObjectResult},
};

/// How two decisions compare.
#[derive(Default)]
pub(crate) struct Comparison {
    /// That of the revision that did not lead.
    pub(crate) follower: Option<Decision>,
    /// `None` if there is nothing to count for the object.
    pub(super) result: Option<ObjectResult>,
    /// The objects to which the two would not send the same.
    pub(super) disagreements: HashSet<Place>,
    /// The objects that the active revision would write to. `None` if it fails, or was cut short.
    pub(super) active_writes: Option<HashSet<Place>>,
    /// The deletions that have been taken from the candidate's budget.
    pub(super) deletions: Vec<Place>,
    /// What has to happen before the two can be compared.
    pub(super) waits_for: Option<String>,
    pub(super) is_judged: bool,
}

impl TrialPass<'_> {
    /// Returns `None` if the candidate leads and its plan must not be carried out.
    pub(super) fn judge(&self, led: Option<&Decision>, follower: Option<Decision>) -> Option<Comparison> {
        let [led, followed] = Effects::of_both([led, follower.as_ref()]);
        let (active, candidate) = if self.candidate_leads { (followed, led) } else { (led, followed) };
        let (trial, rules) = (self.trial, &self.trial.rollout.rules);
        let mut deletions = loss::deletions(&active, &candidate, rules.replaced_at);
        let secret = loss::secret_value(Some(&active), &candidate);
        let may_destroy = !deletions.is_empty() || secret.is_some();

        // What follows a withheld call proves nothing. So where a canary's plan could do harm, the active revision
        // takes the object back. Then its calls are made, and the comparison holds.
        let is_unproven =
            active.is_cut_short && (may_destroy || candidate.error.is_some()) && !rules.allows_new_calls;
        if self.candidate_leads && (is_unproven || candidate.withheld_call().is_some()) {
            return self.take_back();
        }
        let is_conclusive = !active.is_cut_short && !candidate.is_cut_short;
        let (finding, mut waits_for) = self.find(&active, &candidate);
        // An active revision that leads and is cut short is a dry run.
        if active.is_cut_short && !self.candidate_leads && (may_destroy || active.calls != candidate.calls) {
            waits_for = Some(format!("a reconcile of {} in which HTTP calls are sent", self.job.key));
        }

        let mut needs_approval = secret.filter(|_| is_conclusive || self.candidate_leads);
        if is_conclusive && !rules.allows_new_calls && is_reordered(&active, &candidate) {
            needs_approval = Some(format!("it would make its calls for {} in another order", self.job.key));
        }
        if !is_conclusive {
            deletions.clear();
        } else if active.has_no_plan() && rules.allowed_deletions == 0 {
            // Nobody knows what the active revision would keep, but any would clean up after a deleted object.
            let unknown = std::mem::take(&mut deletions)
                .pop()
                .filter(|_| candidate.primary().is_some_and(|it| !it.is_deleting()));
            match unknown {
                Some(_) if active.met_outage() && self.candidate_leads => return self.take_back(),
                Some(_) if active.met_outage() => {
                    waits_for = active.error.as_ref().map(|error| self.outage(error))
                }
                Some(place) => {
                    needs_approval = Some(format!(
                        "it would delete {place}, and the active revision fails on {}",
                        self.job.key
                    ))
                }
                None => {}
            }
        }
        if let Some(what) = needs_approval {
            trial.ask_approval(what);
            if self.candidate_leads {
                return self.take_back();
            }
        }
        let is_stored = self.spend(&deletions, self.candidate_leads && finding != Finding::Failed);
        let disagreements: HashSet<_> = active.disagreements(&candidate).cloned().collect();
        if !self.candidate_leads {
            self.note_unhealthy_children(&active, &candidate);
        }

        let is_led = self.candidate_leads;
        let counts = if trial.percent == 0 {
            !matches!(finding, Finding::Inconclusive | Finding::Outage)
        } else {
            is_led
        };
        let is_sample =
            counts && candidate.decision.is_some() && (candidate.error.is_none() || candidate.is_cut_short);
        // A candidate that saw no reason to reconcile has shown nothing new.
        let is_skipped =
            candidate.decision.is_some_and(|it| it.plan.as_ref().is_ok_and(|plan| plan.is_skipped));
        let is_sample = if is_skipped { trial.stage.lock().has_sample(self.job) } else { is_sample };
        let exists = active.primary().or(candidate.primary()).is_some();
        let result = exists.then_some(ObjectResult { finding, is_led, is_sample });
        if trial.is_rejected() {
            self.finish(result);
        }
        let active_writes =
            (active.error.is_none() && !active.is_cut_short).then(|| active.writes.into_keys().collect());
        let comparison = Comparison {
            follower,
            result,
            disagreements,
            active_writes,
            deletions,
            waits_for,
            is_judged: true,
        };
        (!is_led || (is_stored && !trial.is_rejected())).then_some(comparison)
    }

    /// What the pass shows of the candidate, and what has to happen before it can show more.
    fn find(&self, active: &Effects<'_>, candidate: &Effects<'_>) -> (Finding, Option<String>) {
        let rejection = match (&active.error, &candidate.error) {
            _ if candidate.is_cut_short => return self.find_withheld_call(active, candidate),
            (Some(_), Some(_)) if !active.is_cut_short => {
                self.note_differences(differences::between(active, candidate));
                return (if candidate.met_outage() { Finding::Outage } else { Finding::Inconclusive }, None);
            }
            (_, Some(error)) if candidate.met_outage() => {
                return (Finding::Inconclusive, Some(self.outage(error)));
            }
            (_, Some(error)) => {
                format!("it fails on {}, where the active revision does not: {error}", self.job.key)
            }
            _ if active.is_cut_short => return (Finding::Inconclusive, None),
            _ => match candidate.unknown_field(active) {
                Some(rejection) => rejection,
                None => return (self.note_differences(differences::between(active, candidate)), None),
            },
        };
        self.trial.reject(rejection);
        (Finding::Failed, None)
    }

    /// For a candidate that follows, and was cut short.
    fn find_withheld_call(&self, active: &Effects<'_>, candidate: &Effects<'_>) -> (Finding, Option<String>) {
        let Some(request) = candidate.withheld_call().filter(|_| !active.is_cut_short) else {
            return (Finding::Inconclusive, None);
        };
        let call = name_call(request, active, candidate);
        if request.is_safe() {
            return (Finding::Inconclusive, Some(self.outage(format_args!("{call} got no reply in time"))));
        }
        if !self.trial.rollout.rules.allows_new_calls {
            self.trial.ask_approval(format!(
                "it would call {call} for {}, which the active revision does not",
                self.job.key
            ));
        }
        let (method, url) = call.split_once(' ').unwrap_or_default();
        (self.note_differences(vec![(format!("calls {method}"), vec![url.into()])]), None)
    }

    pub(super) fn outage(&self, sign: impl Display) -> String {
        format!("an outage to end: {}: {sign}", self.job.key)
    }

    fn note_differences(&self, found: Vec<(String, Vec<String>)>) -> Finding {
        let finding = if found.is_empty() { Finding::Same } else { Finding::Different };
        self.trial.rollout.findings.lock().differences.add(&self.job.key, found);
        finding
    }

    /// Notes in shadow which children are unhealthy already, so that status has them before the candidate acts.
    fn note_unhealthy_children(&self, active: &Effects<'_>, candidate: &Effects<'_>) {
        for place in active.disagreements(candidate) {
            let before = candidate.before(place).or(active.before(place));
            let versions = [before, candidate.after(place).or(before)];
            self.trial.rollout.findings.lock().health.excuse_if_unhealthy(place, versions);
        }
    }

    /// Counts deletions, and rejects the candidate once they are too many. Returns whether they may be sent.
    fn spend(&self, deletions: &[Place], is_acting: bool) -> bool {
        let Some(example) = deletions.first() else { return true };
        let (rollout, ids) = (&self.trial.rollout, deletions.iter().map(Place::id).collect::<Vec<_>>());
        let spending = rollout.findings.lock().deletions.want(&ids, is_acting);
        match spending {
            Spending::Allowed => {}
            Spending::NotStored => {
                self.trial.expect(self.job);
                rollout.news.notify_one();
            }
            Spending::Exceeded => {
                let beyond = match rollout.rules.allowed_deletions {
                    0 => String::new(),
                    count => format!(", beyond its allowance of {count}"),
                };
                self.trial
                    .reject(format!("it would delete {example}, which the active revision keeps{beyond}"));
            }
        }
        spending == Spending::Allowed
    }

    fn take_back(&self) -> Option<Comparison> {
        self.trial.stage.lock().take_back(self.job, None);
        None
    }
}

/// Whether the candidate makes calls that the active revision makes too, but not in that order.
fn is_reordered(active: &Effects<'_>, candidate: &Effects<'_>) -> bool {
    let mut theirs = active.calls.iter();
    !candidate
        .calls
        .iter()
        .filter(|call| active.calls.contains(call))
        .all(|call| theirs.any(|other| other == call))
}
