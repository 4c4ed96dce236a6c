//! What to diff.

use std::{collections::HashMap, path::PathBuf};

use serde_json::Value;
use tenon_cluster::Connection;
use tenon_egress::Rules;
use tenon_sandbox::Module;

use crate::module::Settings;

/// A module, some files or both, and what the user allows them.
#[derive(Clone)]
pub struct Request {
    /// A module to run in place of the policy's.
    pub module: Option<Module>,
    /// The objects to be applied, each after the place that it came from. Nothing in them is trusted.
    pub files: Vec<(String, Value)>,
    /// The only `ReconcilePolicy` to look at. A module without one runs under its own name and no spec.
    pub policy: Option<String>,
    /// These replace the policy's settings.
    pub settings: Option<Settings>,
    /// Looks only at these of the policy's namespaces. Empty for all.
    pub namespaces: Vec<String>,
    /// The namespace of the host and of objects that name none, if the user has given one.
    pub namespace: Option<String>,
    /// Has the files that the host has in its `--module-dir`.
    pub module_dir: Option<PathBuf>,
    /// Whether to go on as if workloads became ready and Jobs succeeded.
    pub assume_ready: bool,
    /// Connections to member clusters, by name. All of the policy's are needed.
    pub members: HashMap<String, Connection>,
    /// The reads that may be sent from this machine, if the policy's rules allow them too.
    pub egress: Rules,
    /// Whether all reads that the policy's rules allow may be sent too.
    pub allow_policy_egress: bool,
    /// Whether to act as an account that only the files name.
    pub allow_policy_account: bool,
}
