//! A proxy on loopback between one host, or one shard, and the API server. It notes what passes, and injects faults.

mod throttle;
mod upstream;
mod watches;
mod writes;

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use axum::{
    Json, Router,
    body::Body,
    extract::{Request, State},
    http::{Method, StatusCode},
    response::{IntoResponse, Response},
    serve::ListenerExt,
};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tenon_tests::{Cluster, Launch, POLICY};
use tokio::{
    net::TcpListener,
    sync::{Mutex, watch},
    task::JoinHandle,
};

use self::upstream::Call;
pub(super) use self::{upstream::Upstream, writes::Write};
use super::fault::{Fault, WriteId};

#[derive(Default)]
pub(super) struct Notes {
    pub(super) stage: &'static str,
    pub(super) has_hit_write: bool,
    pub(super) has_hit_watch: bool,
    /// The watches that are open.
    pub(super) watches: usize,
    /// The writes that succeeded, without Events and Leases.
    pub(super) writes: Vec<Write>,
    /// The name in each watch event, by stage and resource.
    pub(super) events: BTreeMap<(&'static str, String), Vec<String>>,
    /// The size of all lists and watch events, by resource.
    pub(super) bytes: BTreeMap<String, usize>,
    /// Someone else's changes that a write undid.
    pub(super) lost_updates: Vec<String>,
    /// Requests that did not reach the API server because it was away.
    pub(super) unanswered: usize,
    /// A reply is held back, and no write passes, until [`Proxy::thaw`].
    pub(super) is_frozen: bool,
    /// Counts thaws. A write that arrived before one is dropped.
    era: usize,
    is_writing: bool,
    /// The writes that have met the fault.
    struck: BTreeSet<WriteId>,
    /// Watches that are holding events back.
    lagging: usize,
    cut: Option<watches::Cut>,
    throttled_at: Option<Instant>,
    /// When the host last wrote, or was sent an event.
    pub(super) active_at: Option<Instant>,
}

impl Notes {
    /// Whether the host has been told all that the API server has said.
    pub(super) fn is_abreast(&self) -> bool {
        self.lagging == 0 && self.cut.is_none()
    }

    /// Whether there have been just this many writes, and no other is under way.
    pub(super) fn has_rested_at(&self, writes: usize) -> bool {
        self.writes.len() == writes && !self.is_writing && !self.is_frozen
    }

    pub(super) fn quiet_for(&self) -> Duration {
        self.active_at.filter(|_| !self.is_writing).map_or(Duration::ZERO, |time| time.elapsed())
    }
}

struct Relay {
    upstream: Upstream,
    of_writes: Option<Fault>,
    of_watches: Option<Fault>,
    notes: watch::Sender<Notes>,
    /// Writes pass one at a time, so that "after this write" means before any other.
    turn: Mutex<()>,
}

pub(super) struct Proxy {
    relay: Arc<Relay>,
    kubeconfig: NamedTempFile,
    task: JoinHandle<()>,
}

impl Proxy {
    pub(super) async fn start(cluster: &Cluster, upstream: Upstream, fault: Option<Fault>) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let kubeconfig = cluster.kubeconfig_through(&format!("http://{}", listener.local_addr()?))?;

        let [of_writes, of_watches] = [false, true].map(|of_watches| {
            fault.iter().flat_map(Fault::parts).find(|part| part.is_of_watches() == of_watches).cloned()
        });
        let (notes, turn) = (watch::Sender::default(), Mutex::default());
        let relay = Arc::new(Relay { upstream, of_writes, of_watches, notes, turn });
        let router = Router::new().fallback(answer).with_state(relay.clone());
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let task = tokio::spawn(async { drop(axum::serve(listener, router).await) });
        Ok(Self { relay, kubeconfig, task })
    }

    /// Leads to the proxy, which has no credentials of its own.
    pub(super) fn kubeconfig(&self) -> &Path {
        self.kubeconfig.path()
    }

