//! A URL that is let through means the same to a second parser, and a rule allows what its text says.
//!
//! These are pure functions: nothing is resolved or called.

use http::Uri;
use percent_encoding::percent_decode_str;
use tenon_model::http::url as target;
use url::Url;

use super::grammar;
use crate::{
    Override, Properties, Rules, Target,
    rules::{Call, Rule},
};

pub(super) const URL: Target = Target {
    name: "url",
    seeds: &[
        "https://H.Test.:443/a%20b/c;d?x=../%2f",
        "http://[2001:db8::1]:80/",
        "http://0xc0.0.513/api/v1",
    ],
    words: "http:// https:// / // . .. %2e %2f %5c %25 %00 ; ? # @ : \\ [ ] 0x :80 xn-- u:p@",
    properties: Properties::OfText(url),
};

/// A rule, and on a second line a URL.
pub(super) const RULE: Target = Target {
    name: "rule",
    seeds: &[
        "get,put https://*.data.test:8443/api/\nhttps://a.b.data.test:8443/api/x?y",
        "http://a*b*c.test\nhttp://abbc.test/",
        "DELETE http://192.0.2.1/a/b\nhttp://192.0.2.1:80/a/b",
    ],
    words: "* . / , GET post :80 :443 a b c /api -admin .test ? = [ ]",
    properties: Properties::OfText(rule),
};

fn url(text: &str) -> Option<()> {
    if let Ok(lenient) = Url::parse(text)
        && lenient.password().is_some()
    {
        // The password goes together with the @ that ends it.
        let marks = |text: &str| text.split(['?', '#']).next().unwrap_or_default().matches('@').count();
        assert!(marks(&target::shown(text)) < marks(text), "{}", target::shown(text));
    }
    let url = target::parse(text).ok()?;
    // Its text may have grown past the limit by being encoded.
    if url.as_str().len() <= 8 << 10 {
        assert_eq!(target::parse(url.as_str()).as_ref(), Ok(&url));
    }
    assert!(url.username().is_empty() && url.password().is_none() && url.fragment().is_none());

    // The path that the rules see is the one that was written: no segment was dropped or joined.
    let segments = |path: &str| -> Vec<Vec<u8>> {
        path.trim_start_matches('/').split('/').map(|it| percent_decode_str(it).collect()).collect()
    };
    if let Ok(written) = text.parse::<Uri>() {
        assert_eq!(segments(written.path()), segments(url.path()));
    }
    // The client sends what this parser reads.
    if let Ok(sent) = url.as_str().parse::<Uri>() {
        assert_eq!((sent.host(), sent.port_u16(), sent.path()), (url.host_str(), url.port(), url.path()));
    }
    Some(())
}

fn rule(input: &str) -> Option<()> {
    _ = input.parse::<Override>();
    let (text, called) = input.split_once('\n')?;
    let fits = |pattern: &str, text: &str| {
        let literals: Vec<_> = pattern.split('*').map(regex_lite::escape).collect();
        grammar(&format!("(?s){}", literals.join(".*"))).is_match(text)
    };
    if input.len() > 1000 {
        return text.parse::<Rule>().ok().map(drop);
    }
    assert_eq!(tenon_model::glob(text, called), fits(text, called));

    let rules = Rules { allow: vec![text.parse().ok()?], ..Rules::default() };
    let url = target::parse(called).ok()?;
    let verdict =
        rules.check(&Call { method: Some("PUT"), url: &url, namespace: None, secrets: &[], trust: None });

    let mut words: Vec<_> = text.split_whitespace().collect();
    let base = target::parse(words.pop()?).expect("a rule ends in a URL");
    let methods: Vec<_> = words.iter().flat_map(|it| it.split(',')).filter(|it| !it.is_empty()).collect();
    let segments = |url: &Url| -> Vec<String> {
        url.path_segments().into_iter().flatten().filter(|it| !it.is_empty()).map(Into::into).collect()
    };
    let expected = (methods.is_empty() || methods.iter().any(|method| method.eq_ignore_ascii_case("PUT")))
        && (base.scheme(), base.port()) == (url.scheme(), url.port())
        && fits(base.host_str()?, url.host_str()?)
        && segments(&url).starts_with(&segments(&base));
    let is_local = verdict.as_ref().is_err_and(|cause| cause.to_string().contains("loopback"));
    assert_eq!(verdict.is_ok() || is_local, expected, "{verdict:?}");
    Some(())
}
