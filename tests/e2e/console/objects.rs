//! Finding an object, following its passes, pausing it and recording it.

use anyhow::{Result, ensure};
use serde_json::json;
use tenon_tests::{WIDGET, eventually, files};

use super::Scene;
use crate::support::{CLUSTER, converge, put_widget, until_widget};

const MARKUP: &str = "<img src=x onerror=alert(1)>";

#[test]
fn an_object_is_found_followed_paused_and_recorded_and_its_data_stays_text() -> Result<()> {
    CLUSTER.test("ui-objects", async |ns| {
        let mut scene = Scene::start(&ns).await?;
        scene.tenon.deploy(&ns.name, &files::policy("widget")?, json!({})).await?;
        for name in ["a-checkout", "blog", "checkout"] {
            converge(&ns, name, "one").await?;
        }
        let browser = &mut scene.browser;
        browser.open("objects?policy=ui-objects").await?;
        browser.shows(&["3 objects were found"]).await?;
        browser.fill("name", " Checkout").await?;
        converge(&ns, "cart", "one").await?;
        browser.shows(&["4 objects were found"]).await?;
        browser.click("Find").await?;
        browser.shows(&["2 objects were found", "ui-objects/checkout", "ui-objects/a-checkout"]).await?;
        browser.look("objects").await?;

        browser.click("ui-objects/checkout").await?;
        browser
            .shows(&["Reads", "Owns ConfigMap ui-objects/checkout", "Wrote", "+ create ConfigMap"])
            .await?;
        browser.click("What it read, called, logged and planned").await?;
        converge(&ns, "checkout", &format!("{MARKUP}\u{202e}")).await?;
        let change = format!(r#"~ data.value: "one" -> "{MARKUP}\u{{202e}}""#);
        browser
            .shows(&["Woken by: Widget ui-objects/checkout changed", &change, "planned apply ConfigMap"])
            .await?;
        assert_eq!(browser.evaluate("document.querySelectorAll('main img').length").await?, 0);
        browser.look("object").await?;

        browser.click("Pause…").await?;
        browser.shows(&["tenon.dev/paused", "The edit for Git"]).await?;
        browser.click("Pause Widget ui-objects/checkout").await?;
        browser.click("Watch it take effect").await?;
        browser.shows(&["Paused", "Resume…"]).await?;
        assert_eq!(ns.get(WIDGET, "checkout").await?["metadata"]["annotations"]["tenon.dev/paused"], "true");
        put_widget(&ns, "checkout", "two").await?;
        browser.click("Resume…").await?;
        browser.click("Resume Widget ui-objects/checkout").await?;
        browser.click("Watch it take effect").await?;
        until_widget(&ns, "checkout", "two").await?;

        browser.click("Record a pass…").await?;
        browser.shows(&["any Secrets"]).await?;
        browser.click("Record a pass of Widget ui-objects/checkout").await?;
        let file = browser.dir.path().join("ui-objects-pass.json");
        eventually("the recording is saved", async || {
            ensure!(file.metadata()?.len() > 0, "it is empty");
            Ok(())
        })
        .await?;
        assert!(
            scene.tenon.tenon(["replay".as_ref(), file.as_os_str()]).await?.contains("The plan is the same")
        );

        scene.open("/object?key=%3Cb%3E/..").await?;
        scene.browser.shows(&["“<b>/..” is not NAMESPACE/NAME or NAME"]).await.map(drop)
    })
}
