//! A policy's own counters and gauges.
//!
//! A gauge is the sum of its objects' parts. An object's [`Gauges`] are part of what the engine keeps for it, and take
//! their parts along when they are dropped. So no gauge outlives its object or its policy.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use parking_lot::Mutex;
use tenon_model::{
    Decision,
    pass::{Fields, MetricKind, Sample},
    write::Outcomes,
};
use tracing::warn;

/// For each policy.
const MAX_METRICS: usize = 32;
/// For each metric, so that a label with too many values costs no other.
const MAX_SERIES: usize = 256;

type Name = (MetricKind, Arc<str>);

/// One of a policy's own metrics, as it is now.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnMetric {
    /// Counter or gauge.
    pub kind: MetricKind,
    /// As the policy calls it, without a counter's `_total`.
    pub name: Arc<str>,
    /// What it means.
    pub help: String,
    /// Each set of labels, with its value.
    pub series: Vec<(Arc<Fields>, f64)>,
}

/// The metrics of one running policy.
#[derive(Clone, Default)]
pub(crate) struct Metrics(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    metrics: BTreeMap<Name, Metric>,
    dropped: u64,
    has_warned: bool,
    holders: u64,
}

#[derive(Default)]
struct Metric {
    help: String,
    series: BTreeMap<Arc<Fields>, Series>,
}

#[derive(Default)]
struct Series {
    count: f64,
    /// A gauge's, by holder.
    parts: HashMap<u64, f64>,
    /// A counter's that only an earlier revision has added to. It stays until its room is needed.
    is_stale: bool,
}

/// One object's parts of the gauges.
#[derive(Default)]
pub(crate) struct Gauges(Option<Box<Holder>>);

struct Holder {
    metrics: Metrics,
    id: u64,
    parts: Vec<(Name, Arc<Fields>)>,
}

impl Metrics {
    /// Takes in a pass whose plan was meant to be carried out.
    ///
    /// One that ended early may not have reached all of its gauges, and so replaces only those that it has set.
    pub(crate) fn record(
        &self,
        Decision { pass, plan }: &Decision,
        outcomes: &Outcomes,
        gauges: &mut Gauges,
    ) {
        let samples: Vec<_> = pass.samples().counted(outcomes).collect();
        if samples.is_empty() && pass.samples().dropped == 0 && gauges.0.is_none() {
            return;
        }
        let exists = pass.input().subject.as_ref().is_some_and(|subject| subject.object.is_some());
        let is_whole = plan.as_ref().is_ok_and(|plan| !plan.is_skipped);
        let state = &mut *self.0.lock();
        state.dropped += pass.samples().dropped;
        if let Some(holder) = &mut gauges.0 {
            let is_set = |name: &Name| samples.iter().any(|it| (it.kind, &*it.name) == (name.0, &*name.1));
            for part in holder.parts.extract_if(.., |(name, _)| is_whole || is_set(name)) {
                state.release(holder.id, &part);
            }
        }
        for sample in samples.into_iter().filter(|sample| exists || sample.kind == MetricKind::Counter) {
            state.holders += 1;
            let id = gauges.0.as_ref().map_or(state.holders, |holder| holder.id);
            let Some((part, series)) = state.series(sample) else {
                state.drop_sample(&pass.grant().policy, sample);
                continue;
            };
            if sample.kind == MetricKind::Counter {
                (series.count, series.is_stale) = (series.count + sample.value, false);
            } else {
                series.parts.insert(id, sample.value);
                let new = || Box::new(Holder { metrics: self.clone(), id, parts: Vec::new() });
                gauges.0.get_or_insert_with(new).parts.push(part);
            }
        }
    }

    /// Says that another revision runs now, which may have other counters.
    pub(crate) fn note_swap(&self) {
        let mut state = self.0.lock();
        let counters = state.metrics.iter_mut().filter(|((kind, _), _)| *kind == MetricKind::Counter);
        counters.flat_map(|(_, metric)| metric.series.values_mut()).for_each(|series| series.is_stale = true);
        state.has_warned = false;
    }

    /// The metrics, and how many samples have been dropped.
    pub(crate) fn read(&self) -> (Vec<OwnMetric>, u64) {
        let state = self.0.lock();
        let each = state.metrics.iter().map(|((kind, name), Metric { help, series })| {
            let value = |series: &Series| series.parts.values().fold(series.count, |sum, part| sum + part);
            let series = series.iter().map(|(labels, series)| (labels.clone(), value(series))).collect();
            OwnMetric { kind: *kind, name: name.clone(), help: help.clone(), series }
        });
        (each.collect(), state.dropped)
    }
}

impl State {
    /// `None` if it would be a new one, and there is no room.
    fn series(&mut self, sample: &Sample) -> Option<((Name, Arc<Fields>), &mut Series)> {
        let name = (sample.kind, Arc::from(&*sample.name));
        let is_stale = |metric: &Metric| metric.series.values().all(|series| series.is_stale);
        let (name, metric) = entry(&mut self.metrics, name, MAX_METRICS, is_stale)?;
        metric.help.clone_from(&sample.help);
        let labels = Arc::new(sample.labels.clone());
        let (labels, series) = entry(&mut metric.series, labels, MAX_SERIES, |series| series.is_stale)?;
        Some(((name, labels), series))
    }

    fn drop_sample(&mut self, policy: &str, sample: &Sample) {
        self.dropped += 1;
        if !std::mem::replace(&mut self.has_warned, true) {
            let metric = &sample.name;
            warn!(
                policy,
                metric,
                "dropping samples: a policy may have {MAX_METRICS} metrics of {MAX_SERIES} series each"
            );
        }
    }

    fn release(&mut self, holder: u64, (name, labels): &(Name, Arc<Fields>)) {
        let Some(metric) = self.metrics.get_mut(name) else { return };
        if let Some(series) = metric.series.get_mut(labels) {
            series.parts.remove(&holder);
            if series.parts.is_empty() {
                metric.series.remove(labels);
            }
        }
        if metric.series.is_empty() {
            self.metrics.remove(name);
        }
    }
}

/// An entry with the map's own key, which its holders share. A new one may take the place of a stale one.
fn entry<K: Ord + Clone, V: Default>(
    map: &mut BTreeMap<K, V>,
    key: K,
    limit: usize,
    is_stale: impl Fn(&V) -> bool,
) -> Option<(K, &mut V)> {
    if map.len() >= limit && !map.contains_key(&key) {
        let stale = map.iter().find(|(_, value)| is_stale(value))?.0.clone();
        map.remove(&stale);
    }
    let entry = map.entry(key);
    Some((entry.key().clone(), entry.or_default()))
}

impl Drop for Holder {
    fn drop(&mut self) {
        let mut state = self.metrics.0.lock();
        self.parts.iter().for_each(|part| state.release(self.id, part));
    }
}
