//! What a server-side apply leaves of a live object: defaults and other writers' fields stay.

use serde_json::{Map, Value};

use super::{
    Ownership,
    comparison::{is_same_quantity, is_zero},
    footprint,
    ownership::{Claims, Identity},
};
use crate::json;

/// What the API server fills into built-in values that are replaced whole, where no manager's claim tells a
/// default from a field that was applied. Each is a member's name and its JSON.
const DEFAULTS: [(&str, &str); 12] = [
    ("apiGroup", r#""rbac.authorization.k8s.io""#),
    ("apiVersion", r#""v1""#),
    ("divisor", r#""0""#),
    ("expirationSeconds", "3600"),
    ("kind", r#""PersistentVolumeClaim""#),
    ("name", r#""""#),
    ("protocol", r#""TCP""#),
    ("resources", "{}"),
    ("scope", r#""*""#),
    ("status", r#"{"phase":"Pending"}"#),
    ("status", "{}"),
    ("volumeMode", r#""Filesystem""#),
];

/// What is known of who set a value.
enum Origin<'a> {
    Unknown,
    Claimed(Claims<'a>),
    /// It is part of a value that the apply replaces whole.
    Replaced,
}

/// `live` as the host leaves it after an apply of `body`: without what the policy has dropped, too.
pub fn merged(live: &Value, body: &Value, ownership: Option<&Ownership>) -> Value {
    let mut merged = overlay(live, body, ownership);
    footprint::sweep(&mut merged, live, body, &ownership.map(|it| it.on(live)).unwrap_or_default());
    merged
}

/// `live` as the API server leaves it after an apply of `desired`. Without `ownership`, only list items are taken to be dropped.
pub(super) fn overlay(live: &Value, desired: &Value, ownership: Option<&Ownership>) -> Value {
    let origin = ownership.map_or(Origin::Unknown, |ownership| Origin::Claimed(ownership.on(live)));
    merge(live, desired, &origin, ["", ""])
}

/// [`overlay`], without the lists and maps from which the apply takes the last item: the API server drops those whole.
pub fn server_applied(live: &Value, body: &Value, ownership: &Ownership) -> Value {
    fn drop_emptied(after: &mut Value, live: &Value, body: &Value, claims: &Claims<'_>) {
        let is_empty = |value: &Value| {
            value.as_array().is_some_and(Vec::is_empty) || value.as_object().is_some_and(Map::is_empty)
        };
        let Value::Object(members) = after else { return };
        members.retain(|name, member| {
            let claims = claims.member(name);
            drop_emptied(member, &live[name], &body[name], &claims);
            // Applying `{}` claims the map, which therefore stays. Applying `[]` claims nothing.
            let is_emptied = is_empty(member) && !is_empty(&live[name]) && !body[name].is_object();
            !(is_emptied && claims.is_ours() && claims.is_granular())
        });
    }
    let mut after = overlay(live, body, Some(ownership));
    drop_emptied(&mut after, live, body, &ownership.on(live));
    after
}

/// `live` after whoever deploys it has applied `file`: what only they wrote earlier, and `file` lacks, is gone.
pub fn edited(live: &Value, file: &Value, managed_fields: &Value) -> Value {
    overlay(live, file, Some(&Ownership::of_author(managed_fields, file)))
}

impl Origin<'_> {
    fn member(&self, name: &str) -> Self {
        match self {
            Self::Unknown => Self::Unknown,
            Self::Claimed(claims) => Self::Claimed(claims.member(name)),
            Self::Replaced => Self::Replaced,
        }
    }

    fn item(&self, item: &Value) -> Self {
        match self {
            Self::Unknown => Self::Unknown,
            Self::Claimed(claims) => Self::Claimed(claims.item(item)),
            Self::Replaced => Self::Replaced,
        }
    }
}

/// `at` holds the names of the value's parent and of the value.
fn merge(live: &Value, desired: &Value, origin: &Origin<'_>, at: [&str; 2]) -> Value {
    match (live, desired, origin) {
        // An applied `{}` is claimed like an atomic map, and what it holds now are defaults.
        (Value::Object(_), Value::Object(members), Origin::Claimed(claims))
            if claims.is_atomic() && !members.is_empty() =>
        {
            merge(live, desired, &Origin::Replaced, at)
        }
        (Value::Array(old), Value::Array(new), Origin::Claimed(claims))
            if matches!(claims.identity(old, new), Identity::None) =>
        {
            merge(live, desired, &Origin::Replaced, at)
        }
        (Value::Object(live), Value::Object(desired), _) => {
            merge_members(live, desired, origin, at[1]).into()
        }
        (Value::Array(live), Value::Array(desired), _) => merge_items(live, desired, origin, at).into(),
        _ if is_same_quantity(live, desired, at) => live.clone(),
        _ => desired.clone(),
    }
}

fn merge_members(
    live: &Map<String, Value>,
    desired: &Map<String, Value>,
    origin: &Origin<'_>,
    parent: &str,
) -> Map<String, Value> {
    let omitted = live.iter().filter(|(name, _)| !desired.contains_key(*name));
    let mut merged: Map<_, _> = omitted
        .filter_map(|(name, value)| Some((name.clone(), remainder(name, value, &origin.member(name))?)))
        .collect();
    for (name, value) in desired {
        let origin = origin.member(name);
        let value = match (live.get(name), &origin) {
            (Some(live), _) => merge(live, value, &origin, [parent, name]),
            // It was applied before, and the server did not store it.
            (None, Origin::Claimed(claims)) if claims.is_ours() && is_zero(value) => continue,
            (None, _) => value.clone(),
        };
        merged.insert(name.clone(), value);
    }
    merged
}

/// What stays of a member that the apply leaves out.
fn remainder(name: &str, value: &Value, origin: &Origin<'_>) -> Option<Value> {
    match (origin, value) {
        (Origin::Replaced, _) => DEFAULTS.contains(&(name, &value.to_string())).then(|| value.clone()),
        (Origin::Claimed(claims), Value::Object(live)) if claims.is_ours() && claims.is_granular() => {
            let rest = merge_members(live, &Map::new(), origin, name);
            (!rest.is_empty() || claims.is_theirs()).then(|| rest.into())
        }
        (Origin::Claimed(claims), Value::Array(live)) if claims.is_ours() && claims.is_granular() => {
            let rest = merge_items(live, &[], origin, ["", name]);
            (!rest.is_empty()).then(|| rest.into())
        }
        (Origin::Claimed(claims), _) if claims.is_ours() && !claims.is_theirs() => None,
        _ => Some(value.clone()),
    }
}

fn merge_items(live: &[Value], desired: &[Value], origin: &Origin<'_>, at: [&str; 2]) -> Vec<Value> {
    let is_shared = matches!(at, ["metadata", "finalizers" | "ownerReferences"]);
    let identity = match origin {
        Origin::Claimed(claims) => claims.identity(live, desired),
        _ if at == ["metadata", "ownerReferences"] => Identity::Keys(vec!["uid".into()]),
        _ => Claims::default().identity(live, desired),
    };
    let mut is_paired = vec![false; live.len()];
    let mut pair = |(index, item): (usize, &Value)| {
        let is_it = |old: usize| match identity {
            Identity::None if item.is_object() => old == index,
            Identity::None => json::same(item, &live[old]),
            _ => identity.pairs(item, &live[old], json::same),
        };
        (0..live.len()).find(|old| !is_paired[*old] && is_it(*old)).inspect(|old| is_paired[*old] = true)
    };
    let pairs: Vec<_> = desired.iter().enumerate().map(&mut pair).collect();
    let stays = |index: &usize| {
        !is_paired[*index]
            && match origin.item(&live[*index]) {
                Origin::Unknown => is_shared,
                Origin::Claimed(claims) => !claims.is_ours() || claims.is_theirs(),
                Origin::Replaced => false,
            }
    };
    // The API server's order: others' items come as early as they can without passing an applied one.
    let (mut merged, mut passed) = (Vec::new(), 0);
    for (index, item) in desired.iter().enumerate() {
        let next_shared = pairs[index..].iter().flatten().next().copied().filter(|old| *old >= passed);
        let until = next_shared.unwrap_or(live.len());
        merged.extend((passed..until).filter(stays).map(|old| live[old].clone()));
        passed = until;
        merged.push(match pairs[index] {
            Some(old) => merge(&live[old], item, &origin.item(&live[old]), ["", ""]),
            None => item.clone(),
        });
    }
    merged.extend((passed..live.len()).filter(stays).map(|old| live[old].clone()));
    merged
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_atomic_list_loses_what_the_apply_omits_but_not_its_defaults() {
        let live =
            json!({"ports": [{"port": 80, "endPort": 90, "protocol": "TCP"}, {"port": 1}], "other": 1});
        let managed = json!([{"manager": "m", "operation": "Apply", "fieldsV1": {"f:ports": {}}}]);
        let after = overlay(&live, &json!({"ports": [{"port": 80}]}), Some(&Ownership::new(&managed, "m")));
        assert_eq!(after, json!({"ports": [{"port": 80, "protocol": "TCP"}], "other": 1}));
    }

    #[test]
    fn a_file_drops_what_its_tool_wrote_earlier_and_leaves_the_fields_of_others() {
        let live = json!({"spec": {"image": "a", "port": 1, "debug": true, "replicas": 5}});
        let managed = json!([
            {"manager": "scaler", "operation": "Update", "fieldsV1": {"f:spec": {"f:replicas": {}}}},
            {"manager": "helm", "operation": "Update", "fieldsV1": {"f:spec": {"f:image": {}, "f:port": {}, "f:debug": {}}}},
        ]);
        let after = edited(&live, &json!({"spec": {"image": "b", "port": 1}}), &managed);
        assert_eq!(after, json!({"spec": {"image": "b", "port": 1, "replicas": 5}}));
    }

    #[test]
    fn a_dropped_map_keeps_the_defaults_that_nobody_applied() {
        let live = json!({"strategy": {"type": "RollingUpdate", "maxSurge": 1}, "probe": {"port": 80}});
        let fields = json!({"f:strategy": {"f:maxSurge": {}}, "f:probe": {"f:port": {}}});
        let managed = json!([{"manager": "m", "operation": "Apply", "fieldsV1": fields}]);
        let after = overlay(&live, &json!({}), Some(&Ownership::new(&managed, "m")));
        assert_eq!(after, json!({"strategy": {"type": "RollingUpdate"}}));
    }
}
