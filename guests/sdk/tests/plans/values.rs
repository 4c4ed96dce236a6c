//! Numbers and strings on their way through a policy.

use super::*;

#[test]
fn every_number_and_string_is_copied_as_it_was_read() {
    let mut test = start(|pass| planned(pass.set_status(&pass.object(APP)?.unwrap()["spec"])?));
    let numbers = json!([9.204938554384977, 5e-324, f64::MAX, (1_i64 << 53) + 1, i64::MAX, i64::MIN]);
    let spec = json!({"numbers": numbers, "text": "\u{85}\u{7f}\u{2028}\u{feff}\0🦀"});
    test.patch("App", "default/app", json!({"spec": spec}));
    test.settle();
    let status = test.get("App", "default/app").unwrap()["status"].take();
    assert_eq!((&status, sent(&test).len()), (&spec, 1));
    assert!(status.to_string().contains("[9.204938554384977,"), "{status}");
}

#[test]
fn nan_fails_the_pass_and_names_its_field() {
    #[derive(serde::Serialize)]
    struct Status {
        ratio: f64,
    }
    let mut test = start(|pass| planned(pass.set_status(&Status { ratio: f64::NAN })?));
    let pass = once(&mut test);
    assert_eq!((&*pass.error.unwrap(), pass.writes), ("ratio: NaN cannot be written as JSON", vec![]));
}
