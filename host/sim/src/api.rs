//! The imitation of an API server and its garbage collector.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use serde_json::{Value, json};
use tenon_model::{
    Key, Object, Type, json as patches,
    plan::{Deletion, Propagation},
    write::{ApiError, Cause, FOREGROUND, Guard, Reason, Reply, Request, predict},
};

use crate::{admission::Admission, apply::apply, kinds::Kinds};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id {
    pub(crate) cluster: Option<Arc<str>>,
    pub(crate) of: Type,
    pub(crate) key: Key,
}

#[derive(Default)]
pub(crate) struct ApiServer {
    pub(crate) objects: BTreeMap<Id, Arc<Object>>,
    /// Changes that no watch has delivered yet.
    pub(crate) changes: Vec<(Id, Option<Arc<Object>>)>,
    pub(crate) now: Timestamp,
    pub(crate) kinds: Kinds,
    version: u64,
}

impl ApiServer {
    fn timestamp(&self) -> String {
        self.now.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
    }

    pub(crate) fn handle(&mut self, id: &Id, request: &Request) -> Result<Reply, ApiError> {
        let live = self.objects.get(id).cloned();
        request.check_guards(&id.key, live.as_deref())?;
        if live.is_none() {
            self.check_namespace(id)?;
        }
        let mut before = live.as_ref().map(|live| live.value());
        if let (Request::Delete { how: Deletion { propagation: Some(how), .. }, .. }, Some(before)) =
            (request, &mut before)
        {
            self.prepare_deletion(before, *how);
        }
        let admission = self.admission(id, before.as_ref());
        if let Request::Apply(body) = request {
            admission.check_declared(body)?;
        }
        let mut after = match (request, &before) {
            (Request::Apply(body), Some(live)) => {
                let merged = apply(live, body, self.kinds.openapi(&id.of));
                predict(None, &Request::Create(merged), "")
            }
            (Request::Patch { body, subresource: Some(name) }, _) if name == "scale" => {
                let body = self.kinds.scaling(&id.of, body);
                predict(before.clone(), &Request::Patch { body, subresource: None }, "")
            }
            _ => predict(before.clone(), request, &self.timestamp()),
        };
        after.iter_mut().for_each(|after| admission.protect_status(after, request));
        self.store(id, after)
    }

    /// A namespace that is being deleted takes no new objects.
    fn check_namespace(&self, Id { cluster, key, .. }: &Id) -> Result<(), ApiError> {
        let Some(name) = &key.namespace else { return Ok(()) };
        let id = Id { cluster: cluster.clone(), of: Type::new("v1", "Namespace"), key: Key::new(None, name) };
        if !self.objects.get(&id).is_some_and(|namespace| namespace.is_deleting()) {
            return Ok(());
        }
        let causes = vec![Cause { reason: Cause::NAMESPACE_TERMINATING.into(), ..Cause::default() }];
        let message = format!("the namespace {name} is being deleted, and takes no new objects");
        Err(ApiError { causes, ..ApiError::new(403, Reason::Other("Forbidden".into()), message) })
    }

