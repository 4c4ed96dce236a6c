//! NiFi's REST API.

use std::time::Duration;

use serde::Deserialize;
use tenon_sdk::{
    Error,
    anyhow::anyhow,
    http::{self, Request, Response, SendError},
    prelude::*,
};

use crate::{
    decision::Call,
    endpoint::{Credential, Endpoint},
    listing::{Listed, Member},
    round::{MAX_CONTACTS, Nifi},
};

const TIMEOUT: Duration = Duration::from_secs(15);
/// After so many changes have timed out, the rest wait for the next pass.
const MAX_HUNG_CHANGES: usize = 2;
// The host ends a pass after 120 seconds, and discards its plan.
const _: () = assert!((MAX_CONTACTS + MAX_HUNG_CHANGES) as u64 * TIMEOUT.as_secs() < 120);
/// Bytes of a refusal that are passed on.
const EXCERPT: usize = 200;

pub(crate) struct Client<'a> {
    pass: &'a Pass,
    /// Or else what is wrong with the spec. That matters only once there is a call to make.
    endpoint: &'a Result<Endpoint>,
    hung_changes: usize,
}

#[derive(Deserialize)]
struct Listing {
    cluster: Cluster,
}

#[derive(Deserialize)]
struct Cluster {
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    node_id: String,
    address: String,
    api_port: u16,
    status: String,
}

impl<'a> Client<'a> {
    pub(crate) fn new(pass: &'a Pass, endpoint: &'a Result<Endpoint>) -> Self {
        Self { pass, endpoint, hung_changes: 0 }
    }

    fn endpoint(&self) -> Result<&Endpoint> {
        self.endpoint.as_ref().map_err(|error| anyhow!("{error}"))
    }

    fn request(&self, method: &str, via: i32, path: &str) -> Result<Request> {
        let endpoint = self.endpoint()?;
        let request = self.pass.http(method, &endpoint.url(via, path)).timeout(TIMEOUT);
        Ok(match &endpoint.credential {
            Credential::None => request,
            Credential::Certificate(secret) => request.client_certificate(secret),
            Credential::Login(secret) => request.form_login(secret, &endpoint.url(via, "access/token")),
        })
    }
}

impl Nifi for Client<'_> {
    fn list(&mut self, via: i32) -> Result<Vec<Member>> {
        let reply = match self.request("GET", via, "controller/cluster")?.send() {
            Ok(reply) if reply.status == 200 => reply,
            failure => return Err(describe("GET", failure)),
        };
        let listing: Listing =
            reply.parse().map_err(|error| anyhow!("GET 200: the reply is not a list of nodes: {error}"))?;
        let mut members = Vec::new();
        for node in listing.cluster.nodes {
            let Some(id) = self.endpoint()?.identify(&node.address, node.api_port) else { continue };
            // Passing over it would make the node look as if it had never joined.
            let status = Listed::parse(&node.status)
                .ok_or_else(|| anyhow!("GET 200: node {id} has the unknown status {:?}", node.status))?;
            members.push(Member { id, uuid: node.node_id, status });
        }
        Ok(members)
    }

    fn send(&mut self, via: i32, uuid: &str, call: Call) -> Result<()> {
        let path = format!("controller/cluster/nodes/{}", http::encode(uuid));
        let (method, accepted, request) = match call {
            Call::Put(status) => {
                let body = json!({"node": {"nodeId": uuid, "status": status.name()}});
                let request = self.request("PUT", via, &path)?.json(&body);
                ("PUT", [200, 202], request?)
            }
            Call::Delete => ("DELETE", [200, 404], self.request("DELETE", via, &path)?),
        };
        ensure!(
            self.hung_changes < MAX_HUNG_CHANGES,
            "{method} 0: not sent, because earlier calls timed out"
        );
        let reply = request.send();
        self.hung_changes += usize::from(matches!(reply, Err(SendError::Timeout)));
        match reply {
            Ok(reply) if accepted.contains(&reply.status) => Ok(()),
            // A dry run goes on to show the plan that would follow.
            Err(SendError::Withheld) => Ok(()),
            failure => Err(describe(method, failure)),
        }
    }
}

fn describe(method: &str, failure: Result<Response, SendError>) -> Error {
    let (code, text) = match failure {
        Ok(reply) => (reply.status, String::from_utf8_lossy(&reply.body).into_owned()),
        Err(error) => (0, error.to_string()),
    };
    let excerpt = text[..text.floor_char_boundary(EXCERPT)].replace(char::is_control, " ");
    anyhow!("{method} {code}: {}", excerpt.trim_end())
}
