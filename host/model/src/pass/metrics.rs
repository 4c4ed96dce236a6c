//! What a guest counts and gauges during one pass.

use super::{Fields, Level, Pass};
use crate::{
    Overrun, printable,
    write::{Outcome, Outcomes},
};

/// Different samples in one pass.
const MAX_SAMPLES: usize = 256;
const MAX_LABELS: usize = 8;
const MAX_NAME_BYTES: usize = 64;
const MAX_VALUE_BYTES: usize = 128;
const MAX_HELP_BYTES: usize = 256;
/// Ends the name of every counter, and of no gauge.
const TOTAL: &str = "_total";

/// How a metric's samples add up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MetricKind {
    /// Over time.
    Counter,
    /// Over the objects, each with the value of its last pass.
    Gauge,
}

/// An amount for a counter, or one object's part of a gauge.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    /// Which of the two it is.
    pub kind: MetricKind,
    /// The metric's name. A pass takes `_total` off a counter's.
    pub name: String,
    /// What the metric means.
    pub help: String,
    /// A pass sorts these, and drops those with no value, as Prometheus does.
    pub labels: Fields,
    /// The amount or the part.
    pub value: f64,
    /// The step that must change something for this to count.
    pub if_changed: Option<usize>,
}

/// A pass's samples.
#[derive(Clone, Debug, Default)]
pub struct Samples {
    pub(super) kept: Vec<Sample>,
    /// How many were malformed or past the limit.
    pub dropped: u64,
}

impl Samples {
    /// Those that count if the plan has these outcomes.
    pub fn counted<'a>(&'a self, outcomes: &'a Outcomes) -> impl Iterator<Item = &'a Sample> {
        let has_changed = |step| matches!(outcomes.steps.get(step), Some(Outcome::Changed(_)));
        self.kept.iter().filter(move |sample| sample.if_changed.is_none_or(has_changed))
    }

    fn add(&mut self, mut sample: Sample) -> Result<(), String> {
        sample.tidy()?;
        let is_same = |it: &&mut Sample| {
            (it.kind, it.if_changed, &it.name, &it.labels)
                == (sample.kind, sample.if_changed, &sample.name, &sample.labels)
        };
        let is_full = self.kept.len() >= MAX_SAMPLES;
        match self.kept.iter_mut().find(is_same) {
            Some(earlier) if sample.kind == MetricKind::Counter => earlier.value += sample.value,
            Some(earlier) => earlier.value = sample.value,
            None if is_full => return Err(format!("a pass may have {MAX_SAMPLES} samples at most")),
            None => self.kept.push(sample),
        }
        Ok(())
    }
}

/// A double underscore parts a policy's name from its metric's, so neither a metric nor a label has one.
fn is_name(text: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit())
    };
    text.len() <= MAX_NAME_BYTES
        && text.starts_with(|first: char| first.is_ascii_lowercase())
        && text.split('_').all(is_word)
}

impl Sample {
    fn tidy(&mut self) -> Result<(), String> {
        let is_counter = self.kind == MetricKind::Counter;
        if is_counter && let Some(stem) = self.name.strip_suffix(TOTAL) {
            self.name.truncate(stem.len());
        }
        self.labels.retain(|(_, value)| !value.is_empty());
        self.labels.sort();
        let names = self.labels.iter().map(|(name, _)| name);
        Err(if let Some(name) = names.clone().chain([&self.name]).find(|name| !is_name(name)) {
            format!(
                "{:?} is not lower_snake_case of at most {MAX_NAME_BYTES} bytes",
                printable(name, MAX_NAME_BYTES)
            )
        } else if !is_counter && self.name.ends_with(TOTAL) {
            format!("only a counter's name may end in {TOTAL}")
        } else if self.help.len() > MAX_HELP_BYTES
            || self.help.contains(|it: char| it.is_control() || it == '\\')
        {
            format!("its help must be one line of at most {MAX_HELP_BYTES} bytes, with no backslash")
        } else if self.labels.len() > MAX_LABELS {
            format!("it has more than {MAX_LABELS} labels")
        } else if names.clone().any(|name| name == "policy") {
            "the label policy is the host's".into()
        } else if let Some([(name, _), _]) = self.labels.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            format!("it has the label {name} twice")
        } else if let Some((name, _)) = self.labels.iter().find(|(_, value)| value.len() > MAX_VALUE_BYTES) {
            format!("the value of its label {name} is longer than {MAX_VALUE_BYTES} bytes")
        } else if !self.value.is_finite() || (is_counter && self.value < 0.0) {
            format!("{} is not a value that it can take", self.value)
        } else {
            return Ok(());
        })
    }
}

impl Pass {
    /// Notes a sample. Labels often come from users' objects, so a bad one costs only the sample, and a warning.
    pub fn measure(&mut self, sample: Sample) -> Result<(), Overrun> {
        let name = printable(&sample.name, MAX_NAME_BYTES);
        let added = match self.input.subject {
            Some(_) => self.telemetry.samples.add(sample),
            None => Err("only a reconcile has metrics".into()),
        };
        let Err(problem) = added else { return Ok(()) };
        self.telemetry.samples.dropped += 1;
        if self.samples().dropped > 1 {
            return Ok(());
        }
        self.telemetry.log(Level::Warn, format!("a sample of {name} is dropped: {problem}"), Vec::new())
    }

    /// What it has counted and gauged.
    pub fn samples(&self) -> &Samples {
        &self.telemetry.samples
    }
}
