//! Storing local modules in ConfigMaps, and deleting those that are no longer used.

use serde_json::{Value, json};
use tenon_api::{MODULE_OF_LABEL, ModuleConfigMaps};
use tenon_engine::Scope;
use tenon_model::{Key, Object, Selector, Type, write::Guard};

use super::outcome::Event;
use crate::{client::Client, error::Error, policy::Policy};

fn config_map_type() -> Type {
    Type::new("v1", "ConfigMap")
}

fn is_owned(object: &Object, policy: &Policy) -> bool {
    let owners = object.field::<Vec<Value>>("/metadata/ownerReferences").unwrap_or_default();
    owners.iter().any(|owner| owner["uid"] == policy.object.uid())
}

/// Makes sure that the ConfigMaps exist, with this owner. Adds the new ones to `created`.
pub(super) async fn store(
    client: &Client,
    module: &ModuleConfigMaps,
    owner: Option<&Policy>,
    created: &mut Vec<Key>,
) -> Result<(), Error> {
    for (key, object) in module.objects(owner.map(|it| &*it.object)) {
        let stored = client.object(&config_map_type(), &key).await?;
        if !stored.as_deref().zip(owner).is_some_and(|(stored, owner)| is_owned(stored, owner)) {
            client.apply(&config_map_type(), &key, object).await?;
        }
        created.extend(stored.is_none().then_some(key));
    }
    Ok(())
}

/// Deletes new ConfigMaps if their policy was not created after all, since they have no owner.
pub(super) async fn abandon(client: &Client, created: &[Key], policy: &str) -> Result<(), Error> {
    if matches!(client.find(policy).await, Ok(None)) {
        for key in created {
            client.delete(&config_map_type(), key, Guard::default()).await?;
        }
    }
    Ok(())
}

/// Deletes the policy's ConfigMaps that neither its spec nor any revision in its status names. History holds
/// on to no module of several parts: ten of those would be a burden to etcd, and the host has a copy of the last.
pub(super) async fn prune(
    client: &Client,
    policy: &Policy,
    report: &mut impl FnMut(Event<'_>),
) -> Result<(), Error> {
    let selector = Selector::equals(MODULE_OF_LABEL, policy.name());
    let scope = Scope::new(config_map_type(), Some(client.namespace.as_str().into()), selector);
    // Listing first spares whatever a later deployment stores.
    let mut unused = client.objects(&scope).await?;
    let Some(latest) = client.refresh(policy).await? else { return Ok(()) };
    let whole = latest.object.value();
    let current = json!([whole["spec"], whole["status"]["active"], whole["status"]["candidate"]]);
    let is_used = |object: &Object| {
        let annotations = object.field::<Value>("/metadata/annotations").unwrap_or_default();
        match annotations[ModuleConfigMaps::PART_OF].as_str() {
            Some(first) => is_named_in(&current, first),
            None => is_named_in(&whole, &object.key().name),
        }
    };
    unused.retain(|it| is_owned(it, policy) && !is_used(it));
    for object in unused {
        client.delete(&scope.of, object.key(), Guard::uid(object.uid())).await?;
        report(Event::ModulePruned(object.key()));
    }
    Ok(())
}

/// Whether a module source at any depth is this ConfigMap.
fn is_named_in(value: &Value, config_map: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| is_named_in(item, config_map)),
        Value::Object(fields) => {
            value["configMap"]["name"] == config_map
                || fields.values().any(|field| is_named_in(field, config_map))
        }
        _ => false,
    }
}
