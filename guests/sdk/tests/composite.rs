//! The composite lifecycle, where the `webapp` policy's tests do not reach.
#![cfg(test)]

use std::{panic::catch_unwind, time::Duration};

use tenon_sdk::{
    composite::{Composite, Operand, Phase},
    conditions::{self, State},
    prelude::*,
    testing::{Fault, Harness, Report, harness},
};

type Parent = Object<Value>;

const PARENT: Kind<Parent> = Kind::new("example.com/v1", "Parent");
const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap");
const KEY: &str = "default/p";

/// A composite that operates on its first pass.
fn bare() -> Composite<Value, Value> {
    Composite::new("parent", PARENT).initial_condition(None)
}

fn policy(composite: Composite<Value, Value>) -> Policy {
    Policy::new("test", "1").composite(composite).uses(CONFIG_MAP.can([Can::Apply, Can::Delete]))
}

/// An operand with a ConfigMap of its own name.
fn part(name: &'static str, requires: &[&'static str]) -> Operand<Parent> {
    let operand = Operand::new(
        name,
        move |work, _| work.apply(CONFIG_MAP, &json!({"metadata": {"name": name}})).map(drop),
        move |work, _| work.delete(CONFIG_MAP, name).map(drop),
    );
    requires.iter().fold(operand, |operand, name| operand.requires(name))
}

fn failing(name: &'static str) -> Operand<Parent> {
    Operand::new(name, |_, _| bail!("boom"), |_, _| bail!("stuck"))
}

fn start(policy: fn() -> Policy) -> Harness {
    let test = harness(policy);
    test.put_yaml("{apiVersion: example.com/v1, kind: Parent, metadata: {name: p}, spec: {}}");
    test
}

fn pass(test: &mut Harness) -> Report {
    test.reconcile("parent", KEY)
}

fn children(test: &Harness) -> String {
    test.list("ConfigMap").iter().map(|child| child["metadata"]["name"].as_str().unwrap()).collect()
}

/// The operands that ran, with a space between levels.
fn levels(pass: &Report) -> String {
    let fields = pass.logs.iter().flat_map(|log| &log.fields);
    let words = fields.map(|(name, value)| match name.as_str() {
        "operand-count" => " ",
        "operand-name" => value,
        _ => "",
    });
    words.collect::<String>().trim().into()
}

#[test]
fn operands_are_ensured_upward_and_deleted_downward() {
    let mut test = start(|| {
        let parts =
            [("F", &["C"][..]), ("E", &["D"]), ("D", &["A", "C"]), ("C", &["B"]), ("B", &[]), ("A", &[])];
        let composite = bare().finalizer("example.com/f");
        policy(parts.into_iter().fold(composite, |all, (name, requires)| all.operand(part(name, requires))))
    });
    test.settle();
    assert_eq!(levels(&pass(&mut test)), "AB C DF E");
    test.delete("Parent", KEY);
    assert_eq!([(); 4].map(|()| (pass(&mut test), children(&test)).1), ["ABCDF", "ABC", "AB", ""]);
    let last = pass(&mut test);
    assert_eq!((&*levels(&last), test.get("Parent", KEY)), ("E DF C AB", None));
    let spans: Vec<_> = last.spans.iter().map(|span| (&*span.name, span.parent)).skip(1).take(3).collect();
    assert_eq!(spans, [("cleanupHandler", Some(0)), ("Cleanup", Some(1)), ("IsSuspended", Some(2))]);
}

#[test]
fn an_operand_never_shares_a_level_with_a_requirement() {
    let mut test = start(|| {
        policy(bare().operand(part("C", &["A", "B"])).operand(part("B", &["A"])).operand(part("A", &[])))
    });
    assert_eq!(levels(&pass(&mut test)), "A B C");
}

#[test]
fn a_mistaken_declaration_is_refused_at_load() {
    let refused = |policy: fn() -> Policy, cause: &str| {
        let message = catch_unwind(|| drop(harness(policy))).unwrap_err().downcast::<String>().unwrap();
        assert!(message.contains(cause), "{message}");
    };
    refused(
        || policy(bare().operand(part("A", &["X"])).operand(part("X", &["Y"])).operand(part("Y", &["X"]))),
        "composite parent: operands require each other: X -> Y -> X",
    );
    refused(|| policy(bare().operand(part("A", &["A"]))), "A -> A");
    refused(|| policy(bare().operand(part("A", &["Z"]))), "A requires Z, which is not an operand");
    refused(|| policy(bare().operand(part("A", &[])).operand(part("A", &[]))), "two operands are called A");
    refused(|| policy(bare().finalizer("bare")), "domain/name");
    refused(|| policy(bare().cleanup(|_| Ok(Default::default()))), "needs a finalizer");
    refused(|| policy(bare().error_at("/error")), "needs a status hook");
}

