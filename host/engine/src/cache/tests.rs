//! Seeded histories of one kind, told to a store by a lagging watch, by relists and by replies in any order.

use std::{
    collections::{BTreeMap, HashSet, VecDeque},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use fastrand::Rng;
use serde_json::json;
use tenon_model::{Facet, Filter, Key, Object, Projection, Type};

use super::{Scope, Store, Subscription, subscriptions::Subscriptions};
use crate::wakeup::Wake;

const NAMES: [&str; 3] = ["x/a", "x/b", "y/a"];

/// The version of a change, and what the name held afterwards.
type Change = (u64, Option<Arc<Object>>);

enum Reply {
    Object(Arc<Object>),
    /// The version that the request was made for, and the version of the deletion, which the store is not told.
    Gone(Arc<Object>, u64),
}

struct World {
    rng: Rng,
    store: Arc<Store>,
    version: u64,
    history: BTreeMap<Key, Vec<Change>>,
    /// Whether the object went, and its image.
    watch: VecDeque<(bool, Arc<Object>)>,
    replies: Vec<Reply>,
    /// For each name, the cache must show the state at this version or a later one.
    floors: BTreeMap<Key, u64>,
}

fn object(key: &Key, uid: &str, version: u64, rng: &mut Rng) -> Arc<Object> {
    let mut pick = || ["p", "q"][rng.usize(..2)];
    let raw = json!({
        "metadata": {
            "namespace": key.namespace, "name": key.name, "uid": uid, "resourceVersion": version.to_string(),
            "labels": {"watched": pick(), "app": pick()},
            "ownerReferences": [{"uid": pick(), "controller": true}],
        },
        "spec": {"node": pick(), "other": pick()},
    });
    Arc::new(Object::parse(&raw.to_string(), &Type::new("v1", "Pod")).unwrap())
}

fn copy(object: &Object) -> Object {
    Object::parse(object.text(), &Type::new("v1", "Pod")).unwrap()
}

impl World {
    fn new(seed: u64) -> Self {
        let selector = if seed.is_multiple_of(2) { "" } else { "watched=p" }.parse().unwrap();
        let store = Store::new(Scope::new(Type::new("v1", "Pod"), None, selector), Arc::default());
        store.set_synced(true);
        let history = NAMES.iter().map(|name| (Key::from(*name), vec![(0, None)])).collect();
        let (watch, replies, floors) = Default::default();
        Self { rng: Rng::with_seed(seed), store, version: 1, history, watch, replies, floors }
    }

    fn visible(&self, object: &Option<Arc<Object>>) -> Option<Arc<Object>> {
        object.clone().filter(|object| self.store.scope().selector.matches(object))
    }

    fn step(&mut self) {
        match self.rng.usize(..20) {
            0..8 => self.change(),
            8..13 => self.deliver_event(),
            13..19 if !self.replies.is_empty() => self.deliver_reply(),
            19 => self.relist(),
            _ => {}
        }
    }

    fn change(&mut self) {
        let key = Key::from(NAMES[self.rng.usize(..NAMES.len())]);
        self.version += 1;
        let old = self.history[&key].last().unwrap().1.clone();
        let uid = old.as_ref().map_or(format!("u{}", self.version), |old| old.uid().into());
        let stamped = object(&key, &uid, self.version, &mut self.rng);
        let new = (old.is_none() || self.rng.usize(..3) > 0).then(|| stamped.clone());
        match (self.visible(&old), self.visible(&new)) {
            (_, Some(new)) => self.watch.push_back((false, new)),
            (Some(_), None) => self.watch.push_back((true, stamped)),
            (None, None) => {}
        }
        if self.rng.bool() {
            // A delete is made for any version of the object that some pass read.
            let versions = self.history[&key].iter().filter_map(|(_, object)| object.clone());
            let read = self.rng.choice(versions.filter(|object| object.uid() == uid).collect::<Vec<_>>());
            self.replies
                .push(new.clone().map_or_else(|| Reply::Gone(read.unwrap(), self.version), Reply::Object));
        }
        self.history.get_mut(&key).unwrap().push((self.version, new));
    }

    fn raise(&mut self, key: &Key, version: u64) {
        let floor = self.floors.entry(key.clone()).or_default();
        *floor = version.max(*floor);
    }

    fn deliver_event(&mut self) {
        let Some((gone, object)) = self.watch.pop_front() else { return };
        self.raise(object.key(), object.version());
        if gone { self.store.watched_gone(&object) } else { self.store.watched(copy(&object)) }
    }

    fn deliver_reply(&mut self) {
        match self.replies.swap_remove(self.rng.usize(..self.replies.len())) {
            Reply::Object(object) => {
                self.raise(object.key(), object.version());
                self.store.replied(&object);
            }
            Reply::Gone(object, version) => {
                self.raise(object.key(), version);
                self.store.replied_gone(&object);
            }
        }
    }

    /// Takes a snapshot, and delivers it page by page while the world goes on.
    fn relist(&mut self) {
        let (mark, version) = (self.store.mark(), self.version);
        let snapshot: Vec<_> =
            self.history.values().filter_map(|all| self.visible(&all.last().unwrap().1)).collect();
        self.watch.clear();
        let mut seen = HashSet::new();
        for object in snapshot {
            self.change();
            if !self.replies.is_empty() {
                self.deliver_reply();
            }
            self.store.listed(vec![copy(&object)], version, &mut seen);
            self.check_time();
        }
        self.store.list_ended(version, &seen);
        self.store.caught_up(mark);
        NAMES.iter().for_each(|name| self.raise(&Key::from(*name), version));
    }

    /// The cache shows a state that the name really had, no earlier than any it was told of or showed before.
    fn check_time(&mut self) {
        for key in NAMES.map(Key::from) {
            let (all, shown) = (&self.history[&key], self.store.peek(&key));
            let floor = self.floors.get(&key).copied().unwrap_or_default();
            let since = &all[all.iter().rposition(|(version, _)| *version <= floor).unwrap()..];
            let Some((version, _)) = since.iter().find(|(_, state)| self.visible(state) == shown) else {
                panic!("{key} shows {shown:?}, which is older than version {floor}");
            };
            self.raise(&key, *version);
        }
    }

    fn filter(&mut self) -> Arc<Filter> {
        let mut filter = Filter { namespace: self.rng.bool().then(|| "x".into()), ..Filter::default() };
        filter.name = (filter.namespace.is_some() && self.rng.bool()).then(|| "a".into());
        filter.labels = ["", "app=p", "app!=p", "app=q,watched=p"][self.rng.usize(..4)].parse().unwrap();
        for facet in [Facet::Controller, Facet::Field("/spec/node".into())] {
            filter.equals.extend((self.rng.usize(..3) == 0).then(|| (facet, "p".into())));
        }
        filter.fields = self.rng.bool().then(|| Arc::new(Projection::new(["/spec/other"]).unwrap()));
        Arc::new(filter)
    }

    /// The answer by brute force.
    fn answer(&self, filter: &Filter) -> Vec<String> {
        let cached = NAMES.iter().filter_map(|name| self.store.peek(&Key::from(*name)));
        cached
            .filter(|object| filter.matches(object))
            .map(|object| filter.show(&object).into_owned())
            .collect()
    }
}

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(&self, _: crate::Wakeup) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[test]
fn the_cache_never_goes_back_in_time_and_ends_up_current() {
    for seed in 0..600 {
        let mut world = World::new(seed);
        for _ in 0..120 {
            world.step();
            world.check_time();
        }
        while !world.watch.is_empty() {
            world.deliver_event();
        }
        while !world.replies.is_empty() {
            world.deliver_reply();
        }
        assert_eq!(world.store.history().epoch(), 0, "seed {seed}: a race was taken for a restore");
        for (key, all) in &world.history {
            assert_eq!(world.store.peek(key), world.visible(&all.last().unwrap().1), "seed {seed}");
        }
    }
}

#[test]
fn every_change_to_an_answer_wakes_its_reader() {
    let mut wakes = 0;
    for seed in 0..150 {
        let mut world = World::new(seed);
        type Reader = (Arc<Filter>, Vec<String>, Arc<Flag>, Option<Subscription>);
        let mut readers: Vec<Reader> = Vec::new();
        for _ in 0..100 {
            let (filter, flag) = (world.filter(), Arc::new(Flag::default()));
            let (answer, subscription) = world.store.read(&filter, Some(&(flag.clone() as _)));
            let shown: Vec<_> =
                answer.unwrap().iter().map(|object| filter.show(object).into_owned()).collect();
            assert_eq!(shown, world.answer(&filter), "seed {seed}: the indexes disagree with a scan");
            readers.push((filter, shown, flag, subscription));
            if readers.len() > 8 {
                readers.swap_remove(world.rng.usize(..8));
            }
            world.step();
            readers.retain(|(filter, before, flag, _)| {
                let woken = flag.0.load(Ordering::Relaxed);
                assert!(
                    woken || *before == world.answer(filter),
                    "seed {seed}: {filter:?} slept through a change"
                );
                wakes += usize::from(woken);
                !woken
            });
        }
    }
    assert!(wakes > 1_000, "only {wakes} wake-ups were exercised");
}

#[test]
fn a_change_looks_only_at_the_queries_filed_under_it() {
    let mut subscriptions = Subscriptions::default();
    for n in 0..1_000 {
        let labels = format!("app=p,step=s{n}").parse().unwrap();
        let equals = vec![(Facet::Controller, format!("o{n}"))];
        let by_name =
            Filter { namespace: Some("x".into()), name: Some(format!("n{n}").into()), ..Filter::default() };
        for filter in
            [Filter { labels, ..Filter::default() }, Filter { equals, ..Filter::default() }, by_name]
        {
            subscriptions.add(&Arc::new(filter), n, Arc::new(Flag::default()));
        }
    }
    let changed = object(&Key::from("x/n7"), "u", 1, &mut Rng::with_seed(0));
    assert!((1..=2).contains(&subscriptions.candidates(changed.key(), None, Some(&changed)).count()));
}

#[test]
fn tombstones_that_pile_up_call_for_a_list_which_drops_them() {
    let of = Type::new("v1", "Pod");
    let store = Store::new(Scope::new(of.clone(), None, Default::default()), Arc::default());
    let littered = (1..=200).position(|n| {
        let text = json!({"metadata": {"name": format!("p{n}"), "uid": format!("{n}"), "resourceVersion": format!("{n}")}});
        let object = Object::parse(&text.to_string(), &of).unwrap();
        // When the watch is first, nothing later tells of this object again.
        store.watched_gone(&object);
        store.replied_gone(&object);
        store.is_littered()
    });
    assert_eq!(littered, Some(100));
    store.list_done(store.mark());
    assert!(!store.is_littered());
}

#[tokio::test]
async fn a_watch_is_opened_again_for_another_identity_and_for_the_same_only_once_it_fails() {
    let (cache, worlds) = (Arc::<super::Cache>::default(), <[Arc<crate::testing::World>; 3]>::default());
    *worlds[2].account.lock() = Some("other");
    let scope = Scope::new(Type::new("v1", "Pod"), None, Default::default());
    let [first, heir, other] = worlds.clone().map(|it| cache.watch(&(it as _), scope.clone(), true));
    let opened = async || {
        tokio::task::yield_now().await;
        worlds.each_ref().map(|world| world.watches.lock().len())
    };
    drop(first);
    assert_eq!(opened().await, [1, 0, 0]);
    heir.store.set_unavailable("forbidden".into());
    assert_eq!(opened().await, [1, 1, 0]);
    drop(heir);
    assert_eq!(opened().await, [1, 1, 1]);
    assert_eq!(other.store.obstacle(), None);
}
