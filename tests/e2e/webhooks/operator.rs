//! What `tenon webhooks` prints, and the operator's care of it.

use std::net::{SocketAddr, TcpListener};

use anyhow::{Result, ensure};
use k8s_openapi::ByteString;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};
use tenon_tests::{
    Installation, Kind, Namespace, POLICY, SECRET, block_on, condition, eventually, files,
    http_client_trusting, text,
};

use super::{MUTATING, POOL, VALIDATING, assert_webhooks_work, refused, replicas, start};

const NAME: &str = "tenon-pools-webhooks";
const CRD: Kind =
    Kind::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions")
        .cluster_scoped();
const CRD_NAME: &str = "pools.test.example.com";
/// Where the standby listens. The Service leads only there, so nothing works unless every replica serves.
const STANDBY: &str = "127.0.0.2";

/// Applies what the two commands print, for a policy with these namespaces.
async fn register(tenon: &Installation, port: u16, namespaces: &[&str]) -> Result<()> {
    let (module, port) = (files::fixture("pools")?.display().to_string(), port.to_string());
    let common = [&module, "-n", &tenon.home.name, "--port", &port];
    let crds = tenon.tenon(["crds"].into_iter().chain(common)).await?;
    let namespaces = namespaces.iter().flat_map(|name| ["--in", name]);
    let rest = tenon.tenon(["webhooks"].into_iter().chain(common).chain(namespaces)).await?;
    for mut object in files::parse(&(crds + &rest))? {
        // Nothing routes a cluster address here, and the API server follows an external name by itself.
        if object["kind"] == "Service" {
            object["spec"] =
                json!({"type": "ExternalName", "externalName": STANDBY, "ports": object["spec"]["ports"]});
        }
        tenon.work.cluster.apply(&object).await?;
    }
    Ok(())
}

#[test]
fn an_operator_issues_and_renews_the_certificate_and_may_change_nothing_else() -> Result<()> {
    block_on(async {
        let (ns, module) = (start(Installation::crds()?).await?, files::fixture("pools")?);
        let tenon = Installation::new(&ns).await?;
        let mut leader = tenon.operator()?.spawn()?;
        leader.until_logged("leading", 1).await?;
        let _standby = tenon.operator_at(STANDBY)?.spawn()?;
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();

        register(&tenon, port, &["shop"]).await?;
        tenon.deploy("pools", &module, json!({"serve": {"port": port, "issueCertificate": true}})).await?;
        tenon.until("pools", "True/Running").await?;
        ns.until(POOL, "early", |pool| pool["status"]["observed"] == 3).await?;
        ns.until(POLICY, "pools", |policy| policy["status"]["converter"].is_null()).await?;
        assert_webhooks_work(&ns).await?;
        assert_only_the_bundle_may_change(&tenon).await?;
        assert_renewal_refuses_no_request(&tenon, port).await?;

        // Webhooks that no longer cover the policy's namespaces are reported until they do.
        tenon.authorise_in("pools", &module, &ns.cluster.namespace("elsewhere").await?).await?;
        ns.patch(POLICY, "pools", json!({"spec": {"namespaces": ["shop", "elsewhere"]}})).await?;
        ns.until(POLICY, "pools", |policy| condition(policy, "Ready") == "False/WebhooksUnregistered")
            .await?;
        register(&tenon, port, &["shop", "elsewhere"]).await?;
        tenon.until("pools", "True/Running").await.map(drop)
    })
}

async fn as_the_host(tenon: &Installation) -> Result<Namespace> {
    let path = tenon.module_dir().join("kubeconfig");
    tenon.home.log_in("tenon", &path).await?;
    let mut config =
        kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &KubeConfigOptions::default())
            .await?;
    config.proxy_url = None;
    Ok(tenon.home.through(kube::Client::try_from(config)?))
}

