//! Validates a step, and creates and deletes its pods. It looks at other steps only while a pod is missing.

use std::collections::{BTreeMap, BTreeSet};

use tenon_sdk::{Step as Write, names::is_label_value, prelude::*};

use crate::{
    api::{SOURCE, StepObject, label},
    backlog::Backlog,
    config::Config,
    layout::{Layout, Placement},
    leftovers,
    lookup::Lookup,
    nodes::Nodes,
    outputs,
    pods::{POD, Pod},
    restarts::{self, Restarts},
    scope::{BATCH, Scope},
    step::{DesiredPods, Step},
    template::Builder,
    types::DesiredPod,
    validate::Problems,
};

/// A batch of new pods ends after this many bytes.
const BATCH_BYTES: usize = 2 << 20;
/// The most causes that one Event lists.
const CAUSES: usize = 3;

pub(crate) fn reconcile(pass: &Pass, object: StepObject) -> Result<()> {
    let scope = &Scope::of(pass)?;
    let (mut restarts, is_terminating) = (restarts::of(&object.metadata), object.metadata.is_terminating());
    let recorded = restarts.len();
    let step = Step::new(object.metadata, object.spec);
    let mut creates = Vec::new();
    match &step {
        Ok(step) if !is_terminating => creates = converge(scope, step, &mut restarts)?,
        _ => {
            restarts.clear();
            if is_terminating { leftovers::delete(scope) } else { delete_everything(scope) }?;
        }
    }
    // Before the status, as it would otherwise wait for the same pods.
    if restarts.len() != recorded {
        restarts::store(pass, pass.name(), &restarts, None)?;
    }
    step.as_ref().err().unwrap_or(&Problems::default()).report(pass, &object.status, &creates)
}

pub(crate) fn deleted(pass: &Pass) -> Result<()> {
    leftovers::delete(&Scope::of(pass)?)
}

fn delete_everything(scope: &Scope) -> Result<()> {
    if is_label_value(scope.pass.name()) {
        let own = format!("{}={}", label::STEP, scope.pass.name());
        scope.delete_all(POD, &own)?;
        scope.delete_all(SOURCE, &own)?;
    }
    Ok(())
}

/// Plans the step's pods, and drops the restarts that are over. Returns the creates.
fn converge(scope: &Scope, step: &Step, restarts: &mut Restarts) -> Result<Vec<Write>> {
    let Backlog { desired: DesiredPods { pods: wanted, skipped }, own, is_partial } =
        Backlog::read(scope, step, restarts)?;
    warn(scope.pass, "PodSkipped", skipped);
    warn(scope.pass, "OutputSkipped", wanted.iter().flat_map(|pod| outputs::offers(step, &pod.name).skipped));
    if !is_label_value(step.name()) || (wanted.is_empty() && step.kind.ends_without_inputs()) {
        restarts.clear();
        return delete_everything(scope).map(|()| Vec::new());
    }

    let mut unwanted: BTreeMap<_, _> = own.iter().map(|pod| (&pod.name, pod)).collect();
    let (mut missing, mut restarting, mut pending) = (Vec::new(), Vec::new(), Restarts::new());
    for pod in &wanted {
        let restart = restarts.remove_entry(&pod.name);
        match unwanted.get(&pod.name).copied().filter(|live| step.recognises(pod, live)) {
            Some(live) => {
                unwanted.remove(&pod.name);
                let restart = restart.filter(|(_, restart)| restart.uid == live.uid);
                restarting.extend((restart.is_some() && !live.is_terminating()).then_some(&pod.name));
                pending.extend(restart);
            }
            None => {
                missing.extend((!unwanted.contains_key(&pod.name)).then_some(pod));
                pending.extend(restart);
            }
        }
    }
    *restarts = pending;
    unwanted.into_values().for_each(|pod| scope.delete(POD, pod));
    stop_for_restart(scope, &restarting)?;
    create(scope, step, &missing, is_partial)
}

fn stop_for_restart(scope: &Scope, pods: &[&String]) -> Result<()> {
    if pods.is_empty() {
        return Ok(());
    }
    let grace = Config::read(scope)?.grace_period;
    for name in pods {
        let delete = scope.pass.delete(POD, *name);
        if let Some(seconds) = grace {
            delete.grace_period(seconds);
        }
    }
    Ok(())
}

/// The pods' inputs are new to a step that is otherwise in order if `is_addition`.
fn create(scope: &Scope, step: &Step, missing: &[&DesiredPod], is_addition: bool) -> Result<Vec<Write>> {
    let (pass, holders) = (scope.pass, Lookup::new(scope, Pod::IDENTITY));
    let (mut free, mut held, mut taken) = (Vec::new(), Vec::new(), Vec::new());
    for pod in missing {
        match holders.get(&pod.name, |holder| scope.manages(&holder.metadata))? {
            Some(true) => held.push(&pod.name),
            Some(false) => taken.push(format!("the pod {} exists and lacks the ID labels", pod.name)),
            None => free.push(*pod),
        }
        if free.len() == BATCH {
            break;
        }
    }
    for name in held.into_iter().take(BATCH) {
        if let Some(holder) = scope.query(POD).fields(Pod::IDENTITY).get(name)? {
            scope.delete(POD, &holder.metadata);
        }
    }
    warn(pass, "NameTaken", taken);
    if free.is_empty() {
        return Ok(Vec::new());
    }

    let config = Config::read(scope)?;
    let nodes = Nodes::read(pass, &config)?;
    let inputs: Vec<_> = free.iter().flat_map(|pod| &pod.inputs).collect();
    let estimate = if is_addition { Layout::estimate(scope, &config, &nodes, &inputs)? } else { None };
    let layout = estimate.map_or_else(|| Layout::survey(scope, &config, &nodes), Ok)?;
    let (builder, mut waiting) = (Builder::new(step, &scope.settings, &layout.occupancy), Vec::new());
    let (mut creates, mut bytes) = (Vec::new(), 0);
    for pod in free {
        let node = match layout.placements.get(&pod.name) {
            Some(Placement::On(node)) => nodes.get(node),
            Some(Placement::Unpinned) => None,
            Some(Placement::Nowhere) => {
                waiting.push(format!("{} waits for a usable node that fits .spec.nodeLabels", pod.name));
                continue;
            }
            // The survey saw a newer version of something, which has queued another pass.
            None => continue,
        };
        let built = serde_json::value::to_raw_value(&builder.build(pod, node))?;
        creates.push(pass.create(POD, &built)?);
        bytes += built.get().len();
        if bytes > BATCH_BYTES {
            break;
        }
    }
    warn(pass, "NoNode", waiting);
    Ok(creates)
}

/// One Event for any number of causes.
fn warn(pass: &Pass, reason: &str, causes: impl IntoIterator<Item = String>) {
    let causes = BTreeSet::from_iter(causes);
    let mut shown: Vec<_> = causes.iter().take(CAUSES).cloned().collect();
    shown.extend((causes.len() > CAUSES).then(|| format!("and {} more", causes.len() - CAUSES)));
    if !shown.is_empty() {
        pass.warn(reason, &shown.join("; "));
    }
}
