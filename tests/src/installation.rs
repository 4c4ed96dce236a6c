//! `tenon operator` with a namespace, an account and a shard of its own, so that many can share a cluster.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{Host, Launch, Namespace, POLICY, condition, files};

/// The account of the host itself.
const ACCOUNT: &str = "tenon";
const LOOPBACK: &str = "127.0.0.1";

/// What the Helm chart would set up, for policies that work in one namespace.
///
/// Policies are cluster-scoped, so their names must be unique among the tests that share a control plane.
pub struct Installation {
    /// Where its policies work. Its shard has the same name.
    pub work: Namespace,
    /// The host's namespace.
    pub home: Namespace,
    dir: PathBuf,
}

impl Installation {
    /// Tenon's own CRDs.
    pub fn crds() -> Result<Vec<Value>> {
        let output = Host::command(Path::new(""))?.arg("crds").output().context("cannot run tenon")?;
        files::parse(&stdout(output)?)
    }

    /// Gives the host an account with the least rights that it needs.
    pub async fn new(work: &Namespace) -> Result<Self> {
        let home = work.cluster.namespace(&format!("{}-host", work.name)).await?;
        let (name, dir) = (&home.name, work.cluster.dir().join(&home.name));
        let objects = include_str!("installation.yaml").replace("HOME", name);
        for object in files::parse(&objects)? {
            work.cluster.apply(&object).await?;
        }
        fs::create_dir_all(dir.join("modules"))?;
        fs::copy(work.cluster.kubeconfig(), dir.join("admin"))?;
        home.log_in(ACCOUNT, &dir.join("kubeconfig")).await?;
        Ok(Self { work: work.clone(), home, dir })
    }

    /// The host's `--module-dir`.
    pub fn module_dir(&self) -> PathBuf {
        self.dir.join("modules")
    }

    /// Prepares one replica of its shard.
    pub fn operator(&self) -> Result<Launch> {
        self.operator_of(&self.work.name)
    }

    /// Prepares one replica of another shard.
    pub fn operator_of(&self, shard: &str) -> Result<Launch> {
        self.launch("kubeconfig", shard, LOOPBACK)
    }

    /// Prepares a replica of its shard whose policies serve on another loopback address.
    pub fn operator_at(&self, address: &str) -> Result<Launch> {
        self.launch("kubeconfig", &self.work.name, address)
    }

    /// Prepares a replica with a token of its own, which shows as [`Write::credential`](crate::Write).
    pub async fn replica(&self, shard: &str) -> Result<Launch> {
        self.home.log_in(ACCOUNT, &self.dir.join("replica")).await?;
        self.launch("replica", shard, LOOPBACK)
    }

    fn launch(&self, kubeconfig: &str, shard: &str, address: &str) -> Result<Launch> {
        let launch = Launch::of(&self.home, "operator", &self.dir.join(kubeconfig))?;
        let launch = launch.args(["--shard", shard, "--serve-ip", address, "--module-dir"]);
        Ok(launch.args([self.module_dir()]))
    }

    /// `tenon` with the administrator's kubeconfig.
    pub fn command(&self) -> Result<Command> {
        Host::command(&self.dir.join("admin"))
    }

    /// Runs a command as the administrator, to its end.
    pub async fn run(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Output> {
        let mut command = tokio::process::Command::from(self.command()?);
        command.args(args).kill_on_drop(true).output().await.context("cannot run tenon")
    }

    /// What a command that must succeed printed.
    pub async fn tenon(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<String> {
        stdout(self.run(args).await?)
    }

    /// What `tenon rbac` prints for a module that works in one namespace.
    async fn rbac(&self, account: &str, module: &Path, namespace: &Namespace) -> Result<Vec<Value>> {
        let (module, home) = (module.to_string_lossy(), &self.home.name);
        let args = ["rbac", &module, "-n", home, "--service-account", account, "--in", &namespace.name];
        files::parse(&self.tenon(args).await?)
    }

    async fn apply(&self, objects: Vec<Value>) -> Result<Vec<Value>> {
        for object in &objects {
            self.work.cluster.apply(object).await?;
        }
        Ok(objects)
    }

    /// Applies what `tenon rbac` prints for a module, and returns it.
    pub async fn authorise(&self, account: &str, module: &Path) -> Result<Vec<Value>> {
        self.authorise_in(account, module, &self.work).await
    }

    /// [`Self::authorise`] for another namespace.
    pub async fn authorise_in(
        &self,
        account: &str,
        module: &Path,
        namespace: &Namespace,
    ) -> Result<Vec<Value>> {
        self.apply(self.rbac(account, module, namespace).await?).await
    }

    /// [`Self::authorise`], but with no right to one resource.
    pub async fn authorise_without(
        &self,
        account: &str,
        module: &Path,
        resource: &str,
    ) -> Result<Vec<Value>> {
        let mut objects = self.rbac(account, module, &self.work).await?;
        for rules in objects.iter_mut().filter_map(|object| object.get_mut("rules")?.as_array_mut()) {
            rules.retain_mut(|rule| {
                rule["resources"].as_array_mut().is_none_or(|resources| {
                    resources.retain(|name| name != resource);
                    !resources.is_empty()
                })
            });
        }
        self.apply(objects).await
    }

    /// Puts a module where the host finds it, and returns the `spec.module` for it.
    pub fn stage(&self, module: &Path) -> Result<Value> {
        let name = module.file_name().context("a module must be a file")?;
        let partial = self.dir.join("partial");
        fs::copy(module, &partial).with_context(|| format!("cannot copy {}", module.display()))?;
        fs::rename(partial, self.module_dir().join(name))?;
        Ok(json!({"file": {"path": name.to_string_lossy()}}))
    }

    /// Applies a policy of its shard. Unless `spec` says otherwise, it works in [`Self::work`], as an account of its own name.
    pub async fn put(&self, name: &str, mut spec: Value) -> Result<Value> {
        // Tests often name a policy after their namespace, so the two share one set of names.
        self.work.cluster.reserve(name, std::thread::current().name().unwrap_or(name))?;
        for (field, default) in [("serviceAccountName", json!(name)), ("namespaces", json!([self.work.name]))]
        {
            if spec.get(field).is_none() {
                spec[field] = default;
            }
        }
        let metadata = json!({"labels": {"tenon.dev/shard": self.work.name}});
        self.home.put(POLICY, name, json!({"metadata": metadata, "spec": spec})).await
    }

    /// Stages and authorises a module, and applies a policy for it with the rest of `spec`.
    pub async fn deploy(&self, name: &str, module: &Path, mut spec: Value) -> Result<Value> {
        self.authorise(name, module).await?;
        spec["module"] = self.stage(module)?;
        self.put(name, spec).await
    }

    /// Waits until Ready, for the latest generation, is `Status/Reason`. Returns the policy.
    pub async fn until(&self, name: &str, ready: &str) -> Result<Value> {
        let holds = |policy: &Value| {
            policy["status"]["observedGeneration"] == policy["metadata"]["generation"]
                && condition(policy, "Ready") == ready
        };
        self.home.until(POLICY, name, holds).await
    }
}

fn stdout(output: Output) -> Result<String> {
    ensure!(
        output.status.success(),
        "tenon ended with {}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}
