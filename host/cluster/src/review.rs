//! Asking the API server who a connection is, and what it may do.

use http::Method;
use serde_json::{Value, json};
use tenon_model::write::ApiError;

use crate::{Connection, transport::lost};

/// One RBAC verb on one resource or subresource.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Right {
    /// The API group, empty for the core one.
    pub group: String,
    /// Such as `pods`.
    pub resource: String,
    /// Such as `status`.
    pub subresource: Option<String>,
    /// Such as `patch`.
    pub verb: &'static str,
    /// `None` for everywhere.
    pub namespace: Option<String>,
}

impl std::fmt::Display for Right {
    /// As `kubectl auth can-i` would be asked: `patch widgets.example.com/status in data`.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.verb, self.resource)?;
        if !self.group.is_empty() {
            write!(f, ".{}", self.group)?;
        }
        self.subresource.iter().try_for_each(|name| write!(f, "/{name}"))?;
        self.namespace.iter().try_for_each(|name| write!(f, " in {name}"))
    }
}

impl Right {
    fn attributes(&self) -> Value {
        let Self { group, resource, subresource, verb, namespace } = self;
        json!({"group": group, "resource": resource, "subresource": subresource, "verb": verb, "namespace": namespace})
    }
}

impl Connection {
    /// Whether this connection has a right.
    pub async fn may(&self, right: &Right) -> Result<bool, ApiError> {
        self.may_on(right, "").await
    }

    /// Whether it has a right on the object of this name. An empty name stands for all.
    pub async fn may_on(&self, right: &Right, name: &str) -> Result<bool, ApiError> {
        let mut review = json!({"spec": {"resourceAttributes": right.attributes()}});
        review["spec"]["resourceAttributes"]["name"] = name.into();
        let status = self.review("authorization.k8s.io/v1/selfsubjectaccessreviews", &review).await?;
        Ok(status["allowed"] == true)
    }

    /// Whether a ServiceAccount has a right. This does not act as the account, and needs a right of its own.
    pub async fn account_may(&self, namespace: &str, name: &str, right: &Right) -> Result<bool, ApiError> {
        let review = json!({"spec": {
            "user": format!("system:serviceaccount:{namespace}:{name}"),
            "groups": ["system:authenticated", "system:serviceaccounts", format!("system:serviceaccounts:{namespace}")],
            "resourceAttributes": right.attributes(),
        }});
        Ok(self.review("authorization.k8s.io/v1/subjectaccessreviews", &review).await?["allowed"] == true)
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
