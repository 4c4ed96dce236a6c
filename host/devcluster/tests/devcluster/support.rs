use std::{
    sync::LazyLock,
    time::{Duration, Instant},
};

use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use serde_json::{Value, json};
use tenon_devcluster::ControlPlane;
use tokio::runtime::Runtime;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// Never dropped: it goes when the test process ends.
static SHARED: LazyLock<ControlPlane> = LazyLock::new(|| {
    RUNTIME.block_on(ControlPlane::builder().crds(vec![crd("Gadget")]).nodes(2).start()).unwrap()
});

/// Runs a test in a new namespace of a control plane with two nodes and the kind `Gadget`.
pub(crate) fn in_namespace(name: &'static str, test: impl AsyncFnOnce(Namespace<'static>)) {
    let cluster = &*SHARED;
    RUNTIME.block_on(async { test(Namespace::create(cluster, name).await).await });
}

pub(crate) struct Namespace<'a> {
    pub(crate) cluster: &'a ControlPlane,
    pub(crate) name: &'a str,
}

impl<'a> Namespace<'a> {
    pub(crate) async fn create(cluster: &'a ControlPlane, name: &'a str) -> Self {
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        cluster.apply(&namespace).await.unwrap();
        Self { cluster, name }
    }

    pub(crate) async fn apply(&self, mut object: Value) -> Value {
        object["metadata"]["namespace"] = json!(self.name);
        self.cluster.apply(&object).await.unwrap()
    }

    pub(crate) fn pods(&self) -> Api<Pod> {
        Api::namespaced(self.cluster.client(), self.name)
    }

    pub(crate) async fn apply_pod(&self, name: &str, annotations: Value, mut spec: Value) {
        spec["containers"] = json!([{"name": "main", "image": "example.com/app"}]);
        let metadata = json!({"name": name, "annotations": annotations});
        self.apply(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})).await;
    }

    /// The Pod, once it has the condition with that status.
    pub(crate) async fn pod_with(&self, name: &str, condition: &str, status: &str) -> Value {
        eventually(&format!("{name} has {condition}={status}"), async || {
            let pod = json!(self.pods().get(name).await.unwrap());
            let conditions = pod["status"]["conditions"].as_array()?;
            conditions.iter().any(|c| c["type"] == condition && c["status"] == status).then_some(pod)
        })
        .await
    }
}

pub(crate) async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(found) = probe().await {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

pub(crate) fn crd(kind: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.example.com")},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        },
    })
}
