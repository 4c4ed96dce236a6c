use std::sync::Arc;

use futures::{
    FutureExt,
    future::{BoxFuture, ready},
};
use serde_json::{Value, json};

use super::*;
use tenon_model::{
    Decision, Grant, Limits, Manifest, Object, Query, ReadError, Source,
    http::{Request, Response, SendError},
    pass::{Answer, Input, Intent, Pass, QueryDraft, Subject, View},
    plan::Target,
};

const PASSWORD: &str = "correct-horse";

/// Two objects of every kind, and a server from which DELETE is withheld.
struct World(Arc<Manifest>);

fn object(kind: &str, name: &str, tier: &str) -> Arc<Object> {
    let metadata = json!({"name": name, "namespace": "n", "uid": name, "resourceVersion": "7", "labels": {"app": "a", "tier": tier}});
    let text = json!({"metadata": metadata, "data": {"password": "Y29ycmVjdC1ob3JzZQ=="}}).to_string();
    Object::parse(&text, &Type::new("v1", kind)).unwrap().into()
}

impl View for World {
    fn is_namespaced(&self, _: &Source) -> Option<bool> {
        Some(true)
    }

    fn read(&self, query: &Query) -> Answer {
        let all = [("x", "web"), ("y", "db")]
            .map(|(name, tier)| object(&self.0.kinds[query.source.kind].kind, name, tier));
        Ok(all.into_iter().filter(|object| query.filter.matches(object)).collect())
    }

    fn pod_log<'a>(&'a self, _: &'a Target, _: &'a str, _: u32) -> BoxFuture<'a, Result<Vec<u8>, ReadError>> {
        Box::pin(ready(Ok(Vec::new())))
    }

    fn is_read_only(&self, request: &Request) -> bool {
        request.url.ends_with("/read-only")
    }

    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, SendError>> {
        let response = Response { status: 200, headers: Vec::new(), body: vec![0xff, 0] };
        Box::pin(ready(if request.method == "DELETE" { Err(SendError::Withheld) } else { Ok(response) }))
    }
}

fn manifest(kinds: [&str; 3]) -> Arc<Manifest> {
    let kinds = kinds.map(|kind| json!({"alias": kind, "apiVersion": "v1", "kind": kind, "verbs": ["read"], "subresources": ["status"]}));
    let controllers = json!([{"name": "c", "kind": "Service"}]);
    let text = json!({"manifestVersion": 1, "name": "m", "version": "1", "controllers": controllers, "kinds": kinds});
    Manifest::parse(&text.to_string()).unwrap().into()
}

fn saved(guest: impl Fn(&mut Pass)) -> Vec<u8> {
    let manifest = manifest(["Service", "Pod", "Secret"]);
    let grant = Arc::new(Grant::new("p", manifest.clone(), &json!({})).unwrap());
    let subject = Subject { controller: 0, key: "n/s".into(), object: Some(object("Service", "s", "web")) };
    let input = Input { subject: Some(subject), now: u64::MAX - 1, seed: [9; 32], ..Input::default() };
    let mut pass = Pass::new(grant, Limits::default(), input, Arc::new(World(manifest)));
    guest(&mut pass);
    // Not redacted, as in the first release.
    let plan = Ok(pass.finish().unwrap());
    serde_json::to_vec_pretty(&Recording::capture("old", &Decision { pass, plan }).unwrap()).unwrap()
}

/// By a module whose kinds are in another order.
fn replay(saved: &[u8], digest: &str, guest: impl Fn(&mut Pass)) -> Comparison {
    let recording = Recording::parse(saved).unwrap().into();
    let playback = Playback::new(recording, manifest(["Secret", "Service", "Pod"]), digest).unwrap();
    let mut pass = playback.pass().unwrap();
    guest(&mut pass);
    playback.compare(Some(&Decision::finish(pass, Ok(()))))
}

fn query(kind: &str, labels: &str) -> QueryDraft {
    QueryDraft { kind: kind.into(), labels: vec![labels.into()], ..QueryDraft::default() }
}

