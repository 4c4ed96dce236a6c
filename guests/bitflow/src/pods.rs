//! Live pods, with only the fields that the policy reads.

use serde::Deserialize;
use tenon_sdk::{Kind, quantity};

use crate::{
    api::{Meta, annotation},
    nodes::{HOSTNAME, Nodes},
    sizing::Limits,
    step::Step,
};

pub(crate) const POD: Kind<Pod> = Kind::new("v1", "Pod");

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Pod {
    pub(crate) metadata: Meta,
    pub(crate) spec: Spec,
    pub(crate) status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Spec {
    pub(crate) node_name: Option<String>,
    pub(crate) containers: Vec<Container>,
    affinity: Affinity,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Status {
    #[serde(rename = "podIP")]
    pub(crate) ip: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Container {
    resources: Resources,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resources {
    limits: Cpu,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Cpu {
    cpu: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Affinity {
    node_affinity: NodeAffinity,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: Selector,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Selector {
    node_selector_terms: Vec<Term>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Term {
    match_expressions: Vec<Requirement>,
    match_fields: Vec<Requirement>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Requirement {
    key: String,
    operator: String,
    values: Vec<String>,
}

impl Pod {
    /// Whose a pod is, and whether it is going or kept.
    pub(crate) const IDENTITY: &[&str] = &["/metadata/labels", Meta::FATE[0], Meta::FATE[1], Meta::FATE[2]];

    /// Whose it is, whether it is going, and its place and size. Neither being bound nor starting changes any of these.
    pub(crate) const FOOTPRINT: &[&str] = &[
        "/metadata/labels",
        "/metadata/deletionTimestamp",
        "/metadata/annotations/bitflow.com~1template-hash",
        "/metadata/annotations/bitflow.com~1cpu-limit",
        "/spec/affinity/nodeAffinity",
        "/spec/containers/*/resources/limits/cpu",
    ];

    fn terms(&self) -> &[Term] {
        &self.spec.affinity.node_affinity.required.node_selector_terms
    }

    /// The first node that its affinity names, and whether it allows no other.
    fn affinity<'a>(&self, nodes: &'a Nodes) -> Option<(&'a str, bool)> {
        let term = self.terms().first()?;
        let rule = term.match_expressions.first().or(term.match_fields.first())?;
        let value = rule.values.first().filter(|_| rule.operator == "In")?;
        let node = match rule.key.as_str() {
            HOSTNAME => nodes.with_hostname(value),
            "metadata.name" => nodes.get(value),
            _ => None,
        };
        Some((node?.name(), self.terms().len() == 1 && rule.values.len() == 1))
    }

    /// The node that it is bound to, or else the one that its affinity names.
    pub(crate) fn node<'a>(&'a self, nodes: &'a Nodes) -> Option<&'a str> {
        self.spec.node_name.as_deref().or_else(|| Some(self.affinity(nodes)?.0))
    }

    /// Whether its affinity alone tells where it is.
    pub(crate) fn is_pinned(&self, nodes: &Nodes) -> bool {
        matches!(self.affinity(nodes), Some((_, true)))
    }

    /// A pod built here counts as its template does, so that it weighs the same before and after creation.
    pub(crate) fn slots(&self, step: &Step) -> usize {
        let is_adopted = self.metadata.annotation(annotation::TEMPLATE_HASH).is_none();
        if is_adopted { self.spec.containers.len() } else { step.containers() }
    }

    /// Whether restarting it with these limits would gain nothing.
    ///
    /// A pod that was asked for with them counts, or a webhook that adds a container would restart it for ever.
    pub(crate) fn has_limits(&self, limits: Limits) -> bool {
        let fits =
            |cpu: &str| (quantity::parse(cpu).unwrap_or(0.0) * 1000.0).round() as u64 == limits.millicores;
        self.metadata.annotation(annotation::CPU_LIMIT).is_some_and(fits)
            || self.spec.containers.iter().all(|container| fits(&container.resources.limits.cpu))
    }
}
