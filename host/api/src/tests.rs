//! What earlier releases stored in a cluster must still be read.

use serde_json::{Value, json};
use tenon_model::Object;

use crate::{Spec, Status, policy_type, revision_name};

fn stored() -> Vec<Value> {
    tenon_documents::parse(include_bytes!("../../../tests/compat/policies-0.1.0.yaml")).unwrap()
}

fn status(policy: &Value) -> Status {
    serde_json::from_value(policy["status"].clone()).unwrap()
}

#[test]
fn a_policy_of_the_first_release_is_read_with_no_field_lost() {
    for policy in stored() {
        let object = Object::parse(&policy.to_string(), &policy_type()).unwrap();
        let spec = json!(Spec::of(&object).unwrap());
        for (name, value) in policy["spec"].as_object().unwrap() {
            assert_eq!(&spec[name], value, "spec.{name}");
        }
        assert_eq!(json!(status(&policy)), policy["status"]);
    }
}

#[test]
fn a_revision_of_the_first_release_keeps_its_name_and_its_terms_stay_valid() {
    let active = status(&stored()[0]).active.unwrap();
    assert_eq!(revision_name(&active.digest, &json!(active.definition.settings)), active.revision);
    assert_eq!(active.definition.limits.per_pass(Default::default()).unwrap().memory, 128 << 20);
    assert_eq!(active.definition.egress_rules().unwrap().len(), 1);
}

#[test]
fn settings_that_nest_too_deeply_are_called_that() {
    let read = |levels: usize| {
        let mut policy = stored().remove(0);
        policy["spec"]["settings"] = "SETTINGS".into();
        let nested = format!("{}1{}", r#"{"a":"#.repeat(levels), "}".repeat(levels));
        let text = policy.to_string().replace(r#""SETTINGS""#, &nested);
        Spec::of(&Object::parse(&text, &policy_type()).unwrap()).map(drop).map_err(|error| error.to_string())
    };
    assert_eq!(read(120), Ok(()));
    for levels in [121, 5000] {
        assert_eq!(read(levels), Err("spec.settings is nested deeper than the limit of 120 levels".into()));
    }
}
