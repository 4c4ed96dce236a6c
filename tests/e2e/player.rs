//! The `player` fixture, which takes the steps that a Stunt lists, and objects for it to write.

use std::{cell::Cell, fs};

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use tenon_tests::{
    CLAIM, CONFIG_MAP, DEPLOYMENT, Host, JOB, Kind, Launch, Namespace, POD, SERVICE, Write, files,
};

use crate::support::{STUNT, altered_fixture};

pub(crate) const GIZMO: Kind = Kind::new("test.example.com/v1", "Gizmo", "gizmos");
/// The policy's own name, and the one that it can be renamed to.
pub(crate) const NAMES: [&str; 2] = ["player", "mummer"];
/// The annotations that people put on a child to keep it.
pub(crate) const MARKS: [(&str, &str); 2] = [("tenon.dev/keep", "true"), ("helm.sh/resource-policy", "keep")];
/// A write may be under way in the first, and its echo arrive in the second.
pub(crate) const PASSES_TO_REST: usize = 3;

/// A host for the policy under one of its [`NAMES`].
pub(crate) fn launch(ns: &Namespace, policy: &str) -> Result<Launch> {
    if policy == NAMES[0] {
        return ns.host(&[files::fixture(policy)?]);
    }
    let dir = tempfile::tempdir_in(ns.cluster.dir())?;
    let module = dir.path().join(format!("{policy}.wasm"));
    fs::write(&module, altered_fixture(NAMES[0], NAMES[0], policy)?)?;
    ns.host(&[module])
}

pub(crate) fn step(verb: &str, object: &Value) -> Value {
    json!({"do": verb, "object": object})
}

/// A step with one of the options `unowned`, `adopt` and `orphan`.
pub(crate) fn step_with(verb: &str, object: &Value, option: &str) -> Value {
    json!({"do": verb, "object": object, option: true})
}

/// The least object of a kind that the API server takes, with `fields` merged in. None of them makes Pods or gets a volume.
pub(crate) fn object(kind: Kind, name: &str, fields: Value) -> Value {
    let (labels, containers) = (json!({"app": name}), json!([{"name": "app", "image": "app:1"}]));
    let workload = |pod: Value| json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    let mut object = json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": name}});
    if kind.name == DEPLOYMENT.name {
        object["spec"] = workload(json!({"containers": containers}));
        object["spec"]["paused"] = true.into();
    } else if kind.name == JOB.name {
        object["spec"] = workload(json!({"containers": containers, "restartPolicy": "Never"}));
        object["spec"]["manualSelector"] = true.into();
        object["spec"]["completions"] = 0.into();
    } else if kind.name == POD.name {
        object["spec"] = json!({"containers": containers});
    } else if kind.name == SERVICE.name {
        object["spec"] = json!({"ports": [{"name": "main", "port": 1}]});
    } else if kind.name == CLAIM.name {
        object["spec"] =
            json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
        object["spec"]["storageClassName"] = "".into();
    }
    merge(&mut object, fields);
    object
}

pub(crate) fn config_map(name: &str) -> Value {
    object(CONFIG_MAP, name, json!({"data": {"key": "value"}}))
}

fn merge(into: &mut Value, fields: Value) {
    match fields {
        Value::Object(fields) if into.is_object() => {
            fields.into_iter().for_each(|(name, value)| merge(&mut into[name], value));
        }
        other => *into = other,
    }
}

/// The host's writes, other than the status of Stunts.
pub(crate) fn work(ns: &Namespace) -> Result<Vec<Write>> {
    Ok(ns.writes()?.into_iter().filter(|write| write.resource != "stunts/status").collect())
}

/// A host that runs the policy in one namespace.
pub(crate) struct Player {
    pub(crate) host: Host,
    ns: Namespace,
    policy: &'static str,
    round: Cell<u64>,
}

impl Player {
    pub(crate) async fn start(ns: &Namespace) -> Result<Self> {
        Self::start_from(ns, launch(ns, NAMES[0])?).await
    }

    pub(crate) async fn start_from(ns: &Namespace, launch: Launch) -> Result<Self> {
        Ok(Self { host: launch.start().await?, ns: ns.clone(), policy: NAMES[0], round: Cell::new(0) })
    }

    /// Starts another host in place of one that has been stopped.
    pub(crate) async fn resume(&mut self) -> Result<()> {
        self.host = launch(&self.ns, self.policy)?.start().await?;
        Ok(())
    }

    pub(crate) async fn rename(&mut self) -> Result<()> {
        self.host.stop().await?;
        self.policy = NAMES[1];
        self.resume().await
    }

    /// Merges fields into a Stunt's spec, making the Stunt if need be, and begins a new round.
    pub(crate) async fn ask(&self, stunt: &str, mut spec: Value) -> Result<Value> {
        self.round.set(self.round.get() + 1);
        spec["round"] = self.round.get().into();
        let object = json!({"metadata": {"name": stunt}, "spec": spec});
        match self.ns.find(STUNT, stunt).await? {
            Some(_) => self.ns.patch(STUNT, stunt, object).await,
            None => self.ns.create_as("tenon-tests", STUNT, object).await,
        }
    }

    /// [`Self::ask`], and then waits for a pass in which every step succeeds. Returns the Stunt.
    pub(crate) async fn perform(&self, stunt: &str, spec: Value) -> Result<Value> {
        let round = self.ask(stunt, spec).await?["spec"]["round"].take();
        self.ns.until(STUNT, stunt, |stunt| stunt["status"]["round"] == round).await
    }

    /// [`Self::perform`] with new steps.
    pub(crate) async fn play(&self, stunt: &str, steps: &[Value]) -> Result<Value> {
        self.perform(stunt, json!({"steps": steps})).await
    }

    /// Checks that further passes over these Stunts come to write nothing but their round.
    pub(crate) async fn assert_quiet(&mut self, stunts: &[&str]) -> Result<()> {
        let mut latest = Vec::new();
        for _ in 0..PASSES_TO_REST {
            let before = work(&self.ns)?.len();
            for stunt in stunts {
                self.perform(stunt, json!({})).await?;
            }
            self.host.until_settled(self.policy, stunts).await?;
            latest = work(&self.ns)?.split_off(before);
            if latest.is_empty() {
                return Ok(());
            }
        }
        bail!("every pass writes: {latest:#?}")
    }

    /// [`Self::assert_quiet`], and that the next host writes nothing at all.
    pub(crate) async fn assert_at_rest(&mut self, stunts: &[&str]) -> Result<()> {
        self.assert_quiet(stunts).await?;
        self.host.stop().await?;
        let before = self.ns.writes()?.len();
        self.resume().await?;
        self.host.until_settled(self.policy, stunts).await?;
        let writes = self.ns.writes()?.split_off(before);
        ensure!(writes.is_empty(), "a restart writes: {writes:#?}");
        Ok(())
    }
}
