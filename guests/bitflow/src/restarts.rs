//! The record of restarts in flight. It is kept on the step, so it outlives both the pod and the host.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tenon_sdk::prelude::*;

use crate::{
    api::{Head, Meta, STEP, annotation, label},
    scope::Scope,
};

/// The most restarts of one step at a time. It keeps the record within Kubernetes' limit on annotations.
pub(crate) const MAX_IN_FLIGHT: usize = 500;

pub(crate) const FIELD: &str = "/metadata/annotations/bitflow.com~1restarts";

#[derive(Serialize, Deserialize)]
pub(crate) struct Restart {
    /// The pod that has to go. One of the same name with another UID is its successor.
    pub(crate) uid: String,
    /// Where it was.
    pub(crate) node: Option<String>,
}

/// By pod name.
pub(crate) type Restarts = BTreeMap<String, Restart>;

pub(crate) fn of(step: &Meta) -> Restarts {
    step.annotation(annotation::RESTARTS).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

/// Whether this very pod is being restarted.
pub(crate) fn includes(scope: &Scope, pod: &Meta) -> Result<bool> {
    let Some(step) = pod.label(label::STEP).filter(|name| !name.is_empty()) else { return Ok(false) };
    let step = scope.query(STEP.cast::<Head>()).fields(&[FIELD]).get(step)?;
    // Every restarting pod asks, so the record is searched and not parsed.
    let record = step.as_ref().and_then(|step| step.metadata.annotation(annotation::RESTARTS));
    Ok(record.is_some_and(|record| record.contains(&format!("\"{}\"", pod.uid))))
}

/// Replaces a step's record, and notes the time of a resize if one is given.
pub(crate) fn store(pass: &Pass, step: &str, restarts: &Restarts, resized: Option<Timestamp>) -> Result<()> {
    let record = (!restarts.is_empty()).then(|| serde_json::to_string(restarts)).transpose()?;
    let mut annotations = json!({annotation::RESTARTS: record});
    if let Some(time) = resized {
        annotations[annotation::RESIZED_AT] = time.to_string().into();
    }
    pass.patch(STEP, step, &json!({"metadata": {"annotations": annotations}})).map(drop)
}