    /// Makes a host go through the proxy. It then prints its log only where a run explains a failure.
    pub(super) fn route(&self, host: Launch) -> Launch {
        host.args(["--kubeconfig".as_ref(), self.kubeconfig().as_os_str()]).quiet()
    }

    pub(super) fn notes(&self) -> watch::Ref<'_, Notes> {
        self.relay.notes.borrow()
    }

    pub(super) async fn until(&self, holds: impl FnMut(&Notes) -> bool) {
        drop(self.relay.notes.subscribe().wait_for(holds).await);
    }

    pub(super) fn enter(&self, stage: &'static str) {
        self.relay.notes.send_modify(|notes| (notes.stage, notes.active_at) = (stage, Some(Instant::now())));
    }

    /// Whether each fault has met a request or an event.
    pub(super) fn has_fired(&self) -> bool {
        let notes = self.notes();
        (self.relay.of_writes.is_none() || notes.has_hit_write)
            && (self.relay.of_watches.is_none() || notes.has_hit_watch)
    }

    /// Forgets the writes that a restore has undone, which are all but the first `kept`.
    pub(super) fn rewind(&self, kept: usize) {
        self.relay.notes.send_modify(|notes| {
            notes.has_hit_write |= notes.writes.len() > kept;
            notes.writes.truncate(kept);
        });
    }

    /// Breaks the connections of the held reply and of the writes behind it, and lets later ones pass.
    pub(super) fn thaw(&self) {
        self.relay.notes.send_modify(|notes| (notes.is_frozen, notes.era) = (false, notes.era + 1));
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.thaw();
        self.task.abort();
    }
}

async fn answer(State(relay): State<Arc<Relay>>, request: Request) -> Response {
    let Ok(call) = Call::read(request).await else { return hang_up() };
    if let Some(refusal) = relay.throttle(&call) {
        return refusal;
    }
    // In a task of its own, so that a write is seen through and noted even if its host dies.
    let answer = tokio::spawn(async move {
        let answer = match call.method {
            // Operators see the policies of all runs, which must not count as activity in this one.
            Method::GET if call.resource == POLICY.plural => relay.stream(&call).await,
            Method::GET if call.name.is_empty() => relay.collection(call).await,
            Method::GET => relay.pass_on(&call).await,
            // A dry run of a deletion is how the host reads an object that it may not get.
            Method::DELETE if call.query.contains("dryRun=All") => relay.pass_on(&call).await,
            _ if ["events", "leases"].contains(&&*call.resource) => relay.pass_on(&call).await,
            // Asking about rights stores nothing.
            _ if call.resource.ends_with("reviews") => relay.pass_on(&call).await,
            _ => relay.write(&call).await,
        };
        answer.inspect_err(|_| relay.notes.send_modify(|notes| notes.unanswered += 1)).ok()
    });
    answer.await.ok().flatten().unwrap_or_else(hang_up)
}

impl Relay {
    async fn pass_on(&self, call: &Call) -> Result<Response> {
        Ok(self.upstream.fetch(call).await?.into_response())
    }

    async fn stream(&self, call: &Call) -> Result<Response> {
        let reply = self.upstream.open(call).await?;
        Ok((reply.status(), Body::new(reqwest::Body::from(reply))).into_response())
    }
}

/// A body that fails makes the server close the connection.
fn hang_up() -> Response {
    let broken = futures::stream::iter([Err::<Vec<u8>, _>(io::Error::other("hung up"))]);
    (StatusCode::BAD_GATEWAY, Body::from_stream(broken)).into_response()
}

fn status(code: u16) -> Value {
    let reason = match code {
        409 => "Conflict",
        410 => "Expired",
        429 => "TooManyRequests",
        _ => "InternalError",
    };
    json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": "injected"})
}

fn refusal(code: u16) -> Response {
    (StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), Json(status(code)))
        .into_response()
}
