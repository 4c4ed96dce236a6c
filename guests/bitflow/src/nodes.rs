//! Nodes, with none of the fields that a heartbeat changes.

use std::collections::BTreeMap;

use serde::Deserialize;
use tenon_sdk::{prelude::*, quantity};

use crate::{api::Meta, config::Config, step::Step};

pub(crate) const NODE: Kind<Node> = Kind::new("v1", "Node");
pub(crate) const HOSTNAME: &str = "kubernetes.io/hostname";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Node {
    pub(crate) metadata: Meta,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    unschedulable: bool,
    taints: Vec<Taint>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Taint {
    key: String,
    value: String,
    effect: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    allocatable: Allocatable,
    conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Allocatable {
    cpu: String,
    memory: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: String,
    status: String,
}

impl Node {
    pub(crate) fn name(&self) -> &str {
        &self.metadata.name
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.status.conditions.iter().any(|it| it.r#type == "Ready" && it.status == "True")
    }

    pub(crate) fn millicores(&self) -> Option<f64> {
        quantity::parse(&self.status.allocatable.cpu).map(|cores| (cores * 1000.0).round())
    }

    pub(crate) fn bytes(&self) -> Option<f64> {
        quantity::parse(&self.status.allocatable.memory)
    }

    /// Whether a pod of this step that is restarted here comes back here.
    pub(crate) fn takes_back(&self, step: &Step) -> bool {
        step.fixed_node().map_or_else(|| self.suits(step), |fixed| fixed == self.name() && self.is_ready())
    }

    /// Whether a pod of this step could start here.
    fn suits(&self, step: &Step) -> bool {
        let (pod, labels) = (&step.spec.template["spec"], &self.metadata.labels);
        let mut selector = pod["nodeSelector"].as_object().into_iter().flatten();
        let mut allowed = step.spec.node_labels.iter();
        self.is_ready()
            && !self.spec.unschedulable
            && allowed.all(|(key, values)| labels.get(key).is_some_and(|value| values.contains(value)))
            && selector.all(|(key, wanted)| labels.get(key).is_some_and(|value| wanted == value))
            && self.spec.taints.iter().all(|taint| taint.admits(pod))
    }
}

impl Taint {
    fn admits(&self, pod: &Value) -> bool {
        let tolerates = |toleration: &Value| {
            let field = |name: &str| toleration[name].as_str().unwrap_or_default();
            let fits = |name, own: &str| field(name).is_empty() || field(name) == own;
            fits("effect", &self.effect)
                && fits("key", &self.key)
                && (field("operator") == "Exists" || field("value") == self.value)
        };
        self.effect == "PreferNoSchedule"
            || pod["tolerations"].as_array().into_iter().flatten().any(tolerates)
    }
}

/// Every node of the cluster.
pub(crate) struct Nodes {
    by_name: BTreeMap<String, Node>,
    names_by_hostname: BTreeMap<String, String>,
}

impl Nodes {
    /// What is read of a node, beside the annotation that the configuration names.
    pub(crate) const FIELDS: &[&str] = &[
        "/metadata/labels",
        "/spec/unschedulable",
        "/spec/taints",
        "/status/allocatable/cpu",
        "/status/allocatable/memory",
        "/status/conditions/*/type",
        "/status/conditions/*/status",
    ];

    pub(crate) fn read(pass: &Pass, config: &Config) -> Result<Self> {
        let share = config.share_annotation.replace('~', "~0").replace('/', "~1");
        let share = format!("/metadata/annotations/{share}");
        let nodes = pass.query(NODE).fields(&[Self::FIELDS, &[&share]].concat()).list()?;
        let hostname = |node: &Node| Some((node.metadata.label(HOSTNAME)?.into(), node.name().into()));
        Ok(Self {
            names_by_hostname: nodes.iter().filter_map(hostname).collect(),
            by_name: nodes.into_iter().map(|node| (node.name().into(), node)).collect(),
        })
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Node> {
        self.by_name.get(name)
    }

    pub(crate) fn with_hostname(&self, hostname: &str) -> Option<&Node> {
        self.get(self.names_by_hostname.get(hostname)?)
    }

    /// Where a step's pods may go, sorted by name.
    pub(crate) fn candidates(&self, step: &Step) -> Vec<&Node> {
        self.by_name.values().filter(|node| node.suits(step)).collect()
    }
}
