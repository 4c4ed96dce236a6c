//! Signatures by the real cosign, in both of its formats.

use std::{fs, process::Command};

use anyhow::Result;
use serde_json::json;
use tenon_tests::{
    Refusal, Registry, block_on, files,
    registry::{Access, KeyPair, SignatureFormat},
};

use super::{digest, inspect, loads, manifest, put_manifest, with_widget};

pub(super) fn trusting(registry: &Registry, reference: &str, keys: &[&KeyPair]) -> Result<Command> {
    let mut command = inspect(registry, reference)?;
    for pair in keys {
        command.arg("--cosign-key").arg(&pair.public);
    }
    Ok(command)
}

async fn only_a_trusted_signature_of_this_manifest_counts(format: SignatureFormat) -> Result<()> {
    let (registry, pinned) = with_widget(Access::Open).await?;
    let (ours, theirs) = (registry.key_pair("ours").await?, registry.key_pair("theirs").await?);
    let tag = registry.reference("widget:1");
    let refused =
        async |cause| Refusal::of(trusting(&registry, &tag, &[&ours])?).await?.names(&[&tag, cause]);
    refused("has no cosign signature").await?;

    if format == SignatureFormat::Bundle {
        fs::write(registry.dir().join("scan.json"), r#"{"passed": false}"#)?;
        let attest = [
            "attest",
            "--new-bundle-format",
            "--type=https://example.com/scan",
            "--predicate=scan.json",
            &pinned,
        ];
        registry.cosign_with(&ours, &attest).await?;
        refused("has no cosign signature").await?;
    }

    registry.sign(&pinned, &theirs, format).await?;
    refused("not signed by a trusted key").await?;
    loads(trusting(&registry, &tag, &[&ours, &theirs])?).await?;

    // The tag moves to another manifest, and the signatures are copied to where that one's would be.
    let mut other = manifest(&registry, "1").await?;
    other["annotations"] = json!({"another": "artifact"});
    let other = put_manifest(&registry, "1", &other).await?;
    let suffix = if format == SignatureFormat::Tag { ".sig" } else { "" };
    let place = |pinned| anyhow::Ok(digest(pinned)?.replace(':', "-") + suffix);
    put_manifest(&registry, &place(&other)?, &manifest(&registry, &place(&pinned)?).await?).await?;
    Refusal::of(trusting(&registry, &tag, &[&theirs])?).await?.names(&["made for another artifact"])?;
    loads(trusting(&registry, &pinned, &[&theirs])?).await?;

    let mut file = registry.tenon(&["inspect"])?;
    file.arg(files::policy("widget")?).arg("--cosign-key").arg(&ours.public);
    Refusal::of(file).await?.names(&["a file has no signature"])
}

#[test]
fn signatures_under_a_tag_are_verified() -> Result<()> {
    block_on(only_a_trusted_signature_of_this_manifest_counts(SignatureFormat::Tag))
}

#[test]
fn signatures_in_bundles_are_verified() -> Result<()> {
    block_on(only_a_trusted_signature_of_this_manifest_counts(SignatureFormat::Bundle))
}
