//! Swapping the `widget` policy for a later version, in a host that is busy with something else.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tenon_tests::{CONFIG_MAP, Host, Namespace, WIDGET, files, text};

use crate::narrator::Narrator;

pub(crate) const CRDS: &[&str] = &["guests/examples/widget/crds.yaml"];

const NAME: &str = "greeting";

/// Compiles the later version into the cache, so that the swap fits in the time that the demo has for it.
pub(crate) fn warm_up(ns: &Namespace) -> Result<()> {
    let mut inspect = Host::command(ns.cluster.kubeconfig())?;
    let output = inspect.arg("inspect").arg(files::fixture("widget-next")?).output()?;
    ensure!(output.status.success(), "cannot load widget-next: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

/// Gives the first version something to do, and returns the ConfigMap that it makes.
pub(crate) async fn before(ns: &Namespace, narrator: &Narrator) -> Result<Value> {
    ns.put(WIDGET, NAME, json!({"spec": {"value": "hello"}})).await?;
    let child = ns.until(CONFIG_MAP, NAME, |_| true).await?;
    narrator.say(format!("widget    made ConfigMap {NAME}: {}", child["data"]));
    Ok(child)
}

pub(crate) async fn show(ns: &Namespace, host: &mut Host, before: &Value, narrator: &Narrator) -> Result<()> {
    narrator.say("SWAP      replacing widget.wasm with a version that adds an upper-case copy");
    let swapped = host.swap("widget", &files::fixture("widget-next")?).await?;
    narrator.say(format!("SWAP      the same process now runs {}", revision(&swapped)));
    let after = ns.until(CONFIG_MAP, NAME, |child| child["data"] != before["data"]).await?;
    ensure!(after["metadata"]["uid"] == before["metadata"]["uid"], "the ConfigMap was made anew");
    narrator.say(format!("SWAP      ConfigMap {NAME}: {} → {}", before["data"], after["data"]));
    Ok(())
}

/// The policy, version and short digest in a host's log line.
pub(crate) fn revision(line: &Value) -> String {
    let digest = text(&line["digest"]).trim_start_matches("sha256:");
    format!("{} {} ({digest:.12})", text(&line["policy"]), text(&line["version"]))
}
