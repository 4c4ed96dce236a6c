//! The first screen, from an empty cluster through an outage.

use anyhow::Result;
use serde_json::json;
use tenon_devcluster::ControlPlane;
use tenon_tests::{Cluster, Console, Installation, POLICY, block_on, files};

use super::browser::Browser;
use crate::support::{STUNT_CRD, WIDGET_CRDS, converge, put_stunt};

#[test]
fn one_open_page_follows_the_installation_the_policies_and_an_outage() -> Result<()> {
    block_on(async {
        let crds = files::repository_documents(&[WIDGET_CRDS, STUNT_CRD])?;
        let cluster =
            Cluster::unaudited(ControlPlane::builder().crds(crds).controller_manager(false)).await?;
        let (ns, home) = (cluster.namespace("shop").await?, cluster.namespace("shop-host").await?);
        let mut console = Console::start(&home, cluster.kubeconfig()).await?;
        let mut browser = Browser::start(&ns, &console.url).await?;
        browser.open("").await?;
        let page =
            browser.shows(&["Tenon is not installed", "tenon deploy", "tenon init", "tenon new"]).await?;
        assert!(!page.contains("cannot be reached"), "{page}");
        browser.look("empty").await?;
        browser.evaluate("window.wasNeverReloaded = true").await?;

        for crd in Installation::crds()? {
            cluster.apply(&crd).await?;
        }
        browser.shows(&["There are no policies yet"]).await?;
        let tenon = Installation::new(&ns).await?;
        let _host = tenon.operator()?.spawn()?;
        tenon.deploy("a-widget", &files::policy("widget")?, json!({})).await?;
        tenon.deploy("b-stunts", &files::fixture("unruly")?, json!({})).await?;
        converge(&ns, "web", "one").await?;
        put_stunt(&ns, "fine", "behave").await?;
        browser
            .shows(&[
                "a-widget ✓ Running 0.1.0 1 0",
                "b-stunts ✓ Running",
                "Hosts in shop-host",
                "shop ✓ Live",
            ])
            .await?;

        browser.evaluate("document.querySelector('#policy-b-stunts a').focus()").await?;
        put_stunt(&ns, "broken", "panic").await?;
        tenon.put("c-lost", json!({"module": {"file": {"path": "absent.wasm"}}})).await?;
        converge(&ns, "blog", "two").await?;
        browser
            .shows(&[
                "c-lost",
                "Stalled",
                "b-stunts shop/broken:",
                "Degraded",
                "a-widget ✓ Running 0.1.0 2 0",
            ])
            .await?;
        assert_eq!(browser.evaluate("document.activeElement.innerText").await?, "b-stunts");
        browser.look("policies").await?;

        cluster.stop_api_server().await;
        browser.shows(&["The cluster cannot be reached", "a-widget ✓ Running 0.1.0 2 0"]).await?;
        browser.look("outage").await?;
        cluster.start_api_server().await?;
        ns.patch(POLICY, "a-widget", json!({"spec": {"state": "Paused"}})).await?;
        browser
            .until("it recovers", |page| {
                page.contains("a-widget – Paused") && !page.contains("cannot be reached")
            })
            .await?;
        assert_eq!(browser.evaluate("window.wasNeverReloaded").await?, true);

        browser.click("b-stunts").await?;
        browser
            .shows(&[
                "Failing objects",
                "shop/broken",
                "Rights",
                "the ServiceAccount b-stunts",
                "stunts.test.example.com in shop",
                "Conditions",
            ])
            .await?;
        browser.look("policy").await?;
        console.process.stop().await?;
        browser.shows(&["The console does not answer"]).await.map(drop)
    })
}
