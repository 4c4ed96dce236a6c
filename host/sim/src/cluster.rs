//! The simulated cluster as a test sees it.
#![expect(clippy::panic, reason = "a mistake in a test should fail that test on the spot")]

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tenon_model::{
    Key, Type, documents,
    plan::{Deletion, Propagation},
    write::{Request, predict},
};

use crate::{api::Id, view::World};

/// Reads and changes objects as another client of the API server would.
///
/// A `kind` is a kind's name, such as `Pod`. A `key` is `namespace/name`, or `name` for a cluster-scoped
/// object. Methods panic when given a malformed object, or the key of one that does not exist.
#[derive(Clone)]
pub struct Cluster {
    pub(crate) world: Arc<Mutex<World>>,
    pub(crate) name: Option<Arc<str>>,
}

impl Cluster {
    /// Stores an object as given, status included, in place of any of that name. A new one may choose its
    /// `uid` and `creationTimestamp`. The namespace defaults to `default`.
    #[track_caller]
    pub fn put(&self, mut object: Value) {
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str);
        let (Some(api_version), Some(kind), Some(name)) =
            (text("/apiVersion"), text("/kind"), text("/metadata/name"))
        else {
            panic!("an object needs apiVersion, kind and metadata.name: {object}");
        };
        let mut world = self.world.lock();
        let namespace = world.is_namespaced(kind).then(|| text("/metadata/namespace").unwrap_or("default"));
        let id = Id {
            cluster: self.name.clone(),
            of: Type::new(api_version, kind),
            key: Key::new(namespace, name),
        };
        if let Some(namespace) = &id.key.namespace {
            object["metadata"]["namespace"] = (**namespace).into();
        }
        if let Err(error) = world.api.store(&id, Some(object)) {
            panic!("{} {}: {error}", id.of.kind, id.key);
        }
    }

    /// [`Self::put`] for each document of a YAML or JSON text.
    #[track_caller]
    pub fn put_yaml(&self, text: &str) {
        match documents::parse(text.as_bytes()) {
            Ok(objects) => objects.into_iter().for_each(|object| self.put(object)),
            Err(error) => panic!("{error}"),
        }
    }

    /// Merges a JSON patch into any part of an object, status included.
    #[track_caller]
    pub fn patch(&self, kind: &str, key: &str, patch: Value) {
        let id = self.existing(kind, key);
        let patched = predict(self.get(kind, key), &Request::Patch { body: patch, subresource: None }, "");
        if let Err(error) = self.world.lock().api.store(&id, patched) {
            panic!("{kind} {key}: {error}");
        }
    }

    /// Deletes an object. Finalizers hold it; its dependents go afterwards.
    #[track_caller]
    pub fn delete(&self, kind: &str, key: &str) {
        self.delete_with(kind, key, None);
    }

    /// Deletes an object's dependents, and then the object.
    #[track_caller]
    pub fn delete_in_foreground(&self, kind: &str, key: &str) {
        self.delete_with(kind, key, Some(Propagation::Foreground));
    }

    #[track_caller]
    fn delete_with(&self, kind: &str, key: &str, propagation: Option<Propagation>) {
        let id = self.existing(kind, key);
        let request = Request::Delete { uid: None, how: Deletion { propagation, grace_period: None } };
        if let Err(error) = self.world.lock().api.handle(&id, &request) {
            panic!("{kind} {key}: {error}");
        }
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

    fn find(&self, kind: &str, key: &str) -> Option<Id> {
        let (world, key) = (self.world.lock(), Key::from(key));
        world
            .api
            .objects
            .keys()
            .find(|id| id.cluster == self.name && id.of.kind == kind && id.key == key)
            .cloned()
    }

    #[track_caller]
    fn existing(&self, kind: &str, key: &str) -> Id {
        match self.find(kind, key) {
            Some(id) => id,
            None => panic!("there is no {kind} {key}"),
        }
    }
}
