//! The live cluster as one pass sees and changes it.

use std::{borrow::Cow, sync::Arc};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use tenon_model::{
    Definition, Key, Object, Query, ReadError, Source, Type, http,
    pass::{Answer, View},
    plan::{Deletion, Propagation, Target},
    write::{Api, ApiError, FOREGROUND, ORPHAN, Ownership, Reply, Request},
};
use tokio_util::sync::CancellationToken;

use crate::{
    Cache, Cluster, Revision,
    allowance::Allowance,
    cache::{Holders, Subscription, Wake},
    damper::fingerprint,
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

    fn definition(&self, source: &Source) -> Option<Arc<Definition>> {
        self.revision.stores(source, None).find_map(|store| store.definition())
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

/// Fingerprints of patches that named unknown fields, each with the version that it led to. Sent to that version
/// again it would do nothing, which for a built-in kind nothing else tells.
pub(crate) type SpentPatches = Vec<(u64, u64)>;

/// Sends a plan's requests, and puts every reply in the cache before the writer sees it.
pub(crate) struct Writer<'a> {
    revision: &'a Revision,
    cache: &'a Cache,
    allowance: &'a Allowance,
    manager: String,
    /// The revision's epoch before the reads that the writes follow from.
    epoch: u64,
    pub(crate) doubts: Mutex<Vec<Doubt>>,
    /// Those of the last pass, and those of this one.
    pub(crate) spent_patches: (SpentPatches, Mutex<SpentPatches>),
}

/// A deletion that names no propagation takes that of the object's finalizer, which would otherwise be removed.
fn with_propagation<'a>(request: &'a Request, known: Option<&Arc<Object>>) -> Cow<'a, Request> {
    let Request::Delete { guard, how: how @ Deletion { propagation: None, .. } } = request else {
        return Cow::Borrowed(request);
    };
    let has =
        |finalizer| known.is_some_and(|object| object.finalizers().iter().any(|name| name == finalizer));
    let propagation =
        has(ORPHAN).then_some(Propagation::Orphan).or(has(FOREGROUND).then_some(Propagation::Foreground));
    Cow::Owned(Request::Delete { guard: guard.clone(), how: Deletion { propagation, ..*how } })
}

impl<'a> Writer<'a> {
    pub(crate) fn new(
        revision: &'a Revision,
        cache: &'a Cache,
        allowance: &'a Allowance,
        manager: String,
        epoch: u64,
    ) -> Self {
        Self {
            revision,
            cache,
            allowance,
            manager,
            epoch,
            doubts: Mutex::default(),
            spent_patches: Default::default(),
        }
    }

    /// Neither a plan nor a reply from a lost history may get any further.
    fn check_epoch(&self) -> Result<(), ApiError> {
        let is_same = self.revision.epoch() == Some(self.epoch);
        if is_same { Ok(()) } else { Err(ApiError::new(409, "Conflict", "the cluster went back in time")) }
    }

    fn doubt(&self, Target { source, key }: &Target) -> Doubt {
        let of = self.revision.spec.grant.kind(source).of();
        Doubt { cluster: self.revision.cluster(source).clone(), of, key: key.clone() }
    }
}

impl Api for Writer<'_> {
    async fn write(
        &self,
        target: &Target,
        known: Option<&Arc<Object>>,
        request: &Request,
    ) -> Result<Reply, ApiError> {
        self.check_epoch()?;
        if let Some(limit) = self.revision.spec.deletes_per_minute.filter(|_| request.is_deletion()) {
            self.allowance.spend(limit)?;
        }
        let it = self.doubt(target);
        let before = self.cache.holders(&*it.cluster, &it.of, &it.key);
        let request = &*with_propagation(request, known);
        let is_patch = matches!(request, Request::Patch { .. }) && it.of.is_built_in();
        let (spent_before, spent) = &self.spent_patches;
        if let Some(known) = known.filter(|_| is_patch && !spent_before.is_empty())
            && let Some(entry) =
                Some((fingerprint(target, request), known.version())).filter(|it| spent_before.contains(it))
        {
            spent.lock().push(entry);
            return Ok(known.clone().into());
        }
        let reply = it.cluster.write(&it.of, &it.key, &self.manager, request).await;
        if request.is_deletion() && reply.as_ref().is_err_and(|error| error.code == 409) {
            self.allowance.refund();
        }
        self.check_epoch()?;
        match &reply {
            Ok(Reply::Object { object, unknown_fields }) => {
                if is_patch && !unknown_fields.is_empty() {
                    spent.lock().push((fingerprint(target, request), object.version()));
                }
                self.cache.authorship.note(object);
                it.renew(self.cache, before).put(object);
            }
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

    async fn try_deletion(&self, target: &Target) -> Result<Option<Arc<Object>>, ApiError> {
        let it = self.doubt(target);
        it.cluster.try_deletion(&it.of, &it.key).await
    }

    async fn ownership(&self, target: &Target) -> Result<Option<Ownership>, ApiError> {
        let it = self.doubt(target);
        Ok(Some(Ownership::new(&it.cluster.managed_fields(&it.of, &it.key).await?, &self.manager)))
    }

    fn has_lost_child(&self, target: &Target, owner: &str) -> bool {
        let it = self.doubt(target);
        self.cache.holders(&*it.cluster, &it.of, &it.key).lost_child_of(owner)
    }
}