    pub(crate) fn admission<'a>(&'a self, id: &'a Id, old: Option<&'a Value>) -> Admission<'a> {
        Admission { kinds: &self.kinds, of: &id.of, key: &id.key, old }
    }

    /// Admits and stores a whole object, filling in what the API server would, or removes it.
    pub(crate) fn store(&mut self, id: &Id, object: Option<Value>) -> Result<Reply, ApiError> {
        let Some(mut object) = object else {
            if let Some(old) = self.objects.remove(id) {
                self.changes.push((id.clone(), None));
                self.delete_dependents(old.uid(), None);
            }
            return Ok(Reply::Gone);
        };
        let old = self.objects.get(id).cloned();
        let before = old.as_ref().map(|old| old.value());
        let admission = self.admission(id, before.as_ref());
        let unknown_fields = admission.admit(&mut object)?;
        // Versions start at 2, because 1 stands for an object that does not exist.
        let version = self.version + 2;
        let first = &before.as_ref().unwrap_or(&object)["metadata"];
        let assigned = json!({"metadata": {
            "uid": first["uid"].as_str().map_or(format!("uid-{version}"), Into::into),
            "creationTimestamp": first["creationTimestamp"].as_str().map_or(self.timestamp(), Into::into),
            "resourceVersion": first["resourceVersion"],
            "generation": admission.generation(&object),
        }});
        patches::merge(&mut object, &assigned);
        if let Some(old) = old.filter(|_| before.as_ref() == Some(&object)) {
            return Ok(Reply::Object { object: old, unknown_fields });
        }
        self.version += 1;
        self.kinds.define(&object);
        object["metadata"]["resourceVersion"] = version.to_string().into();
        let object = Object::parse(&object.to_string(), &id.of);
        let object =
            Arc::new(object.map_err(|error| ApiError::new(422, Reason::Invalid, error.to_string()))?);
        self.objects.insert(id.clone(), object.clone());
        self.changes.push((id.clone(), Some(object.clone())));
        Ok(Reply::Object { object, unknown_fields })
    }

    fn prepare_deletion(&mut self, object: &mut Value, how: Propagation) {
        let held = object["metadata"]["finalizers"].as_array().into_iter().flatten();
        let mut held: Vec<_> = held.filter(|name| *name != FOREGROUND).cloned().collect();
        held.extend((how == Propagation::Foreground).then(|| FOREGROUND.into()));
        patches::merge(object, &json!({"metadata": {"finalizers": (!held.is_empty()).then_some(held)}}));
        if how == Propagation::Orphan {
            let uid = object["metadata"]["uid"].as_str().unwrap_or_default();
            for (id, mut owners) in self.dependents(uid) {
                owners.retain(|owner| owner["uid"] != uid);
                self.patch_metadata(&id, json!({"ownerReferences": owners}));
            }
        }
    }

    fn dependents(&self, uid: &str) -> Vec<(Id, Vec<Value>)> {
        let mentioning = self.objects.iter().filter(|(_, object)| object.text().contains(uid));
        let owned =
            mentioning.filter_map(|(id, object)| Some((id, object.field("/metadata/ownerReferences")?)));
        let owned =
            owned.filter(|(_, owners): &(_, Vec<Value>)| owners.iter().any(|owner| owner["uid"] == uid));
        owned.map(|(id, owners)| (id.clone(), owners)).collect()
    }

    fn delete_dependents(&mut self, uid: &str, propagation: Option<Propagation>) {
        for (id, mut owners) in self.dependents(uid) {
            owners.retain(|owner| owner["uid"] != uid);
            if !owners.is_empty() {
                self.patch_metadata(&id, json!({"ownerReferences": owners}));
            } else if self.objects.get(&id).is_some_and(|object| !object.is_deleting()) {
                let how = Deletion { propagation, ..Deletion::default() };
                let _already_gone = self.handle(&id, &Request::Delete { guard: Guard::default(), how });
            }
        }
    }

    fn patch_metadata(&mut self, id: &Id, metadata: Value) {
        let _already_gone =
            self.handle(id, &Request::Patch { body: json!({"metadata": metadata}), subresource: None });
    }

    /// Takes one step in every foreground deletion.
    pub(crate) fn collect_garbage(&mut self) {
        let waits = |object: &Object| {
            object.is_deleting() && object.finalizers().iter().any(|name| name == FOREGROUND)
        };
        let waiting = self.objects.iter().filter(|(_, object)| waits(object));
        for (id, owner) in waiting.map(|(id, object)| (id.clone(), object.clone())).collect::<Vec<_>>() {
            self.delete_dependents(owner.uid(), Some(Propagation::Foreground));
            let blocks = |owners: &[Value]| owners.iter().any(|owner| owner["blockOwnerDeletion"] == true);
            if !self.dependents(owner.uid()).iter().any(|(_, owners)| blocks(owners)) {
                let rest: Vec<_> = owner.finalizers().iter().filter(|name| *name != FOREGROUND).collect();
                self.patch_metadata(&id, json!({"finalizers": rest}));
            }
        }
    }
}
