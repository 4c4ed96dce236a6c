//! What a deleted step leaves. The policy's own pods and outputs are the garbage collector's to remove or to
//! orphan, so only those of Bitflow's controller are deleted here.
//!
//! A missing owner reference does not tell the two apart, since orphaning removes it.

use tenon_sdk::{names::is_label_value, prelude::*};

use crate::{
    api::{Head, Meta, SOURCE, annotation, label},
    pods::POD,
    scope::Scope,
};

const POD_FIELDS: &[&str] = &["/metadata/annotations/bitflow.com~1template-hash"];
const OUTPUT_FIELDS: &[&str] = &["/metadata/labels", "/metadata/ownerReferences"];

/// Whether the policy made this pod, and so gave it an owner.
pub(crate) fn spares_pod(pod: &Meta) -> bool {
    pod.annotation(annotation::TEMPLATE_HASH).is_some()
}

/// An output without an owner lasts as long as its pod.
pub(crate) fn spares_output(scope: &Scope, output: &Meta) -> Result<bool> {
    let Some(name) = output.label(label::POD).filter(|name| !name.is_empty() && !output.has_owner()) else {
        return Ok(output.has_owner());
    };
    let pod = scope.managed(POD.cast::<Head>()).fields(POD_FIELDS).get(name)?;
    Ok(pod.is_some_and(|pod| spares_pod(&pod.metadata)))
}

/// Deletes a batch of what is labelled for the reconciled step, and not spared. Once the step is gone it has no
/// further pass, and the rest go in their own.
pub(crate) fn delete(scope: &Scope) -> Result<()> {
    let step = scope.pass.name();
    if !is_label_value(step) {
        return Ok(());
    }
    let list = |kind: Kind<Head>, fields: &[&str]| {
        scope.managed(kind).label(label::STEP, step).fields(&[fields, Meta::FATE].concat()).each()
    };
    let mut spared = std::collections::BTreeSet::new();
    for pod in list(POD.cast(), POD_FIELDS)? {
        let pod = pod?.metadata;
        if spares_pod(&pod) {
            spared.insert(pod.name);
        } else {
            scope.delete(POD, &pod);
        }
    }
    for output in list(SOURCE.cast(), OUTPUT_FIELDS)? {
        let output = output?.metadata;
        if !output.has_owner() && !output.label(label::POD).is_some_and(|pod| spared.contains(pod)) {
            scope.delete(SOURCE, &output);
        }
    }
    Ok(())
}
