//! The metrics that policies make up themselves.

use prometheus_client::metrics::{MetricType, counter::ConstCounter, gauge::ConstGauge};
use tenon_engine::OwnMetric;
use tenon_model::pass::MetricKind;

use super::family::{Family, Series};

/// Its name is `policy_POLICY__NAME`, as none of the host's is. Two policies cannot come to the same name: theirs
/// have no underscore, and a metric's has no double one and none at its start.
pub(super) fn family(policy: &str, metric: &OwnMetric) -> Family {
    let series = metric.series.iter().map(|(labels, value)| -> Series {
        let labels = [("policy".into(), policy.into())].into_iter().chain(labels.iter().cloned()).collect();
        match metric.kind {
            MetricKind::Counter => (labels, Box::new(ConstCounter::new(*value))),
            MetricKind::Gauge => (labels, Box::new(ConstGauge::new(*value))),
        }
    });
    let kind = if metric.kind == MetricKind::Counter { MetricType::Counter } else { MetricType::Gauge };
    let name = format!("policy_{}__{}", policy.replace('-', "_"), metric.name);
    Family::of(name, metric.help.clone(), kind, series.collect())
}

#[cfg(test)]
mod tests {
    use super::{super::family::encode, *};

    #[test]
    fn a_policys_text_stays_inside_its_own_lines() {
        let series = vec![(vec![("why".into(), "a\"} 1\ntenon_leader \\".into())].into(), 2.5)];
        let help = "Counts policy_my_db__runs here.".into();
        let metric = OwnMetric { kind: MetricKind::Counter, name: "runs".into(), help, series };
        let expected = [
            "# HELP policy_my_db__runs_total Counts policy_my_db__runs here.",
            "# TYPE policy_my_db__runs_total counter",
            r#"policy_my_db__runs_total{policy="my-db",why="a\"} 1\ntenon_leader \\"} 2.5"#,
        ];
        assert_eq!(Vec::from_iter(encode(vec![family("my-db", &metric)]).unwrap().lines()), expected);
    }
}
