//! Reading and writing one `ReconcilePolicy`, and reporting on it.

use std::{
    ops::Deref,
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use serde_json::json;
use tenon_api::{ConditionType, FINALIZER, HOST_MANAGER, Reach, Reason, Status, policy_type, set_finalizers};
use tenon_engine::EventLog;
use tenon_model::{
    Object, json,
    plan::Event,
    write::{ApiError, Request},
};
use tenon_observe::PolicyMetrics;
use tracing::warn;

use crate::{
    fence::{Fence, Fenced},
    host::Host,
    rules::{
        Snapshot,
        conditions::{self, Failures, Progress, Readiness},
        shard::{Assignment, assignment},
    },
};

/// An older CRD drops `status.reach`, and is offered it again only this often.
const REACH_RETRY: Duration = Duration::from_secs(300);

/// Dereferences to the version that it last read or wrote. Every write is guarded by that version and by the fence.
pub(super) struct PolicyClient {
    pub(super) host: Arc<Host>,
    pub(super) fence: Fence,
    pub(super) metrics: Arc<PolicyMetrics>,
    events: EventLog,
    snapshot: Snapshot,
    /// When the API server last dropped `reach`.
    reach_sent_at: Option<Instant>,
}

impl Deref for PolicyClient {
    type Target = Snapshot;

    fn deref(&self) -> &Snapshot {
        &self.snapshot
    }
}

impl PolicyClient {
    pub(super) fn new(
        host: Arc<Host>,
        fence: Fence,
        metrics: Arc<PolicyMetrics>,
        object: Arc<Object>,
    ) -> Self {
        Self {
            host,
            fence,
            metrics,
            events: EventLog::default(),
            snapshot: Snapshot::new(object),
            reach_sent_at: None,
        }
    }

    /// Whether no newer version has been seen.
    pub(super) fn is_current(&self) -> bool {
        self.host
            .policies
            .get(self.object.key())
            .is_some_and(|latest| latest.version() == self.object.version())
    }

    /// Takes in the latest version. Returns whether the policy still exists, and is this shard's concern.
    pub(super) fn refresh(&mut self) -> bool {
        let latest = self.host.policies.get(self.object.key());
        let Some(latest) = latest.filter(|latest| latest.uid() == self.object.uid()) else { return false };
        if latest.version() != self.object.version() {
            self.snapshot = Snapshot::new(latest);
        }
        assignment(&self.object, &self.host.config.shard) != Assignment::Elsewhere
    }

    /// Writes nothing if `edit` changes nothing.
    pub(super) async fn edit_status(&mut self, edit: impl FnOnce(&mut Status)) -> Result<(), ApiError> {
        let mut status = self.status.clone();
        edit(&mut status);
        let Some(patch) = json::difference(&json!(self.status), &json!(status)) else { return Ok(()) };
        let body =
            json!({"metadata": {"resourceVersion": self.object.version().to_string()}, "status": patch});
        self.write(Request::Patch { body, subresource: Some("status".into()) }).await
    }

    pub(super) fn has_finalizer(&self) -> bool {
        self.object.finalizers().iter().any(|name| name == FINALIZER)
    }

    /// Makes sure that the policy does not go before its passes have ended and its `deletionPolicy` is met.
    pub(super) async fn add_finalizer(&mut self) -> Result<(), ApiError> {
        if self.has_finalizer() {
            return Ok(());
        }
        let (object, ours) = (&self.object, FINALIZER.to_owned());
        self.write(set_finalizers(object, object.finalizers().iter().chain([&ours]))).await
    }

    pub(super) async fn remove_finalizer(&mut self) -> Result<(), ApiError> {
        let object = &self.object;
        self.write(set_finalizers(object, object.finalizers().iter().filter(|name| *name != FINALIZER))).await
    }

    /// Goes on from the reply, never from a later version: the turn has not looked at that one's edits.
    async fn write(&mut self, request: Request) -> Result<(), ApiError> {
        let write = self.host.policies.write(&self.host.connection, &self.object, HOST_MANAGER, &request);
        if let Some(object) = self.fence.write(write).await? {
            self.snapshot = Snapshot::new(object);
        }
        Ok(())
    }

    /// Sets the conditions and the metric, and sends an Event if they say something new.
    pub(super) async fn report(
        &mut self,
        readiness: Readiness,
        failures: Failures,
        (paused_count, paused): (usize, Vec<String>),
        reach: Option<&Reach>,
    ) -> Result<(), ApiError> {
        let (generation, is_news) =
            (self.generation(), readiness.is_news(self.status.condition(ConditionType::Ready)));
        self.metrics.set_ready(readiness.progress == Progress::Ready);
        let is_dropped =
            self.status.reach.is_none() && self.reach_sent_at.is_some_and(|at| at.elapsed() < REACH_RETRY);
        let reach = reach.filter(|_| !is_dropped);
        self.edit_status(|status| {
            if reach.is_some() {
                status.reach = reach.cloned();
            }
            (status.paused_count, status.paused) = (paused_count.try_into().ok(), paused);
            conditions::set(status, generation, &readiness, failures, Timestamp::now())
        })
        .await?;
        if reach.is_some() && self.status.reach.is_none() {
            self.reach_sent_at = Some(Instant::now());
        }
        let Readiness { progress, reason, message } = readiness;
        if is_news && progress == Progress::Stalled {
            warn!(policy = self.name(), reason = reason.to_string(), detail = message, "policy not ready");
            self.warning_event(reason, message).await;
        } else if is_news {
            self.normal_event(reason, message).await;
        }
        Ok(())
    }

    pub(super) async fn normal_event(&mut self, reason: Reason, message: String) {
        self.send(Event { reason: reason.to_string(), message, ..Event::default() }).await;
    }

    pub(super) async fn warning_event(&mut self, reason: Reason, message: String) {
        self.send(Event { reason: reason.to_string(), message, warning: true, ..Event::default() }).await;
    }

    async fn send(&mut self, event: Event) {
        let cluster = Fenced(self.fence.clone(), Arc::new(self.host.connection.clone()));
        let (policy, event) = (&self.snapshot, Event { component: Some(HOST_MANAGER.into()), ..event });
        self.events.send(&cluster, policy.name(), (&policy_type(), &policy.object), vec![event]).await;
    }
}
