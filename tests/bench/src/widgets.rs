//! A control plane full of Widgets, and following what becomes of them.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use futures::{AsyncBufReadExt, StreamExt, TryStreamExt, stream, stream::BoxStream};
use serde::Deserialize;
use serde_json::{Value, json};
use tenon_devcluster::ControlPlane;
use tenon_tests::{CONFIG_MAP, Cluster, Host, Namespace, Usage, WIDGET, files, name};

const PATH: &str = "/apis/bench.example.com/v1/namespaces/bench/widgets";
/// A controller that reports on no Widget for this long is stuck.
const PATIENCE: Duration = Duration::from_secs(120);
/// A process that uses no CPU for this long is at rest.
const QUIET: Duration = Duration::from_millis(500);

/// An empty namespace of a new control plane, in which nothing runs but etcd and the API server.
pub(crate) async fn stage() -> Result<Namespace> {
    stage_with(files::repository_documents(&["guests/examples/widget/crds.yaml"])?).await
}

/// The same, with other CRDs.
pub(crate) async fn stage_with(crds: Vec<Value>) -> Result<Namespace> {
    let builder = ControlPlane::builder().crds(crds).controller_manager(false);
    Cluster::unaudited(builder).await?.namespace("bench").await
}

/// Creates objects in a collection, such as `/api/v1/namespaces/bench/pods`.
pub(crate) async fn create(ns: &Namespace, path: &str, objects: impl Iterator<Item = Value>) -> Result<()> {
    let client = ns.cluster.client();
    let posts = stream::iter(objects).map(async |object| {
        let request = http::Request::post(path).header("content-type", "application/json");
        client.request_text(request.body(object.to_string().into_bytes())?).await?;
        Ok(())
    });
    posts.buffer_unordered(16).try_collect().await
}

pub(crate) fn widget_name(number: usize) -> String {
    format!("w{number}")
}

/// Creates Widgets, which take turns at belonging to `shares`, and follows them from then on.
pub(crate) async fn populate(ns: &Namespace, count: usize, shares: &[String]) -> Result<Reports> {
    let mut shares = shares.iter().cycle();
    let widgets = (0..count).map(|number| {
        let labels = shares.next().map(|share| json!({"share": share}));
        json!({
            "apiVersion": WIDGET.api_version,
            "kind": WIDGET.name,
            "metadata": {"name": widget_name(number), "labels": labels},
            "spec": {"value": format!("value {number}")},
        })
    });
    create(ns, PATH, widgets).await?;
    Reports::follow(ns).await
}

/// The name and value of each Widget whose status comes to show its value.
pub(crate) struct Reports {
    client: kube::Client,
    /// The last one seen.
    version: String,
    lines: BoxStream<'static, std::io::Result<String>>,
}

#[derive(Deserialize)]
struct Event {
    object: Widget,
}

#[derive(Deserialize)]
struct Widget {
    metadata: Metadata,
    spec: HashMap<String, String>,
    #[serde(default)]
    status: HashMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    name: String,
    resource_version: String,
}

impl Reports {
    async fn follow(ns: &Namespace) -> Result<Self> {
        let client = ns.cluster.client();
        let list: Value =
            client.request(http::Request::get(format!("{PATH}?limit=1")).body(Vec::new())?).await?;
        let version = list["metadata"]["resourceVersion"].as_str().context("the list has no version")?.into();
        let mut reports = Self { client, version, lines: stream::empty().boxed() };
        reports.watch().await?;
        Ok(reports)
    }

    async fn watch(&mut self) -> Result<()> {
        let watch = http::Request::get(format!("{PATH}?watch=true&resourceVersion={}", self.version));
        self.lines = self.client.request_stream(watch.body(Vec::new())?).await?.lines().boxed();
        Ok(())
    }

    pub(crate) async fn next(&mut self) -> Result<(String, String)> {
        loop {
            let line =
                tokio::time::timeout(PATIENCE, self.lines.next()).await.context("no Widget changes")?;
            // The API server ends a watch that falls behind, as this one does beside a hundred busy processes.
            let Some(line) = line.transpose()? else {
                self.watch().await?;
                continue;
            };
            let Event { object: Widget { metadata, mut spec, status } } =
                serde_json::from_str(&line).with_context(|| format!("the watch of Widgets says {line}"))?;
            self.version = metadata.resource_version;
            if let Some(value) = spec.remove("value").filter(|value| status.get("observed") == Some(value)) {
                return Ok((metadata.name, value));
            }
        }
    }

    /// Waits until this many distinct Widgets have reported, and says when that was.
    pub(crate) async fn until(&mut self, count: usize, hosts: &[Host]) -> Result<Instant> {
        let mut names = HashSet::new();
        while names.len() < count {
            let logs = || hosts.first().map(Host::tail).unwrap_or_default();
            let stuck = || format!("{} of {count} Widgets converged; the log ends:\n{}", names.len(), logs());
            let (name, _) = self.next().await.with_context(stuck)?;
            names.insert(name);
        }
        Ok(Instant::now())
    }
}

/// Waits until a process is at rest, or as near as one that polls comes.
pub(crate) async fn at_rest(host: &Host) -> Result<Usage> {
    loop {
        let before = Usage::of(host.id())?;
        tokio::time::sleep(QUIET).await;
        let after = Usage::of(host.id())?;
        if after.cpu - before.cpu <= QUIET / 50 {
            return Ok(after);
        }
    }
}

/// Checks that each Widget, and nothing else, has a ConfigMap with its value.
pub(crate) async fn verify(ns: &Namespace) -> Result<()> {
    let (widgets, config_maps) = (ns.list(WIDGET).await?, ns.list(CONFIG_MAP).await?);
    ensure!(
        widgets.len() == config_maps.len(),
        "{} Widgets have {} ConfigMaps",
        widgets.len(),
        config_maps.len()
    );
    for (widget, config_map) in widgets.iter().zip(&config_maps) {
        let is_owned = config_map["metadata"]["ownerReferences"][0]["uid"] == widget["metadata"]["uid"];
        let holds_value = config_map["data"]["value"] == widget["spec"]["value"];
        ensure!(is_owned && holds_value, "Widget {} has the ConfigMap {config_map}", name(widget));
    }
    Ok(())
}
