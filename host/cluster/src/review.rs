//! Asking the API server who a connection is, and what it may do.

use http::Method;
use serde_json::{Value, json};
use tenon_model::{Right, write::ApiError};

use crate::{Connection, transport::lost};

impl Connection {
    /// Whether this connection has a right.
    pub async fn may(&self, right: &Right) -> Result<bool, ApiError> {
        let Right { group, resource, subresource, verb, namespace } = right;
        let attributes = json!({
            "group": group, "resource": resource, "subresource": subresource, "verb": verb, "namespace": namespace,
        });
        let review = json!({"spec": {"resourceAttributes": attributes}});
        let status = self.review("authorization.k8s.io/v1/selfsubjectaccessreviews", &review).await?;
        Ok(status["allowed"] == true)
    }

    /// The name of the user that the API server takes this connection for.
    pub async fn user_name(&self) -> Result<String, ApiError> {
        let status = self.review("authentication.k8s.io/v1/selfsubjectreviews", &json!({})).await?;
        Ok(status["userInfo"]["username"].as_str().unwrap_or_default().into())
    }

    async fn review(&self, resource: &str, review: &Value) -> Result<Value, ApiError> {
        let reply =
            self.call(Method::POST, &format!("/apis/{resource}"), Some(("application/json", review))).await?;
        Ok(serde_json::from_str::<Value>(&reply).map_err(|error| lost(&error))?["status"].take())
    }
}
