//! The shared control plane, and the objects of the `widget` and `unruly` policies.

use std::path::Path;

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, future::ok, stream};
use serde_json::{Value, json};
use tenon_tests::{
    CONFIG_MAP, Host, Installation, Kind, Namespace, SharedCluster, WIDGET, eventually, files, name,
};

pub(crate) const WIDGET_CRDS: &str = "guests/examples/widget/crds.yaml";
pub(crate) const STUNT_CRD: &str = "tests/guests/unruly/crds.yaml";
pub(crate) const GIZMO_CRD: &str = "tests/guests/player/crds.yaml";

/// What a host logs when it finds that etcd has been restored.
pub(crate) const WENT_BACK: &str = "the cluster went back in time";

pub(crate) static CLUSTER: SharedCluster = SharedCluster::new(|| {
    let others = [GIZMO_CRD, "guests/metacontroller/crds.yaml", "guests/metacontroller/examples/crds.yaml"];
    Ok([policy_crds()?, files::repository_documents(&others)?, Installation::crds()?].concat())
});

pub(crate) fn policy_crds() -> Result<Vec<Value>> {
    let written = files::repository_documents(&[
        WIDGET_CRDS,
        "guests/bitflow/crds.yaml",
        "guests/examples/mirror/crds.yaml",
        "guests/nifi/crds.yaml",
        "guests/webapp/crds.yaml",
        "guests/workflow/crds.yaml",
        "guests/workflow/examples/chaos-crds.yaml",
        "tests/go-operator/config/crd/sites.yaml",
        STUNT_CRD,
    ])?;
    Ok([written, shipped_crds(&files::policy("database")?)?].concat())
}

/// What `tenon crds` prints for a module. The namespace matters only to one that converts.
pub(crate) fn shipped_crds(module: &Path) -> Result<Vec<Value>> {
    let output = Host::command(&files::target("no-kubeconfig")?)?
        .args(["crds", "--namespace=default"])
        .arg(module)
        .output()?;
    ensure!(output.status.success(), "tenon crds failed: {}", String::from_utf8_lossy(&output.stderr));
    files::parse(str::from_utf8(&output.stdout)?)
}

pub(crate) const STUNT: Kind = Kind::new("test.example.com/v1", "Stunt", "stunts");

pub(crate) async fn start_widget(ns: &Namespace) -> Result<Host> {
    ns.host(&[files::policy("widget")?])?.start().await
}

pub(crate) async fn start_unruly(ns: &Namespace) -> Result<Host> {
    ns.host(&[files::fixture("unruly")?])?.start().await
}

/// The bytes of a fixture, with one text replaced throughout by another of the same length.
pub(crate) fn altered_fixture(fixture: &str, old: &str, new: &str) -> Result<Vec<u8>> {
    let mut module = std::fs::read(files::fixture(fixture)?)?;
    for start in 0..module.len() {
        if module[start..].starts_with(old.as_bytes()) {
            module[start..][..old.len()].copy_from_slice(new.as_bytes());
        }
    }
    Ok(module)
}

/// Applies the objects of a file under `guests`, which are all of one kind.
pub(crate) async fn put_example(ns: &Namespace, kind: Kind, path: &str) -> Result<()> {
    for object in files::documents(&files::repository("guests").join(path))? {
        ns.put(kind, name(&object), object.clone()).await?;
    }
    Ok(())
}

pub(crate) async fn put_stunt(ns: &Namespace, name: &str, act: &str) -> Result<Value> {
    ns.put(STUNT, name, json!({"spec": {"act": act}})).await
}

pub(crate) async fn put_widget(ns: &Namespace, name: &str, value: &str) -> Result<Value> {
    ns.put(WIDGET, name, json!({"spec": {"value": value}})).await
}

/// Gives each of these Widgets a value, without waiting for the host.
pub(crate) async fn put_widgets(ns: &Namespace, names: &[String], value: &str) -> Result<()> {
    stream::iter(names)
        .map(|name| put_widget(ns, name, value))
        .buffer_unordered(8)
        .try_for_each(|_| ok(()))
        .await
}

/// So many names that begin alike.
pub(crate) fn numbered(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|number| format!("{prefix}{number}")).collect()
}

/// Waits until a Widget's status and ConfigMap hold `value`, and returns the ConfigMap.
pub(crate) async fn until_widget(ns: &Namespace, name: &str, value: &str) -> Result<Value> {
    ns.until(WIDGET, name, |widget| widget["status"]["observed"] == value).await?;
    ns.until(CONFIG_MAP, name, |child| child["data"]["value"] == value).await
}

/// Sets a Widget's value and waits for it to converge.
pub(crate) async fn converge(ns: &Namespace, name: &str, value: &str) -> Result<Value> {
    put_widget(ns, name, value).await?;
    until_widget(ns, name, value).await
}

/// Waits until every Widget has converged and no other ConfigMap exists. Returns the ConfigMaps.
pub(crate) async fn until_all_widgets(ns: &Namespace) -> Result<Vec<Value>> {
    eventually("every Widget has converged", async || {
        let (widgets, children) = (ns.list(WIDGET).await?, ns.list(CONFIG_MAP).await?);
        ensure!(widgets.len() == children.len(), "{} Widgets, {} ConfigMaps", widgets.len(), children.len());
        for (widget, child) in widgets.iter().zip(&children) {
            let value = &widget["spec"]["value"];
            let is_owned = child["metadata"]["ownerReferences"][0]["uid"] == widget["metadata"]["uid"];
            ensure!(is_owned && name(widget) == name(child), "{child} is not the child of {widget}");
            ensure!(widget["status"]["observed"] == *value, "the status lags: {widget}");
            ensure!(child["data"]["value"] == *value, "{child} lags behind {widget}");
        }
        Ok(children)
    })
    .await
}

/// The resource of each write to objects of this name, in order.
pub(crate) fn written(ns: &Namespace, name: &str) -> Result<Vec<String>> {
    Ok(ns.writes()?.into_iter().filter(|write| write.name == name).map(|write| write.resource).collect())
}
