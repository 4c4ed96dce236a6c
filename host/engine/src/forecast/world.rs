//! The private copy of the cluster, and how it differs from the real one.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;
use tenon_model::{
    Definition, Key, Object, Source, Type,
    write::{ApiError, Reason},
};
use tenon_preview::{Consequences, Reference};

use super::collector::Dependents;
use crate::{Cluster, Revision, Store, queue::Job};

/// Snapshots of stores, each with its member cluster.
#[derive(Default)]
pub(super) struct Stores(Vec<(Option<Arc<str>>, Arc<Store>)>);

pub(super) struct World {
    pub(super) stores: Stores,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    /// The objects that have been looked at in order to be written.
    pub(super) entries: BTreeMap<Reference, Entry>,
    /// Made at the first deletion.
    pub(super) dependents: Option<Dependents>,
    /// Counts the objects that were written for the first time.
    pub(super) written: usize,
    /// The kinds, in lower case, of the changed objects that have each name.
    kinds: HashMap<Key, HashSet<String>>,
    /// The kinds of which an object was deleted, once with its namespace and once without.
    freed: HashSet<(Type, Option<Arc<str>>)>,
    has_new_definition: bool,
}

/// One name, and what has become of the objects that had it.
#[derive(Default)]
pub(super) struct Entry {
    /// As the API server has it.
    pub(super) live: Option<Arc<Object>>,
    /// What changes are measured from.
    pub(super) start: Option<Arc<Object>>,
    pub(super) now: Option<Arc<Object>>,
    /// The last version of an object that was made and then deleted.
    pub(super) passing: Option<Arc<Object>>,
    /// Those that go with the last dry run, or with `live`. `None` until they are needed.
    pub(super) managed_fields: Option<Value>,
    /// Nobody could read it, so it is taken to exist and to be empty.
    pub(super) is_unknown: bool,
    /// Dry runs that were made of all its writes together.
    pub(super) combined_runs: usize,
    pub(super) marks: Marks,
}

/// What the writes since `start` have left to say.
#[derive(Default)]
pub(super) struct Marks {
    /// Whose passes wrote it. The change is shown under the first.
    pub(super) authors: Vec<Job>,
    /// Its place among the objects that were written.
    pub(super) order: usize,
    pub(super) is_evicted: bool,
    /// Its status is the policy's doing, and not the API server's or an assumption.
    pub(super) has_written_status: bool,
    /// Addresses and ports that a dry run made up. The real write gets others.
    pub(super) allocated: Vec<Value>,
    pub(super) consequences: HashMap<Aspect, Consequences>,
}

/// Each of these is a change of its own in the report.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Aspect {
    Content,
    Status,
    Deletion,
}

impl Entry {
    /// Whether the API server's copy is still the forecast's.
    pub(super) fn is_as_live(&self) -> bool {
        is_same(self.now.as_ref(), self.live.as_ref())
    }

    /// Whether the forecast has made the object.
    pub(super) fn is_new(&self) -> bool {
        self.now.as_ref().is_some_and(|now| self.live.as_ref().is_none_or(|live| live.uid() != now.uid()))
    }
}

pub(super) fn is_same(a: Option<&Arc<Object>>, b: Option<&Arc<Object>>) -> bool {
    a.map(Arc::as_ptr) == b.map(Arc::as_ptr)
}

impl Stores {
    /// Two revisions on snapshots of their stores. Where they shared a store, they share its snapshot.
    pub(super) fn snapshot(
        revision: &Revision,
        other: Option<&Revision>,
    ) -> (Self, Arc<Revision>, Option<Arc<Revision>>) {
        let (mut stores, mut made) = (Self::default(), HashMap::new());
        let mut replace = |source: &Source, store: &Arc<Store>| {
            let snapshot = made.entry(Arc::as_ptr(store)).or_insert_with(|| {
                let snapshot = store.snapshot();
                stores.0.push((source.cluster.clone(), snapshot.clone()));
                snapshot
            });
            snapshot.clone()
        };
        let (revision, other) =
            (revision.on_stores(&mut replace), other.map(|it| it.on_stores(&mut replace)));
        (stores, revision.into(), other.map(Arc::new))
    }

