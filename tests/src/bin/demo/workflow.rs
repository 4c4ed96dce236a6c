//! A Chaos Mesh workflow from start to end, with a policy swapped midway.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tenon_tests::{Cluster, Namespace, WORKFLOW, WORKFLOW_NODE, condition, eventually, files, name, text};

use crate::{narrator::Narrator, swap};

pub(crate) const CRDS: &[&str] = &["guests/workflow/crds.yaml", "guests/workflow/examples/chaos-crds.yaml"];

/// The step during which the swap happens.
const MIDWAY: &str = "slow-network";

pub(crate) async fn show(cluster: &Cluster) -> Result<()> {
    let narrator = &Narrator::chapter("A chaos workflow, and a live swap");
    let ns = &cluster.namespace("workflow").await?;
    narrator.say("tenon run workflow.wasm widget.wasm   (a module is compiled on first use)");
    let launch = ns.host(&[files::policy("workflow")?, files::policy("widget")?])?.quiet();
    swap::warm_up(ns)?;
    let mut host = launch.start().await?;
    for line in host.log()?.lines("policy running") {
        narrator.say(format!("host      runs {}", swap::revision(line)));
    }
    let before = swap::before(ns, narrator).await?;

    let workflow = files::parse(include_str!("workflow.yaml"))?.pop().context("the workflow is missing")?;
    let workflow = ns.put(WORKFLOW, name(&workflow), workflow.clone()).await?;
    narrator.say("workflow  submitted; its faults are only stored, as no Chaos Mesh daemon runs here");
    let midway = async {
        eventually("the workflow is midway", async || {
            let nodes = ns.list(WORKFLOW_NODE).await?;
            ensure!(
                nodes.iter().any(|node| node["spec"]["templateName"] == MIDWAY),
                "{MIDWAY} has not begun"
            );
            Ok(())
        })
        .await?;
        swap::show(ns, &mut host, &before, narrator).await
    };
    let outcome = tokio::try_join!(follow(ns, name(&workflow), narrator), midway);
    outcome.with_context(|| format!("the host's log ends:\n{}\nthe chapter failed", host.tail()))?;
    host.stop().await?;

    let nodes = ns.list(WORKFLOW_NODE).await?.len();
    let steps = workflow["spec"]["templates"].as_array().map_or(0, Vec::len);
    ensure!(nodes == steps, "{steps} templates made {nodes} nodes");
    let (writes, failures) = (ns.writes()?.len(), host.log()?.lines("pass failed").count());
    narrator
        .say(format!("workflow  accomplished: {nodes} nodes, {writes} API writes, {failures} failed passes"));
    Ok(())
}

/// Reports each node's progress until the workflow is accomplished and has left no fault behind.
async fn follow(ns: &Namespace, workflow: &str, narrator: &Narrator) -> Result<()> {
    let mut said = HashSet::new();
    eventually("the workflow is over", async || {
        let state = ns.get(WORKFLOW, workflow).await?;
        let nodes = ns.list(WORKFLOW_NODE).await?;
        let mut news: Vec<_> = nodes.iter().flat_map(|node| progress(node, &nodes)).collect();
        news.sort();
        for (_, line) in news {
            if said.insert(line.clone()) {
                narrator.say(format!("workflow  {line}"));
            }
        }
        ensure!(condition(&state, "Accomplished") == "True", "its status is {}", state["status"]);
        ensure!(nodes.iter().all(|node| node["status"]["chaosResource"].is_null()), "a fault remains");
        Ok(())
    })
    .await
}

/// What has happened to a node so far. Each line has a rank, which orders those that are noticed together:
/// ends from the inside out, then starts from the outside in, then faults.
fn progress(node: &Value, all: &[Value]) -> Vec<((u8, isize), String)> {
    let parent = |node: &&Value| {
        let owner = &node["metadata"]["ownerReferences"][0]["uid"];
        all.iter().find(|other| other["metadata"]["uid"] == *owner)
    };
    let depth = std::iter::successors(Some(node), parent).count() - 1;
    let (indent, depth) = ("  ".repeat(depth), depth.cast_signed());
    let (step, fault) = (text(&node["spec"]["templateName"]), &node["status"]["chaosResource"]);

    let mut lines = vec![((1, depth), format!("{indent}▶ {step} ({})", text(&node["spec"]["type"])))];
    if fault.is_object() {
        lines.push((
            (2, depth),
            format!("{indent}  created {} {}", text(&fault["kind"]), text(&fault["name"])),
        ));
    }
    if ["Accomplished", "DeadlineExceed"].iter().any(|of_type| condition(node, of_type).starts_with("True")) {
        lines.push(((0, -depth), format!("{indent}✓ {step}")));
    }
    lines
}
