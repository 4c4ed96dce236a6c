use anyhow::Result;
use serde_json::{Value, json};
use tenon_tests::{Host, Installation, Namespace, POLICY, Refusal, files};

use super::{command, succeed};
use crate::support::{CLUSTER, STUNT};

const OURS: &str = "test.example.com/guard";
const THEIRS: &str = "example.com/other";

/// A running policy, named as the namespace, whose finalizer is on the Stunt `s` beside another.
async fn guarded(ns: &Namespace, spec: Value) -> Result<(Installation, Host)> {
    let tenon = Installation::new(ns).await?;
    let host = tenon.operator()?.spawn()?;
    tenon.deploy(&ns.name, &files::fixture("unruly")?, spec).await?;
    let metadata = json!({"labels": {"guarded": "true"}, "finalizers": [THEIRS]});
    ns.put(STUNT, "s", json!({"metadata": metadata, "spec": {"act": "rest"}})).await?;
    ns.until(STUNT, "s", |stunt| stunt["metadata"]["finalizers"] == json!([THEIRS, OURS])).await?;
    Ok((tenon, host))
}

async fn finalizers(ns: &Namespace) -> Result<Value> {
    Ok(ns.get(STUNT, "s").await?["metadata"]["finalizers"].take())
}

#[test]
fn a_running_policy_is_not_released_until_it_is_deleted() -> Result<()> {
    CLUSTER.test("released", async |ns| {
        let (tenon, mut host) = guarded(&ns, json!({})).await?;
        Refusal::of(command(&tenon, "release released --yes")?).await?.names(&["Active", "Paused"])?;
        let mut elsewhere = tenon.command()?;
        elsewhere.args(["release", "released", "--yes"]);
        Refusal::of(elsewhere).await?.names(&["has no host", "try -n released-host"])?;

        ns.delete(POLICY, "released").await?;
        tenon.until("released", "False/DeletionBlocked").await?;
        let (listed, _) = succeed(command(&tenon, "release released --dry-run")?).await?;
        assert_eq!(listed, format!("Stunt released/s ({OURS})\n"));
        Refusal::of(command(&tenon, "release released")?).await?.names(&["no terminal", "1 object"])?;
        assert_eq!(finalizers(&ns).await?, json!([THEIRS, OURS]));

        succeed(command(&tenon, "release released --yes")?).await?;
        assert_eq!(ns.find(POLICY, "released").await?, None);
        host.stop().await?;
        assert_eq!(finalizers(&ns).await?, json!([THEIRS]));
        Ok(())
    })
}

#[test]
fn with_no_host_finalizers_are_stripped_and_a_deleted_policy_goes() -> Result<()> {
    CLUSTER.test("abandoned", async |ns| {
        let (tenon, mut host) = guarded(&ns, json!({})).await?;
        host.stop().await?;
        succeed(command(&tenon, "release abandoned --yes")?).await?;
        assert_eq!(finalizers(&ns).await?, json!([THEIRS]));

        ns.delete(POLICY, "abandoned").await?;
        ns.get(POLICY, "abandoned").await?;
        succeed(command(&tenon, "release abandoned --yes")?).await?;
        assert_eq!(ns.find(POLICY, "abandoned").await?, None);
        Ok(())
    })
}

#[test]
fn a_module_names_the_finalizers_of_a_policy_that_is_gone() -> Result<()> {
    CLUSTER.test("orphaned", async |ns| {
        let (tenon, mut host) = guarded(&ns, json!({"deletionPolicy": "Orphan"})).await?;
        let by_module = |name: &str| {
            let mut command = command(&tenon, &format!("release {name} --yes --in orphaned"))?;
            command.arg("--module").arg(files::fixture("unruly")?);
            anyhow::Ok(command)
        };
        Refusal::of(by_module("orphaned")?).await?.names(&["exists", "leave out --module"])?;
        let (listed, said) = succeed(by_module("another")?).await?;
        assert!(listed.is_empty() && said.contains("policy orphaned claims is left alone"), "{listed}{said}");

        ns.delete(POLICY, "orphaned").await?;
        ns.until_gone(POLICY, "orphaned").await?;
        Refusal::of(command(&tenon, "release orphaned")?)
            .await?
            .names(&["no policy orphaned", "--module"])?;
        assert_eq!(finalizers(&ns).await?, json!([THEIRS, OURS]));
        succeed(by_module("orphaned")?).await?;
        assert_eq!(finalizers(&ns).await?, json!([THEIRS]));
        host.stop().await
    })
}
