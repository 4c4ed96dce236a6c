//! What most operators need: pruning, a Secret that is generated once, and Jobs. The host does the work.

use anyhow::Result;
use serde::Serialize;

use crate::{Key, Kind, Pass, ReadError, Step, json, plan::target, sys::helpers as sys};

/// How far a Job is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobState {
    /// It is not due, since the reconciled object is not being deleted.
    Idle,
    /// It runs, or is about to.
    Running,
    /// It has given up. Deleting it starts it again.
    Failed,
    /// Nothing need wait for it any more.
    Done,
}

/// One pass's part in running a Job.
#[non_exhaustive]
pub struct JobRun {
    /// How far it is.
    pub state: JobState,
    /// The same for people.
    pub message: String,
    /// What was planned.
    pub steps: Vec<Step>,
}

impl JobRun {
    fn new(sys::JobRun { state, message, steps }: sys::JobRun) -> Self {
        let state = match state {
            sys::JobState::Idle => JobState::Idle,
            sys::JobState::Running => JobState::Running,
            sys::JobState::Failed => JobState::Failed,
            sys::JobState::Done => JobState::Done,
        };
        Self { state, message, steps: steps.into_iter().map(|it| Step(sys::step_at(it))).collect() }
    }

    /// Starts the Job only if a step that was planned earlier succeeds.
    pub fn after(self, earlier: &Step) -> Self {
        Self { steps: self.steps.into_iter().map(|step| step.after(earlier)).collect(), ..self }
    }
}

impl Pass {
    /// Spares a child from [`Self::prune`] without writing it.
    pub fn keep<T>(&self, kind: Kind<T>, key: impl Into<Key>) {
        sys::keep(kind.alias, &target(key));
    }

    /// Deletes the reconciled object's children of this kind that the pass has not applied, created or kept
    /// so far. Without this, leaving a child out of a plan never deletes it.
    pub fn prune<T>(&self, kind: Kind<T>) -> Result<Vec<Step>, ReadError> {
        Ok(sys::prune(kind.alias)?.into_iter().map(|it| Step(sys::step_at(it))).collect())
    }

    /// Creates `secret` if it is absent, with 32 random letters and digits at each of `keys`. Never updates it.
    pub fn generate_secret<T>(&self, kind: Kind<T>, secret: &impl Serialize, keys: &[&str]) -> Result<Step> {
        let keys: Vec<String> = keys.iter().map(|key| (*key).into()).collect();
        let step = sys::generate_secret(kind.alias, &json::to_string(secret)?, &keys);
        Ok(Step(sys::step_at(step.map_err(ReadError::from)?)))
    }

    /// Runs `job` once for each `revision`. It waits for the Job of another revision to end, and then replaces it.
    pub fn run_job<T>(&self, kind: Kind<T>, job: &impl Serialize, revision: &str) -> Result<JobRun> {
        let run = sys::run_job(kind.alias, &json::to_string(job)?, revision);
        Ok(JobRun::new(run.map_err(ReadError::from)?))
    }

    /// Holds the reconciled object with `finalizer`, and once it is deleted, until `job` has succeeded.
    ///
    /// No Job can start in a namespace that is being deleted, so there this logs a warning and lets go.
    pub fn run_job_before_deletion<T>(
        &self,
        kind: Kind<T>,
        job: &impl Serialize,
        finalizer: &str,
    ) -> Result<JobRun> {
        let run = sys::run_job_before_deletion(kind.alias, &json::to_string(job)?, finalizer);
        Ok(JobRun::new(run.map_err(ReadError::from)?))
    }
}
