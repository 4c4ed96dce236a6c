//! What a Pod's container would be: a server on its address that answers with its name.

use std::{net::SocketAddr, sync::Arc};

use anyhow::{Context, Result};
use axum::{Router, extract::Request, http::StatusCode, response::IntoResponse, routing::get};
use hyper_util::rt::TokioIo;
use tokio::{io, net::TcpListener, sync::watch, task::JoinHandle};

#[derive(Clone, Copy, PartialEq)]
enum Slow {
    NotAsked,
    Held,
    Released,
}

pub(crate) struct Backend {
    pub(super) address: SocketAddr,
    slow: Arc<watch::Sender<Slow>>,
    task: JoinHandle<()>,
}

impl Backend {
    pub(super) async fn start(ip: &str, port: u16, name: &str) -> Result<Self> {
        let listener =
            TcpListener::bind((ip, port)).await.with_context(|| format!("cannot bind {ip}:{port}"))?;
        let slow = Arc::new(watch::Sender::new(Slow::NotAsked));
        let (state, late_name, name) = (slow.clone(), name.to_owned(), name.to_owned());
        let hold = async move || {
            state.send_replace(Slow::Held);
            let _ = state.subscribe().wait_for(|slow| *slow == Slow::Released).await;
            late_name
        };
        let router = Router::new().route("/", get(async move || name)).route("/slow", get(hold));
        let router = router.route("/echo", get(echo));
        let address = listener.local_addr()?;
        Ok(Self { address, slow, task: tokio::spawn(async { drop(axum::serve(listener, router).await) }) })
    }

    /// Whether a request for `/slow` has arrived, and waits for [`Self::release`].
    pub(super) fn is_holding(&self) -> bool {
        *self.slow.borrow() == Slow::Held
    }

    pub(super) fn release(&self) {
        self.slow.send_replace(Slow::Released);
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        self.release();
        self.task.abort();
    }
}

/// Upgrades the connection, and sends back whatever arrives on it.
async fn echo(request: Request) -> impl IntoResponse {
    tokio::spawn(async {
        let (mut from, mut to) = io::split(TokioIo::new(hyper::upgrade::on(request).await?));
        anyhow::Ok(io::copy(&mut from, &mut to).await?)
    });
    (StatusCode::SWITCHING_PROTOCOLS, [("connection", "upgrade"), ("upgrade", "websocket")])
}
