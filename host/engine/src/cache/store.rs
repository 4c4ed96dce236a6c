//! One watch's share of the cache, which goes back in time only when its cluster does.
//!
//! News of an object arrives on two paths: from the watch, in order but late, and in replies to the host's own
//! requests, early but in any order. Versions order the two. Three cases need more than that:
//!
//! - A reply at or before the watch's position is old news, even if the object is absent: it was deleted since.
//! - A reply can show that an object left the selector. A tombstone keeps its older versions out until the
//!   watch gets that far.
//! - A reply that says "gone" has no version. Its tombstone keeps that UID out, and every earlier object of
//!   that name, until the watch has caught up with the time of the reply.

use std::{
    borrow::Borrow,
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tenon_model::{Definition, Filter, Key, Object, Projection, ReadError, Selector, Type};
use tokio::sync::watch;

use super::{History, objects::Objects, subscriptions::Subscriptions};
use crate::wakeup::Wake;

/// Tombstones that a store may hold beyond one for each object.
const SPARE_TOMBSTONES: usize = 100;
/// Longer than another kind's watch can stall unnoticed.
const OWNER_RECHECK_WINDOW: Duration = Duration::from_secs(60);

/// What one watch covers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scope {
    /// The type.
    pub of: Type,
    /// `None` for all. Ignored if the type turns out to be cluster-scoped.
    pub namespace: Option<Arc<str>>,
    /// Only objects with matching labels.
    pub selector: Selector,
    /// Only these fields of each. `None` for all.
    pub fields: Option<Arc<Projection>>,
}

impl Scope {
    /// The whole objects of a type in a namespace, or in all, that match a selector.
    pub fn new(of: Type, namespace: Option<Arc<str>>, selector: Selector) -> Self {
        Self { of, namespace, selector, fields: None }
    }

    /// An object as a store of this scope holds it.
    fn trim(&self, object: impl Borrow<Object> + Into<Arc<Object>>) -> Arc<Object> {
        let trimmed = self.fields.as_ref().and_then(|fields| object.borrow().trimmed(fields));
        trimmed.map_or_else(|| object.into(), Arc::new)
    }

    pub(crate) fn covers(&self, key: &Key) -> bool {
        self.namespace.is_none() || key.namespace.is_none() || self.namespace == key.namespace
    }
}

type Listener = Box<dyn Fn(Option<&Object>, Option<&Object>) + Send>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Health {
    Starting,
    Synced,
    Unavailable(String),
}

/// The objects in one [`Scope`]. Its public methods are for the watch that feeds it.
pub struct Store {
    scope: Scope,
    history: Arc<History>,
    health: watch::Sender<Health>,
    lists: watch::Sender<Lists>,
    inner: Mutex<Inner>,
}

/// Rounds, as [`Store::mark`] counts them.
#[derive(Clone, Copy, Default)]
struct Lists {
    /// A list must start in this round or later.
    wanted: u64,
    /// The last complete list started in this one.
    done: u64,
}

#[derive(Default)]
struct Inner {
    kind: Arc<str>,
    objects: Objects,
    subscriptions: Subscriptions,
    listeners: HashMap<u64, Listener>,
    tokens: u64,
    namespaced: Option<bool>,
    definition: Option<Arc<Definition>>,
    /// The watch has delivered everything up to this version.
    position: u64,
    /// The highest version that a reply has shown.
    newest_reply: u64,
    /// The highest version that was known at the last [`Store::mark`]. The cluster cannot be behind that.
    newest_at_mark: u64,
    /// If the cluster has gone back in time, the round in which a list must start to replace all that is here.
    discredited_until: Option<u64>,
    tombstones: HashMap<Key, Tombstone>,
    /// When each controller, by UID, last lost an object here. It counts for [`OWNER_RECHECK_WINDOW`].
    child_deleted_at: HashMap<Box<str>, Instant>,
    /// Counts calls of [`Store::mark`].
    round: u64,
}

struct Tombstone {
    /// This version and earlier ones are outdated.
    version: u64,
    /// Every version of this object is.
    uid: Option<Box<str>>,
    round: u64,
}

impl Tombstone {
    fn buries(&self, object: &Object) -> bool {
        object.version() <= self.version || self.uid.as_deref() == Some(object.uid())
    }
}

/// Ends a subscription or a listener when dropped.
pub(crate) struct Subscription {
    store: Arc<Store>,
    filter: Option<Arc<Filter>>,
    token: u64,
}

impl Store {
    pub(crate) fn new(scope: Scope, history: Arc<History>) -> Arc<Self> {
        let inner = Mutex::new(Inner { kind: scope.of.kind.as_str().into(), ..Inner::default() });
        let (health, lists) = (watch::Sender::new(Health::Starting), watch::Sender::default());
        let store = Arc::new(Self { scope, history, health, lists, inner });
        store.history.join(&store);
        store
    }

