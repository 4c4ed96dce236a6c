//! One pod, always, which reads nothing.

use super::{StepType, Wanted};
use crate::{api::Source, names::clean};

pub(super) struct Singleton;

impl StepType for Singleton {
    fn name(&self) -> &'static str {
        "singleton"
    }

    fn ingests(&self) -> bool {
        false
    }

    fn pods(&self, step: &str, _inputs: Vec<Source>) -> Vec<Wanted> {
        vec![Wanted { name: clean(&format!("{step}-pod")), inputs: Vec::new() }]
    }
}
