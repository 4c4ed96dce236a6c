//! Sending an apply, so that the object ends up with what was applied.
//!
//! Server-side apply removes a dropped field only if no other manager claims it, and fails if what others wrote
//! collides with it. In both cases one guarded patch first takes the object to what the apply should make of
//! it. The patch is whole, so a workload rolls out once, and a wrong guess at a collision stores nothing.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    Api, ApiError, Ownership, Reply, Request, applied,
    collision::Parts,
    footprint,
    lower::guarded,
    overlay::{merged, overlay},
    undeclared,
};
use crate::{Definition, Object, json, marks, plan::Target};

/// Patches to try for one apply. Each removes a further collision, or tries another guess.
const ATTEMPTS: usize = 32;

pub(super) struct Applier<'a, A> {
    pub(super) api: &'a A,
    pub(super) target: &'a Target,
    /// What the plan applies, as it was stamped.
    pub(super) desired: &'a Value,
    pub(super) definition: Option<&'a Definition>,
    pub(super) body: Value,
    pub(super) live: Option<Arc<Object>>,
}

impl<A: Api> Applier<'_, A> {
    pub(super) async fn send(mut self) -> Result<Reply, ApiError> {
        if self
            .live
            .as_ref()
            .is_some_and(|it| !A::IS_REHEARSAL && footprint::may_remove(&it.value(), &self.body))
            && let Some((current, ownership)) = self.inspect().await?
        {
            let live = current.value();
            if let (None, Some(appliers)) = (applied::policy(&live), ownership.appliers()) {
                marks::set(&mut self.body, marks::PREDECESSORS, appliers);
            }
            let wanted = merged(&live, &self.body, Some(&ownership));
            if wanted != overlay(&live, &self.body, Some(&ownership)) {
                self.reshape(&live, &ownership, vec![wanted]).await?;
            }
        }
        let error = match self.apply().await {
            Err(error) if error.code == 422 && !error.causes.is_empty() => error,
            other => return other,
        };
        let Ok(Some((current, ownership))) = self.inspect().await else { return Err(error) };
        let live = current.value();
        let wanted = merged(&live, &self.body, Some(&ownership));
        let mut remedies = self.parts(&wanted, &live, &ownership).remedies(&error.causes);
        // The server makes null of a list or map that an apply empties while someone else still claims it, and a
        // custom resource's schema refuses that. No policy applies a null, so a patch to the same end will do.
        if error.causes.iter().any(|cause| cause.message.contains(r#"Invalid value: "null""#)) {
            remedies = vec![wanted.clone()];
        }
        if !remedies.is_empty() {
            return match self.reshape(&live, &ownership, remedies).await {
                Ok(()) => self.apply().await,
                Err(other) => Err(if other.code == 422 { error } else { other }),
            };
        }
        // An apply would take from a Pod what admission gave it, and a Pod cannot change.
        if applied::is_in_effect(self.desired, &current, self.definition) {
            let patch = json::difference(&live["metadata"], &wanted["metadata"]).unwrap_or_else(|| json!({}));
            return self
                .api
                .write(self.target, Some(&current), &guarded(json!({"metadata": patch}), None, &current))
                .await;
        }
        Err(error)
    }

    /// The existing object, and who claims its fields.
    async fn inspect(&mut self) -> Result<Option<(Arc<Object>, Ownership)>, ApiError> {
        let Some(live) = self.live.clone() else { return Ok(None) };
        let mut ownership = self.api.ownership(self.target).await?;
        // Only claims say how lists are keyed. The server keeps none for an object that has lost them, until an
        // apply. One that names no field has it give them all to a manager of its own.
        if ownership.as_ref().is_some_and(|it| it.is_empty()) {
            let metadata =
                ["name", "namespace", "uid", "resourceVersion"].map(|it| (it, &self.body["metadata"][it]));
            let mut nothing = json!({"apiVersion": self.body["apiVersion"], "kind": self.body["kind"]});
            metadata
                .into_iter()
                .for_each(|(name, value)| json::merge(&mut nothing, &json!({"metadata": {name: value}})));
            let reply = self.api.write(self.target, Some(&live), &Request::Apply(nothing)).await?;
            self.go_on_from(reply);
            ownership = self.api.ownership(self.target).await?;
        }
        Ok(self.live.clone().zip(ownership))
    }

    /// If the object went with its last finalizer instead, the apply's guard will say so.
    fn go_on_from(&mut self, reply: Reply) {
        if let Reply::Object { object, .. } = reply {
            self.body["metadata"]["resourceVersion"] = object.version().to_string().into();
            self.live = Some(object);
        }
    }

    /// Sends the apply itself, without the fields that the API server turns out not to know.
    async fn apply(&mut self) -> Result<Reply, ApiError> {
        let mut left_out = Vec::new();
        loop {
            match self.api.write(self.target, self.live.as_ref(), &Request::Apply(self.body.clone())).await {
                Ok(Reply::Object { object, mut unknown_fields }) => {
                    unknown_fields.extend(left_out);
                    return Ok(Reply::Object { object, unknown_fields });
                }
                Err(error) => match undeclared::remove(&mut self.body, &error) {
                    removed if removed.is_empty() => return Err(error),
                    removed => left_out.extend(removed),
                },
                other => return other,
            }
        }
    }

    fn parts<'a>(&'a self, merged: &'a Value, live: &'a Value, ownership: &'a Ownership) -> Parts<'a> {
        Parts { merged, live, applied: &self.body, claims: ownership.on(live) }
    }

    /// Patches the object to the first of `forms` that is valid once its collisions are removed.
    async fn reshape(
        &mut self,
        live: &Value,
        ownership: &Ownership,
        forms: Vec<Value>,
    ) -> Result<(), ApiError> {
        let mut first_error: Option<ApiError> = None;
        let Some(current) = self.live.clone() else { return Ok(()) };
        let mut open: Vec<_> = forms.into_iter().rev().map(|form| (form, Vec::new())).collect();
        for _ in 0..ATTEMPTS {
            let Some((mut form, earlier_causes)) = open.pop() else { break };
            // A mark without a digest has the next pass send the apply, should this one not get that far.
            marks::set(
                &mut form,
                marks::APPLIED,
                format!("{}:", applied::policy(&self.body).unwrap_or_default()),
            );
            let patch = json::difference(live, &form).unwrap_or_else(|| json!({}));
            match self.api.write(self.target, Some(&current), &guarded(patch, None, &current)).await {
                Ok(reply) => {
                    self.go_on_from(reply);
                    return Ok(());
                }
                Err(error) if error.code == 422 => {
                    if error.causes != earlier_causes {
                        let remedies = self.parts(&form, live, ownership).remedies(&error.causes);
                        open.extend(remedies.into_iter().rev().map(|form| (form, error.causes.clone())));
                    }
                    first_error.get_or_insert(error);
                }
                Err(error) => return Err(error),
            }
        }
        first_error.map_or(Ok(()), Err)
    }
}
