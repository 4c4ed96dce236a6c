//! A metric with its series, and their text.

use std::fmt;

use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric, text},
    metrics::{MetricType, TypedMetric},
    registry::Registry,
};

pub(super) struct Family {
    /// Without the `_total` that a counter's series end in.
    name: &'static str,
    pub(super) help: &'static str,
    pub(super) kind: MetricType,
    pub(super) labels: Vec<&'static str>,
    series: Vec<(Vec<String>, Box<dyn EncodeMetric + Send + Sync>)>,
}

impl Family {
    pub(super) fn new<'a, M: EncodeMetric + TypedMetric + Send + Sync + 'static, const N: usize>(
        name: &'static str,
        help: &'static str,
        labels: [&'static str; N],
        series: impl IntoIterator<Item = ([&'a str; N], M)>,
    ) -> Self {
        let series = series
            .into_iter()
            .map(|(values, metric)| (values.map(String::from).into(), Box::new(metric) as _));
        Self { name, help, kind: M::TYPE, labels: labels.into(), series: series.collect() }
    }

    pub(super) fn full_name(&self) -> String {
        let suffix = if matches!(self.kind, MetricType::Counter) { "_total" } else { "" };
        format!("{}{suffix}", self.name)
    }
}

impl fmt::Debug for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl Collector for Family {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let mut encoder = encoder.encode_descriptor(self.name, self.help, None, self.kind)?;
        self.series.iter().try_for_each(|(values, metric)| {
            let labels: Vec<_> = self.labels.iter().copied().zip(values).collect();
            metric.encode(encoder.encode_family(&labels)?)
        })
    }
}

/// The classic text format, which every scraper and `promtool` read.
pub(super) fn encode(families: Vec<Family>) -> Result<String, fmt::Error> {
    let mut all = String::new();
    for family in families {
        let (name, full_name) = (family.name, family.full_name());
        let (mut registry, mut text) = (Registry::default(), String::new());
        registry.register_collector(Box::new(family));
        text::encode_registry(&mut text, &registry)?;
        // The library writes OpenMetrics, whose HELP and TYPE lines leave out a counter's suffix.
        all += &text.replacen(&format!(" {name} "), &format!(" {full_name} "), 2);
    }
    Ok(all)
}
