//! The managed pods of a namespace, in groups that differ only in their names.
//!
//! Pods are grouped by their text, and one of each group is decoded. No source is read, so a census does not know
//! which pods are missing or unwanted.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tenon_sdk::prelude::*;

use crate::{
    api::label,
    nodes::{Node, Nodes},
    pods::{POD, Pod},
    scope::Scope,
    step::Step,
};

const FIELDS: &[&str] = &[
    "/metadata/labels/bitflow-step-name",
    "/metadata/deletionTimestamp",
    "/metadata/annotations/bitflow.com~1template-hash",
    "/metadata/annotations/bitflow.com~1cpu-limit",
    "/spec/affinity/nodeAffinity",
    "/spec/containers/*/resources/limits/cpu",
];

pub(crate) struct Group<'step, 'node> {
    /// It has no name.
    pub(crate) pod: Pod,
    pub(crate) count: usize,
    /// `None` if they have no active step, or are terminating.
    pub(crate) step: Option<&'step Step>,
    pub(crate) node: Option<&'node Node>,
}

/// A pod's text without its identity.
#[derive(Deserialize, Serialize)]
struct Likeness {
    metadata: Marks,
    #[serde(skip_serializing_if = "Option::is_none")]
    spec: Option<Box<RawValue>>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Marks {
    #[serde(skip_serializing_if = "Option::is_none")]
    labels: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    annotations: Option<Box<RawValue>>,
    deletion_timestamp: Option<Box<RawValue>>,
}

/// `steps` are sorted by name. Bindings are read only if some pod's affinity leaves a choice.
pub(crate) fn take<'step, 'node>(
    scope: &Scope,
    nodes: &'node Nodes,
    steps: &'step [Step],
) -> Result<Vec<Group<'step, 'node>>> {
    let mut counts = count(scope, FIELDS)?;
    if !counts.iter().all(|(pod, _)| pod.is_pinned(nodes)) {
        counts = count(scope, &[FIELDS, &["/spec/nodeName"]].concat())?;
    }
    let group = |(pod, count): (Pod, usize)| {
        let name = pod.metadata.label(label::STEP).filter(|_| !pod.metadata.is_terminating());
        let step = name.and_then(|name| steps.get(steps.binary_search_by_key(&name, Step::name).ok()?));
        Group { node: pod.node(nodes).and_then(|name| nodes.get(name)), pod, count, step }
    };
    Ok(counts.into_iter().map(group).collect())
}

fn count(scope: &Scope, fields: &[&str]) -> Result<Vec<(Pod, usize)>> {
    let mut counts = BTreeMap::<String, usize>::new();
    for pod in scope.managed(POD.cast::<Likeness>()).fields(fields).each()? {
        *counts.entry(serde_json::to_string(&pod?)?).or_default() += 1;
    }
    counts.into_iter().map(|(text, count)| Ok((serde_json::from_str(&text)?, count))).collect()
}
