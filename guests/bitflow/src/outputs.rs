//! The sources that a pod offers.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use tenon_sdk::{
    names::{is_dns_subdomain, is_label_value, is_qualified_name},
    prelude::*,
};

use crate::{
    api::{Labels, Output, STEP, Source, annotation, label},
    names::clean,
    scope::Settings,
    step::Step,
    types::DesiredPod,
    url::Url,
};

/// A pass over a pod reads and writes each of its outputs, and the host allows 10,000 of either.
const MAX_OUTPUTS: usize = 9_990;

/// A pod's outputs by their sources' names, and why it cannot have some others.
#[derive(Default)]
pub(crate) struct Offers<'a> {
    pub(crate) sources: BTreeMap<String, &'a Output>,
    pub(crate) skipped: Vec<String>,
}

pub(crate) fn offers<'a>(step: &'a Step, pod: &str) -> Offers<'a> {
    let mut offers = Offers::default();
    if step.spec.outputs.len() > MAX_OUTPUTS {
        offers.skipped.push(format!(".spec.outputs has more than {MAX_OUTPUTS} entries"));
    }
    for (index, output) in step.spec.outputs.iter().enumerate().take(MAX_OUTPUTS) {
        let name = clean(&format!("output.{pod}.{}", output.name));
        let problem = if !is_label_value(pod) {
            format!("{pod} is longer than the 63 characters of the label {}", label::POD)
        } else if !is_label_value(&output.name) || !is_dns_subdomain(&name) {
            format!(".spec.outputs[{index}].name does not fit in a label and a source's name")
        } else if !output.labels.iter().all(|(key, value)| is_qualified_name(key) && is_label_value(value)) {
            format!(".spec.outputs[{index}].labels has an entry that is not a valid label")
        } else if let Entry::Vacant(entry) = offers.sources.entry(name) {
            entry.insert(output);
            continue;
        } else {
            format!(".spec.outputs[{index}].name gives the same source as an earlier output")
        };
        offers.skipped.push(problem);
    }
    offers
}

/// The source for one output of a pod at `ip`. An annotation that it must not have is null.
pub(crate) fn source(
    settings: &Settings,
    step: &Step,
    pod: &DesiredPod,
    output: &Output,
    ip: &str,
) -> Result<Value> {
    let depth = pod.inputs.iter().map(depth).max().unwrap_or(0).saturating_add(1);
    let mut labels = shared_labels(&pod.inputs);
    labels.insert(label::DEPTH.into(), depth.to_string());
    labels.insert(format!("{}{depth}", label::PIPELINE), step.name().into());
    labels.extend(output.labels.clone());
    labels.extend(settings.id_labels.clone());
    let origin = [
        (label::STEP, step.name()),
        (label::TYPE, step.kind.name()),
        (label::POD, &pod.name),
        (label::OUTPUT, &output.name),
    ];
    labels.extend(origin.map(|(key, value)| (key.into(), value.into())));

    let ancestors: BTreeSet<_> = pod.inputs.iter().flat_map(Source::ancestors).chain([step.name()]).collect();
    let annotations = json!({
        annotation::ANCESTORS: Vec::from_iter(ancestors).join(","),
        annotation::INPUT: step.kind.own_source(pod),
    });
    let url = Url::parse(&output.url).map_err(tenon_sdk::Error::msg)?.at(ip);
    Ok(json!({"metadata": {"labels": labels, "annotations": annotations}, "spec": {"url": url}}))
}

pub(crate) fn owner_reference(step: &Step) -> Value {
    json!({
        "apiVersion": STEP.api_version(),
        "kind": STEP.name(),
        "name": step.name(),
        "uid": step.metadata.uid,
        "controller": true,
        "blockOwnerDeletion": true,
    })
}

fn depth(source: &Source) -> u32 {
    source.metadata.label(label::DEPTH).and_then(|depth| depth.parse().ok()).unwrap_or(0)
}

/// The labels that every input has, with one value.
fn shared_labels(inputs: &[Source]) -> Labels {
    let mut labels = inputs.first().map(|first| first.metadata.labels.clone()).unwrap_or_default();
    labels.retain(|key, value| inputs.iter().all(|input| input.metadata.label(key) == Some(value.as_str())));
    labels
}
