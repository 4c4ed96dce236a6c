//! Rights in words.

use std::collections::{BTreeMap, BTreeSet};

use tenon_cluster::Right;

/// Items of a list that one line names.
const NAMED: usize = 8;

/// The first few, and how many more there are.
pub fn some_of(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_at_checked(NAMED) {
        Some((named, more @ [_, ..])) => format!("{} and {} more", named.join(", "), more.len()),
        _ => items.join(", "),
    }
}

/// Such as `create, patch deployments.apps in shop`, with one entry for each resource that has the same namespaces.
pub fn describe(rights: &BTreeSet<Right>) -> Vec<String> {
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for right in rights {
        let resource = Right { verb: "", namespace: None, ..right.clone() }.to_string();
        places.entry((resource, right.verb)).or_default().push(right.namespace.as_deref());
    }
    let mut verbs = BTreeMap::<_, Vec<_>>::new();
    places
        .into_iter()
        .for_each(|((resource, verb), places)| verbs.entry((resource, places)).or_default().push(verb));
    let line = |((resource, places), verbs): ((String, Vec<Option<&str>>), Vec<&str>)| match places
        .contains(&None)
    {
        true => format!("{}{resource}", verbs.join(", ")),
        false => format!("{}{resource} in {}", verbs.join(", "), some_of(places.iter().flatten())),
    };
    verbs.into_iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verbs_and_namespaces_share_a_line_where_they_go_together() {
        let right = |verb, namespace: Option<&str>| Right {
            group: "apps".into(),
            resource: "deployments".into(),
            subresource: None,
            verb,
            namespace: namespace.map(Into::into),
        };
        let rights = [
            right("get", Some("a")),
            right("get", Some("b")),
            right("list", Some("a")),
            right("list", Some("b")),
            right("delete", None),
        ];
        assert_eq!(
            describe(&rights.into()),
            ["delete deployments.apps", "get, list deployments.apps in a, b"]
        );
    }
}
