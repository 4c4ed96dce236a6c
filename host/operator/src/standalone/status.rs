//! The status that a standalone policy would have as a `ReconcilePolicy`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use tenon_api::{Definition, Reach, Reason, Revision, Status, revision_name};

use super::Context;
use crate::{
    rules::conditions::{self, Progress},
    samples,
};

impl Context {
    /// The name and status of each policy that has started, as at the generation 0.
    pub async fn statuses(&self) -> Vec<(String, Status)> {
        let mut all = Vec::new();
        for (policy, probe, obstacle) in self.monitor.probes() {
            let Some(revision) = probe.revision() else { continue };
            let (grant, digest) = (&revision.spec().grant, revision.spec().module.digest());
            let mut served = BTreeMap::new();
            for of in grant.manifest.kinds.iter().map(|kind| kind.of()) {
                served.extend(self.clusters.own.served(&of).await.ok().flatten().map(|it| (of, it)));
            }
            let (namespaces, settings) = (grant.namespaces.clone(), serde_json::from_str(&grant.settings));
            let definition =
                Definition { namespaces, settings: settings.unwrap_or_default(), ..Definition::default() };
            let active = Revision {
                revision: revision_name(digest, &definition.settings.clone().into()),
                digest: digest.into(),
                version: grant.manifest.version.clone(),
                generation: 0,
                definition,
            };
            let readiness = match obstacle.or_else(|| revision.obstacle()) {
                Some(obstacle) => Progress::Progressing.because(Reason::Waiting, obstacle),
                None => Progress::Ready
                    .because(Reason::Running, format!("revision {} is running", active.revision)),
            };
            let (paused_count, paused) = samples::paused(&probe);
            let mut status = Status {
                active: Some(active),
                reach: Some(Reach::new(grant, &served)),
                paused_count: paused_count.try_into().ok(),
                paused,
                ..Status::default()
            };
            conditions::set(&mut status, 0, &readiness, samples::failures(&probe), Timestamp::now());
            all.push((policy, status));
        }
        all
    }
}
