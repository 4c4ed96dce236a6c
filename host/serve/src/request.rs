//! One request: read within limits, handed to the module, and its answer made safe to send.

use std::{net::SocketAddr, time::Duration};

use bytes::Bytes;
use futures::FutureExt;
use http::{Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use tenon_engine::Converter;
use tenon_model::{FailureCause, PassError, http as model};
use tokio::{sync::Semaphore, time::timeout};

use crate::{Answerers, Current};

/// For each of: the handshake, the head, the body, and the answer. The API server gives a webhook as long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);
/// An admission review holds two copies of an object of up to 3 MiB.
const MAX_BODY_BYTES: usize = 8 << 20;
/// Requests being read or waiting for their turn. This bounds the memory held in bodies.
const MAX_ADMITTED: usize = 64;
/// Requests in the module at once. Each takes one of the sandbox's slots.
const MAX_RUNNING: usize = 8;

type Refusal = (StatusCode, &'static str);

pub(crate) struct Gate {
    current: Current,
    admitted: Semaphore,
    running: Semaphore,
}

impl Gate {
    pub(crate) fn new(current: Current) -> Self {
        Self { current, admitted: Semaphore::new(MAX_ADMITTED), running: Semaphore::new(MAX_RUNNING) }
    }

    pub(crate) async fn answer(&self, request: Request<Incoming>, peer: SocketAddr) -> Response<Full<Bytes>> {
        self.try_answer(request, peer).await.unwrap_or_else(|(status, text)| {
            let mut response = Response::new(format!("{text}\n").into());
            *response.status_mut() = status;
            let plain = header::HeaderValue::from_static("text/plain; charset=utf-8");
            response.headers_mut().insert(header::CONTENT_TYPE, plain);
            response
        })
    }

    async fn try_answer(
        &self,
        request: Request<Incoming>,
        peer: SocketAddr,
    ) -> Result<Response<Full<Bytes>>, Refusal> {
        let busy = (StatusCode::TOO_MANY_REQUESTS, "too many requests at once");
        let _admitted = self.admitted.try_acquire().map_err(|_| busy)?;
        let request = read(request, peer).await?;
        let Answerers { revision, converters } = self.current.borrow().clone();
        let (grant, answer) = if let Some(converter) = Converter::choose(&converters, &request) {
            (converter.grant(), converter.handle(request).left_future())
        } else {
            let revision = revision.as_ref().filter(|revision| revision.is_synced());
            let revision =
                revision.ok_or((StatusCode::SERVICE_UNAVAILABLE, "not in sync with the cluster yet"))?;
            (&revision.spec().grant, revision.handle(request).right_future())
        };
        let call = async {
            let _running = self.running.acquire().await;
            answer.await.and_then(write)
        };
        let (policy, late) =
            (&grant.policy, FailureCause::Timeout.with(format_args!("no answer within {PATIENCE:?}")));
        timeout(PATIENCE, call).await.unwrap_or(Err(late)).map_err(|cause| {
            tracing::warn!(policy, cause = cause.message, "request failed");
            (StatusCode::INTERNAL_SERVER_ERROR, "the policy failed; the host's log says why")
        })
    }
}

async fn read(request: Request<Incoming>, peer: SocketAddr) -> Result<model::Incoming, Refusal> {
    let too_large = (StatusCode::PAYLOAD_TOO_LARGE, "the body is larger than 8 MiB");
    let (head, body) = request.into_parts();
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(too_large);
    }
    let body = match timeout(PATIENCE, Limited::new(body, MAX_BODY_BYTES).collect()).await {
        Ok(Ok(body)) => body.to_bytes().into(),
        Ok(Err(error)) if error.is::<LengthLimitError>() => return Err(too_large),
        Ok(Err(_)) => return Err((StatusCode::BAD_REQUEST, "the body is malformed")),
        Err(_) => return Err((StatusCode::REQUEST_TIMEOUT, "the body did not arrive within 10 s")),
    };
    let headers = head.headers.iter();
    Ok(model::Incoming {
        method: head.method.to_string(),
        path: head.uri.path_and_query().map_or("/", |path| path.as_str()).into(),
        headers: headers
            .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()))
            .collect(),
        body,
        peer: peer.ip().to_canonical().to_string(),
    })
}

fn write(answer: model::Response) -> Result<Response<Full<Bytes>>, PassError> {
    if !(200..600).contains(&answer.status) {
        return Err(
            FailureCause::Error.with(format_args!("the policy answered with the status {}", answer.status))
        );
    }
    let own = answer.headers.into_iter().filter(|(name, _)| !model::is_connection_header(name));
    let response = own.fold(Response::builder().status(answer.status), |response, (name, value)| {
        response.header(name, value)
    });
    response.body(answer.body.into()).map_err(|error| {
        FailureCause::Error.with(format_args!("the policy's answer is not valid HTTP: {error}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(status: u16, name: &str, value: &str) -> Result<Response<Full<Bytes>>, PassError> {
        write(model::Response { status, headers: vec![(name.into(), value.into())], body: b"x".into() })
    }

    #[test]
    fn a_module_cannot_forge_the_framing_of_its_answer() {
        assert!(answer(200, "Content-Length", "99").unwrap().headers().is_empty());
        assert!(answer(200, "x", "a\r\nSet-Cookie: b").is_err());
        assert!(answer(101, "x", "a").is_err());
        assert_eq!(answer(404, "x", "a").unwrap().headers()["x"], "a");
    }
}
