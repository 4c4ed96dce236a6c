//! `tenon operator`, with only its own least rights.

mod access;
mod copies;
mod editing;
mod finalizers;
pub(crate) mod gate;
mod leadership;
mod limits;
mod outside;
mod readiness;
mod schema;
mod shards;
mod sources;
mod status_rights;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tenon_tests::{Host, Installation, Namespace, condition, eventually, http_client, text};

use crate::support::STUNT;

const RUNNING: &str = "True/Running";
const WITH_METRICS: [&str; 2] = ["--metrics-address", "127.0.0.1:0"];

/// Waits until a policy is not ready and degraded, for this reason and with `cause` in the message.
async fn until_refused(tenon: &Installation, name: &str, reason: &str, cause: &str) -> Result<Value> {
    let policy = tenon.until(name, &format!("False/{reason}")).await?;
    let status = &policy["status"];
    ensure!(condition(&policy, "Degraded") == format!("True/{reason}"), "{status}");
    ensure!(text(&status["conditions"][0]["message"]).contains(cause), "no {cause:?} in {status}");
    Ok(policy)
}

/// Waits for an Event about a policy, and returns its message.
async fn until_announced(tenon: &Installation, name: &str, reason: &str) -> Result<String> {
    let event = tenon.home.cluster.namespace("default").await?.until_event(reason, name).await?;
    Ok(text(&event["message"]).into())
}

/// Waits until a Stunt's `status.result` has `expected` in it.
async fn until_result(ns: &Namespace, name: &str, expected: &str) -> Result<Value> {
    ns.until(STUNT, name, |stunt| text(&stunt["status"]["result"]).contains(expected)).await
}

/// A Stunt that the `unruly` policy's `guard` controller selects.
fn guarded(act: &str) -> Value {
    json!({"metadata": {"labels": {"guarded": "true"}}, "spec": {"act": act}})
}

/// Waits until `holds` is true of the status line and body from a host that was started [`WITH_METRICS`].
async fn until_route(host: &mut Host, path: &str, holds: impl Fn(&str) -> bool) -> Result<()> {
    let url = format!("http://{}{path}", text(&host.until_logged("serving metrics", 1).await?["address"]));
    let client = http_client()?;
    eventually(&format!("{path} is as expected"), async || {
        let reply = client.get(&url).send().await?;
        let reply = format!("{}\n{}", reply.status(), reply.text().await?);
        ensure!(holds(&reply), "it is {reply}");
        Ok(())
    })
    .await
}
