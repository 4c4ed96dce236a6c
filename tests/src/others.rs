//! What other parties do to objects: older controllers, people, backup tools and the garbage collector.

use anyhow::{Context, Result, ensure};
use kube::api::{DeleteParams, PostParams};
use serde_json::{Value, json};

use crate::{Kind, Namespace, eventually, name, uid};

/// What a restored object has for `managedFields`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backup {
    /// The tool that restored it manages every field.
    Managed,
    /// It has none.
    Unmanaged,
}

fn as_manager(manager: &str) -> PostParams {
    PostParams { field_manager: Some(manager.into()), ..PostParams::default() }
}

impl Namespace {
    /// Creates an object, as a client that knows nothing of server-side apply.
    pub async fn create_as(&self, manager: &str, kind: Kind, mut object: Value) -> Result<Value> {
        object["apiVersion"] = kind.api_version.into();
        object["kind"] = kind.name.into();
        let what = format!("cannot create {} {}", kind.name, name(&object));
        let reply = self.api(kind).create(&as_manager(manager), &serde_json::from_value(object)?).await;
        Ok(json!(reply.context(what)?))
    }

    /// Reads, changes and updates an object as `kubectl edit` does, again after each conflict.
    pub async fn edit(&self, kind: Kind, name: &str, change: impl Fn(&mut Value)) -> Result<Value> {
        loop {
            let mut object = self.get(kind, name).await?;
            change(&mut object);
            let object = serde_json::from_value(object)?;
            match self.api(kind).replace(name, &as_manager("kubectl-edit"), &object).await {
                Err(kube::Error::Api(status)) if status.code == 409 => {}
                reply => {
                    return Ok(json!(reply.with_context(|| format!("cannot edit {} {name}", kind.name))?));
                }
            }
        }
    }

    /// Deletes an object and waits until it is gone, which for a claim takes a moment. Another may take its name.
    pub async fn remove(&self, kind: Kind, name: &str) -> Result<()> {
        let old = self.get(kind, name).await?;
        self.delete_with(kind, name, &DeleteParams::background()).await?;
        eventually(&format!("{} {name} is gone", kind.name), async || {
            ensure!(self.find(kind, name).await?.is_none_or(|now| uid(&now) != uid(&old)), "it is not");
            Ok(())
        })
        .await
    }

    /// Replaces an object with a copy that has a new UID. Stop the host first, or it makes its own.
    pub async fn restore(&self, kind: Kind, name: &str, backup: Backup) -> Result<Value> {
        let mut copy = self.get(kind, name).await?;
        self.remove(kind, name).await?;
        for field in ["uid", "resourceVersion", "creationTimestamp", "generation", "managedFields"] {
            copy["metadata"][field] = Value::Null;
        }
        // Another Service may have been given its address and ports by now.
        if let Some(spec) = copy.get_mut("spec").and_then(Value::as_object_mut) {
            spec.retain(|field, _| !field.starts_with("clusterIP"));
            let ports = spec.get_mut("ports").and_then(Value::as_array_mut).into_iter().flatten();
            ports.filter_map(Value::as_object_mut).for_each(|port| drop(port.remove("nodePort")));
        }
        let restored = self.create_as("backup", kind, copy).await?;
        match backup {
            Backup::Managed => Ok(restored),
            Backup::Unmanaged => self.patch(kind, name, json!({"metadata": {"managedFields": [{}]}})).await,
        }
    }

    /// Waits until the garbage collector has seen every change so far to objects of the kind of `sample`, by
    /// giving it one to collect. It cannot orphan a child that it has not heard of.
    pub async fn until_collected(&self, kind: Kind, mut sample: Value) -> Result<()> {
        const NAME: &str = "garbage";
        let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "absent", "uid": "absent"});
        sample["metadata"] = json!({"name": NAME, "ownerReferences": [owner]});
        self.create_as("tenon-tests", kind, sample).await?;
        self.until_gone(kind, NAME).await
    }
}
