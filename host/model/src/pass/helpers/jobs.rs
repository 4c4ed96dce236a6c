//! Jobs that must run once: for each revision of something, or before the reconciled object goes.
//!
//! The Job itself is the only record that it has run, so any replica can carry on.

use serde_json::{Value, json};

use super::{HelperError, beside, invalid, narrow};
use crate::{
    Key, ReadError, json,
    pass::{Intent, Level, Pass, QueryDraft, StepOption},
    plan::{Propagation, Target},
    printable,
};

/// The label that the Jobs of all revisions share. Objects store it, and the names below, so neither may change.
const SERIES: &str = "tenon.dev/job";
/// A Job's name becomes a label of its Pods.
const MAX_NAME: usize = 63;
const DIGEST: usize = 10;
const FIELDS: [&str; 3] = ["/metadata/deletionTimestamp", "/metadata/ownerReferences", "/status/conditions"];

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
#[derive(Debug)]
pub struct JobRun {
    /// How far it is.
    pub state: JobState,
    /// The same for people.
    pub message: String,
    /// The numbers of the steps that were planned.
    pub steps: Vec<usize>,
}

impl JobRun {
    fn new(state: JobState, message: String) -> Self {
        Self { state, message, steps: Vec::new() }
    }

    /// What a stored Job says of itself.
    fn of(job: &Value) -> Self {
        let name = job["metadata"]["name"].as_str().unwrap_or_default();
        let holds = |wanted: &str| {
            let mut all = job["status"]["conditions"].as_array().into_iter().flatten();
            all.find(|it| it["type"] == wanted && it["status"] == "True")
        };
        if holds("Complete").is_some() {
            Self::new(JobState::Done, format!("Job {name} has succeeded"))
        } else if !job["metadata"]["deletionTimestamp"].is_null() {
            Self::new(JobState::Running, format!("Job {name} is being deleted"))
        } else if let Some(failed) = holds("Failed") {
            let cause =
                failed["message"].as_str().or(failed["reason"].as_str()).unwrap_or("no cause is given");
            let message =
                format!("Job {name} has failed ({}); delete it to try again", printable(cause, 300));
            Self::new(JobState::Failed, message)
        } else {
            Self::new(JobState::Running, format!("Job {name} is running"))
        }
    }
}

impl Pass {
    /// Runs a Job once for `revision`, in place of those of other revisions and never beside one.
    pub fn run_job(&mut self, kind: &str, job: &str, revision: &str) -> Result<JobRun, HelperError> {
        let (mut target, mut job) = self.job_template(kind, job)?;
        let series = shortened(&target.key.name);
        target.key.name = with_digest(&target.key.name, revision).into();
        json::merge(&mut job, &json!({"metadata": {"labels": {SERIES: series}}}));
        let found = self.find_job(kind, &target)?;

        let query = QueryDraft { labels: vec![format!("{SERIES}={series}")], ..self.children(kind, &FIELDS) };
        let (mut ended, mut busy) = (Vec::new(), None);
        for other in self.list(&beside(&target, query))?? {
            let other: Value = serde_json::from_str(&other).unwrap_or_default();
            let name = other["metadata"]["name"].as_str().unwrap_or_default();
            let key = Key::new(target.key.namespace.as_deref(), name);
            self.spare(kind, key.clone())?;
            match JobRun::of(&other) {
                _ if key == target.key => {}
                JobRun { state: JobState::Running, .. } => busy = Some(key.name),
                _ => ended.push(key),
            }
        }
        if let Some(run) = found {
            return Ok(run);
        }
        if let Some(name) = busy {
            let message = format!("Job {} waits for Job {name} to end", target.key.name);
            return Ok(JobRun::new(JobState::Running, message));
        }
        // They go first. Otherwise a return to an earlier revision could take its old success for a new one.
        let mut deletions = Vec::new();
        for key in ended {
            let step = self.step(Intent::Delete(kind.into(), key))?;
            self.refine(step, StepOption::Propagation(Propagation::Background))?;
            deletions.push(step);
        }
        self.start_job(kind, &target, job, deletions)
    }

