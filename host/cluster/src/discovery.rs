//! Finding where the API server keeps a kind.

use std::{collections::HashMap, sync::Arc};

use futures::future::BoxFuture;
use http::Method;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIResource, APIResourceList};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tenon_model::{
    Key, Type,
    manifest::Resources,
    write::{ApiError, Reason},
};

use crate::{Connection, transport::lost};

const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');

/// How the API server serves a kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Served {
    /// The resource's name, such as `pods`.
    pub plural: String,
    /// Whether its objects live in namespaces.
    pub namespaced: bool,
    /// Whether it has the `status` subresource. If not, status is patched on the object itself.
    pub has_status: bool,
}

/// The kinds found so far.
#[derive(Default)]
pub(crate) struct Discovery(Mutex<HashMap<Type, Arc<Resource>>>);

#[derive(PartialEq)]
pub(crate) struct Resource {
    root: String,
    pub(crate) plural: String,
    pub(crate) namespaced: bool,
    pub(crate) has_status: bool,
    /// Whether Kubernetes' own storage code keeps it. An aggregated API with other storage may ignore `dryRun`.
    pub(crate) is_stored: bool,
}

impl Resource {
    /// The path of its objects in one namespace, or in all.
    pub(crate) fn collection(&self, namespace: Option<&str>) -> String {
        let Self { root, plural, .. } = self;
        match namespace.filter(|_| self.namespaced) {
            Some(namespace) => {
                format!("{root}/namespaces/{}/{plural}", utf8_percent_encode(namespace, SEGMENT))
            }
            None => format!("{root}/{plural}"),
        }
    }

    pub(crate) fn object(&self, key: &Key) -> String {
        format!("{}/{}", self.collection(key.namespace.as_deref()), utf8_percent_encode(&key.name, SEGMENT))
    }
}

/// Neither a 5xx, which would leave a write in doubt, nor a 404, which would say that its target is gone.
pub(crate) fn not_installed(of: &Type) -> ApiError {
    ApiError::new(424, Reason::NotInstalled, format!("{of} is not installed"))
}

fn root(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

impl Resources for Connection {
    fn kind_of<'a>(
        &'a self,
        api_version: &'a str,
        plural: &'a str,
    ) -> BoxFuture<'a, Result<Option<String>, String>> {
        Box::pin(async move {
            let all = self.resources(&root(api_version)).await.map_err(|error| error.to_string())?;
            Ok(all.into_iter().find(|resource| resource.name == plural).map(|resource| resource.kind))
        })
    }
}

impl Connection {
    /// The resources and subresources that are served under a path.
    async fn resources(&self, root: &str) -> Result<Vec<APIResource>, ApiError> {
        match self.call(Method::GET, root, None).await {
            Ok(text) => {
                Ok(serde_json::from_str::<APIResourceList>(&text).map_err(|error| lost(&error))?.resources)
            }
            Err(error) if error.code == 404 => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }

    /// Asks the API server about a kind. `None` if it is not installed.
    pub(crate) async fn discover(&self, of: &Type) -> Result<Option<Arc<Resource>>, ApiError> {
        let root = root(&of.api_version);
        let all = self.resources(&root).await?;
        let found = all.iter().find(|resource| resource.kind == of.kind && !resource.name.contains('/')).map(
            |found| {
                let has_status =
                    all.iter().any(|other| other.name.strip_prefix(&found.name) == Some("/status"));
                Arc::new(Resource {
                    root,
                    plural: found.name.clone(),
                    namespaced: found.namespaced,
                    has_status,
                    is_stored: found.storage_version_hash.is_some(),
                })
            },
        );
        let mut known = self.discovery.0.lock();
        match &found {
            Some(resource) => known.insert(of.clone(), resource.clone()),
            None => known.remove(of),
        };
        Ok(found)
    }

    /// How a kind is served now. `None` if it is not installed.
    pub async fn served(&self, of: &Type) -> Result<Option<Served>, ApiError> {
        Ok(self.discover(of).await?.map(|resource| {
            let Resource { plural, namespaced, has_status, .. } = &*resource;
            Served { plural: plural.clone(), namespaced: *namespaced, has_status: *has_status }
        }))
    }

    /// Tells a 404 for an object from one for its kind, which may have been removed or be served elsewhere now.
    pub(crate) async fn explain(&self, of: &Type, used: &Resource, mut error: ApiError) -> ApiError {
        if error.reason != Reason::NoSuchPath {
            return error;
        }
        match self.discover(of).await {
            Ok(Some(now)) if *now == *used => {
                error.reason = Reason::NotFound;
                error
            }
            Ok(Some(_)) => ApiError::new(424, Reason::Redefined, format!("{of} has just been defined anew")),
            Ok(None) => not_installed(of),
            Err(error) => error,
        }
    }

    /// A kind as last discovered. Its watch looks again whenever it reconnects.
    pub(crate) async fn resource(&self, of: &Type) -> Result<Arc<Resource>, ApiError> {
        let known = self.discovery.0.lock().get(of).cloned();
        match known {
            Some(resource) => Ok(resource),
            None => self.discover(of).await?.ok_or_else(|| not_installed(of)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_path_segment() {
        let roles = Resource {
            root: "/apis/g/v1".into(),
            plural: "roles".into(),
            namespaced: true,
            has_status: false,
            is_stored: true,
        };
        let path = roles.object(&Key::new(Some("a"), "x:y?watch=1#é"));
        assert_eq!(path, "/apis/g/v1/namespaces/a/roles/x:y%3Fwatch%3D1%23%C3%A9");
    }
}
