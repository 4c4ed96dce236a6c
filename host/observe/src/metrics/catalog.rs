//! Every metric: its name, meaning, labels and source. The manual's table is made from this.

use prometheus_client::metrics::{counter::ConstCounter, gauge::ConstGauge};
use tenon_engine::Usage;

use super::{
    family::Family,
    object::{PolicyObject, PolicyState, RolloutState},
    own,
    policy::{Counts, Reading, Tally},
    process::Process,
};

/// The host at the time of a scrape.
pub(super) struct Snapshot {
    pub(super) policies: Vec<Reading>,
    /// Every `ReconcilePolicy` in the cluster, if the host is an operator.
    pub(super) objects: Vec<PolicyObject>,
    pub(super) shard: Option<String>,
    pub(super) cache: Vec<Usage>,
    pub(super) leader: bool,
    pub(super) process: Process,
}

impl Snapshot {
    pub(super) fn families(&self) -> Vec<Family> {
        let own = self
            .policies
            .iter()
            .flat_map(|it| it.own.iter().map(|metric| own::family(&it.counts.policy, metric)));
        [self.of_policies(), self.of_objects(), self.of_host()].into_iter().flatten().chain(own).collect()
    }

    /// What this host does for each policy.
    fn of_policies(&self) -> Vec<Family> {
        let policies = || self.policies.iter().map(|reading| &reading.counts);
        let controllers = || {
            policies()
                .flat_map(|counts| counts.controllers.iter().map(|(name, of)| (&*counts.policy, &**name, of)))
        };
        let tally = |name, help, label, of: fn(&Counts) -> &Tally| {
            let series = policies().flat_map(|counts| {
                of(counts).0.iter().map(|(word, count)| ([&*counts.policy, *word], ConstCounter::new(*count)))
            });
            Family::new(name, help, ["policy", label], series)
        };
        let gauge = |name, help, of: fn(&Reading) -> usize| {
            let series = self
                .policies
                .iter()
                .map(|policy| ([&*policy.counts.policy], ConstGauge::new(of(policy) as i64)));
            Family::new(name, help, ["policy"], series)
        };
        vec![
            Family::new(
                "tenon_passes",
                "Finished passes.",
                ["policy", "controller", "result"],
                controllers().flat_map(|(policy, name, of)| {
                    of.passes
                        .0
                        .iter()
                        .map(move |(result, count)| ([policy, name, *result], ConstCounter::new(*count)))
                }),
            ),
            Family::new(
                "tenon_pass_duration_seconds",
                "Time from the start of a pass to the reply to its last write.",
                ["policy", "controller"],
                controllers().map(|(policy, name, of)| ([policy, name], of.duration.clone())),
            ),
            tally("tenon_errors", "Failed passes.", "cause", |counts| &counts.errors),
            tally("tenon_writes", "Writes that changed an object.", "verb", |counts| &counts.made),
            tally(
                "tenon_writes_skipped",
                "Planned writes that were not needed or not tried.",
                "reason",
                |counts| &counts.skipped,
            ),
            tally("tenon_writes_failed", "Planned writes that did not succeed.", "reason", |counts| {
                &counts.failed
            }),
            gauge("tenon_queue_depth", "Objects that are due for a pass and waiting for it.", |policy| {
                policy.waiting
            }),
            gauge("tenon_failing_objects", "Objects whose last pass failed.", |policy| policy.failing),
            gauge("tenon_paused_objects", "Objects that get no pass because they are paused.", |policy| {
                policy.paused
            }),
            gauge(
                "tenon_policy_reconciling",
                "1 if this host makes the policy's passes, and its watches are up.",
                |policy| policy.is_reconciling.into(),
            ),
            gauge(
                "tenon_policy_loaded",
                "1 if this host, as leader or standby, has the active revision ready to run.",
                |policy| policy.counts.loaded.into(),
            ),
            gauge("tenon_policy_ready", "1 if this host leads, and the policy is Ready.", |policy| {
                policy.counts.ready.into()
            }),
            Family::new(
                "tenon_swaps",
                "Times that a running revision was replaced.",
                ["policy"],
                policies().map(|counts| ([&*counts.policy], ConstCounter::new(counts.swaps))),
            ),
            Family::new(
                "tenon_samples_dropped",
                "Samples of the policy's own metrics that were malformed or past a limit.",
                ["policy"],
                self.policies.iter().map(|it| ([&*it.counts.policy], ConstCounter::new(it.dropped_samples))),
            ),
        ]
    }

