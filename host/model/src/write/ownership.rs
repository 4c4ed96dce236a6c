//! Who set which field of an object, as its `managedFields` tell.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use crate::{json, marks};

/// An object's fields, by who wrote them.
#[derive(Clone, Debug, Default)]
pub struct Ownership(Vec<Entry>);

#[derive(Clone, Debug)]
struct Entry {
    writer: Writer,
    manager: String,
    fields: Value,
}

/// What one entry of `managedFields` stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Writer {
    /// This manager's last apply.
    Ours,
    /// An apply by a controller of this one's name in another policy: this one, before it was renamed.
    FormerSelf,
    /// An apply by any other controller of a host's.
    OtherPolicy,
    /// The request with which a policy created the object, or with which that object was restored.
    Creator,
    /// An apply by someone else, who thereby asks for those fields to stay.
    Sharer,
    /// A write to a subresource, such as an autoscaler's.
    Subresource,
    /// Anyone else. The manager's own patches count here, as they do on the server.
    Other,
}

/// The last part of `tenon/<policy>/<controller>`.
fn controller(manager: &str) -> Option<&str> {
    manager.splitn(3, '/').nth(2)
}

impl Ownership {
    /// Reads `metadata.managedFields`.
    pub fn new(managed_fields: &Value, manager: &str) -> Self {
        let entries = managed_fields.as_array().map_or(&[][..], Vec::as_slice);
        let is_alone = entries.iter().filter(|entry| entry["subresource"].is_null()).count() == 1;
        let claims_mark = |entry: &Value, mark: &str| {
            entry["fieldsV1"]["f:metadata"]["f:annotations"].get(format!("f:{mark}")).is_some()
        };
        let was_created = entries.iter().any(|entry| claims_mark(entry, marks::CREATED));
        let writer = |entry: &Value| {
            let is_hosts = entry["manager"].as_str().is_some_and(|name| name.starts_with("tenon/"));
            let is_namesake = entry["manager"].as_str().and_then(controller) == controller(manager);
            let gave_owner = entry["fieldsV1"]["f:metadata"].get("f:ownerReferences").is_some();
            match entry["operation"].as_str() {
                _ if !entry["subresource"].is_null() => Writer::Subresource,
                Some("Apply") if entry["manager"] == manager => Writer::Ours,
                Some("Apply") if is_hosts && is_namesake => Writer::FormerSelf,
                Some("Apply") if is_hosts => Writer::OtherPolicy,
                _ if claims_mark(entry, marks::CREATED) => Writer::Creator,
                // A first apply may have been sent as a create.
                _ if is_hosts && !is_namesake && claims_mark(entry, marks::APPLIED) => Writer::OtherPolicy,
                // Whoever applies the host's mark is restoring the object.
                Some("Apply") if !claims_mark(entry, marks::APPLIED) => Writer::Sharer,
                _ if is_hosts && (was_created || is_alone || gave_owner) => Writer::Creator,
                _ => Writer::Other,
            }
        };
        let entry = |entry: &Value| Entry {
            writer: writer(entry),
            manager: entry["manager"].as_str().unwrap_or_default().into(),
            fields: entry["fieldsV1"].clone(),
        };
        Self(entries.iter().map(entry).collect())
    }

    /// The claims as the tool that deploys `file` has them. That is the manager which claims the most of it.
    pub(super) fn of_author(managed_fields: &Value, file: &Value) -> Self {
        fn shared(set: &Value, value: &Value) -> usize {
            let members = value.as_object().into_iter().flatten();
            members.filter_map(|(name, value)| Some(1 + shared(set.get(format!("f:{name}"))?, value))).sum()
        }
        let mut all = Self::new(managed_fields, "");
        let tools = all
            .0
            .iter_mut()
            .filter(|it| it.writer != Writer::Subresource && !it.manager.starts_with("tenon/"));
        if let Some(author) = tools.rev().max_by_key(|it| shared(&it.fields, file)) {
            author.writer = Writer::Ours;
        }
        all
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The other managers that apply the object, in the form of [`marks::PREDECESSORS`].
    pub(super) fn appliers(&self) -> Option<String> {
        let sharers = self.0.iter().filter(|entry| entry.writer == Writer::Sharer);
        sharers.map(|entry| entry.manager.clone()).reduce(|all, name| format!("{all},{name}"))
    }

    /// The claims on `live`. Those that a policy took it over from have no more say.
    pub(super) fn on(&self, live: &Value) -> Claims<'_> {
        let predecessors = marks::get(live, marks::PREDECESSORS).unwrap_or_default();
        let writer = |entry: &Entry| match entry.writer {
            Writer::Sharer if predecessors.split(',').any(|name| name == entry.manager) => Writer::Other,
            writer => writer,
        };
        Claims(self.0.iter().map(|entry| (writer(entry), &entry.fields)).collect())
    }
}

