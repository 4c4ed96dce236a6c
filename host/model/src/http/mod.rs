//! HTTP calls that a guest makes, and requests that it answers.

mod check;
mod credentials;
mod headers;
mod replay;
pub mod url;

use std::time::Duration;

pub use check::{Checked, InvalidRequest, METHODS};
pub use credentials::{Auth, Trust};
pub use headers::is_connection_header;
pub use replay::{Replies, changing_calls};

/// A call that a pass made, and what came of it.
pub type Call = (Request, Result<Response, SendError>);

/// Names and values, in order.
pub type Headers = Vec<(String, String)>;

/// A call to a system outside the cluster. Credentials are named by Secret, never held.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    /// `GET`, say.
    pub method: String,
    /// As the guest wrote it.
    pub url: String,
    /// As the guest wrote them.
    pub headers: Headers,
    /// Empty for none.
    pub body: Vec<u8>,
    /// How long the guest is willing to wait.
    pub timeout: Option<Duration>,
    /// The Secret that holds a client certificate and its authority.
    pub client_certificate: Option<String>,
    /// The keys of that certificate and of its private key, if they are not `tls.crt` and `tls.key`.
    pub certificate_keys: Option<[String; 2]>,
    /// How to authenticate.
    pub auth: Option<Auth>,
    /// Whom to trust. The default is the authority in a credential's Secret, or else the system's.
    pub trust: Option<Trust>,
    /// Whether an egress rule says that it changes nothing. The pass sets this, and a guest cannot.
    pub is_read_only: bool,
}

impl Request {
    /// A call with no header, body or credential.
    pub fn new(method: String, url: String) -> Self {
        Self { method, url, ..Self::default() }
    }

    /// The memory that a copy of it takes.
    pub(crate) fn bytes(&self) -> usize {
        let names = self.client_certificate.iter().chain(self.certificate_keys.iter().flatten());
        let texts: usize = names.chain([&self.method, &self.url]).map(String::len).sum();
        let credentials =
            self.auth.as_ref().map_or(0, Auth::bytes) + self.trust.as_ref().map_or(0, Trust::bytes);
        size_of::<Self>() + texts + credentials + header_bytes(&self.headers) + self.body.len()
    }

    /// Whether it changes nothing, by its method or by a rule.
    pub fn is_safe(&self) -> bool {
        self.is_read_only || self.has_safe_method()
    }

    /// Whether its method only reads.
    pub fn has_safe_method(&self) -> bool {
        ["GET", "HEAD"].contains(&self.method.as_str())
    }

    /// Whether the server could not tell the two apart.
    pub fn is_same(&self, other: &Self) -> bool {
        let Self {
            method,
            url,
            headers,
            body,
            client_certificate,
            certificate_keys,
            auth,
            trust,
            timeout: _,
            is_read_only: _,
        } = self;
        (method, url, headers, body) == (&other.method, &other.url, &other.headers, &other.body)
            && (client_certificate, certificate_keys) == (&other.client_certificate, &other.certificate_keys)
            && (auth, trust) == (&other.auth, &other.trust)
    }
}

/// A reply, of any status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// The headers.
    pub headers: Headers,
    /// The whole body.
    pub body: Vec<u8>,
}

impl Response {
    /// The memory that a copy of it takes.
    pub(crate) fn bytes(&self) -> usize {
        size_of::<Self>() + header_bytes(&self.headers) + self.body.len()
    }
}

fn header_bytes(headers: &Headers) -> usize {
    headers.iter().map(|header| size_of_val(header) + header.0.len() + header.1.len()).sum()
}

/// Why a call has no reply.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    /// The policy's egress rules do not allow it.
    #[error("denied: {0}")]
    Denied(String),
    /// A dry run does not send requests that change things.
    #[error("withheld by a dry run")]
    Withheld,
    /// The Secret or one of its keys is absent.
    #[error("credential missing: {0}")]
    CredentialMissing(String),
    /// No whole reply came in time.
    #[error("timed out")]
    Timeout,
    /// The connection failed.
    #[error("{0}")]
    Transport(String),
    /// Anything else.
    #[error("{0}")]
    Other(String),
}

/// A request for a module's `server` export.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Incoming {
    /// `GET`, say.
    pub method: String,
    /// The path and query.
    pub path: String,
    /// The headers.
    pub headers: Headers,
    /// The whole body.
    pub body: Vec<u8>,
    /// The caller's address, without its port.
    pub peer: String,
}
