//! The live cluster as one pass sees and changes it.

use std::sync::Arc;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use tenon_model::{
    Key, Object, Query, ReadError, Source, Type, http,
    pass::{Answer, View},
    plan::Target,
    write::{Api, ApiError, Reply, Request},
};
use tokio_util::sync::CancellationToken;

use crate::{
    Cache, Cluster, Revision,
    allowance::Allowance,
    cache::{Holders, Subscription, Wake},
    owners::{Owner, Verdicts},
};

/// Answers reads from the cache, and subscribes to them.
pub(crate) struct Reader {
    pub(crate) revision: Arc<Revision>,
    /// The reconciled object's namespace.
    namespace: Option<Arc<str>>,
    /// `None` to subscribe to nothing, and to withhold calls that change things.
    waker: Option<Arc<dyn Wake>>,
    /// Once this is cancelled, calls that change things are withheld too.
    veto: Option<CancellationToken>,
    pub(crate) subscriptions: Mutex<Vec<Subscription>>,
}

impl Reader {
    pub(crate) fn new(
        revision: &Arc<Revision>,
        namespace: Option<Arc<str>>,
        waker: Option<Arc<dyn Wake>>,
    ) -> Self {
        Self { revision: revision.clone(), namespace, waker, veto: None, subscriptions: Mutex::default() }
    }

    pub(crate) fn with_veto(self, veto: Option<CancellationToken>) -> Self {
        Self { veto, ..self }
    }
}

impl View for Reader {
    fn is_namespaced(&self, source: &Source) -> Option<bool> {
        self.revision.is_namespaced(source)
    }

    fn read(&self, Query { source, filter }: &Query) -> Answer {
        let mut objects = Vec::new();
        for store in self.revision.stores(source, filter.namespace.as_ref()) {
            let (answer, subscription) = store.read(filter, self.waker.as_ref());
            self.subscriptions.lock().extend(subscription);
            objects.extend(answer.map_err(|error| match &source.cluster {
                Some(name) => ReadError::Unavailable(format!("member cluster {name}: {error}")),
                None => error,
            })?);
        }
        Ok(objects.into())
    }

    fn pod_log<'a>(
        &'a self,
        pod: &'a Target,
        container: &'a str,
        limit: u32,
    ) -> BoxFuture<'a, Result<Vec<u8>, ReadError>> {
        Box::pin(async move {
            let log = self.revision.cluster(&pod.source).pod_log(&pod.key, container, limit).await;
            log.map_err(|error| match error.code {
                401 | 403 => ReadError::Denied(error.message),
                _ => ReadError::Unavailable(error.message),
            })
        })
    }

    fn send(&self, request: http::Request) -> BoxFuture<'_, Result<http::Response, http::SendError>> {
        let is_vetoed = self.veto.as_ref().is_some_and(CancellationToken::is_cancelled);
        let is_rehearsal = self.revision.spec.dry_run || self.waker.is_none() || is_vetoed;
        match &self.revision.spec.egress {
            Some(egress) => egress.send(self.namespace.as_deref(), is_rehearsal, request),
            None => Box::pin(async { Err(http::SendError::Denied("the policy has no egress rules".into())) }),
        }
    }
}

/// An object that a write may or may not have changed.
pub(crate) struct Doubt {
    cluster: Arc<dyn Cluster>,
    of: Type,
    key: Key,
}

impl Doubt {
    /// Gets the object and tells the cache.
    pub(crate) async fn settle(&self, cache: &Cache) -> Result<Option<Arc<Object>>, ApiError> {
        let holders = cache.holders(&*self.cluster, &self.of, &self.key);
        let object = self.cluster.get(&self.of, &self.key).await?;
        let holders = self.renew(cache, holders);
        object.as_ref().map_or_else(|| holders.remove(None), |object| holders.put(object));
        Ok(object)
    }

    /// Whether a pass could read the object as it was. A watch that is down answers nothing until it relists.
    pub(crate) fn could_mislead(&self, cache: &Cache) -> bool {
        cache.holders(&*self.cluster, &self.of, &self.key).any_synced()
    }

    /// Finds the stores again after a request, because a swap may have opened a watch meanwhile.
    fn renew(&self, cache: &Cache, before: Holders) -> Holders {
        cache.holders(&*self.cluster, &self.of, &self.key).since(before)
    }
}

/// Sends a plan's requests, and puts every reply in the cache before the writer sees it.
pub(crate) struct Writer<'a> {
    pub(crate) revision: &'a Revision,
    pub(crate) cache: &'a Cache,
    pub(crate) allowance: &'a Allowance,
    pub(crate) manager: String,
    pub(crate) doubts: Mutex<Vec<Doubt>>,
    pub(crate) owners: Verdicts,
}

impl Writer<'_> {
    fn doubt(&self, Target { source, key }: &Target) -> Doubt {
        let of = self.revision.spec.grant.kind(source).of();
        Doubt { cluster: self.revision.cluster(source).clone(), of, key: key.clone() }
    }

    /// Whether the owner is gone, or has begun to go unbeknown to the cache. Asking tells the cache.
    async fn has_gone(&self, owner: &Owner<'_>) -> bool {
        let it = self.doubt(&owner.target);
        let was_deleting = self.cache.holders(&*it.cluster, &it.of, &it.key).show_deleting();
        let is_there = |live: Arc<Object>| live.uid() == owner.uid && (was_deleting || !live.is_deleting());
        // Without an answer the child is made, and at worst collected again.
        it.settle(self.cache).await.is_ok_and(|live| !live.is_some_and(is_there))
    }
}

impl Api for Writer<'_> {
    async fn write(
        &self,
        target: &Target,
        known: Option<&Arc<Object>>,
        request: &Request,
    ) -> Result<Reply, ApiError> {
        if let Some(limit) = self.revision.spec.deletes_per_minute.filter(|_| request.is_deletion()) {
            self.allowance.spend(limit)?;
        }
        let it = self.doubt(target);
        let before = self.cache.holders(&*it.cluster, &it.of, &it.key);
        if let (None, Request::Apply(body) | Request::Create(body)) = (known, request)
            && let Some(owner) = Owner::of(self.revision, target, body)
            && before.lost_child_of(owner.uid)
            && self.owners.is_gone(owner.uid, self.has_gone(&owner)).await
        {
            return Err(ApiError::new(409, "Conflict", format!("its owner {} is gone", owner.target.key)));
        }
        let reply = it.cluster.write(&it.of, &it.key, &self.manager, request).await;
        match &reply {
            Ok(Reply::Object(object)) => it.renew(self.cache, before).put(object),
            Ok(Reply::Gone) => it.renew(self.cache, before).remove(known),
            Err(error)
                if error.is_uncertain() && self.revision.spec.grant.kind(&target.source).is_readable() =>
            {
                self.doubts.lock().push(it);
            }
            Ok(Reply::Accepted) | Err(_) => {}
        }
        reply
    }

    async fn refresh(&self, target: &Target) -> Result<Option<Arc<Object>>, ApiError> {
        let it = self.doubt(target);
        let object = it.settle(self.cache).await;
        if object.as_ref().is_err_and(ApiError::is_uncertain) {
            self.doubts.lock().push(it);
        }
        object
    }
}
