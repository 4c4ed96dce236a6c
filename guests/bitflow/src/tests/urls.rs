//! A source's URL is data, whoever wrote it.

use std::collections::BTreeMap;

use super::*;
use crate::script::URL;

/// The step `clean` with this container, settled over one source.
fn running(url: &str, mut container: Value) -> Test {
    let mut test = Test::new();
    test.config(json!({"extra.env": format!("API_KEY=private,EXTRA={{{URL}}}")}));
    test.sources([1]);
    test.patch(SOURCE, "default/s1", json!({"spec": {"url": url}}));
    (container["name"], container["image"]) = ("main".into(), "a".into());
    test.clean(json!({"template": {"spec": {"containers": [container]}}}));
    test.settle();
    test
}

/// What the kubelet makes of a text: `$$` is `$`, and `$(NAME)` is a known variable's value.
fn expand(mut rest: &str, variables: &BTreeMap<String, String>) -> String {
    let mut done = String::new();
    while let Some((before, after)) = rest.split_once('$') {
        let reference = after.strip_prefix('(').and_then(|inner| inner.split_once(')'));
        let (put, next) = match reference {
            Some((name, next)) => (variables.get(name).cloned().unwrap_or(format!("$({name})")), next),
            None => ("$".into(), after.strip_prefix('$').unwrap_or(after)),
        };
        done.extend([before, &put]);
        rest = next;
    }
    done + rest
}

#[test]
fn a_url_reaches_the_container_as_it_was_written() {
    for url in [
        "http://example.com/?p=$(DB_PASSWORD)",
        "http://example.com/?p=$$(DB_PASSWORD)&q=$",
        "http://example.com/{API_KEY}",
        "(DB_PASSWORD)",
        "$(DB_PASSWORD)",
    ] {
        let env = json!([{"name": "DB_PASSWORD", "value": "private"}, {"name": "OWN", "value": format!("{{{URL}}}")}]);
        let args = [
            format!("{{{URL}}}"),
            format!("$({URL})"),
            "$(OWN)".into(),
            "$(EXTRA)".into(),
            format!("${{{URL}}}"),
        ];
        let container = running(url, json!({"env": env, "args": args})).container(PODS[0]);
        let mut variables = BTreeMap::new();
        for entry in container["env"].as_array().unwrap() {
            variables.insert(text(&entry["name"]), expand(&text(&entry["value"]), &variables));
        }
        let args: Vec<_> =
            container["args"].as_array().unwrap().iter().map(|it| expand(&text(it), &variables)).collect();
        assert_eq!(args, [url, url, url, url, &format!("${url}")]);
    }
}

#[test]
fn a_url_with_metacharacters_gets_no_pod_where_it_would_be_a_part_of_a_script() {
    let (placed, named) = (format!("run '{{{URL}}}'"), format!("run $({URL})"));
    let own = json!([{"name": "A", "value": placed}, {"name": "B", "value": "$(A)"}]);
    for (container, is_script) in [
        (json!({"command": ["sh", "-c", placed]}), true),
        (json!({"command": ["bash", "-euc"], "args": [named]}), true),
        (json!({"args": ["-c", "-o", "pipefail", "--", placed]}), true),
        (json!({"command": ["sh", "-c", "$(B)"], "env": own}), true),
        (json!({"command": ["sh", "-c", "run $(EXTRA)"]}), true),
        (json!({"livenessProbe": {"exec": {"command": ["sh", "-c", named]}}}), true),
        (json!({"command": ["sh", "-c", "run \"$1\" $(date)", "sh", placed]}), false),
        (json!({"command": ["sh", "-c", format!("run \"${URL}\"")]}), false),
        (json!({"args": ["-source", placed]}), false),
    ] {
        assert_eq!(running("tcp://[fd00::1]:9000/a?b=c", container.clone()).names("Pod"), [PODS[0]]);
        let test = running("http://example.com/';env;'", container.clone());
        assert_eq!(test.names("Pod").is_empty(), is_script, "{container}");
        assert_eq!(test.events("PodSkipped").iter().any(|event| event.message.contains("s1")), is_script);
    }
    for c in " \"'`$&|;<>(){}\\*!#".chars() {
        let test = running(&format!("http://example.com/a{c}b"), json!({"command": ["sh", "-c", placed]}));
        assert_eq!(test.names("Pod"), [""; 0], "{c}");
    }
}
