//! One request and its reply, within bounds.

use reqwest::RequestBuilder;
use serde_json::value::RawValue;
use tenon_model::{
    http::{Response, SendError},
    root_cause,
};

use crate::resolver::LocalAddress;

/// Small beside a pass's memory, which holds the reply and what is parsed from it.
const MAX_REPLY_BYTES: usize = 8 << 20;

/// Sends a request and reads its whole reply, without its cookies.
pub(crate) async fn exchange(request: RequestBuilder) -> Result<Response, SendError> {
    let mut response = request.send().await.map_err(transport)?;
    let status = response.status().as_u16();
    if matches!(status, 301..=303 | 307 | 308) {
        return Err(SendError::Denied(format!(
            "the reply is a redirect ({status}), and redirects are not followed"
        )));
    }
    let headers = response.headers().iter().filter(|(name, _)| *name != "set-cookie");
    let headers = headers
        .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()))
        .collect();
    let (mut body, announced) = (Vec::new(), response.content_length().unwrap_or_default());
    let too_large = || SendError::Other(format!("the reply is larger than {} MiB", MAX_REPLY_BYTES >> 20));
    if announced > MAX_REPLY_BYTES as u64 {
        return Err(too_large());
    }
    let is_unframed_json = response.content_length().is_none()
        && !response.headers().contains_key("transfer-encoding")
        && response
            .headers()
            .get("content-type")
            .is_some_and(|it| it.as_bytes().starts_with(b"application/json"));
    loop {
        let chunk = match response.chunk().await {
            Ok(Some(chunk)) => chunk,
            Ok(None) => break,
            // Python's server closes a connection without telling TLS. Only the body can then show that it is whole.
            Err(_) if is_unframed_json && is_whole_json(&body) => break,
            Err(error) => return Err(transport(error)),
        };
        if body.len() + chunk.len() > MAX_REPLY_BYTES {
            return Err(too_large());
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Response { status, headers, body })
}

/// Only an object or a list shows where it ends.
fn is_whole_json(body: &[u8]) -> bool {
    serde_json::from_slice(body).is_ok_and(|value: &RawValue| value.get().starts_with(['{', '[']))
}

fn transport(error: reqwest::Error) -> SendError {
    let error = error.without_url();
    let cause = root_cause(&error);
    if cause.is::<LocalAddress>() {
        SendError::Denied(cause.to_string())
    } else {
        SendError::Transport(cause.to_string())
    }
}
