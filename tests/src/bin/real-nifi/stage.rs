//! A NifiCluster in a real API server, whose Pods and claims stand for real nodes and their disks.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tenon_tests::{
    CLAIM, Host, Launch, Namespace, POD, SECRET, files, name,
    nifi::{NIFI_CLUSTER, example, position, put_node},
    text,
};

use crate::{
    checks::Subject,
    network::{self, NODES},
    nifi::{Nifi, PASSWORD, PORT, USER},
    release::Release,
};

const NAME: &str = "demo";
/// Keeps a deleted Pod until its process has ended, as a kubelet does.
const RUNNING: &str = "tests.tenon.dev/running";

pub(crate) struct Stage {
    /// The host that is running the policy, if any.
    pub(crate) host: Option<Host>,
    pub(crate) nifi: Nifi,
    pub(crate) ns: Namespace,
    /// The ids in `spec.nodes`.
    pub(crate) wanted: Vec<i32>,
}

pub(crate) fn pod(id: i32) -> String {
    format!("{NAME}-{id}-node")
}

impl Stage {
    /// A stage with no nodes yet.
    pub(crate) fn new(ns: Namespace, release: Release, is_secure: bool) -> Result<Self> {
        NODES.into_iter().try_for_each(|id| network::set_slow(id, false))?;
        let nifi = Nifi::new(release, format!("{NAME}-headless.{}.svc.cluster.local", ns.name), is_secure)?;
        Ok(Self { host: None, nifi, ns, wanted: Vec::new() })
    }

    /// Prepares a host that finds the nodes at these addresses.
    pub(crate) fn launch(&self, address: impl Fn(i32) -> String) -> Result<Launch> {
        let settings =
            json!({"mode": "standalone", "intervals": {"running": 2, "timeout": 2, "notReady": 2}});
        let launch = self.ns.host(&[files::policy("nifi")?])?.settings("nifi", &settings)?.quiet();
        let base = format!("{}://*.{}:{PORT}/nifi-api", self.nifi.scheme(), self.nifi.domain);
        let rules = [
            format!("--allow=GET,PUT,DELETE {base}/controller/cluster"),
            format!("--allow=POST {base}/access/token"),
            format!("--allow-secret={NAME}-controller"),
            "--allow-secret=account".into(),
        ];
        let names = NODES.map(|id| format!("--resolve={}={}", self.nifi.host(id), address(id)));
        Ok(launch.args(rules).args(names))
    }

    /// Starts a host that calls the nodes directly, in place of any other.
    pub(crate) async fn start_host(&mut self) -> Result<()> {
        self.host = None;
        self.host = Some(self.launch(|id| network::address(id).to_string())?.start().await?);
        Ok(())
    }

    /// Adds nodes until there are at least so many, and waits until the policy and NiFi have taken them in.
    pub(crate) async fn grow_to(&mut self, count: usize) -> Result<()> {
        let free = NODES.filter(|id| !self.wanted.contains(id));
        self.add(free.take(count.saturating_sub(self.wanted.len())).collect()).await
    }

    /// The same for these nodes. One that still has a claim keeps its disk.
    pub(crate) async fn add(&mut self, added: Vec<i32>) -> Result<()> {
        let is_new = self.wanted.is_empty();
        if is_new {
            self.create().await?;
        }
        for &id in &added {
            if self.ns.find(CLAIM, &pod(id)).await?.is_none() {
                self.nifi.wipe(id)?;
            }
            self.nifi.start(id)?;
        }
        // The policy's clock would otherwise measure how busy this machine is.
        for &id in &added {
            self.nifi.until_listed(id, id, "CONNECTED").await?;
        }
        self.want([self.wanted.clone(), added.clone()].concat()).await?;
        for id in added {
            put_node(&self.ns, NAME, id).await?;
            self.ns.patch(POD, &pod(id), json!({"metadata": {"finalizers": [RUNNING]}})).await?;
        }
        if is_new {
            self.nifi.create_flow(self.wanted[0]).await?;
        }
        self.start_host().await?;
        self.until_settled().await
    }

    async fn create(&self) -> Result<()> {
        let mut cluster = example()?;
        let listeners = &mut cluster["spec"]["listenersConfig"];
        listeners["internalListeners"][0]["type"] = self.nifi.scheme().into();
        if let Some(authority) = &self.nifi.authority {
            listeners["sslSecrets"] = json!({"tlsSecretName": "unused"});
            let account = json!({"username": USER, "password": PASSWORD, "ca.crt": authority.pem()});
            self.ns.put(SECRET, "account", json!({"stringData": account})).await?;
            self.ns.put(SECRET, &format!("{NAME}-controller"), authority.client_secret(authority)?).await?;
        }
        self.ns.put(NIFI_CLUSTER, NAME, cluster).await.map(drop)
    }

