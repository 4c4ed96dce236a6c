//! Requests that cost the API server less than the ones that they stand for, and have the same effect.

use std::{collections::HashMap, sync::Arc};

use http::Method;
use parking_lot::Mutex;
use serde_json::Value;
use tenon_model::{
    FIELDS, Object, Type,
    write::{ApiError, Reply, Request},
};
use tokio::sync::OnceCell;

use crate::{
    Connection, Right,
    discovery::Resource,
    transport::lost,
    write::{JSON, options},
};

/// Whether one identity may `update` the status of each kind.
#[derive(Default)]
pub(crate) struct StatusRights(Mutex<HashMap<Type, Arc<OnceCell<bool>>>>);

/// The body of a create that stands for a create-only apply.
///
/// A create also claims the defaults, which would then conflict with other people's applies, so this is only for
/// kinds that are stored as they are sent. A later apply removes nothing that a create has claimed, and the writer
/// makes up for that by the footprint.
pub(crate) fn as_create(of: &Type, applied: &Value) -> Option<Value> {
    let metadata = &applied["metadata"];
    let has_no_defaults = of.is_core("ConfigMap") || (of.is_core("Secret") && applied["type"].is_string());
    let has_footprint = metadata["annotations"][FIELDS].as_str().is_some_and(|it| !it.is_empty());
    let is_new = metadata["resourceVersion"] == Request::CREATE_ONLY;
    let mut body = (has_no_defaults && has_footprint && is_new).then(|| applied.clone())?;
    body["metadata"].as_object_mut()?.remove("resourceVersion");
    Some(body)
}

/// The patch to the status, if that is all that the request changes and it is guarded by this version.
fn status_patch<'a>(request: &'a Request, known: &Object) -> Option<&'a Value> {
    let Request::Patch { body, subresource: Some(subresource) } = request else { return None };
    let is_guarded = body["metadata"]["resourceVersion"].as_str() == Some(&known.version().to_string());
    body.get("status").filter(|_| subresource == "status" && is_guarded)
}

impl Connection {
    /// Replaces a custom resource's status in place of patching it, where the account may.
    pub(crate) async fn perform_over(
        &self,
        of: &Type,
        known: &Object,
        manager: &str,
        request: &Request,
    ) -> Result<Reply, ApiError> {
        if let Some(patch) = status_patch(request, known).filter(|_| !of.is_built_in())
            && let resource = self.resource(of).await?
            && resource.has_status
            && resource.is_stored
            && self.may_update_status(of, &resource, known).await
        {
            let path = format!("{}/status?{}", resource.object(known.key()), options(manager, "Warn", ""));
            let body = known.with_status_patched(patch).map_err(|error| lost(&error))?;
            match self.submit(of, &resource, (Method::PUT, &path), (JSON, body)).await {
                // The right has been taken away, or does not reach this namespace.
                Err(error) if error.code == 403 => {
                    self.status_rights.0.lock().insert(of.clone(), Arc::new(OnceCell::from(false)));
                }
                answer => return answer?.into_reply(of, request),
            }
        }
        self.perform(of, known.key(), manager, request).await
    }

    /// Asks once for each kind, so that an account without the right leaves no refusals in the audit log.
    async fn may_update_status(&self, of: &Type, resource: &Resource, object: &Object) -> bool {
        let answer = self.status_rights.0.lock().entry(of.clone()).or_default().clone();
        let ask = async || {
            let right = Right {
                group: of.group().into(),
                resource: resource.plural.clone(),
                subresource: Some("status".into()),
                verb: "update",
                namespace: object.key().namespace.as_deref().map(Into::into),
            };
            self.may(&right).await.unwrap_or_default()
        };
        *answer.get_or_init(ask).await
    }
}
