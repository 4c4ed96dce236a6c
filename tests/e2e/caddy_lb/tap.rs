//! A proxy in front of Caddy's admin API. It notes the policy's calls, and can hold them or get in ahead of them.

use std::sync::Arc;

use anyhow::Result;
use axum::{
    Router,
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use reqwest::{Method, StatusCode, header};
use tenon_tests::http_client;
use tokio::{net::TcpListener, sync::watch, task::JoinHandle};

#[derive(Clone, Debug)]
pub(super) struct Call {
    pub(super) method: Method,
    pub(super) path: String,
    pub(super) body: String,
    pub(super) status: StatusCode,
}

#[derive(Default)]
pub(super) struct Notes {
    /// While this is set, calls wait.
    pub(super) hold: bool,
    /// While this is set, the listener is edited just before each write to its upstreams.
    pub(super) meddle: bool,
    pub(super) arrived: usize,
    pub(super) answered: Vec<Call>,
}

#[derive(Clone)]
struct Relay {
    caddy: String,
    notes: Arc<watch::Sender<Notes>>,
}

pub(super) struct Tap {
    pub(super) url: String,
    notes: Arc<watch::Sender<Notes>>,
    task: JoinHandle<()>,
}

impl Tap {
    pub(super) async fn start(caddy: String) -> Result<Self> {
        let (listener, notes) =
            (TcpListener::bind("127.0.0.1:0").await?, Arc::<watch::Sender<Notes>>::default());
        let answer = async |State(relay): State<Relay>, request: Request| {
            let failed = |error| (StatusCode::BAD_GATEWAY, format!("{error:#}")).into_response();
            relay.forward(request).await.unwrap_or_else(failed)
        };
        let router = Router::new().fallback(answer).with_state(Relay { caddy, notes: notes.clone() });
        let url = format!("http://{}", listener.local_addr()?);
        Ok(Self { url, notes, task: tokio::spawn(async { drop(axum::serve(listener, router).await) }) })
    }

    pub(super) fn set(&self, change: impl FnOnce(&mut Notes)) {
        self.notes.send_modify(change);
    }

    pub(super) fn arrived(&self) -> usize {
        self.notes.borrow().arrived
    }

    /// The answered calls other than GETs.
    pub(super) fn writes(&self) -> Vec<Call> {
        self.notes.borrow().answered.iter().filter(|call| call.method != Method::GET).cloned().collect()
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Relay {
    async fn forward(&self, request: Request) -> Result<Response> {
        let (mut head, body) = request.into_parts();
        let (path, body) = (head.uri.path().to_owned(), axum::body::to_bytes(body, 1 << 20).await?);
        self.notes.send_modify(|notes| notes.arrived += 1);
        let meddle = self.notes.subscribe().wait_for(|notes| !notes.hold).await?.meddle;
        if let Some(listener) = path.strip_suffix("/routes/0/handle/0/upstreams")
            && meddle
            && head.method == Method::PATCH
        {
            let timeout = format!("{}s", 60 + self.notes.borrow().arrived);
            let edit = http_client()?.post(format!("{}{listener}/read_timeout", self.caddy)).json(&timeout);
            edit.send().await?.error_for_status()?;
        }

        head.headers.remove(header::HOST);
        let request = http_client()?.request(head.method.clone(), format!("{}{path}", self.caddy));
        let reply = request.headers(head.headers).body(body.clone()).send().await?;
        let (status, mut headers) = (reply.status(), reply.headers().clone());
        headers.remove(header::TRANSFER_ENCODING);
        let call = Call { method: head.method, path, body: String::from_utf8_lossy(&body).into(), status };
        self.notes.send_modify(|notes| notes.answered.push(call));
        Ok((status, headers, reply.bytes().await?).into_response())
    }
}
