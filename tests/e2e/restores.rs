//! etcd is restored from a snapshot under running hosts. Those of one test share a control plane and its restore.

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use serde_json::{Value, json};
use tenon_devcluster::{ControlPlane, Revision};
use tenon_tests::{CONFIG_MAP, Cluster, Host, Installation, Namespace, POLICY, WIDGET, block_on, files};

use crate::support::{
    WENT_BACK, WIDGET_CRDS, converge, numbered, put_widgets, start_widget, until_all_widgets, until_widget,
};

/// With no garbage collector, whatever happens to a ConfigMap is the host's doing or the test's.
async fn start() -> Result<Cluster> {
    let crds = [files::repository_documents(&[WIDGET_CRDS])?, Installation::crds()?].concat();
    Cluster::start(ControlPlane::builder().crds(crds).controller_manager(false)).await
}

/// A host with Widgets, some of whose history is lost.
struct Witness {
    ns: Namespace,
    host: Host,
    names: Vec<String>,
    /// The children in the snapshot.
    saved: Vec<Value>,
}

impl Witness {
    async fn start(cluster: &Cluster, name: &str) -> Result<Self> {
        let (ns, names) = (cluster.namespace(name).await?, numbered("w", 10));
        put_widgets(&ns, &names, "saved").await?;
        let host = start_widget(&ns).await?;
        converge(&ns, "deleted", "saved").await?;
        Ok(Self { saved: until_all_widgets(&ns).await?, ns, host, names })
    }

    async fn live_on(&mut self) -> Result<()> {
        self.ns.delete(WIDGET, "deleted").await?;
        put_widgets(&self.ns, &self.names, "lost").await?;
        converge(&self.ns, "created", "lost").await?;
        self.ns.delete(CONFIG_MAP, "deleted").await?;
        until_all_widgets(&self.ns).await?;
        self.host.until_settled("widget", &self.names).await
    }

    /// Checks that the host has left the restored children alone, and works from the restored Widgets.
    async fn ensure_recovers(&mut self) -> Result<()> {
        let Self { ns, host, names, saved } = self;
        host.until_logged(WENT_BACK, 1).await?;
        converge(ns, "zz-later", "new").await?;
        host.until_settled("widget", &["zz-later"]).await?;
        let children = until_all_widgets(ns).await?;
        ensure!(children[..children.len() - 1] == saved[..], "{} has {children:?}", ns.name);

        for name in ["w0", "deleted"] {
            ns.delete(CONFIG_MAP, name).await?;
            let child = ns.until(CONFIG_MAP, name, |_| true).await?;
            ensure!(child["data"]["value"] == "saved", "it came back as {child}");
        }
        // A host that remembered writing this value would see no need to write it again.
        put_widgets(ns, names, "lost").await?;
        converge(ns, "created", "lost").await?;
        until_all_widgets(ns).await?;
        host.stop().await
    }
}

/// An operator whose policy gets another module in the lost history.
struct Upgraded {
    tenon: Installation,
    _host: Host,
}

impl Upgraded {
    const POLICY: &str = "restored";

    async fn start(cluster: &Cluster) -> Result<Self> {
        let tenon = Installation::new(&cluster.namespace("operator").await?).await?;
        let host = tenon.operator()?.spawn()?;
        tenon.deploy(Self::POLICY, &files::policy("widget")?, json!({})).await?;
        converge(&tenon.work, "w", "saved").await?;
        tenon.until(Self::POLICY, "True/Running").await?;
        Ok(Self { tenon, _host: host })
    }

    async fn live_on(&self) -> Result<()> {
        self.tenon.deploy(Self::POLICY, &files::fixture("widget-next")?, json!({})).await?;
        converge(&self.tenon.work, "w", "lost").await?;
        self.tenon.work.until(CONFIG_MAP, "w", |child| child["data"]["upper"] == "LOST").await?;
        self.tenon.until(Self::POLICY, "True/Running").await.map(drop)
    }

    async fn ensure_recovers(&self) -> Result<()> {
        let ns = &self.tenon.work;
        until_widget(ns, "w", "saved").await?;
        converge(ns, "w", "new").await?;
        ns.until(CONFIG_MAP, "w", |child| child["data"] == json!({"value": "new"})).await?;
        let policy = self.tenon.until(Self::POLICY, "True/Running").await?;
        ensure!(policy["status"]["active"]["version"] == "0.1.0", "it is {policy}");

        // This edit has the generation that the lost one had.
        ns.patch(POLICY, Self::POLICY, json!({"spec": {"state": "Paused"}})).await?;
        self.tenon.until(Self::POLICY, "True/Paused").await.map(drop)
    }
}

#[test]
fn after_a_restore_with_a_bumped_revision_nothing_of_the_lost_history_is_written() -> Result<()> {
    block_on(async {
        let cluster = start().await?;
        let (mut awake, mut paused, operator) = tokio::try_join!(
            Witness::start(&cluster, "awake"),
            Witness::start(&cluster, "paused"),
            Upgraded::start(&cluster)
        )?;
        let snapshot = cluster.snapshot().await?;
        tokio::try_join!(awake.live_on(), paused.live_on(), operator.live_on())?;

        paused.host.freeze()?;
        cluster.restore(&snapshot, Revision::Bumped).await?;
        cluster.start_api_server().await?;
        paused.host.thaw()?;
        tokio::try_join!(awake.ensure_recovers(), paused.ensure_recovers(), operator.ensure_recovers())
            .map(drop)
    })
}

#[test]
fn a_restore_that_uses_versions_again_is_noticed_even_by_a_host_that_slept_through_it() -> Result<()> {
    block_on(async {
        let cluster = start().await?;
        let filler = cluster.namespace("filler").await?;
        let names = ["awake", "paused", "overtaken"];
        let (mut witnesses, operator) = tokio::try_join!(
            try_join_all(names.map(|name| Witness::start(&cluster, name))),
            Upgraded::start(&cluster)
        )?;
        let snapshot = cluster.snapshot().await?;
        tokio::try_join!(try_join_all(witnesses.iter_mut().map(Witness::live_on)), operator.live_on())?;
        let lost = filler.version().await?;

        witnesses[1..].iter_mut().try_for_each(|witness| witness.host.freeze())?;
        cluster.restore(&snapshot, Revision::Rewound).await?;
        cluster.start_api_server().await?;
        assert!(filler.version().await? < lost);
        witnesses[1].host.thaw()?;
        witnesses[1].host.until_logged(WENT_BACK, 1).await?;

        // The last host resumes from versions that exist again, and so gets no error and no sign.
        while filler.version().await? < lost {
            filler.create_as("filler", CONFIG_MAP, json!({"metadata": {"generateName": "filler-"}})).await?;
        }
        witnesses[2].host.thaw()?;
        let recovered = try_join_all(witnesses.iter_mut().map(Witness::ensure_recovers));
        tokio::try_join!(recovered, operator.ensure_recovers()).map(drop)
    })
}