    pub(crate) async fn patch_spec(&self, spec: Value) -> Result<()> {
        self.ns.patch(NIFI_CLUSTER, NAME, json!({"spec": spec})).await.map(drop)
    }

    /// Sets `spec.nodes`.
    pub(crate) async fn want(&mut self, ids: Vec<i32>) -> Result<()> {
        self.patch_spec(json!({"nodes": Vec::from_iter(ids.iter().map(|id| json!({"id": id})))})).await?;
        self.wanted = ids;
        Ok(())
    }

    /// Takes nodes out of the spec.
    pub(crate) async fn remove(&mut self, ids: &[i32]) -> Result<()> {
        self.want(self.wanted.iter().copied().filter(|id| !ids.contains(id)).collect()).await
    }

    /// A wanted node that is not the coordinator.
    pub(crate) async fn follower(&mut self) -> Result<i32> {
        let coordinator = self.nifi.coordinator(self.wanted[0]).await?;
        self.wanted.iter().copied().rfind(|id| *id != coordinator).context("there is only one node")
    }

    /// Stops the nodes whose Pods are deleted, and lets those Pods go. Returns the NifiCluster.
    pub(crate) async fn tend(&mut self) -> Result<Value> {
        for object in self.ns.list(POD).await? {
            let metadata = &object["metadata"];
            let is_deleted = metadata["deletionTimestamp"].is_string() && metadata["finalizers"].is_array();
            if is_deleted && self.nifi.stop(text(&metadata["labels"]["nodeId"]).parse()?)? {
                self.ns.patch(POD, name(&object), json!({"metadata": {"finalizers": null}})).await?;
            }
        }
        self.ns.get(NIFI_CLUSTER, NAME).await
    }

    /// Tends the Pods until `probe` accepts the NifiCluster.
    pub(crate) async fn until(
        &mut self,
        what: &str,
        mut probe: impl AsyncFnMut(&mut Self, &Value) -> Result<bool>,
    ) -> Result<()> {
        // An error of the probe's own ends the wait.
        let outcome = tenon_tests::eventually(what, async || {
            self.nifi.pause().await?;
            let cluster = self.tend().await?;
            match probe(self, &cluster).await {
                Ok(false) => anyhow::bail!("the status is {}", cluster["status"]),
                done => Ok(done),
            }
        });
        outcome.await?.map(drop)
    }

    /// Waits until a node is at a step of its removal.
    pub(crate) async fn until_step(&mut self, id: i32, step: &str) -> Result<()> {
        let expected = format!("GracefulDownscaleRunning/{step}");
        self.until(&format!("node {id} is at {step}"), async |_, cluster| {
            Ok(position(cluster, id) == expected)
        })
        .await
    }

    /// Waits until the policy has nothing left to do, and checks that NiFi has exactly the wanted nodes.
    pub(crate) async fn until_settled(&mut self) -> Result<()> {
        self.until("the cluster runs", async |stage, cluster| Ok(stage.is_settled(cluster))).await?;
        let timeouts = self.ns.events("TaskTimedOut").await?;
        ensure!(timeouts.is_empty(), "a step timed out: {}", timeouts[0]["message"]);
        let via = self.wanted[0];
        let members = self.nifi.until("it gives a listing", async |nifi| nifi.members(via).await).await?;
        let are_connected = members.iter().all(|it| it.status == "CONNECTED" && self.wanted.contains(&it.id));
        ensure!(are_connected && members.len() == self.wanted.len(), "NiFi lists {members:?}");
        let pods = self.ns.list(POD).await?.len();
        ensure!(pods == self.wanted.len(), "there are {pods} Pods for the nodes {:?}", self.wanted);
        Ok(())
    }

    pub(crate) fn is_settled(&self, cluster: &Value) -> bool {
        let expected = |id| if self.wanted.contains(&id) { "GracefulUpscaleSucceeded" } else { "" };
        NODES.into_iter().all(|id| position(cluster, id) == expected(id))
    }

    /// Whether a node has a claim that has not been deleted.
    pub(crate) async fn has_disk(&self, id: i32) -> Result<bool> {
        Ok(self
            .ns
            .find(CLAIM, &pod(id))
            .await?
            .is_some_and(|it| it["metadata"]["deletionTimestamp"].is_null()))
    }

    /// Ends the stage, and says what there is to explain a failure with.
    pub(crate) fn keep_logs(mut self) -> String {
        let dir = self.nifi.keep_files();
        let saved =
            self.host.as_ref().map_or(Ok(()), |host| std::fs::write(dir.join("host.log"), host.tail()));
        saved.map_or_else(
            |error| format!("cannot save the host's log: {error}"),
            |()| format!("the logs are in {}", dir.display()),
        )
    }
}
