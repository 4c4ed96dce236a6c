//! The harness holds objects to a CRD that is made from types. `tests/e2e/languages` does so on a real API server.
#![cfg(test)]

use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_sdk::{prelude::*, testing::harness};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, CustomResource)]
#[kube(group = "example.com", version = "v1", kind = "App", namespaced, status = "Status")]
struct Spec {
    #[serde(default)]
    size: u8,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
struct Status {
    size: u8,
}

const APP: Kind<App> = Kind::new("example.com/v1", "App");

fn undefined() -> Policy {
    let reconcile =
        |pass: &Pass, app: App| pass.set_status(&json!({"size": app.spec.size, "odd": 1})).map(drop);
    Policy::new("app", "1").controller(Controller::new("app", APP, reconcile)).uses(APP.can([Can::Status]))
}

#[test]
fn a_type_from_kubes_derive_gives_a_crd_in_either_way() {
    for policy in [|| undefined().defines(APP.crd()), || undefined().crd_with(|| json!(App::crd()))] {
        let mut test = harness(policy);
        test.put_yaml("{apiVersion: example.com/v1, kind: App, metadata: {name: a}, spec: {odd: 1}}");
        test.settle();
        let app = test.get("App", "default/a").unwrap();
        assert_eq!([&app["spec"], &app["status"]], [&json!({"size": 0}); 2]);
    }
}
