//! The storage driver: it makes a volume for each claim, grows it, and deletes it once it is released.
//!
//! Kubernetes' own controllers do the binding, and protect what is in use.

use std::fmt::Debug;

use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeClaim};
use kube::{
    Api, Client, ResourceExt,
    api::{DeleteParams, ListParams, Patch, PatchParams, PostParams, WatchEvent, WatchParams},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, json};

use super::{RELIST_DELAY, keys::SIMULATED, tolerate};

const DRIVER: &str = "simulated.dev.tenon.dev";

/// The class of the claims that name none.
pub(crate) fn default_class() -> Value {
    json!({
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
        "provisioner": DRIVER,
        "allowVolumeExpansion": true,
    })
}

/// Runs until it is aborted. Whatever goes wrong, it starts again from all that exists.
pub(super) async fn run(client: Client) {
    let driver = Driver { volumes: Api::all(client.clone()), client };
    loop {
        if let Err(error) = driver.watch().await {
            tracing::debug!(%error, "the simulated storage lost the API server");
        }
        tokio::time::sleep(RELIST_DELAY).await;
    }
}

struct Driver {
    client: Client,
    volumes: Api<PersistentVolume>,
}

impl Driver {
    /// Returns when either watch ends.
    async fn watch(&self) -> kube::Result<()> {
        let mut claims = follow(Api::<PersistentVolumeClaim>::all(self.client.clone())).await?;
        let mut volumes = follow(self.volumes.clone()).await?;
        loop {
            tokio::select! {
                event = claims.next() => match event.transpose()? {
                    Some(WatchEvent::Added(claim) | WatchEvent::Modified(claim)) => {
                        tolerate(&claim.name_any(), self.serve(&claim).await)?;
                    }
                    Some(WatchEvent::Deleted(_) | WatchEvent::Bookmark(_)) => {}
                    Some(WatchEvent::Error(_)) | None => return Ok(()),
                },
                event = volumes.next() => match event.transpose()? {
                    Some(WatchEvent::Added(volume) | WatchEvent::Modified(volume)) => {
                        tolerate(&volume.name_any(), self.reclaim(&volume).await)?;
                    }
                    Some(WatchEvent::Deleted(_) | WatchEvent::Bookmark(_)) => {}
                    Some(WatchEvent::Error(_)) | None => return Ok(()),
                },
            }
        }
    }

    async fn serve(&self, claim: &PersistentVolumeClaim) -> kube::Result<()> {
        let (spec, status) = (json!(claim.spec), json!(claim.status));
        let (name, size) = (volume_name(claim), &spec["resources"]["requests"]["storage"]);
        let capacity = json!({"capacity": {"storage": size}});
        if claim.metadata.deletion_timestamp.is_some() {
            Ok(())
        } else if spec["volumeName"].is_null() {
            self.provision(claim, &spec, size).await
        } else if spec["volumeName"] == name
            && status["phase"] == "Bound"
            && status["capacity"]["storage"] != *size
        {
            let params = PatchParams::default();
            self.volumes.patch(&name, &params, &Patch::Merge(json!({"spec": capacity}))).await?;
            let claims = Api::<PersistentVolumeClaim>::namespaced(
                self.client.clone(),
                &claim.namespace().unwrap_or_default(),
            );
            let grown =
                json!({"metadata": {"resourceVersion": claim.resource_version()}, "status": capacity});
            claims.patch_status(&claim.name_any(), &params, &Patch::Merge(grown)).await.map(drop)
        } else {
            Ok(())
        }
    }

    /// Any class will do, so that manifests which were written for a real cluster work. The exceptions are the
    /// empty class, which asks for an existing volume, and a class whose volumes someone makes by hand.
    async fn provision(&self, claim: &PersistentVolumeClaim, spec: &Value, size: &Value) -> kube::Result<()> {
        let Some(class) = spec["storageClassName"].as_str().filter(|class| !class.is_empty()) else {
            return Ok(());
        };
        let by_hand = self.volumes.list(&ListParams::default().labels(&format!("!{SIMULATED}"))).await?;
        if by_hand.iter().any(|volume| json!(volume.spec)["storageClassName"] == class) {
            return Ok(());
        }
        let name = volume_name(claim);
        let volume = json!({
            "metadata": {
                "name": name,
                "labels": {SIMULATED: "true"},
                "annotations": {"pv.kubernetes.io/provisioned-by": DRIVER},
            },
            "spec": {
                "claimRef": {"namespace": claim.namespace(), "name": claim.name_any(), "uid": claim.uid()},
                "capacity": {"storage": size},
                "accessModes": spec["accessModes"],
                "volumeMode": spec["volumeMode"],
                "storageClassName": class,
                "volumeAttributesClassName": spec["volumeAttributesClassName"],
                "persistentVolumeReclaimPolicy": "Delete",
                "csi": {"driver": DRIVER, "volumeHandle": name},
            },
        });
        let volume = from_value(volume).map_err(kube::Error::SerdeError)?;
        self.volumes.create(&PostParams::default(), &volume).await.map(drop)
    }

    async fn reclaim(&self, volume: &PersistentVolume) -> kube::Result<()> {
        if volume.labels().contains_key(SIMULATED)
            && json!(volume.status)["phase"] == "Released"
            && json!(volume.spec)["persistentVolumeReclaimPolicy"] == "Delete"
            && volume.metadata.deletion_timestamp.is_none()
        {
            self.volumes.delete(&volume.name_any(), &DeleteParams::default()).await?;
        }
        Ok(())
    }
}

/// The objects that exist, and then their changes.
async fn follow<K>(api: Api<K>) -> kube::Result<BoxStream<'static, kube::Result<WatchEvent<K>>>>
where
    K: Clone + Debug + DeserializeOwned + Send + 'static,
{
    let list = api.list(&ListParams::default()).await?;
    let changes =
        api.watch(&WatchParams::default(), &list.metadata.resource_version.unwrap_or_default()).await?;
    Ok(stream::iter(list.items).map(|object| Ok(WatchEvent::Added(object))).chain(changes).boxed())
}

fn volume_name(claim: &PersistentVolumeClaim) -> String {
    format!("pvc-{}", claim.uid().unwrap_or_default())
}