fn set_status(pass: &mut Pass, status: Value) {
    pass.step(Intent::SetStatus(status.to_string())).unwrap();
}

fn call(pass: &mut Pass, method: &str) -> Option<Vec<u8>> {
    let request = Request::new(method.into(), "http://a.test/?key=1".into());
    pass.send(request).now_or_never().unwrap().unwrap().ok().map(|reply| reply.body)
}

#[test]
fn a_recording_of_the_first_release_opens_with_no_member_lost() {
    let stored = include_bytes!("../../../../tests/compat/recording-0.1.0.json");
    assert_eq!(json!(Recording::parse(stored).unwrap()), serde_json::from_slice::<Value>(stored).unwrap());
}

#[test]
fn a_stored_seed_gives_the_bytes_that_it_gave_in_the_first_release() {
    saved(|pass| assert_eq!(pass.random(4).unwrap(), [23, 203, 203, 86]));
}

#[test]
fn a_replay_is_told_all_that_the_pass_was() {
    let guest = |pass: &mut Pass| {
        let pods = pass.list(&query("Pod", "app=a")).unwrap().unwrap();
        let told =
            json!([pods, pass.object().unwrap(), pass.random(8).unwrap(), call(pass, "GET"), 0.1 + 0.2]);
        set_status(pass, json!({"told": told}));
        pass.wake_at(pass.input().now);
    };
    assert_eq!(replay(&saved(guest), "old", guest).result, Likeness::Same);
}

#[test]
fn a_narrower_query_is_answered_and_a_wider_one_is_inconclusive() {
    let saved = saved(|pass| drop(pass.list(&query("Pod", "app=a"))));
    let narrower = replay(&saved, "new", |pass| {
        assert_eq!(pass.list(&query("Pod", "tier=db,app=a")).unwrap().unwrap().len(), 1);
        assert!(pass.get(&query("Pod", ""), "x").unwrap().unwrap().is_some());
        assert!(pass.get(&query("Pod", "app=a"), "z").unwrap().unwrap().is_none());
    });
    assert_eq!(narrower.result, Likeness::Same);
    let wider = replay(&saved, "new", |pass| {
        assert!(pass.list(&query("Pod", "tier=db")).unwrap().is_err());
        assert!(pass.get(&query("Pod", ""), "z").unwrap().is_err());
    });
    assert_eq!(wider.result, Likeness::Inconclusive);
    assert_eq!(wider.unanswered, ["get Pod n/z", "list Pod in n, labels tier=db"]);
}

#[test]
fn calls_count_as_much_as_the_plan() {
    let calling = |methods: &'static [&str]| {
        move |pass: &mut Pass| methods.iter().for_each(|method| drop(call(pass, method)))
    };
    let result =
        |recorded, digest, replayed| replay(&saved(calling(recorded)), digest, calling(replayed)).result;
    assert_eq!(result(&["GET", "PUT"], "new", &["PUT"]), Likeness::Same);
    assert_eq!(result(&["GET", "PUT"], "new", &["GET"]), Likeness::Different);
    assert_eq!(result(&["PUT", "POST"], "new", &["POST", "PUT"]), Likeness::Different);
    assert_eq!(result(&["GET", "PUT"], "new", &["PUT", "GET"]), Likeness::Same);
    assert_eq!(result(&["GET"], "new", &["GET", "GET"]), Likeness::Inconclusive);
    assert_eq!(result(&["DELETE"], "old", &["DELETE"]), Likeness::Same);
    assert_eq!(result(&["DELETE"], "new", &["DELETE"]), Likeness::Inconclusive);
}

