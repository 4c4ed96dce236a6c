//! Finds pods with the wrong size or an old template, and records their restarts for `step` to carry out.
//!
//! That takes a look at the whole namespace, so only the pass of its first step does it, for all of them. A census
//! tells whether any pod could be due, and only then does a survey find out which.

use tenon_sdk::prelude::*;

use crate::{
    api::{Head, STEP, annotation, label},
    census::{self, Group},
    config::Config,
    layout::{Layout, Member},
    nodes::Nodes,
    occupancy::Occupancy,
    pods::{POD, Pod},
    restarts::{self, MAX_IN_FLIGHT, Restart},
    scope::Scope,
    step::Step,
};

/// The most restarts that one pass records, over all steps. Recording them brings the next pass.
const MAX_RECORDED: usize = 5_000;

pub(crate) fn reconcile(pass: &Pass, _step: Head) -> Result<()> {
    let scope = &Scope::of(pass)?;
    let first = scope.query(STEP.cast::<Head>()).fields(&[]).each()?.next().transpose()?;
    if first.is_none_or(|first| first.metadata.name != pass.name()) {
        return Ok(());
    }
    scope.delete_all(POD, &format!("!{}", label::STEP))?;

    let config = Config::read(scope)?;
    let nodes = Nodes::read(pass, &config)?;
    if config.heartbeat.is_positive() {
        pass.wake_after(config.heartbeat.unsigned_abs());
    }
    if !has_suspects(scope, &config, &nodes)? {
        return Ok(());
    }
    let Layout { occupancy, members, .. } = Layout::survey(scope, &config, &nodes)?;
    let held_until = next_resize(&config, &members).filter(|time| *time > pass.now());
    let mut recorded = 0;
    for member in members {
        recorded += check(pass, &occupancy, member, held_until)?;
        if recorded >= MAX_RECORDED {
            break;
        }
    }
    Ok(())
}

/// Whether some pod would be due for a restart if the pods that exist were the ones that are wanted.
fn has_suspects(scope: &Scope, config: &Config, nodes: &Nodes) -> Result<bool> {
    let steps = Step::all(scope)?;
    let groups = census::take(scope, nodes, &steps)?;
    let mut occupancy = Occupancy::new(scope, config, nodes);
    occupancy.count_groups(&groups);
    Ok(groups.iter().any(|Group { pod, step, node, .. }| {
        step.is_some_and(|step| is_outdated(step, pod) || occupancy.needs_resize(step, pod, *node))
    }))
}

/// The end of the pause that follows the last resize.
fn next_resize(config: &Config, members: &[Member]) -> Option<Timestamp> {
    let times = members.iter().filter_map(|member| member.step.metadata.annotation(annotation::RESIZED_AT));
    let last = times.filter_map(|time| time.parse::<Timestamp>().ok()).max()?;
    last.checked_add(config.resize_period).ok().filter(|_| config.resize_period.is_positive())
}

/// Records a step's new restarts. If there are any, it returns the size of the record.
fn check(pass: &Pass, occupancy: &Occupancy, member: Member, held_until: Option<Timestamp>) -> Result<usize> {
    let Member { step, mut restarts, live, .. } = member;
    let (mut changed, mut resized) = (false, false);
    for pod in &live {
        let (name, uid) = (&pod.metadata.name, &pod.metadata.uid);
        let node = occupancy.assigned_node(name);
        let is_going = pod.metadata.is_terminating() || restarts.get(name).is_some_and(|it| it.uid == *uid);
        let is_outdated = is_outdated(&step, pod);
        let is_missized = || occupancy.needs_resize(&step, pod, node.and_then(|it| occupancy.nodes.get(it)));
        if is_going || restarts.len() >= MAX_IN_FLIGHT || !(is_outdated || is_missized()) {
            continue;
        }
        if let Some(time) = held_until.filter(|_| !is_outdated) {
            pass.wake_at(time);
            continue;
        }
        restarts.insert(name.clone(), Restart { uid: uid.clone(), node: node.map(Into::into) });
        (changed, resized) = (true, resized || !is_outdated);
    }
    if !changed {
        return Ok(0);
    }
    let time = (resized && occupancy.config.resize_period.is_positive()).then(|| pass.now());
    restarts::store(pass, step.name(), &restarts, time).map(|()| restarts.len())
}

fn is_outdated(step: &Step, pod: &Pod) -> bool {
    pod.metadata.annotation(annotation::TEMPLATE_HASH).is_some_and(|own| own != step.template_hash())
}
