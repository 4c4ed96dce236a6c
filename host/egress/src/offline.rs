//! Letting a pass that has no cluster make its read-only calls.

use std::sync::Arc;

use futures::future::BoxFuture;
use tenon_engine::Egress;
use tenon_model::{
    Definition, Query, ReadError, Source,
    http::{Request, Response, SendError},
    pass::{Answer, Pass, View},
    plan::Target,
};

use crate::Gateway;

impl Gateway {
    /// Sends the calls of `pass` that fit a read-only rule. Its own view answers all else.
    pub fn attach(self: &Arc<Self>, pass: Pass) -> Pass {
        let namespace = pass.input().subject.as_ref().and_then(|subject| subject.key.namespace.clone());
        pass.map_view(|inner| Arc::new(Calling { inner, gateway: self.clone(), namespace }))
    }
}

struct Calling {
    inner: Arc<dyn View>,
    gateway: Arc<Gateway>,
    namespace: Option<Arc<str>>,
}

impl View for Calling {
    fn is_namespaced(&self, source: &Source) -> Option<bool> {
        self.inner.is_namespaced(source)
    }

    fn definition(&self, source: &Source) -> Option<Arc<Definition>> {
        self.inner.definition(source)
    }

    fn read(&self, query: &Query) -> Answer {
        self.inner.read(query)
    }

    fn pod_log<'a>(
        &'a self,
        pod: &'a Target,
        container: &'a str,
        limit: u32,
    ) -> BoxFuture<'a, Result<Vec<u8>, ReadError>> {
        self.inner.pod_log(pod, container, limit)
    }

    fn is_read_only(&self, request: &Request) -> bool {
        self.gateway.is_read_only(request) || self.inner.is_read_only(request)
    }

    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, SendError>> {
        if self.gateway.is_read_only(&request) {
            self.gateway.send(self.namespace.as_deref(), true, request)
        } else {
            self.inner.send(request)
        }
    }
}
