//! A status is replaced where the account may `update` it, and patched where it may not.

use anyhow::{Result, ensure};
use serde_json::json;
use tenon_tests::{Installation, Namespace, eventually, files};

use super::RUNNING;
use crate::support::{CLUSTER, converge};

/// The verb and code of each write to a Widget's status.
fn reports(ns: &Namespace, name: &str) -> Result<Vec<String>> {
    let writes = ns.writes()?.into_iter().filter(|it| it.name == name && it.resource == "widgets/status");
    Ok(writes.map(|write| format!("{} {}", write.verb, write.code)).collect())
}

#[test]
fn an_account_without_the_right_to_update_patches_and_is_not_refused_again() -> Result<()> {
    CLUSTER.test("op-status-rights", async |ns| {
        let (tenon, widget) = (Installation::new(&ns).await?, files::policy("widget")?);
        let rights = tenon.authorise("reporter", &widget).await?;
        tenon.put("reporter", json!({"module": tenon.stage(&widget)?})).await?;
        let mut host = tenon.operator()?.spawn()?;
        tenon.until("reporter", RUNNING).await?;
        converge(&ns, "granted", "a").await?;

        for mut role in rights.into_iter().filter(|it| it["rules"].is_array()) {
            for rule in role["rules"].as_array_mut().into_iter().flatten() {
                if rule["resources"] == json!(["widgets/status"]) {
                    rule["verbs"] = json!(["patch"]);
                }
            }
            ns.cluster.apply(&role).await?;
        }
        eventually("the right has gone", async || {
            converge(&ns, "revoked", &fastrand::u64(..).to_string()).await?;
            ensure!(reports(&ns, "revoked")?.contains(&"update 403".into()), "no update was refused");
            Ok(())
        })
        .await?;
        converge(&ns, "later", "a").await?;
        host.stop().await?;
        let mut host = tenon.operator()?.spawn()?;
        converge(&ns, "restarted", "a").await?;
        host.stop().await?;
        for (name, expected) in
            [("granted", "update 200"), ("later", "patch 200"), ("restarted", "patch 200")]
        {
            assert_eq!(reports(&ns, name)?, [expected], "{name}");
        }
        Ok(())
    })
}