    /// A store with the objects that this one has now, and that no watch feeds.
    pub(crate) fn snapshot(&self) -> Arc<Self> {
        let (copy, inner) = (Self::new(self.scope.clone(), Arc::default()), self.inner.lock());
        copy.health.send_replace(self.health.borrow().clone());
        let mut copied = copy.inner.lock();
        (copied.namespaced, copied.definition) = (inner.namespaced, inner.definition.clone());
        inner.objects.iter().for_each(|object| drop(copied.objects.set(object.key(), Some(object))));
        drop(copied);
        copy
    }

    /// Changes a [snapshot](Self::snapshot), whatever the versions.
    pub(crate) fn overwrite(&self, key: &Key, object: Option<&Arc<Object>>) {
        let (mut inner, object) = (self.inner.lock(), object.filter(|it| self.scope.selector.matches(it)));
        if object.is_some() || inner.objects.get(key).is_some() {
            inner.set(key, object);
        }
    }

    /// What it holds.
    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// The version to resume watching from. `None` before the first list.
    pub fn position(&self) -> Option<u64> {
        Some(self.inner.lock().position).filter(|position| *position > 0)
    }

    /// Notes the time, before a list or watch starts.
    pub fn mark(&self) -> u64 {
        let mut inner = self.inner.lock();
        inner.newest_at_mark = inner.position.max(inner.newest_reply);
        inner.round += 1;
        inner.round
    }

    /// Asked after the last [`Self::mark`], the cluster said that it is at this version.
    pub fn cluster_is_at(&self, version: u64) {
        if version < self.inner.lock().newest_at_mark {
            self.went_back();
        }
    }

    /// The cluster has shown a state that is earlier than one it showed before.
    pub(super) fn went_back(&self) {
        if !self.is_discredited() {
            self.history.rewind(self);
        }
    }

    pub(super) fn discredit(&self) {
        let mut inner = self.inner.lock();
        let wanted = inner.round + 1;
        inner.discredited_until = Some(wanted);
        self.lists.send_modify(|lists| lists.wanted = lists.wanted.max(wanted));
        drop(inner);
        self.set_unavailable(
            "the cluster went back in time, as after a restore, and is being listed again".into(),
        );
    }

    /// Whether what it holds may be from a history that no longer exists.
    pub(crate) fn is_discredited(&self) -> bool {
        self.inner.lock().discredited_until.is_some()
    }

    pub(crate) fn history(&self) -> &Arc<History> {
        &self.history
    }

    /// Everything that happened before `mark` has been delivered, so its tombstones can go.
    pub fn caught_up(&self, mark: u64) {
        let mut inner = self.inner.lock();
        let position = inner.position;
        inner
            .tombstones
            .retain(|_, stone| stone.version > position || (stone.uid.is_some() && stone.round >= mark));
    }

    /// Whether it holds so many tombstones that they are worth a list. Watches that are cut short drop none.
    pub fn is_littered(&self) -> bool {
        let inner = self.inner.lock();
        inner.tombstones.len() > SPARE_TOMBSTONES + inner.objects.size().0
    }

    /// Ends when someone needs a list that started later than the last one.
    pub async fn list_wanted(&self) {
        let _sender_is_held =
            self.lists.subscribe().wait_for(|lists| lists.wanted > lists.done).await.map(drop);
    }

    /// The list that started at `mark` is complete.
    pub fn list_done(&self, mark: u64) {
        self.caught_up(mark);
        self.lists.send_modify(|lists| lists.done = mark);
    }

    /// Asks for a new list, and waits for it or for the watch to fail, which also forces one.
    pub(crate) async fn catch_up(&self) {
        let wanted = self.inner.lock().round + 1;
        self.lists.send_modify(|lists| lists.wanted = lists.wanted.max(wanted));
        let (mut lists, mut health) = (self.lists.subscribe(), self.health());
        tokio::select! {
            _ = lists.wait_for(|lists| lists.done >= wanted) => {}
            _ = health.wait_for(|health| matches!(health, Health::Unavailable(_))) => {}
        }
    }

    /// One page of a list. Unchanged objects keep their memory, so a relist does not double the cache.
    pub fn listed(&self, page: Vec<Object>, version: u64, seen: &mut HashSet<Key>) {
        self.cluster_is_at(version);
        if self.inner.lock().is_contradicted_by(&page, version) {
            self.went_back();
        }
        let mut inner = self.inner.lock();
        for object in page.into_iter().map(|object| self.scope.trim(object)) {
            let cached = inner.objects.get(object.key());
            seen.insert(cached.map_or(object.key(), |kept| kept.key()).clone());
            if inner.discredited_until.is_none() {
                inner.put(&object);
            } else if cached.is_none_or(|cached| cached.text() != object.text()) {
                inner.set(object.key(), Some(&object));
            }
        }
    }

