//! Following a collection of objects.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::{AsyncBufReadExt, StreamExt, stream, stream::BoxStream};
use serde_json::Value;
use tenon_tests::{Namespace, text};

/// A controller that changes nothing for this long is stuck.
const PATIENCE: Duration = Duration::from_secs(300);

/// Each new version of the objects at a path, such as `/api/v1/namespaces/bench/pods`.
pub(crate) struct Changes {
    client: kube::Client,
    path: &'static str,
    /// The last one seen.
    version: String,
    lines: BoxStream<'static, std::io::Result<String>>,
}

impl Changes {
    pub(crate) async fn follow(ns: &Namespace, path: &'static str) -> Result<Self> {
        let client = ns.cluster.client();
        let list: Value =
            client.request(http::Request::get(format!("{path}?limit=1")).body(Vec::new())?).await?;
        let version = list["metadata"]["resourceVersion"].as_str().context("the list has no version")?.into();
        let mut changes = Self { client, path, version, lines: stream::empty().boxed() };
        changes.watch().await?;
        Ok(changes)
    }

    async fn watch(&mut self) -> Result<()> {
        let watch = http::Request::get(format!("{}?watch=true&resourceVersion={}", self.path, self.version));
        self.lines = self.client.request_stream(watch.body(Vec::new())?).await?.lines().boxed();
        Ok(())
    }

    pub(crate) async fn next(&mut self) -> Result<Value> {
        loop {
            let line = tokio::time::timeout(PATIENCE, self.lines.next()).await;
            // The API server ends a watch that falls behind, as this one does beside a hundred busy processes.
            let Some(line) =
                line.with_context(|| format!("nothing changes in {}", self.path))?.transpose()?
            else {
                self.watch().await?;
                continue;
            };
            let mut event: Value = serde_json::from_str(&line)?;
            ensure!(event["type"] != "ERROR", "the watch of {} says {line}", self.path);
            self.version = text(&event["object"]["metadata"]["resourceVersion"]).into();
            return Ok(event["object"].take());
        }
    }
}
