//! What one stage of a trial has seen, and which objects it still waits for.
//!
//! A stage goes in rounds. The first gives every object a pass. If the candidate made writes of its own in a round,
//! the next one waits for the passes that are then due, which include all that those writes woke.

use std::collections::{HashMap, HashSet};

use super::suspicion::Suspicion;
use crate::queue::Job;

/// A candidate that keeps writing is slowed down, and so rejected, long before this many rounds. Changes from
/// outside can keep any number of them busy.
const MAX_ROUNDS: usize = 64;

#[derive(Default)]
pub(super) struct Stage {
    pub(super) round: usize,
    pending: HashSet<Job>,
    /// The passes that were in flight when this round began.
    in_flight: HashSet<Job>,
    /// Whether the candidate has made writes of its own in this round.
    pub(super) has_changes: bool,
    /// Whether the trial has announced that nothing is pending.
    pub(super) has_settled: bool,
    pub(super) results: HashMap<Job, ObjectResult>,
    /// Pending objects that need another pass, and what they wait for.
    pub(super) stuck: HashMap<Job, String>,
    /// Objects in the candidate's share that the active revision has taken back for this stage.
    pub(super) taken_back: HashMap<Job, Option<Suspicion>>,
    /// Whether an object had its turn while the follower could not be asked.
    pub(super) has_gaps: bool,
}

#[derive(Clone, Copy)]
pub(super) struct ObjectResult {
    pub(super) finding: Finding,
    /// Whether the candidate acted on the object.
    pub(super) is_led: bool,
    /// Whether the pass speaks for the candidate.
    pub(super) is_sample: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Finding {
    Same,
    Different,
    /// Only the candidate failed.
    Failed,
    /// Both failed, and something that they depend on was down.
    Outage,
    /// A call was withheld, something was down, or both failed.
    Inconclusive,
}

impl Stage {
    pub(super) fn expect(&mut self, job: &Job) {
        self.pending.insert(job.clone());
        self.has_settled = false;
    }

    /// Leaves an object to the active revision, for the rest of the stage or until the suspicion is cleared.
    pub(super) fn take_back(&mut self, job: &Job, suspicion: Option<Suspicion>) {
        self.taken_back.insert(job.clone(), suspicion);
        self.expect(job);
    }

    pub(super) fn has_sample(&self, job: &Job) -> bool {
        self.results.get(job).is_some_and(|result| result.is_sample)
    }

    /// Takes in a pass that began in `round`. `None` is for an object that is gone, or that gets no passes.
    pub(super) fn finish(&mut self, job: &Job, round: usize, result: Option<ObjectResult>) {
        self.stuck.remove(job);
        if round == self.round {
            self.pending.remove(job);
        }
        let Some(mut result) = result else {
            self.results.remove(job);
            return;
        };
        // A difference does not vanish because a later pass finds nothing left to do.
        let was_different = self.results.get(job).is_some_and(|it| it.finding == Finding::Different);
        if was_different && result.finding == Finding::Same {
            result.finding = Finding::Different;
        }
        self.results.insert(job.clone(), result);
    }

    /// Notes that the pass of `ended` is over, and begins another round if this one calls for it. `due` gives the
    /// objects that want a pass, and those that are in one. Returns whether the stage has settled.
    pub(super) fn advance(&mut self, ended: Option<&Job>, due: impl FnOnce() -> [Vec<Job>; 2]) -> bool {
        ended.inspect(|job| _ = self.in_flight.remove(*job));
        let is_round_over = self.pending.is_empty() && self.in_flight.is_empty();
        if is_round_over && std::mem::take(&mut self.has_changes) && self.round < MAX_ROUNDS {
            [self.pending, self.in_flight] = due().map(HashSet::from_iter);
            (self.round, self.has_settled) = (self.round + 1, false);
        }
        self.pending.is_empty() && self.in_flight.is_empty()
    }

    pub(super) fn pending(&self) -> usize {
        self.pending.union(&self.in_flight).count().max(self.has_changes.into())
    }
}
