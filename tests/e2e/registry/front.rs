//! What hosted registries do and docker-registry does not, simulated in front of it: tokens, the referrers API
//! in pages, and blobs on another host.

use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use anyhow::Result;
use axum::{
    Json, Router,
    extract::Request,
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
};
use serde_json::json;
use tenon_tests::{
    Refusal, block_on, http_client,
    registry::{Access, SignatureFormat},
};
use tokio::{net::TcpListener, task::JoinSet};

use super::{ACCEPT, loads, signatures::trusting, with_widget};

struct Front {
    address: String,
    store: String,
    registry: String,
    referrers_are_down: AtomicBool,
}

impl Front {
    async fn answer(&self, request: Request) -> Result<Response> {
        let (path, query) =
            (request.uri().path().to_owned(), request.uri().query().unwrap_or_default().to_owned());
        let [host, proof] = ["host", "authorization"].map(|name| request.headers().get(name).cloned());
        let proves = |expected: &str| proof.as_ref().is_some_and(|proof| proof == expected);
        if host.is_some_and(|host| host == self.store) {
            // Credentials must stay away on a second hop within the store too.
            return Ok(match proof {
                Some(_) => StatusCode::BAD_REQUEST.into_response(),
                None if query.is_empty() => Redirect::temporary(&format!("{path}?again")).into_response(),
                None => self.forward(&path).await?,
            });
        }
        Ok(if path == "/token" {
            // The login is a:b.
            if !proves("Basic YTpi") || query != "scope=repository%3Awidget%3Apull&service=front" {
                return Ok(StatusCode::FORBIDDEN.into_response());
            }
            Json(json!({"access_token": "granted"})).into_response()
        } else if !proves("Bearer granted") {
            let challenge = format!(r#"Bearer realm="http://{}/token",service="front""#, self.address);
            (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)]).into_response()
        } else if path.contains("/blobs/") {
            Redirect::temporary(&format!("http://{}{path}", self.store)).into_response()
        } else if path.contains("/manifests/sha256-") {
            StatusCode::NOT_FOUND.into_response()
        } else if !path.contains("/referrers/") {
            self.forward(&path).await?
        } else if self.referrers_are_down.load(Relaxed) {
            StatusCode::SERVICE_UNAVAILABLE.into_response()
        } else if query.is_empty() {
            ([("link", format!(r#"<{path}?page=2>; rel="next""#))], Json(json!({"manifests": []})))
                .into_response()
        } else {
            self.forward(&path.replace("/referrers/sha256:", "/manifests/sha256-")).await?
        })
    }

    async fn forward(&self, path: &str) -> Result<Response> {
        let request = http_client()?.get(format!("http://{}{path}", self.registry)).header("accept", ACCEPT);
        let response = request.send().await?;
        Ok((response.status(), response.bytes().await?).into_response())
    }
}

#[test]
fn a_pull_follows_tokens_referrers_and_redirects() -> Result<()> {
    block_on(async {
        let (registry, pinned) = with_widget(Access::Open).await?;
        let keys = registry.key_pair("ours").await?;
        registry.sign(&pinned, &keys, SignatureFormat::Bundle).await?;

        let listeners = [TcpListener::bind("127.0.0.1:0").await?, TcpListener::bind("127.0.0.1:0").await?];
        let front = Arc::new(Front {
            address: listeners[0].local_addr()?.to_string(),
            store: listeners[1].local_addr()?.to_string(),
            registry: registry.address().into(),
            referrers_are_down: false.into(),
        });
        let mut servers = JoinSet::new();
        for listener in listeners {
            let front = front.clone();
            let answer = async move |request| {
                front.answer(request).await.map_err(|error| (StatusCode::BAD_GATEWAY, error.to_string()))
            };
            servers.spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        }
        let pull = |plain: &[&String]| {
            let mut command = trusting(&registry, &format!("{}/widget:1", front.address), &[&keys])?;
            command.args(plain.iter().map(|host| format!("--plain-http={host}")));
            anyhow::Ok(command)
        };
        let both = [&front.address, &front.store];

        Refusal::of(pull(&both)?).await?.names(&["cannot log in", "403"])?;
        let config = json!({"auths": {&front.address: {"username": "a", "password": "b"}}});
        fs::write(registry.dir().join("docker/config.json"), config.to_string())?;
        loads(pull(&both)?).await?;
        Refusal::of(pull(&[&front.address])?).await?.names(&[&front.store, "not HTTPS"])?;
        front.referrers_are_down.store(true, Relaxed);
        Refusal::of(pull(&both)?).await?.names(&["cannot fetch its signatures", "503"])
    })
}
