//! The CRD that each language makes of the same types, on a real API server.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tenon_tests::Kind;

use super::Project;
use crate::support::{CLUSTER, shipped_crds};

/// Builds a project and installs its `Sample`, whose group is named after the language.
pub(super) fn check(project: &Project, language: &str) -> Result<()> {
    project.run(&["build"])?;
    let group = format!("{language}.example.com");
    let crd = shipped_crds(&project.module())?.into_iter().find(|crd| crd["spec"]["group"] == group);
    let crd = crd.context("the module has no CRD for Sample")?;
    let sample = Kind::new(format!("{group}/v1").leak(), "Sample", "samples");
    CLUSTER.test(&format!("{language}-types"), async |ns| {
        let stored = ns.cluster.apply(&crd).await?;
        is_described(&stored["spec"]);

        let least = ns.put(sample, "least", json!({"spec": {"title": "a"}})).await?;
        let defaults = json!({"title": "a", "replicas": 1, "mode": "safe", "disk": {"sizeGb": 10}});
        assert_eq!(least["spec"], defaults);
        let nulls = json!({"spec": {"note": null, "fallback": null, "disk": {"sizeGb": null}}});
        assert_eq!(ns.patch(sample, "least", nulls).await?["spec"], defaults);

        let mut most = json!({
            "title": "a", "replicas": 0, "note": "", "mode": "fast", "fallback": "safe",
            "disk": {"sizeGb": 1, "storageClass": "ssd"}, "spares": {"b": {}}, "ports": [80, "http"],
            "tags": ["a", "b"], "source": {"type": "image", "reference": "a:1"}, "extra": {"any": [{"thing": 1}]},
        });
        let stored = ns.put(sample, "most", json!({"spec": most})).await?;
        most["spares"]["b"]["sizeGb"] = 10.into();
        assert_eq!(stored["spec"], most);
        let ready = json!({"conditions": [{"type": "Ready", "status": "True", "reason": "Fine"}]});
        assert_eq!(ns.patch_status(sample, "most", ready.clone()).await?["status"], ready);

        for (change, field) in [
            (json!({"title": null}), "spec.title"),
            (json!({"title": "A"}), "spec.title"),
            (json!({"replicas": -1}), "spec.replicas"),
            (json!({"mode": "slow"}), "spec.mode"),
            (json!({"fallback": "slow"}), "spec.fallback"),
            (json!({"disk": {"sizeGb": 0}}), "spec.disk.sizeGb"),
            (json!({"spares": {"b": {"sizeGb": "big"}}}), "spec.spares.b.sizeGb"),
            (json!({"ports": [true]}), "spec.ports[0]"),
            (json!({"tags": ["a", "a"]}), "spec.tags[1]"),
            (json!({"source": {"type": "git"}}), "spec.source"),
        ] {
            let refusal = ns.patch(sample, "most", json!({"spec": change})).await.err();
            let refusal = format!("{:#}", refusal.with_context(|| format!("{change} was accepted"))?);
            assert!(refusal.contains(field), "{change}: {refusal}");
        }
        Ok(())
    })
}

fn is_described(spec: &Value) {
    let names = [&spec["names"]["shortNames"][0], &spec["names"]["categories"][0]];
    assert_eq!(names, ["smp", "samples-of-types"]);
    let version = &spec["versions"][0];
    let size = json!({"name": "Size", "type": "integer", "jsonPath": ".spec.disk.sizeGb"});
    assert_eq!(version["additionalPrinterColumns"][0], size);
    let fields = &version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"];
    assert_eq!(fields["title"]["description"], "What to call it.");
    assert_eq!(fields["disk"]["description"], "Where the data goes.");
}
