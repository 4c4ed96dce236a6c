//! A pass over a few objects, for tests.

use std::sync::Arc;

use futures::future::BoxFuture;
use serde_json::{Value, json};

use super::{Answer, Input, Pass, QueryDraft, Subject, View};
use crate::{
    Grant, Limits, Manifest, Object, Query, ReadError, Source, Type,
    http::{self, SendError},
    plan::Target,
};

const KINDS: [&str; 3] = ["Pod", "ConfigMap", "Secret"];

struct Objects(Vec<Arc<Object>>);

impl View for Objects {
    fn is_namespaced(&self, _: &Source) -> Option<bool> {
        Some(false)
    }

    fn read(&self, Query { source, filter }: &Query) -> Answer {
        let of_kind = self.0.iter().filter(|object| object.value()["kind"] == KINDS[source.kind]);
        Ok(of_kind.filter(|object| filter.matches(object)).cloned().collect())
    }

    fn pod_log<'a>(&'a self, _: &'a Target, _: &'a str, _: u32) -> BoxFuture<'a, Result<Vec<u8>, ReadError>> {
        Box::pin(async { Ok(Vec::new()) })
    }

    fn send(&self, _: http::Request) -> BoxFuture<'_, Result<http::Response, SendError>> {
        Box::pin(async { Err(SendError::Withheld) })
    }
}

/// A pass over the first of `objects`.
pub(crate) fn start(objects: &[Value], limits: Limits) -> (Arc<Grant>, Pass) {
    start_with(objects, limits, |_| {})
}

/// The same, with a change to the manifest.
pub(crate) fn start_with(
    objects: &[Value],
    limits: Limits,
    change: impl FnOnce(&mut Value),
) -> (Arc<Grant>, Pass) {
    let kinds = KINDS.map(|kind| {
        let verbs = ["read", "apply", "create", "patch", "delete"];
        json!({"alias": kind.to_lowercase(), "apiVersion": "v1", "kind": kind, "verbs": verbs, "subresources": ["status"]})
    });
    let controllers = json!([{"name": "c", "kind": "pod", "finalizers": ["a.test/hold"]}]);
    let mut manifest = json!({"manifestVersion": 1, "name": "p", "version": "1", "controllers": controllers, "kinds": kinds});
    change(&mut manifest);
    let manifest = Arc::new(Manifest::parse(&manifest.to_string()).unwrap());
    let grant = Arc::new(Grant::new("p", manifest, &json!({})).unwrap());
    let parse = |it: &Value| Object::parse(&it.to_string(), &Type::new("v1", it["kind"].as_str().unwrap()));
    let objects: Vec<_> = objects.iter().map(|object| Arc::new(parse(object).unwrap())).collect();
    let subject = Subject { controller: 0, key: objects[0].key().clone(), object: Some(objects[0].clone()) };
    let input = Input { subject: Some(subject), ..Input::default() };
    (grant.clone(), Pass::new(grant, limits, input, Arc::new(Objects(objects))))
}

pub(crate) fn all(kind: &str) -> QueryDraft {
    QueryDraft { kind: kind.into(), ..QueryDraft::default() }
}

pub(crate) fn pod() -> Value {
    json!({"kind": "Pod", "metadata": {"name": "a", "uid": "u"}, "spec": {"n": 1}})
}
