//! The kinds that the policy works with.

use tenon_sdk::prelude::*;

use crate::{
    api::{Node, Workflow},
    pod::Pod,
};

pub(crate) const GROUP: &str = "chaos-mesh.org";
const API_VERSION: &str = "chaos-mesh.org/v1alpha1";

pub(crate) const WORKFLOW: Kind<Workflow> = Kind::new(API_VERSION, "Workflow");
pub(crate) const NODE: Kind<Node> = Kind::new(API_VERSION, "WorkflowNode");
pub(crate) const STATUS_CHECK: Kind = Kind::new(API_VERSION, "StatusCheck").plural("statuschecks");
pub(crate) const POD: Kind<Pod> = Kind::new("v1", "Pod");

/// A kind whose objects cause a fault for as long as they exist.
pub(crate) struct Injectable {
    pub(crate) kind: Kind,
    /// The key under which templates and nodes hold its spec.
    pub(crate) key: &'static str,
    /// The actions that happen once and leave nothing to recover from.
    pub(crate) one_shot_actions: &'static [&'static str],
}

impl Injectable {
    const fn new(
        kind: &'static str,
        plural: &'static str,
        key: &'static str,
        one_shot_actions: &'static [&'static str],
    ) -> Self {
        Self { kind: Kind::new(API_VERSION, kind).plural(plural), key, one_shot_actions }
    }
}

pub(crate) static CHAOS: [Injectable; 14] = [
    Injectable::new("AWSChaos", "awschaos", "awsChaos", &["ec2-restart"]),
    Injectable::new("AzureChaos", "azurechaos", "azureChaos", &["vm-restart"]),
    Injectable::new("BlockChaos", "blockchaos", "blockChaos", &[]),
    Injectable::new("DNSChaos", "dnschaos", "dnsChaos", &[]),
    Injectable::new("GCPChaos", "gcpchaos", "gcpChaos", &["node-reset"]),
    Injectable::new("HTTPChaos", "httpchaos", "httpChaos", &[]),
    Injectable::new("IOChaos", "iochaos", "ioChaos", &[]),
    Injectable::new("JVMChaos", "jvmchaos", "jvmChaos", &[]),
    Injectable::new("KernelChaos", "kernelchaos", "kernelChaos", &[]),
    Injectable::new("NetworkChaos", "networkchaos", "networkChaos", &[]),
    Injectable::new("PhysicalMachineChaos", "physicalmachinechaos", "physicalmachineChaos", &[]),
    Injectable::new("PodChaos", "podchaos", "podChaos", &["pod-kill", "container-kill"]),
    Injectable::new("StressChaos", "stresschaos", "stressChaos", &[]),
    Injectable::new("TimeChaos", "timechaos", "timeChaos", &[]),
];

static SCHEDULE: Injectable = Injectable::new("Schedule", "schedules", "schedule", &[]);

/// The chaos kinds and Schedule.
pub(crate) fn injectables() -> impl Iterator<Item = &'static Injectable> {
    CHAOS.iter().chain([&SCHEDULE])
}
