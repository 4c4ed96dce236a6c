//! Accepting connections.

use std::{convert::Infallible, io, net::SocketAddr, sync::Arc, time::Duration};

use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tenon_engine::Revision;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::watch,
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use crate::{
    Certificate,
    request::{Gate, PATIENCE},
};

/// Further callers wait in the kernel's backlog. Well under the usual limit of 1024 open files.
const MAX_CONNECTIONS: usize = 256;
/// A connection is asked to close after this long, so that none is held for ever by a caller that never reads.
const CONNECTION_LIFE: Duration = Duration::from_secs(120);
const MAX_HEAD_BYTES: usize = 64 << 10;

/// The revision that answers. `None` until the first one is in sync.
pub type Current = watch::Receiver<Option<Arc<Revision>>>;

/// A bound port.
pub struct Server {
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
}

impl Server {
    /// Binds `address`, to speak HTTPS if there is a certificate.
    pub async fn bind(address: SocketAddr, certificate: Option<Certificate>) -> io::Result<Self> {
        let tls = certificate.map(Certificate::acceptor).transpose().map_err(io::Error::other)?;
        Ok(Self { listener: TcpListener::bind(address).await?, tls })
    }

    /// Where it listens.
    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Answers until `stop`, and then finishes the requests under way.
    pub async fn run(self, current: Current, stop: CancellationToken) {
        let (gate, mut connections) = (Arc::new(Gate::new(current)), JoinSet::new());
        loop {
            tokio::select! {
                () = stop.cancelled() => break,
                Some(_) = connections.join_next() => {}
                accepted = self.listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                    Ok((stream, peer)) => {
                        connections.spawn(open(stream, self.tls.clone(), Caller { gate: gate.clone(), peer, stop: stop.clone() }));
                    }
                    Err(error) => {
                        tracing::warn!(%error, "cannot accept a connection");
                        sleep(Duration::from_millis(100)).await;
                    }
                },
            }
        }
        drop(self);
        while connections.join_next().await.is_some() {}
    }
}

struct Caller {
    gate: Arc<Gate>,
    peer: SocketAddr,
    stop: CancellationToken,
}

async fn open(stream: TcpStream, tls: Option<TlsAcceptor>, caller: Caller) {
    let _only_an_optimisation = stream.set_nodelay(true);
    let Some(tls) = tls else { return caller.converse(stream).await };
    match timeout(PATIENCE, tls.accept(stream)).await {
        Ok(Ok(stream)) => caller.converse(stream).await,
        Ok(Err(error)) => tracing::debug!(peer = %caller.peer, %error, "TLS handshake failed"),
        Err(_) => {}
    }
}

impl Caller {
    async fn converse(&self, stream: impl AsyncRead + AsyncWrite + Unpin) {
        let service =
            service_fn(|request| async { Ok::<_, Infallible>(self.gate.answer(request, self.peer).await) });
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(MAX_HEAD_BYTES);
        let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            _ = &mut connection => return,
            () = self.stop.cancelled() => {}
            () = sleep(CONNECTION_LIFE) => {}
        }
        connection.as_mut().graceful_shutdown();
        let _closed_either_way = timeout(PATIENCE, connection).await;
    }
}
