//! The host's side of one call into a guest.
//!
//! A [`Pass`] implements the policy interface without knowing about WebAssembly. The sandbox and the
//! native test harness both forward a guest's calls to it, so they enforce the same rules.

mod blind;
mod budget;
mod check;
mod child;
mod draft;
#[cfg(test)]
mod fixture;
mod helpers;
mod metrics;
mod options;
mod previous;
mod random;
mod reads;
mod redact;
mod shed;
mod telemetry;
#[cfg(test)]
mod tests;
mod updates;

use std::{collections::BTreeSet, sync::Arc};

pub use blind::Blind;
pub use check::SERVER_FIELDS;
pub use draft::{Intent, StepOption};
use futures::future::BoxFuture;
pub use helpers::{Condition, HelperError, JobRun, JobState, with_condition};
pub use metrics::{MetricKind, Sample, Samples};
pub use previous::{Difference, Previous, Seen, Since};
pub use random::Random;
pub use reads::QueryDraft;
pub use telemetry::{Fields, Level, Log, Span, Telemetry};
pub use updates::{Check, Progress, Strategy};

use crate::{
    Definition, Grant, Key, Limits, Object, Overrun, Query, ReadError, Source,
    http::{self, Call},
    plan::{Event, Target},
    write::Failure,
};

/// The objects that a query matched, sorted by key.
pub type Answer = Result<Arc<[Arc<Object>]>, ReadError>;

/// Where a pass gets its answers.
pub trait View: Send + Sync {
    /// Whether objects of this kind live in namespaces. `None` while the kind is not installed.
    fn is_namespaced(&self, source: &Source) -> Option<bool>;

    /// How a kind is defined, where that is known.
    fn definition(&self, _: &Source) -> Option<Arc<Definition>> {
        None
    }

    /// Answers a query that the grant allows. A live view subscribes to it in the same step.
    fn read(&self, query: &Query) -> Answer;

    /// Answers the host's own query for an object that the plan applies or creates. The guest never sees the answer.
    fn read_for_plan(&self, query: &Query) -> Answer {
        self.read(query)
    }

    /// The first `limit` bytes of a container's log.
    fn pod_log<'a>(
        &'a self,
        pod: &'a Target,
        container: &'a str,
        limit: u32,
    ) -> BoxFuture<'a, Result<Vec<u8>, ReadError>>;

    /// Whether the policy's rules say that this call changes nothing, whatever its method.
    fn is_read_only(&self, _: &http::Request) -> bool {
        false
    }

    /// Makes an HTTP call, if the policy's rules allow it.
    fn send(&self, request: http::Request) -> BoxFuture<'_, Result<http::Response, http::SendError>>;
}

/// Everything fixed before a pass starts.
#[derive(Clone, Debug, Default)]
pub struct Input {
    /// What is being reconciled. `None` when the guest answers an HTTP request instead.
    pub subject: Option<Subject>,
    /// Nanoseconds since the Unix epoch.
    pub now: u64,
    /// The source of all of the pass's randomness.
    pub seed: [u8; 32],
    /// The writes that failed in this object's previous pass.
    pub last_failures: Vec<Failure>,
    /// The UIDs of the kept objects that this object's cleanup has tried to delete. The guest no longer sees
    /// them, so that it does not wait for them to go.
    pub spared: BTreeSet<String>,
    /// The last plan, if it left a note.
    pub previous: Option<Previous>,
}

/// The object that a pass reconciles.
#[derive(Clone, Debug)]
pub struct Subject {
    /// The position in the manifest's `controllers`.
    pub controller: usize,
    /// Its namespace and name.
    pub key: Key,
    /// `None` once it has been deleted.
    pub object: Option<Arc<Object>>,
}

/// A container's log that a pass asked for.
#[derive(Clone, Debug)]
pub struct PodLog {
    /// The Pod.
    pub pod: Target,
    /// The container's name.
    pub container: String,
    /// The bytes asked for.
    pub limit: u32,
    /// What it was given.
    pub log: Result<Vec<u8>, ReadError>,
}

