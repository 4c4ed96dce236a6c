//! The pages' addresses, relative to the secret.

use form_urlencoded::Serializer;

use crate::actions::{Action, Verb};

fn with_query<'a>(path: String, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    format!("{path}?{}", Serializer::new(String::new()).extend_pairs(pairs).finish())
}

pub(crate) fn policy(name: &str) -> String {
    format!("policies/{}", form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>())
}

pub(crate) fn rollout(name: &str) -> String {
    policy(name) + "/rollout"
}

pub(crate) fn object(name: &str, key: &str) -> String {
    with_query(policy(name) + "/object", [("key", key)])
}

pub(crate) fn objects(name: &str) -> String {
    with_query("objects".into(), [("policy", name)])
}

pub(crate) fn preview(name: &str) -> String {
    with_query("preview".into(), [("policy", name)])
}

pub(crate) fn action(name: &str, Action { verb, to, key, controller }: &Action) -> String {
    let verb = match verb {
        Verb::Pause => "pause",
        Verb::Resume => "resume",
        Verb::Approve => "approve",
        Verb::Abandon => "abandon",
        Verb::RollBack => "roll-back",
        Verb::Record => "record",
    };
    let given = [("to", to), ("key", key), ("controller", controller)];
    let given = given.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?)));
    with_query(policy(name) + "/action", [("verb", verb)].into_iter().chain(given))
}
