//! A proxy on loopback that answers 429 to the requests that a test picks, and passes on the rest.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use axum::body::Bytes;
use axum::{
    Json, Router,
    body::{Body, to_bytes},
    extract::Request,
    http::{Method, StatusCode, header},
    response::{IntoResponse, Response},
    serve::ListenerExt,
};
use parking_lot::Mutex;
use serde_json::json;
use tempfile::NamedTempFile;
use tenon_tests::{Cluster, http_client_trusting};
use tokio::{net::TcpListener, task::JoinHandle, time::sleep};

/// A busy server queues a request before it refuses it, so those that are sent together are refused together.
const QUEUED: Duration = Duration::from_millis(250);

#[derive(Clone, Debug)]
pub(super) struct Seen {
    pub(super) method: Method,
    /// The path and the query.
    pub(super) target: String,
    /// Only this tells two creates apart.
    body: Bytes,
    pub(super) at: Instant,
    pub(super) is_refused: bool,
}

impl Seen {
    pub(super) fn is_like(&self, other: &Self) -> bool {
        (&self.method, &self.target, &self.body) == (&other.method, &other.target, &other.body)
    }

    /// The value of a parameter of the query. Empty if there is none.
    pub(super) fn parameter(&self, name: &str) -> &str {
        let mut pairs = self.target.split(['?', '&']).filter_map(|pair| pair.split_once('='));
        pairs.find(|(key, _)| *key == name).map_or("", |(_, value)| value)
    }
}

pub(super) struct Front {
    kubeconfig: NamedTempFile,
    seen: Arc<Mutex<Vec<Seen>>>,
    task: JoinHandle<()>,
}

impl Front {
    /// `refuses` is given a request and those before it. `retry_after` is in seconds.
    pub(super) async fn start(
        cluster: &Cluster,
        retry_after: Option<u64>,
        refuses: impl Fn(&Seen, &[Seen]) -> bool + Clone + Send + Sync + 'static,
    ) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let kubeconfig = cluster.kubeconfig_through(&format!("http://{}", listener.local_addr()?))?;
        let client = http_client_trusting([reqwest::Certificate::from_pem(cluster.ca_pem().as_bytes())?])?;
        let (url, seen) = (cluster.url().to_owned(), Arc::<Mutex<Vec<Seen>>>::default());
        let log = seen.clone();
        let router = Router::new().fallback(move |request: Request| async move {
            let (method, target) = (request.method().clone(), request.uri().to_string());
            let (head, body) = request.into_parts();
            let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
            let request = Request::from_parts(head, body.clone().into());
            let is_refused = {
                let (mut log, mut new) =
                    (log.lock(), Seen { method, target, body, at: Instant::now(), is_refused: false });
                new.is_refused = refuses(&new, &log);
                log.push(new.clone());
                new.is_refused
            };
            if is_refused {
                sleep(QUEUED).await;
                return refusal(retry_after);
            }
            pass_on(&client, &url, request).await.unwrap_or_else(|_| StatusCode::BAD_GATEWAY.into_response())
        });
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        Ok(Self { kubeconfig, seen, task: tokio::spawn(async { drop(axum::serve(listener, router).await) }) })
    }

    pub(super) fn kubeconfig(&self) -> &Path {
        self.kubeconfig.path()
    }

    /// Every request so far, in order.
    pub(super) fn seen(&self) -> Vec<Seen> {
        self.seen.lock().clone()
    }
}

impl Drop for Front {
    fn drop(&mut self) {
        self.task.abort();
    }
}

fn refusal(retry_after: Option<u64>) -> Response {
    let status = json!({
        "apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 429,
        "reason": "TooManyRequests", "message": "storage is (re)initializing",
    });
    let header = retry_after.map(|seconds| [(header::RETRY_AFTER, seconds.to_string())]);
    (StatusCode::TOO_MANY_REQUESTS, header, Json(status)).into_response()
}

async fn pass_on(client: &reqwest::Client, url: &str, request: Request) -> Result<Response> {
    let (mut head, body) = request.into_parts();
    head.headers.remove(header::HOST);
    let request = client.request(head.method, format!("{url}{}", head.uri)).headers(head.headers);
    let reply = request.body(to_bytes(body, usize::MAX).await?).send().await?;
    Ok(Response::<reqwest::Body>::from(reply).map(Body::new))
}
