//! One watch's objects, with an index for each facet that queries compare.

use std::{
    borrow::Borrow,
    collections::{BTreeSet, HashMap, HashSet},
    hash::{Hash, Hasher},
    sync::Arc,
};

use tenon_model::{Facet, Filter, Key, Object};

/// Guests choose the facets, and each index costs memory and time on every change. Further ones are scanned.
const MAX_INDEXES: usize = 16;

type Index = HashMap<Box<str>, BTreeSet<Key>>;

/// An object that is found by its key.
struct Keyed(Arc<Object>);

impl Borrow<Key> for Keyed {
    fn borrow(&self) -> &Key {
        self.0.key()
    }
}

impl Hash for Keyed {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.key().hash(state);
    }
}

impl PartialEq for Keyed {
    fn eq(&self, other: &Self) -> bool {
        self.0.key() == other.0.key()
    }
}

impl Eq for Keyed {}

#[derive(Default)]
pub(super) struct Objects {
    by_key: HashSet<Keyed>,
    /// For lists. A change to an object leaves it alone, and so costs the same in a cache of any size.
    order: BTreeSet<Key>,
    indexes: HashMap<Facet, Index>,
    bytes: usize,
}

impl Objects {
    pub(super) fn get(&self, key: &Key) -> Option<&Arc<Object>> {
        self.by_key.get(key).map(|Keyed(object)| object)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.order.iter().filter_map(|key| self.get(key))
    }

    pub(super) fn size(&self) -> (usize, usize) {
        (self.by_key.len(), self.bytes)
    }

    /// Stores or removes an object, and returns the one before.
    pub(super) fn set(&mut self, key: &Key, new: Option<&Arc<Object>>) -> Option<Arc<Object>> {
        let old = match new {
            Some(new) => self.by_key.replace(Keyed(new.clone())),
            None => self.by_key.take(key),
        };
        let old = old.map(|Keyed(object)| object);
        match (&old, new) {
            (None, Some(_)) => drop(self.order.insert(key.clone())),
            (Some(_), None) => drop(self.order.remove(key)),
            _ => {}
        }
        let [freed, taken] = [old.as_ref(), new].map(|object| object.map_or(0, |object| object.text().len()));
        self.bytes = self.bytes + taken - freed;
        for (facet, index) in &mut self.indexes {
            let [was, is] = [old.as_ref(), new].map(|object| facet.of(object?));
            if was == is {
                continue;
            }
            if let Some(was) = was
                && index.get_mut(&*was).is_some_and(|keys| keys.remove(key) && keys.is_empty())
            {
                index.remove(&*was);
            }
            if let Some(is) = is {
                index.entry(is.into()).or_default().insert(key.clone());
            }
        }
        old
    }

    /// The objects that match, sorted by key.
    pub(super) fn matching(&mut self, filter: &Filter) -> Vec<Arc<Object>> {
        if let Some(name) = &filter.name {
            let key = Key { namespace: filter.namespace.clone(), name: name.clone() };
            return self.get(&key).filter(|object| filter.matches(object)).cloned().into_iter().collect();
        }
        filter.equalities().for_each(|(facet, _)| self.ensure_index(facet));
        let none = BTreeSet::new();
        let buckets = filter.equalities().filter_map(|(facet, value)| {
            self.indexes.get(&facet).map(|index| index.get(value).unwrap_or(&none))
        });
        let first = Key { namespace: filter.namespace.clone(), name: "".into() };
        let keys = buckets.min_by_key(|keys| keys.len()).unwrap_or(&self.order).range(first..);
        let keys = keys.take_while(|key| filter.namespace.is_none() || key.namespace == filter.namespace);
        keys.filter_map(|key| self.get(key)).filter(|object| filter.matches(object)).cloned().collect()
    }

    fn ensure_index(&mut self, facet: Facet) {
        if self.indexes.contains_key(&facet)
            || (self.indexes.len() >= MAX_INDEXES && facet != Facet::Controller)
        {
            return;
        }
        let mut index = Index::new();
        for Keyed(object) in &self.by_key {
            if let Some(value) = facet.of(object) {
                index.entry(value.into()).or_default().insert(object.key().clone());
            }
        }
        self.indexes.insert(facet, index);
    }
}
