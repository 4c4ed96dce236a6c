//! The half of a pass that changes nothing: who it is about, and what the guest plans.

use std::sync::Arc;

use tenon_model::{
    Key,
    pass::{Input, Level, Pass, Subject, View},
    plan::Plan,
    printable,
    write::{Outcomes, rehearse},
};

use crate::{Revision, access::Reader, events, queue::Job};

/// Bytes of a guest's text that reach one log line.
pub(crate) const SHOWN_BYTES: usize = 4096;

/// What a guest made of one object.
pub struct Decision {
    /// Its input, reads, calls and log.
    pub pass: Pass,
    /// The checked plan, or the kind and text of the failure.
    pub plan: Result<Plan, (&'static str, String)>,
}

impl Decision {
    /// Has `revision`'s module decide on `input`, which must have a subject.
    pub(crate) async fn make(revision: &Revision, job: &Job, input: Input, view: Arc<dyn View>) -> Self {
        let spec = &revision.spec;
        let pass = Pass::new(spec.grant.clone(), spec.limits.clone(), input, view);
        let (mut pass, result) = spec.module.reconcile(pass, &job.controller, &job.key).await;
        let plan = pass.conclude(result.map_err(|fault| (fault.cause(), fault.to_string())));
        Self { pass, plan }
    }
}

impl Revision {
    /// Every object that gets passes, with its controller's name.
    pub fn subjects(&self) -> Vec<(&str, Key)> {
        let manifest = &self.spec.grant.manifest;
        let mut subjects = Vec::new();
        for (index, controller) in manifest.controllers.iter().enumerate() {
            let objects = self.stores(&manifest.primary_source(index), None).flat_map(|store| store.all());
            let claimed = objects.filter(|object| controller.claims(object) && !object.is_paused());
            subjects.extend(claimed.map(|object| (controller.name.as_str(), object.key().clone())));
        }
        subjects
    }

    /// Makes one pass that writes nothing, subscribes to nothing and withholds calls that change things.
    /// Returns it with its predicted outcomes, or `None` if the object is no longer the controller's.
    pub async fn rehearse(
        self: &Arc<Self>,
        controller: &str,
        key: &Key,
    ) -> Result<Option<(Decision, Outcomes)>, String> {
        let job = Job { controller: controller.into(), key: key.clone() };
        let Some(subject) = self.subject(&job).filter(|subject| subject.object.is_some()) else {
            return Ok(None);
        };
        let reader = Arc::new(Reader::new(self, key.namespace.clone(), None));
        let decision = Decision::make(self, &job, input(Some(subject))?, reader).await;
        let outcomes = decision.plan.as_ref().map(|plan| self.predict(plan)).unwrap_or_default();
        Ok(Some((decision, outcomes)))
    }

    pub(crate) fn predict(&self, plan: &Plan) -> Outcomes {
        rehearse(&self.spec.grant, plan, &events::timestamp())
    }

    /// What a pass for `job` is about. `None` if that is not this revision's concern.
    pub(crate) fn subject(&self, Job { controller, key }: &Job) -> Option<Subject> {
        let manifest = &self.spec.grant.manifest;
        let index = manifest.controllers.iter().position(|known| *known.name == **controller)?;
        let source = manifest.primary_source(index);
        // After a swap to fewer namespaces, an object that is out of sight has not been deleted.
        self.stores(&source, key.namespace.as_ref()).next()?;
        let object = self.peek(&source, key);
        let is_claimed = object.as_ref().is_none_or(|object| manifest.controllers[index].claims(object));
        is_claimed.then(|| Subject { controller: index, key: key.clone(), object })
    }
}

/// A pass's input with the present time and fresh randomness.
pub(crate) fn input(subject: Option<Subject>) -> Result<Input, String> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(|error| format!("the system gave no randomness: {error}"))?;
    Ok(Input { subject, now: events::now(), seed, ..Input::default() })
}

/// Passes a guest's log lines on. They are text to the terminal, whatever they hold.
pub(crate) fn forward_logs(pass: &mut Pass, policy: &str, object: &dyn std::fmt::Display) {
    for line in &pass.telemetry().logs {
        let fields = line.fields.iter().map(|(name, value)| format!(" {name}={value}"));
        let text = || {
            printable(&fields.clone().fold(line.message.clone(), |text, field| text + &field), SHOWN_BYTES)
        };
        match line.level {
            Level::Trace => tracing::trace!(target: "guest", policy, %object, "{}", text()),
            Level::Debug => tracing::debug!(target: "guest", policy, %object, "{}", text()),
            Level::Info => tracing::info!(target: "guest", policy, %object, "{}", text()),
            Level::Warn => tracing::warn!(target: "guest", policy, %object, "{}", text()),
            Level::Error => tracing::error!(target: "guest", policy, %object, "{}", text()),
        }
    }
}
