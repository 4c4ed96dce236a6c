//! A module with its grant, bound to the watches that it reads.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tenon_model::{Grant, Guest, Key, Limits, Object, Source, Type};

use crate::{
    Cache, Cluster, Egress, Observer, Scope, Store,
    cache::{Health, Watch},
};

/// How often to look for a required kind that is not installed.
const DISCOVERY_INTERVAL: Duration = Duration::from_secs(1);

/// Everything that goes into a revision.
#[derive(Clone)]
pub struct Spec {
    /// The code.
    pub module: Arc<dyn Guest>,
    /// What it may see and do. Its `clusters` name the `members`.
    pub grant: Arc<Grant>,
    /// The bounds on each pass.
    pub limits: Limits,
    /// Passes at once. The module's own limit applies too.
    pub concurrency: usize,
    /// Deletions and evictions beyond this many wait. `None` for no limit.
    pub deletes_per_minute: Option<u32>,
    /// Plan, but write nothing.
    pub dry_run: bool,
    /// Cache whole objects even where a kind names its fields, as a forecast needs. Passes are shown the same.
    pub keeps_whole_objects: bool,
    /// The policy's own cluster.
    pub cluster: Arc<dyn Cluster>,
    /// Its member clusters, by name.
    pub members: HashMap<String, Arc<dyn Cluster>>,
    /// Where its HTTP calls go. `None` denies them all.
    pub egress: Option<Arc<dyn Egress>>,
    /// Kinds that `cluster` is not known to be allowed to read. Each gets a watch of its own, so that the
    /// API server decides.
    pub unshared: Vec<Type>,
    /// Who is told of each pass.
    pub observers: Vec<Arc<dyn Observer>>,
}

impl Spec {
    /// Passes at once, unless a policy says otherwise.
    pub const DEFAULT_CONCURRENCY: usize = 16;

    /// A revision that writes, with default limits and nothing outside its own cluster.
    pub fn new(module: impl Guest + 'static, grant: Grant, cluster: Arc<dyn Cluster>) -> Self {
        Self {
            module: Arc::new(module),
            limits: Limits::of(&grant.manifest),
            grant: Arc::new(grant),
            concurrency: Self::DEFAULT_CONCURRENCY,
            deletes_per_minute: None,
            dry_run: false,
            keeps_whole_objects: false,
            cluster,
            members: HashMap::new(),
            egress: None,
            unshared: Vec::new(),
            observers: Vec::new(),
        }
    }
}

/// Why a revision's watches are not in sync.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NotSynced(String);

/// A [`Spec`] whose watches are open.
pub struct Revision {
    pub(crate) spec: Spec,
    /// One watch for each of the policy's namespaces, in order, or one for all.
    watches: Arc<HashMap<Source, Vec<Watch>>>,
    /// By position in the manifest. `None` for an optional kind that was missing at the start.
    namespaced: Vec<Option<bool>>,
}

impl Revision {
    /// Opens the watches and waits until they are in sync, telling `waiting` of each new obstacle.
    ///
    /// That can take for ever: a required kind may never be installed. Drop the future to give up.
    pub async fn prepare(cache: &Arc<Cache>, spec: Spec, mut waiting: impl FnMut(&str) + Send) -> Self {
        let mut told = String::new();
        let mut tell = |reason: &str| {
            if told != reason {
                waiting(reason);
                told = reason.into();
            }
        };
        let (mut watches, mut namespaced) = (HashMap::new(), Vec::new());
        for (index, kind) in spec.grant.manifest.kinds.iter().enumerate() {
            let of = kind.of();
            namespaced.push(loop {
                match spec.cluster.is_namespaced(&of).await {
                    Ok(found) if found.is_some() || kind.optional => break found,
                    Err(_) if kind.optional => break None,
                    Ok(_) => tell(&format!("{of} is not installed")),
                    Err(error) => tell(&format!("cannot look up {of}: {error}")),
                }
                tokio::time::sleep(DISCOVERY_INTERVAL).await;
            });
            if !kind.is_readable() {
                continue;
            }
            let mut namespaces: Vec<_> =
                spec.grant.namespaces.iter().map(|name| Some(name.as_str().into())).collect();
            if namespaces.is_empty() || namespaced[index] == Some(false) {
                namespaces = vec![None];
            }
            let members = spec.members.iter().filter(|_| kind.members);
            let members = members.map(|(name, cluster)| (Some(name.as_str().into()), cluster));
            for (name, cluster) in members.chain([(None, &spec.cluster)]) {
                let fields = kind.fields.as_ref().filter(|_| !spec.keeps_whole_objects).map(|it| &it.kept);
                let scope = |namespace| Scope {
                    fields: fields.cloned(),
                    ..Scope::new(of.clone(), namespace, kind.selector.clone())
                };
                let is_shared = name.is_some() || !spec.unshared.contains(&of);
                let opened = namespaces
                    .iter()
                    .map(|namespace| cache.watch(cluster, scope(namespace.clone()), is_shared));
                watches.insert(Source { cluster: name, kind: index }, opened.collect::<Vec<_>>());
            }
        }
        let revision = Self { spec, watches: Arc::new(watches), namespaced };
        // Kinds that need not be there still get one attempt, so that a first pass does not fail for nothing.
        for watch in revision.watches.values().flatten() {
            let _store_outlives_this =
                watch.store.health().wait_for(|health| *health != Health::Starting).await.map(drop);
        }
        revision.until_synced(tell).await;
        revision
    }

