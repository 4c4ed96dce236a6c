//! The loop that binds Pods, reports their status and finishes their deletion.

use std::collections::BTreeMap;

use futures::StreamExt;
use k8s_openapi::api::core::v1::{Namespace, Node, Pod, PodSpec};
use kube::{
    Api, Client, ResourceExt,
    api::{DeleteParams, ListParams, Patch, PatchParams, PostParams, Preconditions, WatchEvent, WatchParams},
};
use serde_json::{Value, json};

use super::{
    RELIST_DELAY,
    addresses::Addresses,
    keys::SIMULATED,
    placement,
    script::{Script, belongs_to_job},
    status, tolerate,
};

/// Runs until it is aborted. Whatever goes wrong, it lists everything again and carries on from there.
pub(super) async fn run(client: Client, addresses: Addresses) {
    let mut state = State { client, addresses, nodes: BTreeMap::new(), pods: BTreeMap::new() };
    loop {
        if let Err(error) = state.list_and_watch().await {
            tracing::debug!(%error, "the simulated nodes lost the API server");
        }
        tokio::time::sleep(RELIST_DELAY).await;
    }
}

struct State {
    client: Client,
    addresses: Addresses,
    /// Simulated nodes, by name.
    nodes: BTreeMap<String, Node>,
    /// Every Pod, by UID.
    pods: BTreeMap<String, Pod>,
}

impl State {
    /// Returns when any watch ends.
    async fn list_and_watch(&mut self) -> kube::Result<()> {
        let (node_api, pod_api) =
            (Api::<Node>::all(self.client.clone()), Api::<Pod>::all(self.client.clone()));
        // This comes first, so that no change falls between a Pod's step and the start of the watch.
        let namespaces = Api::<Namespace>::all(self.client.clone());
        let version = namespaces.list(&ListParams::default().limit(1)).await?.metadata.resource_version;
        let mut namespaces =
            namespaces.watch(&WatchParams::default(), &version.unwrap_or_default()).await?.boxed();
        let nodes = node_api.list(&ListParams::default().labels(SIMULATED)).await?;
        let pods = pod_api.list(&ListParams::default()).await?;
        let node_version = nodes.metadata.resource_version.unwrap_or_default();
        let pod_version = pods.metadata.resource_version.unwrap_or_default();
        self.nodes = nodes.items.into_iter().map(|node| (node.name_any(), node)).collect();
        self.pods = pods.items.into_iter().map(|pod| (uid(&pod), pod)).collect();
        self.advance_all(|_| true).await?;

        let mut nodes =
            node_api.watch(&WatchParams::default().labels(SIMULATED), &node_version).await?.boxed();
        let mut pods = pod_api.watch(&WatchParams::default(), &pod_version).await?.boxed();
        loop {
            tokio::select! {
                // Nodes first, so that a Pod is placed on the newest view of them.
                biased;
                event = nodes.next() => match event.transpose()? {
                    Some(WatchEvent::Added(node) | WatchEvent::Modified(node)) => {
                        self.nodes.insert(node.name_any(), node);
                        self.advance_all(|_| true).await?;
                    }
                    Some(WatchEvent::Deleted(node)) => drop(self.nodes.remove(&node.name_any())),
                    Some(WatchEvent::Bookmark(_)) => {}
                    Some(WatchEvent::Error(_)) | None => return Ok(()),
                },
                event = namespaces.next() => match event.transpose()? {
                    Some(WatchEvent::Modified(namespace)) => {
                        self.advance_all(|pod| pod.metadata.namespace == namespace.metadata.name).await?;
                    }
                    Some(WatchEvent::Added(_) | WatchEvent::Deleted(_) | WatchEvent::Bookmark(_)) => {}
                    Some(WatchEvent::Error(_)) | None => return Ok(()),
                },
                event = pods.next() => match event.transpose()? {
                    Some(WatchEvent::Added(pod) | WatchEvent::Modified(pod)) => self.advance(pod).await?,
                    Some(WatchEvent::Deleted(pod)) => drop(self.pods.remove(&uid(&pod))),
                    Some(WatchEvent::Bookmark(_)) => {}
                    Some(WatchEvent::Error(_)) | None => return Ok(()),
                },
            }
        }
    }

    async fn advance_all(&mut self, among: impl Fn(&Pod) -> bool) -> kube::Result<()> {
        for pod in self.pods.values().filter(|pod| among(pod)).cloned().collect::<Vec<_>>() {
            self.advance(pod).await?;
        }
        Ok(())
    }

