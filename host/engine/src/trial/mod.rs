//! Trying a candidate revision beside the active one.
//!
//! In every pass of a trial both revisions decide, on the same inputs. One leads: its calls are made and its
//! plan is carried out. The other follows, and changes nothing. The candidate leads for a share of the objects,
//! which is none at first. The two are compared before anything is written, so a plan that gets the candidate
//! rejected, or that needs an approval, is never carried out.

mod calls;
mod deletions;
mod differences;
mod effects;
mod follower;
mod health;
mod judge;
mod loss;
mod pass;
mod rehearsal;
mod review;
mod stage;
mod suspicion;
#[cfg(test)]
mod tests;

use std::{collections::HashSet, sync::Arc, time::Duration};

pub use differences::Difference;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore};
use tokio_util::sync::CancellationToken;
pub(crate) use {judge::Comparison, pass::TrialPass};

use self::{
    deletions::DeletionBudget,
    differences::Differences,
    health::Health,
    stage::{Finding, Stage},
};
use crate::{Revision, queue::Job};

/// Following passes at once. It bounds the time for which a candidate that spins can hold up the active revision.
const FOLLOWERS: usize = 4;

/// One stage of a trial.
pub struct Trial {
    candidate: Arc<Revision>,
    percent: u8,
    stage: Mutex<Stage>,
    rollout: Arc<Rollout>,
}

/// What a candidate is allowed.
#[derive(Clone, Debug, Default)]
pub struct TrialRules {
    /// How many objects it may delete that the active revision would keep.
    pub allowed_deletions: usize,
    /// Whether it may make calls that change things, which the active revision would not make.
    pub allows_new_calls: bool,
    /// How long a child that it made unhealthy may go without progress.
    pub progress_deadline: Duration,
    /// If it is the previous revision, when the active one began to replace it.
    pub replaced_at: Option<Timestamp>,
}

/// What a trial has found over all of its stages. A new leader goes on from this.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TrialRecord {
    /// Objects that only the candidate wanted deleted, and that it was allowed to delete.
    pub deleted: usize,
    /// The ids of the latest of those. A deletion is not sent before [`Trial::mark_stored`] has been given its id.
    pub deletions: Vec<String>,
    /// The ids of children that were unhealthy before the candidate changed them.
    pub unhealthy: Vec<String>,
    /// The kinds of difference.
    pub differences: Vec<Difference>,
    /// What the candidate would do that it may not do without an approval.
    pub needs_approval: Option<String>,
}

/// What all the stages share.
struct Rollout {
    rules: TrialRules,
    findings: Mutex<Findings>,
    rejected: CancellationToken,
    news: Notify,
    followers: Semaphore,
}

struct Findings {
    deletions: DeletionBudget,
    differences: Differences,
    health: Health,
    /// Objects on which the active revision loops too.
    looping: HashSet<Job>,
    needs_approval: Option<String>,
    rejection: Option<String>,
}

/// How a stage stands, in objects.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Not compared yet, or still taking in the candidate's changes.
    pub pending: usize,
    /// Both revisions would make the same writes and calls.
    pub same: usize,
    /// In some pass of this stage they would not.
    pub different: usize,
    /// Only the candidate failed.
    pub failed: usize,
    /// The comparison shows nothing.
    pub inconclusive: usize,
    /// Those that the candidate acted on, however it fared with them.
    pub led: usize,
    /// Those that speak for the candidate. In shadow it made a pass that could be compared; later it acted, and
    /// did not fail.
    pub samples: usize,
    /// Objects that only the candidate wanted deleted, in any stage.
    pub new_deletions: usize,
    /// Children that the candidate has changed, and that are not healthy again yet.
    pub unhealthy: usize,
    /// One of those, or an outage that holds up a pending object.
    pub waiting_for: Option<String>,
    /// Why the candidate was rejected. From then on it has no part in any pass.
    pub rejection: Option<String>,
    /// What outlasts the stage.
    pub record: TrialRecord,
}

impl Trial {
    /// A stage in which `candidate` leads for `percent` of the objects.
    pub fn new(candidate: Arc<Revision>, percent: u8, rules: TrialRules, record: TrialRecord) -> Arc<Self> {
        let mut health = Health::default();
        health.excused.extend(record.unhealthy);
        let findings = Mutex::new(Findings {
            deletions: DeletionBudget::new(rules.allowed_deletions, record.deleted, record.deletions),
            differences: Differences::new(record.differences),
            health,
            looping: HashSet::new(),
            needs_approval: record.needs_approval,
            rejection: None,
        });
        let (rejected, news) = Default::default();
        let rollout =
            Arc::new(Rollout { rules, findings, rejected, news, followers: Semaphore::new(FOLLOWERS) });
        Arc::new(Self { candidate, percent, stage: Mutex::default(), rollout })
    }

