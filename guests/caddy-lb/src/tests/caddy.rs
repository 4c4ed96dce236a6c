//! An in-memory stand-in for Caddy's admin API. The end-to-end tests use the real one.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use tenon_sdk::{
    prelude::*,
    testing::http::{Request, Response, SendError},
};

pub(super) const URL: &str = "http://caddy.test:2019";

#[derive(Default)]
pub(super) struct Caddy {
    pub(super) servers: BTreeMap<String, Value>,
    /// Running requests, by address.
    pub(super) running: BTreeMap<&'static str, u32>,
    /// Every call, as `METHOD path`.
    pub(super) calls: Vec<String>,
    pub(super) stopped: bool,
    pub(super) dry_run: bool,
    /// What another client does to a listener just before the next PATCH.
    pub(super) meddle: Option<fn(&mut Value)>,
}

impl Caddy {
    pub(super) fn handle(&mut self, request: &Request) -> Result<Response, SendError> {
        let (method, path) = (&*request.method, request.url.strip_prefix(URL).unwrap());
        if self.stopped {
            return Err(SendError::Transport("connection refused".into()));
        } else if self.dry_run && method != "GET" {
            return Err(SendError::Withheld);
        }
        self.calls.push(format!("{method} {path}"));
        if (method, path) == ("GET", "/reverse_proxy/upstreams") {
            let rows = self
                .running
                .iter()
                .map(|(address, count)| json!({"address": address, "num_requests": count}));
            return Ok(reply(200, &rows.collect()));
        }
        let Some(rest) = path.strip_prefix("/config/apps/http/servers").unwrap().strip_prefix('/') else {
            assert_eq!(method, "GET");
            return Ok(reply(200, &json!(self.servers)));
        };
        let (name, pointer) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        if let Some(meddle) = self.meddle.take_if(|_| method == "PATCH") {
            meddle(self.servers.get_mut(name).unwrap());
        }
        let header =
            |wanted| request.headers.iter().find(|(name, _)| name == wanted).map(|(_, value)| &**value);
        let body = || {
            assert_eq!(header("content-type"), Some("application/json"));
            serde_json::from_slice::<Value>(&request.body).unwrap()
        };
        let mut server = self.servers.get(name).cloned().unwrap_or_default();
        match method {
            "GET" => return Ok(reply(200, &server)),
            "DELETE" => return Ok(self.servers.remove(name).map_or(refuse(404, "no such key"), |_| done())),
            "PUT" if !server.is_null() => return Ok(refuse(409, "key already exists")),
            "PUT" => server = body(),
            _ if header("if-match") != Some(&etag(&server)) => {
                return Ok(refuse(412, "If-Match did not match"));
            }
            _ => *server.pointer_mut(pointer).unwrap() = body(),
        }
        if self.servers.iter().any(|(other, config)| other != name && config["listen"] == server["listen"]) {
            return Ok(refuse(500, "listener address repeated"));
        }
        self.servers.insert(name.into(), server);
        Ok(done())
    }
}

fn etag(config: &Value) -> String {
    let mut hasher = DefaultHasher::new();
    config.to_string().hash(&mut hasher);
    format!("\"/config/ {:x}\"", hasher.finish())
}

fn reply(status: u16, body: &Value) -> Response {
    Response { status, headers: vec![("Etag".into(), etag(body))], body: body.to_string().into() }
}

fn refuse(status: u16, error: &str) -> Response {
    reply(status, &json!({"error": error}))
}

fn done() -> Response {
    Response { status: 200, headers: Vec::new(), body: Vec::new() }
}
