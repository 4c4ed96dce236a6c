//! The bundled policies' own languages: `workflow`'s expressions obey the laws of logic, and `bitflow` changes
//! nothing of a URL but its host.

use crate::{
    Properties, Target,
    private::{
        bitflow_url::Url,
        expression::{Evaluator, Outcome},
    },
};

pub(super) const EXPRESSION: Target = Target {
    name: "expression",
    seeds: &[
        "exitCode == 3 && not (stdout contains 'é')",
        r#"-exitCode < -2.5e0 or stdout matches '(?m)-\\d+$' || "\u00e9\101" >= 'a'"#,
        "exitCode not in [0x1, nil, [true], '3',] and stdout startsWith \"zone\"",
    ],
    words: r#"exitCode stdout true false nil 3 'a' ( ) [ ] , ! - == != < >= && || and not in matches endsWith ' " \ \U"#,
    properties: Properties::OfText(expression),
};

pub(super) const BITFLOW_URL: Target = Target {
    name: "bitflow-url",
    seeds: &["tcp://:9000", "http://u:p@[::1]:80/a%20b?c#d", "host:9000", "//a/b", "file:///data"],
    words: ":// // / : @ [ ] ? # % %41 80 tcp",
    properties: Properties::OfText(bitflow_url),
};

fn expression(source: &str) -> Option<()> {
    let holds =
        |source: &str| Evaluator::new(Outcome { exit_code: 3, stdout: Some("zone: é-1\nok") }).holds(source);
    let result = holds(source).ok()?;
    if source.trim().is_empty() {
        return Some(());
    }
    let laws = [
        (format!("not ({source})"), !result),
        (format!("false or {source} || false"), result),
        (format!("({source}) in [true] and true"), result),
    ];
    for (larger, expected) in laws {
        match holds(&larger) {
            Ok(found) => assert_eq!(found, expected, "{larger}"),
            Err(cause) => assert!(
                ["longer than", "nested more", "too much work"]
                    .iter()
                    .any(|limit| cause.to_string().contains(limit)),
                "{cause}"
            ),
        }
    }
    Some(())
}

fn bitflow_url(text: &str) -> Option<()> {
    let parsed = Url::parse(text).ok()?;
    let moved = parsed.at("192.0.2.1");
    let again = Url::parse(&moved).expect("a moved URL is still one");
    assert_eq!(again.at("2001:db8::1"), parsed.at("2001:db8::1"));
    if let (Ok(before), Ok(after)) = (url::Url::parse(text), url::Url::parse(&moved))
        && text.split_once(':').is_some_and(|(_, rest)| rest.starts_with("//") && !rest.starts_with("///"))
        // The `url` crate repairs or escapes these in other ways than Bitflow's runtime.
        && !text.contains(['\\', ' ', '^', '|'])
    {
        assert_eq!(after.host_str(), Some("192.0.2.1"));
        let rest = |url: &url::Url| format!("{:?}", (url.username(), url.port(), url.path(), url.query()));
        assert_eq!(rest(&before), rest(&after));
    }
    Some(())
}
