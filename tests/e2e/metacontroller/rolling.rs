//! Rolling updates, adoption and takeover.

use kube::api::DeleteParams;
use tenon_tests::owners;

use super::*;
use crate::support::CLUSTER;

const GATE: &str = "test.example.com/go";

/// Pods of the second version are ready only once [`open_gate`] says so.
fn second_version() -> Value {
    let containers = json!([{"name": "goat", "image": "example.com/goat:2"}]);
    json!({"spec": {"template": {"spec": {"containers": containers, "readinessGates": [{"conditionType": GATE}]}}}})
}

async fn open_gate(ns: &Namespace, pod: &str) -> Result<()> {
    ns.until(POD, pod, |pod| pod["status"]["phase"] == "Running").await?;
    ns.patch_status(POD, pod, json!({"conditions": [{"type": GATE, "status": "True"}]})).await.map(drop)
}

async fn until_waiting_for(ns: &Namespace, pod: &str) -> Result<()> {
    let message = format!("Pod {pod} has a condition Ready whose status is not True");
    ns.until(HERD, "goats", |herd| herd["status"]["conditions"][0]["message"] == message).await.map(drop)
}

fn deleted_pods(ns: &Namespace) -> Result<Vec<String>> {
    let deletions = ns
        .writes()?
        .into_iter()
        .filter(|write| write.verb == "delete" && write.resource == "pods" && write.code != 409);
    Ok(deletions.map(|write| write.name).collect())
}

#[test]
fn a_roll_replaces_one_pod_at_a_time_though_the_host_is_killed_at_each() -> Result<()> {
    CLUSTER.test("hooks-rolling", async |ns| {
        let hook = Hook::start().await?;
        let controller = hook.controller("sync")?;
        let mut host = hook.host(&ns, &controller).await?;
        ns.put(HERD, "goats", example("example.yaml")?).await?;
        until_versions(&ns, "111", 3).await?;
        ns.patch(HERD, "goats", second_version()).await?;
        for (number, versions) in ["211", "221"].into_iter().enumerate() {
            let pod = format!("goats-{number}");
            eventually("the Pod is deleted", async || {
                deleted_pods(&ns)?.iter().find(|it| **it == pod).map(drop).context("not yet")
            })
            .await?;
            host.kill().await?;
            // Its turn has not come, so it must return as it was.
            ns.delete(POD, "goats-2").await?;
            ns.until_gone(POD, "goats-2").await?;
            host = hook.host(&ns, &controller).await?;
            until_waiting_for(&ns, &pod).await?;
            until_versions(&ns, versions, number).await?;
            assert_eq!(deleted_pods(&ns)?.len(), number + 1);
            open_gate(&ns, &pod).await?;
        }
        until_versions(&ns, "222", 2).await?;
        ns.until(HERD, "goats", |herd| condition(herd, "Updated") == "True/OnLatestRevision").await?;
        ns.until_count(REVISION, 1).await?;
        assert_eq!(deleted_pods(&ns)?, ["goats-0", "goats-1", "goats-2"]);
        host.stop().await
    })
}

#[test]
fn orphans_are_adopted_without_a_restart_and_a_pod_that_stops_matching_is_let_go() -> Result<()> {
    CLUSTER.test("hooks-adoption", async |ns| {
        let (hook, herd) = (Hook::start().await?, example("example.yaml")?);
        ns.put(POD, "goats-0", numbered_pods(&herd).remove(0)).await?;
        let mut host = hook.host(&ns, &hook.controller("sync")?).await?;
        ns.put(HERD, "goats", herd.clone()).await?;
        let before = until_versions(&ns, "111", 3).await?;
        ns.until_collected(POD, numbered_pods(&herd).remove(0)).await?;
        ns.until_collected(REVISION, json!({"parentPatch": {}})).await?;
        ns.delete_with(HERD, "goats", &DeleteParams::orphan()).await?;
        ns.until_gone(HERD, "goats").await?;

        let again = ns.put(HERD, "goats", herd).await?;
        let is_its = |object: &Value| object["metadata"]["ownerReferences"][0]["uid"] == uid(&again);
        ns.until(HERD, "goats", |herd| condition(herd, "Updated") == "True/OnLatestRevision").await?;
        assert!([ns.list(POD).await?, ns.until_count(REVISION, 1).await?].concat().iter().all(is_its));
        ns.patch(POD, "goats-1", json!({"metadata": {"labels": {"herd": "sick"}}})).await?;
        ns.until_event("NotOurs", "goats").await?;
        assert!(owners(&ns.get(POD, "goats-1").await?).is_empty());
        assert_eq!((until_versions(&ns, "111", 3).await?, deleted_pods(&ns)?), (before, Vec::new()));
        host.stop().await
    })
}

/// The objects are written here in the form that Metacontroller leaves them in.
#[test]
fn a_takeover_in_the_middle_of_a_roll_restarts_nothing_and_then_carries_on() -> Result<()> {
    CLUSTER.test("hooks-takeover", async |ns| {
        let (hook, mut old) = (Hook::start().await?, example("example.yaml")?);
        old["metadata"]["finalizers"] = json!(["metacontroller.io/compositecontroller-herd"]);
        let old = ns.put(HERD, "goats", old).await?;
        let new = ns.patch(HERD, "goats", second_version()).await?;
        let owner = json!([{
            "apiVersion": old["apiVersion"], "kind": "Herd", "name": "goats", "uid": uid(&old),
            "controller": true, "blockOwnerDeletion": true,
        }]);
        for (revision, herd, range) in [("new", &new, 0..1), ("old", &old, 1..3)] {
            let pods = &numbered_pods(herd)[range];
            for wanted in pods {
                let mut pod = wanted.clone();
                pod["metadata"]["annotations"] =
                    json!({"metacontroller.k8s.io/last-applied-configuration": wanted.to_string()});
                pod["metadata"]["ownerReferences"] = owner.clone();
                ns.put(POD, name(wanted), pod).await?;
            }
            let children =
                json!([{"apiGroup": "", "kind": "Pod", "names": pods.iter().map(name).collect::<Vec<_>>()}]);
            let patch = json!({"spec": {"template": herd["spec"]["template"]}});
            ns.put(
                REVISION,
                revision,
                json!({"metadata": {"ownerReferences": owner}, "parentPatch": patch, "children": children}),
            )
            .await?;
        }
        let before = until_versions(&ns, "211", 0).await?;

        let mut controller = hook.controller("sync")?;
        controller["spec"]["hooks"]["finalize"] = json!({"webhook": {"url": hook.url("forgetful")}});
        let mut host = hook.host(&ns, &controller).await?;
        until_waiting_for(&ns, "goats-0").await?;
        assert_eq!((until_versions(&ns, "211", 0).await?, deleted_pods(&ns)?), (before, Vec::new()));
        assert_eq!(ns.get(HERD, "goats").await?["metadata"]["finalizers"], old["metadata"]["finalizers"]);
        open_gate(&ns, "goats-0").await?;
        until_waiting_for(&ns, "goats-1").await?;
        assert_eq!(deleted_pods(&ns)?, ["goats-1"]);
        host.stop().await
    })
}
