//! The view of a candidate that leads. A call is made while the guest decides, so it has to be judged then.

use std::sync::Arc;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use tenon_model::{
    Definition, Query, ReadError, Source,
    http::{Request, Response, SendError},
    pass::{Answer, Input, View},
    plan::Target,
};

use super::{
    Rollout,
    follower::{FollowerView, Observed},
};
use crate::{Revision, reader::Reader};

/// Sends a call that changes things only if the active revision, told the same so far, would make it too.
pub(super) struct CallGuard {
    live: Arc<Reader>,
    /// With its input, if it reconciles the object.
    active: (Arc<Revision>, Option<Input>),
    rollout: Arc<Rollout>,
    observed: Mutex<Observed>,
}

impl CallGuard {
    pub(super) fn new(
        live: Arc<Reader>,
        active: (Arc<Revision>, Option<Input>),
        rollout: Arc<Rollout>,
    ) -> Self {
        Self { live, active, rollout, observed: Mutex::default() }
    }

    async fn active_would_make(&self, request: &Request) -> bool {
        let (active, Some(input)) = &self.active else { return false };
        let observed = self.observed.lock().clone();
        let decision = FollowerView::decide(active, input.clone(), &self.live.revision, observed).await;
        let calls = decision.pass.calls();
        // Its later calls may be no more than its reaction to the first one's error.
        let unsent = calls.iter().find(|(_, reply)| *reply == Err(SendError::Withheld));
        let read_only = calls.iter().filter(|(call, _)| call.is_read_only);
        unsent.into_iter().chain(read_only).any(|(call, _)| call.is_same(request))
    }
}

impl View for CallGuard {
    fn is_namespaced(&self, source: &Source) -> Option<bool> {
        self.live.is_namespaced(source)
    }

    fn definition(&self, source: &Source) -> Option<Arc<Definition>> {
        self.live.definition(source)
    }

    fn read(&self, query: &Query) -> Answer {
        let answer = self.live.read(query);
        self.observed.lock().answers.push((query.clone(), answer.clone()));
        answer
    }

    fn pod_log<'a>(
        &'a self,
        pod: &'a Target,
        container: &'a str,
        limit: u32,
    ) -> BoxFuture<'a, Result<Vec<u8>, ReadError>> {
        self.live.pod_log(pod, container, limit)
    }

    fn is_read_only(&self, request: &Request) -> bool {
        self.live.is_read_only(request)
    }

    fn send(&self, request: Request) -> BoxFuture<'_, Result<Response, SendError>> {
        Box::pin(async move {
            let is_allowed = request.is_safe()
                || self.rollout.rules.allows_new_calls
                || self.active_would_make(&request).await;
            // A rejection ends the candidate's right to change things, even in the middle of its pass.
            let withhold = !is_allowed || self.rollout.rejected.is_cancelled();
            let reply = self.live.call(request.clone(), withhold).await;
            self.observed.lock().calls.push((request, reply.clone()));
            reply
        })
    }
}
