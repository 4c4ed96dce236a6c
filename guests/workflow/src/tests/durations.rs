use super::*;
use tenon_sdk::duration::parse;

const SECOND: i64 = 1_000_000_000;
const INVALID: [&str; 17] = [
    "",
    "10",
    "1d",
    "1S",
    "1m 30s",
    "1e3s",
    ".s",
    "1m-5s",
    "2562048h",
    "-",
    "+-1s",
    "00",
    "s",
    "1.2.3s",
    "9223372036854775808ns",
    "9223372036854775807ns1ns",
    "99999999999999999999999999999999999999999h",
];

#[test]
fn durations_are_read_as_go_reads_them() {
    let table = [
        ("240s", 240 * SECOND),
        ("1h30m", 5400 * SECOND),
        ("1.5h", 5400 * SECOND),
        ("30s1m30s", 120 * SECOND),
        (".5s", SECOND / 2),
        ("5.s", 5 * SECOND),
        ("0", 0),
        ("-0", 0),
        ("+0", 0),
        ("-1m5s", -65 * SECOND),
        ("+007ms", 7_000_000),
        ("1us1\u{b5}s1\u{3bc}s1ns", 3_001),
        ("1.9ns", 1),
        ("0.3333333333333333333333333333333333333333333333s", 333_333_333),
        ("2562047h47m16.854775807s", i64::MAX),
        ("-9223372036854775808ns", i64::MIN),
    ];
    for (text, nanoseconds) in table {
        assert_eq!(parse(text).map(|length| length.as_nanos()), Ok(nanoseconds.into()), "{text}");
    }
}

#[test]
fn a_malformed_deadline_keeps_the_workflow_from_starting() {
    for text in INVALID {
        let test = start(entry_only(), workflow(&[suspend("main", text)]));
        let cause = rendering::refusal(&test, "main");
        assert_eq!(cause, format!("template \"main\": deadline {text:?}: {}", parse(text).unwrap_err()));
    }
}

#[test]
fn a_deadline_is_summed_exactly_and_then_cut_to_the_second() {
    for (text, expected) in [
        ("1h30m", "2025-01-01T01:30:00Z"),
        (".5s", "2025-01-01T00:00:01Z"),
        ("0", "2025-01-01T00:00:00Z"),
        ("-5s", "2024-12-31T23:59:55Z"),
    ] {
        let mut test = entry_only();
        test.set_time(START + Duration::from_millis(700));
        let node = start(test, workflow(&[suspend("main", text)])).only(NODE);
        assert_eq!([&node["spec"]["startTime"], &node["spec"]["deadline"]], [&at(0), expected], "{text}");
    }
}
