//! One move for every node, with at most one listing from NiFi.

use std::collections::BTreeMap;

use tenon_sdk::{Result, anyhow::bail};

use crate::{
    decision::{Call, Decision, Node, Pod, Rules, Warning},
    listing::{self, Listed, Member},
    machine::{self, Seen},
    settings::Mode,
    task::{State, Step, Task},
};

/// Every id that has a place in the spec, an entry or a Pod.
pub(crate) type Nodes = BTreeMap<i32, Node>;

/// The most nodes that one pass asks for a listing. Each may hang until its call times out.
pub(crate) const MAX_CONTACTS: usize = 5;
/// Of those, so many are always the likeliest to answer. The others take turns, so that none is left out.
const FIXED_CONTACTS: usize = 2;

/// NiFi, reached through the node `via`.
pub(crate) trait Nifi {
    fn list(&mut self, via: i32) -> Result<Vec<Member>>;
    fn send(&mut self, via: i32, uuid: &str, call: Call) -> Result<()>;
}

#[derive(Debug, Default)]
pub(crate) struct Round {
    /// Their calls have been made. Nodes that needed a listing are missing if there was none.
    pub(crate) decisions: BTreeMap<i32, Decision>,
    /// Why a listing was needed and not had.
    pub(crate) unreachable: Option<String>,
    /// The strays that NiFi would not forget, and why.
    pub(crate) undeleted: Vec<(i32, String)>,
}

pub(crate) fn advance(rules: &Rules, nodes: &Nodes, nifi: &mut impl Nifi) -> Round {
    let mut round = Round::default();
    let spec_is_empty = !nodes.values().any(|node| node.wanted);
    let mut open = Vec::new();
    for (&id, node) in nodes.iter().filter(|(_, node)| !node.is_invalid) {
        match machine::without_nifi(rules, node, spec_is_empty) {
            Some(decision) => drop(round.decisions.insert(id, decision)),
            None => open.extend(node.task.as_ref().map(|task| (id, node, task))),
        }
    }
    if open.is_empty() {
        return round;
    }
    let (via, members) = match contact(rules, nodes, nifi) {
        Ok(found) => found,
        Err(cause) => return Round { unreachable: Some(cause.to_string()), ..round },
    };

    let is_wanted = |id| nodes.get(&id).is_some_and(|node| node.wanted);
    let has_receiver = members.iter().any(|it| it.status == Listed::Connected && is_wanted(it.id));
    let awaits_capacity = nodes.values().any(|it| it.wanted && it.task.as_ref().is_some_and(is_first_try));
    for (id, node, task) in open {
        let member = listing::find(&members, id);
        let listed = member.map(|member| member.status);
        let mut decision = if node.wanted {
            machine::joining(rules, node, task, listed)
        } else {
            machine::leaving(rules, node, task, Seen { listed, has_receiver, awaits_capacity })
        };
        if let Some((member, call)) = member.zip(decision.call)
            && let Err(refusal) = nifi.send(via, &member.uuid, call)
        {
            decision = Decision::hold(task, Warning::NifiRefused, &refusal.to_string());
        }
        round.decisions.insert(id, decision);
    }

    if rules.mode == Mode::Standalone {
        for stray in members.iter().filter(|member| is_stray(nodes, member)) {
            round.undeleted.extend(
                nifi.send(via, &stray.uuid, Call::Delete).err().map(|why| (stray.id, why.to_string())),
            );
        }
    }
    round
}

/// Finds a node that gives a listing: a settled one if possible, and never one that is leaving.
fn contact(rules: &Rules, nodes: &Nodes, nifi: &mut impl Nifi) -> Result<(i32, Vec<Member>)> {
    let mut candidates: Vec<_> = nodes.iter().filter(|(_, node)| node.wanted).collect();
    candidates.sort_by_key(|(_, node)| match node.task.as_ref().map(|task| task.state) {
        Some(State::UpSucceeded) if node.marked_ready => 0,
        // It is wanted again, and may be all that is left to ask.
        Some(state) if state.is_down() => 2,
        _ => 1,
    });
    if candidates.len() > MAX_CONTACTS {
        let others = &mut candidates[FIXED_CONTACTS..];
        others.rotate_left(usize::from(rules.random) % others.len());
    }
    let mut causes = Vec::new();
    for (&id, _) in candidates.into_iter().take(MAX_CONTACTS) {
        match nifi.list(id) {
            Ok(members) => return Ok((id, members)),
            Err(cause) => causes.push(format!("node {id}: {cause}")),
        }
    }
    bail!(causes.join("; "))
}

fn is_first_try(task: &Task) -> bool {
    matches!(task.position(), (State::UpRequired, _) | (State::UpRunning, Some(Step::Connecting)))
        && task.message.is_empty()
}

/// Whether nothing is left of a node but its line in NiFi's list.
fn is_stray(nodes: &Nodes, member: &Member) -> bool {
    let is_known =
        |node: &Node| node.wanted || node.is_invalid || node.task.is_some() || node.pod != Pod::Gone;
    matches!(member.status, Listed::Disconnected | Listed::Offloaded)
        && !nodes.get(&member.id).is_some_and(is_known)
}
