//! Keeping a source's URL from being run as a part of a step's script.
//!
//! Whoever writes a source is not whoever wrote the step, and must not be able to run commands with its Secrets.

use tenon_sdk::prelude::*;

use crate::{api::Labels, config::Config, scope::Scope};

/// The one variable whose value a source's author chooses freely.
pub(crate) const URL: &str = "BITFLOW_SINGLE_SOURCE_URL";

/// Commands of a container, beside its own, in which the kubelet expands variables.
const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];

/// Whether a shell takes `url` as a part of one word, whatever quotes are around it.
pub(crate) fn is_inert(url: &str) -> bool {
    url.chars().all(|c| c.is_ascii_alphanumeric() || "-._~:/?@%+=,[]".contains(c))
}

/// Whether the URL becomes a part of a `-c` script in some container, through a placeholder or through `$(NAME)`.
pub(crate) fn takes_url(scope: &Scope, template: &Value) -> Result<bool> {
    let placeholder = format!("{{{URL}}}");
    for container in list(&template["spec"]["containers"]) {
        let own = list(&container["command"]).chain(list(&container["args"])).collect();
        let probes = PROBES.map(|probe| list(&container[probe]["exec"]["command"]).collect::<Vec<_>>());
        for script in probes.into_iter().chain([own]).flat_map(scripts) {
            if script.contains(&placeholder)
                || (script.contains("$(")
                    && expands_to_url(script, container, &Config::read(scope)?.extra_env))
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The first operand after each `-c`, which may stand among other options of a shell, as in `-euc`.
fn scripts(words: Vec<&Value>) -> Vec<&str> {
    let (mut scripts, mut is_due, mut names_option) = (Vec::new(), false, false);
    for word in words.into_iter().filter_map(Value::as_str) {
        let letters = word
            .strip_prefix(['-', '+'])
            .filter(|rest| rest.chars().all(|c| c.is_ascii_alphabetic() || c == '-'));
        match letters {
            Some(letters) => {
                is_due |=
                    letters.contains('c') && letters.chars().all(|c| "abcefhilmnopsuvxBCEHOPT".contains(c));
                names_option = letters.ends_with(['o', 'O']);
            }
            // As in `-o pipefail`.
            None if std::mem::take(&mut names_option)
                && word.chars().all(|c| c.is_ascii_lowercase() || c == '_') => {}
            None => scripts.extend(std::mem::take(&mut is_due).then_some(word)),
        }
    }
    scripts
}

/// Whether `script` names a variable that holds the URL, however many others that went through.
fn expands_to_url(script: &str, container: &Value, extra: &Labels) -> bool {
    let own =
        list(&container["env"]).filter_map(|entry| Some((entry["name"].as_str()?, entry["value"].as_str()?)));
    let mut others: Vec<_> =
        own.chain(extra.iter().map(|(name, value)| (name.as_str(), value.as_str()))).collect();
    let mut holders = vec![URL];
    while let Some(name) = holders.pop() {
        let (reference, placeholder) = (format!("$({name})"), format!("{{{name}}}"));
        if script.contains(&reference) {
            return true;
        }
        let holds =
            |(_, value): &mut (&str, &str)| value.contains(&reference) || value.contains(&placeholder);
        holders.extend(others.extract_if(.., holds).map(|(name, _)| name));
    }
    false
}