    /// A later stage. A rejection by a pass of this one that is still in flight counts there too.
    pub fn next_stage(&self, percent: u8) -> Arc<Self> {
        let (candidate, rollout) = (self.candidate.clone(), self.rollout.clone());
        Arc::new(Self { candidate, percent, stage: Mutex::default(), rollout })
    }

    /// The revision on trial.
    pub fn candidate(&self) -> &Arc<Revision> {
        &self.candidate
    }

    /// The candidate's share of the objects.
    pub fn percent(&self) -> u8 {
        self.percent
    }

    /// Whether the candidate has been rejected.
    pub fn is_rejected(&self) -> bool {
        self.rollout.rejected.is_cancelled()
    }

    /// Whether objects went uncompared while a watch was down that is now back. Nothing else would bring them
    /// another pass, so the stage should start over.
    pub fn needs_repeating(&self) -> bool {
        let has_gaps = self.stage.lock().has_gaps;
        has_gaps && !self.is_rejected() && self.candidate.is_synced()
    }

    /// Ends when the stage has settled, or the trial has something to store. Only one task may wait for this.
    pub async fn news(&self) {
        self.rollout.news.notified().await;
    }

    /// Lets the candidate make the deletions in `record`, which a new leader would now find.
    pub fn mark_stored(&self, record: &TrialRecord) {
        self.rollout.findings.lock().deletions.mark_stored(&record.deletions);
    }

    /// Looks at the children that are awaited, and rejects the candidate if one is past its deadline.
    pub fn check_health(&self) {
        let deadline = self.rollout.rules.progress_deadline;
        let stalled =
            self.rollout.findings.lock().health.check(&self.candidate, deadline).map(ToString::to_string);
        if let Some(child) = stalled {
            self.reject(format!(
                "{child} was healthy before it changed it, and has made no progress for {deadline:?}"
            ));
        }
    }

    /// How it stands.
    pub fn tally(&self) -> Tally {
        let (stage, findings) = (self.stage.lock(), self.rollout.findings.lock());
        let count = |finding| stage.results.values().filter(|result| result.finding == finding).count();
        let (deleted, deletions) = findings.deletions.spent();
        let child = findings.health.awaited().next().map(|child| format!("{child} to be healthy again"));
        let stuck = stage.stuck.iter().min().map(|(_, what)| what.clone());
        let samples = stage.results.values().filter(|result| result.is_sample).count();
        // Objects that fail anyway hold nothing up, unless an outage keeps every one from showing anything.
        let in_outage = if self.percent == 0 && samples == 0 { count(Finding::Outage) } else { 0 };
        Tally {
            pending: stage.pending().max(in_outage),
            same: count(Finding::Same),
            different: count(Finding::Different),
            failed: count(Finding::Failed),
            inconclusive: count(Finding::Inconclusive) + count(Finding::Outage),
            led: stage.results.values().filter(|result| result.is_led).count(),
            samples,
            new_deletions: findings.deletions.wanted(),
            unhealthy: findings.health.awaited().len(),
            waiting_for: child
                .or(stuck)
                .or((in_outage > 0).then(|| "an outage to end, in which both revisions fail".into())),
            rejection: findings.rejection.clone(),
            record: TrialRecord {
                deleted,
                deletions,
                unhealthy: findings.health.excused.iter().cloned().collect(),
                differences: findings.differences.list(),
                needs_approval: findings.needs_approval.clone(),
            },
        }
    }

    pub(crate) fn expect(&self, job: &Job) {
        self.stage.lock().expect(job);
    }

    /// Moves the stage on, at its start or after the pass of `ended`.
    pub(crate) fn advance(&self, ended: Option<&Job>, due: impl FnOnce() -> [Vec<Job>; 2]) {
        let mut stage = self.stage.lock();
        if stage.advance(ended, due) && !std::mem::replace(&mut stage.has_settled, true) {
            self.rollout.news.notify_one();
        }
    }

    fn reject(&self, why: String) {
        self.rollout.findings.lock().rejection.get_or_insert(why);
        self.rollout.rejected.cancel();
        self.rollout.news.notify_one();
    }

    fn ask_approval(&self, what: String) {
        self.rollout.findings.lock().needs_approval.get_or_insert(what);
    }
}
