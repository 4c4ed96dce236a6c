//! Modules in a real registry, through `tenon push`, `inspect` and `run`.

mod front;
mod quota;
mod signatures;

use std::{fs, os::unix::fs::symlink, process::Command};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tenon_tests::{
    Refusal, Registry, block_on, files, http_client,
    registry::{Access, stdout},
};

use crate::support::{CLUSTER, converge};

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const ACCEPT: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json";

/// A registry that holds `widget:1`, and that module's pinned reference.
async fn with_widget(access: Access) -> Result<(Registry, String)> {
    let registry = Registry::start(access).await?;
    let pinned = registry.push(&files::policy("widget")?, "widget:1").await?;
    Ok((registry, pinned))
}

fn digest(pinned: &str) -> Result<&str> {
    Ok(pinned.split_once('@').context("the reference has no digest")?.1)
}

fn inspect(registry: &Registry, reference: &str) -> Result<Command> {
    registry.tenon(&["inspect", "-o", "json", &format!("oci://{reference}")])
}

/// Returns the digest of the module's bytes.
async fn loads(inspect: Command) -> Result<Value> {
    let manifest: Value = serde_json::from_str(&stdout(inspect).await?)?;
    ensure!(manifest["name"] == "widget", "{manifest}");
    Ok(manifest["digest"].clone())
}

fn manifest_url(registry: &Registry, version: &str) -> String {
    format!("http://{}/v2/widget/manifests/{version}", registry.address())
}

async fn manifest(registry: &Registry, version: &str) -> Result<Value> {
    let request = http_client()?.get(manifest_url(registry, version)).header("accept", ACCEPT);
    Ok(request.send().await?.error_for_status()?.json().await?)
}

/// Returns its pinned reference.
async fn put_manifest(registry: &Registry, tag: &str, manifest: &Value) -> Result<String> {
    let media_type = manifest["mediaType"].as_str().unwrap_or(MANIFEST);
    let request = http_client()?.put(manifest_url(registry, tag)).header("content-type", media_type);
    let response = request.body(manifest.to_string()).send().await?.error_for_status()?;
    Ok(registry.reference(&format!("widget@{}", response.headers()["docker-content-digest"].to_str()?)))
}

