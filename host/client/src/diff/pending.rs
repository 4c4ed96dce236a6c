//! A cluster in which the kinds that the files would install are there already, and empty.

use std::{collections::HashMap, sync::Arc};

use futures::{
    FutureExt,
    future::{self, BoxFuture},
};
use serde_json::Value;
use tenon_cluster::Connection;
use tenon_engine::{Cluster, Store};
use tenon_model::{
    Key, Object, Type,
    write::{ApiError, Reason, Reply, Request},
};

type Call<'a, T> = BoxFuture<'a, Result<T, ApiError>>;

/// It also refuses every write, so that no mistake in a diff can store anything.
pub(super) struct PendingKinds {
    pub(super) connection: Connection,
    /// Each with whether it lives in namespaces.
    pub(super) kinds: HashMap<Type, bool>,
}

fn refused<'a, T: Send + 'a>() -> Call<'a, T> {
    future::err(ApiError::new(405, Reason::BadRequest, "a diff writes nothing")).boxed()
}

impl Cluster for PendingKinds {
    fn id(&self) -> &str {
        self.connection.id()
    }

    fn acts_as(&self) -> Option<&str> {
        None
    }

    fn is_namespaced<'a>(&'a self, of: &'a Type) -> Call<'a, Option<bool>> {
        match self.kinds.get(of) {
            Some(namespaced) => future::ok(Some(*namespaced)).boxed(),
            None => self.connection.is_namespaced(of),
        }
    }

    fn watch(self: Arc<Self>, store: Arc<Store>) -> BoxFuture<'static, ()> {
        match self.kinds.get(&store.scope().of).copied() {
            Some(namespaced) => async move { store.set_synced(namespaced) }.boxed(),
            None => Arc::new(self.connection.clone()).watch(store),
        }
    }

    fn write<'a>(&'a self, _: &'a Type, _: &'a Key, _: &'a str, _: &'a Request) -> Call<'a, Reply> {
        refused()
    }

    fn get<'a>(&'a self, of: &'a Type, key: &'a Key) -> Call<'a, Option<Arc<Object>>> {
        if self.kinds.contains_key(of) { future::ok(None).boxed() } else { self.connection.get(of, key) }
    }

    fn try_deletion<'a>(&'a self, _: &'a Type, _: &'a Key) -> Call<'a, Option<Arc<Object>>> {
        refused()
    }

    fn managed_fields<'a>(&'a self, of: &'a Type, key: &'a Key) -> Call<'a, Value> {
        self.connection.managed_fields(of, key)
    }

    fn pod_log<'a>(&'a self, pod: &'a Key, container: &'a str, limit: u32) -> Call<'a, Vec<u8>> {
        self.connection.pod_log(pod, container, limit)
    }
}
