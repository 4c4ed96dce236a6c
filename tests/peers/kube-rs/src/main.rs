//! The benchmarks' workload as a plain kube-rs controller. `../README.md` has the rules that every peer follows.

use std::{collections::BTreeMap, future::ready, sync::Arc, time::Duration};

use futures::{Stream, StreamExt};
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::{
    Api, Client, CustomResource, Resource, ResourceExt,
    api::{ObjectMeta, Patch, PatchParams},
    runtime::{
        Controller, WatchStreamExt,
        controller::{Action, Config},
        reflector::{self, ObjectRef, Store},
        watcher,
    },
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;

/// The host's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const CONCURRENCY: u16 = 16;

/// What a Widget asks for.
#[derive(Clone, Debug, CustomResource, Deserialize, Serialize)]
#[kube(group = "bench.example.com", version = "v1", kind = "Widget", namespaced)]
#[kube(status = "Status", schema = "disabled")]
pub struct Spec {
    value: String,
}

/// What a Widget reports.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Status {
    observed: Option<String>,
}

struct Context {
    client: Client,
    config_maps: Store<ConfigMap>,
    pods: Option<Store<Pod>>,
}

/// A cache without `managedFields`, and the changes that fill it.
fn cache<K>(
    client: &Client,
    config: watcher::Config,
) -> (Store<K>, impl Stream<Item = watcher::Result<K>> + use<K>)
where
    K: Resource<DynamicType = ()> + Clone + DeserializeOwned + std::fmt::Debug + Send + 'static,
{
    let (store, writer) = reflector::store();
    let events = watcher(Api::<K>::all(client.clone()), config).default_backoff();
    (store, events.modify(|object| object.meta_mut().managed_fields = None).reflect(writer).touched_objects())
}

async fn reconcile(widget: Arc<Widget>, context: Arc<Context>) -> kube::Result<Action> {
    let (name, namespace) = (widget.name_any(), widget.namespace().unwrap_or_default());
    let mut data = BTreeMap::from([("value".to_owned(), widget.spec.value.clone())]);
    let pod = context.pods.as_ref().and_then(|pods| pods.get(&ObjectRef::new(&name).within(&namespace)));
    data.extend(pod.and_then(|pod| pod.labels().get("note").cloned()).map(|note| ("note".to_owned(), note)));

    let cached = context.config_maps.get(&ObjectRef::new(&name).within(&namespace));
    if cached.is_none_or(|cached| cached.data.as_ref() != Some(&data)) {
        let owner_references = widget.controller_owner_ref(&()).map(|owner| vec![owner]);
        let metadata = ObjectMeta { name: Some(name.clone()), owner_references, ..ObjectMeta::default() };
        let desired = ConfigMap { metadata, data: Some(data), ..ConfigMap::default() };
        let api = Api::<ConfigMap>::namespaced(context.client.clone(), &namespace);
        api.patch(&name, &PatchParams::apply("peer").force(), &Patch::Apply(desired)).await?;
    }
    if widget.status.as_ref().and_then(|status| status.observed.as_ref()) != Some(&widget.spec.value) {
        let patch = Patch::Merge(json!({"status": {"observed": widget.spec.value}}));
        let api = Api::<Widget>::namespaced(context.client.clone(), &namespace);
        api.patch_status(&name, &PatchParams::default(), &patch).await?;
    }
    Ok(Action::await_change())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (client, share) = (Client::try_default().await?, std::env::args().nth(1));
    let all = watcher::Config::default();
    let own = share.as_ref().map_or(all.clone(), |share| all.clone().labels(&format!("share={share}")));
    let (widgets, widget_changes) = cache::<Widget>(&client, own);
    let (config_maps, config_map_changes) = cache::<ConfigMap>(&client, all.clone());
    let pods = share.map(|_| {
        let (pods, changes) = cache::<Pod>(&client, all);
        tokio::spawn(changes.for_each(|_| ready(())));
        pods
    });
    let retry = |_, error: &kube::Error, _| {
        eprintln!("{error}");
        Action::requeue(Duration::from_secs(1))
    };
    Controller::for_stream(widget_changes, widgets)
        .owns_stream(config_map_changes)
        .with_config(Config::default().concurrency(CONCURRENCY))
        .run(reconcile, retry, Arc::new(Context { client, config_maps, pods }))
        .for_each(|_| ready(()))
        .await;
    Ok(())
}
