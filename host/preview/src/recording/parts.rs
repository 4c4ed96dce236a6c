//! The stored forms of a pass's input, limits, HTTP calls and logs.

use std::collections::BTreeSet;
use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use super::{last_plan::LastPlan, reads::Refused};
use crate::Reference;
use tenon_model::{
    Limits,
    http::{Auth, Call, Headers, Request, Response, SendError, Trust},
    write::Failure,
};

/// Written in base64.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Bytes<T = Vec<u8>>(pub(super) T);

impl<T: AsRef<[u8]>> Serialize for Bytes<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de, T: TryFrom<Vec<u8>>> Deserialize<'de> for Bytes<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let bytes = BASE64_STANDARD.decode(String::deserialize(from)?).map_err(D::Error::custom)?;
        T::try_from(bytes).map(Self).map_err(|_| D::Error::custom("wrong length"))
    }
}

/// Nanoseconds since the Unix epoch, written as text because many JSON tools would round the number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Nanos(pub(super) u64);

impl Serialize for Nanos {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Nanos {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map(Self).map_err(D::Error::custom)
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Input {
    pub(super) now: Nanos,
    pub(super) seed: Bytes<[u8; 32]>,
    /// `None` in the last pass of a deleted object.
    pub(super) object: Option<usize>,
    pub(super) last_failures: Vec<Failure>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) spared: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) previous: Option<LastPlan>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Bounds {
    memory: usize,
    cpu_millis: u32,
    wall_millis: u32,
    plan_bytes: usize,
    steps: usize,
    events: usize,
    read_bytes: usize,
    subscriptions: usize,
    log_bytes: usize,
    handles: usize,
}

impl From<&Limits> for Bounds {
    fn from(limits: &Limits) -> Self {
        let millis = |time: Duration| time.as_millis().try_into().unwrap_or(u32::MAX);
        let Limits {
            memory,
            cpu,
            wall,
            plan_bytes,
            steps,
            events,
            read_bytes,
            subscriptions,
            log_bytes,
            handles,
        } = *limits;
        let (cpu_millis, wall_millis) = (millis(cpu), millis(wall));
        Self {
            memory,
            cpu_millis,
            wall_millis,
            plan_bytes,
            steps,
            events,
            read_bytes,
            subscriptions,
            log_bytes,
            handles,
        }
    }
}

impl From<&Bounds> for Limits {
    fn from(bounds: &Bounds) -> Self {
        let Bounds {
            memory, plan_bytes, steps, events, read_bytes, subscriptions, log_bytes, handles, ..
        } = *bounds;
        let [cpu, wall] =
            [bounds.cpu_millis, bounds.wall_millis].map(|millis| Duration::from_millis(millis.into()));
        // No policy can raise the others, so neither can a file.
        let most = Self::default();
        Self {
            memory,
            cpu,
            wall,
            plan_bytes: plan_bytes.min(most.plan_bytes),
            steps: steps.min(most.steps),
            events: events.min(most.events),
            read_bytes: read_bytes.min(most.read_bytes),
            subscriptions: subscriptions.min(most.subscriptions),
            log_bytes: log_bytes.min(most.log_bytes),
            handles: handles.min(most.handles),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Exchange {
    pub(super) request: Sent,
    pub(super) reply: Reply,
}

/// A request as the guest made it, so with the names of Secrets and not their values. Its timeout is left out.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Sent {
    method: String,
    url: String,
    headers: Headers,
    body: Bytes,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    client_certificate: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    certificate_keys: Option<[String; 2]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    auth: Option<Auth>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    trust: Option<Trust>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    read_only: bool,
}

impl Sent {
    /// Whether the rule that made this call read-only would fit that one too.
    pub(super) fn shows_read_only(&self, request: &Request) -> bool {
        self.read_only && (&self.method, &self.url) == (&request.method, &request.url)
    }
}

impl From<&Exchange> for Call {
    fn from(Exchange { request: sent, reply }: &Exchange) -> Self {
        let mut request = Request::new(sent.method.clone(), sent.url.clone());
        (request.headers, request.body) = (sent.headers.clone(), sent.body.0.clone());
        (request.client_certificate, request.auth) = (sent.client_certificate.clone(), sent.auth.clone());
        (request.certificate_keys, request.trust) = (sent.certificate_keys.clone(), sent.trust.clone());
        request.is_read_only = sent.read_only;
        (request, reply.clone().into())
    }
}

impl From<&Request> for Sent {
    fn from(request: &Request) -> Self {
        let Request { method, url, headers, body, client_certificate, certificate_keys, auth, trust, .. } =
            request.clone();
        Self {
            method,
            url,
            headers,
            body: Bytes(body),
            client_certificate,
            certificate_keys,
            auth,
            trust,
            read_only: request.is_read_only,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Reply {
    Response { status: u16, headers: Headers, body: Bytes },
    Denied(String),
    Withheld,
    CredentialMissing(String),
    Timeout,
    Transport(String),
    Other(String),
}

impl From<&Call> for Exchange {
    fn from((request, reply): &Call) -> Self {
        let reply = match reply.clone() {
            Ok(Response { status, headers, body }) => Reply::Response { status, headers, body: Bytes(body) },
            Err(SendError::Denied(text)) => Reply::Denied(text),
            Err(SendError::Withheld) => Reply::Withheld,
            Err(SendError::CredentialMissing(text)) => Reply::CredentialMissing(text),
            Err(SendError::Timeout) => Reply::Timeout,
            Err(SendError::Transport(text)) => Reply::Transport(text),
            Err(SendError::Other(text)) => Reply::Other(text),
        };
        Self { request: request.into(), reply }
    }
}

impl From<Reply> for Result<Response, SendError> {
    fn from(reply: Reply) -> Self {
        Err(match reply {
            Reply::Response { status, headers, body } => {
                return Ok(Response { status, headers, body: body.0 });
            }
            Reply::Denied(text) => SendError::Denied(text),
            Reply::Withheld => SendError::Withheld,
            Reply::CredentialMissing(text) => SendError::CredentialMissing(text),
            Reply::Timeout => SendError::Timeout,
            Reply::Transport(text) => SendError::Transport(text),
            Reply::Other(text) => SendError::Other(text),
        })
    }
}

/// The start of a container's log, or else an error.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Log {
    pub(super) pod: Reference,
    pub(super) container: String,
    pub(super) limit: u32,
    pub(super) bytes: Bytes,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<Refused>,
}
