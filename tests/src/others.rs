//! What other parties do to objects: older controllers, people, backup tools and the garbage collector.

use anyhow::{Context, Result};
use kube::api::{DeleteParams, PostParams};
use serde_json::{Value, json};

use crate::{CLAIM, Kind, Namespace, name};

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

    /// Deletes an object at once, even a claim, whose protection no controller here would lift.
    pub async fn remove(&self, kind: Kind, name: &str) -> Result<()> {
        if kind.name == CLAIM.name {
            self.unprotect(name).await?;
        }
        self.delete_with(kind, name, &DeleteParams::background()).await
    }

    /// Takes the finalizers off a claim.
    pub async fn unprotect(&self, claim: &str) -> Result<()> {
        self.patch(CLAIM, claim, json!({"metadata": {"finalizers": null}})).await.map(drop)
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
        if kind.name == CLAIM.name {
            self.unprotect(NAME).await?;
        }
        self.until_gone(kind, NAME).await
    }
}
