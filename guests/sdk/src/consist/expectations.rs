//! The annotation in which a Pod lists the finalizers that it should have before it counts as available.

use std::{collections::BTreeMap, fmt};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::names::EXPECTATIONS;

#[derive(Default, Deserialize)]
pub(super) struct Expectations {
    #[serde(rename = "expectedFinalizers")]
    entries: Option<BTreeMap<String, String>>,
    #[serde(flatten)]
    unknown: BTreeMap<String, Value>,
}

impl Expectations {
    pub(super) fn parse(text: &str) -> Result<Self> {
        if text.is_empty() {
            return Ok(Self::default());
        }
        let parsed: Option<Self> = serde_json::from_str(text)
            .with_context(|| format!("the annotation {EXPECTATIONS} is malformed"))?;
        Ok(parsed.unwrap_or_default())
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.entries.as_ref().is_some_and(|entries| entries.contains_key(key))
    }

    /// Whether an employer other than `key` expects this finalizer.
    pub(super) fn is_shared(&self, key: &str, finalizer: &str) -> bool {
        self.entries.iter().flatten().any(|(other, expected)| other != key && expected == finalizer)
    }

    /// Sets or removes an entry, and says whether that changed it.
    pub(super) fn set(&mut self, key: &str, finalizer: Option<&str>) -> bool {
        let entries = self.entries.get_or_insert_default();
        let old = match finalizer {
            Some(finalizer) => entries.insert(key.into(), finalizer.into()),
            None => entries.remove(key),
        };
        old.as_deref() != finalizer
    }
}

impl fmt::Display for Expectations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut all = json!(self.unknown);
        if let Some(entries) = self.entries.as_ref().filter(|entries| !entries.is_empty()) {
            all["expectedFinalizers"] = json!(entries);
        }
        all.sort_all_objects();
        write!(f, "{all}")
    }
}
