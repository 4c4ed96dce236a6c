//! The policies as they are now, or as they were when the cluster could last be reached.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use tenon_client::{
    Client, Error, Leader, Policy, ShardLease,
    status::PolicyStatus,
    watch::{Event, Forbidden, Watch},
};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{Policies, Statuses};

const INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub(crate) struct Snapshot {
    pub(crate) policies: BTreeMap<String, PolicyStatus>,
    /// Whether there is no policy that it has yet to hear of.
    pub(crate) is_complete: bool,
    /// Why it may be out of date.
    pub(crate) outage: Option<String>,
    /// The same, if that is because of a policy that this release cannot read.
    pub(crate) unreadable: Option<String>,
    pub(crate) lacks_crd: bool,
}

pub(crate) struct Feed {
    latest: watch::Receiver<Arc<Snapshot>>,
    /// Whether the policies are this process's own, and so have no spec to edit.
    pub(crate) is_local: bool,
    _task: AbortOnDropHandle<()>,
}

impl Feed {
    pub(crate) async fn start(client: &Client, policies: Policies) -> Result<Self, Forbidden> {
        let ((sender, latest), is_local) =
            (watch::channel(Arc::default()), matches!(policies, Policies::Local(_)));
        let task = match policies {
            Policies::InCluster => {
                tokio::spawn(follow(client.clone(), Watch::start(client, None).await?, sender))
            }
            Policies::Local(statuses) => tokio::spawn(poll(statuses, sender)),
        };
        Ok(Self { latest, is_local, _task: AbortOnDropHandle::new(task) })
    }

    pub(crate) fn snapshot(&self) -> Arc<Snapshot> {
        self.latest.borrow().clone()
    }
}

async fn follow(client: Client, mut watch: Watch, sender: watch::Sender<Arc<Snapshot>>) {
    let mut now = Snapshot::default();
    loop {
        now.unreadable = None;
        match timeout(INTERVAL, watch.next()).await {
            Ok(Ok(Event::Changed(changes))) => {
                now.policies
                    .extend(changes.into_iter().map(|it| (it.status.policy.name().into(), it.status)));
            }
            Ok(Ok(Event::Deleted(name))) => drop(now.policies.remove(&name)),
            Ok(Ok(Event::Reconnected)) => now.outage = None,
            Ok(Ok(Event::Disconnected(why))) => now.outage = Some(why),
            Ok(Err(error)) => {
                now.unreadable = Some(error.to_string());
                sleep(INTERVAL).await;
            }
            Err(_quiet) => {}
        }
        let lacks_crd = now.outage.is_some()
            && matches!(timeout(INTERVAL, client.check_installed()).await, Ok(Err(Error::CrdMissing(_))));
        sender.send_replace(Arc::new(match lacks_crd {
            true => Snapshot { lacks_crd, is_complete: true, ..Snapshot::default() },
            false => Snapshot { is_complete: watch.count() == Some(now.policies.len()), ..now.clone() },
        }));
    }
}

async fn poll(statuses: impl Fn() -> Statuses, sender: watch::Sender<Arc<Snapshot>>) {
    let lease = ShardLease { key: "".into(), leader: Leader::Live("this process".into()) };
    loop {
        let policies = statuses().await.into_iter().filter_map(|(name, status)| {
            let policy = Policy::standalone(&name, status).ok()?;
            Some((name, PolicyStatus { policy, lease: lease.clone() }))
        });
        sender.send_replace(Arc::new(Snapshot {
            policies: policies.collect(),
            is_complete: true,
            ..Snapshot::default()
        }));
        sleep(INTERVAL).await;
    }
}
