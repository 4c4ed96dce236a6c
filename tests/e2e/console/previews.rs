//! Diffs from the console.

use anyhow::Result;
use serde_json::json;
use tenon_tests::{
    CONFIG_MAP, Console, WIDGET, files,
    registry::{Access, Registry},
};
use tokio::net::TcpListener;

use super::{Scene, browser::Browser};
use crate::support::{CLUSTER, converge};

#[test]
fn a_chosen_module_is_diffed_and_a_bad_choice_is_named() -> Result<()> {
    CLUSTER.test("ui-preview", async |ns| {
        let mut scene = Scene::start(&ns).await?;
        scene.tenon.deploy(&ns.name, &files::policy("widget")?, json!({})).await?;
        for (name, value) in [("blog", "two words"), ("web", "one")] {
            converge(&ns, name, value).await?;
        }
        scene.open("").await?;
        scene.browser.shows(&["Running"]).await?;
        let (before, browser) = (ns.list(CONFIG_MAP).await?, &mut scene.browser);
        let deletion = [
            "1 to delete",
            "would not start",
            "0.1.0",
            "0.1.1",
            "delete configmaps",
            "Deletions",
            "- delete ConfigMap ui-preview/blog",
        ];
        for (file, reference, expected) in [
            (None, "", &["No changes.", "stays at 0.1.0"][..]),
            (Some(files::repository("LICENSE")), "", &["LICENSE: ", "WebAssembly"]),
            (None, "no reference", &["That cannot be previewed", "no reference"]),
            (Some(files::fixture("widget-faulty")?), "", &deletion),
        ] {
            browser.open("preview?policy=ui-preview").await?;
            browser.shows(&["A module file"]).await?;
            browser.fill("reference", reference).await?;
            match file {
                Some(file) => browser.choose_file(&file).await?,
                None if reference.is_empty() => browser.look("preview-form").await?,
                None => {}
            }
            browser.click("Preview").await?;
            browser.shows(expected).await?;
        }
        browser.look("preview").await?;
        assert_eq!(ns.list(CONFIG_MAP).await?, before);
        Ok(())
    })
}

#[test]
fn a_preview_that_hangs_is_stopped_and_the_next_pulls_its_module_from_a_registry() -> Result<()> {
    CLUSTER.test("ui-reference", async |ns| {
        let (registry, listener) =
            (Registry::start(Access::Open).await?, TcpListener::bind("127.0.0.1:0").await?);
        let silent = listener.local_addr()?.to_string();
        let reference = registry.push(&files::policy("widget")?, "widget:1").await?;
        ns.put(WIDGET, "web", json!({"spec": {"value": "one"}})).await?;
        let flags = ["--plain-http", registry.address(), "--plain-http", &silent];
        let console = Console::start_with(&ns, ns.cluster.kubeconfig(), &flags).await?;
        let mut browser = Browser::start(&ns, &console.url).await?;
        let preview = async |browser: &mut Browser, reference: &str| {
            browser.open("preview").await?;
            browser.shows(&["A module file"]).await?;
            browser.evaluate("document.querySelector('select').value = ''").await?;
            browser.fill("reference", reference).await?;
            browser.fill("namespace", &ns.name).await?;
            browser.click("Preview").await
        };

        preview(&mut browser, &format!("{silent}/widget:1")).await?;
        browser.shows(&["Fetching and compiling the module"]).await?;
        browser.click("Stop").await?;
        browser.shows(&["preview was stopped"]).await?;
        preview(&mut browser, &reference).await?;
        browser.shows(&["ConfigMap ui-reference/web"]).await.map(drop)
    })
}
