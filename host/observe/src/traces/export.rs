//! Sending batches, and saying seldom that it does not work.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use opentelemetry_http::{Bytes, HttpClient, HttpError, Request, Response};
use opentelemetry_otlp::{Protocol, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::{
    Resource,
    error::{OTelSdkError, OTelSdkResult},
    trace::{SpanData, SpanExporter},
};
use parking_lot::Mutex;
use tenon_model::root_cause;
use tracing::warn;

use super::{
    TracesError,
    settings::{Endpoint, exporter_variable},
};

/// The least time between two warnings.
const QUIET: Duration = Duration::from_secs(60);

/// Spans that are queued or on their way. The SDK's own queue would drop single spans, and say nothing.
#[derive(Debug)]
pub(super) struct Backlog {
    capacity: usize,
    spans: AtomicUsize,
    /// Since the last warning.
    lost: AtomicUsize,
}

impl Backlog {
    pub(super) fn new(capacity: usize) -> Self {
        Self { capacity, spans: AtomicUsize::new(0), lost: AtomicUsize::new(0) }
    }

    /// Makes room for a whole trace, or counts it as lost.
    pub(super) fn reserve(&self, spans: usize) -> bool {
        let fits = self.spans.fetch_add(spans, Relaxed) + spans <= self.capacity;
        if !fits {
            self.release(spans);
            self.lost.fetch_add(spans, Relaxed);
        }
        fits
    }

    pub(super) fn release(&self, spans: usize) {
        self.spans.fetch_sub(spans, Relaxed);
    }

    /// Reports what no warning has covered.
    pub(super) fn close(&self) {
        let spans = self.spans.load(Relaxed) + self.lost.swap(0, Relaxed);
        if spans > 0 {
            warn!(spans, "stopping with traces unsent");
        }
    }
}

/// Keeps the reason why the last request got no reply, which the OTLP exporter reduces to "network error".
#[derive(Debug)]
struct Client {
    inner: reqwest::blocking::Client,
    no_reply: Arc<Mutex<Option<String>>>,
}

#[async_trait::async_trait]
impl HttpClient for Client {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let result = self.inner.send_bytes(request).await;
        // Only the innermost cause, since the outer ones quote the URL.
        *self.no_reply.lock() = result.as_ref().err().map(|error| root_cause(&**error).to_string());
        result
    }
}

#[derive(Debug)]
pub(super) struct Exporter {
    otlp: opentelemetry_otlp::SpanExporter,
    /// The endpoint without its credentials, path and query.
    collector: String,
    backlog: Arc<Backlog>,
    no_reply: Arc<Mutex<Option<String>>>,
    warned: Mutex<Option<Instant>>,
}

impl Exporter {
    pub(super) fn new(endpoint: &Endpoint, backlog: Arc<Backlog>) -> Result<Self, TracesError> {
        if let Some((variable, _)) =
            exporter_variable("PROTOCOL").filter(|(_, value)| value != "http/protobuf")
        {
            warn!(variable, "traces are sent as http/protobuf, whatever this variable says");
        }
        let no_reply = Arc::default();
        let build = || {
            opentelemetry_otlp::SpanExporter::builder()
                .with_http()
                .with_protocol(Protocol::HttpBinary)
                .with_endpoint(endpoint.0.as_str())
                .with_http_client(Client { inner: endpoint.client()?, no_reply: Arc::clone(&no_reply) })
                .build()
                .map_err(|error| TracesError(format!("cannot export traces: {error}")))
        };
        // The client blocks, so it is built on this thread, and used and dropped on the SDK's.
        let otlp = std::thread::scope(|scope| scope.spawn(build).join())
            .map_err(|_| TracesError("cannot start the exporter of traces".into()))??;
        let collector = endpoint.0.origin().ascii_serialization();
        Ok(Self { otlp, collector, backlog, no_reply, warned: Mutex::default() })
    }

    fn complain(&self, result: &OTelSdkResult) {
        let mut warned = self.warned.lock();
        if self.backlog.lost.load(Relaxed) == 0 || warned.is_some_and(|at| at.elapsed() < QUIET) {
            return;
        }
        *warned = Some(Instant::now());
        let cause = match result {
            Ok(()) => "the queue was full, or an earlier batch failed".into(),
            Err(OTelSdkError::InternalFailure(cause)) => {
                self.no_reply.lock().take().unwrap_or_else(|| cause.clone())
            }
            Err(error) => error.to_string(),
        };
        warn!(
            collector = self.collector,
            spans = self.backlog.lost.swap(0, Relaxed),
            cause,
            "dropping traces"
        );
    }
}

impl SpanExporter for Exporter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let spans = batch.len();
        let result = self.otlp.export(batch).await;
        self.backlog.release(spans);
        if result.is_err() {
            self.backlog.lost.fetch_add(spans, Relaxed);
        }
        self.complain(&result);
        result
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.otlp.shutdown_with_timeout(timeout)
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.otlp.set_resource(resource);
    }
}