#[test]
fn status_is_written_after_an_operand_fails_and_its_own_error_is_joined() {
    let mut test = start(|| {
        policy(bare().operand(failing("A")).status(|_, parent, phase, status| {
            *status = json!({"readyReplicas": 2, "failed": phase == Phase::Failed, "spec": parent.spec});
            ensure!(parent.spec["break"].is_null(), "bang");
            Ok(())
        }))
    });
    assert_eq!(pass(&mut test).error.unwrap(), "operand A: boom");
    assert_eq!(test.get("Parent", KEY).unwrap()["status"]["readyReplicas"], 2);
    assert_eq!(test.get("Parent", KEY).unwrap()["status"]["failed"], true);
    test.patch("Parent", KEY, json!({"spec": {"break": true}}));
    let both = pass(&mut test);
    assert_eq!((&*both.error.unwrap(), both.writes), ("operand A: boom; updating the status: bang", vec![]));
}

#[test]
fn an_unready_operand_hides_no_error_in_parallel_and_stops_a_serial_level() {
    fn level() -> Composite<Value, Value> {
        bare().operand(part("P", &[]).ready_when(|_, _| Ok(false))).operand(failing("Q"))
    }
    assert_eq!(pass(&mut start(|| policy(level()))).error.unwrap(), "operand Q: boom");
    let mut test = start(|| policy(level().serial()));
    let serial = pass(&mut test);
    assert_eq!((&*levels(&serial), &*serial.spans[4].name), ("P", "serial-exec"));
    assert_eq!((serial.error, serial.wake_at), (None, Some(test.now() + Duration::from_secs(5))));
}

#[test]
fn a_change_anywhere_on_a_requeueing_level_leaves_the_rest_to_the_next_pass() {
    fn around(first: Composite<Value, Value>) -> Policy {
        policy(first.operand(part("B", &["A"])))
    }
    let own = || around(bare().operand(part("A", &[]).requeue_on_change()));
    let neighbour = || {
        let idle = Operand::new("N", |_, _| Ok(()), |_, _| Ok(()));
        around(bare().operand(part("A", &[])).operand(idle.requeue_on_change()))
    };
    for mut test in [start(own), start(neighbour)] {
        assert_eq!((pass(&mut test).wake_at, &*children(&test)), (Some(test.now()), "A"));
        assert_eq!((pass(&mut test).wake_at, &*children(&test)), (None, "AB"));
    }
}

#[test]
fn a_changed_operand_is_not_ready_and_post_ready_waits_for_it() {
    let mut test = start(|| {
        let operand = part("A", &[]).ready_when(|_, _| Ok(true));
        let operand = operand
            .post_ready(|work, _| work.apply(CONFIG_MAP, &json!({"metadata": {"name": "Z"}})).map(drop));
        policy(bare().operand(operand).retry_interval(Duration::from_secs(9)))
    });
    assert_eq!(
        (pass(&mut test).wake_at, &*children(&test)),
        (Some(test.now() + Duration::from_secs(9)), "A")
    );
    assert_eq!((pass(&mut test).wake_at, &*children(&test)), (None, "AZ"));
}

#[test]
fn the_finalizer_stays_while_cleanup_fails_or_requeues_or_its_writes_fail() {
    let mut test = start(|| {
        let operand = Operand::new(
            "A",
            |_, _| Ok(()),
            |work, parent: &Parent| {
                match parent.spec["cleanup"].as_str() {
                    Some("fail") => bail!("stuck"),
                    Some("wait") => work.requeue_after(Duration::from_secs(1)),
                    _ => _ = work.add(work.pass().delete(CONFIG_MAP, "lock").unguarded()),
                }
                Ok(())
            },
        );
        policy(bare().finalizer("example.com/f").operand(operand))
    });
    test.settle();
    test.delete("Parent", KEY);
    test.fail(Fault::on("delete", "ConfigMap"));
    for (cleanup, fails) in [("fail", true), ("wait", false), ("write", true)] {
        test.patch("Parent", KEY, json!({"spec": {"cleanup": cleanup}}));
        assert_eq!((pass(&mut test).error.is_some(), test.list("Parent").len()), (fails, 1), "{cleanup}");
    }
    test.advance(Duration::from_secs(1));
    assert_eq!(test.get("Parent", KEY), None);
}

#[test]
fn hooks_see_defaults_that_are_never_stored() {
    let mut test = start(|| {
        let composite = bare()
            .defaults(|parent| parent.spec["size"] = 3.into())
            .initial_condition(Some(State::new("Ready", false, "New", "")))
            .initialize(|parent, first| Ok(json!({"conditions": [first], "size": parent.spec["size"]})));
        policy(composite)
    });
    test.patch("Parent", KEY, json!({"status": {"conditions": []}}));
    test.settle();
    let parent = test.get("Parent", KEY).unwrap();
    assert_eq!((&parent["spec"], &parent["status"]["size"]), (&json!({}), &json!(3)));
    assert_eq!(parent["status"]["conditions"][0]["reason"], "New");
}

