//! What some roles and bindings grant a ServiceAccount.

use std::collections::BTreeMap;

use serde_json::Value;
use tenon_cluster::Right;
use tenon_engine::Scope;
use tenon_model::{Key, Selector, Type};
use tenon_preview::Reference;

use super::{error::Error, files::Files};
use crate::client::Client;

pub(super) const GROUP: &str = "rbac.authorization.k8s.io";

/// Roles and bindings.
#[derive(Clone, Default)]
pub(super) struct Roles(BTreeMap<Reference, Value>);

/// The cluster's RBAC before and after the files, as far as it could be read. Both are empty if the files have none.
#[derive(Default)]
pub(super) struct RoleChange {
    pub(super) before: Roles,
    pub(super) after: Roles,
    /// Whether only what the files name could be read.
    pub(super) is_partial: bool,
}

fn role_of(at: &Reference, binding: &Value) -> Option<Reference> {
    let (kind, name) = (binding["roleRef"]["kind"].as_str()?, binding["roleRef"]["name"].as_str()?);
    let key = Key::new(at.key.namespace.as_deref().filter(|_| kind == "Role"), name);
    ["Role", "ClusterRole"].contains(&kind).then(|| Reference {
        of: Type::new(&at.of.api_version, kind),
        key,
        cluster: None,
    })
}

impl RoleChange {
    pub(super) async fn of(client: &Client, files: &Files) -> Result<Self, Error> {
        let (mut change, planned) =
            (Self::default(), Vec::from_iter(files.0.iter().filter(|(at, _)| at.of.group() == GROUP)));
        for kind in ["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"]
            .iter()
            .filter(|_| !planned.is_empty())
        {
            let of = Type::new(&format!("{GROUP}/v1"), kind);
            let at = |key: &Key| Reference { of: of.clone(), key: key.clone(), cluster: None };
            match client.objects(&Scope::new(of.clone(), None, Selector::default())).await {
                Err(error) if error.is_forbidden() => change.is_partial = true,
                all => change.before.0.extend(all?.iter().map(|object| (at(object.key()), object.value()))),
            }
        }
        for (at, document) in planned.iter().filter(|_| change.is_partial) {
            change.before.fetch(client, at).await?;
            let bound =
                change.before.0.get(at).into_iter().chain([&document.value]).filter_map(|it| role_of(at, it));
            for role in bound.collect::<Vec<_>>() {
                change.before.fetch(client, &role).await?;
            }
        }
        change.after = change.before.clone();
        for (at, document) in planned {
            let mut object = document.value.clone();
            // A controller fills in the rules of an aggregated role.
            if let Some(live) = change.before.0.get(at).filter(|_| object["aggregationRule"].is_object()) {
                object["rules"] = live["rules"].clone();
            }
            change.after.0.insert(at.clone(), object);
        }
        Ok(change)
    }
}

impl Roles {
    async fn fetch(&mut self, client: &Client, at: &Reference) -> Result<(), Error> {
        if !self.0.contains_key(at) {
            match client.object(&at.of, &at.key).await {
                Err(error) if error.is_forbidden() => {}
                object => self.0.extend(object?.map(|object| (at.clone(), object.value()))),
            }
        }
        Ok(())
    }

    /// Says whether they give an account a right.
    pub(super) fn of_account(&self, namespace: &str, account: &str) -> impl Fn(&Right) -> bool {
        let is_bound = |at: &Reference, binding: &Value| {
            let groups = [
                "system:authenticated".into(),
                "system:serviceaccounts".into(),
                format!("system:serviceaccounts:{namespace}"),
            ];
            binding["subjects"].as_array().into_iter().flatten().any(|subject| {
                match subject["kind"].as_str() {
                    Some("ServiceAccount") => {
                        subject["name"] == account
                            && subject["namespace"].as_str().or(at.key.namespace.as_deref())
                                == Some(namespace)
                    }
                    Some("User") => subject["name"] == format!("system:serviceaccount:{namespace}:{account}"),
                    _ => groups.iter().any(|group| subject["name"] == *group),
                }
            })
        };
        let bindings = self.0.iter().filter(|(at, binding)| is_bound(at, binding));
        let bound = bindings.filter_map(|(at, it)| {
            Some((at.key.namespace.as_deref(), self.0.get(&role_of(at, it)?)?["rules"].as_array()?))
        });
        let bound: Vec<_> = bound.collect();
        move |right| {
            let reaching =
                bound.iter().filter(|(place, _)| place.is_none() || *place == right.namespace.as_deref());
            reaching.flat_map(|(_, rules)| *rules).any(|rule| allows(rule, right))
        }
    }
}

fn allows(rule: &Value, right: &Right) -> bool {
    let has = |list: &str, name: &str| {
        rule[list].as_array().into_iter().flatten().any(|it| it == name || it == "*")
    };
    let has_resource = match &right.subresource {
        Some(sub) => {
            has("resources", &format!("{}/{sub}", right.resource)) || has("resources", &format!("*/{sub}"))
        }
        None => has("resources", &right.resource),
    };
    has_resource
        && has("apiGroups", &right.group)
        && has("verbs", right.verb)
        && rule["resourceNames"].as_array().is_none_or(Vec::is_empty)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_right_needs_a_rule_for_all_objects_and_a_binding_that_reaches_its_namespace() {
        let at = |kind, key: &str| Reference {
            of: Type::new(&format!("{GROUP}/v1"), kind),
            key: key.into(),
            cluster: None,
        };
        let rules = json!([
            {"apiGroups": [""], "resources": ["pods", "*/status"], "verbs": ["patch"]},
            {"apiGroups": ["*"], "resources": ["secrets"], "verbs": ["*"], "resourceNames": ["one"]},
        ]);
        let subjects = json!([{"kind": "ServiceAccount", "name": "a", "namespace": "home"}]);
        let binding = json!({"roleRef": {"kind": "ClusterRole", "name": "r"}, "subjects": subjects});
        let roles = Roles(
            [(at("ClusterRole", "r"), json!({"rules": rules})), (at("RoleBinding", "shop/b"), binding)]
                .into(),
        );
        for (account, resource, subresource, namespace, expected) in [
            ("a", "pods", None, Some("shop"), true),
            ("a", "services", Some("status"), Some("shop"), true),
            ("a", "pods", Some("scale"), Some("shop"), false),
            ("a", "secrets", None, Some("shop"), false),
            ("a", "pods", None, Some("other"), false),
            ("a", "pods", None, None, false),
            ("b", "pods", None, Some("shop"), false),
        ] {
            let (subresource, namespace) = (subresource.map(Into::into), namespace.map(Into::into));
            let right = Right {
                group: String::new(),
                resource: resource.into(),
                subresource,
                verb: "patch",
                namespace,
            };
            assert_eq!(roles.of_account("home", account)(&right), expected, "{account}: {right}");
        }
    }
}
