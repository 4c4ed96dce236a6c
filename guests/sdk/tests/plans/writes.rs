//! How a checked plan is carried out.

use std::time::Duration;

use tenon_sdk::testing::Fault;

use super::*;

const SECOND: Duration = Duration::from_secs(1);

fn author(test: &Harness, name: &str) -> Value {
    test.get("ConfigMap", &format!("default/{name}")).unwrap_or_default()["data"]["by"].clone()
}

fn strangers() -> Value {
    json!({"name": "a", "ownerReferences": [{"uid": "stranger", "controller": true}]})
}

#[test]
fn a_failed_step_skips_only_the_steps_after_it() {
    let mut test = start(|pass| {
        let first = pass.create(JOB, &named("first"))?;
        let second = pass.apply(MAP, &named("second"))?.after(&first);
        pass.apply(MAP, &named("third"))?.after(&second);
        pass.apply(MAP, &named("apart")).map(drop)
    });
    test.fail(Fault::on("create", "Job").code(403));
    assert!(once(&mut test).error.unwrap().contains("create Job default/first"));
    assert_eq!(sent(&test), ["create Job default/first 403", "apply ConfigMap default/apart"]);
    test.advance(SECOND);
    assert_eq!(author(&test, "third"), "policy");
}

#[test]
fn a_second_guarded_write_carries_the_version_of_the_first_reply() {
    let mut test = start(|pass| {
        pass.add_finalizer(APP, "app", FINALIZER);
        pass.set_status(&json!({"ready": true})).map(drop)
    });
    once(&mut test);
    let both = ["patch App default/app", "status App default/app"];
    assert_eq!(sent(&test), both);
    test.settle();
    assert_eq!(sent(&test), both);
}

#[test]
fn a_conflict_reruns_the_pass_at_once_and_loses_no_update() {
    let mut test = start(|pass| {
        let map = pass.get(MAP, "a")?.unwrap_or_default();
        pass.patch(MAP, "a", &json!({"data": {"copy": map["data"]["by"]}})).map(drop)
    });
    put(&test, MAP, json!({"name": "a"}));
    test.restart();
    test.set_lagging("ConfigMap", true);
    test.patch("ConfigMap", "default/a", json!({"data": {"by": "newer"}}));
    assert_eq!(once(&mut test).error, None);
    assert_eq!(sent(&test), ["patch ConfigMap default/a 409"]);
    test.set_lagging("ConfigMap", false);
    test.settle();
    assert_eq!(test.get("ConfigMap", "default/a").unwrap()["data"]["copy"], "newer");

    // With no change to wake it, and the clock standing still.
    let mut test = start(|pass| pass.set_status(&json!({"ready": true})).map(drop));
    test.fail(Fault::on("status", "App").code(409));
    test.settle();
    assert_eq!(sent(&test), ["status App default/app 409", "status App default/app"]);
}

#[test]
fn an_apply_takes_an_object_only_by_adoption_and_never_from_another_owner() {
    let plain: Body = |pass| pass.apply(MAP, &named("a")).map(drop);
    let adopting: Body = |pass| planned(pass.apply(MAP, &named("a"))?.adopt());
    let posing: Body = |pass| planned(pass.apply(MAP, &json!({"metadata": strangers()}))?.unowned());
    for (body, metadata, refusal) in [
        (plain, json!({"name": "a"}), Some("this policy did not write it")),
        (adopting, json!({"name": "a"}), None),
        (adopting, strangers(), Some("another controller")),
        (posing, strangers(), Some("another controller")),
    ] {
        let mut test = start(body);
        put(&test, MAP, metadata);
        let report = once(&mut test);
        match refusal {
            Some(why) => assert!(report.writes.is_empty() && report.error.unwrap().contains(why), "{why}"),
            None => assert_eq!(author(&test, "a"), "policy"),
        }
    }
}

