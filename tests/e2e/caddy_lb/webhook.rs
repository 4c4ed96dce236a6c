//! The pod-create webhook, called by the API server over TLS.

use std::{fs, path::Path};

use anyhow::{Result, bail, ensure};
use rcgen::{CertifiedKey, KeyPair};
use serde_json::{Value, json};
use tenon_tests::{Host, Namespace, POD, eventually, files, text};

use super::scene::{CONDITIONS, OPT_IN, POLICY, Scene, is_protected, keys};
use crate::support::CLUSTER;

struct Identity(CertifiedKey<KeyPair>);

impl Identity {
    fn new() -> Result<Self> {
        Ok(Self(rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?))
    }

    fn write(&self, dir: &Path) -> Result<()> {
        fs::write(dir.join("tls.crt"), self.0.cert.pem())?;
        Ok(fs::write(dir.join("tls.key"), self.0.signing_key.serialize_pem())?)
    }

    /// Registers the webhook for one namespace, trusting this certificate alone.
    async fn register(&self, ns: &Namespace, address: &str) -> Result<()> {
        let authority = tempfile::NamedTempFile::new()?;
        fs::write(&authority, self.0.cert.pem())?;
        let mut print = Host::command(Path::new(""))?;
        print.arg("webhooks").arg(files::policy(POLICY)?).args(["--name", &ns.name, "--in", &ns.name]);
        print.args(["--url", &format!("https://{address}"), "--ca-file"]).arg(authority.path());
        for configuration in files::parse(&String::from_utf8(print.output()?.stdout)?)? {
            ns.cluster.apply(&configuration).await?;
        }
        Ok(())
    }
}

/// Creates an opted-in Pod, and returns it as first stored, which is before any pass can have seen it.
async fn create(scene: &Scene, app: &str, annotations: Value) -> Result<Value> {
    let mut pod = scene.pod(app);
    pod["metadata"]["labels"][OPT_IN] = "true".into();
    pod["metadata"]["annotations"] = annotations;
    pod["spec"]["schedulingGates"] = json!([{"name": "example.com/wait"}]);
    scene.ns.put(POD, &format!("{app}-{}", fastrand::u64(..)), pod).await
}

async fn until_admitted(scene: &Scene) -> Result<Value> {
    eventually("a new Pod is stored with the key", async || {
        let pod = create(scene, "web", json!({})).await?;
        ensure!(keys(&pod) == scene.key(), "it is {pod}");
        Ok(pod)
    })
    .await
}

async fn refused(scene: &Scene, annotations: Value, cause: &str) -> Result<()> {
    match create(scene, "web", annotations).await {
        Ok(pod) => bail!("it was admitted: {pod}"),
        Err(error) if format!("{error:#}").contains(cause) => Ok(()),
        Err(error) => Err(error),
    }
}

#[test]
fn a_new_pod_is_stored_with_its_key_or_refused_and_a_renewed_certificate_is_picked_up() -> Result<()> {
    CLUSTER.test("caddy-webhook", async |ns| {
        let scene = Scene::new(ns.clone()).await?;
        let (dir, first, renewed) =
            (tempfile::tempdir_in(ns.cluster.dir())?, Identity::new()?, Identity::new()?);
        first.write(dir.path())?;
        let launch = scene.launch(&scene.caddy.url(), json!({}))?;
        let mut host =
            launch.args(["--serve", "127.0.0.1:0", "--serve-tls"]).args([dir.path()]).start().await?;
        let address = text(&host.until_logged("serving", 1).await?["address"]).to_owned();
        scene.put_service().await?;
        first.register(&ns, &address).await?;
        assert!(!is_protected(&until_admitted(&scene).await?));

        let unselected = create(&scene, "other", json!({})).await?;
        assert!(unselected["metadata"]["annotations"][CONDITIONS].is_string(), "{unselected}");
        assert_eq!(keys(&unselected), json!({}));

        let mut expected = scene.key();
        expected["Service/shop/admin"] = "example.com/admin".into();
        let theirs = json!({"expectedFinalizers": {"Service/shop/admin": "example.com/admin"}});
        assert_eq!(keys(&create(&scene, "web", json!({CONDITIONS: theirs.to_string()})).await?), expected);
        refused(&scene, json!({CONDITIONS: "{"}), CONDITIONS).await?;

        // Once the API server rejects the first certificate, only the renewed one can get a Pod admitted.
        renewed.register(&ns, &address).await?;
        eventually("the first certificate is rejected", async || refused(&scene, json!({}), "x509").await)
            .await?;
        renewed.write(dir.path())?;
        until_admitted(&scene).await?;
        host.stop().await
    })
}
