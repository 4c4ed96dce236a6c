//! The follower's view: whatever the lead was told, and the cache for the rest.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use tenon_model::{
    Decision, Query, ReadError, Source,
    http::{Call, Replies, Request, Response, SendError},
    pass::{Answer, Input, Pass, PodLog, View},
    plan::Target,
};

use crate::{Revision, reader::Reader};

/// The lead's writes wait for the follower, so its own calls get this long in all.
const CALL_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct FollowerView {
    live: Reader,
    answers: HashMap<Query, Answer>,
    pod_logs: Vec<PodLog>,
    replies: Mutex<Replies>,
    deadline: tokio::time::Instant,
}

/// What the lead has been told.
#[derive(Clone, Default)]
pub(super) struct Observed {
    pub(super) answers: Vec<(Query, Answer)>,
    pub(super) calls: Vec<Call>,
    pod_logs: Vec<PodLog>,
}

impl Observed {
    pub(super) fn of(pass: &Pass) -> Self {
        let answers = pass.answers().map(|(query, answer)| (query.clone(), answer.clone())).collect();
        Self { answers, calls: pass.calls().to_vec(), pod_logs: pass.pod_logs().to_vec() }
    }
}

impl FollowerView {
    /// Has `follower` decide on what `lead` has observed.
    pub(super) async fn decide(
        follower: &Arc<Revision>,
        input: Input,
        lead: &Revision,
        observed: Observed,
    ) -> Decision {
        let namespace = input.subject.as_ref().and_then(|subject| subject.key.namespace.clone());
        let mut answers = HashMap::new();
        for (query, answer) in observed.answers {
            // The same watch holds the same objects, and both revisions may read it.
            let stores = |revision: &Revision, source: &Source| {
                revision.stores(source, query.filter.namespace.as_ref()).map(Arc::as_ptr).collect::<Vec<_>>()
            };
            let sources = (0..follower.spec.grant.manifest.kinds.len())
                .map(|kind| Source { kind, ..query.source.clone() });
            let theirs = stores(lead, &query.source);
            for source in sources.filter(|source| !theirs.is_empty() && stores(follower, source) == theirs) {
                answers.insert(Query { source, filter: query.filter.clone() }, answer.clone());
            }
        }
        // Under other rules the follower might be denied what the lead was given.
        let is_repeatable = |(request, reply): &Call| {
            let is_allowed =
                follower.spec.egress.as_ref().is_some_and(|it| it.allows(namespace.as_deref(), request));
            is_allowed && !matches!(reply, Err(SendError::Denied(_)))
        };
        let view = Self {
            answers,
            pod_logs: observed.pod_logs,
            replies: Mutex::new(observed.calls.into_iter().filter(is_repeatable).collect()),
            deadline: tokio::time::Instant::now() + CALL_TIMEOUT,
            live: Reader::new(follower, namespace, None),
        };
        follower.decide(input, Arc::new(view)).await
    }
}

impl View for FollowerView {
    fn is_namespaced(&self, source: &Source) -> Option<bool> {
        self.live.is_namespaced(source)
    }

    fn definition(&self, source: &Source) -> Option<Arc<tenon_model::Definition>> {
        self.live.definition(source)
    }

    fn read(&self, query: &Query) -> Answer {
        self.answers.get(query).cloned().unwrap_or_else(|| self.live.read(query))
    }

    fn pod_log<'a>(
        &'a self,
        pod: &'a Target,
        container: &'a str,
        limit: u32,
    ) -> BoxFuture<'a, Result<Vec<u8>, ReadError>> {
        match self
            .pod_logs
            .iter()
            .find(|it| (&it.pod.key, &*it.container, it.limit) == (&pod.key, container, limit))
        {
            Some(known) => Box::pin(async { known.log.clone() }),
            None => self.live.pod_log(pod, container, limit),
        }
    }

    fn is_read_only(&self, request: &Request) -> bool {
        self.live.is_read_only(request)
    }

    /// A call that the lead made too gets the same reply, so only the follower's own changes are withheld.
    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, SendError>> {
        let repeated = self.replies.lock().take(&request);
        Box::pin(async move {
            match repeated {
                Some(reply) => reply,
                None => tokio::time::timeout_at(self.deadline, self.live.send(request))
                    .await
                    .unwrap_or(Err(SendError::Withheld)),
            }
        })
    }
}