    fn holding<'a>(&'a self, at: &'a Reference) -> impl Iterator<Item = &'a Arc<Store>> {
        let stores = self.0.iter().filter(|(cluster, _)| *cluster == at.cluster).map(|(_, store)| store);
        stores.filter(|store| store.scope().of == at.of && store.scope().covers(&at.key))
    }

    pub(super) fn peek(&self, at: &Reference) -> Option<Arc<Object>> {
        self.holding(at).find_map(|store| store.peek(&at.key))
    }

    pub(super) fn definition(&self, at: &Reference) -> Option<Arc<Definition>> {
        self.holding(at).find_map(|store| store.definition())
    }

    pub(super) fn define(&self, of: &Type, definition: &Arc<Definition>) {
        for (_, store) in
            self.0.iter().filter(|(cluster, store)| cluster.is_none() && store.scope().of == *of)
        {
            store.define(definition.clone());
        }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (Reference, Arc<Object>)> {
        self.0.iter().flat_map(|(cluster, store)| {
            store.all().into_iter().map(|object| {
                (
                    Reference {
                        of: store.scope().of.clone(),
                        key: object.key().clone(),
                        cluster: cluster.clone(),
                    },
                    object,
                )
            })
        })
    }

    fn overwrite(&self, at: &Reference, object: Option<&Arc<Object>>) {
        self.holding(at).for_each(|store| store.overwrite(&at.key, object));
    }
}

impl World {
    pub(super) fn new(stores: Stores) -> Self {
        Self { stores, state: Mutex::default() }
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// The entry of an object that a store would hold if it existed, or that has been [found](Self::find).
    pub(super) fn entry<'a>(&self, state: &'a mut State, at: &Reference) -> &'a mut Entry {
        state.entries.entry(at.clone()).or_insert_with(|| Entry::of(self.stores.peek(at)))
    }

    /// Makes sure that an object has an entry, by asking the API server if no store can say whether it exists.
    pub(super) async fn find(&self, cluster: &dyn Cluster, at: &Reference) -> Result<(), ApiError> {
        let is_covered =
            self.stores.holding(at).any(|it| it.scope().selector.is_empty() && it.obstacle().is_none());
        if self.lock().entries.contains_key(at) {
            return Ok(());
        }
        let entry = match self.stores.peek(at) {
            None if !is_covered => match cluster.get(&at.of, &at.key).await {
                Ok(live) => Entry::of(live),
                Err(error) if error.code == 403 => Entry { is_unknown: true, ..Entry::default() },
                Err(error) if error.reason == Reason::NotInstalled && self.lock().has_new_definition => {
                    Entry::default()
                }
                Err(error) => return Err(error),
            },
            live => Entry::of(live),
        };
        self.lock().entries.entry(at.clone()).or_insert(entry);
        Ok(())
    }

    /// Whether a refusal is about something that the forecast has made or deleted, which the API server does not know.
    pub(super) fn may_excuse(&self, at: &Reference, error: &ApiError) -> bool {
        let (message, state, own) = (error.message.to_lowercase(), self.lock(), at.of.kind.to_lowercase());
        let is_freed = |sign, place: Option<Arc<str>>| {
            message.contains(sign) && state.freed.contains(&(at.of.clone(), place))
        };
        let words: Vec<_> = message.split([' ', '"', '/', ':', ',']).collect();
        let is_named = |kind: &String| {
            let rest = |word: &str| word.split('.').next()?.strip_prefix(kind.as_str()).map(String::from);
            *kind != own
                && words.iter().filter_map(|word| rest(word)).any(|rest| ["", "s", "es"].contains(&&*rest))
        };
        let keys = words
            .iter()
            .flat_map(|name| [at.key.namespace.as_deref(), None].map(|place| Key::new(place, name)));
        is_freed("exceeded quota", at.key.namespace.clone())
            || is_freed("already allocated", None)
            || (error.reason == Reason::NotInstalled && state.has_new_definition)
            || (error.code != 422 && keys.filter_map(|key| state.kinds.get(&key)).flatten().any(is_named))
    }

