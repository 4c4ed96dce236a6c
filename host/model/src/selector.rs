//! Kubernetes label selectors in their text form.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_json::json;
use tenon_conventions::names::{is_label_value, is_qualified_name};

use crate::{Object, printable};

/// A parsed label selector. The default one matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Selector(Vec<(String, Test)>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Test {
    In(Vec<String>),
    NotIn(Vec<String>),
    Exists,
    Absent,
    Above(i64),
    Below(i64),
}

/// A selector that does not parse.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid label selector at \"{term}\": {expected}")]
pub struct SelectorError {
    term: String,
    expected: &'static str,
}

impl Selector {
    /// Matches the objects whose `label` has this `value`.
    pub fn equals(label: &str, value: &str) -> Self {
        Self(vec![(label.into(), Test::In(vec![value.into()]))])
    }

    /// Whether it matches everything.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `object` matches.
    pub fn matches(&self, object: &Object) -> bool {
        self.matches_values(|key| object.label(key))
    }

    /// The same for the object's annotations.
    pub fn matches_annotations(&self, object: &Object) -> bool {
        self.is_empty() || {
            let all: std::collections::BTreeMap<String, String> =
                object.field("/metadata/annotations").unwrap_or_default();
            self.matches_values(|key| all.get(key).map(String::as_str))
        }
    }

    /// Whether the values that `get` finds for its keys match.
    pub(crate) fn matches_values<'a>(&self, get: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.0.iter().all(|(key, test)| {
            let value = get(key);
            let among = |values: &[String]| value.is_some_and(|value| values.iter().any(|v| v == value));
            let number = || value.and_then(|value| value.parse::<i64>().ok());
            match test {
                Test::In(values) => among(values),
                Test::NotIn(values) => !among(values),
                Test::Exists => value.is_some(),
                Test::Absent => value.is_none(),
                Test::Above(bound) => number().is_some_and(|number| number > *bound),
                Test::Below(bound) => number().is_some_and(|number| number < *bound),
            }
        })
    }

    /// The labels that every match has.
    pub(crate) fn equalities(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|(key, test)| match test {
            Test::In(values) if values.len() == 1 => Some((key.as_str(), values[0].as_str())),
            _ => None,
        })
    }

    /// The `matchExpressions` of a `LabelSelector`. `None` if it compares numbers, which those cannot.
    pub fn expressions(&self) -> Option<Vec<serde_json::Value>> {
        let each = self.0.iter().map(|(key, test)| match test {
            Test::In(values) => Some(json!({"key": key, "operator": "In", "values": values})),
            Test::NotIn(values) => Some(json!({"key": key, "operator": "NotIn", "values": values})),
            Test::Exists => Some(json!({"key": key, "operator": "Exists"})),
            Test::Absent => Some(json!({"key": key, "operator": "DoesNotExist"})),
            Test::Above(_) | Test::Below(_) => None,
        });
        each.collect()
    }

    /// Also requires what `other` requires.
    pub fn and(&mut self, other: Self) {
        self.0.extend(other.0);
        self.0.sort();
        self.0.dedup();
    }
}

impl FromStr for Selector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut selector = Self::default();
        if text.trim().is_empty() {
            return Ok(selector);
        }
        let mut in_set = false;
        let terms = text.split(|c| {
            in_set = c == '(' || (in_set && c != ')');
            c == ',' && !in_set
        });
        let parsed = terms.map(str::trim).map(|term| {
            parse_term(term).map_err(|expected| SelectorError { term: printable(term, 100), expected })
        });
        selector.and(Self(parsed.collect::<Result<_, _>>()?));
        Ok(selector)
    }
}

fn parse_term(term: &str) -> Result<(String, Test), &'static str> {
    let (negated, term) = term.strip_prefix('!').map_or((false, term), |rest| (true, rest.trim_start()));
    let end = term.find(|c: char| c.is_whitespace() || "=!<>(".contains(c)).unwrap_or(term.len());
    let (key, rest) = (&term[..end], term[end..].trim_start());
    if !is_qualified_name(key) {
        return Err("expected a label key");
    }
    let number = |text: &str| text.trim().parse().map_err(|_| "expected a whole number");
    let test = if rest.is_empty() {
        if negated { Test::Absent } else { Test::Exists }
    } else if negated {
        return Err("expected nothing after the negated key");
    } else if let Some(value) = rest.strip_prefix("==").or_else(|| rest.strip_prefix('=')) {
        Test::In(vec![parse_value(value)?])
    } else if let Some(value) = rest.strip_prefix("!=") {
        Test::NotIn(vec![parse_value(value)?])
    } else if let Some(set) = rest.strip_prefix("in") {
        Test::In(parse_set(set)?)
    } else if let Some(set) = rest.strip_prefix("notin") {
        Test::NotIn(parse_set(set)?)
    } else if let Some(bound) = rest.strip_prefix('>') {
        Test::Above(number(bound)?)
    } else if let Some(bound) = rest.strip_prefix('<') {
        Test::Below(number(bound)?)
    } else {
        return Err("expected =, !=, in, notin, > or <");
    };
    Ok((key.into(), test))
}

fn parse_value(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    is_label_value(text).then(|| text.into()).ok_or("expected a label value")
}

fn parse_set(text: &str) -> Result<Vec<String>, &'static str> {
    let inner = text.trim().strip_prefix('(').and_then(|text| text.strip_suffix(')'));
    let inner = inner.ok_or("expected values in parentheses")?;
    let mut values = inner.split(',').map(parse_value).collect::<Result<Vec<_>, _>>()?;
    values.sort();
    values.dedup();
    Ok(values)
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (key, test)) in self.0.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { "," })?;
            match test {
                Test::In(values) if values.len() == 1 => write!(f, "{key}={}", values[0]),
                Test::NotIn(values) if values.len() == 1 => write!(f, "{key}!={}", values[0]),
                Test::In(values) => write!(f, "{key} in ({})", values.join(",")),
                Test::NotIn(values) => write!(f, "{key} notin ({})", values.join(",")),
                Test::Exists => write!(f, "{key}"),
                Test::Absent => write!(f, "!{key}"),
                Test::Above(bound) => write!(f, "{key}>{bound}"),
                Test::Below(bound) => write!(f, "{key}<{bound}"),
            }?;
        }
        Ok(())
    }
}

impl TryFrom<String> for Selector {
    type Error = SelectorError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Selector> for String {
    fn from(selector: Selector) -> Self {
        selector.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Type;

    #[test]
    fn every_operator_matches_as_in_kubernetes_and_survives_printing() {
        let raw = r#"{"metadata":{"name":"a","labels":{"app":"web","x.io/n":"3","e":""}}}"#;
        let object = Object::parse(raw, &Type::new("v1", "Pod")).unwrap();
        let cases = [
            ("", true),
            ("app = web , x.io/n==3", true),
            ("app!=web", false),
            ("tier!=db", true),
            ("app in (db, web),e=", true),
            ("app notin (db,web)", false),
            ("tier notin (db)", true),
            ("app,!tier", true),
            ("!app", false),
            ("x.io/n>2,x.io/n<4", true),
            ("app>1", false),
        ];
        for (text, expected) in cases {
            let selector: Selector = text.parse().unwrap();
            assert_eq!(selector.matches(&object), expected, "{text}");
            assert_eq!(selector.to_string().parse(), Ok(selector));
        }
    }

    #[test]
    fn malformed_selectors_are_refused() {
        for text in [",", "a=b,", "a=b c", "a in b", "a in (b", "!a=b", "a>b", "=b", "a/b/c", "a=é", "a b"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
