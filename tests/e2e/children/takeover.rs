//! Applying to objects that another controller wrote, or that the policy created.

use anyhow::Result;
use kube::api::DeleteParams;
use serde_json::json;
use tenon_tests::{CONFIG_MAP, POD, SECRET, name, owners, uid};

use super::pasts::{Story, container, http};
use crate::{
    player::{GIZMO, Player, object, step, step_with},
    support::{CLUSTER, STUNT},
};

#[test]
fn a_new_port_replaces_the_one_that_an_old_controller_wrote() -> Result<()> {
    let (ports, env) =
        (|port: u16| json!([{"name": "http", "containerPort": port}]), json!([{"name": "OLD"}]));
    Story {
        inherited: Some(container(json!({"ports": ports(80), "env": env}))),
        first: container(json!({"ports": ports(80)})),
        second: container(json!({"ports": ports(8080)})),
        at_end: json!({
            "/spec/template/spec/containers/0/ports": http(8080),
            "/spec/template/spec/containers/0/env": env,
        }),
        ..Story::default()
    }
    .holds("takeover-port")
}

#[test]
fn a_dropped_key_goes_and_an_old_controllers_password_stays() -> Result<()> {
    Story {
        kind: CONFIG_MAP,
        inherited: Some(json!({"data": {"stays": "1", "goes": "2", "empty": "", "password": "theirs"}})),
        first: json!({"data": {"stays": "1", "goes": "2", "empty": ""}}),
        second: json!({"data": {"stays": "1"}}),
        at_end: json!({"/data": {"stays": "1", "password": "theirs"}}),
        ..Story::default()
    }
    .holds("takeover-key")
}

#[test]
fn a_dropped_item_of_a_custom_kind_goes_and_an_old_controllers_item_stays() -> Result<()> {
    let [ours, dropped, theirs] =
        ["ours", "dropped", "theirs"].map(|name| json!({"name": name, "weight": 1}));
    Story {
        kind: GIZMO,
        inherited: Some(json!({"spec": {"parts": [ours, dropped, theirs], "routes": [{"host": "a"}]}})),
        first: json!({"spec": {"parts": [ours, dropped], "routes": [{"host": "a"}]}}),
        second: json!({"spec": {"parts": [{"name": "ours"}], "routes": [{"host": "a", "port": 81}]}}),
        at_end: json!({"/spec/parts": [{"name": "ours"}, theirs], "/spec/routes": [{"host": "a", "port": 81}]}),
        ..Story::default()
    }
    .holds("takeover-item")
}

#[test]
fn a_created_key_goes_when_an_apply_names_its_map_without_it() -> Result<()> {
    Story {
        kind: SECRET,
        verb: "create",
        first: json!({"stringData": {"user": "me", "token": "it"}}),
        edit: Some(|it| it["data"]["theirs"] = "b3du".into()),
        second: json!({"stringData": {"user": "me"}}),
        at_end: json!({"/data": {"user": "bWU=", "theirs": "b3du"}}),
        ..Story::default()
    }
    .holds("takeover-created")
}

#[test]
fn created_keys_stay_while_no_apply_names_their_map() -> Result<()> {
    Story {
        kind: SECRET,
        verb: "create",
        first: json!({"stringData": {"user": "me", "token": "it"}}),
        second: json!({"metadata": {"labels": {"tier": "db"}}}),
        at_end: json!({"/data": {"user": "bWU=", "token": "aXQ="}, "/metadata/labels": {"tier": "db"}}),
        ..Story::default()
    }
    .holds("takeover-unnamed")
}

#[test]
fn a_pod_that_lacks_only_the_hosts_annotation_counts_as_applied_and_is_not_replaced() -> Result<()> {
    CLUSTER.test("takeover-pod", async |ns| {
        let mut player = Player::start(&ns).await?;
        let [ours, theirs] = ["ours", "theirs"].map(|name| object(POD, name, json!({})));
        ns.create_as("old-controller", POD, theirs.clone()).await?;
        player.play("s", &[step("apply", &ours)]).await?;
        player.play("s", &[]).await?;
        player.host.stop().await?;
        ns.patch(POD, "ours", json!({"metadata": {"annotations": {"tenon.dev/applied": null}}})).await?;
        let before = ns.list(POD).await?;
        player.resume().await?;

        let other = object(POD, "ours", json!({"spec": {"containers": [{"name": "app", "image": "app:2"}]}}));
        for (pod, is_applied) in [(&ours, true), (&theirs, true), (&other, false)] {
            let stunt = player.play("s", &[step("compare", pod)]).await?;
            assert_eq!(stunt["status"]["isApplied"], is_applied, "{pod}");
        }
        let stunt =
            player.play("s", &[step("replace", &ours), step_with("replace", &theirs, "adopt")]).await?;
        player.assert_at_rest(&["s"]).await?;
        for pod in &before {
            let now = ns.get(POD, name(pod)).await?;
            assert_eq!((uid(&now), owners(&now)), (uid(pod), vec![uid(&stunt)]));
        }
        Ok(())
    })
}

#[test]
fn an_orphaned_pod_counts_as_applied_and_is_not_replaced() -> Result<()> {
    CLUSTER.test("takeover-orphan", async |ns| {
        let player = Player::start(&ns).await?;
        let steps = [step("replace", &object(POD, "pod", json!({})))];
        player.play("s", &steps).await?;
        let before = ns.get(POD, "pod").await?;
        ns.delete_with(STUNT, "s", &DeleteParams::orphan()).await?;
        ns.until_gone(STUNT, "s").await?;
        let stunt = player.play("s", &steps).await?;
        let now = ns.get(POD, "pod").await?;
        assert_eq!((uid(&now), owners(&now)), (uid(&before), vec![uid(&stunt)]));
        Ok(())
    })
}
