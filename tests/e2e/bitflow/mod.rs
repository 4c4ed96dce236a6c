//! The `bitflow` policy. Its pods are bound and given addresses by simulated nodes, and run nothing.

pub(crate) mod scenarios;
mod upstream;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tenon_tests::{BITFLOW_SOURCE, BITFLOW_STEP, CONFIG_MAP, Host, Namespace, eventually, files, name, text};

/// A host that runs the policy and serves its API on loopback.
struct Bitflow {
    host: Host,
    address: String,
}

impl Bitflow {
    async fn start(ns: &Namespace) -> Result<Self> {
        let mut host =
            ns.host(&[files::policy("bitflow")?])?.args(["--serve", "127.0.0.1:0"]).start().await?;
        let address = text(&host.until_logged("serving", 1).await?["address"]).into();
        Ok(Self { host, address })
    }

    async fn get(&self, path: &str) -> Result<(u16, String)> {
        let reply = tenon_tests::http_client()?.get(format!("http://{}{path}", self.address)).send().await?;
        Ok((reply.status().as_u16(), reply.text().await?))
    }

    /// Waits until a route gives this answer.
    async fn until(&self, path: &str, status: u16, body: Value) -> Result<()> {
        eventually(&format!("{path} gives {status} {body}"), async || {
            let reply = self.get(path).await?;
            ensure!(reply == (status, body.to_string()), "it gives {reply:?}");
            Ok(())
        })
        .await
    }
}

/// Applies the steps, sources and ConfigMaps of a file or a directory.
async fn apply(ns: &Namespace, path: &Path) -> Result<()> {
    for object in files::documents(path)? {
        let kind =
            [BITFLOW_SOURCE, BITFLOW_STEP, CONFIG_MAP].into_iter().find(|kind| object["kind"] == kind.name);
        ns.put(kind.context("unexpected kind")?, name(&object), object.clone()).await?;
    }
    Ok(())
}
