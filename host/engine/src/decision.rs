//! Asking a revision's module for decisions.

use std::sync::Arc;

use tenon_model::{
    Decision, FailureCause, Guest, Key, PassError,
    http::{Incoming, Response},
    pass::{Input, Level, Pass, Subject, View},
    printable, webhook,
};

use crate::{Revision, events, queue::Job, reader::Reader};

/// Bytes of a guest's text that reach one log line.
pub(crate) const SHOWN_BYTES: usize = 4096;

impl Revision {
    /// Every object that gets passes, with its controller's name.
    pub fn subjects(&self) -> Vec<(&str, Key)> {
        let manifest = &self.spec.grant.manifest;
        let mut subjects = Vec::new();
        for (index, controller) in manifest.controllers.iter().enumerate() {
            let objects = self.stores(&manifest.primary_source(index), None).flat_map(|store| store.all());
            let claimed = objects.filter(|object| controller.reconciles(object));
            subjects.extend(claimed.map(|object| (controller.name.as_str(), object.key().clone())));
        }
        subjects
    }

    /// Makes one pass that writes nothing, subscribes to nothing and withholds calls that change things.
    /// Returns `None` if the object is no longer the controller's.
    pub(crate) async fn dry_run(
        self: &Arc<Self>,
        controller: &str,
        key: &Key,
    ) -> Result<Option<Decision>, PassError> {
        let job = Job { controller: controller.into(), key: key.clone() };
        let Some(subject) = self.subject(&job).filter(|subject| subject.object.is_some()) else {
            return Ok(None);
        };
        let reader = Arc::new(Reader::new(self, key.namespace.clone(), None));
        Ok(Some(self.decide(Input { subject: Some(subject), ..fresh_input()? }, reader).await))
    }

    /// Calls the module's `server` export. It subscribes to nothing, and whatever it plans is dropped.
    pub async fn handle(self: &Arc<Self>, request: Incoming) -> Result<Response, PassError> {
        answer(
            &*self.spec.module,
            self.pass(fresh_input()?, Arc::new(Reader::new(self, None, None))),
            request,
        )
        .await
    }

    pub(crate) async fn decide(&self, input: Input, view: Arc<dyn View>) -> Decision {
        Decision::make(&*self.spec.module, self.pass(input, view)).await
    }

    fn pass(&self, input: Input, view: Arc<dyn View>) -> Pass {
        Pass::new(self.spec.grant.clone(), self.spec.limits.clone(), input, view)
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

/// Has a module answer a request, and passes its log on.
pub(crate) async fn answer(module: &dyn Guest, pass: Pass, request: Incoming) -> Result<Response, PassError> {
    let about = printable(&format!("{} {}", request.method, request.path), 200);
    let (pass, response) = webhook::handle(module, pass, request).await;
    let Decision { pass, plan } = Decision::finish(pass, response.as_ref().map(drop).map_err(Clone::clone));
    forward_logs(&pass, &about);
    response.map_err(|error| error.cause.with(format_args!("{about}: {}", plan.err().unwrap_or(error))))
}

/// A pass's input with the present time and fresh randomness.
pub(crate) fn fresh_input() -> Result<Input, PassError> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed)
        .map_err(|error| FailureCause::Host.with(format_args!("the system gave no randomness: {error}")))?;
    Ok(Input { now: events::now(), seed, ..Input::default() })
}

/// Passes a guest's log lines on. They are text to the terminal, whatever they hold.
pub(crate) fn forward_logs(pass: &Pass, object: &dyn std::fmt::Display) {
    let policy = &pass.grant().policy;
    for line in &pass.telemetry.logs {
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
