//! One module, spread over shards by namespace.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;
use tenon_tests::{Installation, POLICY, files, text};

use super::RUNNING;
use crate::support::{CLUSTER, numbered, put_widgets, until_all_widgets};

#[test]
fn shards_that_split_a_modules_namespaces_handle_each_object_once() -> Result<()> {
    CLUSTER.test("op-split", async |ns| {
        let (tenon, widget, names) =
            (Installation::new(&ns).await?, files::policy("widget")?, numbered("w", 10));
        let mut shards = Vec::new();
        for (shard, namespaces) in [("op-split-east", &["a", "b"][..]), ("op-split-west", &["c"])] {
            let mut own = Vec::new();
            for name in namespaces {
                let namespace = ns.cluster.namespace(&format!("{shard}-{name}")).await?;
                tenon.authorise_in(shard, &widget, &namespace).await?;
                own.push(namespace);
            }
            let namespaces: Vec<_> = own.iter().map(|it| &it.name).collect();
            tenon.put(shard, json!({"module": tenon.stage(&widget)?, "namespaces": namespaces})).await?;
            ns.patch(POLICY, shard, json!({"metadata": {"labels": {"tenon.dev/shard": shard}}})).await?;
            shards.push((shard, tenon.operator_of(shard)?.spawn()?, own));
            tenon.until(shard, RUNNING).await?;
        }
        for namespace in shards.iter().flat_map(|(.., own)| own) {
            put_widgets(namespace, &names, "once").await?;
            until_all_widgets(namespace).await?;
        }
        for (shard, host, own) in &mut shards {
            host.stop().await?;
            let handled: BTreeSet<_> =
                host.log()?.lines("pass").map(|line| text(&line["object"]).to_owned()).collect();
            let expected =
                own.iter().flat_map(|it| names.iter().map(move |name| format!("{}/{name}", it.name)));
            assert_eq!(handled, expected.collect());
            for namespace in own {
                let writes = namespace.writes()?;
                assert_eq!(writes.len(), 2 * names.len());
                assert!(writes.iter().all(|write| write.acting_as.ends_with(*shard)), "{writes:?}");
            }
        }
        Ok(())
    })
}
