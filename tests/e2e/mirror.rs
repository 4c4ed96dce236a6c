//! The `mirror` example on a real API server. Its own cases cover the rest.

use anyhow::Result;
use serde_json::json;
use tenon_tests::{Kind, SECRET, condition, files};

use crate::support::CLUSTER;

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