#[test]
fn a_status_without_conditions_is_an_error_rather_than_a_loop() {
    let mut test = start(|| policy(Composite::new("parent", PARENT).initialize(|_, _| Ok(json!({"a": 1})))));
    let first = pass(&mut test);
    assert_eq!(
        (&*first.error.unwrap(), first.writes),
        ("initializing: the first status has no condition", vec![])
    );

    let mut test = start(|| {
        policy(Composite::new("parent", PARENT).status(|_, _, _, status| {
            *status = json!({});
            Ok(())
        }))
    });
    test.settle();
    assert!(pass(&mut test).error.unwrap().contains("no condition"));
    assert_eq!(test.writes().len(), 1);
}

fn status(test: &Harness) -> Value {
    test.get("Parent", KEY).unwrap()["status"].take()
}

/// Each condition as `type=status/reason`.
fn states(test: &Harness) -> Vec<String> {
    let state = |it: &Value| format!("{}={}/{}", it["type"], it["status"], it["reason"]).replace('"', "");
    status(test)["conditions"].as_array().unwrap().iter().map(state).collect()
}

/// Sets `Ready` when it holds, and leaves every other condition as it finds it.
fn only_success(pass: &Pass, _: &Parent, phase: Phase, status: &mut Value) -> Result<()> {
    if phase == Phase::Ready {
        let mut all = serde_json::from_value(status["conditions"].take())?;
        conditions::set(&mut all, State::new("Ready", true, "Fine", ""), None, pass.now());
        status["conditions"] = json!(all);
    }
    Ok(())
}

#[test]
fn a_refusal_is_written_once_and_taken_back_even_if_the_hook_ignores_it() {
    let mut test = start(|| {
        policy(
            Composite::new("parent", PARENT).operand(part("A", &[])).status(only_success).error_at("/error"),
        )
    });
    test.settle();
    let healthy = ["Progressing=True/Initializing", "Ready=True/Fine"];
    assert_eq!(states(&test), healthy);

    test.clear_history();
    test.fail(Fault::on("apply", "ConfigMap").code(403).times(15));
    test.delete("ConfigMap", "default/A");
    test.advance(Duration::from_secs(10));
    assert_eq!(states(&test), ["Progressing=False/WriteFailed", "Ready=False/WriteFailed"]);
    let refused = status(&test);
    assert!(refused["error"].as_str().unwrap().starts_with("apply ConfigMap default/A: "), "{refused}");
    assert_eq!(refused["conditions"][1]["message"], refused["error"]);
    assert_eq!(test.writes().iter().filter(|write| write.verb == "status").count(), 1);

    test.advance(Duration::from_secs(600));
    assert_eq!((states(&test), status(&test).get("error")), (healthy.map(Into::into).into(), None));
}

#[test]
fn a_refused_last_step_of_cleanup_shows_in_the_status() {
    let mut test = start(|| {
        let unlock = |work: &mut tenon_sdk::composite::Work<'_>, _: &Parent| {
            work.add(work.pass().delete(CONFIG_MAP, "lock").unguarded());
            Ok(())
        };
        let composite = Composite::new("parent", PARENT).finalizer("example.com/f").status(only_success);
        policy(composite.operand(Operand::new("A", |_, _| Ok(()), unlock)))
    });
    test.settle();
    test.fail(Fault::on("delete", "ConfigMap").code(403).times(5));
    test.delete("Parent", KEY);
    test.settle();
    assert_eq!(states(&test)[1], "Ready=False/WriteFailed");
    test.advance(Duration::from_secs(1));
    assert_eq!(test.get("Parent", KEY), None);
}

#[test]
fn a_kept_child_that_an_operand_no_longer_wants_holds_back_no_level() {
    for mark in [json!({"tenon.dev/keep": "true"}), json!({"helm.sh/resource-policy": "keep"})] {
        let mut test = start(|| {
            let optional = Operand::new(
                "A",
                |work, parent: &Parent| match parent.spec["off"].as_bool() {
                    Some(true) => work.delete(CONFIG_MAP, "A").map(drop),
                    _ => work.apply(CONFIG_MAP, &json!({"metadata": {"name": "A"}})).map(drop),
                },
                |_, _| Ok(()),
            );
            policy(bare().operand(optional).operand(part("B", &["A"])))
        });
        test.settle();
        test.patch("ConfigMap", "default/A", json!({"metadata": {"annotations": mark}}));
        test.patch("Parent", KEY, json!({"spec": {"off": true}}));
        test.delete("ConfigMap", "default/B");
        test.settle();
        assert_eq!((pass(&mut test).wake_at, &*children(&test)), (None, "AB"));
    }
}
