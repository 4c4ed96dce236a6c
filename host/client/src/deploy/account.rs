//! A policy's ServiceAccount, roles and bindings.
//!
//! Rights are added before a swap and removed after it, so the running revision keeps what it needs if the new
//! one fails.

use std::collections::HashMap;

use serde_json::Value;
use tenon_api::{
    Definition,
    rbac::{self, Account, OfflineDiscovery},
};
use tenon_model::{Grant, Key, Type};

use super::outcome::Event;
use crate::{client::Client, error::Error, policy::Policy};

/// The objects that an account needs. The default manages none.
#[derive(Default)]
pub(super) struct AccountPlan {
    pub(super) objects: Vec<RbacObject>,
    /// Bindings in namespaces where the policy no longer works.
    unused: Vec<RbacObject>,
}

/// An object as it should be, and as it is.
pub(super) struct RbacObject {
    of: Type,
    key: Key,
    pub(super) desired: Value,
    live: Option<Value>,
}

impl RbacObject {
    fn new(desired: Value) -> Self {
        let text = |pointer| desired.pointer(pointer).and_then(Value::as_str);
        let of = Type::new(text("/apiVersion").unwrap_or_default(), text("/kind").unwrap_or_default());
        let key = Key::new(text("/metadata/namespace"), text("/metadata/name").unwrap_or_default());
        Self { of, key, desired, live: None }
    }

    async fn fetch(self, client: &Client) -> Result<Self, Error> {
        Ok(Self { live: client.object(&self.of, &self.key).await?.map(|live| live.value()), ..self })
    }

    /// A ServiceAccount that exists is always current.
    pub(super) fn is_current(&self) -> bool {
        let same =
            |live: &Value| ["rules", "roleRef", "subjects"].iter().all(|it| live[it] == self.desired[it]);
        self.live.as_ref().is_some_and(same)
    }

    /// The rules that it has and should not.
    fn surplus(&self) -> Vec<Value> {
        let rules = |role: &Value| role["rules"].as_array().cloned().unwrap_or_default();
        let desired = rules(&self.desired);
        self.live.iter().flat_map(rules).filter(|rule| !desired.contains(rule)).collect()
    }
}

impl AccountPlan {
    pub(super) async fn new(
        client: &Client,
        definition: &Definition,
        grant: &Grant,
        before: Option<&Policy>,
    ) -> Result<Self, Error> {
        let (offline, mut served) = (OfflineDiscovery::new(&grant.manifest), HashMap::new());
        for kind in &grant.manifest.kinds {
            served
                .insert(kind.of(), client.served(&kind.of()).await?.unwrap_or_else(|| offline.served(kind)));
        }
        let secrets: Vec<_> = definition.egress.iter().flat_map(|rule| rule.secrets.clone()).collect();
        let config_maps: Vec<_> =
            definition.egress.iter().flat_map(|rule| rule.config_maps.clone()).collect();
        let objects = |works_in: &[String]| {
            let name = &definition.service_account_name;
            let account = Account {
                namespace: &client.namespace,
                name,
                works_in,
                secrets: &secrets,
                config_maps: &config_maps,
            };
            rbac::objects(&grant.manifest, &account, |kind| served[&kind.of()].clone())
        };

        let mut plan = Self::default();
        for object in objects(&grant.namespaces) {
            plan.objects.push(RbacObject::new(object).fetch(client).await?);
        }
        let earlier =
            before.map(|it| objects(&it.object.field::<Vec<_>>("/spec/namespaces").unwrap_or_default()));
        for object in earlier.unwrap_or_default() {
            if object.get("roleRef").is_some() && plan.objects.iter().all(|it| it.desired != object) {
                plan.unused
                    .extend(RbacObject::new(object).fetch(client).await.ok().filter(|it| it.live.is_some()));
            }
        }
        Ok(plan)
    }

    /// Whether the account would gain a `bind` or `escalate` that these roles do not give it yet.
    pub(super) fn adds_escalation(&self) -> bool {
        // Each role is followed by its binding.
        self.objects.iter().zip(self.objects.iter().skip(1)).any(|(role, binding)| {
            let in_effect = role.live.iter().filter(|_| binding.is_current());
            let held: Vec<_> = in_effect.flat_map(rbac::escalations).collect();
            rbac::escalations(&role.desired).any(|rule| !held.contains(&rule))
        })
    }

    /// Adds what is missing, and keeps the rules that are no longer needed.
    pub(super) async fn grant(
        &self,
        client: &Client,
        report: &mut impl FnMut(Event<'_>),
    ) -> Result<(), Error> {
        for object in &self.objects {
            if object.is_current() {
                continue;
            }
            let (kind, key, mut both) = (&object.of.kind, &object.key, object.desired.clone());
            if let Some(Value::Array(rules)) = both.get_mut("rules") {
                rules.extend(object.surplus());
            }
            client.apply(&object.of, key, both).await?;
            report(if object.live.is_some() {
                Event::Changed { kind, key }
            } else {
                Event::Created { kind, key }
            });
        }
        Ok(())
    }

    /// Removes the rules that only an earlier revision needed, if the new one `is_ready`.
    pub(super) async fn trim(
        &self,
        client: &Client,
        is_ready: bool,
        report: &mut impl FnMut(Event<'_>),
    ) -> Result<(), Error> {
        for role in &self.objects {
            match (role.surplus().is_empty(), is_ready) {
                (true, _) => {}
                (false, true) => client.apply(&role.of, &role.key, role.desired.clone()).await?,
                (false, false) => report(Event::RulesKept { kind: &role.of.kind, key: &role.key }),
            }
        }
        self.unused.iter().for_each(|it| report(Event::BindingUnused { kind: &it.of.kind, key: &it.key }));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_escalation_is_new_unless_the_role_has_it_and_is_bound() {
        let role = |verb: &str| json!({"rules": [{"verbs": [verb]}]});
        let binding = json!({"subjects": ["account"]});
        for (desired, live, is_bound, is_new) in [
            ("get", None, false, false),
            ("bind", None, false, true),
            ("bind", Some("escalate"), true, true),
            ("bind", Some("bind"), false, true),
            ("bind", Some("bind"), true, false),
        ] {
            let objects = vec![
                RbacObject { live: live.map(role), ..RbacObject::new(role(desired)) },
                RbacObject { live: is_bound.then(|| binding.clone()), ..RbacObject::new(binding.clone()) },
            ];
            let plan = AccountPlan { objects, unused: Vec::new() };
            assert_eq!(plan.adds_escalation(), is_new, "{desired} {live:?} {is_bound}");
        }
    }
}
