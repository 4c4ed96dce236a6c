//! Where every wanted pod of a namespace is, or is going to be.
//!
//! A pod's size depends on its neighbours, whichever steps they belong to. So the survey places the missing
//! pods of all steps, in one fixed order. Whichever pass makes it gets the same answer, and a pod is created
//! with the size that it will keep.
//!
//! A few more pods seldom change any size. An estimate places those without decoding the whole namespace.

use std::collections::BTreeMap;

use tenon_sdk::prelude::*;

use crate::{
    api::Source,
    census,
    config::Config,
    lookup::Lookup,
    nodes::Nodes,
    occupancy::Occupancy,
    pods::{POD, Pod},
    restarts::{self, Restarts},
    schedule,
    scope::Scope,
    step::Step,
    types::DesiredPod,
};

/// An estimate is for at most this many new inputs, which give at most this many pods over all steps.
const ESTIMATE_INPUTS: usize = 8;
const ESTIMATE_PODS: usize = 1_000;
/// With fewer pods than this, a survey costs no more than an estimate.
const ESTIMATE_FROM: usize = 50;

/// Where a missing pod goes.
pub(crate) enum Placement {
    On(String),
    /// Wherever Kubernetes puts it.
    Unpinned,
    /// No node has the step's `nodeLabels`.
    Nowhere,
}

/// An active step, and the wanted pods that it has.
pub(crate) struct Member {
    pub(crate) step: Step,
    pub(crate) restarts: Restarts,
    pub(crate) live: Vec<Pod>,
    missing: Vec<DesiredPod>,
}

pub(crate) struct Layout<'a> {
    pub(crate) occupancy: Occupancy<'a>,
    pub(crate) members: Vec<Member>,
    /// For each missing pod, by name.
    pub(crate) placements: BTreeMap<String, Placement>,
}

impl<'a> Layout<'a> {
    pub(crate) fn survey(scope: &'a Scope<'a>, config: &'a Config, nodes: &'a Nodes) -> Result<Self> {
        let mut occupancy = Occupancy::new(scope, config, nodes);
        let mut pods = occupancy.find_pods()?;
        let (mut members, holders) = (Vec::new(), Lookup::new(scope, Pod::IDENTITY));
        let is_taken = |name: &str| holders.get(name, |pod| !scope.manages(&pod.metadata));
        for step in Step::all(scope)? {
            let (mut live, mut missing) = (Vec::new(), Vec::new());
            for wanted in step.desired_pods(scope)?.pods {
                match pods.remove(&wanted.name) {
                    Some(pod) if step.recognises(&wanted, &pod.metadata) => live.push(pod),
                    None if is_taken(&wanted.name)? == Some(true) => {}
                    _ => missing.push(wanted),
                }
            }
            live.iter().for_each(|pod| occupancy.count_containers(&step, pod));
            members.push(Member { restarts: restarts::of(&step.metadata), step, live, missing });
        }
        let placements = place(&mut occupancy, &members)?;
        Ok(Self { occupancy, members, placements })
    }

    /// Places the pods that any step lacks for these inputs, among the pods that exist. `None` unless each fits
    /// into a free slot beside pods of its own size, and nothing is restarting.
    pub(crate) fn estimate(
        scope: &'a Scope<'a>,
        config: &'a Config,
        nodes: &'a Nodes,
        inputs: &[&Source],
    ) -> Result<Option<Self>> {
        let steps = Step::all(scope)?;
        if inputs.len() > ESTIMATE_INPUTS || steps.iter().any(|step| !restarts::of(&step.metadata).is_empty())
        {
            return Ok(None);
        }
        let mut wanted = Vec::new();
        for step in &steps {
            let inputs = inputs.iter().copied().filter(|input| step.kind.ingests() && step.reads(input));
            wanted.push(step.desired_pods_for(scope, inputs.cloned().collect())?.pods);
        }
        let groups = census::take(scope, nodes, &steps)?;
        let count: usize = groups.iter().map(|group| group.count).sum();
        if count < ESTIMATE_FROM || wanted.iter().map(Vec::len).sum::<usize>() > ESTIMATE_PODS {
            return Ok(None);
        }
        let mut occupancy = Occupancy::new(scope, config, nodes);
        occupancy.count_groups(&groups);
        let neighbours: Vec<_> =
            groups.into_iter().filter_map(|group| Some((group.node?, group.pod))).collect();

        let mut members = Vec::new();
        for (step, wanted) in steps.into_iter().zip(wanted) {
            let mut missing = Vec::new();
            for pod in wanted {
                if scope.query(POD).fields(Pod::IDENTITY).get(&pod.name)?.is_none() {
                    missing.push(pod);
                }
            }
            members.push(Member { step, restarts: Restarts::new(), live: Vec::new(), missing });
        }
        let placements = place(&mut occupancy, &members)?;
        let fits = |placement: &Placement| {
            let Placement::On(name) = placement else { return true };
            nodes.get(name).and_then(|node| occupancy.limits(node)).is_none_or(|limits| {
                neighbours.iter().any(|(node, pod)| node.name() == name && pod.has_limits(limits))
            })
        };
        Ok(placements.values().all(fits).then_some(Self { occupancy, members, placements }))
    }
}

/// Gives pods that have a node already their slots back, and then schedules the others around them.
fn place(occupancy: &mut Occupancy, members: &[Member]) -> Result<BTreeMap<String, Placement>> {
    let (mut placements, mut open) = (BTreeMap::new(), Vec::new());
    for Member { step, restarts, missing, .. } in members.iter().filter(|member| !member.missing.is_empty()) {
        let (candidates, mut pods) = (occupancy.nodes.candidates(step), Vec::new());
        for pod in missing {
            let former = restarts.get(&pod.name).and_then(|restart| restart.node.as_deref());
            let former = former.filter(|name| candidates.iter().any(|node| node.name() == *name));
            match step.fixed_node().or(former) {
                Some(node) => drop(placements.insert(pod.name.clone(), pin(occupancy, step, pod, node))),
                None => pods.push(pod),
            }
        }
        open.push((step, candidates, pods));
    }
    for (step, candidates, pods) in open {
        for pod in pods {
            let placement = match schedule::choose(occupancy, step, pod, &candidates)? {
                Some(node) => pin(occupancy, step, pod, node.name()),
                None if step.spec.node_labels.is_empty() => Placement::Unpinned,
                None => Placement::Nowhere,
            };
            placements.insert(pod.name.clone(), placement);
        }
    }
    Ok(placements)
}

fn pin(occupancy: &mut Occupancy, step: &Step, pod: &DesiredPod, node: &str) -> Placement {
    occupancy.reserve(step, &pod.name, node);
    Placement::On(node.into())
}
