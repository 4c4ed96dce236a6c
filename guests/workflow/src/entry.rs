//! The `entry` controller: gives a Workflow exactly one entry node, and reports on it.

use tenon_sdk::prelude::*;

use crate::{
    api::{Node, Workflow, timestamp},
    conditions::{ACCOMPLISHED, SCHEDULED},
    events,
    kinds::NODE,
    names::Namer,
    problem::Problem,
    render,
};

pub(crate) fn reconcile(pass: &Pass, workflow: Workflow) -> Result<()> {
    if workflow.metadata.is_terminating() {
        return Ok(());
    }
    let mut nodes =
        pass.children(NODE).fields(&["/metadata/creationTimestamp", "/status/conditions"]).list()?;
    // The sort is stable and the list is in order of name, which settles any tie that is left.
    nodes.sort_by_key(|Node { metadata, .. }| {
        (metadata.creation_timestamp, workflow.status.entry_node.as_ref() != Some(&metadata.name))
    });
    for duplicate in nodes.iter().skip(1) {
        pass.delete(NODE, &duplicate.metadata.name);
    }
    if nodes.is_empty() {
        match start(pass, &workflow) {
            Ok(()) => {}
            Err(Problem::Invalid(cause)) => {
                events::invalid_entry(&workflow.spec.entry, &cause).plan(pass);
            }
            Err(Problem::Failed(error)) => pass.retry(&format!("{error:#}")),
        }
    }
    report(pass, &workflow, nodes.first())
}

fn start(pass: &Pass, workflow: &Workflow) -> Result<(), Problem> {
    let Workflow { metadata, spec, .. } = workflow;
    let mut namer = Namer::new(pass, NODE, &metadata.uid, &metadata.name);
    let node = render::node(workflow, &spec.entry, 0, &mut namer, pass.now())?;
    let created = pass.create(NODE, &node.object)?;
    events::entry_created(&node.name).plan(pass).if_changed(&created);
    let detail = events::refusal(pass).map(|message| format!(": {message}")).unwrap_or_default();
    let cause = format!("could not create node {}{detail}", node.name);
    events::invalid_entry(&spec.entry, &cause).plan(pass).if_failed(&created);
    Ok(())
}

fn report(pass: &Pass, workflow: &Workflow, entry: Option<&Node>) -> Result<()> {
    let (mut status, now) = (workflow.status.clone(), timestamp(pass.now()));
    let is_finished = entry.is_some_and(|node| node.status.conditions.is_finished());
    let ends_now = is_finished && status.end_time.is_none();
    status.entry_node = entry.map(|node| node.metadata.name.clone()).or(status.entry_node);
    status.start_time.get_or_insert_with(|| now.clone());
    status.end_time = is_finished.then(|| status.end_time.take().unwrap_or(now));
    status.conditions.set(SCHEDULED, entry.is_some(), "");
    status.conditions.set(ACCOMPLISHED, is_finished, "");
    let written = pass.set_status(&status)?;
    if ends_now {
        events::workflow_accomplished().plan(pass).if_changed(&written);
    }
    Ok(())
}
