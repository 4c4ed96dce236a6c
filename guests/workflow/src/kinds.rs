//! The kinds that the policy works with.

use tenon_sdk::prelude::*;

use crate::api::{Node, Workflow};

pub(crate) const GROUP: &str = "chaos-mesh.org";
const API_VERSION: &str = "chaos-mesh.org/v1alpha1";

pub(crate) const WORKFLOW: Kind<Workflow> = Kind::new(API_VERSION, "Workflow");
pub(crate) const NODE: Kind<Node> = Kind::new(API_VERSION, "WorkflowNode");
pub(crate) const STATUS_CHECK: Kind = Kind::new(API_VERSION, "StatusCheck");
pub(crate) const POD: Kind = Kind::new("v1", "Pod");

/// A kind whose objects cause a fault for as long as they exist.
pub(crate) struct Injectable {
    pub(crate) kind: Kind,
    /// The key under which templates and nodes hold its spec.
    pub(crate) key: &'static str,
    /// The actions that happen once and leave nothing to recover from.
    pub(crate) one_shot_actions: &'static [&'static str],
}

impl Injectable {
    const fn new(kind: &'static str, key: &'static str, one_shot_actions: &'static [&'static str]) -> Self {
        Self { kind: Kind::new(API_VERSION, kind), key, one_shot_actions }
    }
}

pub(crate) static CHAOS: [Injectable; 14] = [
    Injectable::new("AWSChaos", "awsChaos", &["ec2-restart"]),
    Injectable::new("AzureChaos", "azureChaos", &["vm-restart"]),
    Injectable::new("BlockChaos", "blockChaos", &[]),
    Injectable::new("DNSChaos", "dnsChaos", &[]),
    Injectable::new("GCPChaos", "gcpChaos", &["node-reset"]),
    Injectable::new("HTTPChaos", "httpChaos", &[]),
    Injectable::new("IOChaos", "ioChaos", &[]),
    Injectable::new("JVMChaos", "jvmChaos", &[]),
    Injectable::new("KernelChaos", "kernelChaos", &[]),
    Injectable::new("NetworkChaos", "networkChaos", &[]),
    Injectable::new("PhysicalMachineChaos", "physicalmachineChaos", &[]),
    Injectable::new("PodChaos", "podChaos", &["pod-kill", "container-kill"]),
    Injectable::new("StressChaos", "stressChaos", &[]),
    Injectable::new("TimeChaos", "timeChaos", &[]),
];

static SCHEDULE: Injectable = Injectable::new("Schedule", "schedule", &[]);

/// The chaos kinds and Schedule.
pub(crate) fn injectables() -> impl Iterator<Item = &'static Injectable> {
    CHAOS.iter().chain([&SCHEDULE])
}