    /// Takes a Pod one step on. The write comes back as an event, which prompts the next step.
    async fn advance(&mut self, mut pod: Pod) -> kube::Result<()> {
        let result = self.step(&mut pod).await;
        let name = pod.name_any();
        self.pods.insert(uid(&pod), pod);
        tolerate(&name, result)
    }

    async fn step(&mut self, pod: &mut Pod) -> kube::Result<()> {
        let Some(spec) = &pod.spec else { return Ok(()) };
        let deleted = pod.metadata.deletion_timestamp.is_some();
        let old = json!(pod.status.clone().unwrap_or_default());
        let has_ended = old["phase"] == "Succeeded" || old["phase"] == "Failed";
        let new = match &spec.node_name {
            None if deleted || self.nodes.is_empty() || !awaits_scheduler(spec) => return Ok(()),
            None => match self.choose_node(spec) {
                Some(node) => return self.bind(pod, node).await,
                None => status::unschedulable(old.clone()),
            },
            Some(node) if !self.nodes.contains_key(node) => return Ok(()),
            Some(_) if deleted && !has_ended && belongs_to_job(pod) => {
                status::on_node(Script::STOPPED, spec, old.clone(), &mut self.addresses)
            }
            Some(_) if deleted => return self.finish_deletion(pod).await,
            Some(_) if has_ended => return Ok(()),
            Some(_) => {
                status::on_node(script(&self.client, pod).await?, spec, old.clone(), &mut self.addresses)
            }
        };
        if new == old { Ok(()) } else { self.report(pod, new).await }
    }

    fn choose_node(&self, spec: &PodSpec) -> Option<String> {
        let load = |node: &str| {
            let bound_to = self.pods.values().filter_map(|pod| pod.spec.as_ref()?.node_name.as_deref());
            bound_to.filter(|name| *name == node).count()
        };
        let fitting = self.nodes.iter().filter(|(_, node)| placement::fits(spec, node));
        fitting.map(|(name, _)| name).min_by_key(|name| load(name)).cloned()
    }

    async fn bind(&self, pod: &mut Pod, node: String) -> kube::Result<()> {
        let binding = json!({
            "apiVersion": "v1",
            "kind": "Binding",
            "metadata": {"name": pod.name_any(), "uid": uid(pod)},
            "target": {"kind": "Node", "name": node},
        });
        let (api, name) = (self.api(pod), pod.name_any());
        let _: Value = api.create_subresource("binding", &name, &PostParams::default(), &binding).await?;
        // The next Pod may be placed before this one's event arrives.
        pod.spec.get_or_insert_default().node_name = Some(node);
        Ok(())
    }

    async fn report(&self, pod: &Pod, status: Value) -> kube::Result<()> {
        let patch = json!({"metadata": {"resourceVersion": pod.resource_version()}, "status": status});
        self.api(pod).patch_status(&pod.name_any(), &PatchParams::default(), &Patch::Merge(patch)).await?;
        Ok(())
    }

    async fn finish_deletion(&self, pod: &Pod) -> kube::Result<()> {
        // With no grace period left, only finalizers keep the Pod.
        if pod.metadata.deletion_grace_period_seconds != Some(0) {
            let this_pod = Preconditions { uid: pod.uid(), resource_version: None };
            let params = DeleteParams::default().grace_period(0).preconditions(this_pod);
            self.api(pod).delete(&pod.name_any(), &params).await?;
        }
        Ok(())
    }

    fn api(&self, pod: &Pod) -> Api<Pod> {
        Api::namespaced(self.client.clone(), &pod.namespace().unwrap_or_default())
    }
}

/// The Namespace is read afresh, so that an annotation holds every Job that is made after it.
async fn script(client: &Client, pod: &Pod) -> kube::Result<Script> {
    let is_job = belongs_to_job(pod);
    let mut script = Script::read(pod.annotations(), is_job);
    if script.is_none() && is_job {
        let namespace =
            Api::<Namespace>::all(client.clone()).get(&pod.namespace().unwrap_or_default()).await?;
        script = Script::read(namespace.annotations(), is_job);
    }
    Ok(script.unwrap_or(Script::usual(is_job)))
}

fn awaits_scheduler(spec: &PodSpec) -> bool {
    spec.scheduler_name.as_deref() == Some("default-scheduler")
        && spec.scheduling_gates.as_ref().is_none_or(Vec::is_empty)
}

fn uid(pod: &Pod) -> String {
    pod.uid().unwrap_or_default()
}
