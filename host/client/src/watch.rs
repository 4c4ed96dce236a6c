//! Live status, over the same kind of watch as a host's, which resumes and relists by itself.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use tenon_api::{policy_scope, policy_type, shard_of};
use tenon_cluster::Right;
use tenon_engine::{Cluster, Reflector};
use tenon_model::{Key, Object};
use tokio::{
    sync::{Notify, watch},
    time::{sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    client::Client,
    error,
    policy::Policy,
    status::{Leases, PolicyStatus},
};

/// How often the Leases and the connection are checked.
const INTERVAL: Duration = Duration::from_secs(2);

/// The user lacks the right to watch policies.
#[derive(Debug, thiserror::Error)]
#[error("watching needs the right to {0}")]
pub struct Forbidden(Right);

/// What has happened since the last event.
pub enum Event {
    /// The watch is down for this reason, and is being retried.
    Disconnected(String),
    /// It is up again.
    Reconnected,
    /// The policy of this name is gone.
    Deleted(String),
    /// These policies are new or have changed. They are sorted by name.
    Changed(Vec<Change>),
}

/// A policy whose object or [warning](PolicyStatus::warning) has changed.
pub struct Change {
    /// How it is now.
    pub status: PolicyStatus,
    /// Whether the object is new or has changed.
    pub is_new_version: bool,
    /// Whether the warning has come, gone or changed.
    pub is_new_warning: bool,
}

/// A watch on the status of one policy or all. Dropping it ends the watch.
pub struct Watch {
    feed: Arc<Reflector>,
    name: Option<Key>,
    changes: watch::Receiver<()>,
    leases: watch::Receiver<Leases>,
    new_shard: Arc<Notify>,
    reported: Reported,
    is_connected: bool,
    _lease_poller: AbortOnDropHandle<()>,
}

impl Watch {
    /// Starts watching. Each policy that exists is first reported as changed.
    pub async fn start(client: &Client, name: Option<&str>) -> Result<Self, Forbidden> {
        let (group, resource) = (policy_type().group().into(), "reconcilepolicies".into());
        let right = Right { namespace: None, group, resource, subresource: None, verb: "watch" };
        if client.connection.may(&right).await == Ok(false) {
            return Err(Forbidden(right));
        }
        let cluster: Arc<dyn Cluster> = Arc::new(client.connection.clone());
        let feed = Arc::new(Reflector::open(&Arc::default(), &cluster, policy_scope()));
        let synced = async {
            while feed.obstacle().is_some() {
                sleep(INTERVAL / 50).await;
            }
        };
        let _next_reports_it = timeout(INTERVAL, synced).await;

        // Finding that a host is down takes seconds, which must not delay other changes.
        let (name, new_shard) = (name.map(|name| Key::new(None, name)), Arc::new(Notify::new()));
        let (sender, leases) = watch::channel(Leases::new());
        let poller = tokio::spawn({
            let (client, feed, name, new_shard) =
                (client.clone(), feed.clone(), name.clone(), new_shard.clone());
            async move {
                loop {
                    let shards =
                        selected(&feed, name.as_ref()).iter().map(|it| shard_of(it).into()).collect();
                    sender.send_replace(client.leases(shards).await);
                    let _either_way = timeout(INTERVAL, new_shard.notified()).await;
                }
            }
        });
        let (changes, reported, _lease_poller) =
            (feed.changes(), Reported::default(), AbortOnDropHandle::new(poller));
        Ok(Self { feed, name, changes, leases, new_shard, reported, is_connected: true, _lease_poller })
    }

    /// How many policies there are, including those not reported yet. `None` while the watch is down.
    pub fn count(&self) -> Option<usize> {
        self.feed.obstacle().is_none().then(|| selected(&self.feed, self.name.as_ref()).len())
    }

    /// Waits for the next event. Dropping the future loses none.
    pub async fn next(&mut self) -> Result<Event, error::Error> {
        loop {
            let obstacle = self.feed.obstacle();
            if self.is_connected != obstacle.is_none() {
                self.is_connected = obstacle.is_none();
                return Ok(obstacle.map_or(Event::Reconnected, Event::Disconnected));
            }
            if self.is_connected {
                let policies = selected(&self.feed, self.name.as_ref()).into_iter().map(Policy::new);
                let (policies, leases) =
                    (policies.collect::<Result<Vec<_>, _>>()?, self.leases.borrow_and_update());
                if policies.iter().any(|policy| !leases.contains_key(policy.shard())) {
                    self.new_shard.notify_one();
                }
                if let Some(event) = self.reported.update(policies, &leases) {
                    return Ok(event);
                }
            }
            tokio::select! {
                _ = self.changes.changed() => {}
                _ = self.leases.changed() => {}
                () = sleep(INTERVAL) => {}
            }
        }
    }
}

fn selected(feed: &Reflector, name: Option<&Key>) -> Vec<Arc<Object>> {
    let mut objects = name.map_or_else(|| feed.list(), |name| Vec::from_iter(feed.get(name)));
    objects.sort_by(|a, b| a.key().name.cmp(&b.key().name));
    objects
}

/// The last reported version and warning of each policy, by name.
#[derive(Default)]
struct Reported(BTreeMap<String, (u64, Option<String>)>);

impl Reported {
    /// Deletions come first. A policy is held back until its shard's Lease has been read.
    fn update(&mut self, policies: Vec<Policy>, leases: &Leases) -> Option<Event> {
        let is_gone = |name: &String, _: &mut _| policies.iter().all(|policy| policy.name() != name);
        if let Some((name, _)) = self.0.extract_if(.., is_gone).next() {
            return Some(Event::Deleted(name));
        }
        let mut changes = Vec::new();
        for status in policies.into_iter().filter_map(|policy| PolicyStatus::new(policy, leases)) {
            let (version, warning) = (status.policy.object.version(), status.warning());
            let (old_version, old_warning) =
                self.0.insert(status.policy.name().into(), (version, warning.clone())).unzip();
            let (is_new_version, is_new_warning) =
                (old_version != Some(version), old_warning.flatten() != warning);
            if is_new_version || is_new_warning {
                changes.push(Change { status, is_new_version, is_new_warning });
            }
        }
        (!changes.is_empty()).then_some(Event::Changed(changes))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        Leader,
        fixtures::{lease, live, policy},
    };

    #[test]
    fn each_new_version_warning_and_deletion_is_reported_once() {
        let mut reported = Reported::default();
        let mut update = |version: &str, leader: Option<Leader>| {
            let policies = vec![policy(json!({"metadata": {"resourceVersion": version}}))];
            match reported
                .update(policies, &leader.into_iter().map(|it| ("default".into(), lease(it))).collect())?
            {
                Event::Changed(changes) => Some((changes[0].is_new_version, changes[0].is_new_warning)),
                _ => panic!("the policy still exists"),
            }
        };
        assert_eq!(update("1", Some(live())), Some((true, false)));
        assert_eq!(update("1", Some(live())), None);
        assert_eq!(update("1", Some(Leader::Down)), Some((false, true)));
        assert_eq!(update("2", None), None);
        assert_eq!(update("2", Some(Leader::Down)), Some((true, false)));
        assert!(
            matches!(reported.update(Vec::new(), &Leases::new()), Some(Event::Deleted(name)) if name == "p")
        );
        assert!(reported.update(Vec::new(), &Leases::new()).is_none());
    }
}
