//! The host's own copies of modules, as `ModulePart` objects in its namespace.
//!
//! A copy is believed only if it has the digest that status names, so a forged or half-written one is the same as
//! none. Parts have no owner, because a foreground deletion would collect them while their policy still runs, and
//! none of the policy's labels, because a GitOps tool would take them for its own.

use std::{ops::ControlFlow, sync::Arc};

use futures::future::BoxFuture;
use serde_json::json;
use tenon_api::{HOST_MANAGER, MODULE_OF_LABEL, ModulePartSpec, Problem, Reason, module_part_type};
use tenon_engine::{Cluster, Scope};
use tenon_explain::ModuleStore;
use tenon_model::{
    Key, Object,
    plan::Deletion,
    write::{Guard, Request},
};
use tenon_registry::digest_of;

use super::sources::{Fetched, blocking};
use crate::{fence::Fence, host::Host};

/// Every policy's copies.
#[derive(Clone)]
pub(crate) struct Store(pub(crate) Arc<Host>);

impl Store {
    /// The policy's copy of a module, if it has a sound one. An error says nothing about that.
    pub(super) async fn read(&self, policy: &str, digest: &str) -> Result<Option<Fetched>, Problem> {
        let Some(mut parts) = ModulePartSpec::read(self.0.namespace(), policy, digest).await? else {
            return Ok(None);
        };
        let digest = digest.to_owned();
        blocking(move || {
            let bytes = ModulePartSpec::join(&parts).ok().filter(|bytes| digest_of(bytes) == digest);
            Ok(bytes.map(|bytes| Fetched { bytes, proof: parts.swap_remove(0).proof }))
        })
        .await
    }

    /// Stores a copy, over whatever has its names.
    pub(super) async fn write(
        &self,
        fence: &Fence,
        policy: &str,
        digest: &str,
        Fetched { bytes, proof }: Fetched,
    ) -> Result<(), Problem> {
        let (of, owned) = (module_part_type(), digest.to_owned());
        let parts = blocking(move || {
            ModulePartSpec::split(&owned, &bytes, proof).map_err(|error| {
                Problem::new(Reason::ModuleInvalid, format!("cannot zip the module: {error}"))
            })
        });
        for (index, spec) in parts.await?.into_iter().enumerate().rev() {
            let key = ModulePartSpec::key(&self.0.namespace, policy, digest, index);
            let mut body =
                json!({"apiVersion": of.api_version, "kind": of.kind, "metadata": key, "spec": spec});
            body["metadata"]["labels"] = json!({MODULE_OF_LABEL: policy, (ModulePartSpec::DIGEST_LABEL): ModulePartSpec::short(digest)});
            fence
                .write(self.0.connection.write(&of, &key, HOST_MANAGER, &Request::Apply(body)))
                .await
                .map_err(Problem::api(format!("keep a copy of the module in the ModulePart {key}")))?;
        }
        Ok(())
    }

    /// Deletes the policy's copies of all other modules.
    pub(super) async fn retain(
        &self,
        fence: &Fence,
        policy: &str,
        digests: &[String],
    ) -> Result<(), Problem> {
        let others =
            none_of(ModulePartSpec::DIGEST_LABEL, digests.iter().map(|digest| ModulePartSpec::short(digest)));
        for part in self.list(&format!("{MODULE_OF_LABEL}={policy},{others}")).await? {
            self.delete(fence, part).await?;
        }
        Ok(())
    }

    /// The parts of all other policies.
    pub(super) async fn parts_except(&self, policies: &[String]) -> Result<Vec<Part>, Problem> {
        self.list(&none_of(MODULE_OF_LABEL, policies.iter().cloned())).await
    }

    async fn list(&self, selector: &str) -> Result<Vec<Part>, Problem> {
        let selector = selector.parse().map_err(|error| Problem::new(Reason::ApiError, error))?;
        let scope = Scope::new(module_part_type(), Some(self.0.namespace.as_str().into()), selector);
        let mut parts = Vec::new();
        let each = |object: Object| {
            let policy = object.label(MODULE_OF_LABEL).unwrap_or_default().into();
            parts.push(Part { policy, key: object.key().clone(), guard: Guard::uid(object.uid()) });
            ControlFlow::Continue(())
        };
        self.0.connection.visit(&scope, each).await.map_err(Problem::api("list ModuleParts"))?;
        Ok(parts)
    }

    pub(super) async fn delete(&self, fence: &Fence, Part { key, guard, .. }: Part) -> Result<(), Problem> {
        let (of, request) = (module_part_type(), Request::Delete { guard, how: Deletion::default() });
        match fence.write(self.0.connection.write(&of, &key, HOST_MANAGER, &request)).await {
            Err(error) if ![404, 409].contains(&error.code) => {
                Err(Problem::api(format!("delete the ModulePart {key}"))(error))
            }
            _ => Ok(()),
        }
    }
}

/// A listed `ModulePart`, without its data.
pub(super) struct Part {
    pub(super) policy: String,
    key: Key,
    guard: Guard,
}

/// Selects the objects that have `label`, with none of these values.
fn none_of(label: &str, values: impl Iterator<Item = String>) -> String {
    match values.collect::<Vec<_>>().join(",") {
        values if values.is_empty() => label.into(),
        values => format!("{label},{label} notin ({values})"),
    }
}

impl ModuleStore for Store {
    fn get<'a>(&'a self, policy: &'a str, digest: &'a str) -> BoxFuture<'a, Option<Vec<u8>>> {
        Box::pin(async move { Some(self.read(policy, digest).await.ok()??.bytes) })
    }
}
