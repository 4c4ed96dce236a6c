//! A policy of closures against a few objects in memory, for the engine's own tests.

use std::{
    collections::{BTreeMap, HashSet},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use futures::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tenon_model::{
    Grant, Key, Manifest, Object, PassError, Type, http,
    pass::Pass,
    write::{ApiError, Reply, Request, predict},
};

use crate::{Cache, Cluster, Egress, Revision, Spec, Store};

/// Reconciles a Widget.
pub(crate) type Script = fn(&mut Pass) -> Result<(), PassError>;

type Call<'a, T> = BoxFuture<'a, Result<T, ApiError>>;

/// An API server and an outside system.
#[derive(Default)]
pub(crate) struct World {
    objects: Mutex<BTreeMap<(String, Key), Value>>,
    /// Every watch that was opened.
    pub(crate) watches: Mutex<Vec<Arc<Store>>>,
    pub(crate) account: Mutex<Option<&'static str>>,
    version: AtomicU64,
    /// Every write but Events, and every HTTP call that changes things, in order.
    pub(crate) sent: Mutex<Vec<String>>,
    /// The URL of every HTTP call that was sent.
    pub(crate) asked: Mutex<Vec<String>>,
    /// The answer to each write to an object called `refused`.
    pub(crate) refusal: Mutex<Option<ApiError>>,
}

impl World {
    /// Makes or patches an object in the namespace `n`, as someone else would.
    pub(crate) fn put(&self, kind: &str, name: &str, patch: Value) {
        let mut objects = self.objects.lock();
        let object = objects.entry((kind.into(), Key::new(Some("n"), name))).or_default();
        let uid = if object.is_null() { json!(name) } else { object["metadata"]["uid"].clone() };
        let metadata =
            json!({"namespace": "n", "name": name, "uid": uid, "resourceVersion": self.next_version()});
        [patch, json!({"metadata": metadata})]
            .iter()
            .for_each(|patch| tenon_model::json::merge(object, patch));
        for store in self.watches.lock().iter().filter(|store| store.scope().of.kind == kind) {
            store.watched(parse(object, &store.scope().of));
        }
    }

    fn next_version(&self) -> String {
        (self.version.fetch_add(1, Ordering::Relaxed) + 2).to_string()
    }

    /// A revision whose one controller reconciles Widgets with `script`.
    pub(crate) async fn revision(self: &Arc<Self>, cache: &Arc<Cache>, script: Script) -> Arc<Revision> {
        self.revision_with(cache, script, |_| {}).await
    }

    /// The same, with a change to its manifest.
    pub(crate) async fn revision_with(
        self: &Arc<Self>,
        cache: &Arc<Cache>,
        script: Script,
        change: impl FnOnce(&mut Value),
    ) -> Arc<Revision> {
        let kinds = ["Widget", "ConfigMap", "Secret"].map(|kind| {
            let verbs = ["read", "apply", "patch", "delete"];
            json!({"alias": kind, "apiVersion": "v1", "kind": kind, "verbs": verbs, "subresources": ["status"]})
        });
        let controllers = json!([{"name": "c", "kind": "Widget"}]);
        let mut manifest = json!({"manifestVersion": 1, "name": "p", "version": "1", "controllers": controllers, "kinds": kinds});
        change(&mut manifest);
        let grant =
            Grant::new("p", Manifest::parse(&manifest.to_string()).unwrap().into(), &json!({})).unwrap();
        let spec = Spec { egress: Some(self.clone()), ..Spec::new(script, grant, self.clone()) };
        Revision::try_prepare(cache, spec).await.unwrap().into()
    }
}

fn parse(object: &Value, of: &Type) -> Object {
    Object::parse(&object.to_string(), of).unwrap()
}

impl Cluster for World {
    fn id(&self) -> &str {
        "world"
    }

    fn acts_as(&self) -> Option<&str> {
        *self.account.lock()
    }

    fn is_namespaced<'a>(&'a self, _: &'a Type) -> Call<'a, Option<bool>> {
        async { Ok(Some(true)) }.boxed()
    }

    fn watch(self: Arc<Self>, store: Arc<Store>) -> BoxFuture<'static, ()> {
        let (objects, of, mut seen) = (self.objects.lock(), &store.scope().of, HashSet::new());
        let page = objects.iter().filter(|((kind, _), _)| *kind == of.kind).map(|(_, it)| parse(it, of));
        let version = self.version.load(Ordering::Relaxed) + 1;
        store.listed(page.collect(), version, &mut seen);
        store.list_ended(version, &seen);
        store.set_synced(true);
        self.watches.lock().push(store.clone());
        futures::future::pending().boxed()
    }

    fn write<'a>(&'a self, of: &'a Type, key: &'a Key, _: &'a str, request: &'a Request) -> Call<'a, Reply> {
        let (mut objects, mut sent, id) =
            (self.objects.lock(), self.sent.lock(), (of.kind.clone(), key.clone()));
        sent.extend((of.kind != "Event").then(|| format!("{} {} {}", request.verb(), of.kind, key.name)));
        let reply = match self.refusal.lock().clone().filter(|_| &*key.name == "refused") {
            Some(refusal) => Err(refusal),
            None => Ok(predict(objects.remove(&id), request, "now").map_or(Reply::Gone, |mut object| {
                object["metadata"]["resourceVersion"] = self.next_version().into();
                if let (Some(old), Request::Apply(_)) = (object["metadata"]["generation"].as_i64(), request) {
                    object["metadata"]["generation"] = (old + 1).into();
                }
                Arc::new(parse(objects.entry(id).or_insert(object), of)).into()
            })),
        };
        async { reply }.boxed()
    }

    fn get<'a>(&'a self, of: &'a Type, key: &'a Key) -> Call<'a, Option<Arc<Object>>> {
        let object = self.objects.lock().get(&(of.kind.clone(), key.clone())).map(|it| parse(it, of).into());
        async { Ok(object) }.boxed()
    }

    fn try_deletion<'a>(&'a self, of: &'a Type, key: &'a Key) -> Call<'a, Option<Arc<Object>>> {
        self.get(of, key)
    }

    fn managed_fields<'a>(&'a self, _: &'a Type, _: &'a Key) -> Call<'a, Value> {
        async { Ok(Value::Null) }.boxed()
    }

    fn pod_log<'a>(&'a self, _: &'a Key, _: &'a str, _: u32) -> Call<'a, Vec<u8>> {
        async { Ok(Vec::new()) }.boxed()
    }
}

impl Egress for World {
    fn allows(&self, _: Option<&str>, _: &http::Request) -> bool {
        true
    }

    fn is_read_only(&self, request: &http::Request) -> bool {
        request.url.contains("/read-only/")
    }

    fn send<'a>(
        &'a self,
        _: Option<&'a str>,
        dry_run: bool,
        request: http::Request,
    ) -> BoxFuture<'a, Result<http::Response, http::SendError>> {
        if dry_run && !request.is_safe() {
            return async { Err(http::SendError::Withheld) }.boxed();
        }
        self.asked.lock().push(request.url.clone());
        self.sent.lock().extend((!request.is_safe()).then(|| request.summary()));
        let status = if request.url.ends_with("/down") { 503 } else { 200 };
        async move { Ok(http::Response { status, headers: Vec::new(), body: Vec::new() }) }.boxed()
    }
}
