//! The flow: a processor that makes numbered FlowFiles, a queue, and a processor that reads them back.
//!
//! Both are steered through a ledger, a directory that is on no node's disk:
//!
//! - An empty file `orders-<node>/<first>-<end>` asks that node for those numbers. It moves to `taken`, and then
//!   to `filled` once NiFi has committed the FlowFiles.
//! - While the file `reading` exists, each node empties its queue and lists the numbers in `read/<node>`.

use std::{collections::BTreeMap, fmt, fs, ops::Range, path::PathBuf};

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};
use tenon_tests::{eventually, text};

use super::Nifi;
use crate::{checks::Subject, network::NODES};

/// The FlowFiles that a node is given. On a slow link they take about a minute to offload.
pub(crate) const LOAD: u64 = 6000;

/// What was read back, when nothing is missing.
pub(crate) struct Tally {
    pub(crate) made: usize,
    pub(crate) duplicates: usize,
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "all {} FlowFiles read back, with {} duplicates", self.made, self.duplicates)
    }
}

impl Nifi {
    fn ledger(&self, path: &str) -> PathBuf {
        self.dir.path().join("ledger").join(path)
    }

    pub(super) fn clear_ledger(&self) -> Result<()> {
        for dir in NODES.map(|id| format!("orders-{id}")).chain(["taken", "filled", "read"].map(String::from))
        {
            fs::create_dir_all(self.ledger(&dir))?;
            fs::read_dir(self.ledger(&dir))?.try_for_each(|file| fs::remove_file(file?.path()))?;
        }
        Ok(())
    }

    /// Builds the flow and starts it.
    pub(crate) async fn create_flow(&mut self, via: i32) -> Result<()> {
        // A node's first call of each kind is slow, so a change may time out, and may still take effect.
        self.until("the flow runs", async |nifi| {
            while nifi.extend_flow(via).await? {}
            Ok(())
        })
        .await
    }

    /// Makes the next change that the flow needs. Returns whether there was one.
    async fn extend_flow(&mut self, via: i32) -> Result<bool> {
        let group = self.get(via, "flow/process-groups/root").await?["processGroupFlow"].take();
        let (root, flow) = (text(&group["id"]), &group["flow"]);
        let processors = flow["processors"].as_array().context("the flow has no list of processors")?;
        let end = |name: &str| {
            let found = processors.iter().find(|it| it["component"]["name"] == name);
            found.map(|it| json!({"id": it["id"], "groupId": root, "type": "PROCESSOR"}))
        };
        let new = |what: &str, component: Value| {
            let body = json!({"revision": {"version": 0}, "component": component});
            (Method::POST, format!("process-groups/{root}/{what}"), body)
        };
        let processor = |name: &str, unused: &[&str]| {
            // Without a period, an idle processor takes a whole core.
            let config = json!({"autoTerminatedRelationships": unused, "schedulingPeriod": "25 millis"});
            new("processors", json!({"name": name, "type": "tenon.Numbers", "config": config}))
        };
        let (method, path, body) = match (end("maker"), end("reader")) {
            (None, _) => processor("maker", &[]),
            (_, None) => processor("reader", &["made"]),
            (Some(maker), Some(reader)) if flow["connections"][0].is_null() => {
                let queue = json!({
                    "source": maker,
                    "destination": reader,
                    "selectedRelationships": ["made"],
                    "backPressureObjectThreshold": 0,
                });
                new("connections", queue)
            }
            _ if processors.iter().all(|it| it["component"]["state"] == "RUNNING") => return Ok(false),
            _ => {
                (Method::PUT, format!("flow/process-groups/{root}"), json!({"id": root, "state": "RUNNING"}))
            }
        };
        self.call(via, method, &path, &body).await.json()?;
        self.pause().await.map(|()| true)
    }

    /// Asks a node for more FlowFiles. Returns the file that appears once it has them.
    pub(crate) fn order(&mut self, id: i32, count: u64) -> Result<PathBuf> {
        let name = format!("{}-{}", self.next, self.next + count);
        self.next += count;
        fs::write(self.ledger(&format!("orders-{id}/{name}")), "")?;
        Ok(self.ledger("filled").join(name))
    }

    /// Gives each of these nodes so many more FlowFiles.
    pub(crate) async fn fill(&mut self, ids: &[i32], count: u64) -> Result<()> {
        let orders = ids.iter().map(|id| self.order(*id, count)).collect::<Result<Vec<_>>>()?;
        eventually("the nodes have their FlowFiles", async || {
            ensure!(orders.iter().all(|order| order.exists()), "not all of {orders:?} exist");
            Ok(())
        })
        .await
    }

    fn orders(&self, dir: &str) -> Result<Vec<Range<u64>>> {
        let parse = |name: &str| {
            let (first, end) = name.split_once('-').context("an order has no range")?;
            Ok(first.parse()?..end.parse()?)
        };
        fs::read_dir(self.ledger(dir))?.map(|file| parse(&file?.file_name().to_string_lossy())).collect()
    }

    /// Empties the queues of the running nodes. Fails unless they held all that was made since the last time, intact.
    pub(crate) async fn read_back(&mut self) -> Result<Tally> {
        let mut counts = BTreeMap::<u64, usize>::new();
        let (filled, lines) = self.drain().await?;
        for line in lines.lines() {
            *counts.entry(line.parse().with_context(|| format!("a FlowFile is {line}"))?).or_default() += 1;
        }
        let made: Vec<_> = filled.into_iter().flatten().collect();
        let lost: Vec<_> = made.iter().filter(|number| !counts.contains_key(number)).collect();
        ensure!(!made.is_empty(), "no FlowFile was made");
        ensure!(
            lost.is_empty(),
            "{} of {} FlowFiles are lost, such as number {}",
            lost.len(),
            made.len(),
            lost[0]
        );
        Ok(Tally { made: made.len(), duplicates: counts.values().map(|count| count - 1).sum() })
    }

    /// Empties the queues and the ledger. Returns the orders that were filled, and the lines that were read.
    pub(crate) async fn drain(&mut self) -> Result<(Vec<Range<u64>>, String)> {
        fs::write(self.ledger("reading"), "")?;
        eventually("the queues are empty", async || {
            for id in self.running() {
                ensure!(self.orders(&format!("orders-{id}"))?.is_empty(), "node {id} has orders");
            }
            // Read first, so that an order which is filled meanwhile cannot count as lost.
            let filled = self.orders("filled")?;
            for id in self.running() {
                let queued = self.queued(id).await?;
                ensure!(queued == 0, "node {id} has {queued} FlowFiles");
            }
            ensure!(filled.len() == self.orders("filled")?.len(), "an order has just been filled");
            Ok(())
        })
        .await?;
        fs::remove_file(self.ledger("reading"))?;
        let read = fs::read_dir(self.ledger("read"))?.map(|file| fs::read_to_string(file?.path()));
        let found = (self.orders("filled")?, read.collect::<Result<_, _>>()?);
        self.clear_ledger()?;
        Ok(found)
    }
}
