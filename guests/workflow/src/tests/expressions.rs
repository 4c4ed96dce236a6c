use tenon_sdk::prelude::Result;

use crate::expression::{Evaluator, Outcome};

fn seeing(stdout: &str) -> Evaluator<'_> {
    Evaluator::new(Outcome { exit_code: 3, stdout: Some(stdout) })
}

fn holds(source: &str) -> Result<bool> {
    seeing("zone: é-1\nok").holds(source)
}

#[test]
fn operators_have_the_meaning_and_precedence_of_expr() {
    for (source, expected) in [
        ("", true),
        (" \n", true),
        ("exitCode == 3", true),
        ("exitCode != 3.0", false),
        ("exitCode == '3'", false),
        ("exitCode < 3 or exitCode > 3", false),
        ("exitCode <= 3 and exitCode >= 3", true),
        ("-exitCode < -2.5 && .5 == 5e-1 && 0x10 == 1_6", true),
        ("'a' < 'b' && stdout != nil", true),
        ("true || false && false", true),
        ("(true || false) && false", false),
        ("false && false == false", false),
        ("1 < 2 == true", true),
        ("!true || true", true),
        ("not false and false", false),
        ("not (stdout contains 'é')", false),
        ("stdout startsWith 'zone' && stdout endsWith \"\\nok\"", true),
        ("stdout startsWith 'ok' || stdout endsWith 'zone' || stdout contains 'no'", false),
        (r"stdout matches '(?m)-\\d+$'", true),
        ("stdout matches '^ok'", false),
        (r#"'\u00e9\x41\101\'"' == "éAA'\"""#, true),
        ("exitCode in [1, 3,]", true),
        ("exitCode in []", false),
        ("exitCode not in ['3', nil]", true),
        ("true || 1 < 'a'", true),
        ("false && 1 < 'a'", false),
    ] {
        assert_eq!(holds(source).unwrap(), expected, "{source}");
    }
}

#[test]
fn an_error_names_its_cause() {
    for (source, cause) in [
        ("exitCode", "expected a boolean, found a number"),
        ("not stdout contains 'x'", "expected a boolean, found a string"),
        ("exitCode contains '3'", "expected a string, found a number"),
        ("'ok' in stdout", "expected a list, found a string"),
        ("stdout > 1", "cannot order a string and a number"),
        ("exitcode == 0", "expected exitCode, stdout or a value at column 1, found \"exitcode\""),
        ("'é' = 0", "unexpected '=' at column 5"),
        ("exitCode ==", "expected a value at the end"),
        ("true true", "expected an operator at column 6"),
        ("(true", "expected \")\" at the end"),
        ("1 in [1 2]", "expected \",\" or \"]\" at column 9"),
        ("1 in 1..3", "bad number \"1..3\" at column 6"),
        ("stdout == 'a", "unclosed string at column 11"),
        (r"stdout matches '\d'", "bad escape in the string at column 16"),
        ("stdout matches '('", "bad pattern: "),
        ("stdout matches '(a{999}){999}'", "bad pattern: "),
    ] {
        let error = holds(source).unwrap_err().to_string();
        assert!(error.starts_with(cause), "{source}: {error}");
    }
}

#[test]
fn length_and_depth_are_bounded() {
    let nested = |depth| format!("{}true{}", "(".repeat(depth), ")".repeat(depth));
    let padded = |length| format!("{:length$}", format!("{}true", "false||".repeat(580)));
    assert_eq!([nested(32), padded(4096)].map(|source| holds(&source).unwrap()), [true, true]);
    assert_eq!(holds(&padded(4097)).unwrap_err().to_string(), "it is longer than 4096 bytes");
    for source in [nested(33), "!".repeat(4096), "-".repeat(4096), "[".repeat(4096)] {
        assert_eq!(holds(&source).unwrap_err().to_string(), "nested more than 32 deep at column 34");
    }
}

#[test]
fn a_pattern_is_refused_only_if_it_is_too_large_for_the_text() {
    let (heavy, log) = ("stdout matches 'x{1,600}y'", "x".repeat(64 << 10));
    assert!(seeing("xxy").holds(heavy).unwrap());
    assert!(
        !seeing(&log).holds(r"stdout matches '(?i)(error|fatal|panic): [a-z ]+ after \\d{1,5} ms'").unwrap()
    );
    let error = seeing(&log).holds(heavy).unwrap_err().to_string();
    assert!(error.starts_with("too much work: matching 65536 bytes against a pattern of size "), "{error}");
}

#[test]
fn cheap_expressions_of_every_sort_add_up_to_a_refusal() {
    let log = "x".repeat(64 << 10);
    for (source, cause) in [
        ("stdout matches 'x{50}'", "matching 65536 bytes"),
        ("'' matches 'x{999}'", "matching 0 bytes"),
        ("'' matches '(x{999}){999}'", "compiling a pattern of 13 bytes"),
        ("'' matches stdout", "compiling a pattern of 65536 bytes"),
        ("stdout contains 'xy'", "comparing 65536 bytes"),
        ("stdout in [stdout]", "comparing 65536 bytes"),
        (&format!("{}true", "false||".repeat(580)), "parsing it"),
    ] {
        let mut evaluator = seeing(&log);
        let errors = (0..2500).map(|_| evaluator.holds(source).err().map(|error| error.to_string()));
        let refusal =
            errors.enumerate().find_map(|(at, it)| Some((at, it.filter(|it| it.contains("too much"))?)));
        assert!(
            refusal.as_ref().is_some_and(|(at, it)| *at > 0 && it.contains(cause)),
            "{source}: {refusal:?}"
        );
    }
}

#[test]
fn no_text_causes_a_panic_and_negation_flips_every_result() {
    let values: Vec<_> =
        "exitCode stdout true false nil 3 1e 'é' '(' [3] ( ) [ ] ' \" \\ \\U é . 0x".split(' ').collect();
    let operators: Vec<_> =
        "== != < >= && || and in not ! - , matches contains \u{2003} ".split(' ').collect();
    let (mut random, mut results) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..20_000 {
        let parts = (0..random.usize(1..8)).map(|at| *random.choice([&values, &operators][at % 2]).unwrap());
        let source = parts.collect::<Vec<_>>().join(if random.bool() { " " } else { "" });
        if let Ok(result) = holds(&source) {
            assert_eq!(holds(&format!("!({source})")).unwrap(), !result, "{source}");
            results += 1;
        }
    }
    assert!(results > 100, "only {results} expressions were valid");
}
