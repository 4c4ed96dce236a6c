//! Sending one request, and reading what comes back.

use std::{sync::atomic::Ordering, time::Duration};

use http::{
    HeaderValue, Method, Response, StatusCode,
    header::{CONTENT_TYPE, HeaderName, RETRY_AFTER},
    response::Parts,
};
use http_body_util::BodyExt;
use kube::client::Body;
use serde_json::Value;
use tenon_model::{
    Object, Type,
    write::{ApiError, Reason},
};

use crate::{Connection, gate::patiently, refusal::Status};

/// Just over the API server's own limit of a minute, so that a request given up on is no longer in flight.
const TIMEOUT: Duration = Duration::from_secs(65);

/// An error and its sources, each said once.
pub(crate) fn causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string);
    chain
        .reduce(|text, cause| if text.contains(&cause) { text } else { format!("{text}: {cause}") })
        .unwrap_or_default()
}

/// A failure with no reply. The innermost cause is the one that means something to people.
pub(crate) fn lost(error: &(dyn std::error::Error + 'static)) -> ApiError {
    ApiError::new(0, Reason::NoReply, tenon_model::root_cause(error).to_string())
}

pub(crate) fn object(text: &str, of: &Type) -> Result<Object, ApiError> {
    Object::parse(text, of)
        .map_err(|error| ApiError::new(0, Reason::BadReply, format!("unusable {of}: {error}")))
}

/// A query string of the pairs whose value is not empty.
pub(crate) fn query<const N: usize>(pairs: [(&str, &str); N]) -> String {
    let given = pairs.into_iter().filter(|(_, value)| !value.is_empty());
    form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish()
}

pub(crate) async fn within<T>(
    limit: Duration,
    call: impl Future<Output = Result<T, ApiError>>,
) -> Result<T, ApiError> {
    let timed_out = |_| Err(ApiError::new(0, Reason::Timeout, format!("no reply within {limit:?}")));
    tokio::time::timeout(limit, call).await.unwrap_or_else(timed_out)
}

async fn read(mut body: Body, limit: usize) -> Result<Vec<u8>, ApiError> {
    let mut bytes = Vec::new();
    while bytes.len() < limit
        && let Some(frame) = body.frame().await
    {
        bytes.extend_from_slice(frame.map_err(|error| lost(&error))?.data_ref().map_or(&[], |data| data));
    }
    bytes.truncate(limit);
    Ok(bytes)
}

impl Connection {
    /// Sends a request with an optional content type and body, and returns a successful reply. Where the further
    /// `header` has the tag of an earlier reply, "not modified" is one.
    pub(crate) async fn open(
        &self,
        method: Method,
        path: &str,
        body: Option<(&str, String)>,
        header: Option<(HeaderName, HeaderValue)>,
    ) -> Result<Response<Body>, ApiError> {
        let mut request = http::Request::builder().method(method).uri(path);
        if let Some(user) = &self.user {
            request = request.header("Impersonate-User", user);
        }
        if let Some((name, value)) = header {
            request = request.header(name, value);
        }
        let request = match body {
            Some((content_type, body)) => {
                request.header(CONTENT_TYPE, content_type).body(body.into_bytes().into())
            }
            None => request.body(Body::empty()),
        };
        let request = request.map_err(|error| ApiError::new(400, Reason::BadRequest, error.to_string()))?;
        let (head, body) = self.client.send(request).await.map_err(|error| lost(&error))?.into_parts();
        if head.status.is_success() || head.status == StatusCode::NOT_MODIFIED {
            return Ok(Response::from_parts(head, body));
        }
        let mut status: Status = serde_json::from_slice(&read(body, 1 << 20).await?).unwrap_or_default();
        status.code = head.status.as_u16();
        status.retry_after(head.headers.get(RETRY_AFTER));
        self.refused.fetch_or(status.code == 403, Ordering::Relaxed);
        if status.message.is_empty() {
            status.message = head.status.to_string();
        }
        Err(status.into_error(crate::refusal::is_about_secrets(path)))
    }

    /// [`Self::open`], and reads the whole reply.
    pub(crate) async fn exchange(
        &self,
        method: Method,
        path: &str,
        body: Option<(&str, String)>,
        header: Option<(HeaderName, HeaderValue)>,
    ) -> Result<(Parts, String), ApiError> {
        let attempt = || {
            within(TIMEOUT, async {
                let (head, body) =
                    self.open(method.clone(), path, body.clone(), header.clone()).await?.into_parts();
                Ok((head, String::from_utf8(read(body, usize::MAX).await?).map_err(|error| lost(&error))?))
            })
        };
        // Reads are few, and their callers have deadlines of their own.
        if method == Method::GET { patiently(attempt).await } else { self.gate.send(attempt).await }
    }

    /// [`Self::exchange`] for the reply's body alone.
    pub(crate) async fn call(
        &self,
        method: Method,
        path: &str,
        body: Option<(&str, &Value)>,
    ) -> Result<String, ApiError> {
        let body = body.map(|(content_type, body)| (content_type, body.to_string()));
        Ok(self.exchange(method, path, body, None).await?.1)
    }

    /// Gets the first `limit` bytes of something.
    pub(crate) async fn download(&self, path: &str, limit: usize) -> Result<Vec<u8>, ApiError> {
        let attempt =
            || async { read(self.open(Method::GET, path, None, None).await?.into_body(), limit).await };
        patiently(|| within(TIMEOUT, attempt())).await
    }
}
