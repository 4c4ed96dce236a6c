//! The printed roles come from our own CRDs. They must fit those of the projects that the policies follow.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_tests::{block_on, files, text};

use super::chart::tenon;

#[test]
#[ignore = "needs TENON_UPSTREAM"]
fn printed_roles_name_the_resources_of_upstream_crds() -> Result<()> {
    let sources = [
        ("bitflow", "bitflow/crds"),
        ("nifi", "nifi/nifi.konpyutaika.com_nificlusters.yaml"),
        ("workflow", "workflow/crds"),
    ];
    let has = |list: &Value, item: &Value| list.as_array().is_some_and(|all| all.contains(item));
    block_on(async {
        for (policy, path) in sources {
            let printed =
                tenon("rbac", policy, &["-n", "host", "--service-account", "it", "--in", "work"]).await?;
            let role = printed.iter().filter(|it| it["kind"] == "Role");
            let rules: Vec<_> = role.filter_map(|role| role["rules"].as_array()).flatten().collect();
            let crds = files::documents(&files::upstream(path)?)?;
            assert!(!crds.is_empty(), "{path}");
            for spec in crds.iter().map(|crd| &crd["spec"]) {
                let grants = |resource: &str| {
                    rules.iter().any(|it| {
                        has(&it["apiGroups"], &spec["group"]) && has(&it["resources"], &json!(resource))
                    })
                };
                let plural = text(&spec["names"]["plural"]);
                assert!(grants(plural) && spec["scope"] == "Namespaced", "{plural}");
                // Old CRDs declare subresources for all versions at once.
                let has_status =
                    [spec, &spec["versions"][0]].iter().any(|it| it["subresources"]["status"].is_object());
                assert!(has_status || !grants(&format!("{plural}/status")), "{plural} has no /status");
            }
        }
        Ok(())
    })
}
