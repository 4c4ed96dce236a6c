//! A watch for the host's own use.

use std::sync::Arc;

use tenon_model::{
    Key, Object,
    write::{ApiError, Reply, Request},
};
use tokio::sync::watch;

use super::{Cache, Health, Scope, Subscription, Watch};
use crate::Cluster;

/// The objects of one scope, kept current by a watch that no policy shares, and by its own writes.
pub struct Reflector {
    watch: Watch,
    changes: watch::Receiver<()>,
    _listener: Subscription,
}

impl Reflector {
    /// Opens the watch.
    pub fn open(cache: &Arc<Cache>, cluster: &Arc<dyn Cluster>, scope: Scope) -> Self {
        let (watch, (changed, changes)) = (cache.watch(cluster, scope, false), watch::channel(()));
        let listener = watch.store.listen(|_| {}, Box::new(move |_, _| changed.send_replace(())));
        Self { watch, changes, _listener: listener }
    }

    /// Is marked as changed whenever an object is.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.clone()
    }

    /// Whether its first list has neither ended nor failed.
    pub fn is_starting(&self) -> bool {
        *self.watch.store.health().borrow() == Health::Starting
    }

    /// Whether it has ever had a whole list.
    pub fn has_listed(&self) -> bool {
        self.watch.store.position().is_some()
    }

    /// Why it is not in sync, if it is not.
    pub fn obstacle(&self) -> Option<String> {
        self.watch.store.obstacle()
    }

    /// Waits until it holds everything that happened before this call, or is unavailable.
    pub async fn catch_up(&self) {
        self.watch.store.catch_up().await;
    }

    /// One object as last seen.
    pub fn get(&self, key: &Key) -> Option<Arc<Object>> {
        self.watch.store.peek(key)
    }

    /// Every object as last seen.
    pub fn list(&self) -> Vec<Arc<Object>> {
        self.watch.store.all()
    }

    /// Changes one of the objects through `cluster`, and takes in the reply. Returns the object, if it showed.
    pub async fn write(
        &self,
        cluster: &dyn Cluster,
        object: &Object,
        manager: &str,
        request: &Request,
    ) -> Result<Option<Arc<Object>>, ApiError> {
        let store = &self.watch.store;
        match cluster.write(&store.scope().of, object.key(), manager, request).await? {
            Reply::Object { object, .. } => {
                store.replied(&object);
                return Ok(Some(object));
            }
            Reply::Gone => store.replied_gone(object),
            Reply::Accepted => {}
        }
        Ok(None)
    }
}
