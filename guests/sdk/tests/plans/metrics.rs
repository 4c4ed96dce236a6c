//! A policy's own metrics.

use tenon_sdk::{
    metrics::{Counter, Gauge},
    prelude::*,
    testing::Report,
};

use super::{Body, MAP, SECRET, start};

const MADE: Counter = Counter::new("made_total", "Things made.");
const SIZE: Gauge = Gauge::new("size", "How large it is.");

fn samples(report: &Report) -> Vec<String> {
    report.metrics.iter().map(|it| format!("{} {:?} {}", it.name, it.labels, it.value)).collect()
}

#[test]
fn counts_add_up_a_gauge_has_its_last_value_and_a_tied_count_needs_a_change() {
    let mut test = start(|pass| {
        let applied = pass.apply(MAP, &json!({"metadata": {"name": "a"}}))?;
        for value in [1.0, 2.0] {
            MADE.add(value, &[("empty", "")]);
            SIZE.set(value, &[]);
        }
        MADE.add_if_changed(&applied, 1.0, &[("b", "2"), ("a", "1")]);
        Ok(())
    });
    let all = ["made [] 3", "size [] 2", r#"made [("a", "1"), ("b", "2")] 1"#];
    assert_eq!(samples(&test.reconcile("app", "default/app")), all);
    assert_eq!(samples(&test.reconcile("app", "default/app")), all[..2]);
}

#[test]
fn a_bad_sample_is_dropped_with_its_cause_and_the_pass_goes_on() {
    let rows: [(fn(), &str); 9] = [
        (|| Gauge::new("a__b", "").set(1.0, &[]), "\"a__b\" is not lower_snake_case"),
        (|| Gauge::new("a_total", "").set(1.0, &[]), "only a counter's name"),
        (|| Gauge::new("a", "two\nlines").set(1.0, &[]), "one line"),
        (|| SIZE.set(1.0, &[("policy", "other")]), "the host's"),
        (|| SIZE.set(1.0, &[("a=\"", "b")]), "is not lower_snake_case"),
        (|| SIZE.set(1.0, &[("a", "1"), ("a", "2")]), "the label a twice"),
        (|| SIZE.set(1.0, &[("a", &"x".repeat(129))]), "longer than 128 bytes"),
        (|| SIZE.set(f64::NAN, &[]), "NaN is not a value"),
        (|| MADE.add(-1.0, &[]), "-1 is not a value"),
    ];
    thread_local!(static ROW: std::cell::Cell<fn()> = std::cell::Cell::new(|| ()));
    let body: Body = |_| {
        ROW.get()();
        Ok(())
    };
    for (row, cause) in rows {
        ROW.set(row);
        let mut test = start(body);
        let report = test.reconcile("app", "default/app");
        assert!(report.error.is_none() && report.metrics.is_empty(), "{cause}");
        assert!(report.logs[0].message.contains(cause), "{:?}", report.logs);
    }
}

#[test]
fn a_secrets_value_is_hidden_in_a_label() {
    let mut test = start(|pass| {
        pass.get(SECRET, "key")?;
        SIZE.set(1.0, &[("dsn", "db://correct-horse")]);
        Ok(())
    });
    let data = json!({"password": "Y29ycmVjdC1ob3JzZQ=="});
    test.put(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}, "data": data}));
    assert_eq!(samples(&test.reconcile("app", "default/app")), [r#"size [("dsn", "db://(redacted)")] 1"#]);
}