    /// Like [`Self::prepare`], but gives up at the first obstacle, and names it.
    pub async fn try_prepare(cache: &Arc<Cache>, spec: Spec) -> Result<Self, NotSynced> {
        let (report, mut obstacles) = tokio::sync::mpsc::unbounded_channel();
        tokio::select! {
            revision = Self::prepare(cache, spec, |reason| drop(report.send(reason.to_owned()))) => Ok(revision),
            Some(reason) = obstacles.recv() => Err(NotSynced(reason)),
        }
    }

    /// Waits until the cache holds everything that happened before this call, such as the writes of another
    /// host. Kinds that are unavailable meanwhile catch up before they are read again.
    pub async fn catch_up(&self) {
        futures::future::join_all(self.watches.values().flatten().map(|watch| watch.store.catch_up())).await;
    }

    /// Why a required kind is not in sync, if one is not.
    pub fn obstacle(&self) -> Option<String> {
        self.required().find_map(|store| store.obstacle())
    }

    /// The same revision, on the same watches, as a dry run.
    pub fn as_dry_run(&self) -> Self {
        let spec = Spec { dry_run: true, ..self.spec.clone() };
        Self { spec, watches: self.watches.clone(), namespaced: self.namespaced.clone() }
    }

    /// The same revision as a dry run, on the stores that `replace` gives for its own.
    pub(crate) fn on_stores(&self, mut replace: impl FnMut(&Source, &Arc<Store>) -> Arc<Store>) -> Self {
        let watches = self.watches.iter().map(|(source, watches)| {
            (
                source.clone(),
                watches.iter().map(|watch| watch.with_store(replace(source, &watch.store))).collect(),
            )
        });
        Self { watches: Arc::new(watches.collect()), ..self.as_dry_run() }
    }

    /// What it was made from.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// The stores of the required kinds of the policy's own cluster.
    fn required(&self) -> impl Iterator<Item = &Arc<Store>> {
        let is_required =
            |source: &Source| source.cluster.is_none() && !self.spec.grant.kind(source).optional;
        let watches = self.watches.iter().filter(move |(source, _)| is_required(source));
        watches.flat_map(|(_, watches)| watches).map(|watch| &watch.store)
    }

    /// Whether every required kind is in sync.
    pub fn is_synced(&self) -> bool {
        self.required().all(|store| *store.health().borrow() == Health::Synced)
    }

    /// A number that changes when one of its clusters goes back in time. `None` until it has caught up with that.
    pub(crate) fn epoch(&self) -> Option<u64> {
        let epoch = self.watches.values().flatten().map(|watch| watch.store.history().epoch()).sum();
        (!self.required().any(|store| store.is_discredited())).then_some(epoch)
    }

    /// Waits until [`Self::is_synced`].
    pub(crate) async fn until_synced(&self, mut waiting: impl FnMut(&str)) {
        for mut health in self.required().map(|store| store.health()).collect::<Vec<_>>() {
            loop {
                match &*health.borrow_and_update() {
                    Health::Synced => break,
                    Health::Starting => {}
                    Health::Unavailable(reason) => waiting(reason),
                }
                let _store_outlives_this = health.changed().await;
            }
        }
    }

    pub(crate) fn cluster(&self, source: &Source) -> &Arc<dyn Cluster> {
        source.cluster.as_deref().and_then(|name| self.spec.members.get(name)).unwrap_or(&self.spec.cluster)
    }

    pub(crate) fn is_namespaced(&self, source: &Source) -> Option<bool> {
        let at_start = self.namespaced[source.kind];
        // A CRD may be made anew with another scope. A watch of everything must not follow it into namespaces
        // that are not the policy's.
        let is_pinned = at_start == Some(false) && !self.spec.grant.namespaces.is_empty();
        let watch = self.watches.get(source).and_then(|watches| watches.first()).filter(|_| !is_pinned);
        watch.and_then(|watch| watch.store.is_namespaced()).or(at_start)
    }

    /// The stores that hold a source's objects in `namespace`, or in all.
    pub(crate) fn stores<'a>(
        &'a self,
        source: &Source,
        namespace: Option<&'a Arc<str>>,
    ) -> impl Iterator<Item = &'a Arc<Store>> + use<'a> {
        // A kind that was missing at the start and is cluster-scoped has several watches of the same objects.
        let distinct = if self.is_namespaced(source) == Some(false) { 1 } else { usize::MAX };
        let stores = self.watches.get(source).into_iter().flatten().take(distinct).map(|watch| &watch.store);
        stores.filter(move |store| {
            store.scope().namespace.as_ref().zip(namespace).is_none_or(|(watched, wanted)| watched == wanted)
        })
    }

    pub(crate) fn peek(&self, source: &Source, key: &Key) -> Option<Arc<Object>> {
        self.stores(source, key.namespace.as_ref()).find_map(|store| store.peek(key))
    }
}