    /// The end of a list at `version`. A list tells of deletions only by leaving objects out.
    pub fn list_ended(&self, version: u64, seen: &HashSet<Key>) {
        let mut inner = self.inner.lock();
        let (round, is_trusted) = (inner.round, inner.discredited_until.is_none());
        inner.retain(|object| seen.contains(object.key()) || (is_trusted && object.version() > version));
        inner.position = version;
        if inner.discredited_until.take_if(|until| round >= *until).is_some() {
            inner.tombstones.clear();
            inner.newest_reply = 0;
        }
    }

    /// The watch added or changed an object.
    pub fn watched(&self, object: Object) {
        let (object, mut inner) = (self.scope.trim(object), self.inner.lock());
        inner.position = inner.position.max(object.version());
        inner.put(&object);
    }

    /// The watch saw an object go, or leave the selector.
    pub fn watched_gone(&self, object: &Object) {
        let mut inner = self.inner.lock();
        inner.position = inner.position.max(object.version());
        inner.remove_up_to(object.key(), object.version());
        let is_its = |stone: &Tombstone| stone.uid.as_deref() == Some(object.uid());
        if self.scope.selector.is_empty() && inner.tombstones.get(object.key()).is_some_and(is_its) {
            inner.tombstones.remove(object.key());
        }
    }

    /// The watch has nothing to tell up to this version.
    pub fn bookmark(&self, version: u64) {
        let mut inner = self.inner.lock();
        inner.position = inner.position.max(version);
    }

    /// The kind is now defined like this. Returns whether that is a change, after which every reader and
    /// listener is woken: a write that the kind had no room for may be possible now.
    pub fn define(&self, definition: Arc<Definition>) -> bool {
        let mut inner = self.inner.lock();
        let is_changed = inner.definition.replace(definition.clone()).is_some_and(|old| old != definition);
        if is_changed {
            inner.subscriptions.wake_all(&inner.kind);
            for listener in inner.listeners.values() {
                inner.objects.iter().for_each(|object| listener(Some(object), Some(object)));
            }
        }
        is_changed
    }

    /// The watch is listed and open.
    pub fn set_synced(&self, namespaced: bool) {
        self.inner.lock().namespaced = Some(namespaced);
        self.set_health(Health::Synced);
    }

    /// The watch is down, for this reason.
    pub fn set_unavailable(&self, reason: String) {
        self.set_health(Health::Unavailable(reason));
    }

    fn set_health(&self, health: Health) {
        let inner = self.inner.lock();
        let is_synced = health == Health::Synced;
        if is_synced && inner.discredited_until.is_some() {
            return;
        }
        if *self.health.borrow() != health
            && (self.health.send_replace(health) == Health::Synced) != is_synced
        {
            inner.subscriptions.wake_all(&inner.kind);
        }
    }

    pub(crate) fn health(&self) -> watch::Receiver<Health> {
        self.health.subscribe()
    }

    pub(crate) fn obstacle(&self) -> Option<String> {
        match &*self.health.borrow() {
            Health::Synced => None,
            Health::Starting => Some(format!("{} is not in sync yet", self.scope.of)),
            Health::Unavailable(reason) => Some(reason.clone()),
        }
    }

    /// Its objects, and their bytes.
    pub(crate) fn size(&self) -> (usize, usize) {
        self.inner.lock().objects.size()
    }

    pub(crate) fn all(&self) -> Vec<Arc<Object>> {
        self.inner.lock().objects.iter().cloned().collect()
    }

    pub(crate) fn is_namespaced(&self) -> Option<bool> {
        self.inner.lock().namespaced
    }

    pub(crate) fn definition(&self) -> Option<Arc<Definition>> {
        self.inner.lock().definition.clone()
    }

    /// A reply showed this version.
    pub(crate) fn replied(&self, object: &Arc<Object>) {
        let mut inner = self.inner.lock();
        if object.version() <= inner.position || inner.discredited_until.is_some() {
            return;
        }
        inner.newest_reply = inner.newest_reply.max(object.version());
        if self.scope.selector.matches(object) {
            inner.put(&self.scope.trim(object.clone()));
        } else {
            inner.remove_up_to(object.key(), object.version());
            inner.bury(object, None);
        }
    }

    /// A reply showed that this object no longer exists.
    pub(crate) fn replied_gone(&self, object: &Object) {
        let mut inner = self.inner.lock();
        let same = inner.objects.get(object.key()).filter(|cached| cached.uid() == object.uid()).cloned();
        let newest = same.as_deref().filter(|cached| cached.version() > object.version()).unwrap_or(object);
        inner.remove_up_to(object.key(), newest.version());
        inner.bury(newest, Some(object.uid().into()));
    }

