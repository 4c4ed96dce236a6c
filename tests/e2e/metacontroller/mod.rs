//! The `metacontroller` policy on a real API server, with a hook on loopback.

mod commands;
mod rolling;

use anyhow::{Context, Result, ensure};
use axum::{Json, Router, routing::post};
use serde_json::{Value, json};
use tenon_tests::{Host, Kind, Namespace, POD, condition, eventually, files, name, text, uid};
use tokio::{net::TcpListener, task::JoinHandle};

pub(crate) const EXAMPLES: &str = "guests/metacontroller/examples";
pub(crate) const HERD: Kind = Kind::new("demo.example.com/v1", "Herd", "herds");
const REVISION: Kind =
    Kind::new("metacontroller.k8s.io/v1alpha1", "ControllerRevision", "controllerrevisions");

pub(crate) fn example(file: &str) -> Result<Value> {
    files::documents(&files::repository(EXAMPLES).join(file))?.pop().context("the file is empty")
}

/// What the example's hook answers.
fn numbered_pods(herd: &Value) -> Vec<Value> {
    let each = (0..herd["spec"]["replicas"].as_u64().unwrap_or_default()).map(|number| {
        let mut pod = herd["spec"]["template"].clone();
        (pod["apiVersion"], pod["kind"]) = (json!("v1"), json!("Pod"));
        pod["metadata"]["name"] = json!(format!("{}-{number}", name(herd)));
        pod
    });
    each.collect()
}

/// `/sync` and `/same` answer as the example's hook does, and `/forgetful` names no child.
struct Hook {
    port: u16,
    task: JoinHandle<()>,
}

impl Hook {
    async fn start() -> Result<Self> {
        let sync =
            async |Json(request): Json<Value>| Json(json!({"children": numbered_pods(&request["parent"])}));
        let router = Router::new()
            .route("/sync", post(sync))
            .route("/same", post(sync))
            .route("/forgetful", post(async || "{}"));
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let port = listener.local_addr()?.port();
        Ok(Self { port, task: tokio::spawn(async { drop(axum::serve(listener, router).await) }) })
    }

    fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}/{path}", self.port)
    }

    fn controller(&self, path: &str) -> Result<Value> {
        let mut controller = example("controller.yaml")?;
        controller["spec"]["hooks"]["sync"]["webhook"]["url"] = self.url(path).into();
        Ok(controller)
    }

    async fn host(&self, ns: &Namespace, controller: &Value) -> Result<Host> {
        let launch = ns.host(&[files::policy("metacontroller")?])?.settings("metacontroller", controller)?;
        launch.args(["--allow-read-only", &self.url("")]).start().await
    }
}

impl Drop for Hook {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Waits until the Pods' images end in these digits, and the first `ready` of them are ready. Returns their UIDs.
pub(crate) async fn until_versions(ns: &Namespace, expected: &str, ready: usize) -> Result<Vec<String>> {
    eventually(&format!("the Pods are at {expected}"), async || {
        let pods = ns.list(POD).await?;
        let found: String = pods
            .iter()
            .filter_map(|pod| text(&pod["spec"]["containers"][0]["image"]).chars().last())
            .collect();
        ensure!(found == expected, "they are at {found}");
        ensure!(
            pods[..ready].iter().all(|pod| condition(pod, "Ready").starts_with("True")),
            "not all are ready"
        );
        Ok(pods.iter().map(|pod| uid(pod).into()).collect())
    })
    .await
}
