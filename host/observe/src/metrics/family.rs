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
    name: String,
    pub(super) help: String,
    pub(super) kind: MetricType,
    #[cfg_attr(not(test), expect(dead_code, reason = "only the manual's table lists them"))]
    pub(super) labels: Vec<&'static str>,
    series: Vec<Series>,
}

/// Labels and a value.
pub(super) type Series = (Vec<(String, String)>, Box<dyn EncodeMetric + Send + Sync>);

impl Family {
    pub(super) fn new<'a, M: EncodeMetric + TypedMetric + Send + Sync + 'static, const N: usize>(
        name: &'static str,
        help: &'static str,
        labels: [&'static str; N],
        series: impl IntoIterator<Item = ([&'a str; N], M)>,
    ) -> Self {
        let series = series.into_iter().map(|(values, metric)| {
            let pairs = labels.into_iter().zip(values).map(|(label, value)| (label.into(), value.into()));
            (pairs.collect(), Box::new(metric) as _)
        });
        Self { labels: labels.into(), ..Self::of(name.into(), help.into(), M::TYPE, series.collect()) }
    }

    /// One whose series each have their own labels.
    pub(super) fn of(name: String, help: String, kind: MetricType, series: Vec<Series>) -> Self {
        Self { name, help, kind, labels: Vec::new(), series }
    }

    pub(super) fn full_name(&self) -> String {
        let suffix = if matches!(self.kind, MetricType::Counter) { "_total" } else { "" };
        format!("{}{suffix}", self.name)
    }
}

impl fmt::Debug for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl Collector for Family {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let mut encoder = encoder.encode_descriptor(&self.name, &self.help, None, self.kind)?;
        self.series.iter().try_for_each(|(labels, metric)| metric.encode(encoder.encode_family(labels)?))
    }
}

/// The classic text format, which every scraper and `promtool` read.
pub(super) fn encode(families: Vec<Family>) -> Result<String, fmt::Error> {
    let mut all = String::new();
    for family in families {
        let (name, full_name) = (family.name.clone(), family.full_name());
        let (mut registry, mut text) = (Registry::default(), String::new());
        registry.register_collector(Box::new(family));
        text::encode_registry(&mut text, &registry)?;
        // The library writes OpenMetrics, whose HELP and TYPE lines leave out a counter's suffix.
        let rename = |text: String, start: &str| {
            text.replacen(&format!("{start} {name} "), &format!("{start} {full_name} "), 1)
        };
        all += &["# HELP", "\n# TYPE"].into_iter().fold(text, rename);
    }
    Ok(all)
}
