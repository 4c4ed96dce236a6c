//! Which managed pods are on which node.

use std::collections::BTreeMap;

use tenon_sdk::prelude::*;

use crate::{
    census::Group,
    config::Config,
    lookup::Lookup,
    nodes::{Node, Nodes},
    pods::{POD, Pod},
    scope::Scope,
    sizing::{self, Limits},
    step::Step,
};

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
    /// Each pod's node, by the pod's name.
    assignments: BTreeMap<String, String>,
    /// The nodes of the pods that are not among those.
    others: Lookup<'a, Option<String>>,
}

impl<'a> Occupancy<'a> {
    pub(crate) fn new(scope: &'a Scope<'a>, config: &'a Config, nodes: &'a Nodes) -> Self {
        let others = Lookup::new(scope, &["/spec/nodeName", "/spec/affinity/nodeAffinity"]);
        Self { scope, config, nodes, loads: BTreeMap::new(), assignments: BTreeMap::new(), others }
    }

    pub(crate) fn load(&self, node: &str) -> Load {
        self.loads.get(node).copied().unwrap_or_default()
    }

    pub(crate) fn limits(&self, node: &Node) -> Option<Limits> {
        sizing::limits(self.config, node, self.load(node.name()).containers)
    }

    /// The node of a managed pod.
    pub(crate) fn assigned_node(&self, pod: &str) -> Option<&str> {
        self.assignments.get(pod).map(String::as_str)
    }

    /// The node of any pod.
    pub(crate) fn node_of(&self, pod: &str) -> Result<Option<String>> {
        if let Some(node) = self.assigned_node(pod) {
            return Ok(Some(node.into()));
        }
        Ok(self.others.get(pod, |pod| pod.node(self.nodes).map(Into::into))?.flatten())
    }

    /// Reads and counts the managed pods. Bindings are read only if some pod's affinity leaves a choice.
    pub(crate) fn find_pods(&mut self) -> Result<BTreeMap<String, Pod>> {
        let pods = self.scope.managed(POD).fields(Pod::FOOTPRINT).list()?;
        let mut bound = BTreeMap::new();
        if !pods.iter().all(|pod| pod.is_pinned(self.nodes)) {
            let bindings = self.scope.managed(POD).fields(&["/spec/nodeName"]).each()?.flatten();
            bound.extend(bindings.filter_map(|pod| Some((pod.metadata.uid, pod.spec.node_name?))));
        }
        for pod in &pods {
            if let Some(node) = bound.get(&pod.metadata.uid).map(String::as_str).or(pod.node(self.nodes)) {
                self.assign(&pod.metadata.name, node);
            }
        }
        Ok(pods.into_iter().map(|pod| (pod.metadata.name.clone(), pod)).collect())
    }

    /// Gives a wanted pod that [`Self::find_pods`] found its slots.
    pub(crate) fn count_containers(&mut self, step: &Step, pod: &Pod) {
        if let Some(load) = self.assignments.get(&pod.metadata.name).and_then(|node| self.loads.get_mut(node))
        {
            load.containers += pod.slots(step);
        }
    }

    /// Counts the pods of a census, taking all to be wanted that have a step and are not terminating.
    pub(crate) fn count_groups(&mut self, groups: &[Group]) {
        for group in groups {
            let Some(node) = group.node else { continue };
            let load = self.loads.entry(node.name().into()).or_default();
            load.pods += group.count;
            load.containers += group.count * group.step.map_or(0, |step| group.pod.slots(step));
        }
    }

    /// Whether a pod needs other limits, and would get them from a restart.
    ///
    /// On a node that would not take it back, such as a cordoned one, a restart could leave it with no node. Or
    /// Kubernetes could put it there again without limits, and it would restart for ever.
    pub(crate) fn needs_resize(&self, step: &Step, pod: &Pod, node: Option<&Node>) -> bool {
        node.is_some_and(|node| {
            self.limits(node).is_some_and(|limits| !pod.has_limits(limits)) && node.takes_back(step)
        })
    }

    /// Counts a pod that is yet to be created.
    pub(crate) fn reserve(&mut self, step: &Step, pod: &str, node: &str) {
        self.assign(pod, node).containers += step.containers();
    }

    fn assign(&mut self, pod: &str, node: &str) -> &mut Load {
        self.assignments.insert(pod.into(), node.into());
        let load = self.loads.entry(node.into()).or_default();
        load.pods += 1;
        load
    }
}
