//! A cluster that is incomplete, or goes away. Each test has a control plane of its own.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tenon_devcluster::ControlPlane;
use tenon_tests::{CONFIG_MAP, Cluster, Namespace, WIDGET, block_on, files, text};

use crate::support::{WENT_BACK, WIDGET_CRDS, converge, put_widget, start_widget, until_widget, written};

/// With no garbage collector, whatever happens to a ConfigMap is the host's doing or the test's.
pub(crate) async fn own_namespace(crds: Vec<Value>) -> Result<Namespace> {
    Cluster::start(ControlPlane::builder().crds(crds).controller_manager(false)).await?.namespace("own").await
}

#[test]
fn a_policy_waits_for_a_crd_that_is_installed_late_and_then_outlives_an_api_server_restart() -> Result<()> {
    block_on(async {
        let ns = own_namespace(Vec::new()).await?;
        let mut host = ns.host(&[files::policy("widget")?])?.spawn()?;
        let line = host.until_logged("waiting", 1).await?;
        assert!(line["policy"] == "widget" && text(&line["reason"]).contains("Widget"), "{line}");
        for crd in files::repository_documents(&[WIDGET_CRDS])? {
            ns.cluster.apply(&crd).await?;
        }
        converge(&ns, "old", "before").await?;
        host.until_settled("widget", &["old"]).await?;

        ns.cluster.stop_api_server().await;
        ns.cluster.start_api_server().await?;
        converge(&ns, "new", "after").await?;
        host.until_settled("widget", &["new"]).await?;
        assert_eq!(written(&ns, "old")?, ["configmaps", "widgets/status"]);
        ns.delete(CONFIG_MAP, "old").await?;
        until_widget(&ns, "old", "before").await?;
        host.stop().await
    })
}

#[test]
fn a_default_that_a_crd_gains_is_seen_although_no_object_gets_a_new_version() -> Result<()> {
    block_on(async {
        const SPEC: &str = "/spec/versions/0/schema/openAPIV3Schema/properties/spec";
        let with_value = |value: Value| {
            let mut crd = files::repository_documents(&[WIDGET_CRDS])?.remove(0);
            *crd.pointer_mut(SPEC).context("the CRD has no spec")? =
                json!({"type": "object", "properties": {"value": value}});
            anyhow::Ok(crd)
        };
        let ns = own_namespace(vec![with_value(json!({"type": "string"}))?]).await?;
        ns.put(WIDGET, "w", json!({"spec": {}})).await?;
        let mut host = start_widget(&ns).await?;
        assert!(text(&host.until_logged("pass failed", 1).await?["cause"]).contains("missing field"));

        ns.cluster.apply(&with_value(json!({"type": "string", "default": "given"}))?).await?;
        until_widget(&ns, "w", "given").await?;
        host.stop().await?;
        assert_eq!(host.log()?.lines(WENT_BACK).next(), None);
        Ok(())
    })
}

#[test]
fn an_expired_watch_catches_up_with_changes_and_deletions_in_the_gap() -> Result<()> {
    block_on(async {
        let ns = own_namespace(files::repository_documents(&[WIDGET_CRDS])?).await?;
        let mut host = start_widget(&ns).await?;
        let names = ["bereft", "deleted", "edited", "untouched"];
        for name in names {
            converge(&ns, name, "before").await?;
        }
        host.until_settled("widget", &names).await?;

        let gap = ns.through(ns.cluster.cut_off_clients().await?);
        gap.delete(CONFIG_MAP, "bereft").await?;
        gap.delete(WIDGET, "deleted").await?;
        put_widget(&gap, "edited", "during").await?;
        put_widget(&gap, "added", "during").await?;
        ns.cluster.start_api_server().await?;

        until_widget(&ns, "bereft", "before").await?;
        until_widget(&ns, "edited", "during").await?;
        until_widget(&ns, "added", "during").await?;

        // A host that still believed in the deleted Widget would repair its child along with the other.
        ns.delete(CONFIG_MAP, "deleted").await?;
        ns.delete(CONFIG_MAP, "edited").await?;
        until_widget(&ns, "edited", "during").await?;
        host.until_settled("widget", &names).await?;
        host.stop().await?;
        assert_eq!(host.log()?.lines(WENT_BACK).next(), None);
        for name in ["deleted", "untouched"] {
            assert_eq!(written(&ns, name)?, ["configmaps", "widgets/status"], "{name}");
        }
        Ok(())
    })
}
