//! Each kind of request, and what its reply says about the object.

use std::sync::Arc;

use http::Method;
use serde_json::json;
use tenon_model::{
    Key, Type,
    write::{ApiError, Reply, Request},
};

use crate::{
    Connection,
    transport::{object, query},
};

const JSON: &str = "application/json";

impl Connection {
    pub(crate) async fn perform(
        &self,
        of: &Type,
        key: &Key,
        manager: &str,
        request: &Request,
    ) -> Result<Reply, ApiError> {
        let resource = self.resource(of).await?;
        let path = resource.object(key);
        // The API server takes at most 128 characters.
        let manager = &manager[..manager.floor_char_boundary(128)];
        // By default it parses a body twice, for warnings that nobody would read.
        let options = query([("fieldManager", manager), ("fieldValidation", "Ignore")]);
        let preconditions = |uid: &Option<String>| uid.as_ref().map(|uid| json!({"uid": uid}));
        let text = match request {
            Request::Apply(body) => {
                let path = format!("{path}?{options}&force=true");
                self.call(Method::PATCH, &path, Some(("application/apply-patch+yaml", body))).await?
            }
            Request::Create(body) => {
                let path = format!("{}?{options}", resource.collection(key.namespace.as_deref()));
                self.call(Method::POST, &path, Some((JSON, body))).await?
            }
            Request::Patch { body, subresource } => {
                let subresource =
                    subresource.as_deref().filter(|name| *name != "status" || resource.has_status);
                let path = format!(
                    "{path}{}?{options}",
                    subresource.map(|name| format!("/{name}")).unwrap_or_default()
                );
                let text =
                    self.call(Method::PATCH, &path, Some(("application/merge-patch+json", body))).await?;
                if subresource.is_some_and(|name| name != "status") {
                    return Ok(Reply::Accepted);
                }
                text
            }
            Request::Delete { uid, how } => {
                let options = json!({
                    "preconditions": preconditions(uid),
                    "gracePeriodSeconds": how.grace_period,
                    "propagationPolicy": how.propagation,
                });
                // The reply is a Status or a last image if the object went, and the object if it lingers.
                let text = self.call(Method::DELETE, &path, Some((JSON, &options))).await?;
                let lingering =
                    object(&text, of).ok().filter(|object| object.is_deleting() && !object.is_released());
                return Ok(lingering.map_or(Reply::Gone, |object| Reply::Object(Arc::new(object))));
            }
            Request::Evict { uid } => {
                let eviction = json!({
                    "apiVersion": "policy/v1",
                    "kind": "Eviction",
                    "metadata": key,
                    "deleteOptions": {"preconditions": preconditions(uid)},
                });
                self.call(Method::POST, &format!("{path}/eviction"), Some((JSON, &eviction))).await?;
                return Ok(Reply::Accepted);
            }
        };
        let object = object(&text, of)?;
        Ok(if object.is_released() { Reply::Gone } else { Reply::Object(Arc::new(object)) })
    }
}
