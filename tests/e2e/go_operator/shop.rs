//! A Site's life, and the registry outside the cluster that its operator calls.

use std::{collections::BTreeMap, fs, process::Command, sync::Arc};

use anyhow::{Result, ensure};
use axum::{
    Router,
    extract::Path,
    http::{Method, StatusCode},
    routing::any,
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tenon_tests::{
    CONFIG_MAP, DEPLOYMENT, GoOperator, JOB, Launch, Namespace, Reader, SITE, condition, name,
};
use tokio::{net::TcpListener, task::JoinHandle};

/// How many records each site has. More than one is the operator's fault.
type Records = Arc<Mutex<BTreeMap<String, usize>>>;

pub(crate) struct Shop {
    pub(crate) ns: Namespace,
    records: Records,
    url: String,
    server: JoinHandle<std::io::Result<()>>,
}

impl Drop for Shop {
    fn drop(&mut self) {
        self.server.abort();
    }
}

/// The registry refuses to make a record that nothing would remove.
async fn answer(ns: Namespace, records: Records, method: Method, site: String) -> (StatusCode, String) {
    let is_held = || async {
        ns.get(SITE, &site).await.is_ok_and(|it| it["metadata"]["finalizers"][0] == "shop.example.com/record")
    };
    match method {
        Method::POST if is_held().await => *records.lock().entry(site.clone()).or_default() += 1,
        Method::POST => *records.lock().entry(format!("{site}, without a finalizer")).or_default() += 1,
        Method::DELETE => drop(records.lock().remove(&site)),
        _ => {}
    }
    if method == Method::POST || records.lock().contains_key(&site) {
        (StatusCode::OK, format!("record of {site}"))
    } else {
        (StatusCode::NOT_FOUND, String::new())
    }
}

impl Shop {
    pub(crate) const STAGES: &[&str] = &["create", "edit", "refuse", "delete"];

    pub(crate) async fn open(ns: Namespace) -> Result<Self> {
        let (records, listener) = (Records::default(), TcpListener::bind("127.0.0.1:0").await?);
        let url = format!("http://{}", listener.local_addr()?);
        let shared = (ns.clone(), records.clone());
        let route = any(move |method, Path(site)| answer(shared.0, shared.1, method, site));
        let server =
            tokio::spawn(axum::serve(listener, Router::new().route("/records/{site}", route)).into_future());
        Ok(Self { ns, records, url, server })
    }

    pub(crate) fn records(&self) -> Value {
        json!(*self.records.lock())
    }

    pub(crate) fn host(&self) -> Result<Launch> {
        let launch = self.ns.host(&[GoOperator::get()?.module()])?.args(["--allow", &self.rule()]);
        launch.settings(GoOperator::NAME, &self.settings())
    }

    pub(crate) fn diff(&self, reader: &Reader) -> Result<Command> {
        let settings = self.ns.cluster.dir().join(format!("{}.json", self.ns.name));
        fs::write(&settings, self.settings().to_string())?;
        let mut command = reader.command(["-n", &self.ns.name, "--allow", &self.rule(), "--settings"])?;
        command.arg(settings).arg(GoOperator::get()?.module());
        Ok(command)
    }

    fn rule(&self) -> String {
        format!("{}/records/", self.url)
    }

    fn settings(&self) -> Value {
        json!({"env": {"REGISTRY_URL": self.url}})
    }

    pub(crate) fn native(&self) -> Result<Launch> {
        Ok(GoOperator::get()?.native(&self.ns)?.env("REGISTRY_URL", &self.url))
    }

    pub(crate) async fn act(&self, stage: &str) -> Result<()> {
        let ns = &self.ns;
        let pages = json!({"index": "Hello", "sale": "Half price"});
        let edit = json!({"image": "web:2", "replicas": 1, "pages": {"sale": null}, "backup": "tuesday"});
        match stage {
            "create" => {
                ns.put(
                    CONFIG_MAP,
                    "cache",
                    json!({"metadata": {"labels": {"shop.example.com/cache-of": "shop"}}}),
                )
                .await?;
                let spec = json!({"image": "web:1", "replicas": 2, "pages": pages, "backup": "monday"});
                ns.put(SITE, "shop", json!({"spec": spec})).await?;
            }
            "edit" => {
                ns.patch(SITE, "shop", json!({"spec": edit})).await?;
                ns.put(CONFIG_MAP, "shared-pages", json!({"data": {"terms": "None"}})).await?;
            }
            "refuse" => drop(ns.patch(SITE, "shop", json!({"spec": {"port": 99999}})).await?),
            _ => ns.delete(SITE, "shop").await?,
        }
        Ok(())
    }

    pub(crate) async fn ensure_reached(&self, stage: &str) -> Result<()> {
        let (ns, records) = (&self.ns, self.records());
        if stage == "delete" {
            let left = [ns.list(SITE).await?, ns.list(DEPLOYMENT).await?, ns.list(JOB).await?].concat();
            ensure!(left.is_empty() && records == json!({}), "{left:?} and {records} are left");
            let pages = ns.list(CONFIG_MAP).await?;
            ensure!(pages.iter().map(name).eq(["shared-pages"]), "{pages:?} are left");
            return Ok(());
        }
        let (site, jobs) = (ns.get(SITE, "shop").await?, ns.list(JOB).await?);
        let (spec, status) = (&site["spec"], &site["status"]);
        let ready = if stage == "refuse" { "False/Refused" } else { "True/Served" };
        let is_current = status["conditions"][0]["observedGeneration"] == site["metadata"]["generation"];
        ensure!(
            is_current && condition(&site, "Ready") == ready && status["pods"] == spec["replicas"],
            "{site}"
        );
        ensure!(records == json!({"shop": 1}) && status["record"] == "record of shop", "{records}: {site}");
        ensure!(jobs.iter().map(name).eq([&status["backupJob"]]), "{jobs:?}: {site}");
        ensure!(jobs.iter().all(|job| job["status"]["completionTime"].is_string()), "{jobs:?}");
        let pages = &ns.get(CONFIG_MAP, "shop").await?["data"];
        ensure!(stage == "create" || *pages == json!({"index": "Hello", "terms": "None"}), "{pages}");
        let deployment = ns.get(DEPLOYMENT, "shop").await?;
        let counts =
            ["replicas", "updatedReplicas", "readyReplicas"].map(|count| &deployment["status"][count]);
        ensure!(counts == [&spec["replicas"]; 3], "{deployment}");
        Ok(())
    }
}
