//! The live cluster as one pass sees it.

use std::sync::Arc;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use tenon_model::{
    Definition, Query, ReadError, Source, http,
    pass::{Answer, View},
    plan::Target,
};

use crate::{
    Revision,
    cache::Subscription,
    rest::{Alarm, Nudge},
    wakeup::Wake,
};

/// Answers reads from the cache, and subscribes to them.
pub(crate) struct Reader {
    pub(crate) revision: Arc<Revision>,
    /// The reconciled object's namespace.
    namespace: Option<Arc<str>>,
    /// `None` to subscribe to nothing, and to withhold calls that change things.
    waker: Option<Arc<dyn Wake>>,
    /// Takes the place of `waker` for what only the plan reads.
    plan_waker: Option<Arc<dyn Wake>>,
    pub(crate) subscriptions: Mutex<Vec<Subscription>>,
}

impl Reader {
    pub(crate) fn new(
        revision: &Arc<Revision>,
        namespace: Option<Arc<str>>,
        waker: Option<Arc<dyn Wake>>,
    ) -> Self {
        Self {
            revision: revision.clone(),
            namespace,
            plan_waker: waker.clone(),
            waker,
            subscriptions: Mutex::default(),
        }
    }

    /// One whose subscriptions tell what the guest has read from what it has only written.
    pub(crate) fn with_alarm(
        revision: &Arc<Revision>,
        namespace: Option<Arc<str>>,
        alarm: &Arc<Alarm>,
    ) -> Self {
        Self {
            plan_waker: Some(Arc::new(Nudge(alarm.clone()))),
            ..Self::new(revision, namespace, Some(alarm.clone()))
        }
    }

    fn answer(&self, Query { source, filter }: &Query, waker: Option<&Arc<dyn Wake>>) -> Answer {
        let mut objects = Vec::new();
        for store in self.revision.stores(source, filter.namespace.as_ref()) {
            let (answer, subscription) = store.read(filter, waker);
            self.subscriptions.lock().extend(subscription);
            objects.extend(answer.map_err(|error| match &source.cluster {
                Some(name) => ReadError::Unavailable(format!("member cluster {name}: {error}")),
                None => error,
            })?);
        }
        Ok(objects.into())
    }

    /// Makes a call. With `withhold`, or without a waker, only one that changes nothing is sent.
    pub(crate) fn call(
        &self,
        request: http::Request,
        withhold: bool,
    ) -> BoxFuture<'_, Result<http::Response, http::SendError>> {
        let withhold = withhold || self.revision.spec.dry_run || self.waker.is_none();
        match &self.revision.spec.egress {
            Some(egress) => egress.send(self.namespace.as_deref(), withhold, request),
            None => Box::pin(async { Err(http::SendError::Denied("the policy has no egress rules".into())) }),
        }
    }
}

impl View for Reader {
    fn is_namespaced(&self, source: &Source) -> Option<bool> {
        self.revision.is_namespaced(source)
    }

    fn definition(&self, source: &Source) -> Option<Arc<Definition>> {
        self.revision.stores(source, None).find_map(|store| store.definition())
    }

    fn read(&self, query: &Query) -> Answer {
        self.answer(query, self.waker.as_ref())
    }

    fn read_for_plan(&self, query: &Query) -> Answer {
        self.answer(query, self.plan_waker.as_ref())
    }

    fn pod_log<'a>(
        &'a self,
        pod: &'a Target,
        container: &'a str,
        limit: u32,
    ) -> BoxFuture<'a, Result<Vec<u8>, ReadError>> {
        Box::pin(async move {
            let log = self.revision.cluster(&pod.source).pod_log(&pod.key, container, limit).await;
            log.map_err(|error| match error.code {
                401 | 403 => ReadError::Denied(error.message),
                _ => ReadError::Unavailable(error.message),
            })
        })
    }

    fn is_read_only(&self, request: &http::Request) -> bool {
        self.revision.spec.egress.as_ref().is_some_and(|egress| egress.is_read_only(request))
    }

    fn send(&self, request: http::Request) -> BoxFuture<'_, Result<http::Response, http::SendError>> {
        self.call(request, false)
    }
}
