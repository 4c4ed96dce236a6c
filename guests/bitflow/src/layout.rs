//! Where every wanted pod of a namespace is, or is going to be.
//!
//! A pod's size depends on its neighbours, whichever steps they belong to. So the survey places the missing
//! pods of all steps, in one fixed order. Whichever pass makes it gets the same answer, and a pod is created
//! with the size that it will keep.

use std::collections::BTreeMap;

use tenon_sdk::prelude::*;

use crate::{
    api::{POD, STEP, annotation},
    config::Config,
    nodes::{Node, Nodes},
    pods::Pod,
    restarts::{self, Restarts},
    schedule,
    scope::Scope,
    sizing::{self, Limits},
    step::Step,
    types::Wanted,
};

/// Missing pods whose names are checked for a foreign holder. Each check is a subscription, and a pass has
/// only so many. Later ones are taken to be free until their turn comes.
const NAME_CHECKS: usize = 5_000;

const STEP_FIELDS: &[&str] = &[
    "/metadata/deletionTimestamp",
    "/metadata/annotations/bitflow.com~1resized-at",
    restarts::FIELD,
    "/spec",
];

#[derive(Clone, Copy, Default)]
pub(crate) struct Load {
    /// Managed pods, wanted or not.
    pub(crate) pods: usize,
    /// The containers of wanted pods.
    containers: usize,
}

/// What is on each node.
pub(crate) struct Occupancy<'a> {
    scope: &'a Scope<'a>,
    pub(crate) config: &'a Config,
    pub(crate) nodes: &'a Nodes,
    loads: BTreeMap<String, Load>,
    /// By pod name.
    homes: BTreeMap<String, String>,
}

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
    missing: Vec<Wanted>,
}

pub(crate) struct Layout<'a> {
    pub(crate) occupancy: Occupancy<'a>,
    pub(crate) members: Vec<Member>,
    /// For each missing pod, by name.
    pub(crate) placements: BTreeMap<String, Placement>,
}

impl<'a> Layout<'a> {
    pub(crate) fn survey(scope: &'a Scope<'a>, config: &'a Config, nodes: &'a Nodes) -> Result<Self> {
        let mut occupancy =
            Occupancy { scope, config, nodes, loads: BTreeMap::new(), homes: BTreeMap::new() };
        let mut pods = occupancy.find_pods()?;
        let (mut members, mut checks) = (Vec::new(), 0..NAME_CHECKS);
        for step in scope.query(STEP).fields(STEP_FIELDS).each()?.flatten().filter_map(Step::active) {
            let (mut live, mut missing) = (Vec::new(), Vec::new());
            for wanted in step.wishes(scope)?.pods {
                match pods.remove(&wanted.name) {
                    Some(pod) if step.recognises(&wanted, &pod.metadata) => live.push(pod),
                    None if checks.next().is_some() && is_taken(scope, &wanted.name)? => {}
                    _ => missing.push(wanted),
                }
            }
            live.iter().for_each(|pod| occupancy.count_containers(&step, pod));
            members.push(Member { restarts: restarts::of(&step.metadata), step, live, missing });
        }
        let placements = place(&mut occupancy, &members)?;
        Ok(Self { occupancy, members, placements })
    }
}

/// Whether a pod that is not the policy's has this name.
fn is_taken(scope: &Scope, name: &str) -> Result<bool> {
    let holder = scope.query(POD).fields(Pod::IDENTITY).get(name)?;
    Ok(holder.is_some_and(|pod| !scope.manages(&pod.metadata)))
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
                Some(node) => drop(placements.insert(pod.name.clone(), occupancy.reserve(step, pod, node))),
                None => pods.push(pod),
            }
        }
        open.push((step, candidates, pods));
    }
    for (step, candidates, pods) in open {
        for pod in pods {
            let placement = match schedule::choose(occupancy, step, pod, &candidates)? {
                Some(node) => occupancy.reserve(step, pod, node.name()),
                None if step.spec.node_labels.is_empty() => Placement::Unpinned,
                None => Placement::Nowhere,
            };
            placements.insert(pod.name.clone(), placement);
        }
    }
    Ok(placements)
}

impl Occupancy<'_> {
    pub(crate) fn load(&self, node: &str) -> Load {
        self.loads.get(node).copied().unwrap_or_default()
    }

    pub(crate) fn limits(&self, node: &Node) -> Option<Limits> {
        sizing::limits(self.config, node, self.load(node.name()).containers)
    }

    /// The node of a managed pod.
    pub(crate) fn home(&self, pod: &str) -> Option<&str> {
        self.homes.get(pod).map(String::as_str)
    }

    /// The node of any pod.
    pub(crate) fn node_of(&self, pod: &str) -> Result<Option<String>> {
        if let Some(node) = self.home(pod) {
            return Ok(Some(node.into()));
        }
        let pod =
            self.scope.query(POD).fields(&["/spec/nodeName", "/spec/affinity/nodeAffinity"]).get(pod)?;
        let named = |pod: &Pod| pod.affinity(self.nodes).map(|(node, _)| node.to_owned());
        Ok(pod.and_then(|pod| pod.spec.node_name.clone().or_else(|| named(&pod))))
    }

    /// Reads and counts the managed pods. Bindings are read only if some pod's affinity leaves a choice.
    fn find_pods(&mut self) -> Result<BTreeMap<String, Pod>> {
        let pods = self.scope.managed(POD).fields(Pod::FOOTPRINT).list()?;
        let named: Vec<_> = pods.iter().map(|pod| pod.affinity(self.nodes)).collect();
        let mut bound = BTreeMap::new();
        if !named.iter().all(|named| matches!(named, Some((_, true)))) {
            let bindings = self.scope.managed(POD).fields(&["/spec/nodeName"]).list()?;
            bound
                .extend(bindings.into_iter().filter_map(|pod| Some((pod.metadata.uid, pod.spec.node_name?))));
        }
        for (pod, named) in pods.iter().zip(named) {
            if let Some(node) = bound.get(&pod.metadata.uid).map(String::as_str).or(named.map(|it| it.0)) {
                self.settle(&pod.metadata.name, node);
            }
        }
        Ok(pods.into_iter().map(|pod| (pod.metadata.name.clone(), pod)).collect())
    }

    /// A pod built here counts as its template does, so that it weighs the same before and after creation.
    fn count_containers(&mut self, step: &Step, pod: &Pod) {
        let is_adopted = pod.metadata.annotation(annotation::TEMPLATE_HASH).is_none();
        if let Some(load) = self.homes.get(&pod.metadata.name).and_then(|node| self.loads.get_mut(node)) {
            load.containers += if is_adopted { pod.spec.containers.len() } else { step.containers() };
        }
    }

    fn reserve(&mut self, step: &Step, pod: &Wanted, node: &str) -> Placement {
        self.settle(&pod.name, node).containers += step.containers();
        Placement::On(node.into())
    }

    fn settle(&mut self, pod: &str, node: &str) -> &mut Load {
        self.homes.insert(pod.into(), node.into());
        let load = self.loads.entry(node.into()).or_default();
        load.pods += 1;
        load
    }
}
