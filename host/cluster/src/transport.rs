//! Sending one request, and reading what comes back.

use std::{sync::atomic::Ordering, time::Duration};

use http::{Method, header::CONTENT_TYPE};
use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde_json::Value;
use tenon_model::{Object, Type, printable, write::ApiError};

use crate::Connection;

/// Just over the API server's own limit of a minute, so that a request given up on is no longer in flight.
const TIMEOUT: Duration = Duration::from_secs(65);

/// The API server's account of a failure.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Status {
    pub(crate) code: u16,
    reason: String,
    message: String,
    details: Details,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    causes: Vec<Cause>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Cause {
    field: String,
}

impl Status {
    /// A message about a Secret can quote its values, so only the fields' paths are kept.
    pub(crate) fn into_error(self, is_secret: bool) -> ApiError {
        let names_only =
            matches!(self.code, 401 | 404 | 409 | 429) || self.message.contains(" is forbidden: User ");
        let message = if is_secret && !names_only {
            let fields: Vec<_> = self.details.causes.iter().map(|cause| cause.field.as_str()).collect();
            format!(
                "refused with {} {} (the message could quote the Secret) {}",
                self.code,
                self.reason,
                fields.join(", ")
            )
        } else {
            self.message
        };
        ApiError::new(self.code, &self.reason, printable(message.trim(), 2000))
    }
}

/// An error and its sources, each said once.
pub(crate) fn causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string);
    chain
        .reduce(|text, cause| if text.contains(&cause) { text } else { format!("{text}: {cause}") })
        .unwrap_or_default()
}

/// A failure with no reply. The innermost cause is the one that means something to people.
pub(crate) fn lost(error: &(dyn std::error::Error + 'static)) -> ApiError {
    ApiError::new(0, "NoReply", tenon_model::root_cause(error).to_string())
}

pub(crate) fn object(text: &str, of: &Type) -> Result<Object, ApiError> {
    Object::parse(text, of).map_err(|error| ApiError::new(0, "BadReply", format!("unusable {of}: {error}")))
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
    let timed_out = |_| Err(ApiError::new(0, "Timeout", format!("no reply within {limit:?}")));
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
    /// Sends a request with an optional content type and body, and returns the body of a successful reply.
    pub(crate) async fn open(
        &self,
        method: Method,
        path: &str,
        body: Option<(&str, &Value)>,
    ) -> Result<Body, ApiError> {
        let mut request = http::Request::builder().method(method).uri(path);
        if let Some(user) = &self.user {
            request = request.header("Impersonate-User", user);
        }
        let request = match body {
            Some((content_type, body)) => request
                .header(CONTENT_TYPE, content_type)
                .body(serde_json::to_vec(body).map_err(|error| lost(&error))?.into()),
            None => request.body(Body::empty()),
        };
        let request = request.map_err(|error| ApiError::new(400, "BadRequest", error.to_string()))?;
        let (head, body) = self.client.send(request).await.map_err(|error| lost(&error))?.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        let mut status: Status = serde_json::from_slice(&read(body, 1 << 20).await?).unwrap_or_default();
        status.code = head.status.as_u16();
        self.refused.fetch_or(status.code == 403, Ordering::Relaxed);
        if status.message.is_empty() {
            status.message = head.status.to_string();
        }
        Err(status.into_error(path.starts_with("/api/v1/") && path.contains("/secrets")))
    }

    /// [`Self::open`], and reads the whole reply.
    pub(crate) async fn call(
        &self,
        method: Method,
        path: &str,
        body: Option<(&str, &Value)>,
    ) -> Result<String, ApiError> {
        // Reads are few, and their callers have deadlines of their own.
        let is_read = method == Method::GET;
        let exchange = async { read(self.open(method, path, body).await?, usize::MAX).await };
        let exchange = within(TIMEOUT, exchange);
        let reply = if is_read { exchange.await } else { self.gate.admit(exchange).await };
        String::from_utf8(reply?).map_err(|error| lost(&error))
    }

    /// Gets the first `limit` bytes of something.
    pub(crate) async fn download(&self, path: &str, limit: usize) -> Result<Vec<u8>, ApiError> {
        within(TIMEOUT, async { read(self.open(Method::GET, path, None).await?, limit).await }).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_about_a_secret_keeps_field_paths_and_drops_values() {
        let text = r#"{"code":422,"reason":"Invalid","message":"data[k]: \"hunter2\"","details":{"causes":[{"field":"data[k]"}]}}"#;
        let message = |is_secret| serde_json::from_str::<Status>(text).unwrap().into_error(is_secret).message;
        assert!(message(false).contains("hunter2"));
        assert!(message(true).contains("data[k]") && !message(true).contains("hunter2"));
    }
}
