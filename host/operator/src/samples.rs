//! The few failing and paused objects that a status names.

use tenon_api::FailingObject;
use tenon_engine::QueueView;
use tenon_model::printable;

use crate::rules::conditions::Failures;

/// Objects of each sort.
const OBJECTS_SHOWN: usize = 5;
/// Bytes of the message of each failing one.
const FAILURE_BYTES: usize = 300;

pub(crate) fn failures(probe: &QueueView) -> Failures {
    let (count, sample) = probe.failing(OBJECTS_SHOWN);
    let sample = sample.iter().map(|it| FailingObject {
        object: it.key.to_string(),
        controller: it.controller.to_string(),
        message: printable(&it.error.message, FAILURE_BYTES),
    });
    Failures { count, sample: sample.collect(), holds_back_deletes: probe.holds_back_deletes() }
}

/// How many objects are paused, and the first few.
pub(crate) fn paused(probe: &QueueView) -> (usize, Vec<String>) {
    let (count, keys) = probe.paused(OBJECTS_SHOWN);
    (count, keys.iter().map(ToString::to_string).collect())
}
