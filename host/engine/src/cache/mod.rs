//! The objects that policies read, shared between them and kept current by watches and by replies.

mod authorship;
mod history;
mod objects;
mod reflector;
mod store;
mod subscriptions;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, sync::Arc};

pub(crate) use authorship::Authorship;
pub(crate) use history::History;
use parking_lot::Mutex;
pub use reflector::Reflector;
pub(crate) use store::{Health, Subscription};
pub use store::{Scope, Store};
use tenon_model::{Key, Object, Type};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::Cluster;

/// Every open watch of a host.
#[derive(Default)]
pub struct Cache {
    watches: Mutex<HashMap<Type, Vec<Shared>>>,
    pub(crate) authorship: Authorship,
}

struct Shared {
    store: Arc<Store>,
    users: Vec<Arc<dyn Cluster>>,
    /// The first of those, whom the watch is to run as.
    runner: watch::Sender<Arc<dyn Cluster>>,
    _task: AbortOnDropHandle<()>,
    /// Whether others may join it.
    is_open: bool,
}

/// What the watches of one type hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Usage {
    /// The type.
    pub of: Type,
    /// Its open watches.
    pub watches: usize,
    /// Their objects.
    pub objects: usize,
    /// The size of those as JSON.
    pub bytes: usize,
}

/// Keeps a watch open.
pub(crate) struct Watch {
    cache: Arc<Cache>,
    user: Arc<dyn Cluster>,
    pub(crate) store: Arc<Store>,
}

impl Watch {
    /// Stands for this watch with another store, and keeps nothing open.
    pub(crate) fn with_store(&self, store: Arc<Store>) -> Self {
        Self { cache: Arc::default(), user: self.user.clone(), store }
    }
}

impl Shared {
    fn open(user: &Arc<dyn Cluster>, store: Arc<Store>, is_open: bool) -> Self {
        let (runner, mut wanted) = watch::channel(user.clone());
        let (mut user, fed) = (user.clone(), store.clone());
        let mut feeding = user.clone().watch(fed.clone());
        let task = tokio::spawn(async move {
            loop {
                user = tokio::select! {
                    biased;
                    Some(next) = successor(&user, &mut wanted, &fed) => next,
                    () = feeding => return,
                };
                feeding = user.clone().watch(fed.clone());
            }
        });
        Self { store, users: Vec::new(), runner, _task: AbortOnDropHandle::new(task), is_open }
    }
}

/// Waits until a watch that runs as `user` has to be opened again, and says as whom.
///
/// An identity that has left may be about to lose its rights. With the same identity, as after most swaps, changes
/// would only go unseen while the new watch opens. So the old one runs on until it fails, which is for its heir to see.
async fn successor(
    user: &Arc<dyn Cluster>,
    wanted: &mut watch::Receiver<Arc<dyn Cluster>>,
    store: &Store,
) -> Option<Arc<dyn Cluster>> {
    let mut health = store.health();
    loop {
        let (next, is_synced) =
            (wanted.borrow_and_update().clone(), *health.borrow_and_update() == Health::Synced);
        if next.acts_as() != user.acts_as() || !(is_synced || Arc::ptr_eq(&next, user)) {
            return Some(next);
        }
        tokio::select! {
            changed = wanted.changed() => changed.ok()?,
            changed = health.changed() => changed.ok()?,
        }
    }
}

impl Cache {
    /// What is cached, by type.
    pub fn usage(&self) -> Vec<Usage> {
        let watches = self.watches.lock();
        let usage = |(of, same_type): (&Type, &Vec<Shared>)| {
            let sizes = same_type.iter().map(|shared| shared.store.size());
            let (objects, bytes) = sizes.fold((0, 0), |sum, size| (sum.0 + size.0, sum.1 + size.1));
            Usage { of: of.clone(), watches: same_type.len(), objects, bytes }
        };
        watches.iter().filter(|(_, same_type)| !same_type.is_empty()).map(usage).collect()
    }

