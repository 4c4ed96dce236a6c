//! A case's answers to HTTP calls.

use anyhow::Result;
use serde_json::Value;
use tenon_model::http::{Request, Response, SendError};

use crate::node::Node;

#[derive(Clone)]
pub(super) struct Reply {
    method: Option<String>,
    url: String,
    answer: Result<Response, SendError>,
}

impl Reply {
    pub(super) fn read(node: &Node<'_>) -> Result<Self> {
        node.only(&["method", "url", "status", "headers", "body", "error"])?;
        let error = node.read("error", |error| match error.text()? {
            _ if ["status", "headers", "body"].iter().any(|key| node.get(key).is_some()) => {
                Err(error.error("a reply with an error has no status, headers or body"))
            }
            "timeout" => Ok(SendError::Timeout),
            "transport" => Ok(SendError::Transport("the connection failed".into())),
            "denied" => Ok(SendError::Denied("no egress rule allows the call".into())),
            _ => Err(error.error("error must be timeout, transport or denied")),
        })?;
        let status = node.read("status", |status| match status.value.as_u64() {
            Some(code @ 100..600) => Ok(code as u16),
            _ => Err(status.error("status must be a number from 100 to 599")),
        })?;
        let headers = node.read("headers", Node::members)?.unwrap_or_default().into_iter();
        let headers = headers.map(|(name, value)| Ok((name.to_lowercase(), value.text()?.to_owned())));
        let mut headers = headers.collect::<Result<Vec<_>>>()?;
        let body = match &node.value["body"] {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            json => {
                if headers.iter().all(|(name, _)| name != "content-type") {
                    headers.push(("content-type".into(), "application/json".into()));
                }
                json.to_string()
            }
        };
        Ok(Self {
            method: node.read("method", Node::text)?.map(Into::into),
            url: node.read("url", Node::text)?.ok_or_else(|| node.error("a reply needs a url"))?.into(),
            answer: error
                .map_or(Ok(Response { status: status.unwrap_or(200), headers, body: body.into() }), Err),
        })
    }

    /// Its answer, if it fits the request.
    pub(super) fn to(&self, request: &Request) -> Option<Result<Response, SendError>> {
        let is_method =
            self.method.as_ref().is_none_or(|method| method.eq_ignore_ascii_case(&request.method));
        (is_method && tenon_model::glob(&self.url, &request.url)).then(|| self.answer.clone())
    }
}
