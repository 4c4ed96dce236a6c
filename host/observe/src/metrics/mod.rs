//! What a scrape shows. Passes only count; everything else is read when someone asks.

mod catalog;
mod family;
mod object;
mod own;
mod policy;
mod process;
#[cfg(test)]
mod tests;

use std::{
    collections::BTreeMap,
    fmt,
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicBool, Ordering},
    },
};

pub use object::{PolicyCondition, PolicyObject, PolicyState, RolloutState};
use parking_lot::Mutex;
pub use policy::PolicyMetrics;
use tenon_engine::Cache;

use self::{catalog::Snapshot, process::Process};

/// The metrics of one host.
pub struct Metrics {
    cache: Arc<Cache>,
    leader: AtomicBool,
    policies: Mutex<BTreeMap<String, Weak<PolicyMetrics>>>,
    operator: OnceLock<Operator>,
}

struct Operator {
    shard: String,
    objects: Box<dyn Fn() -> Vec<PolicyObject> + Send + Sync>,
}

impl Metrics {
    /// The metrics of a host that has no policies yet, and does not lead.
    pub fn new(cache: Arc<Cache>) -> Arc<Self> {
        Arc::new(Self {
            cache,
            leader: AtomicBool::new(false),
            policies: Mutex::default(),
            operator: OnceLock::new(),
        })
    }

    /// Says, once, that this host is a replica of `shard`, and where to read the cluster's policies at each scrape.
    pub fn set_operator(&self, shard: &str, objects: impl Fn() -> Vec<PolicyObject> + Send + Sync + 'static) {
        self.operator.get_or_init(|| Operator { shard: shard.into(), objects: Box::new(objects) });
    }

    /// Says whether this host is the one that runs passes.
    pub fn set_leader(&self, leads: bool) {
        self.leader.store(leads, Ordering::Relaxed);
    }

    /// The metrics of the policy of this name: the same ones for as long as anyone holds them.
    pub fn policy(&self, name: &str) -> Arc<PolicyMetrics> {
        let mut policies = self.policies.lock();
        policies.retain(|_, policy| policy.strong_count() > 0);
        policies.get(name).and_then(Weak::upgrade).unwrap_or_else(|| {
            let policy = Arc::new(PolicyMetrics::new(name));
            policies.insert(name.into(), Arc::downgrade(&policy));
            policy
        })
    }

    /// Everything, in Prometheus' text format.
    pub(crate) fn encode(&self) -> Result<String, fmt::Error> {
        family::encode(self.snapshot().families())
    }

    fn snapshot(&self) -> Snapshot {
        let policies: Vec<_> = self.policies.lock().values().filter_map(Weak::upgrade).collect();
        let mut cache = self.cache.usage();
        cache.sort_by(|one, other| one.of.cmp(&other.of));
        let (leader, operator) = (self.leader.load(Ordering::Relaxed), self.operator.get());
        Snapshot {
            policies: policies.iter().map(|policy| policy.read(leader)).collect(),
            objects: operator.map(|operator| (operator.objects)()).unwrap_or_default(),
            shard: operator.map(|operator| operator.shard.clone()),
            cache,
            leader,
            process: Process::read(),
        }
    }
}
