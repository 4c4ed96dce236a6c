//! The stand-in for the `helpers` interface.

pub(crate) use tenon_model::pass::{Condition, JobRun, JobState};
use tenon_model::{
    ReadError,
    pass::{self, HelperError},
};

use super::{Key, host, plan::Step};

fn helper<T>(call: impl FnOnce(&mut pass::Pass) -> Result<T, HelperError>) -> Result<T, ReadError> {
    host(|pass| HelperError::split(call(pass)))
}

pub(crate) fn step_at(number: usize) -> Step {
    Step(number)
}
pub(crate) fn prune(kind: &str) -> Result<Vec<usize>, ReadError> {
    helper(|pass| pass.prune(kind))
}
pub(crate) fn keep(kind: &str, target: &Key) {
    host(|pass| pass.spare(kind, target.model()));
}
pub(crate) fn set_condition(condition: &Condition) -> String {
    host(|pass| pass.set_condition(condition.clone()))
}
/// This one works outside a pass too.
pub(crate) fn with_condition(all: &str, condition: &Condition, generation: Option<i64>, now: u64) -> String {
    pass::with_condition(all, condition.clone(), generation, now)
}
pub(crate) fn generate_secret(kind: &str, secret: &str, keys: &[String]) -> Result<usize, ReadError> {
    helper(|pass| pass.generate_secret(kind, secret, keys))
}
pub(crate) fn run_job(kind: &str, job: &str, revision: &str) -> Result<JobRun, ReadError> {
    helper(|pass| pass.run_job(kind, job, revision))
}
pub(crate) fn run_job_before_deletion(kind: &str, job: &str, finalizer: &str) -> Result<JobRun, ReadError> {
    helper(|pass| pass.run_job_before_deletion(kind, job, finalizer))
}
