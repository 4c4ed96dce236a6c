//! The `mirror` example on a real API server. Its own cases cover the rest.

use anyhow::Result;
use serde_json::json;
use tenon_devcluster::ControlPlane;
use tenon_tests::{Cluster, Installation, Kind, SECRET, condition, files};

use crate::support::{CLUSTER, policy_crds};

pub(crate) const MIRROR: Kind = Kind::new("mirror.example.com/v1", "Mirror", "mirrors").cluster_scoped();
pub(crate) const NAMESPACE: Kind = Kind::new("v1", "Namespace", "namespaces").cluster_scoped();

#[test]
fn a_secret_is_copied_kept_current_and_removed_and_a_namesake_is_left_alone() -> Result<()> {
    CLUSTER.test("mirror", async |ns| {
        let (shop, blog) =
            (ns.cluster.namespace("mirror-shop").await?, ns.cluster.namespace("mirror-blog").await?);
        let label = async |name, value: &str| {
            ns.patch(NAMESPACE, name, json!({"metadata": {"labels": {"mirror-test": value}}})).await
        };
        label("mirror-shop", "in").await?;
        label("mirror-blog", "in").await?;
        let theirs = blog.put(SECRET, "token", json!({"data": {"key": "b3du"}})).await?;
        let consent = json!({"annotations": {"mirror.example.com/allow": "tokens"}});
        ns.put(SECRET, "token", json!({"metadata": consent, "data": {"key": "b25l"}})).await?;
        let source = json!({"kind": "Secret", "namespace": "mirror", "name": "token"});
        ns.put(MIRROR, "tokens", json!({"spec": {"source": source, "namespaceSelector": "mirror-test=in"}}))
            .await?;
        let host = ns.host(&[files::policy("mirror")?])?.args(["-n", "mirror-shop", "-n", "mirror-blog"]);
        let _host = host.start().await?;

        shop.until(SECRET, "token", |copy| copy["data"] == json!({"key": "b25l"})).await?;
        ns.until(MIRROR, "tokens", |mirror| condition(mirror, "Ready") == "False/NameTaken").await?;
        ns.patch(SECRET, "token", json!({"data": {"key": null, "new": "dHdv"}})).await?;
        shop.until(SECRET, "token", |copy| copy["data"] == json!({"new": "dHdv"})).await?;

        label("mirror-shop", "out").await?;
        shop.until_gone(SECRET, "token").await?;
        label("mirror-shop", "in").await?;
        shop.until(SECRET, "token", |_| true).await?;
        ns.delete(MIRROR, "tokens").await?;
        shop.until_gone(SECRET, "token").await?;
        assert_eq!(blog.get(SECRET, "token").await?, theirs);
        Ok(())
    })
}

/// Twenty copies of this size are more than one plan holds, as 400 of 50 KB are.
#[test]
fn copies_that_exceed_one_plan_are_made_over_several_passes_and_written_once() -> Result<()> {
    // Mirrors are cluster-scoped, so the host of another test would see this one.
    tenon_tests::block_on(async {
        let builder = ControlPlane::builder()
            .crds([policy_crds()?, Installation::crds()?].concat())
            .controller_manager(false);
        let cluster = Cluster::start(builder).await?;
        let (ns, mut targets) = (cluster.namespace("source").await?, Vec::new());
        for number in 0..20 {
            targets.push(cluster.namespace(&format!("copy-{number}")).await?);
        }
        let consent = json!({"annotations": {"mirror.example.com/allow": "large"}});
        let data = json!({"key": "QUJD".repeat(225_000)});
        ns.put(SECRET, "large", json!({"metadata": consent, "data": data})).await?;
        let names: Vec<_> = targets.iter().map(|target| target.name.as_str()).collect();
        let source = json!({"kind": "Secret", "namespace": "source", "name": "large"});
        let selector = format!("kubernetes.io/metadata.name in ({})", names.join(","));
        ns.put(MIRROR, "large", json!({"spec": {"source": source, "namespaceSelector": selector}})).await?;
        let tenon = Installation::new(&ns).await?;
        let binding = json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": "mirror"},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "ServiceAccount", "namespace": tenon.home.name, "name": "mirror"}],
        });
        cluster.apply(&binding).await?;
        // An unoptimised host takes about all of the default just to read this much JSON.
        let spec = json!({"namespaces": [], "limits": {"cpuPerPass": "1m"}});
        tenon.deploy("mirror", &files::policy("mirror")?, spec).await?;
        let mut host = tenon.operator()?.spawn()?;

        let mirror = ns.until(MIRROR, "large", |mirror| condition(mirror, "Ready") == "True/Copied").await?;
        assert_eq!(mirror["status"]["copies"], 20);
        host.until_settled("mirror", &["large"]).await?;
        assert_eq!(host.log()?.lines("pass failed").next(), None);
        for target in targets {
            assert!(target.get(SECRET, "large").await?["data"] == data);
            assert_eq!(target.writes()?.len(), 1);
        }
        Ok(())
    })
}
