//! A control plane full of Widgets, and following what becomes of them.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use tenon_devcluster::ControlPlane;
use tenon_tests::{CONFIG_MAP, Cluster, Host, Namespace, Usage, WIDGET, files, name, text};

use crate::changes::Changes;

const PATH: &str = "/apis/bench.example.com/v1/namespaces/bench/widgets";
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

/// Gives every Widget another value, and follows them from then on.
pub(crate) async fn edit_all(ns: &Namespace, count: usize) -> Result<Reports> {
    let edits = stream::iter(0..count).map(async |number| {
        ns.patch(WIDGET, &widget_name(number), json!({"spec": {"value": format!("next {number}")}}))
            .await
            .map(drop)
    });
    edits.buffer_unordered(16).try_collect::<()>().await?;
    Reports::follow(ns).await
}

/// The name and value of each Widget whose status comes to show its value.
pub(crate) struct Reports(Changes);

impl Reports {
    async fn follow(ns: &Namespace) -> Result<Self> {
        Changes::follow(ns, PATH).await.map(Self)
    }

    pub(crate) async fn next(&mut self) -> Result<(String, String)> {
        loop {
            let widget = self.0.next().await?;
            if widget["status"]["observed"] == widget["spec"]["value"] {
                return Ok((name(&widget).into(), text(&widget["spec"]["value"]).into()));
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
