//! Accepting connections.

use std::{collections::HashMap, convert::Infallible, io, net::SocketAddr, sync::Arc, time::Duration};

use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tenon_engine::{Converter, Revision};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::watch,
    task::{AbortHandle, Id, JoinSet},
    time::{Instant, sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use crate::{
    Certificate,
    request::{Gate, PATIENCE},
};

/// A further caller takes the place of the one that has been idle for longest. Well under the usual limit of 1024 open files.
const MAX_CONNECTIONS: usize = 256;
/// A connection is asked to close after this long, so that none is held for ever by a caller that never reads.
const CONNECTION_LIFE: Duration = Duration::from_secs(120);
const MAX_HEAD_BYTES: usize = 64 << 10;

/// What answers on a port.
#[derive(Clone, Default)]
pub struct Answerers {
    /// For all but conversions. `None` until the first revision is in sync.
    pub revision: Option<Arc<Revision>>,
    /// A conversion goes to the first of these that knows its versions.
    pub converters: Vec<Converter>,
}

/// What answers now.
pub type Current = watch::Receiver<Answerers>;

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
        let mut open_ones = HashMap::<Id, (AbortHandle, watch::Receiver<Option<Instant>>)>::new();
        loop {
            tokio::select! {
                () = stop.cancelled() => break,
                Some(ended) = connections.join_next_with_id() => {
                    open_ones.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
                }
                accepted = self.listener.accept(), if connections.len() <= MAX_CONNECTIONS => match accepted {
                    Ok((stream, peer)) => {
                        if connections.len() == MAX_CONNECTIONS {
                            let idle = open_ones.values().filter_map(|(task, since)| Some(((*since.borrow())?, task)));
                            idle.min_by_key(|(since, _)| *since).inspect(|(_, task)| task.abort());
                        }
                        let (idle_since, watched) = watch::channel(Some(Instant::now()));
                        let caller = Caller { gate: gate.clone(), peer, stop: stop.clone(), idle_since };
                        let task = connections.spawn(open(stream, self.tls.clone(), caller));
                        open_ones.insert(task.id(), (task, watched));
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
    /// `None` while a request is being answered.
    idle_since: watch::Sender<Option<Instant>>,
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
        let service = service_fn(|request| async {
            self.idle_since.send_replace(None);
            let response = self.gate.answer(request, self.peer).await;
            self.idle_since.send_replace(Some(Instant::now()));
            Ok::<_, Infallible>(response)
        });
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
