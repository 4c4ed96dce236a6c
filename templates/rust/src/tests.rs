use std::time::Duration;

use tenon_sdk::{
    prelude::*,
    testing::{Fault, harness},
};

#[test]
fn a_widget_gets_its_config_map_back_after_someone_edits_it() {
    let mut test = harness(super::policy);
    test.put_yaml(include_str!("../example.yaml"));
    test.settle();
    assert_eq!(test.get("Widget", "default/greeting").unwrap()["status"], json!({"observed": "hello"}));
    assert_eq!(test.writes().len(), 2);

    test.patch("ConfigMap", "default/greeting", json!({"data": {"value": "edited"}}));
    test.settle();
    assert_eq!(test.get("ConfigMap", "default/greeting").unwrap()["data"]["value"], "hello");
}

#[test]
fn the_status_has_an_error_for_as_long_as_the_config_map_is_refused() {
    let mut test = harness(super::policy);
    test.put_yaml(include_str!("../example.yaml"));
    test.settle();

    test.fail(Fault::on("apply", "ConfigMap").code(403).times(5));
    test.patch("Widget", "default/greeting", json!({"spec": {"value": "bye"}}));
    test.settle();
    let status = test.get("Widget", "default/greeting").unwrap()["status"].take();
    assert_eq!(status["observed"], "hello");
    assert!(status["error"].as_str().unwrap().starts_with("apply ConfigMap default/greeting: "), "{status}");

    test.advance(Duration::from_secs(1));
    assert_eq!(test.get("Widget", "default/greeting").unwrap()["status"], json!({"observed": "bye"}));
    assert_eq!(test.writes().iter().filter(|write| write.verb == "status").count(), 3);
}
