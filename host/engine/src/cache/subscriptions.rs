//! Who read what: one entry per distinct query, filed so that a change finds its readers without a scan.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use tenon_model::{Facet, Filter, Key, Object};

use super::Wake;
use crate::Wakeup;

/// Something that every object in a query's answer has.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Shelf {
    Name(Key),
    Value(Facet, String),
    /// `None` for all namespaces.
    Namespace(Option<Arc<str>>),
}

struct Entry {
    shelf: Shelf,
    readers: HashMap<u64, Arc<dyn Wake>>,
}

#[derive(Default)]
pub(super) struct Subscriptions {
    entries: HashMap<Arc<Filter>, Entry>,
    shelves: HashMap<Shelf, HashSet<Arc<Filter>>>,
    /// The facets that shelves are in use for, and for how many entries.
    facets: HashMap<Facet, usize>,
}

impl Subscriptions {
    pub(super) fn add(&mut self, filter: &Arc<Filter>, token: u64, reader: Arc<dyn Wake>) {
        if let Some(entry) = self.entries.get_mut(filter) {
            entry.readers.insert(token, reader);
            return;
        }
        let shelf = self.shelf_for(filter);
        if let Shelf::Value(facet, _) = &shelf {
            *self.facets.entry(facet.clone()).or_default() += 1;
        }
        self.shelves.entry(shelf.clone()).or_default().insert(filter.clone());
        self.entries.insert(filter.clone(), Entry { shelf, readers: HashMap::from([(token, reader)]) });
    }

    /// The emptiest shelf that fits, so that a label common to many queries does not gather them all.
    fn shelf_for(&self, filter: &Filter) -> Shelf {
        if let Some(name) = &filter.name {
            return Shelf::Name(Key { namespace: filter.namespace.clone(), name: name.clone() });
        }
        let by_value = filter.equalities().map(|(facet, value)| Shelf::Value(facet, value.into()));
        let by_namespace = filter.namespace.is_some().then(|| Shelf::Namespace(filter.namespace.clone()));
        let emptiest =
            by_value.chain(by_namespace).min_by_key(|shelf| self.shelves.get(shelf).map_or(0, HashSet::len));
        emptiest.unwrap_or(Shelf::Namespace(None))
    }

    pub(super) fn remove(&mut self, filter: &Filter, token: u64) {
        let Some(entry) = self.entries.get_mut(filter) else { return };
        entry.readers.remove(&token);
        if entry.readers.is_empty()
            && let Some(Entry { shelf, .. }) = self.entries.remove(filter)
        {
            if self
                .shelves
                .get_mut(&shelf)
                .is_some_and(|filters| filters.remove(filter) && filters.is_empty())
            {
                self.shelves.remove(&shelf);
            }
            if let Shelf::Value(facet, _) = shelf
                && let Some(count) = self.facets.get_mut(&facet)
            {
                *count -= 1;
                if *count == 0 {
                    self.facets.remove(&facet);
                }
            }
        }
    }

    /// The queries that a change from `old` to `new` could affect.
    pub(super) fn candidates(
        &self,
        key: &Key,
        old: Option<&Object>,
        new: Option<&Object>,
    ) -> impl Iterator<Item = &Arc<Filter>> {
        let mut shelves = vec![Shelf::Name(key.clone()), Shelf::Namespace(None)];
        shelves.extend(key.namespace.is_some().then(|| Shelf::Namespace(key.namespace.clone())));
        for facet in self.facets.keys() {
            let [was, is] = [old, new].map(|object| facet.of(object?));
            let values = was.filter(|was| Some(was) != is.as_ref()).into_iter().chain(is);
            shelves.extend(values.map(|value| Shelf::Value(facet.clone(), value.into_owned())));
        }
        shelves.into_iter().filter_map(|shelf| self.shelves.get(&shelf)).flatten()
    }

    pub(super) fn changed(&self, kind: &Arc<str>, key: &Key, old: Option<&Object>, new: Option<&Object>) {
        let affected = self.candidates(key, old, new).filter(|filter| filter.notices(old, new));
        let readers =
            affected.filter_map(|filter| self.entries.get(filter)).flat_map(|entry| entry.readers.values());
        readers.for_each(|reader| reader.wake(Wakeup::Changed(kind.clone(), key.clone())));
    }

    pub(super) fn wake_all(&self, kind: &Arc<str>) {
        self.entries
            .values()
            .flat_map(|entry| entry.readers.values())
            .for_each(|reader| reader.wake(Wakeup::Watch(kind.clone())));
    }
}
