//! What a policy applies is what the object has, and what others add to it stays.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_tests::{CONFIG_MAP, DEPLOYMENT, SERVICE, WEB_APP, files};

use super::{
    pasts::{Story, container, http, pod, pod_of},
    requests,
};
use crate::{
    player::{GIZMO, Player, object, step},
    support::CLUSTER,
    webapp::is_available,
};

#[test]
fn an_edited_port_of_a_web_app_is_undone_and_a_new_image_still_arrives() -> Result<()> {
    CLUSTER.test("drift-webapp", async |ns| {
        let _host = ns.host(&[files::policy("webapp")?])?.start().await?;
        ns.put(WEB_APP, "blog", json!({"spec": {"image": "blog:1", "port": 80, "replicas": 0}})).await?;
        ns.until(WEB_APP, "blog", is_available).await?;
        let app = |deployment: &Value| deployment["spec"]["template"]["spec"]["containers"][0].clone();

        ns.edit(DEPLOYMENT, "blog", |it| pod_of(it)["containers"][0]["ports"] = http(81)).await?;
        ns.until(DEPLOYMENT, "blog", |it| app(it)["ports"] == http(80)).await?;
        ns.patch(WEB_APP, "blog", json!({"spec": {"image": "blog:2"}})).await?;
        let deployment = ns.until(DEPLOYMENT, "blog", |it| app(it)["image"] == "blog:2").await?;
        assert_eq!(app(&deployment)["ports"], http(80));
        Ok(())
    })
}

#[test]
fn an_edit_to_the_key_of_a_list_item_is_undone() -> Result<()> {
    let ports = json!([{"name": "http", "containerPort": 80}]);
    Story {
        first: container(json!({"ports": ports})),
        edit: Some(|it| pod_of(it)["containers"][0]["ports"] = http(81)),
        after_edit: json!({"/spec/template/spec/containers/0/ports": http(80)}),
        second: container(json!({"ports": ports, "image": "app:2"})),
        at_end: json!({
            "/spec/template/spec/containers/0/ports": http(80),
            "/spec/template/spec/containers/0/image": "app:2",
        }),
        ..Story::default()
    }
    .holds("drift-port")
}

#[test]
fn an_edit_to_the_only_port_of_a_service_is_undone_even_if_it_has_no_name() -> Result<()> {
    let ports = |port: u16| json!([{"port": port, "targetPort": 8080, "protocol": "TCP"}]);
    Story {
        kind: SERVICE,
        first: json!({"spec": {"ports": ports(80)}}),
        edit: Some(|it| it["spec"]["ports"][0]["port"] = 81.into()),
        after_edit: json!({"/spec/ports": ports(80)}),
        second: json!({"spec": {"ports": ports(82)}}),
        at_end: json!({"/spec/ports": ports(82)}),
        ..Story::default()
    }
    .holds("drift-service")
}

#[test]
fn a_change_of_strategy_clears_the_defaults_of_the_old_one() -> Result<()> {
    Story {
        second: json!({"spec": {"strategy": {"type": "Recreate"}}}),
        at_end: json!({"/spec/strategy": {"type": "Recreate"}}),
        ..Story::default()
    }
    .holds("drift-strategy")
}

#[test]
fn an_empty_value_is_repaired_and_dropped_like_any_other() -> Result<()> {
    Story {
        kind: GIZMO,
        first: json!({"spec": {"note": "", "tags": [], "free": {"on": {}, "off": {}}, "selector": {"a": "b"}}}),
        edit: Some(|it| it["spec"] = json!({"note": "edited", "tags": ["edited"], "free": {}})),
        after_edit: json!({"/spec/note": "", "/spec/tags": [], "/spec/free": {"on": {}, "off": {}}}),
        second: json!({"spec": {"free": {"on": {}}, "selector": {}}}),
        at_end: json!({"/spec": {"size": 1, "free": {"on": {}}, "selector": {}}}),
        ..Story::default()
    }
    .holds("drift-empty")
}

#[test]
fn an_empty_value_replaces_a_full_one_in_a_built_in_kind() -> Result<()> {
    let app = |args: Value, value: &str| json!([{"name": "app", "image": "app:1", "args": args, "env": [{"name": "A", "value": value}]}]);
    let volumes = json!([{"name": "data", "emptyDir": {}}]);
    Story {
        first: pod(
            json!({"containers": app(json!(["-v"]), "a"), "nodeSelector": {"a": "b"}, "volumes": volumes}),
        ),
        edit: Some(|it| pod_of(it)["volumes"] = json!([{"name": "data", "hostPath": {"path": "/data"}}])),
        after_edit: json!({"/spec/template/spec/volumes": volumes}),
        second: pod(json!({"containers": app(json!([]), ""), "nodeSelector": {}})),
        at_end: json!({
            "/spec/template/spec/containers/0/args": null,
            "/spec/template/spec/containers/0/env": [{"name": "A"}],
            "/spec/template/spec/nodeSelector": null,
            "/spec/template/spec/volumes": null,
        }),
        ..Story::default()
    }
    .holds("drift-emptied")
}

