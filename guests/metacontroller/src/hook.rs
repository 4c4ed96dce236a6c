//! Calling one hook, over HTTP or within the module.

use std::time::Duration;

use serde::de::DeserializeOwned;
use tenon_sdk::{
    anyhow::anyhow, duration, http::Response, jiff::fmt::rfc2822::DateTimeParser, prelude::*, sys::companion,
};

use crate::{
    api::{self, EndpointConfig, Mode, Version},
    endpoint::Endpoint,
};

/// Characters of a failed reply that a message quotes.
const QUOTED: usize = 300;

pub(crate) struct Hook {
    name: &'static str,
    pub(crate) version: Version,
    endpoint: Endpoint,
    timeout: Duration,
    is_strict: bool,
}

/// A hook has answered 429, and said when to come back.
#[derive(Debug, thiserror::Error)]
#[error("the hook is busy")]
pub(crate) struct Busy(pub(crate) Timestamp);

impl Hook {
    pub(crate) fn new(name: &'static str, hook: api::Hook, shared: &[EndpointConfig]) -> Result<Self> {
        let (version, webhook) =
            (hook.version.unwrap_or_default(), hook.webhook.context("webhook is missing")?);
        let timeout = webhook.timeout.as_deref().map(duration::parse).transpose();
        let timeout =
            timeout.map_err(|cause| anyhow!("webhook.timeout: {cause}"))?.filter(|it| it.is_positive());
        Ok(Self {
            name,
            version,
            timeout: timeout.map_or(Duration::from_secs(10), |it| it.unsigned_abs()),
            is_strict: webhook.mode.map_or(version == Version::V2, |mode| mode == Mode::Strict),
            endpoint: Endpoint::new(webhook, shared).context("webhook")?,
        })
    }

    /// `fields` are those that the reply may have.
    pub(crate) fn call<T: DeserializeOwned>(
        &self,
        pass: &Pass,
        request: &Value,
        fields: &[&str],
    ) -> Result<T> {
        let reply = self.post(pass, request).and_then(|body| self.parse(&body, fields));
        reply.with_context(|| format!("the {} hook failed", self.name))
    }

    fn post(&self, pass: &Pass, request: &Value) -> Result<Vec<u8>> {
        let text = request.to_string();
        let response = match companion::post(self.endpoint.path(), &text) {
            Some((status, body)) => Response::text(status, &body),
            None => {
                let call = self.endpoint.post(pass).timeout(self.timeout);
                call.header("content-type", "application/json").body(text.as_bytes()).send()?
            }
        };
        if let (429, Some(time)) = (response.status, retry_after(pass, &response)) {
            bail!(Busy(time));
        }
        let quoted =
            || String::from_utf8_lossy(&response.body).trim().chars().take(QUOTED).collect::<String>();
        ensure!(response.status == 200, "it answered {}: {}", response.status, quoted());
        Ok(response.body)
    }

    fn parse<T: DeserializeOwned>(&self, body: &[u8], fields: &[&str]) -> Result<T> {
        let mut members: serde_json::Map<String, Value> =
            serde_json::from_slice(body).context("its reply is not a JSON object")?;
        if self.is_strict {
            if let Some(name) = members.keys().find(|name| !fields.contains(&name.as_str())) {
                bail!("its reply has the unknown field {name:?}");
            }
            // Only the text shows a field that comes twice.
            let mut text = serde_json::Deserializer::from_slice(body);
            return serde_path_to_error::deserialize(&mut text)
                .map_err(|error| anyhow!("its reply: {error}"));
        }
        members.retain(|name, _| fields.contains(&name.as_str()));
        serde_path_to_error::deserialize(Value::from(members)).map_err(|error| anyhow!("its reply: {error}"))
    }
}

/// At least a second from now, so that a busy hook is never called in a loop.
fn retry_after(pass: &Pass, response: &Response) -> Option<Timestamp> {
    let (text, after) = (response.header("retry-after")?, |seconds| {
        pass.now().checked_add(Duration::from_secs(seconds)).ok()
    });
    let time = text.parse().map_or_else(|_| DateTimeParser::new().parse_timestamp(text).ok(), after)?;
    Some(time.max(after(1)?))
}
