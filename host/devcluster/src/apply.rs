//! Server-side apply of objects of any kind.

use std::time::Duration;

use kube::{
    Api, Client,
    api::{DynamicObject, GroupVersionKind, Patch, PatchParams},
    core::GroupVersion,
    discovery::{self, Scope},
};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::Error;

const FIELD_MANAGER: &str = "tenon-devcluster";

/// Establishing takes milliseconds; the rest is for a busy machine.
const ESTABLISH_TIMEOUT: Duration = Duration::from_secs(60);

/// About as long as establishing takes.
const ESTABLISH_INTERVAL: Duration = Duration::from_millis(25);

pub(crate) async fn apply(client: &Client, object: &Value) -> Result<Value, Error> {
    let text = |value: &'_ Value, field| value.as_str().map(String::from).ok_or(Error::Unidentified(field));
    let version: GroupVersion =
        text(&object["apiVersion"], "apiVersion")?.parse().map_err(|_| Error::Unidentified("apiVersion"))?;
    let kind = version.with_kind(&text(&object["kind"], "kind")?);
    let name = text(&object["metadata"]["name"], "metadata.name")?;

    let (resource, capabilities) = discovery::pinned_kind(client, &kind)
        .await
        .map_err(Error::api(format!("find the kind {} in {}", kind.kind, kind.api_version())))?;
    let api: Api<DynamicObject> = match capabilities.scope {
        Scope::Cluster => Api::all_with(client.clone(), &resource),
        Scope::Namespaced => {
            let namespace = object["metadata"]["namespace"].as_str().unwrap_or("default");
            Api::namespaced_with(client.clone(), namespace, &resource)
        }
    };
    let applied = api
        .patch(&name, &PatchParams::apply(FIELD_MANAGER).force(), &Patch::Apply(object))
        .await
        .map_err(Error::api(format!("apply {} {name}", kind.kind)))?;
    if kind.group == "apiextensions.k8s.io" && kind.kind == "CustomResourceDefinition" {
        return established(client, &api, &name).await;
    }
    Ok(json!(applied))
}

/// Waits until a CRD is established and discovery, which lags a little, lists its kind.
async fn established(client: &Client, crds: &Api<DynamicObject>, name: &str) -> Result<Value, Error> {
    let deadline = Instant::now() + ESTABLISH_TIMEOUT;
    loop {
        let crd = json!(crds.get(name).await.map_err(Error::api(format!("read the CRD {name}")))?);
        let conditions = &crd["status"]["conditions"];
        let has = |name: &str, status: &str| {
            items(conditions)
                .iter()
                .any(|condition| condition["type"] == name && condition["status"] == status)
        };
        if has("Established", "True") && discoverable(client, &crd["spec"]).await {
            return Ok(crd);
        }
        if has("NamesAccepted", "False") || Instant::now() > deadline {
            return Err(Error::NotEstablished { name: name.to_owned(), conditions: conditions.to_string() });
        }
        sleep(ESTABLISH_INTERVAL).await;
    }
}

async fn discoverable(client: &Client, spec: &Value) -> bool {
    for version in items(&spec["versions"]) {
        let [group, name, kind] = [&spec["group"], &version["name"], &spec["names"]["kind"]]
            .map(|part| part.as_str().unwrap_or_default());
        let kind = GroupVersionKind::gvk(group, name, kind);
        if version["served"] == true && discovery::pinned_kind(client, &kind).await.is_err() {
            return false;
        }
    }
    true
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
