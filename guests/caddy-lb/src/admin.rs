//! Caddy's admin API, for one listener.

use std::time::Duration;

use serde::{Deserialize, de::DeserializeOwned};
use tenon_sdk::{
    http::{Response, encode},
    prelude::*,
};

use crate::config;

const SERVERS: &str = "/config/apps/http/servers";
const REQUESTS: &str = "/reverse_proxy/upstreams";
/// A reload takes milliseconds, and all the calls of a pass have to fit its two minutes.
const TIMEOUT: Duration = Duration::from_secs(8);
/// Errors end up in an annotation, and the address may lead to something that is not Caddy.
const LONGEST_ERROR: usize = 500;

pub(crate) struct Admin<'a> {
    pub(crate) pass: &'a Pass,
    pub(crate) url: &'a str,
    pub(crate) server: &'a str,
}

/// A listener as it was read. A write based on it fails if it has changed since.
pub(crate) struct Listener {
    pub(crate) config: Value,
    etag: String,
}

impl Admin<'_> {
    pub(crate) fn listener(&self) -> Result<Option<Listener>> {
        let (config, response) = self.get::<Option<Value>>(&self.path())?;
        let etag =
            response.header("etag").context("Caddy sent no Etag header; it must be 2.11.2 or newer")?;
        Ok(config.map(|config| Listener { config, etag: etag.into() }))
    }

    /// False if someone else has just made it.
    pub(crate) fn create(&self, config: &Value) -> Result<bool> {
        Ok(self.call("PUT", &self.path(), Some(config), None, &[409])?.is_success())
    }

    /// Replaces the listener, or the part at `pointer`. False if someone else has changed it.
    pub(crate) fn replace(&self, read: &Listener, pointer: &str, new: &Value) -> Result<bool> {
        if read.config.pointer(pointer) == Some(new) {
            return Ok(true);
        }
        Ok(self.call("PATCH", &(self.path() + pointer), Some(new), Some(&read.etag), &[412])?.is_success())
    }

    pub(crate) fn delete(&self) -> Result<()> {
        self.call("DELETE", &self.path(), None, None, &[404]).map(drop)
    }

    /// The `wanted` addresses that have requests running.
    ///
    /// Caddy counts by address, so one that another listener still uses may never go quiet, and is left out.
    pub(crate) fn busy(&self, wanted: impl Fn(&str) -> bool) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Row {
            address: String,
            num_requests: i64,
        }
        let rows = self.get::<Option<Vec<Row>>>(REQUESTS)?.0.into_iter().flatten();
        let mut busy: Vec<_> =
            rows.filter(|row| row.num_requests > 0 && wanted(&row.address)).map(|row| row.address).collect();
        if !busy.is_empty() {
            let (servers, _) = self.get::<Value>(SERVERS)?;
            busy.retain(|address| !config::dials(&servers, address));
        }
        Ok(busy)
    }

    fn path(&self) -> String {
        format!("{SERVERS}/{}", encode(self.server))
    }

    fn get<T: DeserializeOwned>(&self, path: &str) -> Result<(T, Response)> {
        let response = self.call("GET", path, None, None, &[])?;
        Ok((response.parse().with_context(|| format!("GET {path}: unexpected reply"))?, response))
    }

    fn call(
        &self,
        method: &str,
        path: &str,
        body: Option<&Value>,
        etag: Option<&str>,
        also: &[u16],
    ) -> Result<Response> {
        let mut request =
            self.pass.http(method, &format!("{}{path}", self.url.trim_end_matches('/'))).timeout(TIMEOUT);
        if let Some(body) = body {
            request = request.json(body)?;
        }
        if let Some(etag) = etag {
            request = request.header("if-match", etag);
        }
        let response = request.send().with_context(|| format!("{method} {path}"))?;
        if response.is_success() || also.contains(&response.status) {
            return Ok(response);
        }
        let reply = response.parse::<Value>().unwrap_or_default();
        let cause =
            reply["error"].as_str().map_or_else(|| String::from_utf8_lossy(&response.body), Into::into);
        let cause: String = cause.trim().chars().take(LONGEST_ERROR).collect();
        bail!("{method} {path}: Caddy answered {}: {cause}", response.status)
    }
}