/// Has `managed_fields` say that `manager` has applied `body`. Only claims tell how lists are keyed, so the `later`
/// ones, of an object that has all of `body`, fill in what is new.
pub fn claim_applied(managed_fields: &mut Value, later: &Value, manager: &str, body: &Value) {
    fn claims_on(value: &Value, sets: &[&Value]) -> Value {
        let names = sets.iter().filter_map(|set| set.as_object()).flat_map(Map::keys);
        let claim = |name: &String| {
            let key =
                |key: Map<String, Value>| Identity::Keys(key.into_iter().map(|(name, _)| name).collect());
            let part = match name.split_once(':') {
                Some(("f", member)) => value.get(member)?,
                Some((tag, id)) => {
                    let id: Value = serde_json::from_str(id).ok()?;
                    let identity =
                        id.as_object().filter(|_| tag == "k").cloned().map_or(Identity::Value, key);
                    value.as_array()?.iter().find(|item| identity.pairs(item, &id, json::same))?
                }
                None => return None,
            };
            Some((
                name.clone(),
                claims_on(part, &sets.iter().filter_map(|set| set.get(name)).collect::<Vec<_>>()),
            ))
        };
        names.collect::<BTreeSet<_>>().into_iter().filter_map(claim).collect::<Map<_, _>>().into()
    }
    let sets: Vec<_> = [&*managed_fields, later]
        .into_iter()
        .filter_map(Value::as_array)
        .flatten()
        .map(|it| &it["fieldsV1"])
        .collect();
    let entry =
        serde_json::json!({"manager": manager, "operation": "Apply", "fieldsV1": claims_on(body, &sets)});
    if let Value::Array(entries) = managed_fields {
        entries.retain(|other| other["manager"] != manager || other["operation"] != "Apply");
        entries.push(entry);
    }
}

/// The claims on one value and on what it holds.
#[derive(Clone, Default)]
pub(super) struct Claims<'a>(Vec<(Writer, &'a Value)>);

impl<'a> Claims<'a> {
    fn descend(&self, find: impl Fn(&'a Value) -> Option<&'a Value>) -> Self {
        Self(self.0.iter().filter_map(|(writer, set)| Some((*writer, find(set)?))).collect())
    }

    fn sets(&self) -> impl Iterator<Item = &'a Map<String, Value>> {
        self.0.iter().filter_map(|(_, set)| set.as_object())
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

    /// How the server tells this list's items apart. If nobody claims the list, that is guessed from two
    /// versions of it.
    pub(super) fn identity(&self, a: &[Value], b: &[Value]) -> Identity {
        let key = self.sets().flat_map(Map::keys).find_map(|name| name.strip_prefix("k:"));
        match key.and_then(|key| serde_json::from_str::<Map<String, Value>>(key).ok()) {
            Some(key) => Identity::Keys(key.into_iter().map(|(name, _)| name).collect()),
            None if self.is_granular() => Identity::Value,
            None if self.is_atomic() => Identity::None,
            None => json::identifier(a, b).map_or(Identity::None, |name| Identity::Keys(vec![name.into()])),
        }
    }

    /// Whether the claims name parts of the value, which is therefore not replaced as a whole.
    pub(super) fn is_granular(&self) -> bool {
        self.sets().any(|set| !set.is_empty())
    }

    /// Whether the value is claimed, and only as a whole.
    pub(super) fn is_atomic(&self) -> bool {
        !self.is_empty() && !self.is_granular()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn has(&self, writer: Writer) -> bool {
        self.0.iter().any(|(claimant, _)| *claimant == writer)
    }

    /// Whether someone else still wants it, whatever the policy does.
    pub(super) fn is_shared(&self) -> bool {
        self.has(Writer::Sharer) || self.has(Writer::Subresource)
    }

    pub(super) fn is_ours(&self) -> bool {
        self.has(Writer::Ours)
    }

    pub(super) fn is_theirs(&self) -> bool {
        self.0.iter().any(|(writer, _)| *writer != Writer::Ours)
    }

    /// The part of `value` that one of these writers claims.
    pub(super) fn part(&self, value: &Value, writers: &[Writer]) -> Option<Value> {
        writers.iter().any(|writer| self.has(*writer)).then(|| match value {
            Value::Object(members) if self.is_granular() => {
                let part = |(name, value): (&String, _)| {
                    Some((name.clone(), self.member(name).part(value, writers)?))
                };
                members.iter().filter_map(part).collect::<Map<_, _>>().into()
            }
            Value::Array(items) if self.is_granular() => {
                items.iter().filter_map(|item| self.item(item).part(item, writers)).collect()
            }
            whole => whole.clone(),
        })
    }
}

/// What makes two items of a list the same one.
pub(super) enum Identity {
    /// These members.
    Keys(Vec<String>),
    /// Their whole value.
    Value,
    /// Nothing: the list is replaced whole.
    None,
}

impl Identity {
    /// Whether `written`, as a policy gave it, is the item `stored`. `same` compares a written value with a
    /// stored one.
    pub(super) fn pairs(&self, written: &Value, stored: &Value, same: fn(&Value, &Value) -> bool) -> bool {
        match self {
            Self::Keys(keys) => keys.iter().all(|key| match written.get(key) {
                Some(id) => same(id, &stored[key]),
                // A key that is left out has a default. That of a port's protocol is TCP.
                None => keys.len() > 1 && stored[key] != "UDP" && stored[key] != "SCTP",
            }),
            Self::Value => same(written, stored),
            Self::None => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_another_policy_applied_is_its_own_even_if_that_was_sent_as_a_create() {
        let fields =
            serde_json::json!({"f:metadata": {"f:annotations": {format!("f:{}", marks::APPLIED): {}}}});
        for operation in ["Apply", "Update"] {
            let entries =
                serde_json::json!([{"manager": "tenon/a/first", "operation": operation, "fieldsV1": fields}]);
            assert_eq!(
                Ownership::new(&entries, "tenon/b/second").0[0].writer,
                Writer::OtherPolicy,
                "{operation}"
            );
        }
    }
}
