//! Serving the double over HTTP or HTTPS. One port stands for all nodes, and the `Host` header picks one.

use std::{io, sync::Arc, time::Duration};

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, Method, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use nifi_double::{Reply, Request};
use rustls::ServerConfig;
use tokio::{net::TcpListener, task::JoinHandle};

use super::nodes::Nodes;
use crate::tls::Tls;

/// Stops accepting connections when it is dropped.
pub(super) struct Front(JoinHandle<io::Result<()>>);

impl Front {
    pub(super) fn serve(listener: TcpListener, tls: Option<ServerConfig>, nodes: Arc<Nodes>) -> Self {
        let router = Router::new().fallback(answer).with_state((nodes, tls.is_some()));
        Self(match tls {
            Some(config) => {
                tokio::spawn(axum::serve(Tls(listener, Arc::new(config).into()), router).into_future())
            }
            None => tokio::spawn(axum::serve(listener, router).into_future()),
        })
    }
}

impl Drop for Front {
    fn drop(&mut self) {
        self.0.abort();
    }
}

async fn answer(
    State((nodes, secure)): State<(Arc<Nodes>, bool)>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok()).map(str::to_owned);
    let request = Request {
        secure,
        method: method.to_string(),
        host: text(header::HOST).unwrap_or_default(),
        path: uri.path().into(),
        authorization: text(header::AUTHORIZATION),
        has_cookie: headers.contains_key(header::COOKIE),
        body,
    };
    while nodes.nifi.lock().hangs(&request) {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    let reply = match nodes.current().await {
        Ok(mut nifi) => nifi.handle(&request).unwrap_or_else(|| Reply::new(502, "no node runs at this host")),
        Err(error) => Reply::new(502, format!("{error:#}")),
    };
    let status = StatusCode::from_u16(reply.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let header = match status {
        StatusCode::OK => (header::CONTENT_TYPE, "application/json".into()),
        StatusCode::CREATED => (header::SET_COOKIE, format!("__Secure-Authorization-Bearer={}", reply.body)),
        _ => (header::CONTENT_TYPE, "text/plain".into()),
    };
    (status, [header], reply.body).into_response()
}
