//! One policy's port.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use tenon_api::{Problem, Reason, Serve, webhooks};
use tenon_engine::{Converter, Revision};
use tenon_serve::{Answerers, Certificate, Server};
use tokio::{sync::watch, task::JoinHandle, time::Instant};
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::{info, warn};

use crate::host::Host;

/// Certificates are renewed long before they expire, so this need not be short.
const RENEW_INTERVAL: Duration = Duration::from_secs(60);
/// For one that the host issues, which may be replaced at once if its key has leaked.
const ISSUED_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Listener {
    current: watch::Sender<Answerers>,
    open: Option<OpenPort>,
}

struct OpenPort {
    serve: Serve,
    certificate: Option<(Certificate, Instant)>,
    task: JoinHandle<()>,
    stop: DropGuard,
}

/// The name of the Secret with the port's certificate, if it has one.
fn secret(policy: &str, serve: &Serve) -> Option<String> {
    serve.issue_certificate.then(|| webhooks::name(policy)).or(serve.tls_secret.clone())
}

async fn certificate(host: &Host, secret: &str) -> Result<Certificate, Problem> {
    let [chain, key] = host.namespace().secret(secret, ["tls.crt", "tls.key"]).await?;
    Certificate::from_pem(&chain, &key)
        .map_err(|error| Problem::new(Reason::SecretUnusable, format!("the Secret {secret}: {error}")))
}

impl Listener {
    /// Answers with `revision` from now on, or with 503.
    pub(crate) fn answer_with(&self, revision: Option<&Arc<Revision>>) {
        self.current.send_modify(|current| current.revision = revision.cloned());
    }

    /// Answers conversions with these from now on.
    pub(crate) fn convert_with(&self, converters: Vec<Converter>) {
        self.current.send_modify(|current| current.converters = converters);
    }

    /// Listens as `serve` says. The old port stays open if the new one, or its certificate, cannot be had.
    pub(crate) async fn listen(
        &mut self,
        host: &Host,
        policy: &str,
        serve: Option<&Serve>,
    ) -> Result<(), Problem> {
        let Some(serve) = serve else {
            self.open = None;
            return Ok(());
        };
        if let Some(open) = self.open.as_mut().filter(|open| open.serve == *serve) {
            open.renew(host, policy).await;
            return Ok(());
        }
        let certificate = match secret(policy, serve) {
            Some(secret) => Some(certificate(host, &secret).await?),
            None => None,
        };
        if self.open.as_ref().is_some_and(|open| open.serve.port == serve.port) {
            self.close().await;
        }
        let address = SocketAddr::new(host.config.serve_ip, serve.port.try_into().unwrap_or_default());
        let server = Server::bind(address, certificate.clone()).await;
        let server = server.map_err(|error| {
            Problem::new(Reason::PortUnavailable, format!("cannot listen on {address}: {error}"))
        })?;
        info!(policy, %address, "serving");
        let stop = CancellationToken::new();
        let task = tokio::spawn(server.run(self.current.subscribe(), stop.clone()));
        let certificate = certificate.map(|certificate| (certificate, Instant::now()));
        self.open = Some(OpenPort { serve: serve.clone(), certificate, task, stop: stop.drop_guard() });
        Ok(())
    }

    /// Stops listening, and finishes the requests under way.
    pub(crate) async fn close(&mut self) {
        if let Some(OpenPort { task, stop, .. }) = self.open.take() {
            drop(stop);
            let _ended_either_way = task.await;
        }
    }
}

impl OpenPort {
    async fn renew(&mut self, host: &Host, policy: &str) {
        let (Some(secret), Some((current, read_at))) = (&secret(policy, &self.serve), &mut self.certificate)
        else {
            return;
        };
        if read_at.elapsed() >= if self.serve.issue_certificate { ISSUED_INTERVAL } else { RENEW_INTERVAL } {
            *read_at = Instant::now();
            match certificate(host, secret).await {
                Ok(renewed) => current.replace_with(&renewed),
                Err(error) => warn!(policy, %error, "keeping the last good certificate"),
            }
        }
    }
}
