//! The printed rights are enough to change owners and to make roles, on a cluster that checks both.

use anyhow::Result;
use serde_json::json;
use tenon_devcluster::ControlPlane;
use tenon_tests::{
    CONFIG_MAP, Cluster, Installation, LEASE, POLICY, ROLE, ROLE_BINDING, Refusal, block_on, files, owners,
    text,
};

use super::{deploy, succeed};
use crate::support::{STUNT, STUNT_CRD};

#[test]
fn a_declared_adoption_bind_and_escalate_work_and_the_last_two_need_a_flag() -> Result<()> {
    block_on(async {
        let crds = [files::repository_documents(&[STUNT_CRD])?, Installation::crds()?].concat();
        let strict = "--enable-admission-plugins=OwnerReferencesPermissionEnforcement";
        let builder = ControlPlane::builder().crds(crds).controller_manager(false).api_server_flag(strict);
        let ns = Cluster::unaudited(builder).await?.namespace("strict").await?;
        let (tenon, module) = (Installation::new(&ns).await?, files::fixture("granter")?);
        let _host = tenon.operator()?.spawn()?;
        tenon.home.until(LEASE, "tenon-strict", |_| true).await?;

        let words = "--shard strict --in strict --create-account --yes";
        let refusal = Refusal::of(deploy(&tenon, &module, words)?).await?;
        refusal.names(&["bind ClusterRole/cluster-admin", "escalate Role/reader", "--allow-escalation"])?;
        assert_eq!((ns.list(ROLE).await?, ns.find(POLICY, "strict").await?), (vec![], None));
        succeed(deploy(&tenon, &module, &format!("{words} --allow-escalation"))?).await?;
        // What the account holds already takes no flag.
        succeed(deploy(&tenon, &module, words)?).await?;

        let until_owners = async |count| ns.until(CONFIG_MAP, "s", |it| owners(it).len() == count).await;
        ns.put(CONFIG_MAP, "s", json!({"data": {"from": "kubectl"}})).await?;
        ns.put(STUNT, "s", json!({"spec": {"role": "reader"}})).await?;
        until_owners(1).await?;
        for name in ["reader", "cluster-admin"] {
            ns.until(ROLE_BINDING, name, |binding| binding["roleRef"]["name"] == name).await?;
        }
        for (mark, count) in [(Some("true"), 0), (None, 1)] {
            ns.patch(CONFIG_MAP, "s", json!({"metadata": {"annotations": {"tenon.dev/keep": mark}}})).await?;
            until_owners(count).await?;
        }
        ns.patch(STUNT, "s", json!({"spec": {"release": true}})).await?;
        until_owners(0).await?;

        // A role that the module does not name is refused. The binding to cluster-admin has no subjects.
        ns.put(STUNT, "t", json!({"spec": {"role": "other"}})).await?;
        let event = ns.until_event("ReconcileFailed", "t").await?;
        assert!(text(&event["message"]).contains("not currently held"), "{event}");
        Ok(())
    })
}
