//! What the engine needs from the world outside.

use std::sync::Arc;

use futures::future::BoxFuture;
use tenon_model::{
    Key, Object, Type, http,
    write::{ApiError, Reply, Request},
};

use crate::Store;

type Call<'a, T> = BoxFuture<'a, Result<T, ApiError>>;

/// One API server, as one identity. No call is ever retried.
pub trait Cluster: Send + Sync + 'static {
    /// Connections with the same id share watches.
    fn id(&self) -> &str;

    /// Whom it impersonates. That tells apart the rights of connections with the same id.
    fn acts_as(&self) -> Option<&str>;

    /// Whether objects of this type live in namespaces. `None` if it is not installed.
    fn is_namespaced<'a>(&'a self, of: &'a Type) -> Call<'a, Option<bool>>;

    /// Keeps `store` in step with the API server, from its position on, until dropped.
    fn watch(self: Arc<Self>, store: Arc<Store>) -> BoxFuture<'static, ()>;

    /// Sends one request under the given field manager.
    fn write<'a>(
        &'a self,
        of: &'a Type,
        key: &'a Key,
        manager: &'a str,
        request: &'a Request,
    ) -> Call<'a, Reply>;

    /// The same for a request that was made for this whole object, which may allow a cheaper one to the same effect.
    fn write_over<'a>(
        &'a self,
        of: &'a Type,
        known: &'a Object,
        manager: &'a str,
        request: &'a Request,
    ) -> Call<'a, Reply> {
        self.write(of, known.key(), manager, request)
    }

    /// Gets one object as it is now.
    fn get<'a>(&'a self, of: &'a Type, key: &'a Key) -> Call<'a, Option<Arc<Object>>>;

    /// The object as a dry run of its deletion leaves it. That needs only the right to delete it.
    fn try_deletion<'a>(&'a self, of: &'a Type, key: &'a Key) -> Call<'a, Option<Arc<Object>>>;

    /// Gets an object's `metadata.managedFields`, which the cache drops. Null if there is no such object.
    fn managed_fields<'a>(&'a self, of: &'a Type, key: &'a Key) -> Call<'a, serde_json::Value>;

    /// The first `limit` bytes of a container's log.
    fn pod_log<'a>(&'a self, pod: &'a Key, container: &'a str, limit: u32) -> Call<'a, Vec<u8>>;
}

/// A policy's way out to other systems.
pub trait Egress: Send + Sync + 'static {
    /// Whether its rules allow this call for an object in `namespace`.
    fn allows(&self, namespace: Option<&str>, request: &http::Request) -> bool;

    /// Whether its rules say that this call changes nothing, whatever its method.
    fn is_read_only(&self, request: &http::Request) -> bool;

    /// Makes a call for an object in `namespace`. A rehearsal withholds calls that change things.
    fn send<'a>(
        &'a self,
        namespace: Option<&'a str>,
        rehearsal: bool,
        request: http::Request,
    ) -> BoxFuture<'a, Result<http::Response, http::SendError>>;
}
