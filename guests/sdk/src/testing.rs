//! Test a policy natively, with `cargo test`, against an in-memory cluster and a clock that the test moves.
//!
//! The harness runs the host's own query, check and write logic, so an undeclared write is refused here as it
//! would be in a cluster, and only what a pass read wakes it. It imitates the API server: custom resources follow
//! the policy's CRDs and any that the test puts. Built-in kinds get no defaults, and no other controller runs.

use serde_json::{Value, json};
pub use tenon_model::pass::{Level, Log, Span};
use tenon_model::{FailureCause, Guest, GuestCall, pass::Pass};
pub use tenon_sim::{Cluster, Event, Fault, Report, Simulation as Harness, Verdict, Write};

use crate::{Key, Policy, http::Incoming, sys};

/// HTTP as the other side sees it, for [`Harness::on_http`] and [`Harness::request`].
pub mod http {
    pub use tenon_model::http::{Auth, Headers, Incoming, Request, Response, SendError};
}

/// A harness for a policy with no settings.
#[track_caller]
pub fn harness(policy: fn() -> Policy) -> Harness {
    harness_with(policy, &json!({}))
}

/// A harness for a policy with these settings.
#[track_caller]
pub fn harness_with(policy: fn() -> Policy, settings: &Value) -> Harness {
    let configured =
        policy().configured(|| settings.to_string()).expect("the policy should accept its settings");
    Harness::new(Box::new(Native(policy)), &configured.describe(), settings)
}

/// The documents of a YAML or JSON text. Panics if it does not parse.
#[track_caller]
pub fn parse_yaml(text: &str) -> Vec<Value> {
    tenon_documents::parse(text.as_bytes()).expect("the text should be YAML or JSON")
}

/// Deletes an object as `kubectl delete --cascade=orphan` does, and settles after each of the garbage collector's
/// steps: the object gets the finalizer `orphan`, its dependents lose their references to it, and the finalizer goes.
#[track_caller]
pub fn delete_orphaning(test: &mut Harness, kind: &str, key: &str) {
    let metadata = |test: &Harness| test.get(kind, key).expect("the object should exist")["metadata"].take();
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let owner = metadata(test);
    let finalizers = [list(&owner["finalizers"]), vec!["orphan".into()]].concat();
    test.patch(kind, key, json!({"metadata": {"finalizers": finalizers}}));
    test.delete(kind, key);
    test.settle();

    for object in test.objects() {
        let (ours, rest): (Vec<_>, Vec<_>) = list(&object["metadata"]["ownerReferences"])
            .into_iter()
            .partition(|it| it["uid"] == owner["uid"]);
        if !ours.is_empty() {
            let names = ["namespace", "name"].map(|field| object["metadata"][field].as_str());
            let key = names.into_iter().flatten().collect::<Vec<_>>().join("/");
            let patch = json!({"metadata": {"ownerReferences": (!rest.is_empty()).then_some(rest)}});
            test.patch(object["kind"].as_str().unwrap_or_default(), &key, patch);
        }
    }
    test.settle();

    let mut finalizers = list(&metadata(test)["finalizers"]);
    finalizers.retain(|name| name != "orphan");
    test.patch(
        kind,
        key,
        json!({"metadata": {"finalizers": (!finalizers.is_empty()).then_some(finalizers)}}),
    );
    test.settle();
}

struct Native(fn() -> Policy);

impl Guest for Native {
    fn reconcile<'a>(
        &'a self,
        pass: Pass,
        controller: &'a str,
        key: &'a tenon_model::Key,
    ) -> GuestCall<'a, ()> {
        let key = Key { namespace: key.namespace.as_deref().map(Into::into), name: key.name.to_string() };
        let (pass, ran) = sys::enter(pass, || self.0().reconcile(controller, key));
        Box::pin(async { (pass, ran.map_err(|message| FailureCause::Error.with(message))) })
    }

    fn handle(&self, pass: Pass, request: http::Incoming) -> GuestCall<'_, http::Response> {
        let request =
            Incoming::new(request.method, &request.path, request.headers, request.body, request.peer);
        let (pass, it) = sys::enter(pass, || self.0().handle(request));
        Box::pin(async move {
            (pass, Ok(http::Response { status: it.status, headers: it.headers, body: it.body }))
        })
    }
}