async fn assert_only_the_bundle_may_change(tenon: &Installation) -> Result<()> {
    const GUARDED: &str = "may change only caBundle";
    let host = as_the_host(tenon).await?;
    let owner = json!({"apiVersion": "v1", "kind": "Namespace", "name": "absent", "uid": "absent"});
    let metadata = [
        json!({"labels": {"a": "b"}}),
        json!({"finalizers": ["a.test/b"]}),
        json!({"ownerReferences": [owner]}),
    ];
    for (kind, name) in [(MUTATING, NAME), (VALIDATING, NAME), (CRD, CRD_NAME)] {
        for change in &metadata {
            refused(host.patch(kind, name, json!({"metadata": change})).await, GUARDED)?;
        }
        refused(host.delete(kind, name).await, "forbidden")?;
    }
    for kind in [MUTATING, VALIDATING] {
        let webhook = host.get(kind, NAME).await?["webhooks"][0].take();
        let changed = |change: Value| {
            let mut changed = webhook.clone();
            tenon_model::json::merge(&mut changed, &change);
            changed
        };
        let secrets = json!([{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["secrets"], "operations": ["*"]}]);
        for webhooks in [
            json!([]),
            json!([webhook, changed(json!({"name": "second.a.test"}))]),
            json!([changed(json!({"name": "other.a.test"}))]),
            json!([changed(json!({"rules": secrets}))]),
            json!([changed(json!({"namespaceSelector": null}))]),
            json!([changed(json!({"failurePolicy": "Ignore"}))]),
            json!([changed(json!({"matchConditions": [{"name": "never", "expression": "false"}]}))]),
            json!([changed(json!({"clientConfig": {"service": {"name": "other"}}}))]),
            json!([changed(
                json!({"clientConfig": {"service": null, "url": format!("https://{STANDBY}/")}})
            )]),
        ] {
            refused(host.patch(kind, NAME, json!({"webhooks": webhooks})).await, GUARDED)?;
        }
        refused(host.patch(kind, "another", json!({})).await, "forbidden")?;
    }
    for spec in [
        json!({"names": {"shortNames": ["po"]}}),
        json!({"conversion": {"strategy": "None", "webhook": null}}),
        json!({"conversion": {"webhook": {"clientConfig": {"service": {"path": "/other"}}}}}),
    ] {
        refused(host.patch(CRD, CRD_NAME, json!({"spec": spec})).await, "forbidden")?;
    }
    refused(host.patch(CRD, CRD_NAME, json!({"spec": {"names": {"categories": ["all"]}}})).await, GUARDED)
}

async fn assert_renewal_refuses_no_request(tenon: &Installation, port: u16) -> Result<()> {
    let (home, ns) = (&tenon.home, &tenon.work);
    let before = home.get(SECRET, NAME).await?["data"].take();
    let ByteString(next) = serde_json::from_value(before["next.crt"].clone())?;
    let server = format!("{NAME}.{}.svc", home.name);
    // As `http_client_trusting`, with the name in the certificate.
    let _provider_installed = http_client_trusting([])?;
    let trusting_only_the_next = reqwest::Client::builder()
        .no_proxy()
        .resolve(&server, SocketAddr::new(STANDBY.parse()?, port))
        .tls_certs_only([reqwest::Certificate::from_pem(&next)?])
        .build()?;
    let is_served =
        async || trusting_only_the_next.get(format!("https://{server}:{port}/")).send().await.is_ok();
    ensure!(!is_served().await, "the next certificate is served already");

    home.patch(SECRET, NAME, json!({"metadata": {"annotations": {"tenon.dev/renew-at": null}}})).await?;
    let mut round = 0;
    let admitted = eventually("the next certificate is served", async || {
        let was_served = is_served().await;
        round += 1;
        match ns
            .put(
                POOL,
                "busy",
                json!({"metadata": {"labels": {"round": round.to_string()}}, "spec": {"replicas": 2}}),
            )
            .await
        {
            Ok(_) if !was_served => anyhow::bail!("it is not"),
            outcome => Ok(outcome),
        }
    });
    admitted.await??;

    let after = home.get(SECRET, NAME).await?["data"].take();
    assert!(after["tls.crt"] == before["next.crt"] && after["next.key"] != before["next.key"]);
    let bundle = text(&after["ca.crt"]);
    ns.until(VALIDATING, NAME, |it| it["webhooks"][0]["clientConfig"]["caBundle"] == bundle).await?;
    ns.until(CRD, CRD_NAME, |it| it["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"] == bundle)
        .await?;
    refused(ns.put(POOL, "large", replicas(6)).await, "the quota is 5")
}
