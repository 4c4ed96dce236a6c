//! A server on loopback that answers well or badly, by path, and notes what it was sent.

use std::{
    convert::Infallible,
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use anyhow::Result;
use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    response::{IntoResponse, Redirect, Response},
    serve::Listener,
};
use reqwest::StatusCode;
use tenon_tests::Tls;
use tokio::{net::TcpListener, task::JoinHandle};

#[derive(Default)]
pub(super) struct Notes {
    /// `METHOD path`, then the `Authorization` and `Cookie` headers, or a login's form.
    pub(super) requests: Vec<String>,
    /// The token that `/private` takes.
    pub(super) valid: Option<String>,
    /// What the next login gives.
    pub(super) next_token: String,
}

pub(crate) struct Backend {
    pub(crate) port: u16,
    notes: Arc<Mutex<Notes>>,
    task: JoinHandle<()>,
}

impl Backend {
    pub(crate) async fn start() -> Result<Self> {
        Self::serve(TcpListener::bind("127.0.0.1:0").await?)
    }

    pub(super) async fn with_tls(config: rustls::ServerConfig) -> Result<Self> {
        Self::serve(Tls(TcpListener::bind("127.0.0.1:0").await?, Arc::new(config).into()))
    }

    fn serve(listener: impl Listener<Addr = SocketAddr>) -> Result<Self> {
        let notes = Arc::<Mutex<Notes>>::default();
        let (port, router) =
            (listener.local_addr()?.port(), Router::new().fallback(answer).with_state(notes.clone()));
        Ok(Self { port, notes, task: tokio::spawn(async { drop(axum::serve(listener, router).await) }) })
    }

    pub(super) fn with<T>(&self, look: impl FnOnce(&mut Notes) -> T) -> T {
        look(&mut self.notes.lock().expect("no holder of the lock panics"))
    }

    /// The requests since the last call.
    pub(crate) fn take(&self) -> Vec<String> {
        self.with(|notes| std::mem::take(&mut notes.requests))
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn answer(State(notes): State<Arc<Mutex<Notes>>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let form = axum::body::to_bytes(body, 1 << 10).await.unwrap_or_default();
    let (path, authorization) = (head.uri.path(), header("authorization"));
    let line = format!(
        "{} {path} {authorization}{}{}",
        head.method,
        header("cookie"),
        String::from_utf8_lossy(&form)
    );
    let (token, is_valid) = {
        let mut notes = notes.lock().expect("no holder of the lock panics");
        notes.requests.push(line.trim().into());
        if path == "/api/login" {
            notes.valid = Some(notes.next_token.clone());
        }
        (notes.next_token.clone(), authorization.strip_prefix("Bearer ") == notes.valid.as_deref())
    };
    let chunk = || Ok::<_, Infallible>(vec![b'x'; 64 << 10]);
    match path {
        "/api/host" => (StatusCode::IM_A_TEAPOT, header("host").to_owned()).into_response(),
        "/api/echo" => format!("you sent {authorization}").into_response(),
        "/api/user" => "there is no user hidden-value".into_response(),
        "/api/login" => (StatusCode::CREATED, [("set-cookie", "session=1")], token).into_response(),
        "/api/private" if is_valid => ([("set-cookie", "session=1")], "welcome").into_response(),
        "/api/private" => StatusCode::UNAUTHORIZED.into_response(),
        "/api/moved" => Redirect::temporary("/elsewhere").into_response(),
        "/api/large" => vec![0_u8; (8 << 20) + 1].into_response(),
        "/api/endless" => Body::from_stream(futures::stream::repeat_with(chunk)).into_response(),
        "/api/stalled" => {
            Body::from_stream(futures::stream::pending::<Result<Vec<u8>, Infallible>>()).into_response()
        }
        "/api/hang" => std::future::pending().await,
        _ => "fine".into_response(),
    }
}
