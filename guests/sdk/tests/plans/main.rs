//! The plan check and the writer, as a policy meets them.
#![cfg(test)]

mod failures;
mod metrics;
mod reads;
mod refusals;
mod schemas;
mod selectors;
mod values;
mod writes;

use std::cell::Cell;

use tenon_sdk::{
    http,
    prelude::*,
    testing::{Harness, Report, harness},
};

const APP: Kind = Kind::new("example.com/v1", "App");
const MAP: Kind = Kind::new("v1", "ConfigMap");
const POD: Kind = Kind::new("v1", "Pod");
const POD_WITHOUT_LOG: Kind = POD.alias("PodWithoutLog");
const SECRET: Kind = Kind::new("v1", "Secret");
/// Watched with a selector.
const SERVICE: Kind = Kind::new("v1", "Service");
/// Created, never read.
const JOB: Kind = Kind::new("batch/v1", "Job");
/// Optional.
const ROUTE: Kind = Kind::new("example.com/v1", "Route");
const FINALIZER: &str = "example.com/cleanup";

type Body = fn(&Pass) -> Result<()>;

thread_local! {
    static BODY: Cell<Body> = Cell::new(|_| Ok(()));
}

fn policy() -> Policy {
    Policy::new("plans", "1.0.0")
        .controller(Controller::new("app", APP, |pass, _| BODY.get()(pass)).finalizer(FINALIZER))
        .uses(APP.can([Can::Status]))
        .uses(MAP.can([Can::Apply, Can::Create, Can::Patch, Can::Delete]))
        .uses(POD.can([Can::Read, Can::Evict, Can::Log]))
        .uses(POD_WITHOUT_LOG.can([Can::Read]).selector("tier=web"))
        .uses(SECRET.can([Can::Read]))
        .uses(SERVICE.can([Can::Apply]).selector("tier=web"))
        .uses(JOB.can([Can::Create]))
        .uses(ROUTE.can([Can::Read]).optional())
        .serve(|pass, _| {
            BODY.get()(pass)?;
            Ok(http::Response::text(200, "ok"))
        })
}

/// A cluster with the App `default/app`, which `body` reconciles.
fn start(body: Body) -> Harness {
    BODY.set(body);
    let test = harness(policy);
    test.put(json!({"apiVersion": "example.com/v1", "kind": "App", "metadata": {"name": "app"}}));
    test
}

fn once(test: &mut Harness) -> Report {
    test.reconcile("app", "default/app")
}

/// Ends a body with its last step or Event.
fn planned<T>(_: T) -> Result<()> {
    Ok(())
}

fn named(name: &str) -> Value {
    json!({"metadata": {"name": name}, "data": {"by": "policy"}})
}

/// Stores an object as someone else would.
fn put(test: &Harness, kind: Kind, metadata: Value) {
    test.put(json!({"apiVersion": kind.api_version(), "kind": kind.name(), "metadata": metadata, "data": {"by": "other"}}));
}

/// Every request so far, with the status of those that failed.
fn sent(test: &Harness) -> Vec<String> {
    let writes = test.writes().into_iter();
    writes.map(|write| write.error.map_or(write.to_string(), |code| format!("{write} {code}"))).collect()
}
