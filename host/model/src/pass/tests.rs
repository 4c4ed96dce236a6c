use base64::{Engine, prelude::BASE64_STANDARD};
use futures::FutureExt;
use serde_json::{Value, json};

use super::{
    fixture::{all, pod, start},
    *,
};
use crate::{
    Decision, FailureCause, PassError, PassResult, printable,
    write::{Outcome, rehearse},
};

fn small() -> Limits {
    Limits { plan_bytes: 100_000, read_bytes: 4_000_000, memory: 100_000, ..Limits::default() }
}

/// The limit that repeating `call` runs into, and how many calls went through before.
fn overrun<T>(
    objects: &[Value],
    mut call: impl FnMut(&mut Pass, usize) -> Result<T, Overrun>,
) -> (&'static str, usize) {
    let (_, mut pass) = start(objects, small());
    (0..1000).find_map(|count| Some((call(&mut pass, count).err()?.unit, count))).expect("no limit was met")
}

#[test]
fn a_request_counts_each_time_that_it_is_sent() {
    let large = "x".repeat(40_000);
    let plain = || http::Request::new("PUT".into(), "http://a.test".into());
    for request in [
        http::Request { body: large.clone().into(), ..plain() },
        http::Request { headers: vec![("a".into(), large.clone())], ..plain() },
        http::Request { auth: Some(http::Auth::Bearer(large.clone())), ..plain() },
    ] {
        let met = overrun(&[pod()], |pass, _| pass.send(request.clone()).now_or_never().unwrap());
        assert_eq!(met, ("bytes of HTTP requests", 2));
    }
}

#[test]
fn a_query_counts_for_each_name_that_it_is_asked_for() {
    let query = QueryDraft { labels: vec![vec!["a"; 5000].join(",")], ..all("pod") };
    let met = overrun(&[pod()], |pass, count| pass.get(&query, &format!("n{count}")));
    assert_eq!(met, ("bytes of queries, calls and Pod logs", 3));
}

#[test]
fn an_answer_is_not_built_beyond_the_guests_memory() {
    let map = |n| json!({"kind": "ConfigMap", "metadata": {"name": format!("m{n}")}, "data": {"k": "x".repeat(60_000)}});
    assert_eq!(
        overrun(&[pod(), map(1), map(2)], |pass, _| pass.list(&all("configmap"))),
        ("bytes of memory", 0)
    );
}

#[test]
fn json_counts_for_what_it_takes_once_parsed() {
    let tiny = |count| json!({"a": vec![json!({"": 0}); count]}).to_string();
    let too_much = ("bytes in one parsed object", 0);
    assert_eq!(overrun(&[pod()], |pass, _| pass.is_applied("pod", &tiny(300))), too_much);
    assert_eq!(overrun(&[pod()], |pass, _| pass.step(Intent::SetStatus(tiny(300)))), too_much);
    assert_eq!(overrun(&[pod()], |pass, _| pass.refine(0, StepOption::Otherwise(tiny(300)))), too_much);
    assert_eq!(overrun(&[pod()], |pass, _| pass.step(Intent::SetStatus(tiny(200)))), ("plan bytes", 5));
    let deep = StepOption::ErrorAt("/a".repeat(32));
    assert_eq!(overrun(&[pod()], |pass, _| pass.refine(0, deep.clone())), ("plan bytes", 25));
}

fn large_map(number: usize) -> String {
    json!({"metadata": {"name": format!("m{number:02}")}, "data": {"k": number.to_string().repeat(5000)}})
        .to_string()
}

