//! The `webapp` policy with the real Deployment controller and garbage collector, on simulated nodes.

use anyhow::Result;
use kube::api::DeleteParams;
use serde_json::{Value, json};
use tenon_tests::{CONFIG_MAP, DEPLOYMENT, Host, Namespace, POD, SERVICE, WEB_APP, condition, files};

use crate::support::CLUSTER;

async fn start(ns: &Namespace, strategy: &str) -> Result<Host> {
    let settings = json!({"cleanupStrategy": strategy});
    ns.host(&[files::policy("webapp")?])?.settings("webapp", &settings)?.start().await
}

pub(crate) fn is_available(app: &Value) -> bool {
    condition(app, "Ready") == "True/Available"
        && app["status"]["observedGeneration"] == app["metadata"]["generation"]
}

async fn until_available(ns: &Namespace, name: &str) -> Result<Value> {
    ns.until(WEB_APP, name, is_available).await
}

async fn put_blog(ns: &Namespace, greeting: &str) -> Result<Value> {
    ns.put(WEB_APP, "blog", json!({"spec": {"image": "blog:1", "config": {"GREETING": greeting}}})).await?;
    until_available(ns, "blog").await
}

/// The resource of each successful write with one of these verbs to a child, in order.
fn written(ns: &Namespace, verbs: &[&str]) -> Result<Vec<String>> {
    let writes = ns.writes()?.into_iter().filter(|write| verbs.contains(&&*write.verb) && write.code < 300);
    let resources = writes.map(|write| write.resource);
    Ok(resources.filter(|resource| resource != "events" && !resource.starts_with("webapps")).collect())
}

#[test]
fn an_app_comes_up_in_order_rolls_out_new_config_and_then_costs_no_write() -> Result<()> {
    CLUSTER.test("webapp-rollout", async |ns| {
        let mut host = start(&ns, "finalizer").await?;
        let app = put_blog(&ns, "hi").await?;
        assert_eq!(app["spec"], json!({"image": "blog:1", "config": {"GREETING": "hi"}}));
        assert_eq!(app["status"]["endpoint"], "blog.webapp-rollout.svc:80");
        assert_eq!(app["status"]["readyReplicas"], 1);

        put_blog(&ns, "bye").await?;
        let pod = &ns.until_count(POD, 1).await?[0];
        assert_eq!(pod["metadata"]["annotations"]["demo.example.com/config-hash"], "18f921d1259e54b8");
        ns.until_event("ServiceApplied", "blog").await?;
        host.until_settled("webapp", &["blog"]).await?;
        host.stop().await?;
        assert_eq!(
            written(&ns, &["create", "patch"])?,
            ["configmaps", "deployments", "services", "configmaps", "deployments"]
        );

        let before = ns.writes()?.len();
        let mut host = start(&ns, "finalizer").await?;
        host.until_settled("webapp", &["blog"]).await?;
        let passes = host.log()?.lines("pass").count();
        ns.patch(WEB_APP, "blog", json!({"metadata": {"labels": {"poked": "true"}}})).await?;
        host.until_logged("pass", passes + 1).await?;
        host.until_settled("webapp", &["blog"]).await?;
        host.stop().await?;
        host.assert_no_diff(&ns, "webapp").await?;
        assert_eq!(ns.writes()?[before..], []);
        Ok(())
    })
}

#[test]
fn cleanup_goes_in_reverse_and_waits_for_a_held_child_even_if_the_app_is_invalid() -> Result<()> {
    CLUSTER.test("webapp-cleanup", async |ns| {
        let mut host = start(&ns, "finalizer").await?;
        put_blog(&ns, "hi").await?;
        ns.patch(DEPLOYMENT, "blog", json!({"metadata": {"finalizers": ["example.com/hold"]}})).await?;
        ns.patch(WEB_APP, "blog", json!({"spec": {"image": ""}})).await?;
        ns.delete(WEB_APP, "blog").await?;
        ns.until_event("DeploymentDeleted", "blog").await?;
        ns.until(WEB_APP, "blog", |app| condition(app, "Progressing") == "True/Deleting").await?;
        host.until_settled("webapp", &["blog"]).await?;
        assert_eq!(ns.find(SERVICE, "blog").await?, None);
        ns.get(CONFIG_MAP, "blog-config").await?;

        ns.patch(DEPLOYMENT, "blog", json!({"metadata": {"finalizers": null}})).await?;
        ns.until_gone(WEB_APP, "blog").await?;
        ns.until_count(POD, 0).await?;
        host.stop().await?;
        assert_eq!(written(&ns, &["delete"])?, ["services", "deployments", "configmaps"]);
        Ok(())
    })
}

#[test]
fn an_app_deleted_with_orphaning_leaves_its_children() -> Result<()> {
    CLUSTER.test("webapp-orphans", async |ns| {
        let mut host = start(&ns, "finalizer").await?;
        put_blog(&ns, "hi").await?;
        ns.delete_with(WEB_APP, "blog", &DeleteParams::orphan()).await?;
        ns.until_gone(WEB_APP, "blog").await?;
        host.stop().await?;
        for (kind, name) in [(CONFIG_MAP, "blog-config"), (DEPLOYMENT, "blog"), (SERVICE, "blog")] {
            assert_eq!(ns.get(kind, name).await?["metadata"].get("ownerReferences"), None);
        }
        Ok(())
    })
}

#[test]
fn after_a_switch_to_owner_references_the_finalizer_goes_and_the_collector_cleans_up() -> Result<()> {
    CLUSTER.test("webapp-switch", async |ns| {
        let mut host = start(&ns, "finalizer").await?;
        assert_eq!(put_blog(&ns, "hi").await?["metadata"]["finalizers"], json!(["demo.example.com/webapp"]));
        host.stop().await?;

        let mut host = start(&ns, "owner-reference").await?;
        ns.until(WEB_APP, "blog", |app| app["metadata"]["finalizers"].is_null()).await?;
        ns.delete_with(WEB_APP, "blog", &DeleteParams::foreground()).await?;
        ns.until_gone(WEB_APP, "blog").await?;
        for kind in [SERVICE, DEPLOYMENT, CONFIG_MAP] {
            ns.until_count(kind, 0).await?;
        }
        host.stop().await?;
        assert_eq!(written(&ns, &["delete"])?, [""; 0]);
        Ok(())
    })
}

#[test]
fn an_invalid_app_is_told_why_and_holds_up_no_other() -> Result<()> {
    CLUSTER.test("webapp-invalid", async |ns| {
        let _host = start(&ns, "finalizer").await?;
        ns.put(WEB_APP, "bad", json!({"spec": {"image": "bad:1", "replicas": 101}})).await?;
        let event = ns.until_event("ValidationFailed", "bad").await?;
        assert_eq!(
            [&event["type"], &event["message"]],
            ["Warning", "spec.replicas is 101, expected 0 to 100"]
        );

        let example = files::repository_documents(&["guests/webapp/example.yaml"])?.remove(0);
        ns.put(WEB_APP, "blog", example).await?;
        assert_eq!(until_available(&ns, "blog").await?["status"]["readyReplicas"], 2);
        let bad = ns.get(WEB_APP, "bad").await?;
        assert_eq!((bad.get("status"), bad["metadata"].get("finalizers")), (None, None));
        assert_eq!(ns.list(CONFIG_MAP).await?.len(), 1);

        ns.patch(WEB_APP, "bad", json!({"spec": {"replicas": 0}})).await?;
        until_available(&ns, "bad").await.map(drop)
    })
}
