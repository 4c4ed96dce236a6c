//! Nodes whose work is to run one Pod, and then the branches that its outcome selects.
//!
//! `conditionalBranchesStatus` is the node's memory. Its presence says that the Pod was created, its context is
//! the Pod's result, and branches with none `Unknown` are a decision. [`crate::pod`] holds the Pod until then.

use tenon_sdk::prelude::*;

use super::{
    NodePass, ancestors, branches,
    children::{self, Order},
};
use crate::{
    api::BranchesStatus,
    conditions::ACCOMPLISHED,
    events,
    kinds::POD,
    names::Namer,
    pod::{self, Pod},
    problem::Problem,
};

pub(super) fn run(run: &mut NodePass<'_>) -> Result<(), Problem> {
    let pods = pod::of_node(run.pass, &run.node.metadata.uid)?;
    // Those that have ended stay, for their logs.
    for unwanted in pods.iter().skip(usize::from(!run.is_finished())).filter(|pod| !pod.has_ended()) {
        run.pass.delete(POD, &unwanted.metadata.name);
    }
    // Branches start only once the decision is stored, since the log that it rests on can go at any time.
    let selected = run.node.status.conditional_branches_status.as_ref().and_then(BranchesStatus::selected);
    if !run.is_finished() && selected.is_none() {
        match pods.first() {
            Some(pod) => follow(run, pod)?,
            None if run.status.conditional_branches_status.is_none() => spawn(run)?,
            None => branches::decide_without_pod(run),
        }
    }
    selected.map_or(Ok(()), |targets| children::run(run, "task", Order::AllAtOnce, &targets))
}

fn task<'a>(run: &NodePass<'a>) -> &'a Value {
    run.node.spec.rest.get("task").unwrap_or(&Value::Null)
}

fn spawn(run: &mut NodePass<'_>) -> Result<(), Problem> {
    let (pass, node, task) = (run.pass, run.node, task(run));
    for field in ["name", "image"] {
        if task["container"][field].as_str().is_none_or(str::is_empty) {
            return Err(run.invalid(&format!("task.container.{field} is missing")));
        }
    }
    if !ancestors::allow_start(run)? {
        return Ok(());
    }
    let mut namer = Namer::new(pass, POD, &node.metadata.uid, &node.spec.workflow_name);
    let (name, mut metadata) = namer.metadata(&node.metadata.name, 0)?;
    metadata["finalizers"] = json!(["foregroundDeletion", pod::FINALIZER]);
    for (key, value) in task["labels"].as_object().into_iter().flatten() {
        if metadata["labels"].get(key).is_none() {
            metadata["labels"][key] = value.clone();
        }
    }
    let mut spec = json!({"restartPolicy": "Never", "containers": [task["container"]]});
    if let Some(volumes) = task.get("volumes") {
        spec["volumes"] = volumes.clone();
    }

    // A conflict here means that the node changed under this pass, and may be over.
    run.set_accomplished("task", false);
    let is_current = run.write_status()?;
    let created = pass.create(POD, &json!({"metadata": metadata, "spec": spec}))?.after(&is_current);
    events::pod_spawned(&name).plan(pass).if_changed(&created);
    events::pod_spawn_failed(events::refusal(pass)).plan(pass).if_failed(&created);
    run.status.conditional_branches_status = Some(BranchesStatus::pending(&node.spec.conditional_branches));
    run.write_status()?.after(&created);
    Ok(())
}

fn follow(run: &mut NodePass<'_>, pod: &Pod) -> Result<(), Problem> {
    let (name, branches) = (&pod.metadata.name, &run.node.spec.conditional_branches);
    run.status.conditional_branches_status.get_or_insert_with(|| BranchesStatus::pending(branches));
    if pod.is_lost() {
        branches::decide_without_pod(run);
    } else if !pod.has_ended() {
        run.status.conditions.latch(ACCOMPLISHED, false, "");
    } else if branches.is_empty() {
        run.notices.push(events::pod_completed(name));
        run.set_accomplished("task", true);
    } else {
        let container = task(run)["container"]["name"].as_str().unwrap_or_default();
        branches::decide(run, pod, container)?;
    }
    Ok(())
}
