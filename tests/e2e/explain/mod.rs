//! `tenon explain` and `tenon replay`.

mod access;
mod bundled;
mod passes;
mod replay;
mod standalone;

use std::{
    path::{Path, PathBuf},
    process::Output,
};

use anyhow::{Result, ensure};
use serde_json::Value;
use tenon_tests::{Host, Installation, Kind, eventually};

const RUNNING: &str = "True/Running";
const EXPLANATION: Kind = Kind::new("tenon.dev/v1alpha1", "Explanation", "explanations");
const PASS_RECORDING: Kind = Kind::new("tenon.dev/v1alpha1", "PassRecording", "passrecordings");

/// The arguments that ask about an object of the working namespace.
fn about(tenon: &Installation, policy: &str, name: &str, more: &[&str]) -> Vec<String> {
    let key = format!("{}/{name}", tenon.work.name);
    [&["explain", policy, &key, "-n", &tenon.home.name], more].concat().into_iter().map(Into::into).collect()
}

/// Waits until `holds` is true of what the policy's first controller says about an object.
async fn until_told(
    tenon: &Installation,
    policy: &str,
    name: &str,
    holds: impl Fn(&Value) -> bool,
) -> Result<Value> {
    eventually(&format!("{name} is explained as expected"), async || {
        let mut story: Value =
            serde_json::from_str(&tenon.tenon(about(tenon, policy, name, &["-o", "json"])).await?)?;
        ensure!(holds(&story["controllers"][0]), "it is {story}");
        Ok(story["controllers"][0].take())
    })
    .await
}

fn file(tenon: &Installation, name: &str) -> PathBuf {
    tenon.module_dir().with_file_name(format!("{name}.json"))
}

/// Records a pass, and returns the file and what it holds.
async fn record(tenon: &Installation, policy: &str, name: &str, more: &[&str]) -> Result<(PathBuf, Value)> {
    let path = file(tenon, policy);
    tenon
        .tenon(about(tenon, policy, name, &[&["--record", &*path.to_string_lossy()], more].concat()))
        .await?;
    let recording = serde_json::from_slice(&std::fs::read(&path)?)?;
    Ok((path, recording))
}

/// With no kubeconfig. Returns the exit code, and all that it printed.
async fn replay(file: &Path, module: Option<&Path>, more: &[&str]) -> Result<(Option<i32>, String)> {
    let mut command = tokio::process::Command::from(Host::command(Path::new(""))?);
    Ok(ending(&command.arg("replay").arg(file).args(module).args(more).kill_on_drop(true).output().await?))
}

fn ending(output: &Output) -> (Option<i32>, String) {
    (output.status.code(), String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into())
}

fn ends_with(ending: (Option<i32>, String), code: i32, parts: &[&str]) -> Result<()> {
    let (found, said) = ending;
    ensure!(
        found == Some(code) && parts.iter().all(|part| said.contains(part)),
        "it ended with {found:?}: {said}"
    );
    Ok(())
}

fn items(list: &Value) -> &[Value] {
    list.get("items").unwrap_or(list).as_array().map_or(&[], Vec::as_slice)
}
