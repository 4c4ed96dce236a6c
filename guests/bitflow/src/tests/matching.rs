use super::*;

fn matches(labels: Value, check: &str, key: &str, value: &str) -> bool {
    let mut test = Test::new();
    test.source("s1", labels);
    test.clean(json!({"ingest": [{"key": key, "value": value, "check": check}]}));
    test.settle();
    assert_eq!(test.error(STEP, "clean"), "");
    assert!(test.passes().iter().all(|pass| pass.error.is_none()));
    !test.list("Pod").is_empty()
}

#[test]
fn each_check_reads_labels_in_its_own_way() {
    let cases = [
        ("wildcard", "h*", "web-*", true),
        ("", "*", "*", true),
        ("", "host", "web-01*", true),
        ("", "host", "w*b*0*", true),
        ("exact", "host", "web-01", true),
        ("regex", "os", "b-0", true),
        ("regex", "(?i)^HOST$", r"\d{2}$", true),
        ("present", "host", "", true),
        ("absent", "h*", "", true),
        ("", "host", "web", false),
        ("", "host", "web-0?", false),
        ("", "host", "web-0*01", false),
        ("", "Host", "*", false),
        ("exact", "host", "web-*", false),
        ("exact", "host", "web-01,host", false),
        ("exact", "!nope,host", "web-01", false),
        ("regex", "host", "^eb", false),
        ("present", "h*", "", false),
        ("absent", "host", "", false),
        ("unknown", "host", "web-01", false),
    ];
    for (check, key, value, expected) in cases {
        assert_eq!(matches(json!({"host": "web-01"}), check, key, value), expected, "{check} {key}={value}");
    }
}

#[test]
fn a_regex_is_read_as_go_reads_it() {
    let cases = [
        (r"^[\w-.]+$", true),
        (r"b[+--]0", true),
        (r"b[]-]0", true),
        (r"^[^]a]{3}[a-c-x][[:digit:]]{1,2}$", true),
        (r"\Qb-0\E1", true),
        (r"b\x{2d}[\x30-\x{39}]", true),
        (r"^[[w&&~~]eb", true),
        (r"\Qw.b", false),
        (r"\<web", false),
        (r"web{,2}", false),
        (r"web{", false),
    ];
    for (regex, expected) in cases {
        assert_eq!(matches(json!({"host": "web-01"}), "regex", "host", regex), expected, "{regex}");
    }
}

#[test]
fn one_label_must_fit_both_key_and_value() {
    assert!(!matches(json!({"a": "1", "b": "2"}), "wildcard", "a*", "2"));
    assert!(matches(json!({"a": ""}), "present", "a", ""));
}

#[test]
fn the_loop_guard_reads_the_path_and_not_the_depth() {
    let mut test = Test::new();
    test.source("deep", json!({"x": "y", "bitflow-pipeline-depth": "1"}));
    test.source("passed", json!({"x": "y", "bitflow-pipeline-9": "1"}));
    test.source("listed", json!({"x": "y"}));
    test.step("1", json!({"ingest": ingest("x", "y")}));
    test.edit(SOURCE, "listed", json!({"metadata": {"annotations": {"bitflow.com/ancestors": "0,1"}}}));
    assert_eq!(test.fetch("/matchingSources/1"), (200, json!(["deep"])));
    assert_eq!(test.list("Pod").len(), 1);
}
