//! The Pods, disks, Secrets and Services of a cluster's nodes.

use std::collections::BTreeMap;

use serde::Deserialize;
use tenon_sdk::{Step, prelude::*};

use crate::{
    api::parse_id,
    decision::{Cleanup, Pod},
    round::Nodes,
};

pub(crate) const POD: Kind<Part> = Kind::new("v1", "Pod");
pub(crate) const DISK: Kind<Part> = Kind::new("v1", "PersistentVolumeClaim");
pub(crate) const SECRET: Kind = Kind::new("v1", "Secret");
pub(crate) const SERVICE: Kind = Kind::new("v1", "Service");

pub(crate) const POD_SELECTOR: &str = "app=nifi,nifi_cr,nodeId";
/// Other disks are not even watched, so they cannot be deleted.
pub(crate) const DISK_SELECTOR: &str = "nifi_cr,nodeId,nifi.konpyutaika.com/nifi-data=true,\
                                        nifi.konpyutaika.com/nifi-volume-reclaim-policy=Delete";

pub(crate) const FIELDS: &[&str] = &[
    "/metadata/labels/nodeId",
    "/metadata/creationTimestamp",
    "/metadata/deletionTimestamp",
    "/spec/volumes/*/persistentVolumeClaim/claimName",
    "/status/conditions/*/type",
    "/status/conditions/*/status",
];

/// Seconds by which a disk may be older than the Pod that it was made for.
const MADE_TOGETHER: i64 = 60;

/// A Pod or a disk.
#[derive(Deserialize)]
pub(crate) struct Part {
    metadata: Metadata,
    #[serde(default)]
    spec: Value,
    #[serde(default)]
    status: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    name: String,
    labels: BTreeMap<String, String>,
    creation_timestamp: Timestamp,
    deletion_timestamp: Option<String>,
}

impl Part {
    fn id(&self) -> Option<i32> {
        parse_id(self.metadata.labels.get("nodeId")?)
    }

    fn is_deleted(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    fn predates(&self, pod: &Self) -> bool {
        let created = |part: &Self| part.metadata.creation_timestamp.as_second();
        self.id() == pod.id() && created(pod) - created(self) > MADE_TOGETHER
    }

    fn mounts(&self, disk: &Self) -> bool {
        let mut volumes = self.spec["volumes"].as_array().into_iter().flatten();
        self.id() == disk.id()
            && volumes.any(|volume| volume["persistentVolumeClaim"]["claimName"] == *disk.metadata.name)
    }

    fn as_pod(&self) -> Pod {
        let mut conditions = self.status["conditions"].as_array().into_iter().flatten();
        match conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True") {
            _ if self.is_deleted() => Pod::Terminating,
            true => Pod::Ready,
            false => Pod::Unready,
        }
    }
}

pub(crate) struct Workload {
    pods: Vec<Part>,
    disks: Vec<Part>,
    has_node_services: bool,
}

impl Workload {
    pub(crate) fn read(pass: &Pass, has_node_services: bool) -> Result<Self> {
        let list = |kind| pass.query(kind).label("nifi_cr", pass.name()).fields(FIELDS).list();
        Ok(Self { pods: list(POD)?, disks: list(DISK)?, has_node_services })
    }

    /// Adds what it knows of each node.
    pub(crate) fn describe(&self, nodes: &mut Nodes) {
        for (id, pod) in self.pods.iter().filter_map(|pod| Some((pod.id()?, pod))) {
            let node = nodes.entry(id).or_default();
            node.pod = node.pod.max(pod.as_pod());
        }
        for disk in &self.disks {
            if let Some(node) = disk.id().and_then(|id| nodes.get_mut(&id)) {
                node.has_disk |= !disk.is_deleted();
                node.has_used_disk |= self.pods.iter().any(|pod| disk.predates(pod));
                node.has_doomed_disk |= disk.is_deleted();
            }
        }
    }

    /// Plans the deletion of a node's objects.
    ///
    /// The disks go first, because stopping the Pod ends NiFi's word that they are empty. Kubernetes keeps a
    /// deleted claim for as long as a Pod uses it. That word does not cover a disk which the Pod does not mount.
    pub(crate) fn clean(&self, pass: &Pass, id: i32, cleanup: Cleanup) -> Vec<Step> {
        let pods = || self.pods.iter().filter(|pod| pod.id() == Some(id));
        let is_empty = |disk: &&Part| cleanup == Cleanup::WithDisks && pods().any(|pod| pod.mounts(disk));
        let disks: Vec<_> =
            self.disks.iter().filter(is_empty).map(|disk| pass.delete(DISK, &disk.metadata.name)).collect();
        let mut steps: Vec<_> =
            pods().map(|pod| pass.delete(POD, &pod.metadata.name).after_all(&disks)).collect();
        steps.extend(disks);
        steps.push(pass.delete(SECRET, &format!("{}-config-{id}", pass.name())).unguarded());
        if self.has_node_services {
            steps.push(pass.delete(SERVICE, &format!("{}-{id}-node", pass.name())).unguarded());
        }
        steps
    }
}
