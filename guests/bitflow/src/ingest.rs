//! A step's tests of a source's labels.

use regex_lite::{Regex, RegexBuilder};
use tenon_sdk::{
    Result,
    anyhow::anyhow,
    names::{is_label_value, is_qualified_name},
};

use crate::{
    api::{IngestEntry, Labels},
    re2,
    validate::Problems,
};

// A survey holds the regexes of every step, so one step that used up a pass's memory would fail them all.
/// The compiled size of one regex.
const MAX_REGEX_BYTES: usize = 64 << 10;
/// In one step.
const MAX_REGEX_ENTRIES: usize = 16;
/// Capturing groups in one step. To match, each takes about as much memory again as its whole regex.
const MAX_GROUPS: usize = 64;

/// One entry of `spec.ingest`, ready to use.
pub(crate) enum Rule {
    Present(String),
    Absent(String),
    /// Some one label fits both.
    Pair {
        key: Pattern,
        value: Pattern,
    },
    Never,
}

pub(crate) enum Pattern {
    Exact(String),
    Wildcard(String),
    Regex(Regex),
}

/// The rules of a step's `spec.ingest`. They must not be used if a problem was added.
pub(crate) fn rules(entries: &[IngestEntry], problems: &mut Problems) -> Vec<Rule> {
    if entries.iter().filter(|entry| entry.check == "regex").count() > MAX_REGEX_ENTRIES {
        problems.add(format!(".spec.ingest has more than {MAX_REGEX_ENTRIES} regex entries"));
        return Vec::new();
    }
    let rules: Vec<_> =
        entries.iter().enumerate().map(|(index, entry)| Rule::new(index, entry, problems)).collect();
    if rules.iter().map(Rule::groups).sum::<usize>() > MAX_GROUPS {
        problems.add(format!(".spec.ingest has more than {MAX_GROUPS} capturing groups; use (?:...)"));
    }
    rules
}

impl Rule {
    fn new(index: usize, entry: &IngestEntry, problems: &mut Problems) -> Self {
        let IngestEntry { key, value, check } = entry;
        let mut report = |problem: &str| problems.add(format!(".spec.ingest[{index}].{problem}"));
        if key.is_empty() {
            report("key must not be empty");
        }
        match (check.as_str(), value.is_empty()) {
            ("present" | "absent", true) => {}
            ("present" | "absent", false) => report(&format!("value must be empty with the check {check}")),
            (_, true) => report("value must not be empty"),
            (_, false) => {}
        }
        match check.as_str() {
            "present" => Self::Present(key.clone()),
            "absent" => Self::Absent(key.clone()),
            "exact" => Self::Pair { key: Pattern::Exact(key.clone()), value: Pattern::Exact(value.clone()) },
            "wildcard" | "" => Self::Pair { key: Pattern::wildcard(key), value: Pattern::wildcard(value) },
            "regex" => Self::regex(key, value).unwrap_or_else(|problem| {
                report(&problem.to_string());
                Self::Never
            }),
            _ => Self::Never,
        }
    }

    fn regex(key: &str, value: &str) -> Result<Self> {
        let compile = |field, text| {
            let regex = RegexBuilder::new(&re2::to_rust(text)).size_limit(MAX_REGEX_BYTES).build();
            regex.map(Pattern::Regex).map_err(|error| anyhow!("{field} is not a regex: {error}"))
        };
        Ok(Self::Pair { key: compile("key", key)?, value: compile("value", value)? })
    }

    fn groups(&self) -> usize {
        match self {
            // Each counts its whole match as a group.
            Self::Pair { key: Pattern::Regex(key), value: Pattern::Regex(value) } => {
                key.captures_len() + value.captures_len() - 2
            }
            _ => 0,
        }
    }

    pub(crate) fn holds(&self, labels: &Labels) -> bool {
        match self {
            Self::Present(key) => labels.contains_key(key),
            Self::Absent(key) => !labels.contains_key(key),
            Self::Pair { key, value } => labels.iter().any(|label| key.fits(label.0) && value.fits(label.1)),
            Self::Never => false,
        }
    }

    /// A label selector that every match satisfies, so that the host can leave out other sources.
    pub(crate) fn selector(&self) -> Option<String> {
        let (key, selector) = match self {
            Self::Absent(key) => (key, format!("!{key}")),
            Self::Pair { key: Pattern::Exact(key), value: Pattern::Exact(value) }
                if is_label_value(value) =>
            {
                (key, format!("{key}={value}"))
            }
            Self::Present(key) | Self::Pair { key: Pattern::Exact(key), .. } => (key, key.clone()),
            Self::Pair { .. } | Self::Never => return None,
        };
        is_qualified_name(key).then_some(selector)
    }
}

impl Pattern {
    fn wildcard(text: &str) -> Self {
        if text.contains('*') { Self::Wildcard(text.into()) } else { Self::Exact(text.into()) }
    }

    fn fits(&self, text: &str) -> bool {
        match self {
            Self::Exact(expected) => text == expected,
            Self::Regex(regex) => regex.is_match(text),
            Self::Wildcard(pattern) => {
                let mut parts = pattern.split('*');
                let (first, last) = (parts.next().unwrap_or_default(), parts.next_back().unwrap_or_default());
                let middle = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
                middle
                    .and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)))
                    .is_some()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tries every way of sharing the text among the stars.
    fn fits_slowly(pattern: &[char], text: &[char]) -> bool {
        match pattern {
            [] => text.is_empty(),
            ['*', rest @ ..] => (0..=text.len()).any(|taken| fits_slowly(rest, &text[taken..])),
            [first, rest @ ..] => text.first() == Some(first) && fits_slowly(rest, &text[1..]),
        }
    }

    #[test]
    fn wildcards_agree_with_a_search_of_every_split() {
        let (mut random, mut matches) = (fastrand::Rng::with_seed(1), 0);
        let mut draw = |letters: &[char]| -> Vec<char> {
            (0..random.usize(..8)).map(|_| letters[random.usize(..letters.len())]).collect()
        };
        for _ in 0..20_000 {
            let pattern = draw(&['a', 'a', 'é', '?', '*', '*', '*']);
            let text = draw(&['a', 'a', 'a', 'é', '?', '*']);
            let expected = fits_slowly(&pattern, &text);
            let (pattern, text) = (String::from_iter(pattern), String::from_iter(text));
            assert_eq!(Pattern::wildcard(&pattern).fits(&text), expected, "{pattern:?} on {text:?}");
            matches += usize::from(expected);
        }
        assert!(matches > 1000, "only {matches} texts matched");
    }
}
