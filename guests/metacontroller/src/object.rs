//! Objects of any kind, and the little that is read of them here.

use std::collections::BTreeMap;

use tenon_sdk::prelude::*;

/// Names a child: the position of its rule, and its key.
pub(crate) type Id = (usize, Key);

/// The children that exist.
pub(crate) type Observed = BTreeMap<Id, Value>;

/// The children that should exist, in the hook's order.
pub(crate) type Desired = Vec<(Id, Value)>;

pub(crate) fn key(object: &Value) -> Key {
    let text = |field| object["metadata"][field].as_str().filter(|text| !text.is_empty()).map(String::from);
    Key { namespace: text("namespace"), name: text("name").unwrap_or_default() }
}

pub(crate) fn is_deleting(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn has_finalizer(object: &Value, name: &str) -> bool {
    items(&object["metadata"]["finalizers"]).iter().any(|it| it == name)
}

pub(crate) fn annotation<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    object["metadata"]["annotations"][name].as_str()
}
