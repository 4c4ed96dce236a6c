//! Objects that their kind's selector hides.

use tenon_sdk::{prelude::*, testing::harness};

use super::{APP, SERVICE};

const CAUSE: &str = "the policy cannot see it, because its labels do not match the kind's selector, tier=web";

fn policy() -> Policy {
    let reconcile = |pass: &Pass, _| {
        let service = json!({"metadata": {"name": "web", "labels": {"tier": "web"}}});
        let _step = match pass.name() {
            "create" => pass.create(SERVICE, &service)?,
            "apply" => pass.apply(SERVICE, &service)?,
            _ => pass.apply(SERVICE, &service)?.adopt(),
        };
        Ok(())
    };
    Policy::new("selectors", "1.0.0")
        .controller(Controller::new("app", APP, reconcile))
        .uses(SERVICE.can([Can::Apply, Can::Create, Can::Adopt]).selector("tier=web"))
}

#[test]
fn a_write_that_a_hidden_object_is_in_the_way_of_names_the_selector_and_so_does_its_prediction() {
    for (verb, problem) in [
        ("create", Some("it already exists")),
        ("apply", Some("it exists and this policy did not write it")),
        ("adopt", None),
    ] {
        let mut test = harness(policy);
        test.put(json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}}));
        test.put(json!({"apiVersion": "example.com/v1", "kind": "App", "metadata": {"name": verb}}));
        let decision = test.decide_all(|pass| pass).remove(0);
        let predicted = decision.result(&test.predict(&decision)).error().map(ToString::to_string);
        let error = test.reconcile("app", &format!("default/{verb}")).error;
        assert_eq!(predicted, error, "{verb}");
        let said = error.as_deref().map(|error| error.rsplit_once(": ").unwrap().1.to_owned());
        assert_eq!(said, problem.map(|problem| format!("{problem}; {CAUSE}")), "{error:?}");
    }
}
