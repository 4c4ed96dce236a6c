//! Values arrive unchanged, or someone is told.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_tests::{DEPLOYMENT, JOB, WIDGET, text};

use super::{pasts::container, requests};
use crate::{
    player::{GIZMO, Player, object, step},
    support::{CLUSTER, start_widget, until_widget},
};

/// What YAML folds, forbids or reads as a line break.
const AWKWARD: &str =
    "a\u{85}b \u{7f}\u{80}\u{9f}\u{a0} \u{2028} \u{2029} \u{feff}\u{fffe}\u{ffff}\0\t\r\n\\/\"😀 ";

#[test]
fn every_number_and_string_survives_an_apply_a_create_a_patch_and_a_status() -> Result<()> {
    CLUSTER.test("values", async |ns| {
        let values = json!({
            "floats": [9.204938554384977, 0.30000000000000004, 1e-7, 1.5e300, 1e21, 5e-324, f64::MAX, -2.5],
            "integers": [0, -1, 9_007_199_254_740_993_i64, i64::MAX, i64::MIN],
            "strings": [AWKWARD, "", "yes", "null", "1e3", "0o7", "2001-01-01", "a: b #c", "~"],
            "keys": {AWKWARD: 1, "<<": {"a": 2}, "true": 3, "1": 4},
        });
        let fields = json!({"spec": {"free": values}});
        ns.put(GIZMO, "patch", json!({"spec": {}})).await?;
        let verbs = ["apply", "create", "patch"];
        let steps = verbs.map(|verb| step(verb, &object(GIZMO, verb, fields.clone())));

        let mut player = Player::start(&ns).await?;
        let stunt = player.perform("s", json!({"steps": steps, "status": {"values": values}})).await?;
        assert_eq!(stunt["status"]["values"], values);
        for verb in verbs {
            assert_eq!(ns.get(GIZMO, verb).await?["spec"]["free"], values, "{verb}");
        }
        player.assert_at_rest(&["s"]).await?;
        assert_eq!(requests(&ns, GIZMO)?.len(), verbs.len());
        Ok(())
    })
}

#[test]
fn a_widgets_value_reaches_its_child_with_every_control_character() -> Result<()> {
    CLUSTER.test("values-widget", async |ns| {
        let _host = start_widget(&ns).await?;
        ns.create_as("kubectl", WIDGET, json!({"metadata": {"name": "w"}, "spec": {"value": AWKWARD}}))
            .await?;
        until_widget(&ns, "w", AWKWARD).await.map(drop)
    })
}

#[test]
fn a_misspelt_field_gives_one_warning_that_names_it_and_the_write_counts_as_done() -> Result<()> {
    CLUSTER.test("misspelt", async |ns| {
        let mut player = Player::start(&ns).await?;
        let typo = json!({"securityContex": {"runAsNonRoot": true}});
        ns.create_as("kubectl", DEPLOYMENT, object(DEPLOYMENT, "patch", json!({}))).await?;
        let verbs = ["apply", "create", "patch"];
        for verb in verbs {
            let mut deployment = object(DEPLOYMENT, verb, container(typo.clone()));
            if verb == "patch" {
                // A merge patch of a list would strip its items' defaults on every pass.
                deployment["spec"] = json!({"template": {"spec": typo}});
            }
            deployment["spec"]["minReadySeconds"] = 5.into();
            player.play(verb, &[step(verb, &deployment)]).await?;
            let event = ns.until_event("UnknownField", verb).await?;
            assert!(
                event["type"] == "Warning" && text(&event["message"]).contains("securityContex"),
                "{event}"
            );
            assert_eq!(ns.get(DEPLOYMENT, verb).await?["spec"]["minReadySeconds"], 5, "{verb}");
        }
        player.assert_quiet(&verbs).await?;
        let counts: Vec<_> = ns.events("UnknownField").await?.iter().map(|it| it["count"].clone()).collect();
        assert_eq!(counts, [1, 1, 1]);
        assert_eq!(ns.events("ReconcileFailed").await?, [Value::Null; 0]);
        Ok(())
    })
}

#[test]
fn the_event_for_an_immutable_job_ends_with_the_reason() -> Result<()> {
    CLUSTER.test("immutable", async |ns| {
        let player = Player::start(&ns).await?;
        let job = |image: &str| {
            let fields = container(json!({"image": image, "args": vec!["a long argument"; 100]}));
            [step("apply", &object(JOB, "job", fields))]
        };
        player.play("s", &job("app:1")).await?;
        player.ask("s", json!({"steps": job("app:2")})).await?;
        let event = ns.until_event("ReconcileFailed", "s").await?;
        for part in ["Job immutable/job", "spec.template", "field is immutable"] {
            assert!(text(&event["message"]).contains(part), "{event} lacks {part}");
        }
        Ok(())
    })
}
