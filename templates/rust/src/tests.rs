use tenon_sdk::{prelude::*, testing::harness};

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
