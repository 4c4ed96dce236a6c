//! What some roles and bindings grant a ServiceAccount.

use std::collections::BTreeMap;

use serde_json::Value;
use tenon_cluster::Right;
use tenon_model::{Key, Type};
use tenon_preview::Reference;

use super::{error::Error, files::Files};
use crate::client::Client;

pub(super) const GROUP: &str = "rbac.authorization.k8s.io";

/// Roles and bindings. The rest of the cluster's RBAC is the API server's to judge.
#[derive(Default)]
pub(super) struct Roles(BTreeMap<Reference, Value>);

fn role_of(at: &Reference, binding: &Value) -> Option<Reference> {
    let (kind, name) = (binding["roleRef"]["kind"].as_str()?, binding["roleRef"]["name"].as_str()?);
    let key = Key::new(at.key.namespace.as_deref().filter(|_| kind == "Role"), name);
    ["Role", "ClusterRole"].contains(&kind).then(|| Reference {
        of: Type::new(&at.of.api_version, kind),
        key,
        cluster: None,
    })
}

impl Roles {
    /// The roles and bindings of the files as they are now, and as they would be. Each has the roles that it binds.
    pub(super) async fn around(client: &Client, files: &Files) -> Result<[Self; 2], Error> {
        let (mut before, mut after) = (Self::default(), Self::default());
        for (at, document) in files.0.iter().filter(|(at, _)| at.of.group() == GROUP) {
            after.0.insert(at.clone(), document.value.clone());
            before.fetch(client, at).await?;
        }
        for roles in [&mut before, &mut after] {
            let bound: Vec<_> = roles.0.iter().filter_map(|(at, binding)| role_of(at, binding)).collect();
            for at in bound {
                roles.fetch(client, &at).await?;
            }
        }
        Ok([before, after])
    }

    async fn fetch(&mut self, client: &Client, at: &Reference) -> Result<(), Error> {
        if !self.0.contains_key(at) {
            match client.object(&at.of, &at.key).await {
                Err(error) if error.is_forbidden() => {}
                object => self.0.extend(object?.map(|object| (at.clone(), object.value()))),
            }
        }
        Ok(())
    }

    pub(super) fn grant(&self, namespace: &str, account: &str, right: &Right) -> bool {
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
        let reaches = |at: &Reference| {
            at.key.namespace.is_none() || at.key.namespace.as_deref() == right.namespace.as_deref()
        };
        let bindings = self.0.iter().filter(|(at, binding)| reaches(at) && is_bound(at, binding));
        let roles = bindings.filter_map(|(at, binding)| self.0.get(&role_of(at, binding)?));
        roles.filter_map(|role| role["rules"].as_array()).flatten().any(|rule| allows(rule, right))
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
            assert_eq!(roles.grant("home", account, &right), expected, "{account}: {right}");
        }
    }
}
