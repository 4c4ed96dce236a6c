//! The simulated cluster as a test sees it.
#![expect(clippy::panic, reason = "a mistake in a test should fail that test on the spot")]

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tenon_model::{
    Key, Type, json,
    plan::{Deletion, Propagation},
    write::{Guard, Request, predict},
};

use crate::{Mistake, admission, api::Id, mistake::or_panic, view::World};

/// Reads and changes objects as another client of the API server would.
///
/// A `kind` is a kind's name, such as `Pod`. A `key` is `namespace/name`, or `name` for a cluster-scoped
/// object. Methods panic when given an invalid object, or the key of one that does not exist.
#[derive(Clone)]
pub struct Cluster {
    pub(crate) world: Arc<Mutex<World>>,
    pub(crate) name: Option<Arc<str>>,
}

impl Cluster {
    /// Whether objects of this kind live in namespaces.
    #[doc(hidden)]
    pub fn is_namespaced(&self, of: &Type) -> bool {
        self.world.lock().api.kinds.is_namespaced(of)
    }

    /// Learns a kind from `object` if that is a CRD, without storing it.
    #[doc(hidden)]
    pub fn define(&self, object: &Value) {
        self.world.lock().api.kinds.define(object);
    }

    /// Stores an object, status included, in place of any of that name. A new one may choose its `uid`,
    /// `generation` and `creationTimestamp`. The namespace defaults to `default`.
    ///
    /// An object whose CRD is known is pruned, defaulted and validated. The module's own CRDs are known from the
    /// start. One that is put here holds for later writes, in place of the module's for that kind.
    #[track_caller]
    pub fn put(&self, object: Value) {
        or_panic(self.try_put(object, "default"));
    }

    /// Like [`Self::put`], with this default namespace.
    #[doc(hidden)]
    pub fn try_put(&self, mut object: Value, namespace: &str) -> Result<(), Mistake> {
        self.store(&self.identify(&mut object, namespace)?, Some(object))
    }

