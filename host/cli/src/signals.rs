//! Stopping cleanly.

use std::time::Duration;

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

/// How long passes in flight get to finish. Kubernetes allows a Pod 30 seconds by default.
const DRAIN: Duration = Duration::from_secs(20);

/// Runs `work`. SIGTERM or Ctrl-C asks it to stop, and a second one or [`DRAIN`] ends the wait for that.
pub(crate) async fn drain_on_signal(work: impl AsyncFnOnce(&CancellationToken) -> Result<()>) -> Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut signalled = async || tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} };
    let stop = CancellationToken::new();
    let mut running = std::pin::pin!(work(&stop));
    tokio::select! {
        result = &mut running => return result,
        () = signalled() => stop.cancel(),
    }
    tokio::select! {
        result = running => result?,
        () = signalled() => warn!("not waiting for passes in flight"),
        () = tokio::time::sleep(DRAIN) => warn!("passes in flight did not finish within {DRAIN:?}"),
    }
    info!("stopped");
    Ok(())
}