#[test]
fn a_difference_shows_no_value_of_a_secret_that_only_the_recorded_pass_read() {
    let saved = saved(|pass| {
        pass.get(&query("Secret", ""), "x").unwrap().unwrap();
        set_status(pass, json!({"url": format!("db://{PASSWORD}@host"), "same": 1}));
    });
    let comparison = replay(&saved, "new", |pass| set_status(pass, json!({"url": "db://host", "same": 1})));
    let fields =
        json!([{"path": "status.url", "old": "db://(redacted)@host", "new": "db://host", "redacted": true}]);
    assert_eq!(
        json!(comparison.differences),
        json!([{"in": "both", "what": "set-status Service n/s", "fields": fields}])
    );
}

#[test]
fn a_damaged_recording_is_refused_with_the_cause() {
    let saved = saved(|pass| drop(pass.list(&query("Pod", ""))));
    for length in 0..saved.len() {
        assert_eq!(Recording::parse(&saved[..length]).unwrap_err(), RecordingError::Truncated(length));
    }
    let edited = |pointer: &str, value: Value| {
        let mut recording: Value = serde_json::from_slice(&saved).unwrap();
        *recording.pointer_mut(pointer).unwrap() = value;
        Recording::parse(recording.to_string().as_bytes()).unwrap_err().to_string()
    };
    assert!(edited("/version", json!(2)).contains("format version 2"));
    assert!(edited("/format", json!("other")).contains("not a recording"));
    assert!(edited("/reads/0/objects/1", json!(3)).contains("corrupt at reads[0]"));
    assert!(edited("/input/seed", json!("AAAA")).contains("corrupt at input.seed"));
    assert!(edited("/objects/1", json!({})).contains("corrupt at objects[1]"));
    assert!(!edited("/limits/steps", json!(PASSWORD)).contains(PASSWORD));
    assert_eq!(Recording::parse(b"\0asm").unwrap_err(), RecordingError::Foreign);
    assert_eq!(Recording::parse(&vec![b' '; MAX_BYTES + 1]).unwrap_err(), RecordingError::TooLarge);
}

#[test]
fn a_recording_can_neither_raise_the_limits_nor_expand_without_end() {
    let mut recording: Value = serde_json::from_slice(&saved(|_| {})).unwrap();
    recording["limits"]["planBytes"] = u64::MAX.into();
    let opened = Recording::parse(recording.to_string().as_bytes()).unwrap();
    assert_eq!(Limits::from(&opened.limits), Limits::default());
    recording["plan"]["steps"] = "STEPS".into();
    let text = recording.to_string().replace(r#""STEPS""#, &format!("[{}0]", r#"{"":0},"#.repeat(300_000)));
    assert_eq!(Recording::parse(text.as_bytes()).unwrap_err(), RecordingError::TooManyValues);
}

#[test]
fn a_recording_whose_texts_quote_a_secret_is_the_same_as_its_redacted_replay() {
    let guest = |pass: &mut Pass| {
        pass.list(&query("Secret", "app=a")).unwrap().unwrap();
        pass.emit("Told".into(), format!("it is {PASSWORD}")).unwrap();
        pass.retry(format!("{PASSWORD} is wrong")).unwrap();
    };
    let recording = Recording::parse(&saved(guest)).unwrap().into();
    let playback = Playback::new(recording, manifest(["Service", "Pod", "Secret"]), "old").unwrap();
    let mut pass = playback.pass().unwrap();
    guest(&mut pass);
    let decision = Decision::finish(pass, Ok(()));
    assert_eq!(decision.plan.as_ref().unwrap().retry.as_deref(), Some("(redacted) is wrong"));
    assert_eq!(playback.compare(Some(&decision)).result, Likeness::Same);
}

#[test]
fn a_read_only_call_is_no_effect_to_compare() {
    let ask = |body: &'static str| {
        move |pass: &mut Pass| {
            let mut request = Request::new("POST".into(), "http://a.test/read-only".into());
            request.body = body.into();
            drop(pass.send(request).now_or_never());
        }
    };
    let saved = saved(ask("one"));
    assert_eq!(replay(&saved, "new", |_: &mut Pass| {}).result, Likeness::Same);
    let other = replay(&saved, "new", ask("two"));
    assert_eq!((other.result, other.differences.len()), (Likeness::Inconclusive, 0));
}