/// One call into a guest: what it may see, what it has read, and what it has asked for.
pub struct Pass {
    grant: Arc<Grant>,
    limits: Limits,
    input: Input,
    view: Arc<dyn View>,
    /// Where reads start: the namespace of the reconciled object, or of the request that is being admitted.
    home: Option<Arc<str>>,
    random: Random,
    reads: reads::Reads,
    changes: Option<Vec<Difference>>,
    calls: Vec<Call>,
    pod_logs: Vec<PodLog>,
    draft: draft::Draft,
    /// The guest's log lines and spans.
    pub telemetry: Telemetry,
    used: budget::Used,
}

impl Pass {
    /// Starts a pass.
    pub fn new(grant: Arc<Grant>, limits: Limits, input: Input, view: Arc<dyn View>) -> Self {
        Self {
            random: Random::new(&input.seed, "context"),
            telemetry: Telemetry::new(limits.log_bytes),
            home: input.subject.as_ref().and_then(|subject| subject.key.namespace.clone()),
            grant,
            limits,
            input,
            view,
            reads: reads::Reads::default(),
            changes: None,
            calls: Vec::new(),
            pod_logs: Vec::new(),
            draft: draft::Draft::default(),
            used: budget::Used::default(),
        }
    }

    /// Puts another view in front of its own, before the guest is called.
    pub fn map_view(self, wrap: impl FnOnce(Arc<dyn View>) -> Arc<dyn View>) -> Self {
        Self { view: wrap(self.view), ..self }
    }

    /// What it may see and do.
    pub fn grant(&self) -> &Arc<Grant> {
        &self.grant
    }

    /// What it was started with.
    pub fn input(&self) -> &Input {
        &self.input
    }

    /// Its HTTP calls so far, in order.
    pub fn calls(&self) -> &[Call] {
        &self.calls
    }

    /// The logs that it has read so far, in order.
    pub fn pod_logs(&self) -> &[PodLog] {
        &self.pod_logs
    }

    /// Whether objects of a kind live in namespaces, as its view says.
    pub fn is_namespaced(&self, source: &Source) -> Option<bool> {
        self.view.is_namespaced(source)
    }

    /// The same for a guest, which names the kind by its alias.
    pub fn is_kind_namespaced(&self, alias: &str) -> Option<bool> {
        self.is_namespaced(&self.grant.source(alias, None).ok()?)
    }

    /// The name of the kind with this alias.
    pub fn kind_name(&self, alias: &str) -> Option<String> {
        Some(self.grant.kind(&self.grant.source(alias, None).ok()?).kind.clone())
    }

    /// Whether the kind with this alias has the `status` subresource, where that is known.
    pub fn has_status(&self, alias: &str) -> Option<bool> {
        Some(self.definition(&self.grant.source(alias, None).ok()?)?.has_status)
    }

    /// How a kind is defined, as its view says.
    pub fn definition(&self, source: &Source) -> Option<Arc<Definition>> {
        self.view.definition(source)
    }

    /// Whether the reconciled object is being deleted, or has left its controller's selector.
    fn is_cleanup(&self) -> bool {
        self.primary().is_some_and(|object| object.is_deleting() || !self.selected())
    }