#[test]
fn a_create_never_updates_but_replaces_what_was_deleted() {
    let mut test = start(|pass| pass.create(MAP, &named("a")).map(drop));
    put(&test, MAP, json!({"name": "a"}));
    test.settle();
    assert_eq!((author(&test, "a"), sent(&test).len()), (json!("other"), 0));
    test.delete("ConfigMap", "default/a");
    test.settle();
    assert_eq!(sent(&test), ["create ConfigMap default/a"]);
}

#[test]
fn a_create_of_an_unread_kind_is_done_only_once_the_object_exists() {
    let mut test = start(|pass| pass.create(JOB, &named("a")).map(drop));
    test.fail(Fault::on("create", "Job").code(409));
    test.settle();
    assert_eq!(sent(&test), ["create Job default/a 409", "create Job default/a"]);
    assert_eq!(once(&mut test).error, None);
    test.settle();
    assert_eq!(sent(&test).len(), 3);
}

#[test]
fn a_delete_spares_a_later_object_of_the_same_name() {
    let mut test = start(|pass| {
        if !pass.query(MAP).label("old", "yes").list()?.is_empty() {
            pass.delete(MAP, "a");
        }
        Ok(())
    });
    put(&test, MAP, json!({"name": "a", "labels": {"old": "yes"}}));
    test.restart();
    test.set_lagging("ConfigMap", true);
    test.delete("ConfigMap", "default/a");
    put(&test, MAP, json!({"name": "a"}));
    once(&mut test);
    test.set_lagging("ConfigMap", false);
    test.settle();
    assert_eq!(sent(&test), ["delete ConfigMap default/a 409"]);
    assert_eq!(author(&test, "a"), "other");
}

#[test]
fn a_refused_eviction_is_retried_until_the_pod_goes() {
    let mut test = start(|pass| {
        pass.get(POD, "a")?;
        pass.evict(POD, "a");
        Ok(())
    });
    put(&test, POD, json!({"name": "a"}));
    test.fail(Fault::on("evict", "Pod").code(429));
    test.advance(SECOND);
    assert_eq!(sent(&test), ["evict Pod default/a 429", "evict Pod default/a"]);
    assert_eq!(test.get("Pod", "default/a"), None);
}

#[test]
fn only_pruning_deletes_a_child_that_was_left_out() {
    let mut test =
        start(|pass| ["a", "b", "c"].iter().try_for_each(|name| pass.apply(MAP, &named(name)).map(drop)));
    put(&test, MAP, json!({"name": "foreign"}));
    test.settle();
    test.clear_history();
    BODY.set(|pass| pass.apply(MAP, &named("a")).map(drop));
    assert_eq!(once(&mut test).writes, []);
    BODY.set(|pass| {
        pass.apply(MAP, &named("a"))?;
        pass.keep(MAP, "b");
        Ok(pass.prune(MAP).map(drop)?)
    });
    once(&mut test);
    assert_eq!(sent(&test), ["delete ConfigMap default/c"]);
}

#[test]
fn a_conditional_event_follows_the_outcome_of_its_step() {
    let mut test = start(|pass| {
        let step = pass.apply(MAP, &named("a"))?;
        pass.emit("Changed", "").if_changed(&step);
        pass.warn("Failed", "").if_failed(&step);
        Ok(())
    });
    test.fail(Fault::on("apply", "ConfigMap").code(403));
    for expected in [&["Failed"][..], &["Changed"], &[]] {
        let reasons: Vec<_> = once(&mut test).events.into_iter().map(|event| event.reason).collect();
        assert_eq!(reasons, expected);
    }
}

#[test]
fn a_write_whose_reply_was_lost_is_not_sent_again() {
    let mut test = start(|pass| {
        let made = pass.create(MAP, &named("a"))?;
        pass.set_status(&json!({"made": true}))?.after(&made);
        Ok(())
    });
    test.fail(Fault::on("create", "ConfigMap").lost_reply());
    test.advance(SECOND);
    assert_eq!(sent(&test), ["create ConfigMap default/a 0", "status App default/app"]);
}
