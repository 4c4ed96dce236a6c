//! The tests' own calls to real NiFi.

use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::{Certificate, Client, Identity, Method};
use serde_json::Value;
use tenon_tests::nifi::Authority;

use super::{LOAD, Nifi, PORT, host};
use crate::{
    checks::{Answer, Subject},
    network::{self, NODES},
};

const HEARTBEAT: Duration = Duration::from_secs(5);
/// A call that takes longer counts as hanging.
const PATIENCE: Duration = Duration::from_secs(30);

/// A client that finds the nodes, and has a certificate if they ask for one.
pub(super) fn client(domain: &str, authority: Option<&Authority>) -> Result<Client> {
    tenon_tests::http_client()?; // It installs the TLS provider.
    let mut builder = Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0);
    if let Some(authority) = authority {
        let (certificate, key) = authority.issue(&["tests".into()])?;
        builder = builder.tls_certs_only([Certificate::from_pem(authority.pem().as_bytes())?]);
        builder =
            builder.identity(Identity::from_pem((certificate.pem() + &key.serialize_pem()).as_bytes())?);
    }
    let resolve = |builder: reqwest::ClientBuilder, id| {
        builder.resolve(&host(domain, id), (network::address(id), PORT).into())
    };
    Ok(NODES.fold(builder, resolve).build()?)
}

impl Nifi {
    pub(crate) fn client(&self) -> Client {
        self.client.clone()
    }

    async fn call_within(
        &self,
        limit: Duration,
        via: i32,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Answer {
        let url = format!("{}://{}:{PORT}/nifi-api/{path}", self.scheme(), self.host(via));
        let request = self.client.request(method, url).timeout(limit);
        let request = if body.is_null() { request } else { request.json(body) };
        let reply = async {
            let reply = request.send().await?;
            Ok::<_, reqwest::Error>(Answer::Reply(reply.status().as_u16(), reply.text().await?))
        };
        reply.await.unwrap_or_else(|error| match error.is_timeout() {
            true => Answer::Hung,
            false => Answer::Unreachable(format!("{:#}", anyhow::Error::from(error))),
        })
    }
}

impl Subject for Nifi {
    async fn call(&mut self, via: i32, method: Method, path: &str, body: &Value) -> Answer {
        self.call_within(PATIENCE, via, method, path, body).await
    }

    async fn glance(&mut self, via: i32, path: &str) -> Answer {
        self.call_within(Duration::from_secs(1), via, Method::GET, path, &Value::Null).await
    }

    async fn pause(&mut self) -> Result<()> {
        tokio::time::sleep(Duration::from_millis(500)).await;
        self.ensure_running()
    }

    async fn heartbeats(&mut self, count: u32) {
        tokio::time::sleep(HEARTBEAT * count).await;
    }

    fn crash(&mut self, id: i32) {
        self.kill(id);
    }

    fn restart(&mut self, id: i32) -> Result<()> {
        self.start(id)
    }

    fn rebuild(&mut self, id: i32) -> Result<()> {
        self.wipe(id)?;
        self.start(id)
    }

    fn set_slow(&mut self, id: i32, is_slow: bool) -> Result<()> {
        network::set_slow(id, is_slow)
    }

    async fn load(&mut self, id: i32) -> Result<()> {
        self.fill(&[id], LOAD).await
    }

    async fn queued(&mut self, id: i32) -> Result<u64> {
        // A connected node answers for all of them, and any other for itself.
        let reply = self.get(id, "flow/process-groups/root/status?nodewise=true").await?;
        let status = &reply["processGroupStatus"];
        let mut each = status["nodeSnapshots"].as_array().into_iter().flatten();
        let own = each.find(|node| node["address"] == self.host(id)).map(|node| &node["statusSnapshot"]);
        let queued = own.unwrap_or(&status["aggregateSnapshot"])["flowFilesQueued"].as_u64();
        queued.with_context(|| format!("no count in {reply}"))
    }

    async fn offload_unannounced(&mut self, coordinator: i32, id: i32) -> Result<()> {
        // The coordinator tries to announce the status for five seconds, and to ask for the offload for fifty more.
        let unheard = async {
            self.ask(coordinator, id, "OFFLOADING").await?;
            self.heartbeats(1).await;
            Ok(())
        };
        network::cut(coordinator, id, unheard).await
    }
}
