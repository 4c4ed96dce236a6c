//! The source of `probe-0.1.0.wasm.gz`: a policy that calls every function of `tenon:policy@0.1.0`.

wit_bindgen::generate!({path: "../../../wit", world: "serving-policy"});

use exports::tenon::policy::{reconciler, server};
use tenon::policy::{
    cache::{self, Query, ReadError},
    context,
    http::{Headers, Request, Response, SendError},
    logs,
    plan::{self, Propagation},
    telemetry::{self, Level, Span},
    types::Key,
};

const FINALIZER: &str = "compat.example.com/probe";
const MANIFEST: &str = r#"{
  "manifestVersion": 1, "name": "probe", "version": "0.1.0", "oneAtATime": true,
  "controllers": [
    {"name": "probe", "kind": "widget", "selector": "compat=probe", "finalizers": ["compat.example.com/probe"]}
  ],
  "kinds": [
    {"alias": "widget", "apiVersion": "bench.example.com/v1", "kind": "Widget", "plural": "widgets",
     "verbs": ["read"], "subresources": ["status"]},
    {"alias": "map", "apiVersion": "v1", "kind": "ConfigMap", "verbs": ["read", "apply", "create", "patch", "delete"],
     "members": true},
    {"alias": "pod", "apiVersion": "v1", "kind": "Pod", "verbs": ["read", "patch", "delete", "evict"],
     "subresources": ["log", "status"], "optional": true, "selector": "compat"}
  ],
  "settings": {"type": "object", "properties": {"word": {"type": "string"}}, "additionalProperties": false}
}"#;

struct Probe;

impl reconciler::Guest for Probe {
    fn describe() -> String {
        MANIFEST.into()
    }

    fn reconcile(controller: String, key: Key) -> Result<(), String> {
        let _span = Span::new("probe", &[("controller".into(), controller)]);
        telemetry::log(Level::Debug, "probing", &[("name".into(), key.name.clone())]);
        let Some(object) = context::object() else { return Ok(()) };
        match key.name.as_str() {
            "read" => read(&object),
            "write" => write(&key),
            "call" => call(),
            "retry" => plan::retry("asked to retry"),
            "member" => plan::apply("map", r#"{"metadata": {"name": "far"}}"#).cluster("absent"),
            name => return Err(format!("no probe is called {name}")),
        }
        Ok(())
    }
}

fn word(error: ReadError) -> String {
    match error {
        ReadError::Denied(_) => "denied",
        ReadError::Unavailable(_) => "unavailable",
        ReadError::Invalid(_) => "invalid",
        ReadError::Other(_) => "other",
    }
    .into()
}

fn count(kind: &str, narrow: impl FnOnce(&Query)) -> String {
    let query = Query::new(kind);
    narrow(&query);
    query.list().map_or_else(|error| format!("{:?}", word(error)), |all| all.len().to_string())
}

fn report(members: &[(&str, String)]) {
    let members: Vec<_> = members.iter().map(|(name, json)| format!("\"{name}\": {json}")).collect();
    plan::set_status(&format!("{{{}}}", members.join(",")));
}

fn read(object: &str) {
    let narrow = Query::new("map");
    narrow.fields(&["/data/a".into()]);
    let log = logs::read("pod", "child", "main", 16).map_or_else(word, |_| "read".into());
    report(&[
        ("hasSpec", object.contains("\"spec\"").to_string()),
        ("selected", context::selected().to_string()),
        ("settings", context::settings()),
        ("now", (context::now() / 1_000_000_000).to_string()),
        ("random", context::random(7).len().to_string()),
        ("lastFailures", context::last_failures()),
        ("clusters", context::clusters().len().to_string()),
        ("here", count("map", |_| {})),
        ("there", count("map", |query| query.in_namespace("other"))),
        ("everywhere", count("map", Query::all_namespaces)),
        ("labelled", count("map", |query| query.labels("tier in (web)"))),
        ("controlled", count("pod", |query| query.controlled_by("the-uid"))),
        ("equal", count("map", |query| query.where_equals("/data/a", "1"))),
        ("member", count("map", |query| query.cluster("absent"))),
        ("malformed", count("map", |query| query.labels("(("))),
        ("undeclared", count("secret", |_| {})),
        ("narrow", narrow.get("one").ok().flatten().unwrap_or_else(|| "null".into())),
        (
            "isApplied",
            matches!(cache::is_applied("map", r#"{"metadata": {"name": "one"}}"#), Ok(true)).to_string(),
        ),
        ("log", format!("{log:?}")),
    ]);
}

fn write(key: &Key) {
    if !context::selected() {
        plan::remove_finalizer("widget", key, FINALIZER);
        return;
    }
    let beside = |name: &str| Key { namespace: key.namespace.clone(), name: name.into() };
    let _read = (count("map", |_| {}), count("pod", |_| {}));
    let held = plan::add_finalizer("widget", key, FINALIZER);
    let applied = plan::apply("map", r#"{"metadata": {"name": "adopted"}, "data": {"a": "é"}}"#);
    applied.adopt();
    applied.after(&held);
    plan::create("map", r#"{"metadata": {"name": "created"}}"#).unowned();
    plan::patch("pod", &beside("patched"), r#"{"status": {"message": "probed"}}"#).subresource("status");
    let deleted = plan::delete("pod", &beside("deleted"));
    deleted.grace_period(5);
    deleted.propagation(Propagation::Orphan);
    deleted.unguarded();
    plan::evict("pod", &beside("evicted"));

    let event = plan::emit("Adopted", "it changed");
    event.warning();
    event.annotate("compat.example.com/note", "probe");
    event.component("prober");
    event.if_changed(&applied);
    plan::emit("Failed", "it failed").if_failed(&applied);
    plan::wake_at(context::now() + 90_000_000_000);
}

fn call() {
    let send = |path: &str, prepare: &dyn Fn(&Request)| {
        let request = Request::new("POST", &format!("https://probe.example.com/{path}"));
        prepare(&request);
        let text = match request.send() {
            Ok(Response { status, headers, body }) => {
                format!("{status} {headers:?} {}", String::from_utf8_lossy(&body)).replace('"', "")
            }
            Err(SendError::Denied(_)) => "denied".into(),
            Err(SendError::Withheld) => "withheld".into(),
            Err(SendError::CredentialMissing(_)) => "credential-missing".into(),
            Err(SendError::Timeout) => "timeout".into(),
            Err(SendError::Transport(_)) => "transport".into(),
            Err(SendError::Other(_)) => "other".into(),
        };
        format!("{text:?}")
    };
    let plain = send("plain", &|request| {
        request.header("x-probe", "1");
        request.body(b"ping");
        request.timeout(1000);
        request.client_certificate("tls");
    });
    report(&[
        ("plain", plain),
        ("bearer", send("bearer", &|request| request.bearer_token("token"))),
        ("basic", send("basic", &|request| request.basic_auth("user"))),
        ("form", send("form", &|request| request.form_login("user", "https://probe.example.com/login"))),
    ]);
}

impl server::Guest for Probe {
    fn handle(method: String, path: String, headers: Headers, body: Vec<u8>, peer: String) -> Response {
        let headers = headers.into_iter().filter(|(name, _)| name == "x-probe").collect();
        let maps = count("map", |query| query.labels("compat=served"));
        let text = format!("{method} {path} {} {peer} {maps}", String::from_utf8_lossy(&body));
        Response { status: 203, headers, body: text.into() }
    }
}

export!(Probe);