#[test]
fn a_plan_past_the_limit_is_carried_out_over_several_passes_and_then_rests() {
    for verb in [Intent::Apply, Intent::Create] {
        let (mut objects, mut writes) = (vec![pod()], Vec::new());
        while writes.last() != Some(&0) {
            let (grant, mut pass) = start(&objects, small());
            let steps: Vec<_> =
                (10..40).map(|n| pass.step(verb("configmap".into(), large_map(n))).unwrap()).collect();
            let status = pass.step(Intent::SetStatus(r#"{"done":true}"#.into())).unwrap();
            steps.into_iter().for_each(|step| pass.refine(status, StepOption::After(step)).unwrap());
            let plan = pass.finish().unwrap();
            let outcomes = rehearse(&grant, &plan, "now", &|_, _, _, _| Ok(()), &|_| None);
            let made: Vec<_> =
                outcomes.changes(&plan).filter(|(step, _)| step.verb() != "set-status").collect();
            objects.extend(made.iter().map(|(_, written)| written.after.as_ref().unwrap().value()));
            writes.push(made.len());
            let is_done = objects.len() == 31;
            assert_eq!(
                outcomes.result(&grant, &plan),
                if is_done { PassResult::Done } else { PassResult::Conflict }
            );
            assert_eq!(matches!(outcomes.steps[status], Outcome::Changed(_)), is_done);
        }
        assert!(objects.len() == 31 && (3..=7).contains(&writes.len()), "{writes:?}");
    }
}

#[test]
fn a_step_without_its_body_is_never_taken_for_done_on_other_terms() {
    let existing = json!({"kind": "ConfigMap", "metadata": {"name": "m10"}});
    let (grant, mut pass) = start(&[pod(), existing], small());
    pass.list(&all("configmap")).unwrap().unwrap();
    pass.step(Intent::Delete("configmap".into(), "m10".into())).unwrap();
    for number in 10..40 {
        pass.step(Intent::Create("configmap".into(), large_map(number))).unwrap();
    }
    assert_eq!(pass.refine(1, StepOption::Unowned).unwrap_err().unit, "plan bytes");
    let plan = pass.finish().unwrap();
    assert!(matches!(
        rehearse(&grant, &plan, "now", &|_, _, _, _| Ok(()), &|_| None).steps[..2],
        [Outcome::Changed(_), Outcome::Deferred]
    ));
}

const VALUE: &str = "hunter<2>\"\u{1}\nand a long tail";

/// A pass that has read [`VALUE`] among so many other values, and planned a Secret of its own.
fn knowing(others: usize) -> Pass {
    let mut data: Value =
        (0..others).map(|n| (format!("k{n}"), BASE64_STANDARD.encode(format!("other-{n}")))).collect();
    data["password"] = BASE64_STANDARD.encode(VALUE).into();
    let secret = json!({"kind": "Secret", "metadata": {"name": "s"}, "data": data});
    let (_, mut pass) = start(&[pod(), secret], Limits::default());
    pass.get(&all("secret"), "s").unwrap().unwrap();
    let own = json!({"metadata": {"name": "own"}, "stringData": {"pin": "hunter-made"}});
    pass.step(Intent::Create("secret".into(), own.to_string())).unwrap();
    pass
}

#[test]
fn no_text_leaves_a_pass_with_a_secrets_value_however_it_was_quoted_or_cut() {
    let forms = [
        VALUE.into(),
        format!("{VALUE:?}"),
        json!(VALUE).to_string(),
        json!(VALUE).to_string().replace('<', r"\u003c").replace('>', r"\u003e"),
        printable(VALUE, 1000),
        printable(VALUE, 7),
        format!("{}{VALUE}", "-".repeat(8180)),
        "hunter-made".into(),
    ];
    for (form, others) in forms.iter().flat_map(|form| [(form, 0), (form, 100)]) {
        let text = || format!("is {form}");
        let mut pass = knowing(others);
        pass.telemetry.log(Level::Info, text(), vec![("field".into(), text())]).unwrap();
        pass.telemetry.open(text(), vec![("field".into(), text())]).unwrap();
        let event = pass.emit("Told".into(), text()).unwrap();
        pass.event(event, 0, |event| drop(event.annotations.insert("note".into(), text()))).unwrap();
        pass.retry(text()).unwrap();
        let Decision { pass, plan } = Decision::finish(pass, Ok(()));
        let plan = plan.unwrap();
        let failure =
            Decision::finish(knowing(others), Err(FailureCause::Error.with(text()))).plan.unwrap_err();
        let shown = format!("{:?}", (pass.telemetry, &plan.events, &plan.retry, failure));
        assert!(!shown.contains("hunt") && !shown.contains("tail"), "{shown}");
        assert_eq!(shown.matches("(redacted)").count(), 8, "{shown}");
    }
}

#[test]
fn a_refusal_does_not_quote_a_secret_that_was_read_or_planned() {
    for value in [VALUE, "hunter-made"] {
        let mut pass = knowing(0);
        pass.step(Intent::Delete("pod".into(), Key::new(None, &format!("{value}/")))).unwrap();
        let PassError { cause, message } = Decision::finish(pass, Ok(())).plan.unwrap_err();
        assert!(
            cause == FailureCause::Refused && message.contains("(redacted)/") && !message.contains("hunt"),
            "{message}"
        );
    }
}

#[test]
fn a_field_that_is_not_kept_is_never_shown_and_cannot_be_asked_for_or_patched() {
    let pod =
        json!({"kind": "Pod", "metadata": {"name": "a", "uid": "u"}, "spec": {"n": 1, "m": 2, "other": 3}});
    let start = || {
        let declare = |manifest: &mut serde_json::Value| {
            manifest["controllers"][0]["fields"] = json!(["/spec/n"]);
            let narrow =
                json!({"verbs": ["read", "patch"], "subresources": [], "fields": ["/spec/n", "/spec/m"]});
            crate::json::merge(&mut manifest["kinds"][0], &narrow);
        };
        super::fixture::start_with(std::slice::from_ref(&pod), Limits::default(), declare).1
    };
    let mut pass = start();
    assert!(pass.object().unwrap().unwrap().ends_with(r#""spec":{"n":1}}"#));
    assert!(pass.get(&all("pod"), "a").unwrap().unwrap().unwrap().ends_with(r#""spec":{"m":2,"n":1}}"#));
    for query in [
        QueryDraft { fields: Some(vec!["/spec".into()]), ..all("pod") },
        QueryDraft { equals: vec![(crate::Facet::Field("/spec".into()), "3".into())], ..all("pod") },
    ] {
        let refusal = pass.list(&query).unwrap().unwrap_err();
        assert_eq!(refusal.to_string(), "/spec is not among the fields that pod keeps");
    }
    assert!(pass.is_applied("pod", &pod.to_string()).unwrap().is_err());
    for (patch, refused) in [
        (json!({"spec": {"m": null}, "metadata": {"labels": {"a": "b"}}}), None),
        (json!({"spec": {"other": null}}), Some("/spec/other is not among")),
        (json!({"spec": null}), Some("/spec is not among")),
    ] {
        let mut pass = start();
        pass.step(Intent::Patch("pod".into(), "a".into(), patch.to_string())).unwrap();
        let said = pass.finish().err().map(|refusal| refusal.to_string());
        assert_eq!(said.is_some(), refused.is_some(), "{patch}: {said:?}");
        assert!(said.unwrap_or_default().contains(refused.unwrap_or_default()));
    }
}
