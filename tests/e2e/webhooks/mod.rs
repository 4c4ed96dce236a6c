//! Admission and conversion, with the `pools` fixture.

mod offline;
mod operator;
mod run;

use anyhow::{Result, bail};
use serde_json::{Value, json};
use tenon_devcluster::ControlPlane;
use tenon_tests::{CONFIG_MAP, Cluster, Kind, Namespace, eventually, files};

pub(crate) const POOL_CRD: &str = "tests/guests/pools/crds.yaml";
pub(crate) const POOL_CASES: &str = "tests/guests/pools/tests";

const OLD_POOL: Kind = Kind::new("test.example.com/v1", "Pool", "pools");
const POOL: Kind = Kind::new("test.example.com/v2", "Pool", "pools");
const MUTATING: Kind = admission("MutatingWebhookConfiguration", "mutatingwebhookconfigurations");
const VALIDATING: Kind = admission("ValidatingWebhookConfiguration", "validatingwebhookconfigurations");

const fn admission(name: &'static str, plural: &'static str) -> Kind {
    Kind::new("admissionregistration.k8s.io/v1", name, plural).cluster_scoped()
}

/// A control plane of its own, since a conversion changes the CRD. It has a Pool `early` from before any webhook.
pub(crate) async fn start(crds: Vec<Value>) -> Result<Namespace> {
    let crds = [files::repository_documents(&[POOL_CRD])?, crds].concat();
    let ns = Cluster::unaudited(ControlPlane::builder().crds(crds)).await?.namespace("shop").await?;
    ns.put(OLD_POOL, "early", json!({"spec": {"size": 3}})).await?;
    ns.put(CONFIG_MAP, "quota", json!({"data": {"replicas": "5"}})).await?;
    Ok(ns)
}

fn replicas(count: u32) -> Value {
    json!({"spec": {"replicas": count}})
}

/// Fails unless a request was refused with this text.
fn refused<T>(result: Result<T>, text: &str) -> Result<()> {
    match result {
        Ok(_) => bail!("it was admitted"),
        Err(error) if format!("{error:#}").contains(text) => Ok(()),
        Err(error) => Err(error),
    }
}

/// Holds a host, whose policy has only this namespace, to all that the fixture's webhooks do.
pub(crate) async fn assert_webhooks_work(ns: &Namespace) -> Result<()> {
    ns.until(POOL, "early", |pool| pool["spec"]["replicas"] == 3).await?;
    // A dry run leaves nothing behind while the API server has yet to learn of a configuration.
    eventually("the API server calls both webhooks", async || {
        let try_out = async |count| {
            let (of, mut pool) =
                (json!({"apiVersion": POOL.api_version, "kind": POOL.name}), replicas(count));
            tenon_model::json::merge(&mut pool, &json!({"metadata": {"name": "probe"}}));
            tenon_model::json::merge(&mut pool, &of);
            let path = format!("/apis/{}/namespaces/{}/pools?dryRun=All", POOL.api_version, ns.name);
            let request = http::Request::post(path).header("content-type", "application/json");
            Ok(ns.cluster.client().request::<Value>(request.body(pool.to_string().into_bytes())?).await?)
        };
        refused(try_out(6).await, "the quota is 5")?;
        anyhow::ensure!(try_out(2).await?["spec"]["tier"] == "standard", "it has no default");
        Ok(())
    })
    .await?;

    let metadata = json!({"annotations": {"large": "é".repeat(100_000)}});
    let made = ns.put(OLD_POOL, "made", json!({"metadata": metadata, "spec": {"size": 2}})).await?;
    assert!(made["metadata"]["annotations"] == metadata["annotations"]);
    assert_eq!(made["spec"], json!({"size": 2, "tier": "standard"}));
    assert_eq!(ns.get(POOL, "made").await?["spec"], json!({"replicas": 2, "tier": "standard"}));
    refused(ns.patch(POOL, "made", replicas(1)).await, "denied the request: a pool cannot shrink")?;
    ns.patch(POOL, "made", json!({"spec": {"tier": "gold"}})).await?;
    refused(ns.delete(POOL, "made").await, "only its owner")?;

    // Another namespace is converted, and nothing else.
    let elsewhere = ns.cluster.namespace("elsewhere").await?;
    elsewhere.put(POOL, "free", replicas(9)).await?;
    elsewhere.patch(POOL, "free", replicas(8)).await?;
    assert_eq!(elsewhere.get(OLD_POOL, "free").await?["spec"], json!({"size": 8}));
    Ok(())
}
