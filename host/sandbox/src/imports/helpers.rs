//! The `helpers` interface.

use tenon_model::pass::{Condition, HelperError, JobRun, JobState};
use wasmtime::{Result, component::Resource};

use super::{
    State,
    cache::Read,
    handle, number,
    wit::{helpers, plan::Step, types::Key},
};

fn answer<T, U>(result: Result<T, HelperError>, convert: impl FnOnce(T) -> U) -> Read<U> {
    Ok(HelperError::split(result)?.map(convert).map_err(Into::into))
}

/// A plan's limit on steps is far below what these can hold.
fn numbers(steps: Vec<usize>) -> Vec<u32> {
    steps.into_iter().map(|step| step as u32).collect()
}

impl From<helpers::Condition> for Condition {
    fn from(helpers::Condition { type_, status, reason, message }: helpers::Condition) -> Self {
        Self { type_, status, reason, message }
    }
}

impl From<JobRun> for helpers::JobRun {
    fn from(JobRun { state, message, steps }: JobRun) -> Self {
        let state = match state {
            JobState::Idle => helpers::JobState::Idle,
            JobState::Running => helpers::JobState::Running,
            JobState::Failed => helpers::JobState::Failed,
            JobState::Done => helpers::JobState::Done,
        };
        Self { state, message, steps: numbers(steps) }
    }
}

impl helpers::Host for State {
    fn number_of(&mut self, step: Resource<Step>) -> Result<u32> {
        Ok(number(&step).try_into()?)
    }

    fn step_at(&mut self, number: u32) -> Result<Resource<Step>> {
        wasmtime::ensure!(self.pass.has_step(number as usize), "the plan has no step {number}");
        handle(number as usize)
    }

    fn prune(&mut self, kind: String) -> Read<Vec<u32>> {
        answer(self.pass.prune(&kind), numbers)
    }

    fn keep(&mut self, kind: String, target: Key) -> Result<()> {
        Ok(self.pass.spare(&kind, target.into())?)
    }

    fn set_condition(&mut self, condition: helpers::Condition) -> Result<String> {
        Ok(self.pass.set_condition(condition.into())?)
    }

    fn with_condition(
        &mut self,
        conditions: String,
        condition: helpers::Condition,
        generation: Option<i64>,
        now: u64,
    ) -> Result<String> {
        Ok(self.pass.with_condition(&conditions, condition.into(), generation, now)?)
    }

    fn generate_secret(&mut self, kind: String, secret: String, keys: Vec<String>) -> Read<u32> {
        answer(self.pass.generate_secret(&kind, &secret, &keys), |step| step as u32)
    }

    fn run_job(&mut self, kind: String, job: String, revision: String) -> Read<helpers::JobRun> {
        answer(self.pass.run_job(&kind, &job, &revision), Into::into)
    }

    fn run_job_before_deletion(
        &mut self,
        kind: String,
        job: String,
        finalizer: String,
    ) -> Read<helpers::JobRun> {
        answer(self.pass.run_job_before_deletion(&kind, &job, &finalizer), Into::into)
    }
}