    /// Checks an object's type and metadata, and fills in its namespace.
    pub(crate) fn identify(&self, object: &mut Value, namespace: &str) -> Result<Id, Mistake> {
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str).filter(|text| !text.is_empty());
        let required = |pointer: &'static str| {
            let field = pointer[1..].replace('/', ".");
            text(pointer).ok_or_else(|| match object.pointer(pointer) {
                Some(Value::Bool(_) | Value::Number(_)) => {
                    Mistake(format!("{field} must be text; put it in quotes"))
                }
                _ => Mistake(format!("the object has no {field}")),
            })
        };
        let (kind, api_version, name) =
            (required("/kind")?, required("/apiVersion")?, required("/metadata/name")?);
        let of = Type::new(api_version, kind);
        let namespace = self.is_namespaced(&of).then(|| text("/metadata/namespace").unwrap_or(namespace));
        let id = Id { cluster: self.name.clone(), of, key: Key::new(namespace, name) };
        check_metadata(&id, object)?;
        json::merge(object, &json!({"metadata": {"namespace": id.key.namespace}}));
        Ok(id)
    }

    /// Says that objects of this kind are in no namespace. It has no effect on a kind that is built in or whose
    /// CRD is known.
    pub fn set_cluster_scoped(&self, kind: &str) {
        self.world.lock().api.kinds.assume_cluster_scoped(kind);
    }

    /// [`Self::put`] for each document of a YAML or JSON text.
    #[track_caller]
    pub fn put_yaml(&self, text: &str) {
        match tenon_documents::parse(text.as_bytes()) {
            Ok(objects) => objects.into_iter().for_each(|object| self.put(object)),
            Err(error) => panic!("{error}"),
        }
    }

    /// Merges a JSON patch into any part of an object, status included.
    #[track_caller]
    pub fn patch(&self, kind: &str, key: &str, patch: Value) {
        or_panic(self.try_patch(kind, key, patch));
    }

    /// Like [`Self::patch`].
    #[doc(hidden)]
    pub fn try_patch(&self, kind: &str, key: &str, patch: Value) -> Result<(), Mistake> {
        let id = self.existing(kind, key)?;
        let metadata = patch.get("metadata");
        let renames = |metadata: &Value| ["name", "namespace"].iter().any(|it| metadata.get(it).is_some());
        if !patch.is_object() || metadata.is_some_and(|metadata| !metadata.is_object() || renames(metadata)) {
            return Err(Mistake::about(
                &id,
                "a patch must be a mapping that keeps the name and the namespace",
            ));
        }
        let patched = predict(self.get(kind, key), &Request::Patch { body: patch, subresource: None }, "");
        patched.iter().try_for_each(|object| check_metadata(&id, object))?;
        self.store(&id, patched)
    }

    /// Deletes an object. Finalizers hold it; its dependents go afterwards.
    #[track_caller]
    pub fn delete(&self, kind: &str, key: &str) {
        or_panic(self.try_delete(kind, key));
    }

    /// Like [`Self::delete`].
    #[doc(hidden)]
    pub fn try_delete(&self, kind: &str, key: &str) -> Result<(), Mistake> {
        self.delete_with(kind, key, None)
    }

    /// Deletes an object's dependents, and then the object.
    #[track_caller]
    pub fn delete_in_foreground(&self, kind: &str, key: &str) {
        or_panic(self.delete_with(kind, key, Some(Propagation::Foreground)));
    }

    fn delete_with(&self, kind: &str, key: &str, propagation: Option<Propagation>) -> Result<(), Mistake> {
        let id = self.existing(kind, key)?;
        let request =
            Request::Delete { guard: Guard::default(), how: Deletion { propagation, ..Deletion::default() } };
        self.world.lock().api.handle(&id, &request).map(drop).map_err(|error| Mistake::about(&id, error))
    }

    /// Every object.
    pub fn objects(&self) -> Vec<Value> {
        let world = self.world.lock();
        let own = world.api.objects.iter().filter(|(id, _)| id.cluster == self.name);
        own.map(|(_, object)| object.value()).collect()
    }

    /// One object.
    pub fn get(&self, kind: &str, key: &str) -> Option<Value> {
        let id = self.find(kind, key)?;
        self.world.lock().api.objects.get(&id).map(|object| object.value())
    }

    /// Every object of a kind, sorted by namespace and name.
    pub fn list(&self, kind: &str) -> Vec<Value> {
        let world = self.world.lock();
        let matching =
            world.api.objects.iter().filter(|(id, _)| id.cluster == self.name && id.of.kind == kind);
        matching.map(|(_, object)| object.value()).collect()
    }

    /// Makes the policy's reads of a kind fail as `unavailable`, or work again.
    pub fn set_available(&self, kind: &str, available: bool) {
        let (mut world, entry) = (self.world.lock(), (self.name.clone(), kind.to_owned()));
        if if available { world.unavailable.remove(&entry) } else { world.unavailable.insert(entry.clone()) }
        {
            world.availability_changed.push(entry);
        }
    }

    /// Gives a Pod a log.
    pub fn set_pod_log(&self, key: &str, log: impl Into<Vec<u8>>) {
        self.world.lock().pod_logs.insert(key.into(), log.into());
    }

    fn store(&self, id: &Id, object: Option<Value>) -> Result<(), Mistake> {
        self.world.lock().api.store(id, object).map(drop).map_err(|error| match &error.causes[..] {
            [] => Mistake::about(id, error),
            causes => Mistake::about(id, admission::describe(causes)),
        })
    }

    fn find(&self, kind: &str, key: &str) -> Option<Id> {
        let (world, key) = (self.world.lock(), Key::from(key));
        world
            .api
            .objects
            .keys()
            .find(|id| id.cluster == self.name && id.of.kind == kind && id.key == key)
            .cloned()
    }

    pub(crate) fn existing(&self, kind: &str, key: &str) -> Result<Id, Mistake> {
        self.find(kind, key).ok_or_else(|| Mistake(format!("there is no {kind} {key}")))
    }
}

/// Catches what YAML makes of an unquoted `true` or `1.0`, as the API server would.
fn check_metadata(id: &Id, object: &Value) -> Result<(), Mistake> {
    let metadata = &object["metadata"];
    let maps = ["labels", "annotations"].into_iter().flat_map(|map| {
        metadata[map]
            .as_object()
            .into_iter()
            .flatten()
            .map(move |(key, value)| (format!("{map}.{key}"), value))
    });
    let mut texts = maps.chain([("namespace".to_owned(), &metadata["namespace"])]);
    match texts.find(|(_, value)| !value.is_string() && !value.is_null()) {
        Some((field, _)) => {
            Err(Mistake::about(id, format!("metadata.{field} must be text; put it in quotes")))
        }
        None => Ok(()),
    }
}
