//! A Service named `web`, its Pods, and the Caddy in front of them.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tenon_tests::{Host, Launch, Namespace, POD, SERVICE, eventually, files, text};

use super::{
    backend::Backend,
    caddy::{Caddy, Port, fetch},
};

pub(crate) const POLICY: &str = "caddy-lb";
pub(super) const OPT_IN: &str = "kusionstack.io/control";
pub(super) const LISTEN_PORT: &str = "tenon.dev/listen-port";
pub(crate) const STATUS: &str = "tenon.dev/lb-status";
pub(super) const CONDITIONS: &str = "pod.kusionstack.io/available-conditions";
pub(super) const CLEAN: &str = "resource-consist.kusionstack.io/clean-finalizer";
/// The finalizer that a Service named `web` puts on its Pods.
pub(super) const PROTECTION: &str = "prot.podopslifecycle.kusionstack.io/9705eb7ac2c98403";

pub(crate) struct Scene {
    pub(crate) ns: Namespace,
    pub(crate) caddy: Caddy,
    pub(crate) listen: Port,
    pub(crate) target: Port,
}

impl Scene {
    pub(crate) async fn new(ns: Namespace) -> Result<Self> {
        let caddy = Caddy::new(&ns.cluster).await?;
        Ok(Self { ns, caddy, listen: Port::reserve()?, target: Port::reserve()? })
    }

    /// Prepares a host that may call `admin_url`, and nothing else.
    pub(crate) fn launch(&self, admin_url: &str, mut settings: Value) -> Result<Launch> {
        settings["adminUrl"] = admin_url.into();
        let launch = self.ns.host(&[files::policy(POLICY)?])?.settings(POLICY, &settings)?;
        Ok(launch.args(["--allow", &format!("{admin_url}/")]))
    }

    pub(super) async fn start_host(&self, settings: Value) -> Result<Host> {
        self.launch(&self.caddy.url(), settings)?.start().await
    }

    /// An opted-in Service for the Pods of an app.
    pub(super) fn service(&self, app: &str) -> Value {
        json!({
            "metadata": {"labels": {OPT_IN: "true"}, "annotations": {LISTEN_PORT: self.listen.number.to_string()}},
            "spec": {"selector": {"app": app}, "ports": [{"port": 80, "targetPort": self.target.number}]},
        })
    }

    pub(crate) async fn put_service(&self) -> Result<Value> {
        self.ns.put(SERVICE, "web", self.service("web")).await
    }

    pub(crate) fn pod(&self, app: &str) -> Value {
        let ports = json!([{"name": "http", "containerPort": self.target.number}]);
        json!({
            "metadata": {"labels": {"app": app}},
            "spec": {"containers": [{"name": "main", "image": "example.com/web", "ports": ports}]},
        })
    }

    /// Creates a Pod of the app `web`, which answers with its name.
    pub(super) async fn add_pod(&self, name: &str) -> Result<Backend> {
        self.ns.put(POD, name, self.pod("web")).await?;
        self.serve(&self.ns, name, name).await
    }

    /// Waits for a Pod to get its address, and answers there.
    pub(super) async fn serve(&self, ns: &Namespace, pod: &str, answer: &str) -> Result<Backend> {
        let pod = ns.until(POD, pod, |pod| pod["status"]["podIP"].is_string()).await?;
        Backend::start(text(&pod["status"]["podIP"]), self.target.number, answer).await
    }

    /// Creates `web-0`, `web-1` and the Service, and waits until both Pods are in service.
    pub(crate) async fn populate(&self) -> Result<[Backend; 2]> {
        let backends = [self.add_pod("web-0").await?, self.add_pod("web-1").await?];
        self.put_service().await?;
        self.until_active(&["web-0", "web-1"]).await?;
        Ok(backends)
    }

    /// Waits until the Service reports just these Pods, with no error, and each is protected.
    pub(super) async fn until_active(&self, pods: &[&str]) -> Result<()> {
        self.until_status(|status| status["active"] == json!(pods) && status["error"].is_null()).await?;
        for pod in pods {
            self.ns.until(POD, pod, is_protected).await?;
        }
        Ok(())
    }

    pub(super) async fn until_status(&self, holds: impl Fn(&Value) -> bool) -> Result<Value> {
        let service = self.ns.until(SERVICE, "web", |service| holds(&annotation(service, STATUS))).await?;
        Ok(annotation(&service, STATUS))
    }

    /// The entry that the Service keeps in its Pods' annotation.
    pub(super) fn key(&self) -> Value {
        json!({format!("Service/{}/web", self.ns.name): PROTECTION})
    }

    pub(super) fn listener_path(&self) -> String {
        format!("/config/apps/http/servers/k8s_{}_web", self.ns.name)
    }

    pub(crate) async fn listener(&self) -> Result<Value> {
        self.caddy.get(&self.listener_path()).await
    }

    /// Checks that the listener dials just these, right now.
    pub(super) async fn dials(&self, backends: &[&Backend]) -> Result<()> {
        let listener = self.listener().await?;
        let upstreams = listener["routes"][0]["handle"][0]["upstreams"].as_array().context("no listener")?;
        let found: Vec<_> = upstreams.iter().map(|upstream| text(&upstream["dial"])).collect();
        let expected: Vec<_> = backends.iter().map(|backend| backend.address.to_string()).collect();
        ensure!(found == expected, "Caddy dials {found:?}, not {expected:?}");
        Ok(())
    }

    pub(super) async fn until_dials(&self, backends: &[&Backend]) -> Result<()> {
        eventually("Caddy dials the expected Pods", async || self.dials(backends).await).await
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.listen.address())
    }

    /// Who answers four requests through Caddy, sorted.
    pub(crate) async fn answers(&self) -> Result<Vec<String>> {
        let mut answers = Vec::new();
        for _ in 0..4 {
            answers.push(fetch(&self.url("/")).await?.error_for_status()?.text().await?);
        }
        answers.sort();
        Ok(answers)
    }
}

/// An annotation that holds JSON; null if there is none.
pub(crate) fn annotation(object: &Value, name: &str) -> Value {
    serde_json::from_str(text(&object["metadata"]["annotations"][name])).unwrap_or_default()
}

/// The backends that a Pod is to wait for, as an object.
pub(super) fn keys(pod: &Value) -> Value {
    annotation(pod, CONDITIONS)["expectedFinalizers"].as_object().cloned().unwrap_or_default().into()
}

pub(crate) fn is_protected(pod: &Value) -> bool {
    pod["metadata"]["finalizers"].as_array().is_some_and(|all| all.contains(&PROTECTION.into()))
}

/// Whether a Pod has neither a finalizer nor a key.
pub(crate) fn is_free(pod: &Value) -> bool {
    pod["metadata"]["finalizers"].is_null() && keys(pod) == json!({})
}

pub(super) async fn set_ready(ns: &Namespace, pod: &str, ready: bool) -> Result<Value> {
    ns.patch(POD, pod, json!({"metadata": {"annotations": {"dev.tenon.dev/ready": ready.to_string()}}})).await
}

/// The resource of each of the host's writes, in order, without Events.
pub(super) fn written(ns: &Namespace) -> Result<Vec<String>> {
    Ok(ns.writes()?.into_iter().map(|write| write.resource).filter(|resource| resource != "events").collect())
}

/// Waits until the policy has begun this many more passes over `web` of its own accord.
pub(super) async fn until_more_passes(host: &mut Host, more: usize) -> Result<()> {
    let goal = host.log()?.about("pass", "web").count() + more;
    host.until("more passes have begun", |log| (log.about("pass", "web").count() >= goal).then_some(())).await
}