    /// Its bounds.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    fn hand_out_text(&mut self, text: String) -> Result<String, Overrun> {
        self.hand_out(text.len()).map(|()| text)
    }

    fn primary(&self) -> Option<&Arc<Object>> {
        self.input.subject.as_ref()?.object.as_ref()
    }

    fn primary_target(&self) -> Option<Target> {
        let subject = self.input.subject.as_ref()?;
        Some(Target {
            source: self.grant.manifest.primary_source(subject.controller),
            key: subject.key.clone(),
        })
    }

    fn namespace(&self) -> Option<Arc<str>> {
        self.home.clone()
    }

    /// For a webhook: reads start in the namespace of its request.
    pub(crate) fn read_in(&mut self, namespace: Option<&str>) {
        self.home = namespace.filter(|name| !name.is_empty()).map(Into::into);
    }

    /// For a conversion: every read is denied.
    pub(crate) fn read_nothing(&mut self) {
        self.view = Arc::new(Blind::CONVERSION);
    }

    /// The reconciled object as JSON.
    pub fn object(&mut self) -> Result<Option<String>, Overrun> {
        let fields = self.input.subject.as_ref().and_then(|it| self.grant.manifest.shown_to(it.controller));
        self.primary()
            .map(|object| fields.map_or_else(|| object.shown().into(), |fields| fields.of(object.shown())))
            .map(|text| self.hand_out_text(text))
            .transpose()
    }

    /// Whether the reconciled object matches its controller's selector.
    pub fn selected(&self) -> bool {
        let (Some(subject), Some(object)) = (&self.input.subject, self.primary()) else { return false };
        self.grant.manifest.controllers[subject.controller].selects(object)
    }

    /// The policy's settings as JSON.
    pub fn settings(&mut self) -> Result<String, Overrun> {
        self.hand_out_text(self.grant.settings.clone())
    }

    /// The previous pass's failed writes as JSON.
    pub fn last_failures(&mut self) -> Result<String, Overrun> {
        self.hand_out_text(serde_json::json!(self.input.last_failures).to_string())
    }

    /// The names of the policy's member clusters.
    pub fn clusters(&self) -> Vec<String> {
        self.grant.clusters.clone()
    }

    /// The next bytes of the pass's randomness.
    pub fn random(&mut self, length: u32) -> Result<Vec<u8>, Overrun> {
        Overrun::check(length as usize, 1 << 16, "random bytes in one call")?;
        self.hand_out(length as usize)?;
        let mut bytes = vec![0; length as usize];
        self.random.fill(&mut bytes);
        Ok(bytes)
    }

    /// Makes an HTTP call.
    pub async fn send(
        &mut self,
        mut request: http::Request,
    ) -> Result<Result<http::Response, http::SendError>, Overrun> {
        if self.input.subject.is_none() {
            return Ok(Err(http::SendError::Denied("only a reconcile pass may call out".into())));
        }
        self.count_request(&request)?;
        request.is_read_only = self.view.is_read_only(&request);
        let reply = match request.check() {
            Ok(_) => self.view.send(request.clone()).await,
            Err(invalid) => Err(request.denied(invalid)),
        };
        let bytes = reply.as_ref().map_or_else(|error| error.to_string().len(), http::Response::bytes);
        self.keep(size_of::<Call>() + bytes)?;
        self.hand_out(bytes)?;
        self.calls.push((request, reply.clone()));
        Ok(reply)
    }

    /// Plans an Event and returns its number. The guest may go on to change it with [`Self::event`].
    pub fn emit(&mut self, reason: String, message: String) -> Result<usize, Overrun> {
        self.accept(reason.len() + message.len())?;
        Overrun::check(self.draft.events.len() + 1, self.limits.events, "planned events")?;
        self.draft.events.push(Event { reason, message, ..Event::default() });
        Ok(self.draft.events.len() - 1)
    }

    /// Changes a planned Event by adding `bytes` to it.
    pub fn event(
        &mut self,
        event: usize,
        bytes: usize,
        change: impl FnOnce(&mut Event),
    ) -> Result<(), Overrun> {
        self.accept(bytes + size_of::<String>())?;
        self.draft.events.get_mut(event).map(change);
        Ok(())
    }

    /// Asks for another pass no later than `time`.
    pub fn wake_at(&mut self, time: u64) {
        self.draft.wake_at = Some(self.draft.wake_at.map_or(time, |earlier| earlier.min(time)));
    }

    /// Has the pass count as failed once its plan is carried out. Reasons add up.
    pub fn retry(&mut self, reason: String) -> Result<(), Overrun> {
        self.accept(reason.len() + size_of::<String>())?;
        self.draft.retry.push(reason);
        Ok(())
    }
}
