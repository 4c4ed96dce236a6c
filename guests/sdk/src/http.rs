//! Calling systems outside the cluster, and answering requests.
//!
//! A call happens during the pass, before any planned write, and cannot be undone. The pass may then fail
//! and run again, so make calls that are safe to repeat.

use std::time::Duration;

use anyhow::Result;
use serde::{Serialize, de::DeserializeOwned};

use crate::{Pass, sys::http as sys};

/// Why a call has no reply. A reply of any status is not an error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// The policy's egress rules do not allow it.
    #[error("call denied: {0}")]
    Denied(String),
    /// A dry run does not send requests that change things.
    #[error("call withheld by a dry run")]
    Withheld,
    /// The Secret or one of its keys is absent.
    #[error("credential missing: {0}")]
    CredentialMissing(String),
    /// No whole reply came in time.
    #[error("the call timed out")]
    Timeout,
    /// The connection failed.
    #[error("{0}")]
    Transport(String),
    /// Anything else.
    #[error("{0}")]
    Other(String),
}

/// A call that is being built. Credentials are named by Secret; the host attaches them, and the policy never
/// sees them. A Secret or ConfigMap is `NAME`, in the reconciled object's namespace, or `NAMESPACE/NAME`.
#[must_use]
pub struct Request(sys::Request);

impl Pass {
    /// Starts an HTTP call. Put text that users chose through [`encode`] before it goes into the URL.
    pub fn http(&self, method: &str, url: &str) -> Request {
        Request(sys::Request::new(method, url))
    }
}

impl Request {
    fn with(self, change: impl FnOnce(&sys::Request)) -> Self {
        change(&self.0);
        self
    }

    /// Adds a header.
    pub fn header(self, name: &str, value: &str) -> Self {
        self.with(|request| request.header(name, value))
    }

    /// Sets the body.
    pub fn body(self, bytes: &[u8]) -> Self {
        self.with(|request| request.body(bytes))
    }

    /// Sets a JSON body and its content type.
    pub fn json(self, body: &impl Serialize) -> Result<Self> {
        Ok(self.header("content-type", "application/json").body(crate::json::to_string(body)?.as_bytes()))
    }

    /// Gives up after this long.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.with(|request| request.timeout(timeout.as_millis().try_into().unwrap_or(u32::MAX)))
    }

    /// Presents the Secret's `tls.crt` and `tls.key`, and trusts its `ca.crt`.
    pub fn client_certificate(self, secret: &str) -> Self {
        self.with(|request| request.client_certificate(secret))
    }

    /// Sends the Secret's `token`.
    pub fn bearer_token(self, secret: &str) -> Self {
        self.with(|request| request.bearer_token(secret))
    }

    /// Sends the Secret's `username` and `password`.
    pub fn basic_auth(self, secret: &str) -> Self {
        self.with(|request| request.basic_auth(secret))
    }

    /// Posts the Secret's `username` and `password` to `url`, and sends the reply as a bearer token.
    pub fn form_login(self, secret: &str, url: &str) -> Self {
        self.with(|request| request.form_login(secret, url))
    }

    /// As [`Self::client_certificate`], with other keys in place of `tls.crt` and `tls.key`.
    pub fn client_certificate_keys(self, secret: &str, certificate_key: &str, private_key: &str) -> Self {
        self.with(|request| request.client_certificate_keys(secret, certificate_key, private_key))
    }

    /// As [`Self::basic_auth`], with other keys in place of `username` and `password`.
    pub fn basic_auth_keys(self, secret: &str, username_key: &str, password_key: &str) -> Self {
        self.with(|request| request.basic_auth_keys(secret, username_key, password_key))
    }

    /// Sends `Authorization: SCHEME VALUE`, with the value of the Secret's `key`. The scheme may not be `Basic`.
    pub fn authorization(self, scheme: &str, secret: &str, key: &str) -> Self {
        self.with(|request| request.authorization(scheme, secret, key))
    }

    /// Trusts only these authorities.
    pub fn trust_pem(self, certificates: &str) -> Self {
        self.with(|request| request.trust_pem(certificates))
    }

    /// Trusts only the authorities under a key of a Secret.
    pub fn trust_secret(self, secret: &str, key: &str) -> Self {
        self.with(|request| request.trust_secret(secret, key))
    }

    /// Trusts only the authorities under a key of a ConfigMap.
    pub fn trust_config_map(self, config_map: &str, key: &str) -> Self {
        self.with(|request| request.trust_config_map(config_map, key))
    }

    /// Trusts the system's authorities, even if a credential's Secret has one of its own.
    pub fn trust_system(self) -> Self {
        self.with(sys::Request::trust_system)
    }

    /// Makes the call and waits for the whole reply.
    pub fn send(self) -> Result<Response, SendError> {
        match self.0.send() {
            Ok(sys::Response { status, headers, body }) => Ok(Response { status, headers, body }),
            Err(sys::SendError::Denied(cause)) => Err(SendError::Denied(cause)),
            Err(sys::SendError::Withheld) => Err(SendError::Withheld),
            Err(sys::SendError::CredentialMissing(cause)) => Err(SendError::CredentialMissing(cause)),
            Err(sys::SendError::Timeout) => Err(SendError::Timeout),
            Err(sys::SendError::Transport(cause)) => Err(SendError::Transport(cause)),
            Err(sys::SendError::Other(cause)) => Err(SendError::Other(cause)),
        }
    }
}

/// A reply to a call, or from a handler.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// The headers, in order.
    pub headers: Vec<(String, String)>,
    /// The whole body.
    pub body: Vec<u8>,
}

impl Response {
    /// A plain-text reply.
    pub fn text(status: u16, body: &str) -> Self {
        Self {
            status,
            headers: vec![("content-type".into(), "text/plain; charset=utf-8".into())],
            body: body.into(),
        }
    }

    /// A JSON reply.
    pub fn json(status: u16, body: &impl Serialize) -> Result<Self> {
        let headers = vec![("content-type".into(), "application/json".into())];
        Ok(Self { status, headers, body: crate::json::to_string(body)?.into_bytes() })
    }

    /// Whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The first header of this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.headers, name)
    }

    /// Reads the body as JSON.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_slice(&self.body)?)
    }
}

/// A request for [`crate::Policy::serve`]'s handler.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Incoming {
    /// `GET`, say.
    pub method: String,
    /// The path as sent, without the query.
    pub path: String,
    /// What followed `?`, or nothing.
    pub query: String,
    /// The headers, in order.
    pub headers: Vec<(String, String)>,
    /// The whole body.
    pub body: Vec<u8>,
    /// The caller's address, without its port.
    pub peer: String,
}

impl Incoming {
    pub(crate) fn new(
        method: String,
        target: &str,
        headers: Vec<(String, String)>,
        body: Vec<u8>,
        peer: String,
    ) -> Self {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        Self { method, path: path.into(), query: query.into(), headers, body, peer }
    }

    /// The first header of this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.headers, name)
    }
}

fn header<'a>(headers: &'a [(String, String)], name: &str) -> Option<&'a str> {
    headers.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}

/// Percent-encodes `text` for use as one path segment or one query value.
pub fn encode(text: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    percent_encoding::utf8_percent_encode(text, RESERVED).to_string()
}