#[test]
fn a_pushed_module_is_pulled_by_tag_and_by_digest() -> Result<()> {
    block_on(async {
        let (registry, pinned) = with_widget(Access::Open).await?;
        let stored = manifest(&registry, digest(&pinned)?).await?;
        assert_eq!(stored["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
        let layer = &stored["layers"][0];
        assert_eq!(layer["mediaType"], "application/wasm");
        let file = registry.blob_file(layer["digest"].as_str().context("no digest")?)?;
        assert!(fs::read(file)? == fs::read(files::policy("widget")?)?);
        for reference in [&registry.reference("widget:1"), &pinned] {
            assert_eq!(loads(inspect(&registry, reference)?).await?, layer["digest"]);
        }

        let source = format!("oci://{pinned}");
        let copy = stdout(registry.tenon(&["push", &source, &registry.reference("a/copy")])?).await?;
        assert_eq!(digest(copy.trim_end())?, digest(&pinned)?);
        assert!(stdout(registry.tenon(&["crds", &source])?).await?.contains("widgets.bench.example.com"));
        Ok(())
    })
}

#[test]
fn a_module_runs_from_a_registry() -> Result<()> {
    CLUSTER.test("run-pulled", async |ns| {
        let (registry, pinned) = with_widget(Access::Open).await?;
        let mut host =
            ns.host(&[])?.args([&format!("oci://{pinned}"), "--plain-http", registry.address()]).spawn()?;
        host.until_logged("policy running", 1).await?;
        drop(registry);
        converge(&ns, "one", "pulled").await?;
        host.stop().await
    })
}

#[test]
fn credentials_come_from_dockers_configuration_and_its_helpers() -> Result<()> {
    block_on(async {
        let (registry, pinned) = with_widget(Access::Password).await?;
        loads(inspect(&registry, &pinned)?).await?;

        let config = registry.dir().join("docker/config.json");
        fs::write(&config, registry.docker_config("wrong-horse"))?;
        Refusal::of(inspect(&registry, &pinned)?).await?.names(&[
            &pinned,
            "refused the credentials",
            "401",
        ])?;
        fs::remove_file(&config)?;
        Refusal::of(inspect(&registry, &pinned)?).await?.names(&["wants credentials"])?;

        fs::write(&config, json!({"credHelpers": {registry.address(): "desk"}}).to_string())?;
        let helped = || {
            let mut command = inspect(&registry, &pinned)?;
            command.env("PATH", registry.dir());
            anyhow::Ok(command)
        };
        Refusal::of(helped()?).await?.names(&["config.json", "docker-credential-desk", "cannot run"])?;
        // The helper is a shell, so its argument `get` names a script in the working directory.
        symlink("/bin/sh", registry.dir().join("docker-credential-desk"))?;
        let answer = json!({"Username": Registry::USER, "Secret": Registry::PASSWORD});
        let script = format!("read -r server; test \"$server\" = {} && echo '{answer}'", registry.address());
        fs::write(registry.dir().join("get"), script)?;
        loads(helped()?).await.map(drop)
    })
}

#[test]
fn tls_is_verified_and_never_dropped_unasked() -> Result<()> {
    block_on(async {
        let (registry, pinned) = with_widget(Access::Tls).await?;
        loads(inspect(&registry, &pinned)?).await?;

        let stranger = Registry::start(Access::Tls).await?;
        Refusal::of(inspect(&stranger, &pinned)?).await?.names(&["certificate"])?;
        let plain = Registry::start(Access::Open).await?;
        Refusal::of(inspect(&plain, &pinned)?).await?.names(&["SSL_CERT_FILE"])?;
        Refusal::of(inspect(&registry, &plain.reference("widget:1"))?).await?.names(&["--plain-http"])
    })
}

#[test]
fn what_is_not_a_sound_module_is_refused_with_its_cause() -> Result<()> {
    block_on(async {
        let (registry, pinned) = with_widget(Access::Open).await?;
        let refused = async |reference: &str, cause: &str| {
            Refusal::of(inspect(&registry, reference)?).await?.names(&[reference, cause])
        };
        fs::write(registry.dir().join("empty.wasm"), b"\0asm\x01\0\0\0")?;
        let push = registry.tenon(&["push", "empty.wasm", &registry.reference("widget:2")])?;
        Refusal::of(push).await?.names(&["empty.wasm"])?;
        refused(&registry.reference("widget:2"), "not found").await?;

        let mut elsewhere = inspect(&registry, &pinned)?;
        elsewhere.args(["--allow-registry", &registry.reference("wid")]);
        Refusal::of(elsewhere).await?.names(&["not in an allowed registry"])?;

        let good = manifest(&registry, "1").await?;
        for (field, value, cause) in [
            ("size", json!((64 << 20) + 1), "too large"),
            ("size", json!(1000), "more than 1000 bytes"),
            ("mediaType", json!("application/vnd.oci.image.layer.v1.tar+gzip"), "not a Wasm artifact"),
        ] {
            let mut bad = good.clone();
            bad["layers"][0][field] = value;
            refused(&put_manifest(&registry, "bad", &bad).await?, cause).await?;
        }

        let layer = registry.blob_file(good["layers"][0]["digest"].as_str().context("no digest")?)?;
        let mut bytes = fs::read(&layer)?;
        bytes[100] ^= 1;
        fs::write(layer, bytes)?;
        refused(&pinned, "the layer is corrupt").await?;
        fs::write(registry.blob_file(digest(&pinned)?)?, format!("{good} "))?;
        refused(&registry.reference("widget:1"), "the manifest is corrupt").await?;
        refused(&pinned, "the manifest is corrupt").await
    })
}
