//! Who set which field of an object, as its `managedFields` tell.

use serde_json::{Map, Value};

use crate::json;

/// An object's fields, split between one manager's last apply and everyone else's writes.
#[derive(Clone, Debug, Default)]
pub struct Ownership {
    ours: Option<Value>,
    theirs: Vec<Value>,
}

impl Ownership {
    /// Reads `metadata.managedFields`. The manager's own patches count as someone else's, as on the server.
    pub fn new(managed_fields: &Value, manager: &str) -> Self {
        let mut ownership = Self::default();
        for entry in managed_fields.as_array().into_iter().flatten() {
            let fields = entry["fieldsV1"].clone();
            if entry["manager"] == manager && entry["operation"] == "Apply" && entry["subresource"].is_null()
            {
                ownership.ours = Some(fields);
            } else {
                ownership.theirs.push(fields);
            }
        }
        ownership
    }

    pub(super) fn root(&self) -> Claims<'_> {
        Claims { ours: self.ours.as_ref(), theirs: self.theirs.iter().collect() }
    }
}

/// The claims on one value and on what it holds.
pub(super) struct Claims<'a> {
    ours: Option<&'a Value>,
    theirs: Vec<&'a Value>,
}

impl<'a> Claims<'a> {
    fn descend(&self, find: impl Fn(&'a Value) -> Option<&'a Value>) -> Self {
        Self {
            ours: self.ours.and_then(&find),
            theirs: self.theirs.iter().filter_map(|it| find(it)).collect(),
        }
    }

    fn all(&self) -> impl Iterator<Item = &'a Map<String, Value>> {
        self.ours.into_iter().chain(self.theirs.iter().copied()).filter_map(Value::as_object)
    }

    pub(super) fn member(&self, name: &str) -> Self {
        let name = format!("f:{name}");
        self.descend(|set| set.get(&name))
    }

    pub(super) fn item(&self, item: &Value) -> Self {
        let names_it =
            |name: &str| match name.split_once(':').map(|(tag, rest)| (tag, serde_json::from_str(rest))) {
                Some(("k", Ok(Value::Object(key)))) => {
                    key.iter().all(|(name, value)| json::same(&item[name], value))
                }
                Some(("v", Ok(value))) => json::same(item, &value),
                _ => false,
            };
        self.descend(|set| set.as_object()?.iter().find(|(name, _)| names_it(name)).map(|(_, set)| set))
    }

    /// The members that tell this list's items apart, if the server merges it by key.
    pub(super) fn keys(&self) -> Option<Vec<String>> {
        let key = self.all().flat_map(Map::keys).find_map(|name| name.strip_prefix("k:"))?;
        Some(
            serde_json::from_str::<Map<String, Value>>(key).ok()?.into_iter().map(|(name, _)| name).collect(),
        )
    }

    /// Whether the claims name parts of the value, which is therefore not replaced as a whole.
    pub(super) fn is_granular(&self) -> bool {
        self.all().any(|set| !set.is_empty())
    }

    pub(super) fn is_ours(&self) -> bool {
        self.ours.is_some()
    }

    pub(super) fn is_theirs(&self) -> bool {
        !self.theirs.is_empty()
    }
}
