//! Sending a plan's requests to the live cluster.

use std::{borrow::Cow, sync::Arc};

use parking_lot::Mutex;
use tenon_model::{
    Key, Object, Type,
    plan::{Deletion, Propagation, Target},
    write::{Api, ApiError, FOREGROUND, ORPHAN, Ownership, Reason, Reply, Request},
};

use crate::{
    Cache, Cluster, Revision, cache::MatchingStores, delete_limit::DeleteRateLimit, loops::fingerprint,
};

/// One object in one cluster.
pub(crate) struct ObjectRef {
    cluster: Arc<dyn Cluster>,
    of: Type,
    key: Key,
}

impl ObjectRef {
    /// Gets the object and tells the cache.
    pub(crate) async fn refresh(&self, cache: &Cache) -> Result<Option<Arc<Object>>, ApiError> {
        let stores = cache.matching_stores(&*self.cluster, &self.of, &self.key);
        let object = self.cluster.get(&self.of, &self.key).await?;
        let stores = self.renew(cache, stores);
        object.as_ref().map_or_else(|| stores.remove(None), |object| stores.put(object));
        Ok(object)
    }

    /// Whether a pass could read the object as it was. A watch that is down answers nothing until it relists.
    pub(crate) fn could_mislead(&self, cache: &Cache) -> bool {
        cache.matching_stores(&*self.cluster, &self.of, &self.key).any_synced()
    }

    /// Finds the stores again after a request, because a swap may have opened a watch meanwhile.
    fn renew(&self, cache: &Cache, before: MatchingStores) -> MatchingStores {
        cache.matching_stores(&*self.cluster, &self.of, &self.key).since(before)
    }
}

/// Fingerprints of patches that named unknown fields, each with the version that it led to. Sent to that version
/// again it would do nothing, which for a built-in kind nothing else tells.
pub(crate) type SpentPatches = Vec<(u64, u64)>;

/// Sends a plan's requests, and puts every reply in the cache before the writer sees it.
pub(crate) struct Writer<'a> {
    revision: &'a Revision,
    cache: &'a Cache,
    delete_limit: &'a DeleteRateLimit,
    manager: String,
    /// The revision's epoch before the reads that the writes follow from.
    epoch: u64,
    /// The objects that a write may or may not have changed.
    pub(crate) unconfirmed: Mutex<Vec<ObjectRef>>,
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
        delete_limit: &'a DeleteRateLimit,
        manager: String,
        epoch: u64,
    ) -> Self {
        Self {
            revision,
            cache,
            delete_limit,
            manager,
            epoch,
            unconfirmed: Mutex::default(),
            spent_patches: Default::default(),
        }
    }

    /// Neither a plan nor a reply from a lost history may get any further.
    fn check_epoch(&self) -> Result<(), ApiError> {
        let is_same = self.revision.epoch() == Some(self.epoch);
        if is_same {
            Ok(())
        } else {
            Err(ApiError::new(409, Reason::Conflict, "the cluster went back in time"))
        }
    }

    fn locate(&self, Target { source, key }: &Target) -> ObjectRef {
        let of = self.revision.spec.grant.kind(source).of();
        ObjectRef { cluster: self.revision.cluster(source).clone(), of, key: key.clone() }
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
            self.delete_limit.spend(limit)?;
        }
        let it = self.locate(target);
        let before = self.cache.matching_stores(&*it.cluster, &it.of, &it.key);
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
        let kind = self.revision.spec.grant.kind(&target.source);
        let reply = match known.filter(|_| kind.fields.is_none()) {
            Some(whole) => it.cluster.write_over(&it.of, whole, &self.manager, request).await,
            None => it.cluster.write(&it.of, &it.key, &self.manager, request).await,
        };
        if request.is_deletion() && reply.as_ref().is_err_and(|error| !error.is_uncertain()) {
            self.delete_limit.refund();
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
            Err(error) if error.is_uncertain() && kind.is_readable() => {
                self.unconfirmed.lock().push(it);
            }
            Ok(Reply::Accepted) | Err(_) => {}
        }
        reply.map(|reply| match reply {
            Reply::Object { object, unknown_fields } => {
                Reply::Object { object: kind.trim(object), unknown_fields }
            }
            other => other,
        })
    }

    async fn refresh(&self, target: &Target) -> Result<Option<Arc<Object>>, ApiError> {
        let it = self.locate(target);
        let object = it.refresh(self.cache).await;
        if object.as_ref().is_err_and(ApiError::is_uncertain) {
            self.unconfirmed.lock().push(it);
        }
        Ok(object?.map(|object| self.revision.spec.grant.kind(&target.source).trim(object)))
    }

    async fn try_deletion(&self, target: &Target) -> Result<Option<Arc<Object>>, ApiError> {
        let it = self.locate(target);
        it.cluster.try_deletion(&it.of, &it.key).await
    }

    async fn ownership(&self, target: &Target) -> Result<Option<Ownership>, ApiError> {
        let it = self.locate(target);
        Ok(Some(Ownership::new(&it.cluster.managed_fields(&it.of, &it.key).await?, &self.manager)))
    }

    fn has_lost_child(&self, target: &Target, owner: &str) -> bool {
        let it = self.locate(target);
        self.cache.matching_stores(&*it.cluster, &it.of, &it.key).lost_child_of(owner)
    }
}
