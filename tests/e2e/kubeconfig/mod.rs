//! A user's kubeconfig and environment work as they do with kubectl.

mod plugins;
mod proxies;
pub(crate) mod relay;

use std::{fs, path::PathBuf, process::Command};

use anyhow::Result;
use serde_json::Value;
use tenon_tests::{Host, Namespace, files};

/// The administrator's kubeconfig.
fn admin(ns: &Namespace) -> Result<Value> {
    Ok(serde_json::from_slice(&fs::read(ns.cluster.kubeconfig())?)?)
}

/// Writes a kubeconfig to a new file, which ends with the control plane.
fn save(ns: &Namespace, kubeconfig: &Value) -> Result<PathBuf> {
    let path = tempfile::tempdir_in(ns.cluster.dir())?.keep().join("kubeconfig");
    fs::write(&path, kubeconfig.to_string())?;
    Ok(path)
}

/// A command that succeeds if it can read from the cluster.
fn diff(ns: &Namespace, kubeconfig: &Value) -> Result<Command> {
    let mut command = Host::command(&save(ns, kubeconfig)?)?;
    command.args(["diff", "-n", &ns.name]).arg(files::policy("widget")?);
    Ok(command)
}
