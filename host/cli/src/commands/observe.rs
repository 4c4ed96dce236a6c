//! The flags for metrics, health routes and traces.

use std::{net::SocketAddr, sync::Arc};

use anyhow::{Context, Result};
use tenon_observe::{Health, Traces};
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
}

impl ObserveFlags {
    /// The bound port, if one was asked for. The caller runs it.
    pub(crate) fn health(&self) -> Result<Option<Health>> {
        let Some(address) = self.metrics_address else { return Ok(None) };
        let health = Health::bind(address)
            .with_context(|| format!("--metrics-address: cannot listen on {address}"))?;
        info!(address = %health.address(), "serving metrics");
        Ok(Some(health))
    }

    /// The exporter, if an endpoint was given. The caller shuts it down after the last pass.
    pub(crate) fn traces(&self) -> Result<Option<Arc<Traces>>> {
        Ok(match &self.otlp_endpoint {
            Some(endpoint) => Some(Traces::new(endpoint).context("--otlp-endpoint")?),
            None => Traces::from_env()?,
        })
    }
}
