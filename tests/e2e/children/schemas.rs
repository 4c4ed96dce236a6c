//! CRDs that lack a field, default one, or change while the host runs. Each test has a control plane of its own.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_devcluster::ControlPlane;
use tenon_tests::{Cluster, Kind, Namespace, block_on, files, name, text, uid};

use crate::{
    player::{GIZMO, Player, object, step},
    support::{GIZMO_CRD, STUNT, STUNT_CRD},
};

const CRD: Kind =
    Kind::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions")
        .cluster_scoped();
const STUNTS: &str = "stunts.test.example.com";
const GIZMOS: &str = "gizmos.test.example.com";

fn crds() -> Result<Vec<Value>> {
    files::repository_documents(&[STUNT_CRD, GIZMO_CRD])
}

/// Runs a test in which Stunts have these fields of status besides `round`.
fn with_status(mut fields: Value, test: impl AsyncFnOnce(Namespace) -> Result<()>) -> Result<()> {
    let mut crds = crds()?;
    fields["round"] = json!({"type": "integer"});
    let spec = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    crds[0]["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = json!({"type": "object", "properties": {"spec": spec, "status": {"type": "object", "properties": fields}}});
    block_on(async {
        let cluster = Cluster::start(ControlPlane::builder().crds(crds).controller_manager(false)).await?;
        test(cluster.namespace("schemas").await?).await
    })
}

async fn add_field(ns: &Namespace, crd: &str, part: &str, field: &str) -> Result<()> {
    let add = |crd: &mut Value| {
        let schema = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        schema["properties"][part]["properties"][field] = json!({"type": "string"});
    };
    ns.edit(CRD, crd, add).await.map(drop)
}

async fn set_subresource(ns: &Namespace, crd: &str, is_there: bool) -> Result<()> {
    let subresources = if is_there { json!({"status": {}}) } else { Value::Null };
    ns.edit(CRD, crd, |crd| crd["spec"]["versions"][0]["subresources"] = subresources.clone()).await.map(drop)
}

#[test]
fn a_field_that_a_crd_lacks_gives_one_warning_and_arrives_once_the_crd_has_it() -> Result<()> {
    with_status(json!({}), async |ns| {
        let mut player = Player::start(&ns).await?;
        let fields = json!({"spec": {"note": "known", "colour": "red"}});
        ns.put(GIZMO, "patch", json!({"spec": {}})).await?;
        for verb in ["apply", "patch"] {
            player.play(verb, &[step(verb, &object(GIZMO, verb, fields.clone()))]).await?;
            assert_eq!(ns.get(GIZMO, verb).await?["spec"], json!({"note": "known", "size": 1}));
        }
        player.perform("status", json!({"status": {"colour": "red"}})).await?;
        let stunts = ["apply", "patch", "status"];
        for stunt in stunts {
            let event = ns.until_event("UnknownField", stunt).await?;
            assert!(event["type"] == "Warning" && text(&event["message"]).contains("colour"), "{event}");
        }
        player.assert_quiet(&stunts).await?;
        assert_eq!(ns.events("UnknownField").await?.len(), stunts.len());

        add_field(&ns, GIZMOS, "spec", "colour").await?;
        add_field(&ns, STUNTS, "status", "colour").await?;
        for gizmo in ["apply", "patch"] {
            ns.until(GIZMO, gizmo, |gizmo| gizmo["spec"]["colour"] == "red").await?;
        }
        ns.until(STUNT, "status", |stunt| stunt["status"]["colour"] == "red").await?;
        player.assert_at_rest(&stunts).await?;

        // The same for a change that no host saw.
        let newer = object(GIZMO, "apply", json!({"spec": {"shape": "round"}}));
        player
            .perform("apply", json!({"steps": [step("apply", &newer)], "status": {"shape": "round"}}))
            .await?;
        player.host.stop().await?;
        add_field(&ns, GIZMOS, "spec", "shape").await?;
        add_field(&ns, STUNTS, "status", "shape").await?;
        player.resume().await?;
        ns.until(GIZMO, "apply", |gizmo| gizmo["spec"]["shape"] == "round").await?;
        ns.until(STUNT, "apply", |stunt| stunt["status"]["shape"] == "round").await.map(drop)
    })
}

#[test]
fn a_default_in_a_status_costs_no_write_at_a_restart_and_hides_no_change() -> Result<()> {
    let phase = json!({"type": "string", "default": "New"});
    let parts = json!({"type": "array", "items": {"type": "object", "properties": {"phase": phase}}});
    with_status(json!({"phase": phase, "parts": parts}), async |ns| {
        let mut player = Player::start(&ns).await?;
        let stunt = player.perform("s", json!({"status": {"phase": "Busy", "parts": [{}]}})).await?;
        assert_eq!(stunt["status"]["phase"], "Busy");
        let stunt = player.perform("s", json!({"status": {"phase": null}})).await?;
        assert_eq!([&stunt["status"]["phase"], &stunt["status"]["parts"][0]["phase"]], ["New", "New"]);
        player.assert_at_rest(&["s"]).await
    })
}

#[test]
fn no_status_is_lost_when_its_subresource_comes_or_goes() -> Result<()> {
    with_status(json!({}), async |ns| {
        let mut player = Player::start(&ns).await?;
        let gizmo = |phase: &str| [step("apply", &object(GIZMO, "g", json!({"status": {"phase": phase}})))];
        player.play("s", &gizmo("first")).await?;
        assert_eq!(ns.get(GIZMO, "g").await?["status"]["phase"], "first");

        // Each `play` waits for the status that it leads to.
        for is_there in [false, true, false, true] {
            set_subresource(&ns, STUNTS, is_there).await?;
            player.play("s", &gizmo("first")).await?;
            player.play("s", &gizmo("first")).await?;
        }

        set_subresource(&ns, GIZMOS, true).await?;
        player.play("s", &gizmo("second")).await?;
        player.play("s", &gizmo("third")).await?;
        set_subresource(&ns, GIZMOS, false).await?;
        ns.until(GIZMO, "g", |gizmo| gizmo["status"]["phase"] == "third").await?;
        player.assert_at_rest(&["s"]).await
    })
}

#[test]
fn work_goes_on_when_a_crd_is_deleted_and_made_again_with_another_schema() -> Result<()> {
    with_status(json!({}), async |ns| {
        let mut player = Player::start(&ns).await?;
        let steps = [step("apply", &object(GIZMO, "g", json!({"spec": {"note": "back"}})))];
        let spec = json!({"steps": steps, "status": {"colour": "red"}});
        player.perform("s", spec.clone()).await?;
        let first = ns.get(GIZMO, "g").await?;
        let again = async |crd: &Value| {
            ns.delete(CRD, name(crd)).await?;
            ns.until_gone(CRD, name(crd)).await?;
            anyhow::Ok(ns.cluster.apply(crd).await?)
        };

        let mut crds = crds()?;
        again(&crds[1]).await?;
        ns.until(GIZMO, "g", |gizmo| uid(gizmo) != uid(&first) && gizmo["spec"]["note"] == "back").await?;

        crds[0]["spec"]["versions"][0]["subresources"] = json!({});
        again(&crds[0]).await?;
        // No garbage collector runs here.
        ns.delete(GIZMO, "g").await?;
        player.perform("s", spec).await?;
        ns.until(STUNT, "s", |stunt| stunt["status"]["colour"] == "red").await?;
        player.host.ensure_running()
    })
}
