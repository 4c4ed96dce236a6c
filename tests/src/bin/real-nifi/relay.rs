//! A proxy between the host and NiFi that passes each change on, and never passes its reply back.

use std::{future, io};

use anyhow::{Context, Result};
use axum::{
    Router,
    extract::State,
    http::{HeaderMap, Method, StatusCode, Uri, header},
};
use serde_json::Value;
use tokio::{
    net::TcpListener,
    sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
    task::JoinHandle,
};

use crate::nifi::PORT;

pub(crate) const ADDRESS: &str = "127.0.0.1";

pub(crate) struct Relay {
    /// The changes that NiFi has answered, as `OFFLOADING` or `DELETE`.
    pub(crate) changes: UnboundedReceiver<String>,
    server: JoinHandle<io::Result<()>>,
}

impl Relay {
    pub(crate) async fn start(client: reqwest::Client) -> Result<Self> {
        let listener = TcpListener::bind((ADDRESS, PORT)).await.context("cannot start the relay")?;
        let (sender, changes) = unbounded_channel();
        let router = Router::new().fallback(pass_on).with_state((client, sender));
        Ok(Self { changes, server: tokio::spawn(axum::serve(listener, router).into_future()) })
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn pass_on(
    State((client, changes)): State<(reqwest::Client, UnboundedSender<String>)>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> (StatusCode, String) {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let wish: Value = serde_json::from_str(&body).unwrap_or_default();
    let request = client.request(method.clone(), format!("http://{host}{uri}")).headers(headers).body(body);
    let reply = async {
        let reply = request.send().await?;
        Ok::<_, reqwest::Error>((reply.status(), reply.text().await?))
    };
    let reply = reply.await.unwrap_or_else(|error| (StatusCode::BAD_GATEWAY, error.to_string()));
    if method != Method::GET
        && changes.send(wish["node"]["status"].as_str().unwrap_or(method.as_str()).into()).is_ok()
    {
        future::pending::<()>().await;
    }
    reply
}
