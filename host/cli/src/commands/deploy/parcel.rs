//! A local module in a ConfigMap.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};
use tenon_engine::{Cluster, Scope};
use tenon_model::{
    Key, Object, Type,
    json::digest,
    plan::Deletion,
    write::{Guard, Request},
};

use crate::{
    commands::policies::{MANAGER, Policies, Policy},
    output,
};

/// The API server's limit on a ConfigMap's values.
const MAX_BYTES: usize = 1 << 20;
const KEY: &str = "module.wasm.gz";
/// Names the policy that a ConfigMap was made for.
const LABEL: &str = "tenon.dev/module-of";

fn config_map() -> Type {
    Type::new("v1", "ConfigMap")
}

fn is_owned(object: &Object, policy: &Policy) -> bool {
    let owners = object.field::<Vec<Value>>("/metadata/ownerReferences").unwrap_or_default();
    owners.iter().any(|owner| owner["uid"] == policy.object.uid())
}

pub(super) struct Parcel {
    key: Key,
    policy: String,
    /// Gzipped, in base64.
    data: String,
}

impl Parcel {
    pub(super) fn new(namespace: &str, policy: &str, module: &[u8]) -> Result<Self> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        for chunk in module.chunks(MAX_BYTES / 16) {
            if encoder.get_ref().len() <= MAX_BYTES {
                encoder.write_all(chunk)?;
            }
        }
        let zipped = encoder.finish()?;
        ensure!(
            zipped.len() <= MAX_BYTES,
            "even gzipped, it does not fit in a ConfigMap's 1 MiB; put it in a registry with `tenon push`, and deploy the oci:// reference"
        );
        let data = BASE64_STANDARD.encode(zipped);
        let name = format!("{policy}-{}", &digest(data.as_str().into())[..16]);
        Ok(Self { key: Key::new(Some(namespace), &name), policy: policy.into(), data })
    }

    /// For `spec.module`.
    pub(super) fn source(&self) -> Value {
        json!({"configMap": {"name": self.key.name, "key": KEY}})
    }

    pub(super) fn object(&self, owner: Option<&Policy>) -> Value {
        let mut metadata = json!(self.key);
        metadata["labels"] = json!({LABEL: self.policy});
        if let Some(owner) = owner {
            let (Type { api_version, kind }, uid) = (Policy::of(), owner.object.uid());
            metadata["ownerReferences"] =
                json!([{"apiVersion": api_version, "kind": kind, "name": owner.name(), "uid": uid}]);
        }
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "immutable": true, "binaryData": {KEY: self.data}})
    }

    /// Makes sure that it exists, with this owner. Returns whether it is new.
    pub(super) async fn store(&self, policies: &Policies, owner: Option<&Policy>) -> Result<bool> {
        let stored = policies.at_home("ConfigMap", &self.key.name).await?;
        if !stored.as_deref().zip(owner).is_some_and(|(stored, owner)| is_owned(stored, owner)) {
            let request = Request::Apply(self.object(owner));
            let reply = policies.connection.write(&config_map(), &self.key, MANAGER, &request).await;
            reply.with_context(|| format!("cannot store the module in the ConfigMap {}", self.key))?;
        }
        Ok(stored.is_none())
    }

    /// Removes it if no policy was created for it after all, since nothing else would.
    pub(super) async fn abandon(&self, policies: &Policies, policy: &str) {
        if matches!(policies.find(policy).await, Ok(None))
            && let Err(error) = delete(policies, &self.key, None).await
        {
            output::say(&format!("note: {error:#}"));
        }
    }
}

async fn delete(policies: &Policies, key: &Key, uid: Option<&str>) -> Result<()> {
    let request =
        Request::Delete { guard: uid.map(Guard::uid).unwrap_or_default(), how: Deletion::default() };
    match policies.connection.write(&config_map(), key, MANAGER, &request).await {
        Err(error) if error.code != 404 => Err(error).context(format!("cannot delete the ConfigMap {key}")),
        _ => Ok(()),
    }
}

/// Deletes the policy's ConfigMaps that neither its spec nor any revision in its status names.
pub(super) async fn prune(policies: &Policies, policy: &Policy) -> Result<()> {
    let selector = format!("{LABEL}={}", policy.name()).parse()?;
    let scope = Scope { of: config_map(), namespace: Some(policies.namespace.as_str().into()), selector };
    // Listing first spares whatever a later deployment stores.
    let stored = policies.objects(&scope).await?;
    let Some(latest) = policies.refresh(policy).await? else { return Ok(()) };
    let whole = latest.object.value();
    for unused in stored.iter().filter(|it| is_owned(it, policy) && !names(&whole, &it.key().name)) {
        delete(policies, unused.key(), Some(unused.uid())).await?;
        output::say(&format!("ConfigMap {} deleted: no revision uses it", unused.key()));
    }
    Ok(())
}

/// Whether a module source at any depth is this ConfigMap.
fn names(value: &Value, config_map: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| names(item, config_map)),
        Value::Object(fields) => {
            value["configMap"]["name"] == config_map || fields.values().any(|field| names(field, config_map))
        }
        _ => false,
    }
}
