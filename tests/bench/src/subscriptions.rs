//! The cost of one watch event as subscriptions grow: parsing it, storing it, and queueing its reader.
//!
//! The engine runs in this process and is fed directly, because an API server's share would hide the rest.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use futures::future::{BoxFuture, pending};
use serde_json::json;
use tenon_engine::{Cache, Cluster, Observer, Policy, Report, Revision, Spec, Store};
use tenon_model::{
    Grant, Key, Object, Type,
    write::{ApiError, Reply, Request},
};
use tenon_sandbox::{Config, Module, Sandbox};
use tenon_tests::files;
use tokio::sync::watch;

use crate::{
    report::{median, spread, table, target},
    widgets::widget_name,
};

/// The argument with which this program is the sandbox's compiler.
pub(crate) const COMPILE: &str = "--compile";

const SIZES: [usize; 2] = [1_000, 100_000];
const BATCH: usize = 500;
const BATCHES: usize = 41;

pub(crate) async fn run() -> Result<()> {
    // On a single thread, no pass can start while a batch of events is being timed.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let [few, many] = tokio::task::spawn_blocking(move || runtime.block_on(measure_all())).await??;
    let rows = SIZES.iter().zip([&few, &many]).map(|(size, times)| vec![size.to_string(), spread(times, 1)]);
    table("One event", &["Subscriptions", "Time (µs)"], rows);
    target("the larger over the smaller", Some(median(many) / median(few)), 1.5);
    Ok(())
}

async fn measure_all() -> Result<[Vec<f64>; 2]> {
    let dir = tempfile::tempdir()?;
    let compiler = vec![std::env::current_exe()?.into(), COMPILE.into()];
    let sandbox = Sandbox::new(Config { cache_dir: dir.path().into(), compiler })?;
    let module = sandbox.load(std::fs::read(files::policy("widget")?)?).await?;
    Ok([measure(&module, SIZES[0]).await?, measure(&module, SIZES[1]).await?])
}

/// Each Widget's pass subscribes to its ConfigMap. Returns the mean microseconds of an event, for each batch.
async fn measure(module: &Module, widgets: usize) -> Result<Vec<f64>> {
    let (cluster, cache) =
        (Arc::new(Fed { widgets, stores: watch::Sender::default() }), Arc::new(Cache::default()));
    let passes = Arc::new(Passes(watch::Sender::new(0)));
    let grant = Grant::new("widget", module.manifest().clone(), &json!({}))?;
    let spec = Spec {
        dry_run: true,
        observers: vec![passes.clone()],
        ..Spec::new(module.clone(), grant, cluster.clone())
    };
    let _policy = Policy::start(cache.clone(), Revision::prepare(&cache, spec, |_| {}).await.into());
    let store = cluster.stores.borrow().get("ConfigMap").cloned().context("ConfigMaps are not watched")?;

    let (mut made, mut times) = (passes.0.subscribe(), Vec::new());
    let mut numbers: Vec<_> = (0..widgets).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    for batch in 0..=BATCHES {
        let expected = widgets + batch * BATCH;
        let made = *made.wait_for(|made| *made >= expected).await?;
        ensure!(made == expected, "{made} passes were made, where each event should make one: {expected}");
        rng.shuffle(&mut numbers);
        let events: Vec<_> = numbers[..BATCH].iter().map(|number| text(*number, batch + 2)).collect();
        let started = Instant::now();
        for event in &events {
            store.watched(Object::parse(event, &store.scope().of)?);
        }
        times.push(started.elapsed().as_secs_f64() * 1e6 / BATCH as f64);
    }
    Ok(times.split_off(1))
}

/// A Widget or its ConfigMap: the host minds only the metadata.
fn text(number: usize, version: usize) -> String {
    let uid = format!("00000000-0000-4000-8000-{number:012}");
    let metadata = json!({
        "name": widget_name(number), "namespace": "bench", "uid": uid, "resourceVersion": version.to_string(),
        "creationTimestamp": "2026-01-01T00:00:00Z",
        "ownerReferences": [{"apiVersion": "bench.example.com/v1", "kind": "Widget", "name": widget_name(number), "uid": uid, "controller": true}],
    });
    json!({"metadata": metadata, "spec": {"value": "v"}}).to_string()
}

struct Passes(watch::Sender<usize>);

impl Observer for Passes {
    fn passed(&self, _: &Report<'_>) {
        self.0.send_modify(|passes| *passes += 1);
    }
}

/// A cluster that lists its objects once, and hands over its stores. A dry run asks nothing else of it.
struct Fed {
    widgets: usize,
    stores: watch::Sender<HashMap<String, Arc<Store>>>,
}

type Call<'a, T> = BoxFuture<'a, Result<T, ApiError>>;

impl Cluster for Fed {
    fn id(&self) -> &str {
        "fed"
    }

    fn acts_as(&self) -> Option<&str> {
        None
    }

    fn is_namespaced<'a>(&'a self, _: &'a Type) -> Call<'a, Option<bool>> {
        Box::pin(async { Ok(Some(true)) })
    }

    fn watch(self: Arc<Self>, store: Arc<Store>) -> BoxFuture<'static, ()> {
        let objects =
            (0..self.widgets).filter_map(|number| Object::parse(&text(number, 1), &store.scope().of).ok());
        store.listed(objects.collect(), 1, &mut HashSet::new());
        store.set_synced(true);
        self.stores.send_modify(|stores| drop(stores.insert(store.scope().of.kind.clone(), store.clone())));
        Box::pin(pending())
    }

    fn write<'a>(&'a self, _: &'a Type, _: &'a Key, _: &'a str, _: &'a Request) -> Call<'a, Reply> {
        Box::pin(pending())
    }

    fn get<'a>(&'a self, _: &'a Type, _: &'a Key) -> Call<'a, Option<Arc<Object>>> {
        Box::pin(pending())
    }

    fn try_deletion<'a>(&'a self, _: &'a Type, _: &'a Key) -> Call<'a, Option<Arc<Object>>> {
        Box::pin(pending())
    }

    fn managed_fields<'a>(&'a self, _: &'a Type, _: &'a Key) -> Call<'a, serde_json::Value> {
        Box::pin(pending())
    }

    fn pod_log<'a>(&'a self, _: &'a Key, _: &'a str, _: u32) -> Call<'a, Vec<u8>> {
        Box::pin(pending())
    }
}