    /// Takes in a newer version of an object that the forecast has not changed.
    pub(super) fn catch_up(&self, at: &Reference, live: Option<Arc<Object>>) -> Option<Arc<Object>> {
        let mut state = self.lock();
        let entry = self.entry(&mut state, at);
        let version = |object: &Option<Arc<Object>>| object.as_deref().map(Object::version);
        if entry.is_as_live() && version(&entry.live) != version(&live) {
            self.stores.overwrite(at, live.as_ref());
            *entry = Entry::of(live);
        }
        entry.now.clone()
    }

    /// Stores an object as its next version, or removes it. `author` is `None` for what the policy does not do.
    pub(super) fn put(
        &self,
        state: &mut State,
        at: &Reference,
        object: Option<Value>,
        author: Option<&Job>,
    ) -> Result<Option<Arc<Object>>, ApiError> {
        let (order, entry) = (state.written, self.entry(state, at));
        let mut new = None;
        if let Some(mut object) = object {
            let version = entry.now.as_ref().map_or(1, |now| now.version());
            let mut parse = |version: u64| {
                object["metadata"]["resourceVersion"] = version.to_string().into();
                Object::parse(&object.to_string(), &at.of)
                    .map_err(|it| ApiError::new(422, Reason::Invalid, it.to_string()))
            };
            let same = parse(version)?.value();
            if entry.now.as_ref().is_some_and(|now| now.value() == same) {
                return Ok(entry.now.clone());
            }
            new = Some(Arc::new(parse(version + 1)?));
        } else if entry.is_new() {
            entry.passing = entry.now.clone();
        }
        entry.now = new.clone();
        let is_first = author.is_some() && entry.marks.authors.is_empty();
        if let Some(author) = author.filter(|author| !entry.marks.authors.contains(author)) {
            entry.marks.authors.push(author.clone());
        }
        if is_first {
            entry.marks.order = order;
            state.written += 1;
        }
        state.kinds.entry(at.key.clone()).or_default().insert(at.of.kind.to_lowercase());
        state.has_new_definition |= at.of.kind == "CustomResourceDefinition";
        if new.is_none() {
            state.freed.extend([at.key.namespace.clone(), None].map(|place| (at.of.clone(), place)));
        }
        if let Some((dependents, object)) = state.dependents.as_mut().zip(new.as_ref()) {
            dependents.add(at, object);
        }
        self.stores.overwrite(at, new.as_ref());
        Ok(new)
    }

    /// Measures further changes from how things stand.
    pub(super) fn rebase(&self) {
        for entry in self.lock().entries.values_mut() {
            (entry.start, entry.passing, entry.marks) = (entry.now.clone(), None, Marks::default());
        }
    }
}

impl Entry {
    fn of(live: Option<Arc<Object>>) -> Self {
        Self { start: live.clone(), now: live.clone(), live, ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_refusal_is_excused_only_by_a_planned_write_to_what_it_names() {
        let at = |kind, key: &str| Reference { of: Type::new("v1", kind), key: key.into(), cluster: None };
        let world = World::new(Stores::default());
        for (kind, key, is_made) in [
            ("Service", "a/web", true),
            ("ServiceAccount", "a/run", true),
            ("Namespace", "new", true),
            ("Pod", "b/old", false),
        ] {
            let object = is_made.then(|| json!({"metadata": Key::from(key)}));
            world.put(&mut world.lock(), &at(kind, key), object, None).unwrap();
        }
        for (key, message, expected) in [
            ("a/web", r#"pods "web" is forbidden: serviceaccount "run" not found"#, true),
            ("a/web", r#"pods "web" is forbidden: serviceaccount "other" not found"#, false),
            ("new/web", r#"namespaces "new" not found"#, true),
            ("b/web", r#"pods "web" is forbidden: exceeded quota: pods"#, true),
            ("a/web", r#"pods "web" is forbidden: exceeded quota: pods"#, false),
        ] {
            let error = ApiError::new(403, Reason::default(), message);
            assert_eq!(world.may_excuse(&at("Pod", key), &error), expected, "{key}: {message}");
        }
    }
}