    /// What each policy's spec and status say.
    fn of_objects(&self) -> Vec<Family> {
        let objects = || self.objects.iter();
        vec![
            Family::new(
                "tenon_policy_state",
                "1 for the state that the policy's spec asks for, and 0 for the others.",
                ["policy", "shard", "state"],
                objects().flat_map(|it| {
                    PolicyState::LABELS
                        .map(|(state, label)| ([&*it.name, &*it.shard, label], flag(it.state == state)))
                }),
            ),
            Family::new(
                "tenon_policy_condition",
                "1 if the condition in the policy's status is true, else 0.",
                ["policy", "type", "reason"],
                objects().flat_map(|it| {
                    it.conditions.iter().map(|condition| {
                        ([&*it.name, &*condition.type_, &*condition.reason], flag(condition.is_true))
                    })
                }),
            ),
            Family::new(
                "tenon_rollout_state",
                "1 for the state of the policy's rollout, and 0 for the others.",
                ["policy", "state"],
                objects().flat_map(|it| {
                    RolloutState::LABELS.map(|(state, label)| ([&*it.name, label], flag(it.rollout == state)))
                }),
            ),
            Family::new(
                "tenon_rollout_share_ratio",
                "The share of the objects that a candidate acts on, from 0 to 1.",
                ["policy"],
                objects().map(|it| ([&*it.name], ConstGauge::new(it.share))),
            ),
            Family::new(
                "tenon_rollout_due_timestamp_seconds",
                "When the pause of the current stage ends or ended. Absent unless the state is shadow or canary.",
                ["policy"],
                objects().filter_map(|it| Some(([&*it.name], ConstGauge::new(it.due?)))),
            ),
        ]
    }

    fn of_host(&self) -> Vec<Family> {
        let cache = |name, help, of: fn(&Usage) -> usize| {
            let series = self
                .cache
                .iter()
                .map(|usage| ([&*usage.of.api_version, &*usage.of.kind], ConstGauge::new(of(usage) as i64)));
            Family::new(name, help, ["api_version", "kind"], series)
        };
        vec![
            cache("tenon_cache_objects", "Cached objects, once for each watch that holds them.", |usage| {
                usage.objects
            }),
            cache("tenon_cache_bytes", "Size of the cached objects as JSON.", |usage| usage.bytes),
            cache("tenon_cache_watches", "Open watches.", |usage| usage.watches),
            Family::new(
                "tenon_leader",
                "1 if this host runs passes, 0 on a standby.",
                [],
                [([], flag(self.leader))],
            ),
            Family::new(
                "tenon_shard_leader",
                "1 if this replica leads its shard, 0 on a standby.",
                ["shard"],
                self.shard.as_deref().map(|shard| ([shard], flag(self.leader))),
            ),
            Family::new(
                "tenon_build_info",
                "Always 1.",
                ["version"],
                [([env!("CARGO_PKG_VERSION")], ConstGauge::new(1_i64))],
            ),
            Family::new(
                "process_cpu_seconds",
                "CPU time of the host, without its compiler processes.",
                [],
                self.process.cpu_seconds.map(|seconds| ([], ConstCounter::new(seconds))),
            ),
            Family::new(
                "process_resident_memory_bytes",
                "Resident memory of the host.",
                [],
                self.process.resident_bytes.map(|bytes| ([], ConstGauge::new(bytes))),
            ),
            Family::new(
                "process_open_fds",
                "Open files and sockets of the host.",
                [],
                self.process.open_files.map(|files| ([], ConstGauge::new(files))),
            ),
        ]
    }
}

fn flag(holds: bool) -> ConstGauge {
    ConstGauge::new(holds.into())
}
