//! A selector survives printing, and means the same as its terms do together.

use serde_json::json;
use tenon_model::{Object, Selector, Type};

use super::assert_printable;
use crate::{Properties, Target};

pub(super) const SELECTOR: Target = Target {
    name: "selector",
    seeds: &[
        "app=web",
        "app == web , x.io/n>2,!tier",
        "app in (db, web),e=",
        "tier notin (a,),x.io/n<4,e!=1",
    ],
    words: ", ! = == != < > ( ) in notin app web tier x.io/n e 3 / - _",
    properties: Properties::OfText(check),
};

fn check(text: &str) -> Option<()> {
    let selector = text.parse::<Selector>().inspect_err(assert_printable).ok()?;
    assert_eq!(selector.to_string().parse().as_ref(), Ok(&selector));

    let labelled = json!({"metadata": {"name": "a", "labels": {"app": "web", "x.io/n": "3", "e": ""}}});
    let object = Object::parse(&labelled.to_string(), &Type::new("v1", "Pod")).expect("it is an object");
    let matches = |text: &str| text.parse::<Selector>().map(|selector| selector.matches(&object));
    for (term, holds) in
        [("app in (web)", true), ("!app", false)].into_iter().filter(|_| !selector.is_empty())
    {
        let expected = Ok(selector.matches(&object) && holds);
        assert_eq!(matches(&format!("{text},{term}")), expected);
        assert_eq!(matches(&format!("{term},{text}")), expected);
    }
    Some(())
}
