//! Letting a kept child outlive its parent.
//!
//! The garbage collector knows no marks, so a kept child's controller reference moves to an annotation. The host
//! reads it from there, which keeps the object its parent's child for every policy.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Api, ApiError, Request, lower::guarded};
use crate::{
    Grant, Object, Source, json, marks,
    plan::{Owner, Target},
};

/// Whether an object to be written asks to be kept.
pub(super) fn is_asked_by(body: &Value) -> bool {
    marks::mean_keep(marks::get(body, marks::KEEP), marks::get(body, marks::HELM_POLICY))
}

/// Moves the controller reference of `object` to its annotation.
pub(super) fn detach(object: &mut Value) {
    let Some(Value::Array(owners)) = object.pointer_mut("/metadata/ownerReferences") else { return };
    let Some(index) = owners.iter().position(|owner| owner["controller"] == true) else { return };
    let controller = owners.remove(index);
    if owners.is_empty() {
        json::merge(object, &json!({"metadata": {"ownerReferences": null}}));
    }
    marks::set(object, marks::OWNER, controller.to_string());
}

/// A child that is kept or was, and its parent.
pub struct Keeping {
    target: Target,
    child: Arc<Object>,
    parent: Owner,
}

impl Keeping {
    /// `None` if the object has no such marks, or if its controller is of no kind that the policy reconciles.
    pub fn of(
        grant: &Grant,
        target: &Target,
        child: &Arc<Object>,
        is_namespaced: impl Fn(&Source) -> Option<bool>,
    ) -> Option<Self> {
        if !child.is_kept() && !child.is_detached() {
            return None;
        }
        let owners: Vec<Value> =
            serde_json::from_str(json::lookup(child.shown(), "/metadata/ownerReferences")?).ok()?;
        let reference = owners.iter().find(|owner| owner["controller"] == true)?;
        let mut parent = Owner::named(grant, target, reference, is_namespaced)?;
        let mut primaries = (0..grant.manifest.controllers.len()).map(|it| grant.manifest.primary_source(it));
        let of = grant.kind(&parent.target.source).of();
        parent.target.source = primaries.find(|source| grant.kind(source).of() == of)?;
        target.source.cluster.is_none().then(|| Self { target: target.clone(), child: child.clone(), parent })
    }

    /// Where the parent is.
    pub fn parent(&self) -> &Target {
        &self.parent.target
    }

    /// Brings the child's reference in line with its mark. `cached` is what the cache has under the parent's name.
    pub async fn tend(
        &self,
        grant: &Grant,
        api: &impl Api,
        cached: Option<Arc<Object>>,
    ) -> Result<(), ApiError> {
        let Some(request) = self.request(grant, api, cached).await? else { return Ok(()) };
        match api.write(&self.target, Some(&self.child), &request).await {
            // The change that caused this brings another turn.
            Err(error) if error.code == 404 || error.code == 409 => Ok(()),
            reply => reply.map(drop),
        }
    }

    async fn request(
        &self,
        grant: &Grant,
        api: &impl Api,
        cached: Option<Arc<Object>>,
    ) -> Result<Option<Request>, ApiError> {
        let is_it = |object: &Arc<Object>| object.uid() == self.parent.uid;
        let cached = cached.filter(is_it);
        let alias = &grant.kind(&self.parent.target.source).alias;
        let controllers = || grant.manifest.controllers.iter().filter(|controller| controller.kind == *alias);
        let is_ours = cached.as_ref().is_some_and(|parent| controllers().any(|it| it.claims(parent)));
        let (before, mut after) = (self.child.value(), self.child.value());
        if !self.child.is_detached() {
            if is_ours {
                detach(&mut after);
            }
        } else if cached.is_none() || (is_ours && !self.child.is_kept()) {
            match api.refresh(&self.parent.target).await?.filter(is_it) {
                None => marks::remove(&mut after, &[marks::OWNER]),
                Some(parent) if is_ours && !parent.is_deleting() => {
                    after = serde_json::from_str(self.child.shown()).unwrap_or(after);
                }
                Some(_) => {}
            }
        }
        Ok(json::difference(&before, &after).map(|patch| guarded(patch, None, &self.child)))
    }
}
