//! The leader's side: answering the requests labelled with its shard, and deleting those left behind.

use std::{collections::HashMap, sync::Arc, time::Duration};

use serde_json::json;
use tenon_api::{
    ExplanationSpec, HOST_MANAGER, MAX_TTL_SECONDS, RecordingSpec, RequestStatus, SHARD_LABEL, request_type,
};
use tenon_engine::{Cluster, Reflector, Scope};
use tenon_model::{
    Object,
    plan::Deletion,
    printable,
    write::{ApiError, Guard, Request},
};
use tokio::{
    sync::Semaphore,
    time::{Instant, sleep, sleep_until, timeout_at},
};
use tokio_util::task::AbortOnDropHandle;
use tracing::{info, warn};

use crate::{Context, context::pack, error::AnswerError};

/// Requests of one kind that may be open at once. Each may hold a pass's objects, and then its answer.
const MAX_OPEN: usize = 16;
/// Tries of each write.
const ATTEMPTS: u32 = 4;

/// Answers requests until it is dropped, which must happen when the host stops leading.
///
/// Without the CRDs or the rights, its watches keep trying.
pub async fn serve(context: Arc<Context>) {
    futures::future::join(watch(&context, false), watch(&context, true)).await;
}

/// Handles the requests of one kind.
struct RequestHandler {
    context: Arc<Context>,
    is_recording: bool,
    requests: Reflector,
    slots: Semaphore,
    /// Compressing takes one thread at most.
    packer: Arc<Semaphore>,
}

async fn watch(context: &Arc<Context>, is_recording: bool) {
    let Ok(selector) = format!("{SHARD_LABEL}={}", context.shard).parse() else { return };
    let scope = Scope::new(request_type(is_recording), Some(context.namespace.as_str().into()), selector);
    // A cache of its own keeps these out of the figures about what policies watch.
    let requests =
        Reflector::open(&Arc::default(), &(Arc::new(context.connection.clone()) as Arc<dyn Cluster>), scope);
    let (slots, packer) = (Semaphore::new(MAX_OPEN), Semaphore::new(1).into());
    let handler =
        Arc::new(RequestHandler { context: context.clone(), is_recording, requests, slots, packer });
    let (mut changes, mut tasks) = (handler.requests.changes(), HashMap::new());
    loop {
        // The task of a request that is gone is dropped, and so cancelled.
        let each = handler.requests.list().into_iter().map(|request| {
            let uid = request.uid().to_owned();
            let task = tasks.remove(&uid);
            (
                uid,
                task.unwrap_or_else(|| AbortOnDropHandle::new(tokio::spawn(handler.clone().handle(request)))),
            )
        });
        tasks = each.collect();
        if changes.changed().await.is_err() {
            return;
        }
    }
}

impl RequestHandler {
    async fn handle(self: Arc<Self>, request: Arc<Object>) {
        let ttl = request.field("/spec/ttlSeconds").unwrap_or(60).min(MAX_TTL_SECONDS);
        let (end, slot) = (Instant::now() + Duration::from_secs(ttl.into()), self.slots.try_acquire());
        // An earlier leader may have answered.
        let status: RequestStatus = request.field("/status").unwrap_or_default();
        if status.answer.is_none() && status.error.is_none() {
            let answer = match &slot {
                Ok(_) => timeout_at(end, self.answer(&request)).await.unwrap_or(Err(AnswerError::TimedOut)),
                Err(_) => Err(AnswerError::TooManyRequests(MAX_OPEN)),
            };
            let refusal = |error: AnswerError| RequestStatus {
                error: Some(printable(&error.to_string(), 2000)),
                ..RequestStatus::default()
            };
            let reply = answer.map_or_else(refusal, |answer| RequestStatus {
                answer: Some(answer),
                ..RequestStatus::default()
            });
            // The API server may take less than etcd usually does.
            if let Err(error) = self.reply(&request, reply).await
                && let Err(error) = self.reply(&request, refusal(AnswerError::Store(error))).await
            {
                warn!(request = %request.key(), %error, "cannot answer a request");
            }
        }
        sleep_until(end).await;
        let delete = Request::Delete { guard: Guard::uid(request.uid()), how: Deletion::default() };
        if let Err(error) = self.write(&request, &delete).await {
            warn!(request = %request.key(), %error, "cannot delete a request");
        }
    }

    async fn answer(&self, request: &Object) -> Result<String, AnswerError> {
        let spec: ExplanationSpec = request.field("/spec").ok_or(AnswerError::Unreadable)?;
        let ((subject, status), mut saved) = (self.context.find(&spec)?, None);
        if self.is_recording {
            let RecordingSpec { public_key, wait, .. } =
                request.field("/spec").ok_or(AnswerError::Unreadable)?;
            let recording = subject.record(wait)?;
            self.reply(request, RequestStatus { waiting: Some(true), ..RequestStatus::default() })
                .await
                .map_err(AnswerError::Store)?;
            let (recording, module) = self.context.complete(&status, recording.await?).await;
            info!(policy = spec.policy, object = %recording.key, request = %request.key(), "recorded a pass");
            saved = Some((recording, module, public_key));
        }
        let (history, turn) = (subject.history()?, self.packer.clone().acquire_owned().await);
        let packing = tokio::task::spawn_blocking(move || (pack(&history, saved), turn).0);
        packing.await?
    }

    async fn reply(&self, request: &Object, reply: RequestStatus) -> Result<(), ApiError> {
        let patch = Request::Patch { body: json!({"status": reply}), subresource: Some("status".into()) };
        self.write(request, &patch).await
    }

    async fn write(&self, request: &Object, write: &Request) -> Result<(), ApiError> {
        let mut attempt = 1;
        loop {
            match self.requests.write(&self.context.connection, request, HOST_MANAGER, write).await {
                Err(error) if attempt < ATTEMPTS && (error.is_uncertain() || error.code == 429) => {
                    sleep(Duration::from_millis(250) * attempt).await;
                }
                // The asker has deleted it.
                Err(error) if error.code != 404 => return Err(error),
                _ => return Ok(()),
            }
            attempt += 1;
        }
    }
}
