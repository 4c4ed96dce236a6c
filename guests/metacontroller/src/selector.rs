//! Label selectors, as objects hold them.

use std::collections::BTreeMap;

use serde::Deserialize;
use tenon_sdk::{
    names::{is_label_value, is_qualified_name},
    prelude::*,
};

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LabelSelector {
    pub(crate) match_labels: Option<BTreeMap<String, String>>,
    pub(crate) match_expressions: Option<Vec<Requirement>>,
}

#[derive(Clone, Deserialize)]
pub(crate) struct Requirement {
    key: String,
    operator: Operator,
    values: Option<Vec<String>>,
}

#[derive(Clone, Copy, Deserialize)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

/// A selector whose keys and values are valid, so that its text says no more than it does.
#[derive(Clone, Default)]
pub(crate) struct Selector(Vec<Requirement>);

impl Requirement {
    fn equals((key, value): (String, String)) -> Self {
        Self { key, operator: Operator::In, values: Some(vec![value]) }
    }

    fn values(&self) -> &[String] {
        self.values.as_deref().unwrap_or_default()
    }
}

impl LabelSelector {
    pub(crate) fn check(self) -> Result<Selector> {
        let equalities = self.match_labels.into_iter().flatten().map(Requirement::equals);
        let all: Vec<_> = equalities.chain(self.match_expressions.into_iter().flatten()).collect();
        for requirement @ Requirement { key, operator, .. } in &all {
            ensure!(is_qualified_name(key), "{key:?} is not a valid key in a selector");
            if let Some(value) = requirement.values().iter().find(|value| !is_label_value(value)) {
                bail!("{value:?} is not a valid value in a selector");
            }
            let takes_values = matches!(operator, Operator::In | Operator::NotIn);
            ensure!(
                takes_values != requirement.values().is_empty(),
                "{key}: In and NotIn need values, and the other operators take none"
            );
        }
        Ok(Selector(all))
    }
}

impl Selector {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `key` and `value` must be valid.
    pub(crate) fn and(mut self, key: &str, value: &str) -> Self {
        self.0.push(Requirement::equals((key.into(), value.into())));
        self
    }

    pub(crate) fn matches(&self, object: &Value) -> bool {
        self.0.iter().all(|requirement| {
            let value = object["metadata"]["labels"][&requirement.key].as_str();
            let is_among = requirement.values().iter().any(|it| Some(it.as_str()) == value);
            match requirement.operator {
                Operator::In => is_among,
                Operator::NotIn => !is_among,
                Operator::Exists => value.is_some(),
                Operator::DoesNotExist => value.is_none(),
            }
        })
    }

    pub(crate) fn text(&self) -> String {
        let each = self.0.iter().map(|requirement| {
            let (key, values) = (&requirement.key, requirement.values().join(","));
            match requirement.operator {
                Operator::In => format!("{key} in ({values})"),
                Operator::NotIn => format!("{key} notin ({values})"),
                Operator::Exists => key.clone(),
                Operator::DoesNotExist => format!("!{key}"),
            }
        });
        each.collect::<Vec<_>>().join(",")
    }
}