    /// Opens a watch. With `share`, the caller vouches that `user` may list and watch this scope, and joins
    /// the watch of others for whom the same was vouched.
    pub(crate) fn watch(self: &Arc<Self>, user: &Arc<dyn Cluster>, scope: Scope, share: bool) -> Watch {
        let mut watches = self.watches.lock();
        let sibling = watches.values().flatten().find(|shared| shared.users[0].id() == user.id());
        let history = sibling.map(|shared| shared.store.history().clone()).unwrap_or_default();
        let same_type = watches.entry(scope.of.clone()).or_default();
        let is_same = |shared: &Shared| {
            share && shared.is_open && *shared.store.scope() == scope && shared.users[0].id() == user.id()
        };
        let index = same_type.iter().position(is_same).unwrap_or(same_type.len());
        if index == same_type.len() {
            same_type.push(Shared::open(user, Store::new(scope, history), share));
        }
        same_type[index].users.push(user.clone());
        Watch { cache: self.clone(), user: user.clone(), store: same_type[index].store.clone() }
    }

    /// The stores that could hold this object, and may be told what `cluster` learns of it.
    pub(crate) fn matching_stores(&self, cluster: &dyn Cluster, of: &Type, key: &Key) -> MatchingStores {
        let watches = self.watches.lock();
        // Nobody has vouched for the user of a watch of its own, so it must not see what others wrote.
        let here = watches.get(of).into_iter().flatten().filter(|Shared { users, is_open, .. }| {
            users[0].id() == cluster.id() && (*is_open || users[0].acts_as() == cluster.acts_as())
        });
        let stores: Vec<_> =
            here.map(|shared| &shared.store).filter(|store| store.scope().covers(key)).cloned().collect();
        drop(watches);
        let newest = stores.iter().filter_map(|store| store.peek(key)).max_by_key(|object| object.version());
        MatchingStores { stores, newest }
    }
}

/// The stores that a reply must reach, and the newest version that they hold.
pub(crate) struct MatchingStores {
    stores: Vec<Arc<Store>>,
    newest: Option<Arc<Object>>,
}

impl MatchingStores {
    /// These stores, with what was known before the request. An object cached since may be a later one.
    pub(crate) fn since(self, before: Self) -> Self {
        Self { newest: before.newest, ..self }
    }

    pub(crate) fn any_synced(&self) -> bool {
        self.stores.iter().any(|store| *store.health().borrow() == Health::Synced)
    }

    /// Whether an object that this owner controlled has lately left one of the stores.
    pub(crate) fn lost_child_of(&self, owner: &str) -> bool {
        self.stores.iter().any(|store| store.lost_child_of(owner))
    }

    pub(crate) fn put(&self, object: &Arc<Object>) {
        if self.newest.as_ref().is_some_and(|newest| object.version() < newest.version()) {
            self.stores.first().inspect(|store| store.went_back());
        }
        self.stores.iter().for_each(|store| store.replied(object));
    }

    /// The name is free, so whatever was known under it before the request is gone.
    pub(crate) fn remove(&self, known: Option<&Arc<Object>>) {
        if let Some(gone) = self.newest.iter().chain(known).max_by_key(|object| object.version()) {
            self.stores.iter().for_each(|store| store.replied_gone(gone));
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut watches = self.cache.watches.lock();
        let Some(same_type) = watches.get_mut(&self.store.scope().of) else { return };
        same_type.retain_mut(|shared| {
            if !Arc::ptr_eq(&shared.store, &self.store) {
                return true;
            }
            if let Some(index) = shared.users.iter().rposition(|user| Arc::ptr_eq(user, &self.user)) {
                shared.users.remove(index);
                if let Some(first) = shared.users.first() {
                    shared.runner.send_replace(first.clone());
                }
            }
            !shared.users.is_empty()
        });
    }
}
