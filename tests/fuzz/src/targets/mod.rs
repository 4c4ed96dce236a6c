//! Every target. None may panic, overflow the stack or run away; each file says what else must hold.

mod documents;
mod egress;
mod json;
mod manifest;
mod policies;
mod recording;
mod registry;
mod selector;
mod units;

use regex_lite::Regex;

use crate::Target;

/// Every target.
pub static TARGETS: &[Target] = &[
    selector::SELECTOR,
    units::DURATION,
    units::QUANTITY,
    documents::DOCUMENTS,
    json::OBJECT,
    json::ERROR_PATH,
    manifest::MANIFEST,
    recording::RECORDING,
    egress::URL,
    egress::RULE,
    registry::REFERENCE,
    registry::CHALLENGE,
    registry::DOCKER_CONFIG,
    policies::EXPRESSION,
    policies::BITFLOW_URL,
];

/// A grammar that must match a whole text, as a second opinion on a parser.
fn grammar(pattern: &str) -> Regex {
    Regex::new(&format!("^(?:{pattern})$")).expect("the grammar is a regular expression")
}

/// An error about untrusted text ends up in terminals, logs and status fields.
fn assert_printable(error: &impl ToString) {
    let message = error.to_string();
    assert!((1..4096).contains(&message.len()) && !message.contains(char::is_control), "{message:?}");
}
