//! The log, on standard error.

use std::io::{self, IsTerminal, Write, stderr};

use tenon_engine::Trace;
use tracing_subscriber::EnvFilter;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub(crate) enum Format {
    /// For people
    #[default]
    Text,
    /// One flat object on each line
    Json,
}

/// Standard error, which is given one whole line at a time. Those of a traced pass gain its trace's id.
struct Lines(Format);

impl Write for Lines {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let traced = Trace::current().filter(|trace| trace.is_sampled).and_then(|Trace { id, .. }| {
            let (old, new) = match self.0 {
                Format::Text => ("\n", format!(" trace_id={id:032x}\n")),
                Format::Json => ("}\n", format!(",\"trace_id\":\"{id:032x}\"}}\n")),
            };
            Some([line.strip_suffix(old.as_bytes())?, new.as_bytes()].concat())
        });
        stderr().write_all(traced.as_deref().unwrap_or(line)).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        stderr().flush()
    }
}

pub(crate) fn start(format: Format) {
    // kube logs each failed connection, which the host reports itself, once and with its context.
    let chosen = std::env::var("RUST_LOG").ok().filter(|chosen| !chosen.is_empty()).unwrap_or("info".into());
    let filter = EnvFilter::builder().parse_lossy(format!("kube_client=off,{chosen}"));
    let log = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(move || Lines(format))
        .log_internal_errors(false);
    let colour = stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    match format {
        Format::Text => log.with_target(false).with_ansi(colour).init(),
        Format::Json => log.json().flatten_event(true).with_current_span(false).with_span_list(false).init(),
    }
}
