//! What the stores of one cluster know together: whether it has gone back in time.
//!
//! After etcd is restored from a backup, every cached object may be from a history that no longer exists. One kind's
//! watch finds out first. Were the others to go on, their lost values would be written over what was restored.

use std::sync::{
    Arc, Weak,
    atomic::{AtomicU64, Ordering},
};

use parking_lot::Mutex;

use super::Store;

#[derive(Default)]
pub(crate) struct History {
    stores: Mutex<Vec<Weak<Store>>>,
    /// How often the cluster has gone back.
    epoch: AtomicU64,
}

impl History {
    pub(super) fn join(&self, store: &Arc<Store>) {
        let mut stores = self.stores.lock();
        stores.retain(|store| store.strong_count() > 0);
        stores.push(Arc::downgrade(store));
    }

    pub(crate) fn epoch(&self) -> u64 {
        self.epoch.load(Ordering::SeqCst)
    }

    /// Makes every store unavailable until it has listed again. No store may be locked.
    pub(super) fn rewind(&self, witness: &Store) {
        tracing::warn!(kind = %witness.scope().of, "the cluster went back in time");
        let stores: Vec<_> = self.stores.lock().iter().filter_map(Weak::upgrade).collect();
        stores.iter().for_each(|store| store.discredit());
        // Afterwards, so that a pass which sees the new epoch cannot also see a store that is still trusted.
        self.epoch.fetch_add(1, Ordering::SeqCst);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use serde_json::json;
    use tenon_model::{Key, Object, Type};

    use super::{super::Scope, *};

    fn object(name: &str, version: u64) -> Object {
        let text = json!({"metadata": {"name": name, "uid": name, "resourceVersion": version.to_string()}});
        Object::parse(&text.to_string(), &Type::new("v1", "Pod")).unwrap()
    }

    /// Does what a watch would: lists until no more is wanted.
    fn list(store: &Store, version: u64, objects: &[(&str, u64)]) {
        loop {
            let (mark, mut seen) = (store.mark(), HashSet::new());
            store.listed(
                objects.iter().map(|(name, version)| object(name, *version)).collect(),
                version,
                &mut seen,
            );
            store.list_ended(version, &seen);
            store.list_done(mark);
            store.set_synced(true);
            if !store.is_discredited() {
                return;
            }
        }
    }

    /// Two stores at version 20. In the first, `gone` was deleted and `ours` was written since.
    fn stores() -> [Arc<Store>; 2] {
        let history = Arc::<History>::default();
        let scope = Scope::new(Type::new("v1", "Pod"), None, Default::default());
        let stores = [(); 2].map(|()| Store::new(scope.clone(), history.clone()));
        stores.iter().for_each(|store| list(store, 20, &[("a", 15), ("gone", 5)]));
        stores[0].replied_gone(&object("gone", 5));
        stores[0].replied(&object("ours", 25).into());
        stores
    }

    #[test]
    fn a_list_that_contradicts_the_cache_is_the_truth_and_stops_the_other_watches() {
        let cases: [(u64, &[(&str, u64)]); 4] = [
            (22, &[("a", 15)]),
            (1000, &[("a", 12), ("ours", 25)]),
            (1000, &[("a", 15), ("gone", 5)]),
            (1000, &[("a", 15), ("unheard-of", 7)]),
        ];
        for (version, objects) in cases {
            let [first, second] = stores();
            list(&first, version, objects);
            let mut cached: Vec<_> = first.all().iter().map(|it| (it.key().clone(), it.version())).collect();
            cached.sort();
            assert_eq!(
                cached,
                Vec::from_iter(objects.iter().map(|(name, version)| (Key::from(*name), *version)))
            );
            assert_eq!((first.obstacle(), second.obstacle().is_some()), (None, true), "{objects:?}");

            list(&second, version, &[("a", 3)]);
            assert_eq!((second.obstacle(), second.peek(&"a".into()).unwrap().version()), (None, 3));
            assert_eq!((first.obstacle(), first.history().epoch()), (None, 1));
        }
    }

    #[test]
    fn ordinary_progress_is_no_restore_but_a_lower_current_version_is() {
        let [first, _second] = stores();
        list(&first, 30, &[("a", 28), ("new", 29), ("ours", 25)]);
        first.mark();
        first.cluster_is_at(30);
        assert_eq!(first.history().epoch(), 0);
        first.cluster_is_at(29);
        assert_eq!(first.history().epoch(), 1);
    }
}
