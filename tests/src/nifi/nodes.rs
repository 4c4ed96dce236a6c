//! Tying the double's processes to their Pods.

use anyhow::Result;
use nifi_double::Nifi;
use parking_lot::{Mutex, MutexGuard};

use crate::{Namespace, POD, name};

/// The double, and where its Pods are.
pub(super) struct Nodes {
    pub(super) nifi: Mutex<Nifi>,
    pub(super) ns: Namespace,
    pub(super) cluster: String,
}

impl Nodes {
    pub(super) fn pod(&self, id: i32) -> String {
        format!("{}-{id}-node", self.cluster)
    }

    /// The double, once every node whose Pod is gone has stopped.
    ///
    /// A kubelet ends a Pod's processes before the Pod goes, so whoever has seen it go must find its node
    /// stopped.
    pub(super) async fn current(&self) -> Result<MutexGuard<'_, Nifi>> {
        let pods = self.ns.list(POD).await?;
        let mut nifi = self.nifi.lock();
        let ids = nifi.nodes().map(|(id, _)| id);
        let gone: Vec<_> = ids.filter(|id| pods.iter().all(|pod| name(pod) != self.pod(*id))).collect();
        for id in gone {
            nifi.node(id).shut_down();
        }
        Ok(nifi)
    }
}
