//! An account that can only read, and `tenon diff` run as it.

use std::{
    ffi::OsStr,
    path::PathBuf,
    process::{Command, Output},
};

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::authorization::v1::SubjectAccessReview;
use kube::{Api, api::PostParams};
use serde_json::{Value, json};

use crate::{Host, Namespace, audit, eventually, wait::PATIENCE};

/// A ServiceAccount that may get, list and watch.
pub struct Reader {
    namespace: Namespace,
    user: String,
    kubeconfig: PathBuf,
}

/// How `tenon diff` ended.
#[derive(Debug)]
pub struct Diff {
    /// Its exit code.
    pub code: Option<i32>,
    /// What it printed.
    pub stdout: String,
    /// Its hints and errors.
    pub stderr: String,
}

impl Reader {
    /// Makes an account that may read these resources everywhere. `*` stands for all.
    pub async fn new(namespace: &Namespace, resources: &[&str]) -> Result<Self> {
        let (cluster, home) = (&namespace.cluster, &namespace.name);
        let name = format!("{home}-reader-{}", resources.join("-").replace('*', "all"));
        let rbac = "rbac.authorization.k8s.io/v1";
        let objects = [
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": home}}),
            json!({
                "apiVersion": rbac, "kind": "ClusterRole", "metadata": {"name": name},
                "rules": [{"apiGroups": ["*"], "resources": resources, "verbs": ["get", "list", "watch"]}],
            }),
            json!({
                "apiVersion": rbac, "kind": "ClusterRoleBinding", "metadata": {"name": name},
                "roleRef": {"kind": "ClusterRole", "name": name},
                "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": home}],
            }),
        ];
        for object in &objects {
            cluster.apply(object).await?;
        }
        let kubeconfig = cluster.dir().join(format!("{name}.kubeconfig"));
        namespace.log_in(&name, &kubeconfig).await?;

        let user = format!("system:serviceaccount:{home}:{name}");
        let review = json!({"spec": {"user": user, "resourceAttributes": {"verb": "list", "resource": resources.first()}}});
        let review: SubjectAccessReview = serde_json::from_value(review)?;
        eventually("the account has its rights", async || {
            let status = Api::all(cluster.client()).create(&PostParams::default(), &review).await?.status;
            status.filter(|status| status.allowed).context("it has none")
        })
        .await?;
        Ok(Self { namespace: namespace.clone(), user, kubeconfig })
    }

    /// Its kubeconfig.
    pub fn kubeconfig(&self) -> &std::path::Path {
        &self.kubeconfig
    }

    /// `tenon diff` as this account.
    pub fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Command> {
        let mut command = Host::command(&self.kubeconfig)?;
        command.arg("diff").args(args);
        Ok(command)
    }

    /// Runs a [`Self::command`], and checks in the audit log that it did not even try to write.
    pub async fn run(&self, command: Command) -> Result<Diff> {
        let diff = Diff::of(command).await?;
        let mut requests = audit::requests(&self.namespace, &self.user)?;
        ensure!(!requests.is_empty(), "the audit log has no request of {}: {diff:?}", self.user);
        requests.retain(|(verb, resource)| {
            !["get", "list", "watch"].contains(&&**verb) && !resource.ends_with("accessreviews")
        });
        ensure!(requests.is_empty(), "tenon diff sent {requests:?}");
        Ok(diff)
    }
}

impl Diff {
    /// Runs a command to its end.
    pub async fn of(command: Command) -> Result<Self> {
        let output = tokio::process::Command::from(command).kill_on_drop(true).output();
        let Output { status, stdout, stderr } =
            tokio::time::timeout(PATIENCE, output).await.context("tenon diff ran on")??;
        Ok(Self {
            code: status.code(),
            stdout: String::from_utf8(stdout)?,
            stderr: String::from_utf8(stderr)?,
        })
    }

    /// Checks the exit code, and that these parts were printed in this order.
    pub fn says(&self, code: i32, parts: &[&str]) -> Result<()> {
        let all = format!("{}{}", self.stdout, self.stderr);
        let mut rest = all.as_str();
        for part in parts {
            rest = rest
                .split_once(part)
                .with_context(|| format!("{part:?} is missing or out of place in:\n{all}"))?
                .1;
        }
        ensure!(self.code == Some(code), "the exit code is {:?} after:\n{all}", self.code);
        Ok(())
    }

    /// What `-o json` printed.
    pub fn json(&self) -> Result<Value> {
        serde_json::from_str(&self.stdout).with_context(|| format!("no JSON in {self:?}"))
    }
}