    /// Holds the reconciled object with `finalizer`, and once it is deleted, until a Job has succeeded.
    pub fn run_job_before_deletion(
        &mut self,
        kind: &str,
        job: &str,
        finalizer: &str,
    ) -> Result<JobRun, HelperError> {
        let (mut target, job) = self.job_template(kind, job)?;
        target.key.name = shortened(&target.key.name).into();
        let (Some(parent), Some(primary)) = (self.primary().cloned(), self.primary_target()) else {
            return Ok(JobRun::new(JobState::Done, "the object is gone".into()));
        };
        let alias = self.grant.kind(&primary.source).alias.clone();
        if !self.is_cleanup() {
            let step = self.step(Intent::AddFinalizer(alias, primary.key, finalizer.into()))?;
            let message = format!("Job {} runs when the object is deleted", target.key.name);
            return Ok(JobRun { state: JobState::Idle, message, steps: vec![step] });
        }
        let is_held = parent.finalizers().iter().any(|name| name == finalizer);
        let mut run = if !is_held || !parent.is_deleting() {
            JobRun::new(JobState::Done, format!("Job {} is not due", target.key.name))
        } else {
            match self.find_job(kind, &target)? {
                Some(run) => run,
                None if self.is_terminating(&target) => self.give_up(&target, finalizer)?,
                None => self.start_job(kind, &target, job, Vec::new())?,
            }
        };
        if run.state == JobState::Done {
            run.steps.push(self.step(Intent::RemoveFinalizer(alias, primary.key, finalizer.into()))?);
        }
        Ok(run)
    }

    fn job_template(&self, kind: &str, job: &str) -> Result<(Target, Value), HelperError> {
        let (target, job) = self.template(kind, ("batch", "Job"), job)?;
        if !job["spec"]["ttlSecondsAfterFinished"].is_null() {
            return Err(invalid(
                "with ttlSecondsAfterFinished the Job would run again each time it is removed",
            ));
        }
        if !tenon_conventions::names::is_dns_subdomain(&target.key.name) {
            return Err(invalid(format!(
                "\"{}\" is not a valid name for a Job",
                printable(&target.key.name, 100)
            )));
        }
        Ok((target, job))
    }

    /// How far the Job at `target` is, if there is one.
    fn find_job(&mut self, kind: &str, target: &Target) -> Result<Option<JobRun>, HelperError> {
        self.spare(kind, target.key.clone())?;
        let Some(job) = self.get(&beside(target, narrow(kind, &FIELDS)), &target.key.name)?? else {
            return Ok(None);
        };
        let job: Value = serde_json::from_str(&job).unwrap_or_default();
        // One that an earlier object of the same name has left says nothing about this one.
        if crate::write::applied::controller(&job) != self.primary().map(|parent| parent.uid()) {
            let problem = format!("Job {} exists and is not a child of this object: delete it", target.key);
            return Err(ReadError::Other(problem).into());
        }
        let run = JobRun::of(&job);
        if run.state == JobState::Failed {
            self.warn("JobFailed", &run.message)?;
        }
        Ok(Some(run))
    }

    fn start_job(
        &mut self,
        kind: &str,
        target: &Target,
        mut job: Value,
        mut steps: Vec<usize>,
    ) -> Result<JobRun, HelperError> {
        job["metadata"]["name"] = (*target.key.name).into();
        let created = self.step(Intent::Create(kind.into(), job.to_string()))?;
        steps.iter().try_for_each(|earlier| self.refine(created, StepOption::After(*earlier)))?;
        steps.push(created);
        Ok(JobRun { state: JobState::Running, message: format!("Job {} is running", target.key.name), steps })
    }

    /// Asking the API server by trying takes no right to read Namespaces.
    fn is_terminating(&self, target: &Target) -> bool {
        self.input.last_failures.iter().any(|failure| {
            failure.namespace_terminating
                && failure.cluster.is_none()
                && failure.key.namespace == target.key.namespace
        })
    }

    fn give_up(&mut self, target: &Target, finalizer: &str) -> Result<JobRun, HelperError> {
        let message = format!(
            "Job {} cannot run, since its namespace is being deleted; removing the finalizer {} without it",
            target.key,
            printable(finalizer, 300)
        );
        // Such a namespace takes no Events either. Those of a cluster-scoped object go elsewhere.
        self.telemetry.log(Level::Warn, message.clone(), Vec::new())?;
        if self.namespace().is_none() {
            self.warn("JobSkipped", &message)?;
        }
        Ok(JobRun::new(JobState::Done, message))
    }

    fn warn(&mut self, reason: &str, message: &str) -> Result<(), HelperError> {
        let event = self.emit(reason.into(), message.into())?;
        Ok(self.event(event, 0, |event| (event.warning, event.once) = (true, true))?)
    }
}

fn shortened(name: &str) -> String {
    if name.len() <= MAX_NAME { name.into() } else { with_digest(name, "") }
}

/// As much of `name` as fits before a digest of all of it and of `revision`.
fn with_digest(name: &str, revision: &str) -> String {
    let start = name[..name.floor_char_boundary(MAX_NAME - DIGEST - 1)].trim_end_matches(['-', '.']);
    format!("{start}-{}", &json::digest(json!([name, revision]))[..DIGEST])
}
