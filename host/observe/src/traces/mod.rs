//! One trace for each pass, sent to an OpenTelemetry collector.

mod export;
mod settings;
mod spans;

use std::{sync::Arc, time::Duration};

use opentelemetry::{
    InstrumentationScope,
    trace::{Span, SpanId, TraceId, Tracer, TracerProvider},
};
use opentelemetry_sdk::trace::{
    BatchConfigBuilder, BatchSpanProcessor, IdGenerator, RandomIdGenerator, SdkTracer, SdkTracerProvider,
};
use tenon_engine::{Observer, Report, Trace};

use self::{
    export::{Backlog, Exporter},
    settings::Endpoint,
};

/// How long [`Traces::shutdown`] waits for the collector.
const FLUSH: Duration = Duration::from_secs(2);

/// Exports passes as OTLP over HTTP, from a thread of its own. Traces that find its queue full are dropped.
pub struct Traces {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
    /// Exports nothing. It has the same sampler, which goes by the id, and so tells which ids will be exported.
    chooser: SdkTracer,
    backlog: Arc<Backlog>,
}

/// Why traces cannot be exported as asked.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TracesError(String);

impl Traces {
    /// Exports to `/v1/traces` under this URL. The `OTEL_*` variables decide the rest.
    pub fn new(endpoint: &str) -> Result<Arc<Self>, TracesError> {
        Self::start(&Endpoint::under(endpoint)?)
    }

    /// Exports to the endpoint that the `OTEL_*` variables name, if they name one.
    pub fn from_env() -> Result<Option<Arc<Self>>, TracesError> {
        Endpoint::from_env(settings::variable)?.as_ref().map(Self::start).transpose()
    }

    fn start(endpoint: &Endpoint) -> Result<Arc<Self>, TracesError> {
        let capacity = settings::queue_size()?;
        let backlog = Arc::new(Backlog::new(capacity));
        let batches = BatchSpanProcessor::builder(Exporter::new(endpoint, backlog.clone())?)
            .with_batch_config(BatchConfigBuilder::default().with_max_queue_size(capacity).build())
            .build();
        let provider = SdkTracerProvider::builder()
            .with_span_processor(batches)
            .with_id_generator(ChosenIds)
            .with_resource(settings::resource())
            .build();
        let scope = InstrumentationScope::builder("tenon").with_version(env!("CARGO_PKG_VERSION")).build();
        let chooser = SdkTracerProvider::builder().build().tracer("tenon");
        Ok(Arc::new(Self { tracer: provider.tracer_with_scope(scope), chooser, provider, backlog }))
    }

    /// Sends what is queued, waiting two seconds at most. Later passes are not traced.
    pub async fn shutdown(&self) {
        let provider = self.provider.clone();
        let _reported_below =
            tokio::task::spawn_blocking(move || provider.shutdown_with_timeout(FLUSH)).await;
        self.backlog.close();
    }
}

impl Drop for Traces {
    fn drop(&mut self) {
        // Left to itself, the provider would block this thread while it flushes.
        let _finishes_in_the_background = self.provider.shutdown_with_timeout(Duration::ZERO);
    }
}

/// Gives a trace the id that its pass's log lines have carried.
#[derive(Debug)]
struct ChosenIds;

impl IdGenerator for ChosenIds {
    fn new_trace_id(&self) -> TraceId {
        Trace::current().map_or_else(|| RandomIdGenerator::default().new_trace_id(), |trace| trace.id.into())
    }

    fn new_span_id(&self) -> SpanId {
        RandomIdGenerator::default().new_span_id()
    }
}

impl Observer for Traces {
    fn trace(&self) -> Option<Trace> {
        let span = self.chooser.start("pass");
        let context = span.span_context();
        Some(Trace {
            id: u128::from_be_bytes(context.trace_id().to_bytes()),
            is_sampled: context.is_sampled(),
        })
    }

    fn passed(&self, report: &Report<'_>) {
        let count = spans::count(report);
        if self.backlog.reserve(count) && !spans::record(&self.tracer, report) {
            self.backlog.release(count);
        }
    }
}
