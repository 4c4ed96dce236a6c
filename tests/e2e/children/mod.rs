//! No child is lost, stuck or silently wrong.

mod deletion;
mod drift;
mod failures;
mod keeping;
mod pasts;
mod schemas;
mod takeover;
mod values;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tenon_tests::{CONFIG_MAP, Kind, Namespace, name, owners, uid};

/// Waits until the garbage collector has seen every change to a ConfigMap so far.
async fn until_collected(ns: &Namespace) -> Result<()> {
    ns.until_collected(CONFIG_MAP, json!({})).await
}

/// Checks that this very object is still there, with no owner to take it away.
async fn assert_free(ns: &Namespace, kind: Kind, before: &Value) -> Result<()> {
    let now = ns.get(kind, name(before)).await?;
    ensure!(uid(&now) == uid(before), "it was made again: {now}");
    ensure!(owners(&now).is_empty(), "it has an owner: {now}");
    ensure!(now["metadata"]["deletionTimestamp"].is_null(), "it is being deleted: {now}");
    Ok(())
}

/// The verb and status code of each of the host's writes to a kind.
fn requests(ns: &Namespace, kind: Kind) -> Result<Vec<String>> {
    let writes =
        ns.writes()?.into_iter().filter(|write| write.resource.split('/').next() == Some(kind.plural));
    Ok(writes.map(|write| format!("{} {}", write.verb, write.code)).collect())
}
