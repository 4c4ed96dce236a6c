//! One pass: read the cluster, advance every node, and plan the deletes, the status and the Events.

use tenon_sdk::{Event, prelude::*};

use crate::{
    api::NifiCluster,
    client::Client,
    decision::{Decision, Next, Node, Rules, Warning},
    endpoint::Endpoint,
    round::{self, Nodes},
    settings::{Interval, Mode, Settings},
    status::Status,
    task::Task,
    workload::Workload,
};

pub(crate) fn reconcile(pass: &Pass, cluster: NifiCluster) -> Result<()> {
    let NifiCluster { metadata, spec, status } = cluster;
    if spec.r#type == "external" || metadata.deletion_timestamp.is_some() {
        return Ok(());
    }
    let Settings { mode, allow_scale_to_zero, intervals } = pass.settings()?;
    let now = Timestamp::from_second(pass.now().as_second())?;
    let random @ [low, high, ..] = pass.random::<8>();
    let rules = Rules {
        mode,
        allow_scale_to_zero,
        now,
        timeout: spec.timeout(),
        random: u16::from_le_bytes([low, high]),
    };

    let wanted = Node { wanted: true, ..Node::default() };
    let mut nodes: Nodes = spec.nodes.iter().map(|node| (node.id, wanted.clone())).collect();
    let before = Status(status.unwrap_or_default());
    for fault in before.describe(&mut nodes) {
        pass.warn("InvalidEntry", &fault);
    }
    // If its write of a new entry conflicts with another write, NiFiKop can drop all the other entries. It then
    // deletes the leaving nodes' disks, undrained. The entry's arrival starts the next pass.
    if mode == Mode::Beside
        && let Some((id, _)) = nodes.iter().find(|(_, node)| node.task.is_none() && !node.is_invalid)
    {
        pass.emit("AwaitingEntry", &format!("node {id}: scaling waits until NiFiKop has added its entry"));
        return Ok(());
    }
    let workload = Workload::read(pass, !spec.service.headless_enabled)?;
    workload.describe(&mut nodes);

    let endpoint = Endpoint::new(pass.name(), &metadata.namespace.unwrap_or_default(), &spec);
    let round = round::advance(&rules, &nodes, &mut Client::new(pass, &endpoint));
    match (&round.unreachable, &endpoint) {
        (Some(_), Err(fault)) => drop(pass.warn("ScaleBlocked", &fault.to_string())),
        (Some(cause), Ok(_)) => drop(pass.warn("NifiUnreachable", cause)),
        (None, _) => {}
    }
    for (id, refusal) in &round.undeleted {
        pass.warn("NifiRefused", &format!("node {id}: {refusal}"));
    }

    // A node whose objects are deleted moves on only once they are. A refusal there holds up no other node.
    let (cleaning, others): (Vec<_>, Vec<_>) =
        round.decisions.iter().partition(|(_, decision)| decision.cleanup.is_some());
    let mut status = before;
    for decisions in [others, cleaning] {
        let (earlier, mut deletes, mut error_at) = (status.clone(), Vec::new(), Vec::new());
        for &(&id, decision) in &decisions {
            if let Some(cleanup) = decision.cleanup {
                deletes.extend(workload.clean(pass, id, cleanup));
                error_at.push(status.clear_error(id));
            }
            status.update(id, &decision.next, now);
        }
        if mode == Mode::Standalone {
            status.summarize(&nodes);
        }
        if status != earlier || !deletes.is_empty() {
            let write = pass.set_status(&status.0)?.after_all(&deletes);
            let write = error_at.iter().fold(write, |write, pointer| write.error_at(pointer));
            for (id, decision) in decisions {
                for event in announce(pass, *id, nodes.get(id).and_then(|node| node.task.as_ref()), decision)
                {
                    event.if_changed(&write);
                }
            }
        }
    }

    let is_troubled = round.unreachable.is_some() || !round.undeleted.is_empty();
    let due = round.decisions.values().filter_map(|decision| decision.interval);
    let delays = due
        .chain(is_troubled.then_some(Interval::NotReady))
        .map(|interval| intervals.delay(interval, random));
    if let Some(delay) = delays.min() {
        pass.wake_after(delay);
    }
    Ok(())
}

/// The Events for a change to a node's entry.
fn announce(pass: &Pass, id: i32, before: Option<&Task>, decision: &Decision) -> Vec<Event> {
    let task = match &decision.next {
        Next::Set(task) if before != Some(task) => task,
        _ => return Vec::new(),
    };
    let mut events = Vec::new();
    if before.map(Task::position) != Some(task.position()) && decision.warning != Some(Warning::TaskTimedOut)
    {
        events.push(pass.emit("NodeStepChanged", &format!("node {id}: {task}")));
    }
    events.extend(decision.warning.map(|warning| {
        let (reason, text) = match warning {
            Warning::ScaleBlocked => ("ScaleBlocked", task.message.as_str()),
            Warning::NifiRefused => ("NifiRefused", task.message.as_str()),
            Warning::TaskTimedOut => ("TaskTimedOut", task.message.as_str()),
            Warning::OffloadSkipped(why) => ("OffloadSkipped", why),
            Warning::DisksKept => ("DisksKept", "no offloaded Pod mounts them, so they may hold data"),
        };
        pass.warn(reason, &format!("node {id}: {text}"))
    }));
    events
}