    /// One object, without subscribing and whatever the watch's health.
    pub(crate) fn peek(&self, key: &Key) -> Option<Arc<Object>> {
        self.inner.lock().objects.get(key).cloned()
    }

    pub(crate) fn lost_child_of(&self, owner: &str) -> bool {
        self.inner
            .lock()
            .child_deleted_at
            .get(owner)
            .is_some_and(|since| since.elapsed() < OWNER_RECHECK_WINDOW)
    }

    /// Answers a query and subscribes `reader` to it in one step, so that no change falls in between.
    pub(crate) fn read(
        self: &Arc<Self>,
        filter: &Arc<Filter>,
        reader: Option<&Arc<dyn Wake>>,
    ) -> (Result<Vec<Arc<Object>>, ReadError>, Option<Subscription>) {
        let mut inner = self.inner.lock();
        let subscription = reader.map(|reader| {
            let token = inner.token();
            inner.subscriptions.add(filter, token, reader.clone());
            Subscription { store: self.clone(), filter: Some(filter.clone()), token }
        });
        let answer = match self.obstacle() {
            None => Ok(inner.objects.matching(filter)),
            Some(reason) => Err(ReadError::Unavailable(reason)),
        };
        (answer, subscription)
    }

    /// Calls `existing` for each object now, and `listener` for each change from then on.
    pub(crate) fn listen(self: &Arc<Self>, existing: impl Fn(&Object), listener: Listener) -> Subscription {
        let mut inner = self.inner.lock();
        inner.objects.iter().for_each(|object| existing(object));
        let token = inner.token();
        inner.listeners.insert(token, listener);
        Subscription { store: self.clone(), filter: None, token }
    }
}

impl Inner {
    fn token(&mut self) -> u64 {
        self.tokens += 1;
        self.tokens
    }

    /// Whether a list at `version` has an object in a state that it had left by then, and before the list began.
    fn is_contradicted_by(&self, page: &[Object], version: u64) -> bool {
        page.iter().any(|listed| match (self.objects.get(listed.key()), self.tombstones.get(listed.key())) {
            (Some(cached), _) => (listed.version() + 1..=version).contains(&cached.version()),
            (None, Some(stone)) => stone.round < self.round && stone.buries(listed),
            (None, None) => listed.version() <= self.position,
        })
    }

    fn put(&mut self, object: &Arc<Object>) {
        let (key, version) = (object.key(), object.version());
        // A CRD's defaults are added on reading, so one version can have two forms.
        let is_known = self.objects.get(key).is_some_and(|cached| {
            cached.version() > version || (cached.version() == version && cached.text() == object.text())
        });
        if !is_known && !self.tombstones.get(key).is_some_and(|stone| stone.buries(object)) {
            self.set(key, Some(object));
        }
    }

    fn remove_up_to(&mut self, key: &Key, version: u64) {
        if self.objects.get(key).is_some_and(|cached| cached.version() <= version) {
            self.set(key, None);
        }
    }

    fn retain(&mut self, keep: impl Fn(&Object) -> bool) {
        let dropped: Vec<_> = self.objects.iter().filter(|object| !keep(object)).cloned().collect();
        dropped.iter().for_each(|object| self.set(object.key(), None));
    }

    fn bury(&mut self, object: &Object, uid: Option<Box<str>>) {
        let (version, round) = (object.version(), self.round);
        let stone =
            self.tombstones.entry(object.key().clone()).or_insert(Tombstone { version, uid: None, round });
        if version >= stone.version {
            *stone = Tombstone { version, uid: uid.or(stone.uid.take()), round };
        } else if stone.uid.is_none() {
            (stone.uid, stone.round) = (uid, round);
        }
    }

    fn set(&mut self, key: &Key, new: Option<&Arc<Object>>) {
        let old = self.objects.set(key, new);
        let (old, new) = (old.as_deref(), new.map(|new| &**new));
        if let Some(owner) = old.filter(|_| new.is_none()).and_then(Object::controller) {
            // Sweeping only when full, and then making room, keeps the cost of an insertion constant.
            if self.child_deleted_at.len() == self.child_deleted_at.capacity() {
                self.child_deleted_at.retain(|_, since| since.elapsed() < OWNER_RECHECK_WINDOW);
                self.child_deleted_at.reserve(self.child_deleted_at.len());
            }
            self.child_deleted_at.insert(owner.into(), Instant::now());
        }
        self.listeners.values().for_each(|listener| listener(old, new));
        self.subscriptions.changed(&self.kind, key, old, new);
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut inner = self.store.inner.lock();
        match &self.filter {
            Some(filter) => inner.subscriptions.remove(filter, self.token),
            None => drop(inner.listeners.remove(&self.token)),
        }
    }
}
