//! The `metrics` interface.

use tenon_model::pass::{Fields, MetricKind, Sample};
use wasmtime::{Result, component::Resource};

use super::{State, number, wit};

impl wit::metrics::Host for State {
    fn count(
        &mut self,
        name: String,
        help: String,
        labels: Fields,
        value: f64,
        if_changed: Option<Resource<wit::plan::Step>>,
    ) -> Result<()> {
        let if_changed = if_changed.as_ref().map(number);
        Ok(self.pass.measure(Sample { kind: MetricKind::Counter, name, help, labels, value, if_changed })?)
    }

    fn gauge(&mut self, name: String, help: String, labels: Fields, value: f64) -> Result<()> {
        Ok(self.pass.measure(Sample {
            kind: MetricKind::Gauge,
            name,
            help,
            labels,
            value,
            if_changed: None,
        })?)
    }
}
