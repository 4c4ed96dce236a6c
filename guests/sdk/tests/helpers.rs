//! The helpers that the host carries out for every SDK.
#![cfg(test)]

use std::{cell::Cell, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use tenon_sdk::{
    JobRun,
    conditions::State,
    prelude::*,
    testing::{Fault, Harness, Level, harness},
    updates::Strategy,
};

const APP: Kind = Kind::new("example.com/v1", "App");
const JOB: Kind = Kind::new("batch/v1", "Job");
const MAP: Kind = Kind::new("v1", "ConfigMap");
const OTHER_MAP: Kind = MAP.alias("OtherMap");
const SECRET: Kind = Kind::new("v1", "Secret");
const FINALIZER: &str = "example.com/backup";
const KEY: &str = "default/app";
const SECOND: Duration = Duration::from_secs(1);

type Body = fn(&Pass, Value) -> Result<()>;

thread_local! {
    static BODY: Cell<Body> = Cell::new(|_, _| Ok(()));
}

fn policy() -> Policy {
    let controller = Controller::new("app", APP, |pass, app| BODY.get()(pass, app));
    Policy::new("helpers", "1.0.0")
        .controller(controller.selector("!ignored").finalizer(FINALIZER))
        .uses(APP.can([Can::Status]))
        .uses(JOB.can([Can::Read, Can::Create, Can::Delete]))
        .uses(MAP.can([Can::Apply, Can::Delete]))
        .uses(OTHER_MAP.can([Can::Apply]))
        .uses(SECRET.can([Can::Read, Can::Create]))
}

fn start(body: Body) -> Harness {
    BODY.set(body);
    let test = harness(policy);
    test.put_yaml("{apiVersion: example.com/v1, kind: App, metadata: {name: app}, spec: {version: a}}");
    test
}

fn named(name: &str) -> Value {
    json!({"metadata": {"name": name}})
}

fn names(test: &Harness, kind: &str) -> Vec<String> {
    test.list(kind).iter().map(|it| it["metadata"]["name"].as_str().unwrap().into()).collect()
}

fn status(test: &Harness) -> Value {
    test.get("App", KEY).unwrap()["status"].take()
}

fn error(test: &mut Harness) -> String {
    test.reconcile("app", KEY).error.expect("the pass should fail")
}

fn report(pass: &Pass, run: &JobRun) -> Result<()> {
    let status = json!({"state": format!("{:?}", run.state), "message": run.message});
    pass.set_status(&status)?.after_all(&run.steps);
    Ok(())
}

fn migrate(pass: &Pass, app: Value) -> Result<()> {
    let run = pass.run_job(JOB, &named("migrate"), app["spec"]["version"].as_str().unwrap())?;
    pass.prune(JOB)?;
    report(pass, &run)
}

fn back_up(pass: &Pass, _: Value) -> Result<()> {
    report(pass, &pass.run_job_before_deletion(JOB, &named("backup"), FINALIZER)?)
}

/// Gives the only Job a final condition.
fn end_job(test: &mut Harness, how: &str) {
    let [name] = &names(test, "Job")[..] else { panic!("the Jobs are {:?}", names(test, "Job")) };
    let conditions = json!([{"type": how, "status": "True", "message": "no more tries"}]);
    test.patch("Job", &format!("default/{name}"), json!({"status": {"conditions": conditions}}));
    test.settle();
}

fn set_version(test: &mut Harness, version: &str) {
    test.patch("App", KEY, json!({"spec": {"version": version}}));
    test.settle();
}

fn jobs_created(test: &Harness) -> usize {
    test.writes().iter().filter(|it| it.verb == "create" && it.kind == "Job" && it.error.is_none()).count()
}

#[test]
fn a_job_runs_once_for_each_revision_and_again_on_a_return_to_one() {
    let mut test = start(migrate);
    test.settle();
    // Stored Jobs have this name, so another would run them all again.
    assert_eq!(names(&test, "Job"), ["migrate-aee9505418"]);
    assert_eq!(status(&test)["state"], "Running");
    end_job(&mut test, "Complete");
    test.restart();
    test.settle();
    assert_eq!((jobs_created(&test), &status(&test)["state"]), (1, &json!("Done")));

    for (version, count) in [("b", 2), ("a", 3)] {
        set_version(&mut test, version);
        assert_eq!((jobs_created(&test), &status(&test)["state"]), (count, &json!("Running")));
        end_job(&mut test, "Complete");
    }
}

#[test]
fn a_new_revision_waits_for_the_running_job_and_for_its_deletion() {
    let mut test = start(migrate);
    test.settle();
    let first = names(&test, "Job");
    set_version(&mut test, "b");
    assert_eq!(names(&test, "Job"), first);
    assert!(
        status(&test)["message"].as_str().unwrap().ends_with(&format!("waits for Job {} to end", first[0]))
    );

    test.fail(Fault::on("delete", "Job"));
    end_job(&mut test, "Complete");
    assert_eq!(names(&test, "Job"), first);
    test.advance(SECOND);
    assert!(matches!(&names(&test, "Job")[..], [second] if *second != first[0]));
}

#[test]
fn a_failed_job_is_reported_once_and_runs_again_when_it_is_deleted() {
    let mut test = start(migrate);
    test.settle();
    end_job(&mut test, "Failed");
    test.reconcile("app", KEY);
    assert_eq!(status(&test)["state"], "Failed");
    assert!(matches!(&test.events("JobFailed")[..], [it] if it.message.contains("no more tries")));
    test.delete("Job", &format!("default/{}", names(&test, "Job")[0]));
    test.settle();
    assert_eq!((jobs_created(&test), &status(&test)["state"]), (2, &json!("Running")));
}

#[test]
fn long_names_of_jobs_are_cut_and_stay_apart() {
    let mut test = start(|pass, _| {
        let long = format!("{}.{}", "a".repeat(51), "b".repeat(30));
        ["x", "y"]
            .iter()
            .try_for_each(|end| pass.run_job(JOB, &named(&format!("{long}{end}")), "1").map(drop))
    });
    test.settle();
    let all = names(&test, "Job");
    assert_eq!(all.len(), 2);
    assert!(all.iter().all(|name| tenon_sdk::names::is_dns_label(name)), "{all:?}");
}

#[test]
fn a_job_that_could_not_be_trusted_is_refused() {
    let mut test = start(|pass, _| {
        let job = json!({"metadata": {"name": "a"}, "spec": {"ttlSecondsAfterFinished": 60}});
        pass.run_job(JOB, &job, "1").map(drop)
    });
    assert!(error(&mut test).contains("ttlSecondsAfterFinished"));
    BODY.set(|pass, _| pass.run_job(MAP, &named("a"), "1").map(drop));
    assert!(error(&mut test).contains("ConfigMap is not the kind Job"));

    BODY.set(back_up);
    test.put_yaml(
        "{apiVersion: batch/v1, kind: Job, metadata: {name: backup}, status: {conditions: [{type: Complete, status: 'True'}]}}",
    );
    test.reconcile("app", KEY);
    test.delete("App", KEY);
    assert!(error(&mut test).contains("Job default/backup exists and is not a child"));
    assert!(test.get("App", KEY).is_some());
}

#[test]
fn an_object_goes_only_after_its_last_job_has_succeeded() {
    for delete in [
        |test: &mut Harness| test.delete("App", KEY),
        |test: &mut Harness| {
            tenon_sdk::testing::delete_orphaning(test, "App", KEY);
        },
    ] {
        let mut test = start(back_up);
        test.settle();
        assert_eq!((jobs_created(&test), &status(&test)["state"]), (0, &json!("Idle")));
        delete(&mut test);
        test.settle();
        end_job(&mut test, "Failed");
        assert_eq!(status(&test)["state"], "Failed");
        test.delete("Job", "default/backup");
        test.settle();
        end_job(&mut test, "Complete");
        assert_eq!((test.objects(), jobs_created(&test)), (vec![], 2));
    }
}

#[test]
fn only_a_terminating_namespace_lets_an_object_go_without_its_job() {
    let mut test = start(back_up);
    test.put_yaml("{apiVersion: v1, kind: Namespace, metadata: {name: default, finalizers: [a.test/hold]}}");
    test.settle();
    test.fail(Fault::on("create", "Job").code(403).times(3));
    test.delete("App", KEY);
    (0..3).for_each(|_| assert!(error(&mut test).contains("create Job")));

    test.delete("Namespace", "default");
    test.advance(SECOND);
    assert_eq!((test.get("App", KEY), jobs_created(&test)), (None, 0));
    let mut logs = test.passes().iter().flat_map(|pass| &pass.logs);
    assert!(logs.any(|it| it.level == Level::Warn && it.message.contains("Job default/backup cannot run")));
}

#[test]
fn an_object_that_only_leaves_the_selector_is_let_go_without_the_job() {
    let mut test = start(back_up);
    test.settle();
    test.patch("App", KEY, json!({"metadata": {"labels": {"ignored": ""}}}));
    test.settle();
    assert_eq!(test.get("App", KEY).unwrap()["metadata"]["finalizers"], Value::Null);
    assert_eq!(jobs_created(&test), 0);
}

fn generate(pass: &Pass, _: Value) -> Result<()> {
    let secret = json!({"metadata": {"name": "login"}, "stringData": {"user": "admin"}});
    pass.generate_secret(SECRET, &secret, &["password", "token"]).map(drop)
}

#[test]
fn a_secret_is_generated_once_even_if_the_reply_is_lost() {
    let mut test = start(generate);
    test.fail(Fault::on("create", "Secret").lost_reply());
    test.advance(SECOND);
    test.restart();
    test.settle();
    assert_eq!(test.writes().len(), 1);
    let data = test.get("Secret", "default/login").unwrap()["data"].take();
    let [user, password, token] =
        ["user", "password", "token"].map(|key| BASE64_STANDARD.decode(data[key].as_str().unwrap()).unwrap());
    assert_eq!(user, b"admin");
    assert_ne!(password, token);
    assert!(password.len() == 32 && password.iter().all(u8::is_ascii_alphanumeric));
}

#[test]
fn a_secret_that_exists_is_used_if_it_has_every_key() {
    let mut test = start(generate);
    test.put_yaml("{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {password: YQ==}}");
    assert!(error(&mut test).contains("Secret default/login exists and has no key token"));
    test.patch("Secret", "default/login", json!({"data": {"token": "Yg=="}}));
    test.settle();
    assert_eq!(test.passes().last().unwrap().error, None);
    assert_eq!(test.writes(), []);
}

#[test]
fn pruning_spares_what_another_alias_applies_and_what_an_update_leaves() {
    let mut test =
        start(|pass, _| ["a", "b", "c"].iter().try_for_each(|it| pass.apply(MAP, &named(it)).map(drop)));
    test.settle();
    BODY.set(|pass, _| {
        pass.apply(OTHER_MAP, &named("a"))?;
        pass.update(MAP, &json!({"metadata": {"name": "b"}, "data": {"new": ""}}), Strategy::OnDelete)?;
        Ok(pass.prune(MAP).map(drop)?)
    });
    test.reconcile("app", KEY);
    assert_eq!(names(&test, "ConfigMap"), ["a", "b"]);
}

#[test]
fn conditions_add_up_and_those_of_others_stay() {
    let mut test = start(|pass, _| {
        pass.set_condition(State::unknown("Ready", "Checking", ""));
        pass.set_condition(State::new("Synced", true, "Fine", ""));
        let conditions = pass.set_condition(State::new("Ready", true, "Up", "all is well"));
        pass.set_status(&json!({"conditions": conditions})).map(drop)
    });
    let theirs = json!({"type": "Theirs", "status": "True", "severity": "low"});
    test.patch("App", KEY, json!({"status": {"conditions": [theirs]}}));
    test.settle();
    let first = status(&test);
    let ready = json!({
        "type": "Ready", "status": "True", "reason": "Up", "message": "all is well",
        "lastTransitionTime": test.now(), "observedGeneration": 1,
    });
    assert_eq!(first["conditions"].as_array().unwrap()[..2], [theirs, ready]);
    assert_eq!(first["conditions"][2]["type"], "Synced");
    test.advance(SECOND * 60);
    assert_eq!(test.reconcile("app", KEY).writes, []);
}
