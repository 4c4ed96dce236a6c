//! Metrics, health routes, traces and the memory of passes, and their flags.

use std::{net::SocketAddr, sync::Arc};

use anyhow::{Context, Result};
use tenon_engine::{Cache, Observer};
use tenon_model::units;
use tenon_observe::{Health, Metrics, Readiness, Traces};
use tenon_operator::standalone::Monitor;
use tokio::sync::watch;
use tracing::info;

#[derive(clap::Args)]
pub(crate) struct ObserveFlags {
    /// Serve /metrics, /healthz and /readyz at an address such as 0.0.0.0:8080
    #[arg(long, value_name = "IP:PORT")]
    metrics_address: Option<SocketAddr>,
    // Not clap's `env`: OTEL_EXPORTER_OTLP_TRACES_ENDPOINT ranks between the flag and this variable.
    /// Send a trace of each pass to this OTLP/HTTP collector, such as http://collector:4318
    /// [env: OTEL_EXPORTER_OTLP_ENDPOINT]
    #[arg(long, value_name = "URL")]
    otlp_endpoint: Option<String>,
    /// The memory in which to keep objects' last passes for `tenon explain`; 0 keeps none
    #[arg(long, value_name = "SIZE", default_value = "8Mi", value_parser = explain_memory)]
    explain_memory: usize,
}

/// A number without a unit is bytes, as in `limits.memory`. The floor catches one that was meant as MiB.
fn explain_memory(text: &str) -> Result<usize, &'static str> {
    units::quantity(text)
        .filter(|bytes| *bytes == 0.0 || (1.0..=65_536.0).contains(&(bytes / 1_048_576.0)))
        .map(|bytes| bytes as usize)
        .ok_or("expected 0, or a size from 1Mi to 64Gi")
}

/// A host's metrics, health routes and traces.
pub(crate) struct Telemetry {
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) ready: watch::Sender<Readiness>,
    pub(crate) journal_bytes: usize,
    traces: Option<Arc<Traces>>,
}

impl ObserveFlags {
    /// The routes answer until the process ends, so that a draining host is not taken for a dead one.
    pub(crate) fn start(&self, cache: Arc<Cache>) -> Result<Telemetry> {
        let traces = match &self.otlp_endpoint {
            Some(endpoint) => Some(Traces::new(endpoint).context("--otlp-endpoint")?),
            None => Traces::from_env()?,
        };
        let (metrics, ready) =
            (Metrics::new(cache), watch::Sender::new(Readiness::NotReady("starting".into())));
        if let Some(address) = self.metrics_address {
            let health = Health::bind(address)
                .with_context(|| format!("--metrics-address: cannot listen on {address}"))?;
            info!(address = %health.address(), "serving metrics");
            tokio::spawn(health.run(metrics.clone(), ready.subscribe()));
        }
        Ok(Telemetry { metrics, ready, journal_bytes: self.explain_memory, traces })
    }
}

impl Telemetry {
    /// Who is to be told of every policy's passes.
    pub(crate) fn observers(&self) -> Vec<Arc<dyn Observer>> {
        self.traces.iter().map(|traces| traces.clone() as _).collect()
    }

    pub(crate) fn monitor(&self) -> Monitor {
        Monitor::new(self.metrics.clone(), self.observers(), self.ready.clone(), self.journal_bytes)
    }

    /// Sends the last traces.
    pub(crate) async fn finish(&self) {
        if let Some(traces) = &self.traces {
            traces.shutdown().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::explain_memory;

    #[test]
    fn explain_memory_is_zero_or_a_quantity_in_range() {
        assert_eq!(["0", "1Mi", "1Gi"].map(explain_memory), [Ok(0), Ok(1 << 20), Ok(1 << 30)]);
        for text in ["8", "8m", "8MB", "-1Mi", "65Gi", ""] {
            assert!(explain_memory(text).is_err(), "{text}");
        }
    }
}
