//! Objects from a real Bitflow cluster. Upstream's CRDs no longer install, so these run on ours.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tenon_tests::{BITFLOW_SOURCE, CONFIG_MAP, POD, eventually, files, name, text};

use super::{Bitflow, apply};
use crate::support::CLUSTER;

#[test]
#[ignore = "needs TENON_UPSTREAM"]
fn the_examples_get_the_pod_names_that_the_real_cluster_had() -> Result<()> {
    CLUSTER.test("bitflow-upstream-names", async |ns| {
        for file in ["controller-config", "sources", "step-pre-proc"] {
            apply(&ns, &files::upstream(&format!("bitflow/examples/{file}.yaml"))?).await?;
        }
        let bitflow = Bitflow::start(&ns).await?;
        ns.until_count(BITFLOW_SOURCE, 6).await?;
        let pods = ns.list(POD).await?;
        assert_eq!(
            pods.iter().map(name).collect::<Vec<_>>(),
            ["a-pre-proc-pod-7097b24b", "a-pre-proc-pod-ed34aae5"]
        );
        for pod in &pods {
            let container = &pod["spec"]["containers"][0];
            let url = format!("dynamic://bitflow-controller:8888/dataSources/{}", name(pod));
            assert!(text(&container["command"][2]).contains(&url), "{container}");
            assert!(
                container["env"].to_string().contains(r#"{"name":"HELLO","value":"WORLD"}"#),
                "{container}"
            );
        }
        assert_eq!(bitflow.host.log()?.lines("pass failed").next(), None);
        Ok(())
    })
}

#[test]
#[ignore = "needs TENON_UPSTREAM"]
fn the_whole_pipeline_comes_up() -> Result<()> {
    CLUSTER.test("bitflow-upstream-pipeline", async |ns| {
        ns.put(CONFIG_MAP, "bitflow-config", json!({"data": {"resource.buffer.init": "4"}})).await?;
        for path in
            ["pipeline", "examples/sources.yaml", "examples/step-pre-proc.yaml", "examples/step-brain.yaml"]
        {
            apply(&ns, &files::upstream(&format!("bitflow/{path}"))?).await?;
        }
        let bitflow = Bitflow::start(&ns).await?;
        let expected = [
            ("a-ad-opt", 1),
            ("a-anomaly-detector", 4),
            ("a-brain", 1),
            ("a-influxdb-writer", 1),
            ("a-pre-proc", 4),
        ];
        let expected: Vec<_> = expected.into_iter().flat_map(|(step, count)| vec![step; count]).collect();
        eventually("every step has its pods, and the brain reads all sources", async || {
            let pods = ns.list(POD).await?;
            let steps: Vec<_> =
                pods.iter().map(|pod| text(&pod["metadata"]["labels"]["bitflow-step-name"])).collect();
            ensure!(steps == expected, "the pods belong to {steps:?}");
            let urls: Vec<Value> = serde_json::from_str(&bitflow.get("/dataSources/a-brain-pod").await?.1)?;
            ensure!(urls.len() == 8 + 9, "it reads {urls:?}");
            Ok(())
        })
        .await?;
        assert_eq!(bitflow.host.log()?.lines("pass failed").next(), None);
        Ok(())
    })
}
