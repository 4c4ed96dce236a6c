use super::*;
use crate::url::Url;

#[test]
fn a_step_runs_once_its_fault_is_mended() {
    let mut test = Test::new();
    test.step("gen", json!({"type": "singleton", "ingest": ingest("x", "y")}));
    test.settle();
    assert!(test.error(STEP, "gen").contains("empty .spec.ingest") && test.list("Pod").is_empty());
    test.edit(STEP, "gen", json!({"spec": {"ingest": null}}));
    assert_eq!(test.object(STEP, "gen")["status"], json!({"validationError": ""}));
    assert_eq!(test.names("Pod"), ["gen-pod"]);
}

#[test]
fn an_invalid_step_lists_its_faults_and_loses_its_objects() {
    let entry = |key, value, check| json!({"ingest": [{"key": key, "value": value, "check": check}]});
    let cases: [(Value, &[&str]); 13] = [
        (json!({"outputs": output("out", "++fail://", json!({}))}), &["URL", "label"]),
        (json!({"outputs": output("", "-", json!({"a": "b"}))}), &["name"]),
        (json!({"type": "many", "ingest": []}), &[".spec.type", ".spec.ingest must not be empty"]),
        (entry("", "", ""), &[".spec.ingest[0].key", ".spec.ingest[0].value"]),
        (entry("a", "b", "absent"), &[".spec.ingest[0].value"]),
        (entry("(", "(", "regex"), &[".spec.ingest[0].key is not a regex"]),
        (entry("a", "(", "regex"), &[".spec.ingest[0].value is not a regex"]),
        (entry("a", "(a{1000}){100}", "regex"), &["size limit"]),
        (json!({"template": {"spec": 3}}), &[".spec.template.spec.containers"]),
        (json!({"template": {"spec": {"containers": [3, {"env": [4]}]}}}), &["[0] must", "[1].env"]),
        (json!({"template": {"metadata": []}}), &[".spec.template.metadata"]),
        (json!({"template": {"metadata": {"labels": 1, "annotations": 1}}}), &["labels", "annotations"]),
        (json!({"template": {"metadata": {"finalizers": ["a/b"]}}}), &["finalizers"]),
    ];
    for (change, fragments) in cases {
        let mut test = Test::running(1);
        test.step("gen", json!({"type": "singleton"}));
        test.edit(STEP, "clean", json!({"spec": change}));
        let error = test.error(STEP, "clean");
        let messages: Vec<_> = error.split("# ").skip(1).collect();
        assert_eq!(messages.len(), fragments.len(), "{error}");
        assert!(messages.iter().zip(fragments).all(|(message, part)| message.contains(part)), "{error}");
        assert_eq!([test.names("Pod"), test.names(SOURCE)], [["gen-pod"], ["s1"]]);
    }
}

#[test]
fn a_step_has_a_limited_number_of_regexes_and_groups() {
    for (entries, groups, fault) in [
        (16, 4, ""),
        (17, 0, "16 regex entries"),
        (13, 5, "64 capturing groups"),
        (1, 200, "64 capturing groups"),
    ] {
        let entry = json!({"key": "x", "value": format!("y{}", "()".repeat(groups)), "check": "regex"});
        let mut test = Test::new();
        test.sources([1]);
        test.clean(json!({"ingest": vec![entry; entries]}));
        test.settle();
        let error = test.error(STEP, "clean");
        assert!(error.contains(fault), "{error}");
        assert_eq!(test.list("Pod").len(), usize::from(fault.is_empty()), "{error}");
    }
}

#[test]
fn a_source_without_labels_is_reported_and_never_read() {
    let mut test = Test::new();
    test.clean(json!({"ingest": [{"key": "z", "check": "absent"}]}));
    test.source("bare", json!({}));
    test.settle();
    assert!(test.error(SOURCE, "bare").contains(".metadata.labels") && test.list("Pod").is_empty());
    assert_eq!(test.fetch("/matchingSources/clean"), (200, json!(["bare"])));
}

#[test]
fn a_stored_status_is_not_trusted() {
    let mut test = Test::running(1);
    test.edit(SOURCE, "s1", json!({"status": {"validationError": "# stale"}}));
    assert_eq!(test.written(), ["status BitflowSource default/s1"]);
}

#[test]
fn urls_are_read_leniently() {
    let good = [
        ("tcp://:9000", "tcp://10.0.0.5:9000"),
        ("HTTP://me:p%40w@[::1]:80/a%20b?q=%#top", "http://me:p%40w@10.0.0.5:80/a%20b?q=%#top"),
        ("http://old/data", "http://10.0.0.5:/data"),
        ("host:9000", "host:9000"),
        ("/data", "//10.0.0.5:/data"),
        ("///data", "//10.0.0.5:///data"),
        ("-", "//10.0.0.5:/-"),
        ("tcp://:1/a b/é|%2F?c d#e f#", "tcp://10.0.0.5:1/a%20b/%C3%A9%7C%2F?c d#e%20f%23"),
        ("tcp://%C3%A9:1#", "tcp://10.0.0.5:1"),
    ];
    for (url, moved) in good {
        assert_eq!(Url::parse(url).map(|url| url.at("10.0.0.5")), Ok(moved.into()));
    }
    let bad = [
        "a\nb",
        ":9000",
        "++fail://",
        "10.0.0.1:9000",
        "tcp://a:b",
        "tcp://[::1",
        "tcp://a b",
        "tcp://a b@c",
        "tcp://a%41",
        "/%zz",
        "/#%",
    ];
    for url in bad {
        assert!(Url::parse(url).is_err(), "{url}");
    }
}

#[test]
fn a_refused_pod_is_in_the_steps_status_until_it_is_made() {
    let mut test = Test::running(1);
    test.fail(Fault::on("create", "Pod").code(403).times(15));
    test.sources([2]);
    test.advance(Duration::from_secs(10));
    let error = test.error(STEP, "clean");
    assert!(error.starts_with(&format!("create Pod default/{}: ", PODS[1])), "{error}");
    assert_eq!(test.writes().iter().filter(|write| write.verb == "status").count(), 1);
    assert_eq!(test.names("Pod"), [PODS[0]]);

    test.advance(Duration::from_secs(600));
    assert_eq!((&*test.error(STEP, "clean"), test.list("Pod").len()), ("", 2));
}
