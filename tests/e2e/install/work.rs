//! One job for each bundled policy, each in a namespace of its own.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tenon_tests::{
    BITFLOW_SOURCE, BITFLOW_STEP, Cluster, Namespace, POD, SECRET, SERVICE, WEB_APP, WORKFLOW, condition,
    eventually, files, http_client, name,
    nifi::{self, NIFI_CLUSTER, Rig},
};

use crate::{
    caddy_lb::{Port, Scene},
    support::put_example,
    workflow::STRESS_CHAOS,
};

const NIFI_SECRET: &str = "demo-controller";

pub(super) struct Work {
    bitflow: Namespace,
    bitflow_port: Port,
    caddy: Scene,
    nifi: Namespace,
    rig: Rig,
    webapp: Namespace,
    workflow: Namespace,
}

impl Work {
    pub(super) async fn prepare(cluster: &Cluster) -> Result<Self> {
        // With mutual TLS, so that the policy needs a Secret too.
        let (nifi, mut example) = (cluster.namespace("nifi").await?, nifi::example()?);
        example["spec"]["listenersConfig"] = json!({
            "sslSecrets": {"tlsSecretName": "demo"},
            "internalListeners": [{"type": "https", "name": "https"}],
        });
        let rig = Rig::start(&nifi, example).await?;
        nifi.put(SECRET, NIFI_SECRET, rig.authority.client_secret(&rig.authority)?).await?;
        Ok(Self {
            bitflow: cluster.namespace("bitflow").await?,
            bitflow_port: Port::reserve()?,
            caddy: Scene::new(cluster.namespace("caddy").await?).await?,
            nifi,
            rig,
            webapp: cluster.namespace("webapp").await?,
            workflow: cluster.namespace("workflow").await?,
        })
    }

    /// The chart's `policies`.
    pub(super) async fn policies(&self) -> Result<Value> {
        let listeners = self.nifi.get(NIFI_CLUSTER, "demo").await?["spec"]["listenersConfig"].take();
        let admin_url = self.caddy.caddy.url();
        Ok(json!({
            "bitflow": {
                "enabled": true, "installCrds": true, "namespaces": ["bitflow"], "serve": {"port": self.bitflow_port.number},
            },
            "caddy-lb": {
                "enabled": true,
                "settings": {"adminUrl": admin_url},
                "egress": [{"hosts": ["127.0.0.1"], "ports": [url::Url::parse(&admin_url)?.port()]}],
            },
            "nifi": {
                "enabled": true,
                "namespaces": ["nifi"],
                "settings": {"mode": "standalone", "intervals": {"running": 1, "timeout": 1, "notReady": 1}},
                "egress": [{
                    "hosts": ["*.nifi.svc.cluster.local"],
                    "ports": [listeners["internalListeners"][0]["containerPort"]],
                    "secrets": [NIFI_SECRET],
                }],
            },
            "webapp": {"enabled": true, "installCrds": true},
            "workflow": {"enabled": true, "namespaces": ["workflow"]},
        }))
    }

    pub(super) async fn exercise(&self) -> Result<()> {
        tokio::try_join!(self.pipeline(), self.balance(), self.scale_down(), self.roll_out(), self.branch())?;
        Ok(())
    }

    async fn pipeline(&self) -> Result<()> {
        let ns = &self.bitflow;
        put_example(ns, BITFLOW_SOURCE, "bitflow/examples/sources.yaml").await?;
        put_example(ns, BITFLOW_STEP, "bitflow/examples/pipeline.yaml").await?;
        ns.until(BITFLOW_SOURCE, "output.report-pod.summary", |_| true).await?;
        let alias = ns.get(SERVICE, "bitflow-controller").await?;
        assert_eq!(alias["spec"]["externalName"], "bitflow-controller.tenon-system.svc.cluster.local");
        let url = format!("http://{}/dataSources/report-pod", self.bitflow_port.address());
        eventually("the second step has both outputs of the first", async || {
            let inputs: Vec<String> = http_client()?.get(&url).send().await?.json().await?;
            ensure!(inputs.len() == 2, "it has {inputs:?}");
            Ok(())
        })
        .await
    }

    async fn balance(&self) -> Result<()> {
        let _backends = self.caddy.populate().await?;
        assert_eq!(self.caddy.answers().await?, ["web-0", "web-0", "web-1", "web-1"]);
        Ok(())
    }

    async fn scale_down(&self) -> Result<()> {
        self.rig.until_running().await?;
        self.rig.remove(3).await?;
        self.rig.until_removed(3).await?;
        self.nifi.until_gone(SECRET, "demo-config-3").await
    }

    async fn roll_out(&self) -> Result<()> {
        put_example(&self.webapp, WEB_APP, "webapp/example.yaml").await?;
        self.webapp.until(WEB_APP, "blog", |app| condition(app, "Ready") == "True/Available").await?;
        self.webapp.until(SERVICE, "blog", |_| true).await.map(drop)
    }

    /// The workflow reads a Pod's log, and then injects a fault.
    async fn branch(&self) -> Result<()> {
        let ns = &self.workflow;
        // A fault that ended during a later rehearsal would be a deletion, which waits for approval.
        let example = std::fs::read_to_string(files::repository("guests/workflow/examples/task.yaml"))?;
        for workflow in files::parse(&example.replace("deadline: 20s", "deadline: 1h"))? {
            ns.put(WORKFLOW, name(&workflow), workflow.clone()).await?;
        }
        let pod = ns.until_count(POD, 1).await?.pop().context("there is no Pod")?;
        let annotations = json!({"dev.tenon.dev/exit-code": "0", "dev.tenon.dev/log": "quiet"});
        ns.patch(POD, name(&pod), json!({"metadata": {"annotations": annotations}})).await?;
        ns.until_count(STRESS_CHAOS, 1).await.map(drop)
    }
}
