//! `exec` plugins.

use std::{
    fs,
    path::Path,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use anyhow::{Result, ensure};
use k8s_openapi::jiff::Timestamp;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};
use tenon_devcluster::ControlPlane;
use tenon_tests::{
    Cluster, Installation, LEASE, Namespace, Refusal, block_on, eventually, files, registry::stdout, text,
};

use super::{admin, diff, save};
use crate::support::{CLUSTER, WIDGET_CRDS, converge};

const API_VERSION: &str = "client.authentication.k8s.io/v1";
const LIFETIME: Duration = Duration::from_secs(6);

/// A kubeconfig whose plugin is a shell script, with `file` in `$FILE`.
fn with_plugin(ns: &Namespace, script: &str, file: &Path) -> Result<Value> {
    let mut kubeconfig = admin(ns)?;
    kubeconfig["users"][0]["user"] = json!({"exec": {
        "apiVersion": API_VERSION, "command": "/bin/sh", "args": ["-c", script],
        "env": [{"name": "FILE", "value": file}], "interactiveMode": "IfAvailable", "provideClusterInfo": true,
    }});
    Ok(kubeconfig)
}

fn credential(status: &Value) -> Value {
    json!({"apiVersion": API_VERSION, "kind": "ExecCredential", "status": status})
}

#[test]
fn a_command_runs_its_plugin_once_and_says_why_that_fails() -> Result<()> {
    CLUSTER.test("exec-token", async |ns| {
        let (runs, plain) = (ns.cluster.dir().join("exec-token-runs"), admin(&ns)?);
        let token = &plain["users"][0]["user"];
        let script = format!(r#"echo "$KUBERNETES_EXEC_INFO" >> "$FILE"; echo '{}'"#, credential(token));
        stdout(diff(&ns, &with_plugin(&ns, &script, &runs)?)?).await?;
        // A second line would not parse.
        let told: Value = serde_json::from_slice(&fs::read(&runs)?)?;
        assert_eq!(told["spec"], json!({"interactive": false, "cluster": plain["clusters"][0]["cluster"]}));

        for (script, cause) in [
            ("exit 3", "/bin/sh failed (exit status: 3)"),
            ("echo hello", "printed no ExecCredential"),
            (r#"echo '{"status": {}}'"#, "neither a token nor a certificate"),
        ] {
            Refusal::of(diff(&ns, &with_plugin(&ns, script, &runs)?)?).await?.names(&[cause])?;
        }
        let mut absent = with_plugin(&ns, "", &runs)?;
        let exec = &mut absent["users"][0]["user"]["exec"];
        (exec["command"], exec["installHint"]) = (json!(runs.with_extension("absent")), "ask Ada".into());
        Refusal::of(diff(&ns, &absent)?).await?.names(&["cannot be run", "ask Ada"])?;
        absent["users"][0]["user"]["token"] = token["token"].clone();
        stdout(diff(&ns, &absent)?).await.map(drop)
    })
}

/// Puts a new certificate in each file. Only the first file says when it ends.
fn issue(authority: &CertifiedIssuer<'_, KeyPair>, files: &[impl AsRef<Path>; 2]) -> Result<()> {
    let (end, key) = (SystemTime::now() + LIFETIME, KeyPair::generate()?);
    let end = Duration::from_secs(end.duration_since(UNIX_EPOCH)?.as_secs());
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::OrganizationName, "system:masters");
    params.not_after = rcgen::date_time_ymd(1970, 1, 1) + end;
    let certificate = params.signed_by(&key, authority)?.pem();
    for (file, stated) in files.iter().zip([Some(Timestamp::try_from(UNIX_EPOCH + end)?), None]) {
        let status = json!({
            "clientCertificateData": certificate, "clientKeyData": key.serialize_pem(), "expirationTimestamp": stated,
        });
        let partial = file.as_ref().with_extension("partial");
        fs::write(&partial, credential(&status).to_string())?;
        fs::rename(partial, file)?;
    }
    Ok(())
}

#[test]
fn writes_watches_and_the_election_outlive_a_plugins_certificates() -> Result<()> {
    block_on(async {
        let (dir, mut params) = (tempfile::tempdir()?, CertificateParams::default());
        params.distinguished_name.push(DnType::CommonName, "users");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
        let trusted = dir.path().join("users.crt");
        fs::write(&trusted, authority.pem())?;
        let crds = [files::repository_documents(&[WIDGET_CRDS])?, Installation::crds()?].concat();
        let builder = ControlPlane::builder().crds(crds).controller_manager(false);
        let cluster =
            Cluster::unaudited(builder.api_server_flag(format!("--client-ca-file={}", trusted.display())))
                .await?;
        let (operated, run) = (cluster.namespace("operated").await?, cluster.namespace("run").await?);
        let (tenon, widget) = (Installation::new(&operated).await?, files::policy("widget")?);

        let offers = ["dated", "undated"].map(|name| dir.path().join(name));
        issue(&authority, &offers)?;
        let issuing = async {
            loop {
                tokio::time::sleep(LIFETIME / 20).await;
                issue(&authority, &offers)?;
            }
        };
        let test = async {
            let kubeconfig = |offer| save(&run, &with_plugin(&run, r#"/bin/cat "$FILE""#, offer)?);
            let mut operator = tenon.operator()?.env("KUBECONFIG", kubeconfig(&offers[0])?).spawn()?;
            let launch = run.host(std::slice::from_ref(&widget))?;
            let mut host = launch.env("KUBECONFIG", kubeconfig(&offers[1])?).start().await?;
            tenon.home.until(LEASE, "tenon-operated", |_| true).await?;

            let all_expired = Timestamp::now() + LIFETIME + Duration::from_secs(1);
            eventually("the Lease is renewed after the first certificates have expired", async || {
                let lease = tenon.home.get(LEASE, "tenon-operated").await?;
                ensure!(
                    text(&lease["spec"]["renewTime"]).parse::<Timestamp>()? > all_expired,
                    "it is {lease}"
                );
                Ok(())
            })
            .await?;
            // A new policy opens new watches, and a swap looks up its kinds.
            tenon.deploy("operated", &widget, json!({})).await?;
            converge(&operated, "w", "renewed in time").await?;
            converge(&run, "w", "renewed when refused").await?;
            host.swap("widget", &files::fixture("widget-next")?).await?;
            converge(&run, "x", "still watching").await?;
            host.stop().await?;
            operator.stop().await
        };
        tokio::select! {
            ended = issuing => ended,
            ended = test => ended,
        }
    })
}
