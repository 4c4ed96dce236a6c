//! The log, on standard error.

use std::io::{IsTerminal, stderr};

use tracing_subscriber::EnvFilter;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub(crate) enum Format {
    /// For people
    #[default]
    Text,
    /// One flat object on each line
    Json,
}

pub(crate) fn start(format: Format) {
    // kube logs each failed connection, which the host reports itself, once and with its context.
    let chosen = std::env::var("RUST_LOG").ok().filter(|chosen| !chosen.is_empty()).unwrap_or("info".into());
    let filter = EnvFilter::builder().parse_lossy(format!("kube_client=off,{chosen}"));
    let log =
        tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr).log_internal_errors(false);
    let colour = stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    match format {
        Format::Text => log.with_target(false).with_ansi(colour).init(),
        Format::Json => log.json().flatten_event(true).with_current_span(false).with_span_list(false).init(),
    }
}