#[test]
fn replicas_a_sidecar_a_restart_and_labels_from_others_are_left_alone() -> Result<()> {
    Story {
        first: container(json!({"workingDir": "/a"})),
        edit: Some(|it| {
            it["spec"]["replicas"] = 7.into();
            it["metadata"]["labels"]["team"] = "theirs".into();
            it["spec"]["template"]["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"] =
                "now".into();
            let app =
                json!({"name": "app", "image": "edited", "workingDir": "/a", "env": [{"name": "THEIRS"}]});
            pod_of(it)["containers"] = json!([app, {"name": "sidecar", "image": "proxy:1"}]);
        }),
        after_edit: json!({"/spec/template/spec/containers/0/image": "app:1"}),
        second: container(json!({"image": "app:2"})),
        at_end: json!({
            "/metadata/labels/team": "theirs",
            "/spec/replicas": 7,
            "/spec/template/metadata/annotations": {"kubectl.kubernetes.io/restartedAt": "now"},
            "/spec/template/spec/containers/0/image": "app:2",
            "/spec/template/spec/containers/0/workingDir": null,
            "/spec/template/spec/containers/0/env": [{"name": "THEIRS"}],
            "/spec/template/spec/containers/1/image": "proxy:1",
        }),
        ..Story::default()
    }
    .holds("drift-others")
}

#[test]
fn replicas_that_a_policy_hands_to_an_autoscaler_keep_the_autoscalers_value() -> Result<()> {
    CLUSTER.test("drift-autoscaler", async |ns| {
        let mut player = Player::start(&ns).await?;
        let app = |fields| [step("apply", &object(DEPLOYMENT, "app", fields))];
        player.play("s", &app(json!({"spec": {"replicas": 2}}))).await?;
        player.play("s", &[]).await?;
        ns.edit(DEPLOYMENT, "app", |it| it["spec"]["replicas"] = 7.into()).await?;

        player.play("s", &app(json!({}))).await?;
        player.assert_at_rest(&["s"]).await?;
        assert_eq!(ns.get(DEPLOYMENT, "app").await?["spec"]["replicas"], 7);
        Ok(())
    })
}

#[test]
fn a_dropped_key_goes_even_if_it_was_edited_but_stays_if_someone_else_applies_it_too() -> Result<()> {
    CLUSTER.test("drift-shared", async |ns| {
        let mut player = Player::start(&ns).await?;
        let data = |data| [step("apply", &object(CONFIG_MAP, "c", json!({"data": data})))];
        player.play("s", &data(json!({"stays": "1", "goes": "2", "theirs": "3"}))).await?;
        ns.put_as("flux", CONFIG_MAP, "c", json!({"data": {"theirs": "3"}})).await?;
        player.host.stop().await?;
        ns.patch(CONFIG_MAP, "c", json!({"data": {"goes": "edited"}})).await?;
        player.ask("s", json!({"steps": data(json!({"stays": "1"}))})).await?;
        player.resume().await?;
        let expected = json!({"stays": "1", "theirs": "3"});
        ns.until(CONFIG_MAP, "c", |it| it["data"] == expected).await?;

        // From then on the key is anyone's.
        ns.patch(CONFIG_MAP, "c", json!({"data": {"goes": "back"}})).await?;
        player.play("s", &data(json!({"stays": "4"}))).await?;
        assert_eq!(
            ns.get(CONFIG_MAP, "c").await?["data"],
            json!({"stays": "4", "goes": "back", "theirs": "3"})
        );
        Ok(())
    })
}

#[test]
fn a_copy_of_a_deployment_with_its_status_is_written_once() -> Result<()> {
    CLUSTER.test("drift-status", async |ns| {
        let mut player = Player::start(&ns).await?;
        ns.create_as("kubectl", DEPLOYMENT, object(DEPLOYMENT, "app", json!({}))).await?;
        let mut copy = ns.until(DEPLOYMENT, "app", |it| it["status"]["observedGeneration"] == 1).await?;
        copy["metadata"]["name"] = "copy".into();
        copy["status"]["observedGeneration"] = 9.into();
        copy["status"]["replicas"] = 3.into();

        player.play("s", &[step("apply", &copy)]).await?;
        ns.until(DEPLOYMENT, "copy", |it| it["status"]["observedGeneration"].is_number()).await?;
        player.assert_at_rest(&["s"]).await?;
        assert_eq!(requests(&ns, DEPLOYMENT)?, ["patch 201"]);
        Ok(())
    })
}

#[test]
fn a_custom_kinds_list_can_be_dropped_although_someone_else_first_made_it() -> Result<()> {
    CLUSTER.test("drift-last-item", async |ns| {
        let player = Player::start(&ns).await?;
        let gizmo = |spec| [step("apply", &object(GIZMO, "g", json!({"spec": spec})))];
        player.play("s", &gizmo(json!({"note": "a"}))).await?;
        ns.patch(GIZMO, "g", json!({"spec": {"parts": []}})).await?;
        player.play("s", &gizmo(json!({"note": "a", "parts": [{"name": "a"}]}))).await?;
        player.play("s", &gizmo(json!({"note": "b"}))).await?;
        let spec = ns.get(GIZMO, "g").await?["spec"].take();
        assert_eq!((&spec["note"], spec.get("parts")), (&json!("b"), None));
        Ok(())
    })
}
