//! The REST API: routes, JSON and logins.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use crate::{Nifi, Status};

/// One HTTP request.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// Whether it came over TLS.
    pub secure: bool,
    /// `GET`, say.
    pub method: String,
    /// The `Host` header, which picks the node.
    pub host: String,
    /// The path.
    pub path: String,
    /// The `Authorization` header.
    pub authorization: Option<String>,
    /// Whether it had a `Cookie` header.
    pub has_cookie: bool,
    /// The body.
    pub body: String,
}

/// One HTTP reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    /// The status code.
    pub code: u16,
    /// JSON, or plain text for an error or a token.
    pub body: String,
}

impl Reply {
    /// A reply.
    pub fn new(code: u16, body: impl ToString) -> Self {
        Self { code, body: body.to_string() }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Front {
    name: String,
    domain: String,
    port: u16,
    account: Option<(String, String)>,
    /// Each valid token, and the node that issued it.
    tokens: BTreeMap<String, i32>,
    requests: Vec<Request>,
}

impl Front {
    pub(crate) fn new(name: &str, domain: &str, port: u16) -> Self {
        Self { name: name.into(), domain: domain.into(), port, ..Self::default() }
    }

    fn id_of(&self, host: &str) -> Option<i32> {
        host.strip_prefix(&self.name)?.strip_prefix('-')?.split_once("-node.")?.0.parse().ok()
    }

    fn log_in(&mut self, via: i32, request: &Request) -> Result<Reply, Reply> {
        let Some((user, password)) = self.account.as_ref().filter(|_| request.secure) else {
            return Err(Reply::new(409, "logins need HTTPS and a login provider"));
        };
        let form = form_urlencoded::parse(request.body.as_bytes());
        let has = |key: &str, value: &str| form.into_iter().any(|pair| pair.0 == key && pair.1 == value);
        if !has("username", user) || !has("password", password) {
            return Err(Reply::new(400, "wrong user name or password"));
        }
        let claims = json!({"sub": user, "jti": self.requests.len(), "exp": u32::MAX}).to_string();
        let token =
            [r#"{"alg":"PS512"}"#, &claims, "unsigned"].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part));
        self.tokens.insert(token.join("."), via);
        Ok(Reply::new(201, token.join(".")))
    }

    fn authenticate(&self, via: i32, request: &Request) -> Result<(), Reply> {
        let token = request.authorization.as_deref().and_then(|header| header.strip_prefix("Bearer "));
        if self.account.is_some() && token.and_then(|token| self.tokens.get(token)) != Some(&via) {
            return Err(Reply::new(401, "no valid token"));
        }
        if request.has_cookie && request.method != "GET" {
            return Err(Reply::new(403, "a request with a cookie needs a CSRF token"));
        }
        Ok(())
    }
}

impl Nifi {
    /// From now on, calls need a token from a login with this account.
    pub fn require_login(&mut self, user: &str, password: &str) {
        self.front.account = Some((user.into(), password.into()));
    }

    /// Makes every token so far invalid.
    pub fn revoke_tokens(&mut self) {
        self.front.tokens.clear();
    }

    /// Every request so far.
    pub fn requests(&self) -> &[Request] {
        &self.front.requests
    }

    /// Every PUT and DELETE so far, as `DISCONNECTING u3` or `DELETE u3`.
    pub fn changes(&self) -> Vec<String> {
        let describe = |request: &Request| {
            let body: Value = serde_json::from_str(&request.body).unwrap_or_default();
            let what = body["node"]["status"].as_str().unwrap_or(&request.method);
            format!("{what} {}", request.path.rsplit('/').next().unwrap_or_default())
        };
        self.requests().iter().filter(|it| ["PUT", "DELETE"].contains(&&*it.method)).map(describe).collect()
    }

    /// Whether a request must wait for a heartbeat, because its node is starting.
    pub fn hangs(&self, request: &Request) -> bool {
        let node = self.front.id_of(&request.host).and_then(|id| self.nodes.get(&id));
        node.is_some_and(|node| node.running && node.is_starting)
    }

    /// Answers a request, unless no node runs at its host.
    pub fn handle(&mut self, request: &Request) -> Option<Reply> {
        self.front.requests.push(request.clone());
        let via = self.front.id_of(&request.host).filter(|id| self.node(*id).running)?;
        Some(self.route(via, request).unwrap_or_else(|refusal| refusal))
    }

    fn route(&mut self, via: i32, request: &Request) -> Result<Reply, Reply> {
        if !request.host.ends_with(&format!(":{}", self.front.port)) {
            return Err(Reply::new(421, "unexpected port"));
        }
        if (&*request.method, &*request.path) == ("POST", "/nifi-api/access/token") {
            return self.front.log_in(via, request);
        }
        self.front.authenticate(via, request)?;
        let unknown = || Reply::new(404, "no such resource");
        let path = request.path.strip_prefix("/nifi-api/controller/cluster").ok_or_else(unknown)?;
        let body = match (&*request.method, path.strip_prefix("/nodes/")) {
            ("GET", None) if path.is_empty() => {
                // NiFi promises no order.
                let nodes: Vec<_> = self.list(via)?.into_iter().rev().map(|it| self.describe(it)).collect();
                json!({"cluster": {"nodes": nodes, "generated": "12:00:00 UTC"}})
            }
            ("GET", Some(uuid)) => {
                let found = self.list(via)?.into_iter().find(|(id, _)| self.uuid(*id) == uuid);
                json!({"node": self.describe(found.ok_or_else(|| Reply::new(500, "an unexpected error"))?)})
            }
            ("PUT", Some(uuid)) => {
                let body: Value = serde_json::from_str(&request.body).unwrap_or_default();
                if body["node"]["nodeId"] != uuid {
                    return Err(Reply::new(400, "the body must name the same node as the path"));
                }
                let node = self.update(via, uuid, body["node"]["status"].as_str().unwrap_or_default())?;
                json!({"node": self.describe(node)})
            }
            ("DELETE", Some(uuid)) => self.delete(via, uuid).map(|()| json!({}))?,
            _ => return Err(unknown()),
        };
        Ok(Reply::new(200, body))
    }

    fn describe(&self, (id, status): (i32, Status)) -> Value {
        let Front { name, domain, port, .. } = &self.front;
        let roles: &[_] = if self.coordinator == Some(id) { &["Cluster Coordinator"] } else { &[] };
        let mut node = json!({
            "nodeId": self.uuid(id),
            "address": format!("{name}-{id}-node.{domain}"),
            "apiPort": port,
            "status": status.name(),
            "roles": roles,
            "events": [],
        });
        if let Some(working) = self.nodes.get(&id).filter(|node| node.is_working()) {
            node["flowFilesQueued"] = working.queued.into();
        }
        node
    }
}
