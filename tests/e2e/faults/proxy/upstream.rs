//! A host's request, and sending it on to the API server.

use anyhow::Result;
use axum::{
    body::Bytes,
    extract::Request,
    http::{HeaderMap, HeaderValue, Method, StatusCode, header},
};
use serde_json::Value;
use tenon_tests::{Cluster, http_client_trusting};

#[derive(Clone)]
pub(super) struct Call {
    pub(super) method: Method,
    /// Empty for discovery.
    pub(super) resource: String,
    /// Empty for a collection.
    pub(super) name: String,
    pub(super) subresource: Option<String>,
    pub(super) is_watch: bool,
    /// A list that only asks for the current version.
    pub(super) is_probe: bool,
    path: String,
    pub(super) query: String,
    headers: HeaderMap,
    body: Bytes,
}

impl Call {
    pub(super) async fn read(request: Request) -> Result<Self> {
        let (mut head, body) = request.into_parts();
        head.headers.remove(header::HOST);
        head.headers.remove(header::CONTENT_LENGTH);
        let (path, query) = (head.uri.path(), head.uri.query().unwrap_or_default());
        let segments: Vec<_> = path.split('/').skip(if path.starts_with("/apis/") { 4 } else { 3 }).collect();
        let mut rest = match &segments[..] {
            ["namespaces", _, rest @ ..] if !rest.is_empty() => rest.iter(),
            rest => rest.iter(),
        };
        let mut next = || rest.next().map(ToString::to_string);
        Ok(Self {
            method: head.method,
            resource: next().unwrap_or_default(),
            name: next().unwrap_or_default(),
            subresource: next(),
            is_watch: query.split('&').any(|pair| pair == "watch=true"),
            is_probe: query.split('&').any(|pair| pair == "limit=1"),
            path: path.into(),
            query: query.into(),
            headers: head.headers,
            body: axum::body::to_bytes(body, 1 << 22).await?,
        })
    }

    /// Another client's request to the same object: a merge patch if one is given, and otherwise a GET.
    pub(super) fn aside(&self, patch: Option<Value>) -> Self {
        let mut call = Self { query: "fieldManager=rival".into(), ..self.clone() };
        call.path.truncate(self.path.len() - self.subresource.as_ref().map_or(0, |name| name.len() + 1));
        call.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/merge-patch+json"));
        (call.method, call.body) =
            patch.map_or((Method::GET, Bytes::new()), |patch| (Method::PATCH, patch.to_string().into()));
        call
    }
}

/// One API server. Clones share their connections.
#[derive(Clone)]
pub(in crate::faults) struct Upstream {
    url: String,
    client: reqwest::Client,
}

impl Upstream {
    pub(in crate::faults) fn new(cluster: &Cluster) -> Result<Self> {
        let authority = reqwest::Certificate::from_pem(cluster.ca_pem().as_bytes())?;
        Ok(Self { url: cluster.url().into(), client: http_client_trusting([authority])? })
    }

    pub(super) async fn open(&self, call: &Call) -> Result<reqwest::Response> {
        let request =
            self.client.request(call.method.clone(), format!("{}{}?{}", self.url, call.path, call.query));
        Ok(request.headers(call.headers.clone()).body(call.body.clone()).send().await?)
    }

    pub(super) async fn fetch(&self, call: &Call) -> Result<(StatusCode, Bytes)> {
        let reply = self.open(call).await?;
        Ok((reply.status(), reply.bytes().await?))
    }

    /// The object in a successful reply.
    pub(super) async fn object(&self, call: &Call) -> Result<Option<Value>> {
        let (code, body) = self.fetch(call).await?;
        Ok(code.is_success().then(|| serde_json::from_slice(&body)).transpose()?)
    }
}
